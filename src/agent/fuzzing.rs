//! The way in for `fuzz/`.

use super::Answer;
use super::codec::{self, OutputFormat};
use crate::model::OutageReason;
use crate::process::Finished;

/// What each harness's codec makes of the same output.
pub(crate) fn readings(finished: &Finished, saved: &str) -> [Result<Answer, Option<OutageReason>>; 5] {
    codec::last_error(finished);
    [OutputFormat::Claude, OutputFormat::Codex, OutputFormat::Gemini, OutputFormat::Opencode, OutputFormat::Agy]
        .map(|format| codec::read(format, finished, saved).map_err(|complaint| complaint.reason()))
}
