//! Reads a harness's payload into one neutral [`HookEvent`].
//!
//! The harness's description says where each field lies. A payload that lacks what a guarded tool needs is an error, and
//! never an event that would pass.

use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use super::event::{HookEvent, Moment, ToolCall, ToolUse};
use super::mcp;
use super::payload::invalid;
use super::tool_input::ToolInput;
use crate::error::Result;
use crate::harness::{EventKind, Harness, Names, Rewriting};
use crate::model::SessionId;
use crate::session;
use crate::shell::mcp::McpCall;
use crate::worktree::Writer;

/// A payload, with the harness that sent it.
pub(super) struct Decoder<'a> {
    pub harness: &'a Harness,
    pub json: &'a Value,
}

impl Decoder<'_> {
    /// Who makes the call, as far as this payload says.
    pub(super) fn writer(&self) -> Writer {
        let fields = &self.harness.payload;
        let session = session::worker().unwrap_or_else(|| self.text(&fields.session).unwrap_or("unknown").into());
        Writer { session, agent: self.text(&fields.agent).map(str::to_owned) }
    }

    /// The folders that the session has open, where the payload lists those.
    pub(super) fn roots(&self) -> Vec<&Path> {
        let listed = self.value(&self.harness.payload.roots).as_array().into_iter().flatten();
        listed.filter_map(Value::as_str).filter(|root| !root.is_empty()).map(Path::new).collect()
    }

    /// `None` for an event that needs no answer, such as a tool that we do not guard.
    pub(super) fn event(&self, kind: EventKind, writer: Writer, session_dir: &Path) -> Result<Option<HookEvent>> {
        let Writer { session, agent } = writer;
        let session_dir = session_dir.to_owned();
        let mut cwd = self.text_at("/cwd").map_or_else(|| session_dir.clone(), |dir| session_dir.join(dir));
        let mut rewritable = None;
        let mut tool = ToolUse::default();
        let moment = match kind {
            EventKind::SessionStart if self.is_repeated() => return Ok(None),
            // A subagent's brief and its end are no turn of the session.
            EventKind::Prompt | EventKind::Stop if agent.is_some() => return Ok(None),
            EventKind::SessionStart => Moment::SessionStart,
            EventKind::SubagentStart => Moment::SubagentStart,
            EventKind::Prompt => Moment::Prompt(self.text_at("/prompt").unwrap_or_default().to_owned()),
            EventKind::Stop => {
                Moment::Stop { leaves_commands: self.has_running_commands(), is_broken_off: self.is_broken_off() }
            }
            EventKind::SessionEnd => Moment::SessionEnd,
            EventKind::WorktreeCreate => Moment::WorktreeCreate(self.text_at("/name").unwrap_or(&session).into()),
            EventKind::WorktreeRemove => Moment::WorktreeRemove(cwd.join(self.text_at("/worktree_path").unwrap_or(""))),
            EventKind::BeforeTool | EventKind::AfterTool if self.names_no_own_tool() => {
                let Some(call) = self.mcp_call() else { return Ok(None) };
                tool = self.mcp_tool_use(&call);
                let call = ToolCall::Mcp(call.into());
                if kind == EventKind::BeforeTool { Moment::BeforeTool(call) } else { Moment::AfterTool(Some(call)) }
            }
            EventKind::AfterTool => {
                let input = self.tool_input(&session).ok().flatten();
                tool = self.tool_use(input.as_ref());
                cwd.extend(input.as_ref().and_then(ToolInput::dir));
                Moment::AfterTool(input.and_then(|input| input.call(&cwd).ok().flatten()))
            }
            EventKind::BeforeTool | EventKind::Permission => {
                let Some(input) = self.tool_input(&session)? else { return Ok(None) };
                cwd.extend(input.dir());
                let Some(call) = input.call(&cwd)? else { return Ok(None) };
                rewritable = self.must_export_session().then(|| input.with_session_exported()).flatten();
                tool = self.tool_use(Some(&input));
                if kind == EventKind::BeforeTool { Moment::BeforeTool(call) } else { Moment::Permission(call) }
            }
        };
        let occasion = self.occasion(kind).map(|occasion| format!("{kind:?} {occasion}"));
        Ok(Some(HookEvent { session, agent, session_dir, cwd, moment, tool, rewritable, occasion }))
    }

    fn value(&self, names: &Names) -> &Value {
        names.pointed_at(self.json)
    }

    /// An empty text counts as none.
    fn text(&self, names: &Names) -> Option<&str> {
        self.value(names).as_str().filter(|text| !text.is_empty())
    }

    fn text_at(&self, pointer: &str) -> Option<&str> {
        self.json.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }

    fn is_repeated(&self) -> bool {
        self.value(&self.harness.payload.repeat_count).as_u64().is_some_and(|count| count > 0)
    }

    fn has_running_commands(&self) -> bool {
        self.value(&self.harness.payload.background).as_array().is_some_and(|all| !all.is_empty())
    }

    fn is_broken_off(&self) -> bool {
        self.harness.payload.stop_status.as_ref().is_some_and(|status| status.is_broken_off(self.json))
    }

    fn must_export_session(&self) -> bool {
        match self.harness.exports_by_rewrite {
            Some(Rewriting::Always) => true,
            Some(Rewriting::InSubagents) => self.text(&self.harness.payload.agent).is_some(),
            None => false,
        }
    }

    /// See [`HookEvent::occasion`].
    fn occasion(&self, kind: EventKind) -> Option<String> {
        let fields = &self.harness.payload;
        match self.value(&fields.time) {
            Value::Number(milliseconds) => return Some(milliseconds.to_string()),
            Value::String(time) => return Some(time.parse::<Timestamp>().ok()?.as_millisecond().to_string()),
            _ => {}
        }
        if matches!(kind, EventKind::BeforeTool | EventKind::AfterTool | EventKind::Permission) {
            return self.call_id();
        }
        let of_turn = fields.turn.iter().filter_map(|pointer| self.json.pointer(pointer)).map(Value::to_string);
        let transcript = self.text(&fields.transcript).and_then(|file| Path::new(file).metadata().ok());
        let marks: Vec<_> = of_turn.chain(transcript.map(|file| file.len().to_string())).collect();
        (!marks.is_empty()).then(|| marks.join(" "))
    }

    fn call_id(&self) -> Option<String> {
        let id = self.value(&self.harness.payload.call);
        (!id.is_null()).then(|| id.to_string())
    }

    fn tool_use(&self, input: Option<&ToolInput<'_>>) -> ToolUse {
        let fields = &self.harness.payload;
        let id = self.call_id().or_else(|| input?.subject_as_written().map(str::to_owned)).unwrap_or_default();
        let has_moved_on = !self.value(&fields.still_running).is_null()
            || fields.still_running_if.as_ref().is_some_and(|sign| sign.is_in(self.json));
        ToolUse {
            id,
            overwrites: input.is_some_and(ToolInput::overwrites),
            is_detached: has_moved_on || input.is_some_and(ToolInput::detaches),
        }
    }

    /// Whether it names a tool, and that is none that the harness's description lists.
    fn names_no_own_tool(&self) -> bool {
        let name = self.text(&self.harness.payload.tool);
        name.is_some_and(|name| {
            self.harness.tool(name).is_none() || mcp::configured_name(self.harness, self.json).is_some()
        })
    }

    fn mcp_call(&self) -> Option<McpCall> {
        mcp::call(self.harness, self.text(&self.harness.payload.tool)?, self.json)
    }

    fn mcp_tool_use(&self, call: &McpCall) -> ToolUse {
        let id = match self.call_id() {
            // An event of their own has only the arguments in common with the one after the call.
            _ if self.harness.mcp.event.is_some() => call.arguments.clone(),
            Some(id) => id,
            None => call.to_string(),
        };
        ToolUse { id, overwrites: call.overwrites(), is_detached: false }
    }

    /// `None` for a tool that we do not guard.
    fn tool_input<'s>(&'s self, session: &'s SessionId) -> Result<Option<ToolInput<'s>>> {
        let harness = self.harness;
        let name = self.text(&harness.payload.tool).ok_or_else(|| invalid("it names no tool"))?;
        let json = self.value(&harness.payload.input);
        Ok(harness.tool(name).map(|tool| ToolInput { harness, session, name, tool, json }))
    }
}
