//! Finds the notifier's program, and runs it for one notice.
//!
//! A repository can reach for it in ways other than its config: its harness settings can set `AGENT_OPS_HOME` or `PATH`,
//! and it may itself be the home folder. So neither the program nor the file that names it may lie in the repository.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::notice::Notice;
use crate::config::{self, Notifier, NotifyCommand};
use crate::env;
use crate::error::{Code, Result, bail};
use crate::fs::{self, path};
use crate::git::Repo;
use crate::process::Process;
use crate::text::{self, json, secrets};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const DESKTOP_PROGRAM: &str = if cfg!(target_os = "macos") { "osascript" } else { "notify-send" };

pub(crate) struct Program<'a> {
    notifier: &'a Notifier,
    pub file: PathBuf,
}

impl<'a> Program<'a> {
    /// For the events of `repo`.
    pub(crate) fn find(notifier: &'a Notifier, repo: Option<&Repo>) -> Result<Self> {
        let name = match notifier {
            Notifier::Desktop(_) => DESKTOP_PROGRAM,
            Notifier::Command(NotifyCommand { command, .. }) => {
                require_users_own_config(repo)?;
                command
            }
        };
        let located = match name.strip_prefix("~/") {
            Some(rest) => Some(env::home()?.join(rest)).filter(|file| env::is_runnable(file)),
            None if name.starts_with('/') => Some(PathBuf::from(name)).filter(|file| env::is_runnable(file)),
            None => env::find_program(name).filter(|file| file.is_absolute()),
        };
        let Some(file) = located else {
            bail!(
                ProcessFailed,
                "The notifier `{name}` cannot be found, or cannot be run. Install it, or change `notify`."
            );
        };
        if repo.is_some_and(|repo| holds(repo, &file)) {
            bail!(
                ConfigInvalid,
                "The notifier {} lies in this repository, where an agent can change it. Use one outside.",
                file.display()
            );
        }
        Ok(Self { notifier, file })
    }

    pub(super) fn tell(&self, notice: &Notice<'_>) -> Result<()> {
        // In a repository, a script's interpreter might load that repository's files.
        let process = Process::new(&self.file, Path::new("/")).timeout(DEFAULT_TIMEOUT);
        let process = match self.notifier {
            Notifier::Desktop(_) if cfg!(target_os = "macos") => process.args(for_osascript(notice)),
            Notifier::Desktop(_) => process.args(for_notify_send(notice)),
            Notifier::Command(NotifyCommand { args, timeout_ms, .. }) => {
                let mut event = json::value(notice);
                secrets::redact_json(&mut event);
                let input = fs::holding(format!("{event}\n").as_bytes())?;
                process.args(args).input(input).timeout(timeout_ms.map_or(DEFAULT_TIMEOUT, Duration::from_millis))
            }
        };
        let finished = process.run()?;
        if finished.success() {
            return Ok(());
        }
        let ending =
            format!("{} {}. {}", self.file.display(), finished.describe_ending(), text::tail(&finished.tail(), 3));
        Err(Code::ProcessFailed.error(ending.trim_end()))
    }
}

fn require_users_own_config(repo: Option<&Repo>) -> Result<()> {
    let dir = env::user_dir()?;
    let file = dir.join(config::FILE);
    // Someone may well keep their usual config in a repository of dotfiles.
    let is_usual = env::home().is_ok_and(|home| home.join(env::FOLDER) == dir);
    let is_in_another = !is_usual && Repo::discover(&path::real(&dir)).is_some_and(|other| !is_home(&other));
    if dir.is_relative() || is_in_another || repo.is_some_and(|repo| holds(repo, &file)) {
        bail!(
            ConfigInvalid,
            "{} lies in a repository that agents can write, so its `notify` command is not run here. Use `\"notify\": \
             \"desktop\"`, or set AGENT_OPS_HOME to the full path of a folder outside every repository.",
            file.display()
        );
    }
    Ok(())
}

fn is_home(repo: &Repo) -> bool {
    env::home().is_ok_and(|home| path::real(&home) == repo.root())
}

/// Whether the file, or a link that stands in its place, lies in the repository's main checkout or the current one.
fn holds(repo: &Repo, file: &Path) -> bool {
    let places = [path::real(file), path::real(file.parent().unwrap_or(file))];
    places.iter().any(|place| place.starts_with(repo.root()) || place.starts_with(&repo.checkout))
}

/// The text is an argument of the script, and no part of it.
fn for_osascript(notice: &Notice<'_>) -> Vec<String> {
    const SCRIPT: &str = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
    // The title starts with our name, so it ends the options.
    ["-e", SCRIPT, &notice.title, &notice.message].map(str::to_owned).into()
}

/// `notify-send` reads backslashes in the body as escapes, and the desktop reads the body as markup.
fn for_notify_send(notice: &Notice<'_>) -> Vec<String> {
    let body = quick_xml::escape::partial_escape(notice.message.as_str()).replace('\\', "\\\\");
    ["--app-name=agent-ops", "--", &notice.title, &body].map(str::to_owned).into()
}
