//! One turn of a headless session that may write in its folder, and that can be resumed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::codec::{self, Sign};
use super::headless::Headless;
use super::{Agent, Answer, OrOutage, is_name};
use crate::error::Result;
use crate::fs;
use crate::harness::Harness;
use crate::model::Usage;
use crate::schedule::Halt;

/// Holds a worker's name, for our hooks. That name, and not the harness's own id, is its session.
pub(crate) const WORKER_VARIABLE: &str = "AGENT_OPS_WORKER";

/// A harness's session, and all that it has used over its turns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Conversation {
    pub id: String,
    pub usage: Usage,
}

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
    /// With the patience that writing code takes, where the role does not say.
    #[must_use]
    pub(crate) fn working(self, role: Option<&crate::config::ReviewRole>) -> Self {
        Self {
            timeout: role.and_then(|role| role.timeout_ms).map_or(Duration::from_hours(2), Duration::from_millis),
            stall: role.and_then(|role| role.stall_ms).map_or(Duration::from_mins(20), Duration::from_millis),
            ..self
        }
    }

    /// `heard` is told of the session as soon as it is known and whenever it has used more, so a kill loses neither.
    pub(crate) fn work(
        &self,
        assignment: &Assignment<'_>,
        halt: &Halt,
        heard: &mut dyn FnMut(&Conversation) -> Result<()>,
    ) -> Result<OrOutage<Answer>> {
        let (headless, folder) = (self.headless(), fs::scratch_dir("agent")?);
        let own = folder.path().to_string_lossy();
        let listing = headless.hook_listing_arguments(assignment.settings);
        let approval = (!listing.is_empty()).then(|| self.approval(listing, assignment.dir)).transpose()?;
        let approval = match approval.transpose() {
            Ok(approval) => approval,
            Err(outage) => return Ok(Err(outage)),
        };
        let values = [
            ("{approval}", approval.as_deref()),
            ("{folder}", Some(&*own)),
            ("{settings}", Some(assignment.settings)),
            ("{session}", assignment.resumes.map(|conversation| conversation.id.as_str())),
            ("{model}", self.model.as_deref()),
            ("{effort}", self.effort.as_deref()),
        ];
        let process = self.launcher(assignment.dir).args(headless.worker_arguments(&values));
        let process = assignment.env.iter().fold(process, |process, (name, value)| process.env(name, value));
        let process = process
            .without_env([crate::env::DISABLE_VARIABLE])
            .input(fs::holding(headless.spell(assignment.prompt).as_bytes())?);
        let (mut meter, mut fault) = (Meter::new(assignment.resumes), Ok(()));
        let reply = self.converse(process, folder.path(), false, halt, &mut |stdout| {
            if let Some(conversation) = meter.hear(headless.output, stdout) {
                fault = heard(conversation);
            }
            if fault.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        fault.and(reply)
    }
}

/// Follows a stream of events, and counts each token once however the harness reports it.
struct Meter<'a> {
    earlier: Option<&'a Conversation>,
    now: Option<Conversation>,
    unfinished: Vec<u8>,
    /// A message is reported again with each of its parts.
    messages: HashMap<String, Usage>,
}

impl<'a> Meter<'a> {
    fn new(earlier: Option<&'a Conversation>) -> Self {
        Self { earlier, now: None, unfinished: Vec::new(), messages: HashMap::new() }
    }

    /// The conversation, if this output changed it.
    fn hear(&mut self, format: codec::Format, output: &[u8]) -> Option<&Conversation> {
        let before = self.now.clone();
        for piece in output.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() > super::OUTPUT_LIMIT {
                let event: Value = serde_json::from_slice(&std::mem::take(&mut self.unfinished)).unwrap_or_default();
                for sign in codec::signs(format, &event) {
                    self.note(sign);
                }
            }
        }
        self.now.as_ref().filter(|_| self.now != before)
    }

    fn note(&mut self, sign: Sign) {
        let start = |id: &str| self.earlier.filter(|earlier| earlier.id == id).map(|earlier| earlier.usage);
        if let Sign::Session(id) = &sign
            && self.now.is_none()
            && is_name(id)
        {
            self.now = Some(Conversation { id: id.clone(), usage: start(id).unwrap_or_default() });
        }
        let Some(now) = &mut self.now else { return };
        let mut total = start(&now.id).unwrap_or_default();
        match sign {
            Sign::Session(_) => {}
            Sign::Message(id, usage) => {
                self.messages.insert(id, usage);
                self.messages.values().for_each(|usage| total += *usage);
            }
            Sign::Turn(usage) => total += usage,
            Sign::Lifetime(usage) => total = usage,
        }
        now.usage = now.usage.at_least(total);
    }
}

#[cfg(test)]
mod tests {
    use super::codec::Format;
    use super::*;

    fn usage_after(format: Format, earlier: Option<(&str, u64)>, stream: &str) -> (u64, u64) {
        let earlier = earlier.map(|(id, input_tokens)| Conversation {
            id: id.into(),
            usage: Usage { input_tokens, output_tokens: input_tokens / 10 },
        });
        let mut meter = Meter::new(earlier.as_ref());
        for piece in stream.as_bytes().chunks(37) {
            meter.hear(format, piece);
        }
        meter.now.map(|now| (now.usage.input_tokens, now.usage.output_tokens)).unwrap()
    }

    #[test]
    fn a_resumed_session_counts_each_token_once() {
        let codex = include_str!("../../tests/data/workers/codex-resume.jsonl");
        assert_eq!(usage_after(Format::Codex, Some(("01a2abc9-7de0-75b0-b56e-80c64db9ffbe", 200)), codex), (400, 40));
        let (claude, id) =
            (include_str!("../../tests/data/workers/claude.jsonl"), "f49966a6-8799-4fbb-99ad-c111bbcd3ede");
        assert_eq!(usage_after(Format::Claude, None, claude), (600, 60));
        assert_eq!(usage_after(Format::Claude, Some((id, 200)), claude), (800, 80));
        assert_eq!(usage_after(Format::Claude, Some(("another", 200)), claude), (600, 60));
    }

    #[test]
    fn a_turn_that_is_cut_short_counts_what_it_used() {
        let whole = include_str!("../../tests/data/workers/claude.jsonl");
        assert_eq!(usage_after(Format::Claude, None, &whole[..whole.find("python3").unwrap()]).0, 200);
    }
}
