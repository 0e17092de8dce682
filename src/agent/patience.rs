//! Watches a running agent, and gives up on one that is silent or only retrying.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::headless::Headless;
use super::outage::Complaint;
use crate::model::OutageReason;

const MAX_LINE_BYTES: usize = 64 * 1024;

pub(super) struct Patience {
    headless: &'static Headless,
    stall: Duration,
    max_retries: usize,
    last_heard: Option<Instant>,
    /// The start of a line on stderr.
    unfinished: Vec<u8>,
    /// The retries since it last got anywhere.
    retries: Vec<String>,
}

impl Patience {
    pub(super) fn new(headless: &'static Headless, stall: Duration, probing: bool) -> Self {
        // A session that has already cost something is worth a longer wait.
        let max_retries = if probing { 2 } else { 4 };
        Self { headless, stall, max_retries, last_heard: None, unfinished: Vec::new(), retries: Vec::new() }
    }

    pub(super) fn hear(&mut self, stdout: &[u8], stderr: &[u8]) -> ControlFlow<()> {
        if !stdout.is_empty() {
            self.last_heard = Some(Instant::now());
            self.retries.clear();
        }
        for piece in stderr.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() > MAX_LINE_BYTES {
                let line = std::mem::take(&mut self.unfinished);
                self.hear_line(&String::from_utf8_lossy(&line));
            }
        }
        if self.retries.len() >= self.max_retries || self.is_stalled() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn hear_line(&mut self, line: &str) {
        let Some(retries) = self.headless.retries.as_ref().filter(|retries| line.contains(&retries.line)) else {
            return;
        };
        if retries.first.as_ref().is_some_and(|first| line.contains(first)) {
            self.retries.clear();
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
                (Complaint::of(first).reason().or(otherwise).unwrap_or(OutageReason::NetworkUnreachable), first.clone())
            }
            None if self.is_stalled() => (OutageReason::Stalled, format!("it printed nothing for {:.1?}", self.stall)),
            None => (OutageReason::Timeout, format!("it had not answered after {after:.1?}")),
        }
    }
}
