//! Finds out whether worktrees must lie outside the repository for the project's tests to work.

use std::fmt;
use std::path::{Path, PathBuf};

use super::go;
use super::top_folder::TopFolder;
use crate::config::REPOSITORY_PLACEHOLDER;
use crate::verify::neighbours;
use crate::{fs, worktree};

pub(in crate::install) struct OutsideRoot {
    /// The value of `worktree.root`. It holds neither a path of this machine nor the name of this clone.
    pub root: String,
    pub reason: OutsideReason,
    /// Why it cannot be chosen now.
    pub obstacle: Option<&'static str>,
}

/// Why worktrees inside the repository would not do.
pub(in crate::install) enum OutsideReason {
    /// A dependency lies beside the repository.
    Neighbour(PathBuf),
    SearchingRunner(&'static str),
    PersonalGoWorkspace,
    /// No setup gives a worktree packages of its own, and Node looks for them in every folder above it.
    BorrowedPackages,
}

impl fmt::Display for OutsideReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Neighbour(path) => write!(f, "the project needs {}", path.display()),
            Self::SearchingRunner(runner) => {
                write!(f, "{runner} in the main checkout would run the worktrees' tests too")
            }
            Self::PersonalGoWorkspace => f.write_str("Go would use the main checkout's go.work in them"),
            Self::BorrowedPackages => f.write_str(
                "their tests would use the main checkout's node_modules while no `worktree.setup` installs their own",
            ),
        }
    }
}

/// `node_reason` is what `package.json` gives cause for.
pub(super) fn needed(top: TopFolder<'_>, node_reason: Option<OutsideReason>) -> Option<OutsideRoot> {
    let beside = neighbours::find(top.path, top.path).unwrap_or_default();
    // The one reason that a setup cures comes last, so that it hides no other.
    let reason = match (beside.first(), node_reason) {
        (Some(neighbour), _) => OutsideReason::Neighbour(neighbour.clone()),
        (None, Some(runner @ OutsideReason::SearchingRunner(_))) => runner,
        _ if go::has_personal_workspace(top) => OutsideReason::PersonalGoWorkspace,
        (None, other) => other?,
    };
    let folder = format!("../{REPOSITORY_PLACEHOLDER}{}", neighbours::FOLDER_SUFFIX);
    let root = neighbours::nested_in(Path::new(&folder), &beside).to_string_lossy().into_owned();
    Some(OutsideRoot { root, reason, obstacle: obstacle(top.path) })
}

fn obstacle(top: &Path) -> Option<&'static str> {
    let mut inside = top.join(worktree::FOLDER).read_dir().into_iter().flatten().flatten();
    if inside.any(|item| !item.path().is_symlink() && item.path().join(".git").exists()) {
        return Some("there are worktrees in it now; run `agent-ops update` when they have gone");
    }
    let can_write_beside = top.parent().is_some_and(fs::is_writable);
    (!can_write_beside).then_some("the folder above it cannot be written; set `worktree.root` to one that can")
}
