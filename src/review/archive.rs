//! The full reports, in `.agent-ops/reviews/`. The store keeps their digests.

use serde::{Deserialize, Serialize};

use super::Report;
use crate::agent::{Agent, Answer};
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::model::{Fingerprint, Review, ReviewSession, ReviewStatus, TaskId};
use crate::project::Project;
use crate::task;
use crate::text::{self, json};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Saved {
    task_id: TaskId,
    fingerprint: Fingerprint,
    target: String,
    reviewed_at: jiff::Timestamp,
    report: Report,
}

pub(super) fn save(
    project: &Project,
    review: &Review,
    agent: &Agent,
    answer: &Answer,
    report: &Report,
) -> Result<ReviewSession> {
    let target = agent.harness.id.to_owned();
    let page = json::pretty(&Saved {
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
    fs::write(&task::report_path(project, &session), page.as_bytes(), Mode::Private).map(|()| session)
}

/// `None` if it is missing or was changed.
pub(crate) fn report(project: &Project, session: &ReviewSession) -> Option<Report> {
    serde_json::from_slice::<Saved>(&task::intact_report(project, session)?).ok().map(|saved| saved.report)
}

/// What a task's last failed review objected to.
pub(super) fn last_objections(project: &Project, task: &TaskId) -> Result<Vec<String>> {
    const MAX_OBJECTIONS: usize = 10;
    Ok(last_failure(project, task)?.iter().flat_map(Report::objections).take(MAX_OBJECTIONS).collect())
}

/// The report of a task's last failed review.
pub(crate) fn last_failure(project: &Project, task: &TaskId) -> Result<Option<Report>> {
    let failed = project.store()?.reviews(task)?.into_iter().find(|review| review.status == ReviewStatus::Fail);
    Ok(failed.and_then(|review| report(project, review.sessions.last()?)))
}
