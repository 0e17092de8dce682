//! Which ignored files and folders a build or an install makes again.
//!
//! A name that a person might choose too is never enough. It counts only with a sign of the tool that makes it: that
//! tool's manifest, or a mark that it leaves. In doubt a file is not remade, since saving too much loses nothing.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use self::Remade::{Built, Cached, Installed};
use self::Sign::{Beside, BesideOneThatSays, Holds, InProjectWith, StartsWith};
use crate::fs;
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

/// What shows that a tool made a path. Any one item of a list will do, and names may be patterns.
enum Sign {
    /// The folder has this in it.
    Holds(&'static [&'static str]),
    /// This lies in the same folder.
    Beside(&'static [&'static str]),
    /// That manifest lies in the same folder, and has these words in it.
    BesideOneThatSays(&'static str, &'static [&'static str]),
    /// This lies in the same folder, or in one above it in the checkout.
    InProjectWith(&'static [&'static str]),
    /// The file begins with these bytes.
    StartsWith(&'static [&'static [u8]]),
}

/// A path with one of these names is remade in this way, if it shows all these signs.
struct Product(&'static [&'static str], Remade, &'static [Sign]);

const NODE: &[&str] = &["package.json"];
const PYTHON: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg"];
const GRADLE: &[&str] = &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
const JVM: &[&str] = &["pom.xml", "build.gradle", "build.gradle.kts", "build.sbt", "build.xml", "Makefile"];
const NATIVE: &[&str] = &[
    "Makefile",
    "makefile",
    "GNUmakefile",
    "CMakeLists.txt",
    "meson.build",
    "build.zig",
    "binding.gyp",
    "Cargo.toml",
    "go.mod",
    "pyproject.toml",
    "setup.py",
];
/// ELF, Mach-O, a universal binary, an archive, a Windows program, COFF and LLVM bitcode.
const MACHINE_CODE: &[&[u8]] =
    &[b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<arch>\n", b"MZ", b"\x64\x86", b"BC\xc0\xde"];

/// The first row that fits decides.
const PRODUCTS: &[Product] = &[
    // Folders that their tools mark, whatever they are called.
    Product(&["*"], Installed, &[Holds(&["pyvenv.cfg", "conda-meta"])]),
    Product(&["*"], Cached, &[Holds(&["CACHEDIR.TAG"])]),
    Product(&["*"], Built, &[Holds(&["CMakeCache.txt", "meson-info"])]),
    // JavaScript
    Product(&["node_modules"], Installed, &[Holds(&[".package-lock.json", ".modules.yaml", ".yarn-integrity"])]),
    Product(&["node_modules", "jspm_packages", ".pnp.*"], Installed, &[Beside(NODE)]),
    Product(&["bower_components"], Installed, &[Beside(&["bower.json"])]),
    Product(&[".next", ".nuxt", ".output", ".svelte-kit", ".astro"], Built, &[Beside(NODE)]),
    Product(&["dist"], Built, &[BesideOneThatSays("package.json", &["\"build", "\"prepare\"", "\"compile", "tsc"])]),
    Product(&["build"], Built, &[BesideOneThatSays("package.json", &["react-scripts", "docusaurus", "@sveltejs/kit"])]),
    Product(&["build"], Built, &[BesideOneThatSays("tsconfig.json", &["\"build\"", "\"./build"])]),
    Product(&["build"], Built, &[Beside(&["binding.gyp"])]),
    Product(&[".cache"], Cached, &[BesideOneThatSays("package.json", &["gatsby", "parcel"])]),
    Product(&["coverage"], Cached, &[Holds(&["lcov.info", "coverage-final.json", ".resultset.json"])]),
    Product(&["coverage"], Cached, &[BesideOneThatSays("package.json", &["\"c8\""]), Holds(&["tmp"])]),
    Product(&["test-results"], Cached, &[Holds(&[".last-run.json"])]),
    Product(&[".turbo", ".parcel-cache", ".vite", ".nyc_output", "playwright-report"], Cached, &[InProjectWith(NODE)]),
    Product(&[".eslintcache", "*.tsbuildinfo"], Cached, &[InProjectWith(NODE)]),
    // Python
    Product(&["*.egg-info"], Installed, &[Holds(&["PKG-INFO"])]),
    Product(&["__pypackages__", ".eggs"], Installed, &[Beside(PYTHON)]),
    Product(&["build"], Built, &[Beside(PYTHON), Holds(&["bdist.*", "lib.*", "temp.*"])]),
    Product(&["dist"], Built, &[Beside(PYTHON), Holds(&["*.whl", "*.tar.gz"])]),
    Product(&[".coverage", ".coverage.*"], Cached, &[StartsWith(&[b"SQLite format"])]),
    Product(&["htmlcov"], Cached, &[Holds(&["status.json"])]),
    // Other languages
    Product(&["target"], Cached, &[Beside(&["Cargo.toml", "pom.xml", "build.sbt", "project.clj"])]),
    Product(&["build"], Built, &[Beside(GRADLE)]),
    Product(&[".gradle"], Cached, &[Beside(GRADLE)]),
    Product(&["*.class"], Built, &[StartsWith(&[b"\xca\xfe\xba\xbe"]), InProjectWith(JVM)]),
    Product(&["vendor"], Installed, &[Beside(&["go.mod", "go.work"]), Holds(&["modules.txt"])]),
    Product(&["vendor"], Installed, &[Beside(&["composer.json"]), Holds(&["autoload.php"])]),
    Product(&["bundle"], Installed, &[Holds(&["ruby", "jruby"]), InProjectWith(&["Gemfile"])]),
    Product(&["deps"], Installed, &[Beside(&["mix.exs"])]),
    Product(&["_build"], Built, &[Beside(&["mix.exs", "rebar.config", "dune-project", "conf.py"])]),
    Product(&["Pods"], Installed, &[Beside(&["Podfile"])]),
    Product(&[".build"], Built, &[Beside(&["Package.swift"])]),
    Product(&["build"], Built, &[Beside(&["pubspec.yaml"])]),
    Product(&["bin", "obj"], Built, &[Beside(&["*.csproj", "*.fsproj", "*.vbproj"])]),
    Product(&["zig-out"], Built, &[Beside(&["build.zig"])]),
    Product(
        &["*.o", "*.obj", "*.a", "*.so", "*.dylib", "*.dll", "*.exe", "*.node"],
        Built,
        &[StartsWith(MACHINE_CODE), InProjectWith(NATIVE)],
    ),
    // Names that are a tool's own mark: nobody keeps work under them.
    Product(
        &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"],
        Cached,
        &[],
    ),
    Product(&[".dart_tool", ".zig-cache", ".stack-work", "DerivedData", ".DS_Store"], Cached, &[]),
];

impl Remade {
    /// Judges the last name of an absolute path. `None` means that it may be the only copy of someone's work.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let Product(_, remade, _) = PRODUCTS.iter().find(|Product(names, _, signs)| {
            wildcard::any(names, name) && signs.iter().all(|sign| sign.is_shown_by(path))
        })?;
        Some(*remade)
    }
}

impl Sign {
    fn is_shown_by(&self, path: &Path) -> bool {
        let folder = path.parent().unwrap_or(path);
        match self {
            Holds(names) => has_any(path, names),
            Beside(names) => has_any(folder, names),
            BesideOneThatSays(manifest, words) => says_any(&folder.join(manifest), words),
            InProjectWith(names) => has_any_up_to_the_top(folder, names),
            StartsWith(marks) => start_of(path).is_some_and(|start| marks.iter().any(|mark| start.starts_with(mark))),
        }
    }
}

/// Whether a file is machine code that may be run. That is built, though perhaps not by this project.
pub(crate) fn is_program(file: &Path) -> bool {
    let is_executable = file.symlink_metadata().is_ok_and(|found| found.is_file() && found.mode() & 0o100 != 0);
    is_executable && StartsWith(MACHINE_CODE).is_shown_by(file)
}

fn has_any(folder: &Path, names: &[&str]) -> bool {
    names
        .iter()
        .any(|name| if wildcard::is_pattern(name) { has_match(folder, name) } else { folder.join(name).exists() })
}

fn has_match(folder: &Path, pattern: &str) -> bool {
    let mut items = folder.read_dir().into_iter().flatten().flatten();
    items.any(|item| item.file_name().to_str().is_some_and(|name| wildcard::matches(pattern, name)))
}

fn has_any_up_to_the_top(start: &Path, names: &[&str]) -> bool {
    for folder in start.ancestors() {
        if has_any(folder, names) {
            return true;
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    false
}

fn says_any(manifest: &Path, words: &[&str]) -> bool {
    let Ok(Some(text)) = fs::read_text(manifest, fs::MIB) else { return false };
    words.iter().any(|word| text.contains(word))
}

fn start_of(file: &Path) -> Option<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    if !file.is_file() {
        return None;
    }
    let mut start = Vec::new();
    std::fs::File::open(file).ok()?.take(16).read_to_end(&mut start).ok()?;
    Some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(files: &[(&str, &str)], path: &str) -> Option<Remade> {
        let top = tempfile::tempdir().unwrap();
        for (name, content) in files.iter().chain(&[(".git/HEAD", "")]) {
            fs::write(&top.path().join(name), content.as_bytes(), fs::Mode::Shared).unwrap();
        }
        Remade::of(&top.path().join(path))
    }

    #[test]
    fn a_name_counts_only_with_the_sign_of_its_tool() {
        for (path, file, sign, remade) in [
            ("node_modules", ("node_modules/a/index.js", ""), ("package.json", "{}"), Installed),
            ("deps", ("deps/a.ex", ""), ("mix.exs", ""), Installed),
            ("env", ("env/bin/python", ""), ("env/pyvenv.cfg", ""), Installed),
            ("dist", ("dist/a.js", ""), ("package.json", r#"{"scripts": {"build": "vite build"}}"#), Built),
            ("build", ("build/a", ""), ("build/CMakeCache.txt", ""), Built),
            ("obj", ("obj/a", ""), ("app.csproj", ""), Built),
            ("src/a.o", ("src/a.o", "\x7fELF"), ("Makefile", ""), Built),
            ("target", ("target/a", ""), ("Cargo.toml", ""), Cached),
        ] {
            assert_eq!(judge(&[file], path), None, "{path}");
            assert_eq!(judge(&[file, sign], path), Some(remade), "{path}");
        }
    }

    #[test]
    fn another_tools_manifest_is_no_sign() {
        for path in ["deps", "build", "dist", "target", "vendor", "notes.a"] {
            assert_eq!(judge(&[(path, "text"), ("package.json", "{}"), ("Makefile", "")], path), None, "{path}");
        }
    }
}
