//! Finds out whether worktrees must lie outside the repository for the project's tests to work.

use std::path::Path;

use super::Checkout;
use crate::config::REPOSITORY_PLACEHOLDER;
use crate::git::Git;
use crate::verify::neighbours;
use crate::{fs, worktree};

/// Runners that look for tests in every folder below their own, hidden or not.
const SEARCHING_RUNNERS: [&str; 3] = ["jest", "vitest", "node --test"];

pub(in crate::install) struct OutsideRoot {
    /// The value of `worktree.root`. It holds neither a path of this machine nor the name of this clone.
    pub root: String,
    /// Why worktrees inside the repository would not do.
    pub reason: String,
    /// Why it cannot be chosen now.
    pub obstacle: Option<&'static str>,
}

pub(super) fn needed(top: &Checkout<'_>) -> Option<OutsideRoot> {
    let beside = neighbours::find(top.0, top.0).unwrap_or_default();
    let reason = if let Some(neighbour) = beside.first() {
        format!("the project needs {}", neighbour.display())
    } else if let Some(runner) = searching_runner(top) {
        format!("{runner} in the main checkout would run the worktrees' tests too")
    } else if has_personal_go_workspace(top) {
        "Go would use the main checkout's go.work in them".to_owned()
    } else {
        return None;
    };
    let folder = format!("../{REPOSITORY_PLACEHOLDER}{}", neighbours::FOLDER_SUFFIX);
    let root = neighbours::nested_in(Path::new(&folder), &beside).to_string_lossy().into_owned();
    Some(OutsideRoot { root, reason, obstacle: obstacle(top.0) })
}

fn searching_runner(top: &Checkout<'_>) -> Option<&'static str> {
    let package = crate::text::json::parse(&top.read("package.json")?).ok()?;
    let scripts = package["scripts"].to_string();
    SEARCHING_RUNNERS.into_iter().find(|runner| {
        scripts.contains(runner)
            || ["devDependencies", "dependencies"].iter().any(|list| !package[list][runner].is_null())
    })
}

fn has_personal_go_workspace(top: &Checkout<'_>) -> bool {
    top.has("go.work") && Git::at(top.0).is_ignored(Path::new("go.work")).unwrap_or(false)
}

fn obstacle(top: &Path) -> Option<&'static str> {
    let mut inside = top.join(worktree::FOLDER).read_dir().into_iter().flatten().flatten();
    if inside.any(|item| !item.path().is_symlink() && item.path().join(".git").exists()) {
        return Some("there are worktrees in it now; run `agent-ops update` when they have gone");
    }
    let can_write_beside = top.parent().is_some_and(fs::is_writable);
    (!can_write_beside).then_some("the folder above it cannot be written; set `worktree.root` to one that can")
}
