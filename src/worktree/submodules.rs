//! A merge moves a submodule in the index and leaves its files behind. Staging everything would then move it back.

use std::ffi::OsStr;
use std::path::Path;

use crate::error::{Result, bail};
use crate::git::{Git, Repo};
use crate::model::ReflogMark;
use crate::project::Project;
use crate::text;

/// Brings each checked-out submodule that was left behind to the commit that the index has for it.
/// `before` is where the checkout stood before a move that has just ended.
pub(super) fn follow(project: &Project, checkout: &Path, before: Option<&str>) -> Result<()> {
    follow_in(checkout, project.repo.root(), before)
}

/// `twin` is the same place in the main checkout.
fn follow_in(checkout: &Path, twin: &Path, before: Option<&str>) -> Result<()> {
    let git = Git::at(checkout);
    for name in git.gitlinks()? {
        let Some(repo) = Repo::at(&checkout.join(&name)) else { continue };
        let inner = Git::at(&repo.checkout);
        let indexed = [OsStr::new(":0:"), name.as_os_str()].join(OsStr::new(""));
        // A submodule in conflict has no single commit.
        let Ok(wanted) = git.text(&["rev-parse".as_ref(), "--verify".as_ref(), indexed.as_os_str()]) else { continue };
        let Some(actual) = inner.commit("HEAD")?.filter(|actual| **actual != wanted) else { continue };
        let recorded_before = before.map(|commit| git.entry(commit, &name)).transpose()?.flatten();
        if recorded_before.is_none_or(|entry| entry.id != *actual) {
            // Whoever had it checked out and moved on meant to.
            if has_been_at(&inner, &wanted)? {
                continue;
            }
            if !was_recorded(&git, &name, &actual)? {
                fetch(&inner, &twin.join(&name), &wanted)?;
                require_built_on(&inner, &repo.checkout, &wanted)?;
                continue;
            }
        }
        fetch(&inner, &twin.join(&name), &wanted)?;
        check_out(&inner, &repo.checkout, &wanted)?;
        follow_in(&repo.checkout, &twin.join(&name), Some(&actual))?;
    }
    Ok(())
}

/// A clone logs the remote's tip, which it may never check out.
fn has_been_at(inner: &Git, commit: &str) -> Result<bool> {
    let moves = inner.head_moves_since(&ReflogMark::default())?;
    let skipped = usize::from(moves.len() > 1 && moves[0].reason.starts_with("clone"));
    Ok(moves[skipped..].iter().any(|step| *step.commit == *commit))
}

/// Whether a commit of the outer repository has had the submodule at `commit`.
fn was_recorded(git: &Git, name: &Path, commit: &str) -> Result<bool> {
    let command = ["--literal-pathspecs", "rev-list", "--full-history", "--max-count=200", "HEAD", "--"].map(Path::new);
    for outer in git.text(&[&command[..], &[name]].concat())?.lines() {
        if git.entry(outer, name)?.is_some_and(|entry| entry.id == commit) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// From the main checkout's copy, which needs no network, or else from its remote. The next step reports a failure.
fn fetch(inner: &Git, twin: &Path, commit: &str) -> Result<()> {
    let sources = [Repo::at(twin).map(|repo| repo.checkout), Some("origin".into())];
    for source in sources.iter().flatten() {
        if inner.commit(commit)?.is_none() {
            inner.attempt(&["fetch".as_ref(), "--quiet".as_ref(), source.as_os_str(), commit.as_ref()])?;
        }
    }
    Ok(())
}

fn require_built_on(inner: &Git, folder: &Path, wanted: &str) -> Result<()> {
    if inner.commit(wanted)?.is_none() || !inner.is_ancestor(wanted, "HEAD")? {
        let place = text::quote_path(folder);
        bail!(
            WorktreeDirty,
            "The submodule {place} was moved to {wanted:.12} by a merge, and stands at other commits, which would undo that. \
             Run `git -C {place} merge {wanted}`, and commit."
        );
    }
    Ok(())
}

fn check_out(inner: &Git, folder: &Path, wanted: &str) -> Result<()> {
    let moved = inner.attempt(&["checkout", "--quiet", "--detach", "--no-recurse-submodules", wanted])?;
    if !moved.success() {
        let place = text::quote_path(folder);
        bail!(
            WorktreeDirty,
            "The submodule {place} must move to {wanted:.12}, and git could not do that:\n{}\nMend that, so that \
             `git -C {place} checkout {wanted}` works, and try again.",
            moved.tail()
        );
    }
    Ok(())
}
