//! Assay jobs, their pairs, the baselines that they leave, and the texts that those stand on.

mod baselines;
mod commonplace;
mod jobs;
mod texts;

pub(crate) use self::commonplace::CommonplaceStore;
