//! How a child ended, and what it printed.

use std::process::ExitStatus;
use std::time::Duration;

use crate::text::{self, secrets};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(ExitStatus),
    TimedOut,
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub duration: Duration,
}

impl Finished {
    pub(crate) fn success(&self) -> bool {
        self.exit_code() == Some(0)
    }

    pub(crate) fn exit_code(&self) -> Option<i32> {
        match self.ending {
            Ending::Exited(status) => status.code(),
            Ending::TimedOut => None,
        }
    }

    /// How it ended, to follow a command's name in a sentence.
    pub(crate) fn describe_ending(&self) -> String {
        match (self.ending, self.exit_code()) {
            (_, Some(code)) => format!("exited with {code}"),
            (Ending::Exited(status), None) => format!("was ended by {status}"),
            (Ending::TimedOut, None) => format!("timed out after {:.1} s", self.duration.as_secs_f64()),
        }
    }

    /// Both streams as text, without colour codes.
    pub(crate) fn text(&self) -> String {
        self.joined(|text| text.trim_end().to_owned())
    }

    /// The end of each stream with secrets removed: what a person needs to see of a failure.
    pub(crate) fn tail(&self) -> String {
        self.joined(|text| text::tail(&secrets::redact(text), 40).to_owned())
    }

    fn joined(&self, keep: impl Fn(&str) -> String) -> String {
        let stdout = keep(&plain_text(&self.stdout));
        let stderr = keep(&plain_text(&self.stderr));
        format!("{stdout}\n{stderr}").trim().to_owned()
    }
}

/// A stream as text, without colour codes.
pub(crate) fn plain_text(bytes: &[u8]) -> String {
    anstream::adapter::strip_str(&String::from_utf8_lossy(bytes)).to_string()
}
