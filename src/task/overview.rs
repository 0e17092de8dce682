//! A task with all that is known about it: what `task status` and `task export` show.

use serde::Serialize;

use super::{Proof, Reviewed, Standing, abandoned_near, next_step};
use crate::error::Result;
use crate::model::{TaskRecord, TaskStatus};
use crate::project::Project;
use crate::verify::{Subject, Weakening};

#[derive(Serialize)]
pub(crate) struct Overview {
    pub record: TaskRecord,
    /// For a complete task, as they stood when it was completed. Absent for an archived one.
    pub criteria: Option<Proof>,
    /// For a complete task, its last passed review.
    pub review: Option<Reviewed>,
    pub weakened: Vec<Weakening>,
    /// Tasks beside this one that were archived after a failed review.
    pub abandoned: Vec<TaskRecord>,
    pub next: Option<String>,
    pub subtasks: Vec<Overview>,
}

impl Overview {
    pub(crate) fn of(project: &Project, record: TaskRecord) -> Result<Self> {
        let abandoned = abandoned_near(project, &record)?;
        Ok(Self { abandoned, ..Self::sharing(project, record, None)? })
    }

    /// Subtasks in the same checkout reuse the `parent`'s fingerprint, and leave weakened checks to it.
    fn sharing(project: &Project, record: TaskRecord, parent: Option<&Subject<'_>>) -> Result<Self> {
        let (checkout, base) = (&record.checkout, record.base.as_ref());
        let subject = match parent.filter(|parent| parent.checkout == *checkout) {
            _ if record.status != TaskStatus::Active || !checkout.exists() => None,
            Some(parent) => Some(Subject::of(project, checkout, parent.content.clone(), base)?),
            None => Some(Subject::measure(project, checkout, base)?),
        };
        let subtasks = project
            .store()?
            .subtasks(&record.task.id)?
            .into_iter()
            .map(|subtask| Self::sharing(project, subtask, subject.as_ref()));
        let subtasks = subtasks.collect::<Result<Vec<_>>>()?;
        let criteria = subject.as_ref().map(|subject| Proof::on(project, &record, subject)).transpose()?;
        let review = match &subject {
            Some(subject) => Some(Reviewed::on(project, &record, subject)?),
            None => Reviewed::at_completion(project, &record)?,
        };
        let own_next = || {
            if record.status == TaskStatus::Discarded {
                return Some(super::after_discard(&record.task.id));
            }
            let proof = criteria.as_ref()?;
            let unreviewed = review.as_ref()?.gap(&record.task.id).filter(|_| proof.gap().is_none());
            Some(unreviewed.map_or_else(|| next_step(project, &record, proof), |(_, next)| next))
        };
        let next = subtasks.iter().find_map(|subtask| subtask.next.clone()).or_else(own_next);
        let weakened = subject
            .filter(|_| parent.is_none())
            .map(|subject| subject.weakened(record.created_at))
            .transpose()?
            .unwrap_or_default();
        let at_completion =
            record.waiver.as_ref().map_or(Standing::Proven, |waiver| Standing::Waived(waiver.reason.clone()));
        let at_completion =
            (record.status == TaskStatus::Complete).then(|| Proof(vec![at_completion; record.task.criteria.len()]));
        Ok(Self {
            record,
            criteria: criteria.or(at_completion),
            review,
            weakened,
            abandoned: Vec::new(),
            next,
            subtasks,
        })
    }
}
