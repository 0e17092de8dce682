//! The way in for `fuzz/`.

use super::codec::{self, Format};
use super::{Answer, Reason};
use crate::process::Finished;

/// What each harness's codec makes of the same output.
pub fn readings(finished: &Finished, saved: &str) -> [Result<Answer, Option<Reason>>; 5] {
    codec::last_error(finished);
    [Format::Claude, Format::Codex, Format::Gemini, Format::Opencode, Format::Agy]
        .map(|format| codec::read(format, finished, saved).map_err(|complaint| complaint.reason()))
}
