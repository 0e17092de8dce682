//! The entry point that harnesses call: decode a payload, decide, encode the reply.
//!
//! A harness lets a tool run when its hook fails. So this path exits with 0, prints nothing but the
//! harness's own shape, and turns its own failures into refusals of guarded tool calls. Only the
//! events that make or remove a worktree fail by their exit status.

mod begin;
mod confine;
mod decide;
mod decode;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod judge;
mod locate;
mod presence;
mod reply;
mod tool_call;
mod turn;

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::ExitCode;

use self::reply::Reply;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::fs::MIB;
use crate::harness::{EventKind, Harness};
use crate::installation::Installation;

const MAX_PAYLOAD_BYTES: u64 = 32 * MIB;

/// Answers one event. One that this release does not know passes in silence.
pub fn answer_hook(harness: &str, event: &str) -> ExitCode {
    let mut payload = Vec::with_capacity(8192);
    let mut stdin = io::stdin().lock();
    let read = stdin.by_ref().take(MAX_PAYLOAD_BYTES + 1).read_to_end(&mut payload);
    if payload.len() as u64 > MAX_PAYLOAD_BYTES {
        // Drained, so that the harness sees our refusal and not a broken pipe.
        let _ = io::copy(&mut stdin, &mut io::sink());
    }
    if Harness::find(harness).is_none() {
        let _ = writeln!(
            io::stderr(),
            "{}: `{}` is no harness that this release knows, so nothing is judged.",
            Code::Usage,
            harness.escape_debug()
        );
    }
    let Some((harness, &kind)) = Harness::find(harness).and_then(|harness| Some((harness, harness.events.get(event)?)))
    else {
        return ExitCode::SUCCESS;
    };
    // With that hook installed, the harness has no other way to a worktree.
    if env::var(env::DISABLE_VARIABLE).as_deref() == Some("1") && kind != EventKind::WorktreeCreate {
        return ExitCode::SUCCESS;
    }
    panic::set_hook(Box::new(|_| {}));
    let reply = contain(kind, || {
        read.map_err(Error::io("read", Path::new("stdin")))?;
        answer(harness, kind, &payload)
    });
    let text = reply.encode(harness, event).unwrap_or_default();
    // With the stream closed there is nobody left to tell.
    if matches!(reply, Reply::Failure(_)) {
        let _ = io::stderr().write_all(text.as_bytes());
        return ExitCode::FAILURE;
    }
    let _ = io::stdout().write_all(text.as_bytes());
    ExitCode::SUCCESS
}

fn answer(harness: &Harness, kind: EventKind, payload: &[u8]) -> Result<Reply> {
    let session_dir = harness.session_dir_variable.as_deref().and_then(env::path).or_else(|| env::current_dir().ok());
    let session_dir = session_dir.unwrap_or_default();
    match decode::event(harness, kind, payload, &session_dir) {
        Ok(Some(event)) => decide::decide(harness, &event),
        Ok(None) => Ok(Reply::Silent),
        Err(_) if Installation::find(&session_dir)?.is_none_or(|found| found.config.only_watches()) => {
            Ok(Reply::Silent)
        }
        Err(error) => Err(error),
    }
}

/// Our own failure must neither let a guarded tool call through nor trap a turn.
fn contain(kind: EventKind, work: impl FnOnce() -> Result<Reply>) -> Reply {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Code::Internal.error(format!("agent-ops failed: {}. Please report this.", cause.unwrap_or("a panic"))))
    });
    outcome.unwrap_or_else(|error| match kind {
        EventKind::BeforeTool => Reply::Deny(format!(
            "{error} The call could not be judged, so it is refused; tell the user. They can run `agent-ops doctor`, or start the \
             harness with AGENT_OPS_DISABLE=1."
        )),
        EventKind::Stop => Reply::Tell(format!("{error} The completion gate could not run, so any work is unverified.")),
        EventKind::SessionStart | EventKind::SubagentStart | EventKind::Prompt => Reply::Tell(error.to_string()),
        EventKind::Permission | EventKind::SessionEnd => Reply::Silent,
        EventKind::WorktreeCreate | EventKind::WorktreeRemove => Reply::Failure(error.to_string()),
    })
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
