//! What the stored evidence says about each criterion. It runs nothing.

use serde::Serialize;

use crate::error::Result;
use crate::model::{Criterion, Evidence, TaskRecord, VerifyStatus};
use crate::project::Project;
use crate::verify::Subject;

/// Ordered from best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "state", content = "reason", rename_all = "lowercase")]
pub(crate) enum Standing {
    Proven,
    /// A person accepted this content without proof, for this reason.
    Waived(String),
    Unverified(String),
    Failed(String),
}

/// The standing of each of a task's criteria, in their order.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub(crate) struct Proof(pub Vec<Standing>);

impl Proof {
    pub(crate) fn on(project: &Project, record: &TaskRecord, subject: &Subject<'_>) -> Result<Self> {
        let waiver = record.waiver.as_ref().filter(|_| record.is_waived_for(&subject.content));
        let standing = |criterion| {
            let found = standings(project, subject, criterion)?.into_iter().max().unwrap_or(Standing::Proven);
            Ok(waiver
                .filter(|_| found != Standing::Proven)
                .map_or(found, |waiver| Standing::Waived(waiver.reason.clone())))
        };
        record.task.criteria.iter().map(standing).collect::<Result<_>>().map(Self)
    }

    /// How many criteria hold. A waiver proves none.
    pub(crate) fn proven(&self) -> usize {
        self.0.iter().filter(|standing| **standing == Standing::Proven).count()
    }

    pub(crate) fn rests_on_waiver(&self) -> bool {
        self.0.iter().any(|standing| matches!(standing, Standing::Waived(_)))
    }

    /// The worst thing that is missing; `None` if all is proven or waived.
    pub(crate) fn gap(&self) -> Option<&str> {
        match self.0.iter().max()? {
            Standing::Proven | Standing::Waived(_) => None,
            Standing::Unverified(reason) | Standing::Failed(reason) => Some(reason),
        }
    }
}

/// One standing for each thing that a criterion needs.
fn standings(project: &Project, subject: &Subject<'_>, criterion: &Criterion) -> Result<Vec<Standing>> {
    let (config, own) = (&project.config, subject.verifiers_of(criterion));
    let gone = criterion.verifier_ids.iter().filter(|id| config.verifier(id).is_none());
    let mut all: Vec<_> =
        gone.map(|id| Standing::Unverified(format!("the verifier `{id}` is no longer in the config"))).collect();
    if config.verification.commands.is_empty() || (criterion.must_fail_on_base && own.is_empty()) {
        all.push(Standing::Unverified("no verifier is configured for it".into()));
    }
    // Naming a cheap verifier for a criterion never excuses those that the change selects.
    for verifier in subject.selected.iter().chain(&own) {
        all.push(weigh(&verifier.id, "the current content", subject.evidence(verifier)?));
    }
    if criterion.must_fail_on_base && all.iter().all(|standing| *standing == Standing::Proven) {
        for verifier in own {
            all.push(weigh(&verifier.id, "the base", subject.evidence_on_base(verifier)?));
        }
    }
    Ok(all)
}

fn weigh(id: &str, place: &str, evidence: Option<Evidence>) -> Standing {
    let Some(Evidence { status, summary, on_base, .. }) = evidence else {
        return Standing::Unverified(format!("`{id}` has not run on {place}"));
    };
    match status {
        VerifyStatus::Pass => Standing::Proven,
        VerifyStatus::Unknown => Standing::Unverified(format!("`{id}` had no result ({summary})")),
        VerifyStatus::Fail if on_base => Standing::Failed(format!("`{id}` must fail on the base, but {summary}")),
        VerifyStatus::Fail => Standing::Failed(format!("`{id}` failed on {place} ({summary})")),
    }
}
