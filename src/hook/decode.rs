//! Reads a harness's payload into one neutral event.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::MAX_PAYLOAD_BYTES;
use crate::error::{Code, Error, Result, bail};
use crate::harness::{EventKind, Harness, SearchFields, Tool, ToolKind};
use crate::model::SessionId;
use crate::shell::{Access, Search, Word, patch, powershell};

/// Each takes far more memory than its text, and a hook that runs out of memory lets the call through.
const MAX_VALUES: usize = 250_000;
const MAX_GLOBS: usize = 64;

pub(super) struct Event {
    pub session: SessionId,
    /// The subagent that makes the call.
    pub agent: Option<String>,
    /// Where the session started.
    pub session_dir: PathBuf,
    /// Where the call runs. It follows the agent, and may be anywhere.
    pub cwd: PathBuf,
    pub moment: Moment,
    /// The tool's input with the session's id exported, where a command of ours has no other way to learn it.
    pub rewritable: Option<Value>,
}

pub(super) enum Moment {
    SessionStart,
    SubagentStart,
    Prompt(String),
    BeforeTool(ToolCall),
    Permission(ToolCall),
    Stop {
        /// Whether commands that the agent started are still running.
        leaves_commands: bool,
    },
    SessionEnd,
    /// With the name that the harness wants.
    WorktreeCreate(String),
    WorktreeRemove(PathBuf),
}

pub(super) enum ToolCall {
    /// In POSIX syntax, whichever shell runs it.
    Shell(String),
    Search(Search),
    Files(Vec<FileCall>),
    /// Into the worktree at this path, or into a new one.
    Enter(Option<PathBuf>),
}

pub(super) struct FileCall {
    pub access: Access,
    pub path: PathBuf,
    /// What is written.
    pub text: String,
    /// Nothing is at `path`, and the tool would look for a file of that name elsewhere.
    pub is_guessed: bool,
}

fn invalid(fault: &str) -> Error {
    Code::PayloadInvalid.error(format!("The harness's payload cannot be read: {fault}."))
}

/// `None` for an event that needs no answer, such as a tool that we do not guard.
pub(super) fn event(harness: &Harness, kind: EventKind, payload: &[u8], started_in: &Path) -> Result<Option<Event>> {
    if payload.len() as u64 > MAX_PAYLOAD_BYTES {
        bail!(
            LimitExceeded,
            "The hook's payload is larger than the limit of 32 MiB. Make the change in smaller steps."
        );
    }
    if payload.len() > MAX_VALUES && count_values(payload) > MAX_VALUES {
        bail!(LimitExceeded, "The hook's payload holds more than {MAX_VALUES} values. Make the call in smaller steps.");
    }
    let payload: Value = serde_json::from_slice(payload).map_err(|fault| invalid(&fault.to_string()))?;
    if !payload.is_object() {
        return Err(invalid("it is not a JSON object"));
    }
    let fields = &harness.payload;
    let text = |pointer: &str| payload.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
    let session_dir = fields.session_dir.as_deref().and_then(text).map_or_else(|| started_in.to_owned(), PathBuf::from);
    let mut cwd = text("/cwd").map_or_else(|| session_dir.clone(), |dir| session_dir.join(dir));
    let session = crate::session::worker().unwrap_or_else(|| {
        fields.session.iter().find_map(|pointer| text(pointer)).unwrap_or("unknown").to_owned().into()
    });
    let mut rewritable = None;
    let moment = match kind {
        EventKind::SessionStart => {
            let repeats = fields.repeat_count.as_ref().and_then(|pointer| payload.pointer(pointer)?.as_u64());
            (repeats.unwrap_or(0) == 0).then_some(Moment::SessionStart)
        }
        EventKind::SubagentStart => Some(Moment::SubagentStart),
        EventKind::Prompt => Some(Moment::Prompt(text("/prompt").unwrap_or_default().to_owned())),
        EventKind::Stop => {
            let running = fields.background.as_ref().and_then(|pointer| payload.pointer(pointer)?.as_array());
            Some(Moment::Stop { leaves_commands: running.is_some_and(|commands| !commands.is_empty()) })
        }
        EventKind::SessionEnd => Some(Moment::SessionEnd),
        EventKind::WorktreeCreate => Some(Moment::WorktreeCreate(text("/name").unwrap_or(session.as_str()).to_owned())),
        EventKind::WorktreeRemove => Some(Moment::WorktreeRemove(cwd.join(text("/worktree_path").unwrap_or_default()))),
        EventKind::BeforeTool | EventKind::Permission => {
            let name = text(&fields.tool).ok_or_else(|| invalid("it names no tool"))?;
            let Some(tool) = harness.tools.get(name) else { return Ok(None) };
            let input = payload.pointer(&fields.input).unwrap_or(&Value::Null);
            cwd.extend(tool.dir.as_ref().and_then(|field| input[field].as_str()));
            let call = tool_call(harness, tool, input, &cwd)
                .map_err(|field| invalid(&format!("{name} has no text in `{field}`")))?;
            if let Some(ToolCall::Shell(command)) = &call
                && harness.exports_by_rewrite
                && command.contains("agent-ops")
            {
                rewritable.insert(input.clone())[&tool.subject] =
                    format!("{}; {command}", crate::session::export_line(&session)).into();
            }
            call.map(if kind == EventKind::BeforeTool { Moment::BeforeTool } else { Moment::Permission })
        }
    };
    let agent = fields.agent.as_deref().and_then(text).map(str::to_owned);
    Ok(moment.map(|moment| Event { session, agent, session_dir, cwd, moment, rewritable }))
}

/// Near enough: every value but the outermost follows a bracket or a comma.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut rest) = (0, json);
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

/// The error is the field that is missing.
fn tool_call<'t>(
    harness: &Harness,
    tool: &'t Tool,
    input: &Value,
    cwd: &Path,
) -> std::result::Result<Option<ToolCall>, &'t str> {
    if let Some(fields) = &tool.search {
        let root = cwd.join(input[&tool.subject].as_str().unwrap_or("."));
        return Ok(Some(ToolCall::Search(search(fields, input, &root))));
    }
    let subject = match &input[&tool.subject] {
        Value::String(subject) => subject,
        Value::Null if tool.optional => return Ok((tool.kind == ToolKind::Enter).then_some(ToolCall::Enter(None))),
        _ => return Err(&tool.subject),
    };
    let files = |access: Access| ToolCall::Files(named_files(harness, tool, input, cwd, subject, access));
    Ok(Some(match tool.kind {
        ToolKind::Shell => ToolCall::Shell(subject.clone()),
        ToolKind::Powershell => ToolCall::Shell(powershell::to_posix(subject)),
        ToolKind::Enter => ToolCall::Enter(Some(cwd.join(subject))),
        ToolKind::Read => files(Access::Read),
        ToolKind::Write => files(Access::Write),
        ToolKind::Patch => ToolCall::Files(patched_files(subject, cwd)),
    }))
}

/// The path as it is written, and as the harness would correct it.
fn named_files(
    harness: &Harness,
    tool: &Tool,
    input: &Value,
    cwd: &Path,
    written: &str,
    access: Access,
) -> Vec<FileCall> {
    let text = tool.text.as_ref().map(|field| texts(input, field).join("\n")).unwrap_or_default();
    let other = Some(corrected(written)).filter(|path| harness.payload.corrects_paths && path != written);
    let paths: Vec<PathBuf> = other.as_deref().into_iter().chain([written]).map(|path| cwd.join(path)).collect();
    let guesses = tool.guesses_path_with.as_ref().is_some_and(|field| input[field] != "");
    let is_guessed = guesses && Path::new(written).is_relative() && !paths.iter().any(|path| path.exists());
    paths.into_iter().map(|path| FileCall { access, path, text: text.clone(), is_guessed }).collect()
}

fn patched_files(patch: &str, cwd: &Path) -> Vec<FileCall> {
    let changes = patch::changes(patch).into_iter();
    changes
        .map(|change| FileCall {
            access: change.access,
            path: cwd.join(change.path),
            text: change.added,
            is_guessed: false,
        })
        .collect()
}

fn search(fields: &SearchFields, input: &Value, root: &Path) -> Search {
    let is_on = |field: &Option<String>| field.as_ref().is_some_and(|field| input[field] == true);
    let mut search = Search {
        roots: vec![Word::literal(root.to_string_lossy())],
        opens_hidden: true,
        opens_ignored: is_on(&fields.opens_ignored),
        ..Search::default()
    };
    // One field may list several globs. Inside braces, a comma separates choices.
    for list in input[&fields.globs].as_str().unwrap_or_default().split_whitespace().take(MAX_GLOBS) {
        for glob in list.split(|letter| letter == ',' && !list.contains('{')).take(MAX_GLOBS) {
            search.add_glob(glob);
        }
    }
    let prints_lines =
        !is_on(&fields.names_only) && fields.lines_if.as_ref().is_none_or(|(field, value)| input[field] == **value);
    if let Some(pattern) = input[&fields.pattern].as_str().filter(|_| prints_lines) {
        let regex = if is_on(&fields.literal) { regex::escape(pattern) } else { pattern.to_owned() };
        let ignores_case = is_on(&fields.ignores_case) || (fields.heeds_case.is_some() && !is_on(&fields.heeds_case));
        search.add_pattern(&regex, ignores_case);
    }
    search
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
