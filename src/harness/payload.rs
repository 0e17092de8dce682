//! Where a harness's payloads say what, and how one is known for that harness's.

use serde::Deserialize;
use serde_json::Value;

use super::names::Names;

/// JSON pointers into a hook's payload.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct PayloadFields {
    pub session: Names,
    /// Whether `session` names only a subagent's parent, which may be a subagent too.
    pub subagents_nest: bool,
    /// The subagent that makes a call.
    pub agent: Names,
    pub tool: Names,
    pub input: Names,
    /// What the events before and after one tool call have in common. Without it, that is the tool's input.
    pub call: Names,
    /// When the event happened, in milliseconds or as ISO 8601. Every entry that delivers it gets the same.
    pub time: Names,
    /// Without a time, these tell an event that is no tool call from the last of its kind.
    pub turn: Names,
    /// So does the length of this file.
    pub transcript: Names,
    /// After a tool call, any of these says that its command has moved to the background.
    pub still_running: Names,
    /// For a harness that says so only in the tool's result.
    pub still_running_if: Option<TextSign>,
    /// The list of the folders that the session has open.
    pub roots: Names,
    /// At a stop, the list of commands that are still running.
    pub background: Names,
    /// For a harness that also announces a stop when a turn was broken off.
    pub stop_status: Option<StopStatus>,
    /// Above 0 when the start event is only a repeat.
    pub repeat_count: Names,
    /// Whether its tools drop a leading `@` and decode `%41` after the hook has seen the path.
    pub corrects_paths: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TextSign {
    at: Names,
    holds: String,
}

impl TextSign {
    pub(crate) fn is_in(&self, payload: &Value) -> bool {
        self.at.pointed_at(payload).as_str().is_some_and(|text| text.contains(&self.holds))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StopStatus {
    at: Names,
    /// Its value when the agent chose to stop.
    normal: String,
}

impl StopStatus {
    pub(crate) fn is_broken_off(&self, payload: &Value) -> bool {
        self.at.pointed_at(payload).as_str().is_some_and(|status| status != self.normal)
    }
}

/// For a harness that loads another's hook settings by itself, and so calls us through that one's entries.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Borrowing {
    /// The id of the other harness.
    pub from: String,
    /// Whether one entry with `"matcher": ""`, whoever's it is, makes it drop all the hooks in that file.
    #[serde(default)]
    pub voided_by_empty_matcher: bool,
    /// What `doctor` says that an installation of its own would add.
    pub native_adds: String,
}

/// The key `borrows.signature`: what tells a harness's payloads from those of the one that it borrows from.
///
/// Variables cannot do that, because a harness that is started from another's shell inherits them.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Signature {
    has: Names,
    #[serde(default)]
    lacks: Names,
}

impl Signature {
    pub(super) fn is_on(&self, payload: &Value) -> bool {
        self.has.iter().all(|pointer| payload.pointer(pointer).is_some()) && self.lacks.pointed_at(payload).is_null()
    }
}
