//! Reads a harness's payload into one neutral [`HookEvent`].
//!
//! The harness's description says where each field lies. A payload that is too large, or lacks what a guarded tool
//! needs, is an error and never an event that would pass.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::event::{FileCall, HookEvent, Moment, ToolCall, ToolUse};
use super::mcp;
use crate::error::{Code, Error, Result, bail};
use crate::fs::MIB;
use crate::harness::{EventKind, Harness, SearchFields, Tool, ToolKind};
use crate::model::SessionId;
use crate::session;
use crate::shell::mcp::McpCall;
use crate::shell::{Access, Search, Word, patch, powershell};

pub(super) const MAX_PAYLOAD_BYTES: u64 = 32 * MIB;
/// Each takes far more memory than its text, and a hook that runs out of memory lets the call through.
const MAX_VALUES: usize = 250_000;
const MAX_GLOBS: usize = 64;

/// `None` for an event that needs no answer, such as a tool that we do not guard.
pub(super) fn event(harness: &Harness, kind: EventKind, bytes: &[u8], started_in: &Path) -> Result<Option<HookEvent>> {
    let payload = PayloadReader::parse(harness, bytes)?;
    let session = payload.session();
    let session_dir = payload.session_dir().unwrap_or(started_in).to_owned();
    let mut cwd = payload.text("/cwd").map_or_else(|| session_dir.clone(), |dir| session_dir.join(dir));
    let mut rewritable = None;
    let mut tool = ToolUse::default();
    let moment = match kind {
        EventKind::SessionStart if payload.is_repeated() => return Ok(None),
        EventKind::SessionStart => Moment::SessionStart,
        EventKind::SubagentStart => Moment::SubagentStart,
        EventKind::Prompt => Moment::Prompt(payload.text("/prompt").unwrap_or_default().to_owned()),
        EventKind::Stop => Moment::Stop { leaves_commands: payload.has_running_commands() },
        EventKind::SessionEnd => Moment::SessionEnd,
        EventKind::WorktreeCreate => Moment::WorktreeCreate(payload.text("/name").unwrap_or(session.as_str()).into()),
        EventKind::WorktreeRemove => Moment::WorktreeRemove(cwd.join(payload.text("/worktree_path").unwrap_or(""))),
        EventKind::BeforeTool | EventKind::AfterTool if payload.names_no_own_tool() => {
            let Some(call) = payload.mcp_call() else { return Ok(None) };
            tool = payload.mcp_tool_use(&call);
            let call = ToolCall::Mcp(call.into());
            if kind == EventKind::BeforeTool { Moment::BeforeTool(call) } else { Moment::AfterTool(Some(call)) }
        }
        EventKind::AfterTool => {
            let input = payload.tool_input().ok().flatten();
            tool = payload.tool_use(input.as_ref());
            cwd.extend(input.as_ref().and_then(ToolInput::dir));
            Moment::AfterTool(input.and_then(|input| input.call(&cwd).ok().flatten()))
        }
        EventKind::BeforeTool | EventKind::Permission => {
            let Some(input) = payload.tool_input()? else { return Ok(None) };
            cwd.extend(input.dir());
            let Some(call) = input.call(&cwd)? else { return Ok(None) };
            rewritable = input.with_session_exported(&call, &session);
            tool = payload.tool_use(Some(&input));
            if kind == EventKind::BeforeTool { Moment::BeforeTool(call) } else { Moment::Permission(call) }
        }
    };
    Ok(Some(HookEvent { session, agent: payload.agent(), session_dir, cwd, moment, tool, rewritable }))
}

fn invalid(fault: &str) -> Error {
    Code::PayloadInvalid.error(format!("The harness's payload cannot be read: {fault}."))
}

struct PayloadReader<'a> {
    harness: &'a Harness,
    json: Value,
}

impl<'a> PayloadReader<'a> {
    fn parse(harness: &'a Harness, bytes: &[u8]) -> Result<Self> {
        check_size(bytes)?;
        let json: Value = serde_json::from_slice(bytes).map_err(|fault| invalid(&fault.to_string()))?;
        if !json.is_object() {
            return Err(invalid("it is not a JSON object"));
        }
        Ok(Self { harness, json })
    }

    /// An empty text counts as none.
    fn text(&self, pointer: &str) -> Option<&str> {
        self.json.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }

    /// The value of a field that only some harnesses have.
    fn optional(&self, pointer: Option<&str>) -> &Value {
        pointer.and_then(|pointer| self.json.pointer(pointer)).unwrap_or(&Value::Null)
    }

    fn session(&self) -> SessionId {
        session::worker().unwrap_or_else(|| {
            let id = self.harness.payload.session.iter().find_map(|pointer| self.text(pointer));
            id.unwrap_or("unknown").to_owned().into()
        })
    }

    fn session_dir(&self) -> Option<&Path> {
        self.text(self.harness.payload.session_dir.as_deref()?).map(Path::new)
    }

    fn agent(&self) -> Option<String> {
        self.text(self.harness.payload.agent.as_deref()?).map(str::to_owned)
    }

    fn is_repeated(&self) -> bool {
        self.optional(self.harness.payload.repeat_count.as_deref()).as_u64().is_some_and(|count| count > 0)
    }

    fn has_running_commands(&self) -> bool {
        self.optional(self.harness.payload.background.as_deref()).as_array().is_some_and(|all| !all.is_empty())
    }

    fn tool_use(&self, input: Option<&ToolInput<'_>>) -> ToolUse {
        let pointers = &self.harness.payload;
        let id = match self.optional(pointers.call.as_deref()) {
            Value::Null => input.map(|input| input.subject_as_written(&self.session())).unwrap_or_default(),
            id => id.to_string(),
        };
        let has_moved_on = pointers.still_running.iter().any(|pointer| !self.optional(Some(pointer)).is_null());
        let is_sent_off =
            input.is_some_and(|input| input.tool.detaches || input.is_on(input.tool.detaches_with.as_deref()));
        ToolUse { id, overwrites: input.is_some_and(ToolInput::overwrites), is_detached: has_moved_on || is_sent_off }
    }

    /// Whether it names a tool, and that is none that the harness's description lists.
    fn names_no_own_tool(&self) -> bool {
        self.text(&self.harness.payload.tool).is_some_and(|name| !self.harness.tools.contains_key(name))
    }

    fn mcp_call(&self) -> Option<McpCall> {
        mcp::call(self.harness, self.text(&self.harness.payload.tool)?, &self.json)
    }

    fn mcp_tool_use(&self, call: &McpCall) -> ToolUse {
        let id = match self.optional(self.harness.payload.call.as_deref()) {
            Value::Null => call.to_string(),
            id => id.to_string(),
        };
        ToolUse { id, overwrites: call.overwrites(), is_detached: false }
    }

    /// `None` for a tool that we do not guard.
    fn tool_input(&self) -> Result<Option<ToolInput<'_>>> {
        let harness = self.harness;
        let name = self.text(&harness.payload.tool).ok_or_else(|| invalid("it names no tool"))?;
        let json = self.json.pointer(&harness.payload.input).unwrap_or(&Value::Null);
        Ok(harness.tools.get(name).map(|tool| ToolInput { harness, name, tool, json }))
    }
}

fn check_size(bytes: &[u8]) -> Result<()> {
    if bytes.len() as u64 > MAX_PAYLOAD_BYTES {
        bail!(
            LimitExceeded,
            "The hook's payload is larger than the limit of 32 MiB. Make the change in smaller steps."
        );
    }
    if bytes.len() > MAX_VALUES && count_values(bytes) > MAX_VALUES {
        bail!(LimitExceeded, "The hook's payload holds more than {MAX_VALUES} values. Make the call in smaller steps.");
    }
    Ok(())
}

/// Near enough: every value but the outermost follows a bracket or a comma.
fn count_values(json: &[u8]) -> usize {
    let mut count = 0;
    let mut rest = json;
    while let Some((byte, after)) = rest.split_first() {
        count += usize::from(b",[{".contains(byte));
        rest = if *byte == b'"' { after_string(after) } else { after };
    }
    count
}

fn after_string(mut text: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', text) {
        if text[at] == b'"' {
            return &text[at + 1..];
        }
        text = text.get(at + 2..).unwrap_or_default();
    }
    &[]
}

/// What a guarded tool was given, with the description of how to read it.
struct ToolInput<'a> {
    harness: &'a Harness,
    name: &'a str,
    tool: &'a Tool,
    json: &'a Value,
}

impl ToolInput<'_> {
    /// The folder that the tool is told to work in.
    fn dir(&self) -> Option<&str> {
        self.json[self.tool.dir.as_ref()?].as_str()
    }

    /// `None` where an optional subject is left out, so that there is nothing to judge.
    fn call(&self, cwd: &Path) -> Result<Option<ToolCall>> {
        let tool = self.tool;
        let subject = &self.json[&tool.subject];
        if let Some(fields) = &tool.search {
            let root = cwd.join(subject.as_str().unwrap_or("."));
            return Ok(Some(ToolCall::Search(self.search(fields, &root))));
        }
        if subject.is_null() && tool.optional {
            return Ok((tool.kind == ToolKind::Enter).then_some(ToolCall::Enter(None)));
        }
        let Some(subject) = subject.as_str() else {
            return Err(invalid(&format!("{} has no text in `{}`", self.name, tool.subject)));
        };
        Ok(Some(match tool.kind {
            ToolKind::Shell => ToolCall::Shell(subject.to_owned()),
            ToolKind::Powershell => ToolCall::Shell(powershell::to_posix(subject)),
            ToolKind::Enter => ToolCall::Enter(Some(cwd.join(subject))),
            ToolKind::Read => ToolCall::Files(self.named_files(Access::Read, subject, cwd)),
            ToolKind::Write => ToolCall::Files(self.named_files(Access::Write, subject, cwd)),
            ToolKind::Patch => ToolCall::Files(patched_files(subject, cwd)),
        }))
    }

    fn with_session_exported(&self, call: &ToolCall, session: &SessionId) -> Option<Value> {
        let command = call.command()?;
        if !self.harness.exports_by_rewrite || !command.contains("agent-ops") {
            return None;
        }
        let mut input = self.json.clone();
        input[&self.tool.subject] = format!("{}; {command}", session::export_line(session)).into();
        Some(input)
    }

    fn overwrites(&self) -> bool {
        let patch = self.json[&self.tool.subject].as_str().filter(|_| self.tool.kind == ToolKind::Patch);
        self.tool.overwrites || patch.is_some_and(patch::may_replace_a_file)
    }

    /// Without what [`Self::with_session_exported`] put before it.
    fn subject_as_written(&self, session: &SessionId) -> String {
        let subject = self.json[&self.tool.subject].as_str().unwrap_or_default();
        subject.strip_prefix(&format!("{}; ", session::export_line(session))).unwrap_or(subject).to_owned()
    }

    /// The path as the harness would correct it, and as it is written.
    fn named_files(&self, access: Access, written: &str, cwd: &Path) -> Vec<FileCall> {
        let mut paths: Vec<PathBuf> = Vec::new();
        if self.harness.payload.corrects_paths {
            let corrected = corrected(written);
            if corrected != written {
                paths.push(cwd.join(corrected));
            }
        }
        paths.push(cwd.join(written));

        let text = self.tool.text.as_ref().map(|field| texts(self.json, field).join("\n")).unwrap_or_default();
        let guesses = self.tool.guesses_path_with.as_ref().is_some_and(|field| self.json[field] != "");
        let is_guessed = guesses && Path::new(written).is_relative() && !paths.iter().any(|path| path.exists());
        let overwrites = self.tool.overwrites;
        paths.into_iter().map(|path| FileCall { access, path, text: text.clone(), overwrites, is_guessed }).collect()
    }

    fn search(&self, fields: &SearchFields, root: &Path) -> Search {
        let mut search = Search {
            roots: vec![Word::literal(root.to_string_lossy())],
            opens_hidden: true,
            opens_ignored: self.is_on(fields.opens_ignored.as_deref()),
            ..Search::default()
        };
        // One field may list several globs. Inside braces, a comma separates choices.
        for list in self.json[&fields.globs].as_str().unwrap_or_default().split_whitespace().take(MAX_GLOBS) {
            for glob in list.split(|letter| letter == ',' && !list.contains('{')).take(MAX_GLOBS) {
                search.add_glob(glob);
            }
        }
        if let Some(pattern) = self.json[&fields.pattern].as_str()
            && self.prints_lines(fields)
        {
            let regex = if self.is_on(fields.literal.as_deref()) { regex::escape(pattern) } else { pattern.to_owned() };
            search.add_pattern(&regex, self.ignores_case(fields));
        }
        search
    }

    fn prints_lines(&self, fields: &SearchFields) -> bool {
        !self.is_on(fields.names_only.as_deref())
            && fields.lines_if.as_ref().is_none_or(|(field, value)| self.json[field] == **value)
    }

    fn ignores_case(&self, fields: &SearchFields) -> bool {
        self.is_on(fields.ignores_case.as_deref())
            || (fields.heeds_case.is_some() && !self.is_on(fields.heeds_case.as_deref()))
    }

    fn is_on(&self, switch: Option<&str>) -> bool {
        switch.is_some_and(|field| self.json[field] == true)
    }
}

fn patched_files(patch: &str, cwd: &Path) -> Vec<FileCall> {
    patch::changes(patch)
        .into_iter()
        .map(|file| FileCall {
            access: file.access,
            path: cwd.join(file.path),
            text: file.added,
            overwrites: file.overwrites,
            is_guessed: false,
        })
        .collect()
}

/// Every string under the key `field`, at any depth.
fn texts<'v>(value: &'v Value, field: &str) -> Vec<&'v str> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| texts(item, field)).collect(),
        Value::Object(fields) => {
            fields.values().flat_map(|inner| texts(inner, field)).chain(value[field].as_str()).collect()
        }
        _ => Vec::new(),
    }
}

/// Where a path leads once the harness has dropped any NUL and a leading `@` or `@/`, and decoded its `%41`s.
fn corrected(path: &str) -> String {
    let path = path.trim().replace('\0', "");
    let plain = path.strip_prefix('@').map_or(path.as_str(), |rest| rest.trim_start_matches(['@', '/']));
    percent_encoding::percent_decode_str(plain).decode_utf8_lossy().into_owned()
}
