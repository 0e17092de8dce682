//! The way in for `fuzz/`.

use super::Answer;
use super::codec::{self, OutputFormat};
use crate::model::OutageReason;
use crate::process::Finished;

/// What each harness's codec makes of the same output.
pub(crate) fn readings(finished: &Finished, saved: &str) -> [Result<Answer, Option<OutageReason>>; 6] {
    use OutputFormat::{Agy, Claude, Codex, Copilot, Gemini, Opencode};
    [Claude, Codex, Gemini, Opencode, Agy, Copilot].map(|format| {
        codec::last_error(format, finished);
        codec::read(format, finished, saved).map_err(|complaint| complaint.reason())
    })
}
