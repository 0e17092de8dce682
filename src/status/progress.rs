//! How far a task has got, as `proof` sees it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::SystemTime;

use super::model::{CriteriaCount, Phase, Progress, ResultMark};
use crate::error::Result;
use crate::facts::{self, Work, reviews};
use crate::model::{Fingerprint, TaskRecord, TaskStatus, Worktree};
use crate::project::Project;
use crate::proof::{Facts, Gap, ReviewShortfall, ReviewState, Shortfall, TaskFacts};
use crate::text::{self, json};
use crate::trust;

/// Gathering may run git, so it is done again only when the content or what is stored about it has changed.
#[derive(Default)]
pub(super) struct FactCache(HashMap<(PathBuf, String), Gathered>);

struct Gathered {
    content: Fingerprint,
    /// A digest of all else that the facts were made from.
    stamp: String,
    facts: Facts,
}

impl FactCache {
    pub(super) fn keep(&mut self, is_current: impl Fn(&Fingerprint) -> bool) {
        self.0.retain(|_, gathered| is_current(&gathered.content));
    }

    pub(super) fn of(&mut self, project: &Project, work: &Work, worktree: Option<&Worktree>) -> Result<Facts> {
        let task_ids = work.tasks.iter().map(|record| record.task.id.as_str()).collect::<Vec<_>>().join(" ");
        let key = (work.checkout.clone(), task_ids);
        let stamp = stamp(project, work, worktree)?;
        if let Some(known) = self.0.get(&key).filter(|known| known.content == work.content && known.stamp == stamp) {
            return Ok(known.facts.clone());
        }
        let facts = facts::gather(project, work)?;
        self.0.insert(key, Gathered { content: work.content.clone(), stamp, facts: facts.clone() });
        Ok(facts)
    }
}

fn stamp(project: &Project, work: &Work, worktree: Option<&Worktree>) -> Result<String> {
    let config = &project.config;
    let stored = work.tasks.iter().map(|record| project.store()?.proof_stamp(&record.task.id, &work.content));
    let sources = serde_json::json!([
        stored.collect::<Result<Vec<_>>>()?,
        json::value(&work.tasks),
        json::value(&worktree),
        json::value(&worktree.map(|worktree| target_signs(project, &worktree.target))),
        json::value(&trust::status(&project.repo, config)?),
        json::value(&config.verification),
        json::value(&config.path_mappings),
        json::value(&config.review_roles),
    ]);
    Ok(text::sha256(sources.to_string()))
}

/// Times that move with the target, here or on a remote, and that cost a `stat` each.
fn target_signs(project: &Project, target: &str) -> Vec<Option<SystemTime>> {
    let git_dir = &project.repo.common_dir;
    let remotes = git_dir.join("refs/remotes").read_dir().into_iter().flatten().flatten();
    let own = [git_dir.join("refs/heads").join(target), git_dir.join("packed-refs"), git_dir.join("reftable")];
    let files = own.into_iter().chain(remotes.map(|remote| remote.path().join(target)));
    files.map(|file| file.metadata().ok()?.modified().ok()).collect()
}

/// The phase of work whose next gap is this one.
pub(super) fn phase(gap: Option<&Gap>) -> Phase {
    let Some(gap) = gap else { return Phase::Integrating };
    match gap {
        Gap::Unreviewed { shortfall, .. } => match shortfall {
            ReviewShortfall::Failed | ReviewShortfall::Disputed => Phase::Implementing,
            ReviewShortfall::Missing | ReviewShortfall::Partial | ReviewShortfall::NotRun(_) => Phase::Reviewing,
        },
        Gap::StillRunning(_) | Gap::NoTask { .. } | Gap::Unverified { .. } | Gap::CommitLeftBehind(_) => {
            Phase::Implementing
        }
        Gap::SubtaskActive { .. } | Gap::SubtaskDiscarded { .. } | Gap::Incomplete { .. } => Phase::Integrating,
    }
}

pub(super) fn of(task: &TaskFacts, phase: Phase) -> Progress {
    let verify = match task.shortfall() {
        None => Some(ResultMark::Pass),
        Some(_) if task.waiver.is_some() => Some(ResultMark::Waived),
        Some(Shortfall::Failed { .. } | Shortfall::TestsChanged { .. }) => Some(ResultMark::Fail),
        Some(Shortfall::NoResult { .. }) => Some(ResultMark::Unknown),
        Some(Shortfall::NotRun(..) | Shortfall::Unconfigured(_) | Shortfall::NoVerifier) => None,
    };
    let review = match task.review_state() {
        ReviewState::Attested { .. } => Some(ResultMark::Pass),
        ReviewState::Waived => Some(ResultMark::Waived),
        ReviewState::Short(ReviewShortfall::Failed | ReviewShortfall::Disputed) => Some(ResultMark::Fail),
        ReviewState::Short(ReviewShortfall::NotRun(_)) => Some(ResultMark::NotRun),
        ReviewState::Short(ReviewShortfall::Missing | ReviewShortfall::Partial) | ReviewState::NotRequired => None,
    };
    let criteria = CriteriaCount { passed: task.verified_count(), total: task.criteria.len() };
    Progress { phase, criteria, verify, review, test_notes: task.test_notes.clone() }
}

/// For a task that is complete, as it stood then. For any other, all that is known without its checkout.
pub(super) fn on_record(project: &Project, record: &TaskRecord) -> Result<Progress> {
    let total = record.task.criteria.len();
    if record.status != TaskStatus::Complete {
        return Ok(Progress { criteria: CriteriaCount { passed: 0, total }, ..Progress::default() });
    }
    let is_waived = record.waiver.is_some();
    Ok(Progress {
        phase: Phase::Integrating,
        criteria: CriteriaCount { passed: if is_waived { 0 } else { total }, total },
        verify: Some(if is_waived { ResultMark::Waived } else { ResultMark::Pass }),
        review: reviews::pass_at_completion(project, record)?.map(|_| ResultMark::Pass),
        test_notes: record.test_notes.clone(),
    })
}
