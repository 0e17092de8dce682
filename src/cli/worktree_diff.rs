//! Renders all that would land from a worktree: the tasks, their proof, and below them the changes.

use serde_json::{Value, json};

use super::{task_view, terminal};
use crate::error::Result;
use crate::model::{HandoverState, Worktree};
use crate::project::Project;
use crate::snapshot::{Change, ChangeKind};
use crate::task::Overview;
use crate::text::{self, json, secrets};
use crate::worktree::{Proposal, VerifierRun};
use crate::{advice, session};

pub(super) struct Diff {
    pub text: String,
    pub data: Value,
}

pub(super) fn of(project: &Project, worktree: &Worktree, proposal: &Proposal) -> Result<Diff> {
    let overviews = overviews(project, proposal)?;
    let changes = proposal.changes(project, worktree)?;
    // A person must see exactly what lands, and an agent must not read a secret file this way.
    let is_redacted = session::require_person().is_err();
    let patch: String = changes.iter().map(|change| patch(change, is_redacted)).collect();
    let files: Vec<_> = changes.iter().map(|change| change.path.display().to_string()).collect();
    let deleted: Vec<_> = proposal.files_in_history_only(worktree)?.iter().map(|file| text::quote_path(file)).collect();
    let runs: Vec<_> = proposal.evidence.iter().map(run).collect();
    let reviews: Vec<_> = proposal.reviews.iter().map(advice::passed_review).collect();
    let tasks: String = overviews.iter().map(|overview| task_view::tree(overview, "")).collect();
    let parts = [
        heading(worktree, proposal),
        if tasks.is_empty() { "It has no task.\n".into() } else { tasks },
        terminal::section("Evidence:", &runs),
        terminal::section("Reviews:", &reviews),
        task_view::test_notes(&proposal.test_notes, overviews.iter().all(task_view::is_proven)),
        terminal::section("Commits:", &proposal.commits),
        terminal::section("Added and deleted again, so only in those commits:", &deleted),
        terminal::section("The push needs your confirmation:", &concerns(worktree)),
        format!("\n{patch}"),
    ];

    let mut data = json::value(proposal);
    data["name"] = json!(worktree.name);
    data["target"] = json!(worktree.target);
    data["tasks"] = overviews.iter().map(task_view::data).collect();
    data["files"] = json!(files);
    data["filesInHistoryOnly"] = json!(deleted);
    data["patch"] = json!(patch);
    Ok(Diff { text: parts.concat(), data })
}

/// A subtask shows beneath its parent.
fn overviews(project: &Project, Proposal { tasks, .. }: &Proposal) -> Result<Vec<Overview>> {
    let ids: Vec<_> = tasks.iter().map(|record| Some(&record.task.id)).collect();
    let tops = tasks.iter().filter(|record| !ids.contains(&record.task.parent_task_id.as_ref()));
    tops.map(|record| Overview::of(project, record.clone())).collect()
}

fn heading(
    Worktree { name, target, .. }: &Worktree,
    Proposal { commit, base, has_uncommitted, .. }: &Proposal,
) -> String {
    let more = if *has_uncommitted { " and uncommitted changes" } else { "" };
    format!("Worktree `{name}`: commit {commit:.12}{more}, for {target} (base {base:.12})\n\n")
}

fn run(VerifierRun { command, evidence }: &VerifierRun) -> String {
    let line = format!("{} `{command}`{}: {}", evidence.status.as_str(), advice::run_on(evidence), evidence.summary);
    secrets::redact(&line).into_owned()
}

fn concerns(worktree: &Worktree) -> Vec<String> {
    match worktree.delivery.state() {
        Some(HandoverState::AwaitsApproval { concerns }) => concerns.iter().map(advice::concern).collect(),
        _ => Vec::new(),
    }
}

fn patch(Change { path, kind, patch }: &Change, is_redacted: bool) -> String {
    match kind {
        ChangeKind::Text if is_redacted => secrets::redact_patch(path, patch),
        ChangeKind::Text => patch.clone(),
        ChangeKind::Binary => format!("Not shown, since it is binary or very large: {}\n", text::quote_path(path)),
        ChangeKind::Gitlink => format!("The submodule {} stands at another commit.\n", text::quote_path(path)),
    }
}
