//! Which ignored files and folders a build or an install makes again.

use std::path::Path;

use crate::text::wildcard;

/// How an ignored file or folder comes back after it is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Remade {
    /// By a package manager.
    Installed,
    /// By a build, which tests may expect to have run.
    Built,
    /// By whatever tool next misses it.
    Cached,
}

const INSTALLED: &[&str] =
    &["node_modules", "bower_components", "jspm_packages", ".venv", "__pypackages__", "*.egg-info", ".eggs", ".pnp.*"];

const BUILT: &[&str] = &[
    ".next",
    ".nuxt",
    ".output",
    ".svelte-kit",
    ".astro",
    "*.o",
    "*.obj",
    "*.a",
    "*.so",
    "*.dylib",
    "*.dll",
    "*.exe",
    "*.class",
    "*.node",
];

const CACHED: &[&str] = &[
    "__pycache__",
    "*.pyc",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".coverage",
    ".coverage.*",
    ".nyc_output",
    ".gradle",
    ".turbo",
    ".parcel-cache",
    ".vite",
    ".eslintcache",
    "*.tsbuildinfo",
    ".dart_tool",
    ".zig-cache",
    ".stack-work",
    "DerivedData",
    ".DS_Store",
];

/// Names that people also give to folders of source code. They count only where a project begins.
const AT_A_PROJECT: &[(&str, Remade)] = &[
    ("vendor", Remade::Installed),
    ("deps", Remade::Installed),
    ("Pods", Remade::Installed),
    ("dist", Remade::Built),
    ("build", Remade::Built),
    ("_build", Remade::Built),
    (".build", Remade::Built),
    ("obj", Remade::Built),
    ("zig-out", Remade::Built),
    ("cmake-build-*", Remade::Built),
    ("target", Remade::Cached),
    (".cache", Remade::Cached),
    ("coverage", Remade::Cached),
    ("htmlcov", Remade::Cached),
    ("test-results", Remade::Cached),
    ("playwright-report", Remade::Cached),
];

/// A folder that holds one of these begins a project.
const MANIFESTS: &[&str] = &[
    ".git",
    "package.json",
    "Cargo.toml",
    "pyproject.toml",
    "setup.py",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Gemfile",
    "composer.json",
    "mix.exs",
    "CMakeLists.txt",
    "Package.swift",
    "Podfile",
    "build.zig",
];

/// Files by which a tool marks a folder as its own, whatever that is called.
const MARKERS: &[(&str, Remade)] = &[("pyvenv.cfg", Remade::Installed), ("CACHEDIR.TAG", Remade::Cached)];

impl Remade {
    /// Judges the last name of an absolute path. `None` means that it may be the only copy of someone's work.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let anywhere = [(INSTALLED, Self::Installed), (BUILT, Self::Built), (CACHED, Self::Cached)];
        if let Some((_, kind)) =
            anywhere.iter().find(|(names, _)| names.iter().any(|known| wildcard::matches(known, name)))
        {
            return Some(*kind);
        }
        if !path.is_dir() {
            return None;
        }
        if let Some((_, kind)) = MARKERS.iter().find(|(marker, _)| path.join(marker).exists()) {
            return Some(*kind);
        }
        let (_, kind) = AT_A_PROJECT.iter().find(|(known, _)| wildcard::matches(known, name))?;
        MANIFESTS.iter().any(|manifest| path.with_file_name(manifest).exists()).then_some(*kind)
    }
}
