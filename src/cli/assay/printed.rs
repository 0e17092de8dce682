//! What a subcommand answers with.

use std::path::Path;

use serde::Serialize;

use crate::cli::terminal;
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::text::{self, json};

/// Whether `--json` was given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AnswerForm {
    Text,
    Json,
}

/// What a command has for stdout, and its exit status.
pub(super) struct Printed {
    text: String,
    form: AnswerForm,
    pub status: u8,
}

impl Printed {
    pub(super) fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), form: AnswerForm::Text, status: 0 }
    }

    /// For text that is JSON already.
    pub(super) fn json(text: String) -> Self {
        Self { text, form: AnswerForm::Json, status: 0 }
    }

    pub(super) fn pretty(data: &impl Serialize) -> Self {
        Self::json(serde_json::to_string_pretty(data).expect("plain data serialises"))
    }

    /// On one line, with sorted keys.
    pub(super) fn line(data: &impl Serialize) -> Self {
        let mut value = json::value(data);
        value.sort_all_objects();
        Self::json(value.to_string())
    }

    pub(super) fn with_status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    pub(super) fn failing_if(self, has_failed: bool) -> Self {
        self.with_status(has_failed.into())
    }

    pub(super) fn print(&self) {
        match self.form {
            AnswerForm::Text => terminal::answer(&self.text),
            AnswerForm::Json => terminal::answer_json(&self.text),
        }
    }

    /// Writes it to a file, and prints only where that is.
    pub(super) fn save(&self, file: &Path) -> Result<()> {
        fs::write(file, format!("{}\n", self.text.trim_end()).as_bytes(), Mode::Exactly(0o600))?;
        terminal::answer(&format!("The result is in {}", text::quote_path(file)));
        Ok(())
    }
}
