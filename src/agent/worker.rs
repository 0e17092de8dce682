//! One turn of a headless session that may write in its folder, and that can be resumed.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::Path;

use super::headless::Headless;
use super::token_meter::{Conversation, TokenMeter};
use super::watchdog::SessionKind;
use super::{Agent, Answer, OrOutage};
use crate::error::Result;
use crate::harness::Harness;
use crate::process::Process;
use crate::schedule::Halt;
use crate::{env, fs};

pub(crate) struct Assignment<'a> {
    pub dir: &'a Path,
    pub prompt: &'a str,
    pub resumes: Option<&'a Conversation>,
    /// What its harness's settings template gave.
    pub settings: &'a str,
    pub env: &'a [(&'a str, OsString)],
}

impl Harness {
    /// The template of a worker's settings. A harness without one cannot host a run.
    pub(crate) fn worker_settings(&self) -> Option<&'static str> {
        Headless::of(self).worker.as_ref().map(|worker| worker.settings.as_str())
    }
}

impl Agent {
    /// `heard` is told of the session as soon as it is known and whenever it has used more, so a kill loses neither.
    pub(crate) fn work(
        &self,
        assignment: &Assignment<'_>,
        halt: &Halt,
        heard: &mut dyn FnMut(&Conversation) -> Result<()>,
    ) -> Result<OrOutage<Answer>> {
        let approval = match self.approval(assignment.settings, assignment.dir)? {
            Ok(approval) => approval,
            Err(outage) => return Ok(Err(outage)),
        };
        let folder = fs::scratch_dir("agent")?;
        let process = self.writing_process(assignment, approval.as_deref(), folder.path())?;
        let mut meter = TokenMeter::new(self.headless().output, assignment.resumes);
        let mut last_report = Ok(());
        let answer = self.converse(process, folder.path(), SessionKind::Real, halt, &mut |stdout| {
            if let Some(conversation) = meter.hear(stdout) {
                last_report = heard(conversation);
            }
            if last_report.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        last_report?;
        answer
    }

    fn writing_process(&self, assignment: &Assignment<'_>, approval: Option<&str>, folder: &Path) -> Result<Process> {
        let folder = folder.to_string_lossy();
        let values = [
            ("{approval}", approval),
            ("{folder}", Some(&*folder)),
            ("{settings}", Some(assignment.settings)),
            ("{session}", assignment.resumes.map(|conversation| conversation.id.as_str())),
            ("{model}", self.model.as_deref()),
            ("{effort}", self.effort.as_deref()),
        ];
        let mut process = self.launcher(assignment.dir).args(self.headless().worker_arguments(&values));
        for (name, value) in assignment.env {
            process = process.env(name, value);
        }
        let prompt = self.headless().escape_mentions(assignment.prompt);
        // Our hooks must guard it, whatever our caller has switched off.
        Ok(process.without_env([env::DISABLE_VARIABLE]).input(fs::holding(prompt.as_bytes())?))
    }
}
