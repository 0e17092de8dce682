//! What the stored evidence says about each criterion. It runs nothing.

use serde::Serialize;

use crate::error::Result;
use crate::project::Project;
use crate::store::{Outcome, TaskRecord};
use crate::verify::Subject;

/// Ordered from best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "state", content = "reason", rename_all = "lowercase")]
pub enum Standing {
    Proven,
    Unverified(String),
    Failed(String),
}

/// The standing of each of a task's criteria, in their order.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Proof(pub Vec<Standing>);

impl Proof {
    /// Measures the task's checkout afresh.
    pub fn current(project: &Project, record: &TaskRecord) -> Result<Self> {
        Self::on(project, record, &Subject::measure(project, &record.checkout, record.base.as_deref())?)
    }

    pub fn on(project: &Project, record: &TaskRecord, subject: &Subject<'_>) -> Result<Self> {
        let standing = |id: &str| -> Result<Standing> {
            let Some(verifier) = project.config.verifier(id) else {
                return Ok(Standing::Unverified(format!("the verifier `{id}` is no longer in the config")));
            };
            Ok(match subject.evidence(verifier)? {
                None => Standing::Unverified(format!("`{id}` has not run on the current content")),
                Some(evidence) if evidence.status == Outcome::Pass => Standing::Proven,
                Some(evidence) if evidence.status == Outcome::Unknown => {
                    Standing::Unverified(format!("`{id}` had no result ({})", evidence.summary))
                }
                Some(evidence) => {
                    Standing::Failed(format!("`{id}` failed on the current content ({})", evidence.summary))
                }
            })
        };
        let floor = if project.config.verification.commands.is_empty() {
            Standing::Unverified("no verifier is configured".into())
        } else {
            Standing::Proven
        };
        // Naming a cheap verifier for a criterion never excuses those that the change selects.
        let selected = subject
            .selected
            .iter()
            .try_fold(floor, |worst, verifier| standing(&verifier.id).map(|own| worst.max(own)))?;
        let criteria = record.task.criteria.iter().map(|criterion| {
            criterion.verifier_ids.iter().try_fold(selected.clone(), |worst, id| standing(id).map(|own| worst.max(own)))
        });
        criteria.collect::<Result<_>>().map(Self)
    }

    /// The worst thing that is missing; `None` if all is proven.
    pub fn gap(&self) -> Option<&str> {
        match self.0.iter().max()? {
            Standing::Proven => None,
            Standing::Unverified(reason) | Standing::Failed(reason) => Some(reason),
        }
    }
}
