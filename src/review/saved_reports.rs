//! The full reports, in `.agent-ops/reviews/`. The store keeps their digests.

use serde::{Deserialize, Serialize};

use super::report::ReviewReport;
use crate::agent::{Agent, Answer};
use crate::error::Result;
use crate::facts::reviews::{intact_report, report_path};
use crate::fs::{self, Mode};
use crate::model::{Fingerprint, Review, ReviewSession, ReviewStatus, TaskId};
use crate::project::Project;
use crate::text::{self, json};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SavedReport {
    task_id: TaskId,
    fingerprint: Fingerprint,
    target: String,
    reviewed_at: jiff::Timestamp,
    report: ReviewReport,
}

pub(super) fn save(
    project: &Project,
    review: &Review,
    agent: &Agent,
    answer: &Answer,
    report: &ReviewReport,
) -> Result<ReviewSession> {
    let target = agent.harness.id.to_owned();
    let page = json::pretty(&SavedReport {
        task_id: review.task_id.clone(),
        fingerprint: review.fingerprint.clone(),
        target: target.clone(),
        reviewed_at: jiff::Timestamp::now(),
        report: report.clone(),
    });
    let digest = text::sha256(&page);
    let session = ReviewSession {
        report: format!("{}-{target}-{digest:.12}.json", review.task_id),
        target,
        session_id: answer.session_id.as_ref().map(|id| text::secrets::excerpt(id, 200)),
        usage: answer.usage,
        digest,
    };
    fs::create_ignored_dir(&project.keepsake_dir("reviews"), Mode::Private)?;
    fs::write(&report_path(project, &session), page.as_bytes(), Mode::Private).map(|()| session)
}

/// `None` if it is missing or was changed.
pub(crate) fn read_report(project: &Project, session: &ReviewSession) -> Option<ReviewReport> {
    serde_json::from_slice::<SavedReport>(&intact_report(project, session)?).ok().map(|saved| saved.report)
}

/// What a task's last failed review objected to.
pub(super) fn last_objections(project: &Project, task: &TaskId) -> Result<Vec<String>> {
    const MAX_OBJECTIONS: usize = 10;
    Ok(last_failure(project, task)?.iter().flat_map(ReviewReport::objections).take(MAX_OBJECTIONS).collect())
}

/// The report of a task's last failed review.
pub(crate) fn last_failure(project: &Project, task: &TaskId) -> Result<Option<ReviewReport>> {
    let failed = project.store()?.reviews(task)?.into_iter().find(|review| review.status == ReviewStatus::Fail);
    Ok(failed.and_then(|review| read_report(project, review.sessions.last()?)))
}
