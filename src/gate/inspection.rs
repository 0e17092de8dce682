//! Asks `proof` about each thing that a session has done. It changes nothing.

use std::path::PathBuf;

use super::attribution::Doings;
use crate::debug_log::debug;
use crate::error::Result;
use crate::facts::{self, Work};
use crate::git::Git;
use crate::model::{Fingerprint, Session, SessionId};
use crate::project::Project;
use crate::proof::{self, Activity, Assessment, Gap, NextStep, Purpose};
use crate::{advice, run, task, text, verify};

/// The next gap of one content.
pub(super) struct Unproven {
    pub checkout: PathBuf,
    pub content: Fingerprint,
    pub gap: Gap,
}

/// How all of a session's work stands.
pub(super) struct Inspection {
    /// What the agent can mend comes first.
    pub unproven: Vec<Unproven>,
    /// For the user, if the turn ends with nothing unproven.
    pub remarks: Vec<String>,
}

pub(super) fn inspect(project: &Project, session: &Session, doings: Doings) -> Result<Inspection> {
    let Doings { changes, left_commits, mut remarks, .. } = doings;
    let mut unproven = Vec::new();
    for work in changes.into_iter().map(|change| change.work) {
        let mut facts = facts::gather(project, &work)?;
        facts.running = running(project, &work, &session.id);
        match proof::assess(&facts, Purpose::Stop) {
            Assessment::Open(mut gaps) => {
                unproven.push(Unproven { checkout: work.checkout, content: work.content, gap: gaps.remove(0) });
            }
            Assessment::Accepted { next, remarks: of_proof } => {
                remarks.extend(of_proof.iter().map(advice::remark));
                remarks.extend(doubts(project, &work)?);
                remarks.extend(next.and_then(|step| waiting_work(&work, &step)));
            }
        }
    }
    for commit in left_commits {
        let content = Git::at(&commit.checkout).tree_of(Some(&commit.id))?;
        unproven.push(Unproven { checkout: commit.checkout.clone(), content, gap: Gap::CommitLeftBehind(commit) });
    }
    unproven.sort_by_key(|each| each.gap.is_beyond_the_agent());
    debug!("proof: the session answers for {} contents with a gap", unproven.len());
    for Unproven { checkout, content, gap } in &unproven {
        debug!("proof: content {content:.12} of {} lacks {gap:?}", checkout.display());
    }
    Ok(Inspection { unproven, remarks })
}

/// What the user hears of accepted work that is still in its worktree.
fn waiting_work(work: &Work, next: &NextStep) -> Option<String> {
    let instruction = advice::shortest_instruction(next);
    match next {
        NextStep::Land { .. } => Some(format!("Work waits in {}. {instruction}", text::quote_path(&work.checkout))),
        NextStep::AfterHandover(..) => Some(instruction),
        _ => None,
    }
}

/// What of ours is running on this work, or for its session, now.
fn running(project: &Project, work: &Work, session: &SessionId) -> Option<Activity> {
    if verify::in_flight(project, &work.checkout) {
        Some(Activity::Verification)
    } else if work.tasks.iter().any(|record| task::is_under_review(project, &record.task.id)) {
        Some(Activity::Review)
    } else {
        run::in_flight(project, session).then_some(Activity::Run)
    }
}

/// What casts doubt on accepted work: tasks that were given up.
fn doubts(project: &Project, work: &Work) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    if let Some(latest) = work.tasks.last() {
        for abandoned in project.store()?.abandoned_tasks(latest)? {
            lines.push(format!(
                "Task {} was archived after a failed review: {}",
                abandoned.task.id, abandoned.task.title
            ));
        }
    }
    Ok(lines)
}
