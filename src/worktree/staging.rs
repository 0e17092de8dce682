//! Stages all of a worktree's changes, unless they hold what nobody means to commit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::sparse;
use crate::error::{Result, bail};
use crate::git::{Git, Repo};
use crate::ignored::Remade;
use crate::process::Finished;
use crate::text::{self, secret_files};

const MAX_NAMED: usize = 10;

pub(super) fn stage_all(repo: &Repo, git: &Git) -> Result<Finished> {
    if sparse::is_on(git)? {
        sparse::include(git, &git.status()?.uncommitted)?;
    }
    let added = git.attempt(&["add", "--all"])?;
    if added.success() {
        // A newer git's `add` skips a submodule that is set to `ignore = all`.
        let mut submodules = git.gitlinks()?;
        submodules.retain(|name| Repo::at(&repo.checkout.join(name)).is_some());
        git.for_paths(&["update-index"], &submodules)?;
    }
    Ok(added)
}

/// Refuses new secrets and installed dependencies. What was staged by name is meant.
pub(super) fn require_nothing_unwanted(repo: &Repo) -> Result<()> {
    let unwanted = unwanted(repo)?;
    if unwanted.is_empty() {
        return Ok(());
    }
    let shown: Vec<_> = unwanted.iter().take(MAX_NAMED).collect();
    let names: Vec<_> = shown.iter().map(|name| text::quote_path(name)).collect();
    let lines: Vec<_> = shown.iter().map(|name| ignore_line(name)).collect();
    bail!(
        WorktreeCommitFailed,
        "Nothing was committed, because secrets or installed dependencies would be: {}. Add this to .gitignore in {}, and \
         commit again:\n{}\nIf the user wants one in the repository, stage it by name with `git add` first.",
        names.join(", "),
        text::quote_path(&repo.checkout),
        lines.join("\n")
    )
}

fn unwanted(repo: &Repo) -> Result<BTreeSet<PathBuf>> {
    let git = Git::at(&repo.checkout);
    let untracked = git.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    let home = crate::env::home().unwrap_or_default();
    let mut found = BTreeSet::new();
    let mut judged = BTreeSet::new();
    for file in &untracked {
        let mut names: Vec<_> = file.ancestors().filter(|name| !name.as_os_str().is_empty()).collect();
        names.reverse();
        for &name in &names {
            if found.contains(name) {
                break;
            }
            let path = repo.checkout.join(name);
            let is_unwanted = judged.insert(name)
                && ((name == file && secret_files::is_secret(&path, &home, false))
                    || (Remade::of(&path) == Some(Remade::Installed) && !holds_tracked_files(&git, name)?));
            if is_unwanted {
                found.insert(name.to_owned());
                break;
            }
        }
    }
    Ok(found)
}

/// A project that commits its dependencies may add to them.
fn holds_tracked_files(git: &Git, folder: &Path) -> Result<bool> {
    let command = ["--literal-pathspecs", "ls-files", "--"].map(Path::new);
    Ok(!git.bytes(&[&command[..], &[folder]].concat())?.is_empty())
}

/// The pattern for exactly this path.
fn ignore_line(name: &Path) -> String {
    let mut line = String::from("/");
    for c in name.to_string_lossy().chars() {
        line.extend(r"\*?[ ".contains(c).then_some('\\'));
        line.push(c);
    }
    line
}
