//! What has become of a worktree's work in other people's hands, as far as that shows without the network.

use crate::config::LandingWay;
use crate::error::Result;
use crate::git::{Git, tracking_ref};
use crate::model::{CommitId, HandoverState, ReflogMark, TaskRecord, Worktree};
use crate::project::Project;
use crate::proof::HandedOver;

/// For a worktree with nothing uncommitted. `tasks` are all that are live in it.
pub(super) fn facts(project: &Project, worktree: &Worktree, tasks: &[TaskRecord]) -> Result<Option<HandedOver>> {
    let delivery = &worktree.delivery;
    let Some(head) = Git::at(&worktree.path).commit("HEAD")? else { return Ok(None) };
    let state = delivery.handover.as_ref().filter(|handover| handover.commit == head).map(|handover| &handover.state);
    let is_whole = !tasks.is_empty() && !delivery.has_task_since_push(tasks);
    let is_noted_as_merged = matches!(state, Some(HandoverState::Merged { .. }));
    if is_whole && (is_noted_as_merged || own_work_merged_as(project, worktree, &head)?.is_some()) {
        return Ok(Some(HandedOver::Merged { target: worktree.target.clone() }));
    }
    Ok(match (state, &delivery.request) {
        (Some(HandoverState::AwaitsApproval { .. }), _) => Some(HandedOver::AwaitsApproval),
        (Some(HandoverState::Rejected { reason, .. }), _) => Some(HandedOver::Rejected { reason: reason.clone() }),
        (Some(HandoverState::Pushed), Some(request)) if is_whole => {
            Some(HandedOver::Pushed { place: request.place().to_owned() })
        }
        _ => None,
    })
}

/// As [`merged_as`], for the worktree's HEAD. One that has only followed others' commits has merged nothing.
pub(crate) fn own_work_merged_as(project: &Project, worktree: &Worktree, head: &CommitId) -> Result<Option<CommitId>> {
    if *head == worktree.base {
        return Ok(None);
    }
    let Some(found) = merged_as(project, worktree, head)? else { return Ok(None) };
    let was_pushed = worktree.delivery.request.as_ref().is_some_and(|request| request.pushed.is_some());
    let moves = Git::at(&worktree.path).head_moves_since(&ReflogMark::default())?;
    Ok((was_pushed || moves.iter().any(|step| step.reason.starts_with("commit"))).then_some(found))
}

/// The commit of the target that has the change of `commit`, here or as a remote was last seen.
pub(crate) fn merged_as(project: &Project, worktree: &Worktree, commit: &CommitId) -> Result<Option<CommitId>> {
    let git = Git::at(project.repo.root());
    let mut patterns = vec![tracking_ref("*", &worktree.target)];
    if project.config.worktree.landing != LandingWay::PullRequest {
        patterns.push(format!("refs/heads/{}", worktree.target));
    }
    let mut command = vec!["for-each-ref", "--format=%(objectname)"];
    command.extend(patterns.iter().map(String::as_str));
    for tip in git.text(&command)?.lines().filter(|tip| *tip != worktree.base.as_str()) {
        if let Some(found) = git.merged_as(commit, &tip.into())? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}
