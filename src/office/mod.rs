//! The Office: one server for each user, which shows the snapshot of every repository that opts in.
//!
//! Whoever wants it starts a candidate in the background and waits for nothing. Candidates register the repository and
//! then race for a lock, so one serves. That lock, and never a pid, says whether a server lives.

mod http;
mod page;
mod records;
mod server;
mod tenancy;
mod tickets;

use std::time::{Duration, Instant};

use self::records::Folder;
pub(crate) use self::server::serve;
use self::tickets::Tickets;
use crate::agent::WORKER_VARIABLE;
use crate::config::{LOCAL_FILE, Layers};
use crate::error::{Result, bail};
use crate::fs::{self, Mode};
use crate::process::Process;
use crate::project::Project;
use crate::{env, run, text};

const START_WITHIN: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Browser {
    /// If this call's candidate becomes the server.
    Open,
    Leave,
}

pub(crate) struct Address {
    pub url: String,
    /// Whether it was serving already.
    pub reused: bool,
}

/// For hooks and runs: starts the server or joins it. Its failure is nobody's business here.
pub(crate) fn summon(project: &Project) {
    if project.config.features.office.enabled {
        let _ = Folder::find().and_then(|folder| call(&folder, project, Browser::Open));
    }
}

/// Returns once the server is up.
pub(crate) fn open(project: &Project, browser: Browser) -> Result<Address> {
    if !project.config.features.office.enabled {
        if Layers::read(Some(&project.repo.root().join(env::FOLDER)))?.own_office_choice().is_some() {
            bail!(OfficeDisabled, "The Office is off in .agent-ops/{LOCAL_FILE}. Set `features.office.enabled` there.");
        }
        bail!(OfficeDisabled, "The Office is off. A person can turn it on with `agent-ops update --office on`.");
    }
    let (folder, started) = (Folder::find()?, Instant::now());
    let reused = folder.url().is_some();
    folder.register(project.repo.root(), crate::store::now())?;
    while started.elapsed() < START_WITHIN {
        // A server that is just leaving makes the first candidate lose in vain.
        call(&folder, project, browser)?;
        for _ in 0..100 {
            if let Some(url) = folder.url() {
                return Ok(Address { url, reused });
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    let words = fs::read_text(&folder.log(), fs::MIB)?.unwrap_or_default();
    bail!(
        OfficeUnavailable,
        "The server did not start. {}\nMend that, or use `agent-ops status`.",
        text::tail(&words, 1)
    )
}

fn call(folder: &Folder, project: &Project, browser: Browser) -> Result<()> {
    let root = project.repo.root();
    if folder.is_claimed() && folder.tenants().iter().any(|tenant| tenant.root() == root) {
        return Ok(());
    }
    fs::create_dirs(&folder.path, Mode::Private)?;
    let arguments = ["office".as_ref(), "--serve".as_ref(), root.as_os_str()];
    let quiet = (browser == Browser::Leave).then_some("--no-open".as_ref());
    Process::of_ourselves(arguments.into_iter().chain(quiet), &folder.path)?
        // Stopping the run that happened to start it must not end it.
        .without_env([run::MARK_VARIABLE, WORKER_VARIABLE])
        .detach(None, fs::open_to_append(&folder.log())?)
}

/// The address is printed too, so a failure is no loss.
pub(crate) fn open_browser() {
    let Ok(folder) = Folder::find() else { return };
    if let (Some(server), Ok(ticket)) = (folder.server(), Tickets::of(&folder).issue()) {
        browse(&format!("http://127.0.0.1:{}/?ticket={ticket}", server.port));
    }
}

/// With `BROWSER`, or else the system's own opener.
fn browse(url: &str) {
    let opener =
        env::var("BROWSER").and_then(|list| shlex::split(list.split(':').next()?)).filter(|words| !words.is_empty());
    let opener = opener.unwrap_or_else(|| vec![if cfg!(target_os = "macos") { "open" } else { "xdg-open" }.into()]);
    let words = opener.iter().map(String::as_str).filter(|word| *word != "%s").chain([url]);
    let _ = fs::holding(b"").and_then(|unread| Process::orphan(words, "/".as_ref()).detach(None, unread));
}
