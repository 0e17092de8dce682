//! Notices work that people have merged, by a squash or a rebase too, and completes its tasks.

use super::completion;
use crate::error::Result;
use crate::facts::{self, Work};
use crate::git::Git;
use crate::model::{CommitId, Handover, HandoverState, Request, Worktree};
use crate::project::Project;
use crate::proof::{self, Purpose};
use crate::worktree::preconditions::require_folder;
use crate::worktree::pull_request::github::Forge;
use crate::worktree::remote::{Remote, if_reached};

/// Asks the remote too, if the work was pushed and the remote can be reached. Returns whether all of it is merged.
pub(crate) fn notice(project: &Project, worktree: &mut Worktree) -> Result<bool> {
    if require_folder(project, worktree).is_err() {
        // A removal may have been cut short.
        return Ok(is_noted(worktree) && worktree.landed.is_some());
    }
    if worktree.delivery.request.as_ref().is_some_and(|request| request.pushed.is_some())
        && let Some(remote) = Remote::find(project, &worktree.target)?
    {
        remote.latest_tip(&worktree.target)?;
        notice_request(project, worktree, &remote)?;
    }
    if !is_wholly_merged(project, worktree)? {
        notice_by_hand(project, worktree)?;
    }
    complete_merged(project, worktree)?;
    is_wholly_merged(project, worktree)
}

/// It can be done again, since a kill may leave the merge noted and the tasks as they were.
pub(crate) fn complete_merged(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let Some(Handover { commit, state: HandoverState::Merged { .. } }) = worktree.delivery.handover.clone() else {
        return Ok(());
    };
    if ends_with(project, worktree, &commit)? {
        return completion::complete_all(project, worktree, &commit);
    }
    let pushed_tasks = worktree.delivery.request.as_ref().map_or(&[][..], |request| &request.task_ids);
    let mut tasks = project.store()?.live_worktree_tasks(&worktree.name)?;
    tasks.retain(|record| pushed_tasks.contains(&record.task.id));
    completion::complete(project, worktree, &commit, tasks)
}

pub(crate) fn is_noted(worktree: &Worktree) -> bool {
    matches!(worktree.delivery.state(), Some(HandoverState::Merged { .. }))
}

/// Whether the worktree has nothing beyond what is noted as merged.
pub(crate) fn is_wholly_merged(project: &Project, worktree: &Worktree) -> Result<bool> {
    match &worktree.delivery.handover {
        Some(handover) if is_noted(worktree) => ends_with(project, worktree, &handover.commit),
        _ => Ok(false),
    }
}

fn ends_with(project: &Project, worktree: &Worktree, commit: &CommitId) -> Result<bool> {
    let (head, is_dirty) = Git::at(&worktree.path).head_and_dirt()?;
    let tasks = project.store()?.live_worktree_tasks(&worktree.name)?;
    Ok(head.as_ref() == Some(commit) && !is_dirty && !worktree.delivery.has_task_since_push(&tasks))
}

/// For what we pushed, which was proven then. The target has just been fetched.
pub(crate) fn notice_request(project: &Project, worktree: &mut Worktree, remote: &Remote) -> Result<()> {
    let Some(request) = worktree.delivery.request.clone().filter(|_| !is_noted(worktree)) else { return Ok(()) };
    let Some(pushed) = &request.pushed else { return Ok(()) };
    let merged_as = match facts::handover::merged_as(project, worktree, pushed)? {
        Some(found) => Some(found),
        None => if_reached(ask_github(project, worktree, remote, &request, pushed))?.flatten(),
    };
    let Some(merged_as) = merged_as else { return Ok(()) };
    worktree.delivery.hand_over(pushed, HandoverState::Merged { merged_as });
    Ok(())
}

/// Git cannot tell where others changed the same lines before they merged.
fn ask_github(
    project: &Project,
    worktree: &Worktree,
    remote: &Remote,
    request: &Request,
    pushed: &CommitId,
) -> Result<Option<CommitId>> {
    let Some(number) = request.number else { return Ok(None) };
    let Forge::GitHub(github) = Forge::of(project, &worktree.target)? else { return Ok(None) };
    let found = github.request(number)?;
    if found.merged_at.is_none() {
        return Ok(None);
    }
    let git = Git::at(project.repo.root());
    if git.commit(&found.head.sha)?.is_none() {
        remote.briefly().fetch_commits(&format!("refs/pull/{number}/head"))?;
    }
    // It may have been merged just before our last push.
    let Some(head) = git.commit(&found.head.sha)? else { return Ok(None) };
    Ok(git.is_ancestor(pushed, &head)?.then(|| found.merge_commit_sha.unwrap_or(head)))
}

/// For work that a person took from the branch. It counts only if it is proven.
fn notice_by_hand(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let git = Git::at(&worktree.path);
    let (Some(head), false) = git.head_and_dirt()? else { return Ok(()) };
    let Some(merged_as) = facts::handover::own_work_merged_as(project, worktree, &head)? else { return Ok(()) };
    let work = Work::in_worktree(project, worktree, git.tree_of(Some(&head))?)?;
    if worktree.delivery.has_task_since_push(&work.tasks)
        || proof::assess(&facts::gather(project, &work)?, Purpose::Land).gap().is_some()
    {
        return Ok(());
    }
    worktree.delivery.hand_over(&head, HandoverState::Merged { merged_as });
    Ok(())
}
