//! Starts git, and turns its ending into an answer or an error.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::records::paths_in;
use crate::error::{Code, Error, Result};
use crate::fs;
use crate::process::{Finished, Process};

const MAX_OUTPUT_BYTES: usize = 1 << 30;
/// Few enough for the limit that any system puts on a command line.
const PATHS_PER_COMMAND: usize = 500;
/// The wait before each further try.
/// Long enough for another git to finish a small file, and short enough for a hook that meets a lasting fault.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(100)];

/// Git, as seen from one directory.
#[derive(Clone, Debug)]
pub(crate) struct Git {
    pub(super) dir: PathBuf,
    env: Vec<(&'static str, PathBuf)>,
    settings: Vec<&'static str>,
    timeout: Option<Duration>,
}

impl Git {
    pub(crate) fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), env: Vec::new(), settings: Vec::new(), timeout: None }
    }

    /// Sets a variable for git and its hooks.
    #[must_use]
    pub(crate) fn with(mut self, name: &'static str, value: impl Into<PathBuf>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// Overrides settings, each given as `name=value`.
    #[must_use]
    pub(crate) fn configured(mut self, settings: &[&'static str]) -> Self {
        self.settings.extend(settings);
        self
    }

    /// Gives each command this long.
    #[must_use]
    pub(crate) fn within(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Runs git and leaves its exit status to the caller.
    pub(crate) fn attempt<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Finished> {
        self.process(args).run()
    }

    /// As [`Self::attempt`], for a command that must not stop half-way through someone's files.
    pub(crate) fn attempt_whole<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Finished> {
        self.process(args).uninterrupted().run()
    }

    /// As [`Self::attempt`], for a command that reads its input.
    pub(crate) fn attempt_from<S: AsRef<OsStr>>(&self, args: &[S], input: &[u8]) -> Result<Finished> {
        self.process(args).input(fs::holding(input)?).run()
    }

    /// The output of a command that must succeed.
    pub(crate) fn bytes<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Vec<u8>> {
        self.output_of(args, self.attempt(args)?)
    }

    /// As [`Self::bytes`], for a command that reads its input.
    pub(crate) fn bytes_from<S: AsRef<OsStr>>(&self, args: &[S], input: &[u8]) -> Result<Vec<u8>> {
        self.output_of(args, self.attempt_from(args, input)?)
    }

    pub(crate) fn text<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<String> {
        Ok(trimmed_text(&self.bytes(args)?))
    }

    /// The records of a command that was given `-z`.
    pub(crate) fn paths<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Vec<PathBuf>> {
        Ok(paths_in(&self.bytes(args)?))
    }

    /// As [`Self::bytes`], for a command that searches for untracked files or reads the record of each worktree.
    ///
    /// Such a command dies if it meets a worktree that another session is just making or removing. Its exit status is
    /// then the same as for a lasting fault, so any failure is tried again. The command must be safe to repeat.
    pub(crate) fn bytes_retried<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Vec<u8>> {
        let mut finished = self.attempt(args)?;
        for pause in RETRY_PAUSES {
            // With no exit code, a signal ended git: someone wants it to stop.
            if matches!(finished.exit_code(), Some(0) | None) {
                break;
            }
            std::thread::sleep(pause);
            finished = self.attempt(args)?;
        }
        self.output_of(args, finished)
    }

    pub(crate) fn text_retried<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<String> {
        Ok(trimmed_text(&self.bytes_retried(args)?))
    }

    pub(crate) fn paths_retried<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Vec<PathBuf>> {
        Ok(paths_in(&self.bytes_retried(args)?))
    }

    /// Runs a command with these paths after its options, taken literally, a few hundred at a time.
    pub(crate) fn for_paths(&self, command: &[&str], paths: &[PathBuf]) -> Result<()> {
        let options = [&["--literal-pathspecs"], command, &["--"]].concat();
        let options: Vec<_> = options.into_iter().map(PathBuf::from).collect();
        for some in paths.chunks(PATHS_PER_COMMAND) {
            self.bytes(&[&options[..], some].concat())?;
        }
        Ok(())
    }

    /// The output of a query that answers "no" by exiting with 1.
    pub(super) fn query<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Option<String>> {
        let answer = self.answer_of(self.attempt(args)?)?;
        Ok(answer.as_deref().map(trimmed_text))
    }

    /// As [`Self::query`], for one that has run.
    pub(super) fn answer_of(&self, finished: Finished) -> Result<Option<Vec<u8>>> {
        match finished.exit_code() {
            Some(0) => Ok(Some(finished.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.failure("Git failed", &finished)),
        }
    }

    fn output_of<S: AsRef<OsStr>>(&self, args: &[S], finished: Finished) -> Result<Vec<u8>> {
        if finished.success() {
            return Ok(finished.stdout);
        }
        let words: Vec<_> = args.iter().map(|arg| arg.as_ref().to_string_lossy()).collect();
        Err(self.failure(&format!("`git {}` {}", words.join(" "), finished.describe_ending()), &finished))
    }

    fn failure(&self, what: &str, finished: &Finished) -> Error {
        let dir = self.dir.display();
        Code::GitFailed.error(format!("{what} in {dir}:\n{}\nMend that and try again.", finished.tail()))
    }

    fn process<S: AsRef<OsStr>>(&self, args: &[S]) -> Process {
        let mut process = Process::new("git", &self.dir)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_EDITOR", "true")
            .output_limit(MAX_OUTPUT_BYTES);
        if let Some(timeout) = self.timeout {
            process = process.timeout(timeout);
        }
        for (name, value) in &self.env {
            process = process.env(name, value);
        }
        process.args(self.settings.iter().flat_map(|setting| ["-c", setting])).args(args)
    }
}

fn trimmed_text(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().to_owned()
}
