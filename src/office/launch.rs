//! Starts a candidate for the server in the background, unless one serves this repository already.

use std::time::{Duration, Instant};

use super::Browser;
use super::records::OfficeFolder;
use crate::agent::WORKER_VARIABLE;
use crate::config::{LOCAL_FILE, Layers};
use crate::error::{Result, bail};
use crate::fs::{self, Mode};
use crate::process::Process;
use crate::project::Project;
use crate::{env, run, text};

const START_WITHIN: Duration = Duration::from_secs(10);
/// How long one candidate is given, before another is started.
const CANDIDATE_WITHIN: Duration = Duration::from_secs(2);

pub(crate) struct OfficeAddress {
    pub url: String,
    /// Whether it was serving already.
    pub reused: bool,
}

/// For hooks and runs: starts the server or joins it. Its failure is nobody's business here.
pub(crate) fn summon(project: &Project) {
    if project.config.features.office.enabled {
        let _ = OfficeFolder::find().and_then(|folder| start_candidate(&folder, project, Browser::Open));
    }
}

/// Returns once the server is up.
pub(crate) fn open(project: &Project, browser: Browser) -> Result<OfficeAddress> {
    require_enabled(project)?;
    let folder = OfficeFolder::find()?;
    let started = Instant::now();
    let reused = folder.url().is_some();
    folder.register(project.repo.root(), crate::store::now())?;
    while started.elapsed() < START_WITHIN {
        // A server that is just leaving makes the first candidate lose in vain.
        start_candidate(&folder, project, browser)?;
        if let Some(url) = wait_for_url(&folder) {
            return Ok(OfficeAddress { url, reused });
        }
    }
    let words = fs::read_text(&folder.log(), fs::MIB)?.unwrap_or_default();
    bail!(
        OfficeUnavailable,
        "The server did not start. {}\nMend that, or use `agent-ops status`.",
        text::tail(&words, 1)
    )
}

fn require_enabled(project: &Project) -> Result<()> {
    if project.config.features.office.enabled {
        return Ok(());
    }
    if Layers::read(Some(&project.repo.root().join(env::FOLDER)))?.own_office_choice().is_some() {
        bail!(OfficeDisabled, "The Office is off in .agent-ops/{LOCAL_FILE}. Set `features.office.enabled` there.");
    }
    bail!(OfficeDisabled, "The Office is off. A person can turn it on with `agent-ops update --office on`.")
}

fn wait_for_url(folder: &OfficeFolder) -> Option<String> {
    let started = Instant::now();
    while started.elapsed() < CANDIDATE_WITHIN {
        if let Some(url) = folder.url() {
            return Some(url);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    None
}

fn start_candidate(folder: &OfficeFolder, project: &Project, browser: Browser) -> Result<()> {
    let root = project.repo.root();
    if folder.is_claimed() && folder.registrations().iter().any(|registration| registration.root() == root) {
        return Ok(());
    }
    fs::create_dirs(&folder.path, Mode::Private)?;
    let mut arguments = vec!["office".as_ref(), "--serve".as_ref(), root.as_os_str()];
    if browser == Browser::Leave {
        arguments.push("--no-open".as_ref());
    }
    Process::of_ourselves(arguments, &folder.path)?
        // Stopping the run that happened to start it must not end it.
        .without_env([run::MARK_VARIABLE, WORKER_VARIABLE])
        .detach(None, fs::open_to_append(&folder.log())?)
}
