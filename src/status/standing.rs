//! How far a session's task has got, on the content that its checkout has now.

use std::collections::HashMap;

use super::{Criteria, Mark, Phase, Progress};
use crate::error::Result;
use crate::model::{Fingerprint, TaskRecord, TaskStatus, VerifyStatus};
use crate::project::Project;
use crate::task::{Proof, Reviewed, Standing};
use crate::text::{self, json};
use crate::verify::Subject;

#[derive(Clone, Default)]
pub(super) struct Judged {
    pub progress: Progress,
    /// What is missing, and the command for that.
    pub gap: Option<(String, String)>,
}

/// Judging may run git, so it is done again only when the content or what is stored about it has changed.
#[derive(Default)]
pub(super) struct Standings(HashMap<(std::path::PathBuf, String), (Fingerprint, String, Judged)>);

impl Standings {
    pub(super) fn keep(&mut self, is_current: impl Fn(&Fingerprint) -> bool) {
        self.0.retain(|_, (content, ..)| is_current(content));
    }

    pub(super) fn of(&mut self, project: &Project, record: &TaskRecord, content: &Fingerprint) -> Result<Judged> {
        let stored = project.store()?.proof_stamp(&record.task.id, content)?;
        let rules = (&project.config.verification, &project.config.path_mappings, &project.config.review_roles);
        let stamp = text::sha256(json::value(&(stored, &record.base, &record.waiver, rules)).to_string());
        let key = (record.checkout.clone(), record.task.id.to_string());
        if let Some((_, _, judged)) = self.0.get(&key).filter(|known| (&known.0, &known.1) == (content, &stamp)) {
            return Ok(judged.clone());
        }
        let judged = judge(project, record, content)?;
        self.0.insert(key, (content.clone(), stamp, judged.clone()));
        Ok(judged)
    }
}

fn judge(project: &Project, record: &TaskRecord, content: &Fingerprint) -> Result<Judged> {
    let (id, subject) =
        (&record.task.id, Subject::of(project, &record.checkout, content.clone(), record.base.as_ref())?);
    let (proof, reviewed) = (Proof::on(project, record, &subject)?, Reviewed::on(project, record, &subject)?);
    let found = subject.selected.iter().map(|verifier| subject.evidence(verifier)).collect::<Result<Vec<_>>>()?;
    let verify = match proof.0.iter().max() {
        Some(Standing::Proven) => Some(Mark::Pass),
        Some(Standing::Waived(_)) => Some(Mark::Waived),
        Some(Standing::Failed(_)) => Some(Mark::Fail),
        _ => found.iter().flatten().any(|evidence| evidence.status == VerifyStatus::Unknown).then_some(Mark::Unknown),
    };
    let review = match reviewed {
        Reviewed::Attested { .. } => Some(Mark::Pass),
        Reviewed::Waived => Some(Mark::Waived),
        Reviewed::Failed | Reviewed::Disputed => Some(Mark::Fail),
        Reviewed::NotRun { .. } => Some(Mark::NotRun),
        Reviewed::NotRequired | Reviewed::Missing | Reviewed::Partly => None,
    };
    let (phase, gap) = match (proof.gap(), reviewed.gap(id)) {
        (Some(gap), _) => (Phase::Implementing, Some((gap.to_owned(), format!("agent-ops verify --task {id}")))),
        (None, Some((gap, _))) if review == Some(Mark::Fail) => {
            (Phase::Implementing, Some((gap, format!("agent-ops review show --task {id}"))))
        }
        (None, Some((gap, _))) => (Phase::Reviewing, Some((gap, format!("agent-ops review --task {id} --yes")))),
        (None, None) => (Phase::Integrating, None),
    };
    let criteria = Criteria { passed: proof.proven(), total: proof.0.len() };
    Ok(Judged { progress: Progress { phase, criteria, verify, review }, gap })
}

/// For a task that is complete, as it stood then. For any other, all that is known without its checkout.
pub(super) fn on_record(project: &Project, record: &TaskRecord) -> Result<Progress> {
    let total = record.task.criteria.len();
    let (phase, passed, verify) = match (record.status, &record.waiver) {
        (TaskStatus::Complete, None) => (Phase::Integrating, total, Some(Mark::Pass)),
        (TaskStatus::Complete, Some(_)) => (Phase::Integrating, 0, Some(Mark::Waived)),
        _ => (Phase::Unknown, 0, None),
    };
    let review = Reviewed::at_completion(project, record)?.map(|_| Mark::Pass);
    Ok(Progress { phase, criteria: Criteria { passed, total }, verify, review })
}
