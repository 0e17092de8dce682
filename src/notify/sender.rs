//! The way from an event to the background process that sends it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::notice::{self, Notice};
use super::program::Program;
use crate::config::Config;
use crate::debug_log::debug;
use crate::env;
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::model::Event;
use crate::process::{self, Process};
use crate::project::{self, Project};

/// The hidden subcommand that calls [`send_unsent`].
pub(crate) const SENDER_COMMAND: &str = "send-notices";

/// While it exists, the journal has an event for which no sender was started.
fn flag_file(project: &Project) -> PathBuf {
    project.state_dir().join("notices-due")
}

fn failure_file() -> Result<PathBuf> {
    Ok(env::user_dir()?.join("state/notify-failure"))
}

/// For the event that was just added to the journal, in the same transaction. A sender waits for that to end.
pub(crate) fn queue(project: &Project, event: &Event) -> Result<()> {
    if project.config.notify.is_none() || !notice::calls_for_a_person(event) {
        return Ok(());
    }
    project.store()?.mark_last_entry_unsent()?;
    fs::write_cache(&flag_file(project), b"");
    if !process::dies_with_caller() {
        start_sender_if_due(project);
    }
    Ok(())
}

/// With a notifier and nothing to send, it costs one `stat`. Nothing that goes wrong here reaches the caller.
pub(crate) fn start_sender_if_due(project: &Project) {
    if project.config.notify.is_none() {
        return;
    }
    let flag = flag_file(project);
    // Of several hooks at once, only one removes it.
    if flag.exists()
        && is_outside_sandbox()
        && std::fs::remove_file(&flag).is_ok()
        && let Err(error) = start_sender(project)
    {
        debug!("notify: {error}");
        fs::write_cache(&flag, b"");
    }
}

/// A sandbox that keeps the home folder from being written also keeps the desktop and the network out of reach.
fn is_outside_sandbox() -> bool {
    env::user_dir().is_ok_and(|dir| fs::is_writable(&dir))
}

fn start_sender(project: &Project) -> Result<()> {
    let sender = Process::of_ourselves([OsStr::new(SENDER_COMMAND)], project.repo.root())?;
    // A run ends every process with its mark as it finishes, just when there is news of it.
    sender.without_env([env::RUN_VARIABLE]).detach(None, fs::open_to_append(Path::new("/dev/null"))?)
}

/// Sends the events of the current repository. It reads no config but the user's.
pub(crate) fn send_unsent() -> Result<()> {
    process::leave_session();
    let project = Project::new(project::current_repo()?, Config::load(None)?);
    let Some(notifier) = project.config.notify.as_ref().filter(|_| is_outside_sandbox()) else { return Ok(()) };
    for entry in project.store()?.take_unsent_entries()? {
        let Some(notice) = Notice::of(&entry, project.repo.root()) else { continue };
        match Program::find(notifier, Some(&project.repo)).and_then(|program| program.tell(&notice)) {
            Ok(()) => fs::remove(&failure_file()?)?,
            Err(error) => fs::write(&failure_file()?, error.message.as_bytes(), Mode::Private)?,
        }
    }
    Ok(())
}

/// Why the last notice was not delivered, if it was not.
pub(crate) fn last_failure() -> Option<String> {
    fs::read_text(&failure_file().ok()?, fs::MIB).ok()?
}
