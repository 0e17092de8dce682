//! A command's result, and where it goes: text, an envelope on stdout, or an envelope in a file.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Value, json};

use super::common::Common;
use super::terminal;
use crate::env::{self, FOLDER};
use crate::error::{Error, Result, bail};
use crate::fs::{self, Mode, path};
use crate::git::{Git, Repo};
use crate::outcome::{ResultCode, Success};
use crate::text;

/// A command that ran. Its code says whether it succeeded.
pub(super) struct Report {
    code: ResultCode,
    data: Value,
    text: String,
    /// For a failed check: what to do about it.
    error: Option<Error>,
}

impl Report {
    pub(super) fn new(success: Success, data: Value, text: impl Into<String>) -> Self {
        Self { code: ResultCode::Success(success), data, text: text.into(), error: None }
    }

    pub(super) fn failed(error: Error, data: Value, text: impl Into<String>) -> Self {
        Self { code: ResultCode::Failure(error.code), data, text: text.into(), error: Some(error) }
    }

    pub(super) fn is_failure(&self) -> bool {
        self.error.is_some()
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// With what earlier steps had to say.
    pub(super) fn after(self, earlier: &str) -> Self {
        Self { text: format!("{earlier}{}", self.text), ..self }
    }

    /// With one more thing to say, as a line and as a field.
    pub(super) fn adding(mut self, line: &str, field: &str, value: Value) -> Self {
        self.data[field] = value;
        Self { text: format!("{}\n{line}", self.text.trim_end()), ..self }
    }

    fn envelope(&self) -> String {
        let status = if self.error.is_none() { "ok" } else { "error" };
        json!({"code": self.code, "status": status, "data": self.data, "errors": self.error.as_slice()}).to_string()
    }
}

pub(super) enum Sink {
    Text,
    Json,
    File(ResultFile),
}

pub(super) struct ResultFile {
    path: PathBuf,
    /// The checkout that it lies in, which the command may remove.
    repo: Option<Repo>,
}

impl ResultFile {
    /// Returns where it was written. To write it in a worktree that has gone would make that folder again.
    fn write(&self, envelope: &str) -> Result<PathBuf> {
        let path = match self.repo.as_ref().filter(|repo| !repo.checkout.exists()) {
            Some(removed) => {
                let out = removed.root().join(FOLDER).join("out");
                fs::create_ignored_dir(&out, Mode::Private)?;
                out.join(self.path.file_name().unwrap_or_default())
            }
            None => self.path.clone(),
        };
        fs::write(&path, format!("{envelope}\n").as_bytes(), Mode::Exactly(0o600))?;
        Ok(path)
    }
}

impl Sink {
    pub(super) fn printing(common: &Common) -> Self {
        if common.json { Self::Json } else { Self::Text }
    }

    pub(super) fn choose(common: &Common) -> Result<Self> {
        let Some(file) = &common.output else { return Ok(Self::printing(common)) };
        let real = checked(file)?;
        // Our commands run without a prompt, so this must be no way to destroy a file.
        if !may_be_replaced(&real) {
            bail!(OutputPathInvalid, "{} holds something else than a result of ours. Name a new file.", file.display());
        }
        Ok(Self::File(ResultFile { repo: Repo::discover(&real), path: real }))
    }

    pub(super) fn deliver(&self, result: Result<Report>) -> ExitCode {
        let report = result.unwrap_or_else(|error| Report::failed(error, Value::Null, ""));
        match self {
            Self::Json => terminal::answer_json(&report.envelope()),
            Self::Text => {
                terminal::answer(&report.text);
                report.error.iter().for_each(|error| terminal::narrate(&error.to_string()));
            }
            Self::File(file) => {
                match file.write(&report.envelope()) {
                    Ok(path) => {
                        terminal::answer(&format!("{}: the result is in {}", report.code, text::quote_path(&path)))
                    }
                    Err(error) => {
                        // The work is done, so its result must not be lost.
                        terminal::answer(&report.envelope());
                        return Self::Text.deliver(Err(error));
                    }
                }
            }
        }
        ExitCode::from(report.code.exit_status())
    }
}

fn may_be_replaced(file: &Path) -> bool {
    let is_in_our_folder = file.ancestors().any(|dir| dir.ends_with(Path::new(FOLDER).join("out")));
    let is_envelope = |bytes: &[u8]| {
        serde_json::from_slice(bytes).is_ok_and(|old: Value| old["code"].is_string() && old["errors"].is_array())
    };
    is_in_our_folder
        || fs::read(file, 256 * fs::MIB).is_ok_and(|old| old.is_none_or(|old| old.is_empty() || is_envelope(&old)))
}

/// A new file that git sees would change the fingerprint, and so void the proof that it reports.
pub(super) fn checked(file: &Path) -> Result<PathBuf> {
    let real = path::real(&env::current_dir()?.join(file));
    if real.exists() && !real.is_file() {
        bail!(
            OutputPathInvalid,
            "{} is not a regular file. Name one, such as {FOLDER}/out/result.json.",
            file.display()
        );
    }
    let Some(repo) = Repo::discover(&real) else { return Ok(real) };
    let out = repo.checkout.join(FOLDER).join("out");
    if real.starts_with(&out) {
        fs::create_ignored_dir(&out, Mode::Private)?;
    }
    let reserved =
        [repo.checkout.join(".git"), crate::project::state_dir(&repo)].iter().any(|dir| real.starts_with(dir));
    if reserved || !Git::at(&repo.checkout).is_ignored(&real)? {
        bail!(
            OutputPathInvalid,
            "Writing {} would change the checkout and void its proof. Use a path in {FOLDER}/out/.",
            file.display()
        );
    }
    Ok(real)
}
