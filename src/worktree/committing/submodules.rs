//! Keeps a commit from breaking a submodule, or from recording one that no clone could fetch.
//!
//! A merge moves a submodule in the index and leaves its files behind. Staging everything would then move it back.
//! And staging a plain clone records only its commit, with no address to get that from.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::{self, Git, Repo};
use crate::model::{CommitId, ReflogMark};
use crate::project::Project;
use crate::text;
use crate::worktree::error::{LandingError, LandingResult};

/// Brings each checked-out submodule that was left behind to the commit that the index has for it.
/// `before` is where the checkout stood before a move that has just ended.
pub(crate) fn follow(project: &Project, checkout: &Path, before: Option<&str>) -> LandingResult<()> {
    follow_in(checkout, project.repo.root(), before)
}

/// `twin` is the same place in the main checkout.
fn follow_in(checkout: &Path, twin: &Path, before: Option<&str>) -> LandingResult<()> {
    let outer = Git::at(checkout);
    for name in outer.gitlinks()? {
        let Some(submodule) = Displaced::find(checkout, &name)? else { continue };
        let stood_there = match before {
            Some(commit) => submodule.is_recorded_in(&outer, commit)?,
            None => false,
        };
        // Whoever had the wanted commit checked out and moved on meant to.
        if !stood_there && submodule.has_been_at_wanted()? {
            continue;
        }
        let twin = twin.join(&name);
        submodule.fetch_wanted(&twin)?;
        if stood_there || submodule.was_ever_recorded(&outer)? {
            submodule.check_out_wanted()?;
            follow_in(&submodule.folder, &twin, Some(&submodule.actual))?;
        } else {
            submodule.require_built_on_wanted()?;
        }
    }
    Ok(())
}

/// A checked-out submodule that stands at another commit than the index has for it.
struct Displaced<'a> {
    name: &'a Path,
    folder: PathBuf,
    git: Git,
    actual: CommitId,
    wanted: CommitId,
}

impl<'a> Displaced<'a> {
    fn find(checkout: &Path, name: &'a Path) -> Result<Option<Self>> {
        let Some(repo) = Repo::at(&checkout.join(name)) else { return Ok(None) };
        let indexed = [OsStr::new(":0:"), name.as_os_str()].join(OsStr::new(""));
        // A submodule in conflict has no single commit.
        let Ok(wanted) = Git::at(checkout).text(&["rev-parse".as_ref(), "--verify".as_ref(), indexed.as_os_str()])
        else {
            return Ok(None);
        };
        let wanted = CommitId::from(wanted);
        let git = Git::at(&repo.checkout);
        let actual = git.commit("HEAD")?.filter(|actual| *actual != wanted);
        Ok(actual.map(|actual| Self { name, folder: repo.checkout, git, actual, wanted }))
    }

    /// A clone logs the remote's tip, which it may never check out.
    fn has_been_at_wanted(&self) -> Result<bool> {
        let moves = self.git.head_moves_since(&ReflogMark::default())?;
        let skipped = usize::from(moves.len() > 1 && moves[0].reason.starts_with("clone"));
        Ok(moves[skipped..].iter().any(|step| step.commit == self.wanted))
    }

    /// Whether a commit of the outer repository has the submodule where it now stands.
    fn is_recorded_in(&self, outer: &Git, commit: &str) -> Result<bool> {
        Ok(outer.entry(commit, self.name)?.is_some_and(|entry| entry.id == *self.actual))
    }

    fn was_ever_recorded(&self, outer: &Git) -> Result<bool> {
        let command =
            ["--literal-pathspecs", "rev-list", "--full-history", "--max-count=200", "HEAD", "--"].map(Path::new);
        for commit in outer.text(&[&command[..], &[self.name]].concat())?.lines() {
            if self.is_recorded_in(outer, commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// From the main checkout's copy, which needs no network, or else from its remote. The next step reports a failure.
    fn fetch_wanted(&self, twin: &Path) -> Result<()> {
        let sources = [Repo::at(twin).map(|repo| repo.checkout), Some("origin".into())];
        for source in sources.iter().flatten() {
            if self.git.commit(&self.wanted)?.is_none() {
                let wanted = OsStr::new(self.wanted.as_str());
                self.git.attempt(&["fetch".as_ref(), "--quiet".as_ref(), source.as_os_str(), wanted])?;
            }
        }
        Ok(())
    }

    fn require_built_on_wanted(&self) -> LandingResult<()> {
        let Self { git, wanted, .. } = self;
        if git.commit(wanted)?.is_some() && git.is_ancestor(wanted, "HEAD")? {
            return Ok(());
        }
        let place = text::quote_path(&self.folder);
        Err(LandingError::dirty(format!(
            "The submodule {place} was moved to {wanted:.12} by a merge, and stands at other commits, which would undo that. \
             Run `git -C {place} merge {wanted}`, and commit."
        )))
    }

    fn check_out_wanted(&self) -> LandingResult<()> {
        let Self { git, wanted, .. } = self;
        let moved = git.attempt(&["checkout", "--quiet", "--detach", "--no-recurse-submodules", wanted])?;
        if moved.success() {
            return Ok(());
        }
        let place = text::quote_path(&self.folder);
        Err(LandingError::dirty(format!(
            "The submodule {place} must move to {wanted:.12}, and git could not do that:\n{}\nMend that, so that \
             `git -C {place} checkout {wanted}` works, and try again.",
            moved.tail()
        )))
    }
}

/// The refusal for a commit of everything, if it would record a repository that `.gitmodules` does not list.
pub(super) fn unlisted_in_changes(repo: &Repo) -> Result<Option<String>> {
    let git = Git::at(&repo.checkout);
    // Git lists an untracked repository as one folder.
    let mut nested = git.untracked()?;
    nested.retain(|name| name.as_os_str().as_bytes().ends_with(b"/"));
    nested.extend(git.gitlinks()?.into_iter().filter(|name| repo.checkout.join(name).is_dir()));
    let mut unlisted = unlisted_among(&git, nested, "--file=.gitmodules")?;
    if !unlisted.is_empty() {
        unlisted = &unlisted - &unlisted_in(&git, "HEAD")?;
    }
    if !unlisted.is_empty() && repo.unfinished_command() == Some("merge") {
        unlisted = &unlisted - &unlisted_in(&git, "MERGE_HEAD")?;
    }
    Ok(unlisted.first().map(|name| unlisted_refusal(repo, name)))
}

/// As [`unlisted_in_changes`], for the commits since `base`.
pub(crate) fn unlisted_in_commits(repo: &Repo, base: &CommitId) -> Result<Option<String>> {
    let git = Git::at(&repo.checkout);
    let unlisted = unlisted_in(&git, "HEAD")?;
    if unlisted.is_empty() {
        return Ok(None);
    }
    Ok(unlisted.difference(&unlisted_in(&git, base)?).next().map(|name| unlisted_refusal(repo, name)))
}

fn unlisted_in(git: &Git, commit: &str) -> Result<BTreeSet<PathBuf>> {
    let links = git::gitlinks_in(&git.bytes(&["ls-tree", "-r", "-z", commit])?);
    unlisted_among(git, links, &format!("--blob={commit}:.gitmodules"))
}

/// `source` is the option by which `git config` finds `.gitmodules`. One that is missing or unreadable lists nothing.
fn unlisted_among(git: &Git, repositories: Vec<PathBuf>, source: &str) -> Result<BTreeSet<PathBuf>> {
    let mut unlisted = BTreeSet::from_iter(repositories);
    if unlisted.is_empty() {
        return Ok(unlisted);
    }
    let listing = git.attempt(&["config", "-z", source, "--get-regexp", r"^submodule\..*\.path$"])?;
    for setting in listing.stdout.split(|&byte| byte == 0) {
        if let Some(path) = setting.splitn(2, |&byte| byte == b'\n').nth(1) {
            unlisted.remove(Path::new(OsStr::from_bytes(path)));
        }
    }
    Ok(unlisted)
}

fn unlisted_refusal(repo: &Repo, name: &Path) -> String {
    format!(
        "{0} is a repository of its own that .gitmodules does not list, so no clone could check it out. In {1}, run \
         `git rm -qf --cached --ignore-unmatch {0}`. Then ignore it, move it away, or list it with \
         `git submodule add URL {0}`, and commit.",
        text::quote_path(name.components().as_path()),
        text::quote_path(&repo.checkout)
    )
}
