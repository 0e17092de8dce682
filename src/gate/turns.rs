//! What the gate notes between two stops: a new prompt, or an excuse.

use super::attribution;
use crate::error::{Code, Result, bail};
use crate::journal;
use crate::model::{Background, Excuse, GateMemory, SessionId};
use crate::project::Project;
use crate::session::{Presence, Sign};

/// Who is behind a prompt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prompter {
    Person,
    /// The harness, to say that a command which the agent left running has ended.
    Harness,
}

pub(crate) fn turn_begins(project: &Project, id: &SessionId, prompt: &str, prompter: Prompter) -> Result<()> {
    // Some harnesses send our own block back as a prompt.
    if prompt.contains(Code::GateChanged.as_str()) {
        return Ok(());
    }
    let store = project.store()?;
    let Some(session) = store.session(id)? else { return Ok(()) };
    let mut background = session.gate.background;
    // What changed since a stop that passed is the user's doing.
    if !session.gate.unsettled && prompter == Prompter::Person {
        for watched in attribution::watched_checkouts(project, &session)? {
            let content = project.fingerprint(&watched.checkout)?;
            if background == Background::Running && content != watched.baseline.content {
                background = Background::MayHaveWritten;
            }
            attribution::move_baseline(project, &session, watched, content)?;
        }
    }
    store.set_gate_memory(id, &GateMemory { unsettled: true, blocks_this_turn: 0, background, ..session.gate })
}

/// Lets a session's next stop through. It proves nothing.
pub(crate) fn excuse(project: &Project, id: &SessionId, excuse: Excuse) -> Result<()> {
    let store = project.store()?;
    let Some(session) = store.session(id)? else {
        bail!(
            SessionNotFound,
            "No session `{id}` has run in this repository. The gate's message names the one that it blocks."
        );
    };
    if let Excuse::Pause(question) = &excuse {
        Presence::of(project, id).leave(Sign::Asked, question);
        journal::asked(project, id, question)?;
    }
    store.set_gate_memory(id, &GateMemory { excuse: Some(excuse), ..session.gate })
}
