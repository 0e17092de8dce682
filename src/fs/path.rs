//! Where a path really leads.

use std::path::{Component, Path, PathBuf};

/// Removes `.` and `..` without looking at the disk.
pub(crate) fn normalise(path: &Path) -> PathBuf {
    let mut clean = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(clean.pop()),
            other => clean.push(other),
        }
    }
    clean
}

/// Follows symlinks as the kernel would, also through a dangling link and a tail that does not exist yet.
pub(crate) fn real(path: &Path) -> PathBuf {
    const MAX_LINKS: u8 = 40;
    let mut resolved = PathBuf::with_capacity(path.as_os_str().len());
    follow(&mut resolved, path, &mut { MAX_LINKS });
    resolved
}

fn follow(resolved: &mut PathBuf, path: &Path, links_left: &mut u8) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                if *links_left > 0
                    && let Ok(target) = resolved.read_link()
                {
                    *links_left -= 1;
                    resolved.pop();
                    follow(resolved, &target, links_left);
                }
            }
        }
    }
}

/// `path` relative to `base` where it lies beneath it, for messages.
pub(crate) fn shown(path: &Path, base: &Path) -> String {
    path.strip_prefix(base).unwrap_or(path).display().to_string()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_before_dot_dot_and_past_what_exists() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("a/b")).unwrap();
        symlink("a/b", root.join("link")).unwrap();
        symlink("a/new", root.join("dangling")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        assert_eq!(real(&root.join("link/../x/y")), root.join("a/x/y"));
        assert_eq!(real(&root.join("dangling")), root.join("a/new"));
        assert_eq!(real(&root.join("loop")), root.join("loop"));
    }
}
