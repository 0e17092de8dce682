//! Counts an event once, however many entries bring it.
//!
//! A harness runs every entry that it finds: the project's, the user's, and any that it borrows from another harness. It
//! may run them one after another or side by side. The first hook locks a file that is named after the event, does the
//! work and leaves its reply there. The others are repeats: they wait, and answer from the file.
//!
//! If the file cannot be used, or the first hook dies, the event is judged again. That is never less strict.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::event::{HookEvent, Moment};
use super::objection;
use super::reply::Reply;
use crate::config::{self, Scope};
use crate::debug_log::debug;
use crate::env;
use crate::error::Result;
use crate::fs::{self, Lock, Mode};
use crate::harness::Harness;
use crate::installation::Installation;
use crate::text::{self, json};

/// The user's own hooks may run between two of ours.
const REPEATS_WITHIN: Duration = Duration::from_mins(10);

/// Calls `answer` unless the event is a repeat.
pub(super) fn once(
    installation: &Installation,
    harness: &Harness,
    event: &HookEvent,
    answer: impl FnOnce() -> Result<Reply>,
) -> Result<Reply> {
    let Some(file) = record_of(installation, harness, event) else { return answer() };
    let Some(_turn) = take_turn(installation, &file) else { return answer() };
    if let Some(reply) = repeat(&file, most_entries(harness)) {
        debug!("hook: another entry has delivered this event");
        return Ok(reply);
    }
    let reply = answer()?;
    let is_stop = matches!(event.moment, Moment::Stop { .. });
    if is_stop || has_turn_to_sweep(&file) {
        let _ = fs::remove_older(&folder(installation), REPEATS_WITHIN, |_| true);
    }
    // A stop that simply passed has counted nothing. Judging it again means that no mix-up can let unproven work go.
    if !is_stop || !matches!(reply, Reply::Silent) {
        let _ = fs::append(&file, &format!("{}\n", json::value(&reply.for_repeats())));
    }
    Ok(reply)
}

/// Some harnesses send no stop. A record is named by a hash, so this picks one event in 256.
fn has_turn_to_sweep(record: &Path) -> bool {
    record.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"00"))
}

fn folder(installation: &Installation) -> PathBuf {
    installation.log_dir().join("repeats")
}

/// `None` for an event that comes only once, or that cannot be told from the next.
fn record_of(installation: &Installation, harness: &Harness, event: &HookEvent) -> Option<PathBuf> {
    let occasion = event.occasion.as_deref()?;
    if harness.borrows.is_none() && !is_in_both_scopes(installation) {
        return None;
    }
    // Calls that are made side by side may have one time.
    let call = match &event.moment {
        Moment::BeforeTool(call) | Moment::AfterTool(Some(call)) | Moment::Permission(call) => {
            objection::exact_text(call)
        }
        _ => "".into(),
    };
    let agent = event.agent.as_deref().unwrap_or_default();
    let whole = [harness.id, &event.session, agent, occasion, &call].join("\0");
    Some(folder(installation).join(text::short_hash(whole, 32)))
}

fn is_in_both_scopes(installation: &Installation) -> bool {
    installation.scope == Scope::Project && env::user_dir().is_ok_and(|dir| dir.join(config::MANIFEST).exists())
}

fn take_turn(installation: &Installation, file: &Path) -> Option<Lock> {
    Lock::acquire(file, || {}).ok().or_else(|| {
        installation.create_log_dir().and_then(|_| fs::create_dirs(&folder(installation), Mode::Private)).ok()?;
        Lock::acquire(file, || {}).ok()
    })
}

/// How many of our entries it could run for one event. One more is a new event that only looks the same.
fn most_entries(harness: &Harness) -> usize {
    let files = harness.install.iter().chain(harness.lender().into_iter().flat_map(|lender| &lender.install));
    files.filter(|file| !file.serves_all_sites()).count()
}

/// The file has a line for each hook so far, with the reply in the first.
fn repeat(file: &Path, most_entries: usize) -> Option<Reply> {
    let recorded = fs::read_text(file, fs::MIB).ok()?.filter(|text| !text.is_empty())?;
    let is_recent = fs::age_of(file) < REPEATS_WITHIN;
    let may_repeat = is_recent && recorded.lines().count() < most_entries;
    let reply = serde_json::from_str(recorded.lines().next()?).ok().filter(|_| may_repeat);
    let _ = if reply.is_some() { fs::append(file, "\n") } else { fs::empty(file) };
    reply
}
