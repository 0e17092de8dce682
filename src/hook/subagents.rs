//! Finds the session of a subagent whose calls name only its parent, which may be a subagent too.
//!
//! Each subagent's first event leaves a small file that names its session, for its own subagents to find.

use std::path::Path;
use std::time::Duration;

use crate::harness::Harness;
use crate::worktree::Writer;
use crate::{env, fs, text};

const KEPT_FOR: Duration = Duration::from_hours(7 * 24);

pub(super) fn traced_to_session(harness: &Harness, writer: Writer) -> Writer {
    let Some(agent) = writer.agent.as_deref().filter(|_| harness.payload.subagents_nest) else { return writer };
    let Ok(folder) = env::user_dir().map(|dir| dir.join("state/subagents")) else { return writer };
    let session = recorded_session(&folder, &writer.session).map_or(writer.session, Into::into);
    if recorded_session(&folder, agent).is_none() {
        let _ = fs::remove_older(&folder, KEPT_FOR, |_| true);
        fs::write_cache(&folder.join(file_name(agent)), session.as_bytes());
    }
    Writer { session, ..writer }
}

fn recorded_session(folder: &Path, agent: &str) -> Option<String> {
    fs::read_text(&folder.join(file_name(agent)), fs::MIB).ok()?
}

fn file_name(agent: &str) -> String {
    text::short_hash(agent, 32)
}
