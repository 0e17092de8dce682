//! What `doctor` finds.

use serde::Serialize;

use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Health {
    Pass,
    Warn,
    Fail,
}

#[derive(Debug, Serialize)]
pub(crate) struct Check {
    pub id: String,
    pub status: Health,
    pub message: String,
    /// Present on every warning and failure.
    pub fix: Option<String>,
}

#[derive(Default)]
pub(super) struct Checks(pub Vec<Check>);

impl Checks {
    pub(super) fn pass(&mut self, id: &str, message: impl Into<String>) {
        self.0.push(Check { id: id.to_owned(), status: Health::Pass, message: message.into(), fix: None });
    }

    pub(super) fn warn(&mut self, id: &str, message: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Check { id: id.to_owned(), status: Health::Warn, message: message.into(), fix: Some(fix.into()) });
    }

    pub(super) fn fail(&mut self, id: &str, message: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Check { id: id.to_owned(), status: Health::Fail, message: message.into(), fix: Some(fix.into()) });
    }

    /// Records an error as a failed check. An error's message names both its cause and the next step.
    pub(super) fn attempt<T>(&mut self, id: &str, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            self.fail(id, error.to_string(), "Do as that says, then run `agent-ops doctor` again.");
        }
        result.ok()
    }
}
