//! Opens the page in the user's browser.

use super::records::OfficeFolder;
use super::tickets::Tickets;
use crate::error::Result;
use crate::process::Process;
use crate::{env, fs};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Browser {
    /// If this call's candidate becomes the server.
    Open,
    Leave,
}

/// The address is printed too, so a failure is no loss.
pub(crate) fn open_browser() {
    let _ = try_to_open();
}

fn try_to_open() -> Result<()> {
    let folder = OfficeFolder::find()?;
    let Some(server) = folder.server() else { return Ok(()) };
    let ticket = Tickets::of(&folder).issue()?;
    let mut words = users_opener().unwrap_or_else(system_opener);
    words.retain(|word| word != "%s");
    words.push(format!("http://127.0.0.1:{}/?ticket={ticket}", server.port));
    let unread_log = fs::holding(b"")?;
    Process::orphan(words, "/".as_ref()).detach(None, unread_log)
}

/// The first command in `BROWSER`.
fn users_opener() -> Option<Vec<String>> {
    let commands = env::var("BROWSER")?;
    shlex::split(commands.split(':').next()?).filter(|words| !words.is_empty())
}

fn system_opener() -> Vec<String> {
    vec![if cfg!(target_os = "macos") { "open" } else { "xdg-open" }.into()]
}
