//! The entry point that harnesses call: decode a payload, decide, encode the reply.
//!
//! A harness lets a tool run when its hook fails. So this path exits with 0, prints nothing but the
//! harness's own shape, and turns its own failures into refusals of guarded tool calls. Only the
//! events that make or remove a worktree fail by their exit status.

mod deadline;
mod decode;
mod dispatch;
mod effects;
mod event;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod history;
mod isolation;
mod locate;
mod mcp;
mod objection;
mod payload;
mod presence;
mod repeats;
mod reply;
mod subagents;
mod tool_call;
mod tool_input;
mod turn;

use std::any::Any;
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::ExitCode;

use serde_json::Value;

use self::decode::Decoder;
use self::payload::MAX_PAYLOAD_BYTES;
use self::reply::Reply;
use crate::debug_log::debug;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::harness::{EventKind, Harness};
use crate::installation::Installation;

/// Answers one event. One that this release does not know passes in silence.
///
/// `harness_id` says whose entry was run. The payload says who ran it, and that harness is the one that is answered.
pub fn answer_hook(harness_id: &str, event_name: &str) -> ExitCode {
    // Read first, so that no early return leaves the harness with a broken pipe.
    let payload = read_payload();
    let Some(owner) = Harness::find(harness_id) else {
        warn_of_unknown_harness(harness_id);
        return ExitCode::SUCCESS;
    };
    let Some(&kind) = owner.events.get(event_name) else {
        debug!("hook: {harness_id} {event_name} is no event that this release knows");
        return ExitCode::SUCCESS;
    };
    if is_switched_off(kind) {
        debug!("hook: {harness_id} {event_name} is not judged, because of {}", env::DISABLE_VARIABLE);
        return ExitCode::SUCCESS;
    }
    panic::set_hook(Box::new(|_| {}));
    let payload = payload.and_then(|bytes| payload::parse(&bytes));
    let harness = payload.as_ref().map_or(owner, |payload| owner.sender_of(payload));
    if harness != owner {
        debug!("hook: {} called through the entry of {}", harness.name, owner.name);
    }
    let work = move || contain(kind, || answer(harness, kind, payload));
    let reply = if kind == EventKind::BeforeTool && harness.passes_on_timeout {
        deadline::within(deadline::FOR_A_TOOL_CALL, work).unwrap_or_else(|error| reply_to_failure(kind, &error))
    } else {
        work()
    };
    debug!("hook: reply to {harness_id} {event_name}: {reply}");
    send(&reply, harness, event_name)
}

/// At most one byte more than the limit. The rest is drained, so that the harness sees our refusal.
fn read_payload() -> Result<Vec<u8>> {
    let mut payload = Vec::with_capacity(8192);
    let mut stdin = io::stdin().lock();
    let read = stdin.by_ref().take(MAX_PAYLOAD_BYTES + 1).read_to_end(&mut payload);
    if payload.len() as u64 > MAX_PAYLOAD_BYTES {
        let _ = io::copy(&mut stdin, &mut io::sink());
    }
    read.map_err(Error::io("read", Path::new("stdin")))?;
    Ok(payload)
}

fn warn_of_unknown_harness(id: &str) {
    let id = id.escape_debug();
    let _ =
        writeln!(io::stderr(), "{}: `{id}` is no harness that this release knows, so nothing is judged.", Code::Usage);
}

/// A request for a worktree is always answered: with that hook installed, the harness has no other way to one.
fn is_switched_off(kind: EventKind) -> bool {
    kind != EventKind::WorktreeCreate && env::var(env::DISABLE_VARIABLE).as_deref() == Some("1")
}

fn answer(harness: &Harness, kind: EventKind, payload: Result<Value>) -> Result<Reply> {
    let announced_dir = harness.session_dir_variable.as_deref().and_then(env::path);
    let session_dir = announced_dir.or_else(|| env::current_dir().ok()).unwrap_or_default();
    let decoded = payload.and_then(|json| {
        let decoder = Decoder { harness, json: &json };
        let writer = subagents::traced_to_session(harness, decoder.writer());
        decoder.event(kind, writer, locate::chosen_root(decoder.roots()).unwrap_or(&session_dir))
    });
    match decoded {
        Ok(Some(event)) => dispatch::answer(harness, &event),
        Ok(None) => {
            debug!("hook: the event needs no answer, as for a tool that is not guarded");
            Ok(Reply::Silent)
        }
        Err(error) if Installation::find(&session_dir)?.is_none_or(|found| found.config.only_watches()) => {
            debug!("hook: nothing judges calls here, so this is no reason to refuse: {error}");
            Ok(Reply::Silent)
        }
        Err(error) => Err(error),
    }
}

/// Our own failure must neither let a guarded tool call through nor trap a turn.
fn contain(kind: EventKind, work: impl FnOnce() -> Result<Reply>) -> Reply {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(reply)) => reply,
        Ok(Err(error)) => reply_to_failure(kind, &error),
        Err(panic) => reply_to_failure(kind, &panic_error(&*panic)),
    }
}

fn panic_error(panic: &(dyn Any + Send)) -> Error {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
    Code::Internal.error(format!("agent-ops failed: {cause}. Please report this."))
}

fn reply_to_failure(kind: EventKind, error: &Error) -> Reply {
    debug!("hook: failed: {error}");
    match kind {
        EventKind::BeforeTool => Reply::Deny(format!(
            "{error} The call could not be judged, so it is refused; tell the user. They can run `agent-ops doctor`, or start the \
             harness with AGENT_OPS_DISABLE=1."
        )),
        EventKind::Stop => {
            Reply::Tell(format!("{error} The completion gate could not run, so any work is unverified."))
        }
        EventKind::SessionStart | EventKind::SubagentStart | EventKind::Prompt => Reply::Tell(error.to_string()),
        EventKind::AfterTool | EventKind::Permission | EventKind::SessionEnd => Reply::Silent,
        EventKind::WorktreeCreate | EventKind::WorktreeRemove => Reply::Failure(error.to_string()),
    }
}

/// A failed write is ignored: with the stream closed there is nobody left to tell.
fn send(reply: &Reply, harness: &Harness, event_name: &str) -> ExitCode {
    let text = reply.encode(harness, event_name).unwrap_or_default();
    if matches!(reply, Reply::Failure(_)) {
        let _ = io::stderr().write_all(text.as_bytes());
        return ExitCode::FAILURE;
    }
    let _ = io::stdout().write_all(text.as_bytes());
    ExitCode::SUCCESS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_refuses_a_tool_call_and_lets_a_turn_end() {
        let after_panic = |kind| contain(kind, || panic!("boom"));
        assert!(
            matches!(after_panic(EventKind::BeforeTool), Reply::Deny(text) if text.starts_with("INTERNAL_ERROR") && text.contains("boom"))
        );
        assert!(matches!(after_panic(EventKind::Stop), Reply::Tell(text) if text.contains("unverified")));
        assert!(matches!(after_panic(EventKind::Permission), Reply::Silent));
    }
}
