//! Watches a running agent, and gives up on one that is silent or only retrying.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::complaint::Complaint;
use super::headless::Headless;
use super::lines::LineBuffer;
use crate::model::OutageReason;

const MAX_LINE_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SessionKind {
    /// It only finds out whether the harness answers.
    Probe,
    Real,
}

pub(super) struct Watchdog {
    headless: &'static Headless,
    stall: Duration,
    max_retries: usize,
    last_heard: Option<Instant>,
    /// Of the stream on which it shows its retries.
    lines: LineBuffer,
    /// The complaint of each retry since it last got anywhere.
    retries: Vec<String>,
}

impl Watchdog {
    pub(super) fn new(headless: &'static Headless, stall: Duration, kind: SessionKind) -> Self {
        // A session that has already cost something is worth a longer wait.
        let max_retries = if kind == SessionKind::Probe { 2 } else { 4 };
        let lines = LineBuffer::new(MAX_LINE_BYTES);
        Self { headless, stall, max_retries, last_heard: None, lines, retries: Vec::new() }
    }

    pub(super) fn hear(&mut self, stdout: &[u8], stderr: &[u8]) -> ControlFlow<()> {
        let retries_on_stdout = self.headless.retries.as_ref().is_some_and(|retries| retries.on_stdout_until.is_some());
        if !stdout.is_empty() {
            self.last_heard = Some(Instant::now());
            if !retries_on_stdout {
                self.retries.clear();
            }
        }
        for line in self.lines.push(if retries_on_stdout { stdout } else { stderr }) {
            self.hear_line(&String::from_utf8_lossy(&line));
        }
        if self.retries.len() >= self.max_retries || self.is_stalled() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn hear_line(&mut self, line: &str) {
        let Some(retries) = &self.headless.retries else { return };
        let is_retry = line.contains(&retries.line);
        let new_start = if is_retry { &retries.first } else { &retries.on_stdout_until };
        if new_start.as_ref().is_some_and(|sign| line.contains(sign)) {
            self.retries.clear();
        }
        if !is_retry {
            return;
        }
        // In a log line, the complaint is the last field.
        self.retries.push(line.rsplit_once("error.error=").map_or(line, |(_, complaint)| complaint).to_owned());
    }

    fn is_stalled(&self) -> bool {
        self.headless.streams && self.last_heard.is_some_and(|heard| heard.elapsed() >= self.stall)
    }

    /// Why an agent that we ended had not answered.
    pub(super) fn explain(&self, after: Duration) -> (OutageReason, String) {
        match self.retries.first() {
            Some(first) => {
                let otherwise = self.headless.retries.as_ref().and_then(|retries| retries.otherwise);
                let reason = Complaint::of(first).reason().or(otherwise);
                (reason.unwrap_or(OutageReason::NetworkUnreachable), first.clone())
            }
            None if self.is_stalled() => (OutageReason::Stalled, format!("it printed nothing for {:.1?}", self.stall)),
            None => (OutageReason::Timeout, format!("it had not answered after {after:.1?}")),
        }
    }
}
