//! How one task stands: each of its criteria, and its review.

use super::facts::{Check, TaskFacts, Tested};
use crate::model::{Breach, Outage, VerifierId, VerifyStatus};

/// After this many failed reviews of one task, a person decides.
pub(crate) const MAX_FAILED_REVIEWS: usize = 3;

/// Why the evidence does not prove a criterion. The worst comes last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shortfall {
    NotRun(VerifierId, Tested),
    NoResult { verifier: VerifierId, summary: String },
    Unconfigured(VerifierId),
    NoVerifier,
    TestsChanged { verifier: VerifierId, breaches: Vec<Breach> },
    Failed { verifier: VerifierId, tested: Tested, summary: String },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum CriterionState {
    /// Its verifiers passed. Whether its words hold, only a review can say.
    Verified,
    /// A person accepted this content without proof, for this reason.
    Waived(String),
    Short(Shortfall),
}

/// Why the reviews do not attest a content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ReviewShortfall {
    Missing,
    /// Its review passed, but started from a later base, and no other covers the rest.
    Partial,
    Failed,
    /// It has failed too often for an agent to try again.
    Disputed,
    NotRun(Outage),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ReviewState {
    /// No reviewer is configured.
    NotRequired,
    Attested {
        not_inspected: Vec<String>,
    },
    Waived,
    Short(ReviewShortfall),
}

impl Check {
    fn tested(&self) -> Tested {
        match self {
            Self::NoVerifier | Self::Unconfigured(_) => Tested::Content,
            Self::NotRun(_, tested) | Self::Ran { tested, .. } => *tested,
            Self::TestsChanged(..) => Tested::BaseChecks,
        }
    }

    fn shortfall(&self) -> Option<Shortfall> {
        match self.clone() {
            Self::NoVerifier => Some(Shortfall::NoVerifier),
            Self::Unconfigured(verifier) => Some(Shortfall::Unconfigured(verifier)),
            Self::NotRun(verifier, tested) => Some(Shortfall::NotRun(verifier, tested)),
            Self::TestsChanged(verifier, breaches) => Some(Shortfall::TestsChanged { verifier, breaches }),
            Self::Ran { verifier, tested, status, summary } => match status {
                VerifyStatus::Pass => None,
                VerifyStatus::Unknown => Some(Shortfall::NoResult { verifier, summary }),
                VerifyStatus::Fail => Some(Shortfall::Failed { verifier, tested, summary }),
            },
        }
    }
}

/// The other runs mean something only once the content passes.
fn criterion_shortfall(checks: &[Check]) -> Option<Shortfall> {
    [Tested::Content, Tested::BaseChecks, Tested::Base].into_iter().find_map(|tested| worst(checks, tested))
}

fn worst(checks: &[Check], tested: Tested) -> Option<Shortfall> {
    checks.iter().filter(|check| check.tested() == tested).filter_map(Check::shortfall).max()
}

impl TaskFacts {
    pub(crate) fn criterion_states(&self) -> Vec<CriterionState> {
        let states = self.criteria.iter().map(|checks| match (criterion_shortfall(checks), &self.waiver) {
            (None, _) => CriterionState::Verified,
            (Some(_), Some(reason)) => CriterionState::Waived(reason.clone()),
            (Some(shortfall), None) => CriterionState::Short(shortfall),
        });
        states.collect()
    }

    /// How many criteria have passing evidence. A waiver verifies none.
    pub(crate) fn verified_count(&self) -> usize {
        self.criteria.iter().filter(|checks| criterion_shortfall(checks).is_none()).count()
    }

    /// The worst thing that its evidence lacks, whatever was waived.
    pub(crate) fn shortfall(&self) -> Option<Shortfall> {
        self.criteria.iter().filter_map(|checks| criterion_shortfall(checks)).max()
    }

    pub(crate) fn review_state(&self) -> ReviewState {
        let Some(reviews) = &self.reviews else { return ReviewState::NotRequired };
        if let Some(not_inspected) = reviews.coverage.clone().filter(|_| reviews.has_pass) {
            return ReviewState::Attested { not_inspected };
        }
        if self.waiver.is_some() {
            return ReviewState::Waived;
        }
        ReviewState::Short(if self.is_disputed() {
            ReviewShortfall::Disputed
        } else if reviews.has_failure {
            // An outage since then excuses nothing: the findings are there to be mended.
            ReviewShortfall::Failed
        } else if let Some(outage) = &reviews.outage {
            ReviewShortfall::NotRun(outage.clone())
        } else if reviews.has_pass {
            ReviewShortfall::Partial
        } else {
            ReviewShortfall::Missing
        })
    }

    pub(crate) fn is_disputed(&self) -> bool {
        self.reviews.as_ref().is_some_and(|reviews| reviews.failures >= MAX_FAILED_REVIEWS)
    }

    /// A task that has been proven since it was waived no longer rests on the waiver.
    pub(crate) fn rests_on_waiver(&self) -> bool {
        self.waiver.is_some() && (self.shortfall().is_some() || self.review_state() == ReviewState::Waived)
    }
}
