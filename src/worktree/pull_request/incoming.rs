//! Fetches a worktree's target, and takes in what others have done with its pushed branch.

use std::path::PathBuf;

use crate::error::{Code, Result, bail};
use crate::git::Git;
use crate::model::{CommitId, Worktree};
use crate::project::Project;
use crate::text;
use crate::worktree::error::{LandingError, LandingResult};
use crate::worktree::landing::catch_up::{self, Method};
use crate::worktree::landing::merged;
use crate::worktree::remote::Remote;
use crate::worktree::{base, record};

/// Commits that others pushed to the worktree's branch, and that git cannot merge by itself.
pub(crate) struct OthersConflict {
    pub tip: CommitId,
    pub files: Vec<PathBuf>,
}

impl OthersConflict {
    pub(crate) fn describe(&self) -> String {
        let names: Vec<_> = self.files.iter().take(20).map(|file| text::quote_path(file)).collect();
        format!("Someone else pushed to this worktree's branch, and both changed {}.\n", names.join(", "))
    }
}

/// Also notices whether what was pushed has been merged.
pub(crate) fn fetch_target(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let remote = Remote::of(project, &worktree.target)?;
    if remote.fetch(&remote.branches()?, &worktree.target)?.is_none() {
        let target = &worktree.target;
        bail!(WorktreeLandingFailed, "{} has no branch {target} to land on. A person can push it.", remote.name);
    }
    merged::notice_request(project, worktree, &remote)?;
    merged::complete_merged(project, worktree)
}

/// The worktree is clean. On a conflict it stays as it was.
pub(crate) fn take_in(project: &Project, worktree: &mut Worktree) -> LandingResult<Option<OthersConflict>> {
    if merged::is_noted(worktree) {
        leave_merged_request(project, worktree)?;
    }
    let Some(request) = worktree.delivery.request.clone() else { return Ok(None) };
    // A name that we only meant to use may have become someone else's.
    if request.tip.is_none() && !request.is_carried_on {
        return Ok(None);
    }
    let remote = Remote::for_pushing(project, &worktree.target)?;
    let Some(tip) = remote.fetch(&remote.branches()?, &request.branch)? else { return Ok(None) };
    let git = Git::at(&worktree.path);
    if let Some(known) = &request.tip {
        match (git.is_ancestor(known, &tip)?, git.is_ancestor(known, "HEAD")?) {
            (false, true) => return Err(rewritten_there(worktree, &request.branch, known, &tip)),
            (true, false) => return Err(rewritten_here(worktree, known)),
            _ => {}
        }
    }
    if !git.is_ancestor(&tip, "HEAD")? {
        let files = catch_up::catch_up(project, worktree, &tip, Method::TakeIn)?;
        if !files.is_empty() {
            return Ok(Some(OthersConflict { tip, files }));
        }
    }
    if let Some(request) = &mut worktree.delivery.request {
        request.tip = Some(tip);
    }
    record::save(project, worktree)?;
    Ok(None)
}

/// Work that came after the merge starts from there, and needs a request of its own.
fn leave_merged_request(project: &Project, worktree: &mut Worktree) -> Result<()> {
    base::advance(project, worktree)?;
    let Some(merged) = worktree.delivery.handover.take() else { return Ok(()) };
    worktree.delivery.request = None;
    worktree.landed = None;
    let git = Git::at(&worktree.path);
    if git.is_ancestor(&worktree.base, &merged.commit)? && git.is_ancestor(&merged.commit, "HEAD")? {
        return base::set(project, worktree, merged.commit);
    }
    record::save(project, worktree)
}

/// A merge would bring back what the rewrite took out.
fn rewritten_here(worktree: &Worktree, known: &CommitId) -> LandingError {
    LandingError::NeedsWork(Code::WorktreePushFailed.error(format!(
        "Commits that the remote has were rewritten in the worktree, and no push is forced. To keep the files as they are, \
         run `git reset --soft {known:.12}` in {}, then commit and finish again.",
        text::quote_path(&worktree.path)
    )))
}

fn rewritten_there(worktree: &Worktree, branch: &str, known: &CommitId, tip: &CommitId) -> LandingError {
    LandingError::Other(Code::WorktreePushFailed.error(format!(
        "Someone rewrote {branch} on the remote, and a merge would bring back what they dropped. Nothing was pushed. To go on \
         from their version, run `git rebase --onto {tip:.12} {known:.12}` in {}, then verify and finish again.",
        text::quote_path(&worktree.path)
    )))
}
