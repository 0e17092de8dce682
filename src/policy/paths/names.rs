//! What a path's names alone say about it. A name may be a pattern, such as `.env*`.

use std::ffi::OsStr;
use std::path::Path;

use crate::env::FOLDER;
use crate::harness::Harness;
use crate::policy::rule::Class;
use crate::text::wildcard::{self, any, names};

/// In the user's own folder: each repository's backups and rescued files.
pub(super) const REPOSITORIES: &str = "repositories";

/// Scratch space, caches and build output, by the names that tools give them.
pub(in crate::policy) fn is_throwaway(name: &OsStr) -> bool {
    const NAMES: &[&str] = &[
        "tmp",
        "temp",
        ".tmp",
        "tmp[-_.]*",
        "temp[-_.]*",
        "*[-_.]tmp",
        "*[-_.]temp",
        "scratch*",
        "*[-_]scratch",
        "cache",
        "Caches",
        "*[-_.]cache",
        "_cacache",
        "_npx",
        "__pycache__",
        "node_modules",
        "target",
        "dist",
        "build",
        "_build",
        "out",
        "coverage",
        "htmlcov",
        "DerivedData",
        ".next",
        ".nuxt",
        ".turbo",
        ".svelte-kit",
        ".tox",
        ".venv",
        "venv",
        ".gradle",
        ".terraform",
        "*.egg-info",
        "test-results",
        ".DS_Store",
        "*.pyc",
        "*.log",
        "*.bak",
        "*.orig",
        "*.rej",
        "*.swp",
        "*.o",
        "*~",
    ];
    name.to_str().is_some_and(|name| any(NAMES, name))
}

pub(super) fn is_device(path: &Path) -> bool {
    const DISKS: &[&str] = &[
        "sd*", "hd*", "vd*", "xvd*", "nvme*", "mmcblk*", "disk*", "rdisk*", "md*", "dm-*", "mapper", "mem", "kmem",
        "root",
    ];
    path.starts_with("/dev") && names(path).get(1).is_some_and(|name| any(DISKS, name))
}

/// `pattern` is what follows `base`, which may be `/` itself.
pub(super) fn is_system(base: &Path, pattern: &str) -> bool {
    const WHOLLY: &[&str] = &[
        "bin",
        "boot",
        "dev",
        "etc",
        "lib*",
        "opt",
        "proc",
        "run",
        "sbin",
        "snap",
        "sys",
        "usr",
        "var",
        "nix",
        "System",
        "Library",
        "Applications",
        "private",
    ];
    const AT_THE_TOP: &[&str] = &["home", "Users", "root", "srv", "mnt", "media", "Volumes"];
    match names(base)[..] {
        [] => !pattern.is_empty(),
        [top] if any(AT_THE_TOP, top) => true,
        [top, ..] => any(WHOLLY, top),
    }
}

/// Whether a path is our state, or something that decides how we judge.
///
/// Case does not count, since on some volumes a new `Settings.json` is what a harness opens as `settings.json`.
pub(super) fn own_class(path: &Path) -> Option<Class> {
    // All of them lie in or below a hidden name.
    if !path.to_string_lossy().contains("/.") {
        return None;
    }
    let lower_case = path.as_os_str().to_ascii_lowercase();
    let names = names(Path::new(&lower_case));
    if let Some(at) = names.iter().rposition(|name| *name == FOLDER) {
        return names.get(at + 1).map_or(Some(Class::OwnConfig), |name| class_in_our_folder(name));
    }
    let hidden = names.iter().rposition(|name| name.starts_with('.') && !matches!(*name, ".git" | ".worktrees"))?;
    Harness::all().into_iter().any(|harness| reaches_hooks(harness, path, &names[hidden..])).then_some(Class::OwnConfig)
}

/// `names` are the last of `path`, from its hidden one on.
fn reaches_hooks(harness: &Harness, path: &Path, names: &[&str]) -> bool {
    let mut reached = harness.hook_files.iter().filter(|file| leads_to(names, file));
    match names {
        // Such a folder counts only where the harness has a file in it.
        [folder] if harness.shared_folder.as_deref() == Some(folder) => {
            reached.any(|file| path.with_file_name(file).exists())
        }
        _ => reached.next().is_some(),
    }
}

/// As [`own_class`], for whoever writes files without a tool call.
pub(crate) fn is_own_file(path: &Path) -> bool {
    own_class(path).is_some()
}

fn class_in_our_folder(name: &str) -> Option<Class> {
    const STATE: &[&str] =
        &["state", "reviews", "trust", "permits", "installs", "install-journal.json", "history", REPOSITORIES];
    const CONFIG: &[&str] = &["config.json", "config.local.json", "manifest.json", "policies"];
    if STATE.iter().any(|known| wildcard::matches(name, known)) {
        Some(Class::OwnState)
    } else if CONFIG.iter().any(|known| wildcard::matches(name, known)) {
        Some(Class::OwnConfig)
    } else {
        None
    }
}

/// Whether `names` spell the file itself, or a folder on the way to it.
fn leads_to(names: &[&str], file: &str) -> bool {
    names.len() <= file.split('/').count()
        && names.iter().zip(file.split('/')).all(|(name, known)| wildcard::matches(name, known))
}
