//! Runs one session of a harness to its end.
//!
//! The session never passes for that of our own caller: their variables are removed. It is ended when it falls silent,
//! only retries, runs out of time or is halted, and whatever it leaves running is ended with it.

use std::ops::ControlFlow;
use std::path::Path;

use serde_json::Value;

use super::headless::{ANSWER_FILE, Headless};
use super::watchdog::{SessionKind, Watchdog};
use super::{Agent, Answer, OrOutage, codec};
use crate::env;
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::harness::Harness;
use crate::model::{Outage, OutageReason};
use crate::process::{Ending, Finished, Process, ProcessError};
use crate::schedule::Halt;

/// Holds a worker's name, for our hooks. That name, and not the harness's own id, is its session.
pub(crate) const WORKER_VARIABLE: &str = "AGENT_OPS_WORKER";

pub(super) const OUTPUT_LIMIT: usize = 32 * 1024 * 1024;
const SCHEMA_FILE: &str = "schema.json";

#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    /// All that the agent may read.
    pub dir: &'a Path,
    pub prompt: &'a str,
    /// The shape of the answer, for harnesses that can be told.
    pub schema: Option<&'a Value>,
}

impl Agent {
    pub(crate) fn require_installed(&self) -> OrOutage<()> {
        match env::find_program(self.harness.id) {
            Some(_) => Ok(()),
            None => Err(self.outage(OutageReason::MissingExecutable, &format!("`{}` is not on PATH", self.harness.id))),
        }
    }

    /// Runs one fresh session, which can only read.
    pub(crate) fn ask(&self, question: &Question<'_>, halt: &Halt) -> Result<OrOutage<Answer>> {
        self.ask_as(SessionKind::Real, question, halt)
    }

    pub(super) fn ask_as(&self, kind: SessionKind, question: &Question<'_>, halt: &Halt) -> Result<OrOutage<Answer>> {
        let folder = fs::scratch_dir("agent")?;
        let process = self.reading_process(kind, question, folder.path())?;
        self.converse(process, folder.path(), kind, halt, &mut |_| ControlFlow::Continue(()))
    }

    /// Runs the harness to its end, and shows `listener` its output as it comes. `folder` is the session's own.
    pub(super) fn converse(
        &self,
        process: Process,
        folder: &Path,
        kind: SessionKind,
        halt: &Halt,
        listener: &mut dyn FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<OrOutage<Answer>> {
        let mut watchdog = Watchdog::new(self.headless(), self.stall, kind);
        self.headless().wait_to_start();
        let watched = process.run_watched(&mut |stdout, stderr| {
            listener(stdout)?;
            if halt.check().is_ok() { watchdog.hear(stdout, stderr) } else { ControlFlow::Break(()) }
        });
        let finished = match watched {
            Ok(finished) => finished,
            Err(ProcessError::NotStarted(reason)) => {
                return Ok(Err(self.outage(OutageReason::MissingExecutable, &reason)));
            }
            Err(ProcessError::Interrupted(error)) => return Err(error),
        };
        halt.check()?;
        Ok(match finished.ending {
            Ending::Exited(_) => self.read_answer(&finished, folder),
            Ending::TimedOut => Err(self.explain_cut_off(&finished, &watchdog)),
        })
    }

    fn read_answer(&self, finished: &Finished, folder: &Path) -> OrOutage<Answer> {
        let saved = fs::read(&folder.join(ANSWER_FILE), 16 * fs::MIB).ok().flatten().unwrap_or_default();
        codec::read(self.headless().output, finished, &String::from_utf8_lossy(&saved)).map_err(|complaint| {
            self.outage(complaint.reason().unwrap_or(OutageReason::UnparseableOutput), &complaint.text)
        })
    }

    /// The harness's own last error says more than what we saw of it.
    fn explain_cut_off(&self, finished: &Finished, watchdog: &Watchdog) -> Outage {
        if let Some(complaint) = codec::last_error(self.headless().output, finished)
            && let Some(reason) = complaint.reason()
        {
            return self.outage(reason, &complaint.text);
        }
        let (reason, complaint) = watchdog.explain(finished.duration);
        self.outage(reason, &complaint)
    }

    /// The harness's program, with no arguments yet.
    pub(super) fn launcher(&self, dir: &Path) -> Process {
        let callers = Harness::all_session_variables().chain(Headless::all_markers());
        Process::new(self.harness.id, dir)
            .without_env(callers.chain([env::SESSION_VARIABLE, env::HOST_VARIABLE, WORKER_VARIABLE]))
            .timeout(self.timeout)
            .output_limit(OUTPUT_LIMIT)
    }

    fn reading_process(&self, kind: SessionKind, question: &Question<'_>, folder: &Path) -> Result<Process> {
        let headless = self.headless();
        let schema = question.schema.map(Value::to_string);
        let schema_file = folder.join(SCHEMA_FILE);
        fs::write(&schema_file, schema.as_deref().unwrap_or_default().as_bytes(), Mode::Private)?;
        for (name, text) in &headless.files {
            fs::write(&folder.join(name), text.as_bytes(), Mode::Private)?;
        }

        let mut process = self.launcher(question.dir).without_env(headless.unset.iter().map(String::as_str));
        if let Some(home) = &headless.own_home {
            process = process.env(&home.variable, home.create(self.harness, folder)?);
        }

        let prompt = headless.escape_mentions(question.prompt);
        let folder = folder.to_string_lossy();
        let dir = question.dir.to_string_lossy();
        let schema_file = schema_file.to_string_lossy();
        let values = [
            ("{folder}", Some(&*folder)),
            ("{dir}", Some(&*dir)),
            ("{schema-file}", schema.is_some().then_some(&*schema_file)),
            ("{prompt}", Some(&*prompt)),
            ("{schema}", schema.as_deref()),
            ("{model}", self.model.as_deref()),
            ("{effort}", self.effort.as_deref()),
        ];
        let kept = headless.keeps.read(self.harness);
        let arguments = match kind {
            SessionKind::Probe => headless.probe_arguments(&kept, &values),
            SessionKind::Real => headless.reader_arguments(&kept, &values),
        };
        process = process.args(arguments);
        for (name, value) in headless.environment(&kept) {
            process = process.env(&name, value);
        }
        if !headless.takes_prompt_as_argument() {
            process = process.input(fs::holding(prompt.as_bytes())?);
        }
        // Our own hooks leave it alone.
        Ok(process.env(env::DISABLE_VARIABLE, "1"))
    }
}
