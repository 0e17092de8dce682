//! What came of asking for a review.

use serde::Serialize;

use crate::model::{Outage, Review, ReviewStatus, Usage};

/// Why a review did not start, or says nothing about the content that is there now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Obstacle {
    NoReviewer,
    TrustRequired,
    StaleEvidence,
    EmptyChange,
    ChangeTooLarge,
    PersonRequired,
    ConfirmationRequired,
    ContentChanged,
}

#[derive(Clone, Debug)]
pub(crate) enum ReviewOutcome {
    /// With what to do about it.
    Stopped(Obstacle, String),
    /// A pass that was already there.
    Reused(Review),
    Ran {
        review: Review,
        /// Files whose diff did not fit in the prompt, and that the reviewers had to read for themselves.
        left_out: Vec<String>,
    },
}

impl ReviewOutcome {
    pub(crate) fn review(&self) -> Option<&Review> {
        match self {
            Self::Stopped(..) => None,
            Self::Reused(review) | Self::Ran { review, .. } => Some(review),
        }
    }

    pub(crate) fn outage(&self) -> Option<&Outage> {
        self.review()?.outage.as_ref()
    }

    /// What it used just now.
    pub(crate) fn usage(&self) -> Usage {
        let mut total = Usage::default();
        if let Self::Ran { review, .. } = self {
            for session in &review.sessions {
                total += session.usage;
            }
        }
        total
    }

    pub(crate) fn status(&self) -> ReviewStatus {
        self.review().map_or(ReviewStatus::NotRun, |review| review.status)
    }
}
