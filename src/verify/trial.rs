//! Runs a verifier once to see whether it is fit for the config, and records nothing.
//!
//! It runs in a scratch copy of the checkout as that is now, with its uncommitted and ignored files. So a command that
//! rewrites or deletes files takes nothing of the user's, even if we are killed meanwhile.

use std::fs::File;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use super::isolation::Place;
use super::{neighbours, run, setup};
use crate::config::{SetupCommand, Verifier};
use crate::error::{Error, Result};
use crate::fs::{self, path};
use crate::git::Git;
use crate::ignored::{Ignored, Remade};
use crate::model::{Fingerprint, VerifyStatus};
use crate::process::Signals;
use crate::project;
use crate::snapshot::Snapshots;
use crate::text;

/// Of ignored files, beside the installed packages. More than this is likely to be data that no check reads.
const MAX_IGNORED_BYTES: u64 = 512 * fs::MIB;
const MAX_NAMED: usize = 5;

/// Why a verifier is not fit for the config.
#[derive(Debug, Serialize)]
pub(crate) struct TrialFault {
    pub cause: TrialCause,
    pub summary: String,
    /// The end of what a failed run printed.
    pub output: String,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TrialCause {
    Failed,
    NotStarted,
    /// No result would ever hold for the content that it leaves.
    ChangedContent,
}

/// Tries verifiers one after another. The caller must have a person's consent to each.
pub(crate) struct Trial<'a> {
    checkout: &'a Path,
    /// Run in each new copy.
    setup: &'a [SetupCommand],
    /// Why that failed, if it did. A check that needs no packages may pass all the same.
    setup_fault: Option<String>,
    /// It serves the next verifier too, while its content is the checkout's.
    copy: Option<TrialCopy>,
    /// So that the copy is removed after an interrupt.
    signals: Signals,
}

impl<'a> Trial<'a> {
    pub(crate) fn of(checkout: &'a Path, setup: &'a [SetupCommand]) -> Self {
        Self { checkout, setup, setup_fault: None, copy: None, signals: Signals::hold() }
    }

    /// Fails only if it is interrupted.
    pub(crate) fn fault_of(&mut self, verifier: &Verifier) -> Result<Option<TrialFault>> {
        let tried = self.run(verifier);
        self.signals.check()?;
        Ok(tried.unwrap_or_else(|error| {
            let summary = format!("could not be tried in a copy of the checkout: {}", error.message);
            Some(TrialFault { cause: TrialCause::NotStarted, summary, output: String::new() })
        }))
    }

    fn run(&mut self, verifier: &Verifier) -> Result<Option<TrialFault>> {
        let copy = self.copy.take().map_or_else(|| self.new_copy(), Ok)?;
        let before = copy.content()?;
        let evidence = run::run(verifier, &Place::in_copy(&copy.top, self.checkout))?.evidence;
        let after = copy.content()?;
        let fault = match evidence.status {
            VerifyStatus::Pass if before == after => None,
            VerifyStatus::Pass => Some((TrialCause::ChangedContent, copy.describe_change(&before, &after)?)),
            VerifyStatus::Fail => Some((TrialCause::Failed, evidence.summary)),
            VerifyStatus::Unknown => Some((TrialCause::NotStarted, evidence.summary)),
        };
        let fault = fault.map(|(cause, summary)| TrialFault {
            cause,
            summary: self.with_real_paths(&summary, &copy),
            output: self.with_real_paths(&evidence.output, &copy),
        });
        self.copy = (before == after).then_some(copy);
        Ok(fault)
    }

    pub(crate) fn setup_fault(&self) -> Option<&str> {
        self.setup_fault.as_deref()
    }

    fn new_copy(&mut self) -> Result<TrialCopy> {
        let copy = TrialCopy::of(self.checkout)?;
        let fault = setup::set_up_all(self.setup, &Place::in_copy(&copy.top, self.checkout))?;
        self.setup_fault = fault.map(|fault| self.with_real_paths(&fault, &copy));
        Ok(copy)
    }

    /// The copy will be gone when someone reads this.
    fn with_real_paths(&self, text: &str, copy: &TrialCopy) -> String {
        text.replace(&*copy.top.to_string_lossy(), &self.checkout.to_string_lossy())
    }
}

/// It goes when this is dropped.
struct TrialCopy {
    top: PathBuf,
    /// For the snapshots. The project's state does not exist before the installation.
    state: PathBuf,
    _scratch: tempfile::TempDir,
}

impl TrialCopy {
    fn of(checkout: &Path) -> Result<Self> {
        let scratch = fs::scratch_dir("clean")?;
        let top = neighbours::folder_for_copy(scratch.path(), checkout, checkout)?;
        let copy = Self { top, state: scratch.path().join("state"), _scratch: scratch };
        fs::create_dirs(&copy.state, fs::Mode::Private)?;

        let repo = project::open_checkout(checkout)?;
        let snapshots = Snapshots::new(&repo, &copy.state);
        snapshots.check_out(&snapshots.take()?, Git::at(checkout).commit("HEAD")?.as_ref(), &copy.top)?;
        if let Some(patterns) = fs::read(&repo.common_dir.join("info/exclude"), fs::MIB)? {
            fs::write(&copy.top.join(".git/info/exclude"), &patterns, fs::Mode::Private)?;
        }

        let ignored = Ignored::with_submodules(&repo)?;
        copy.bring_ignored(checkout, &ignored)?;
        copy.keep_times(checkout);
        copy.bring_installed(checkout, &ignored)?;
        copy.turn_links_inward(checkout)?;
        Ok(copy)
    }

    /// Local settings and build output, as far as there is room. What lies near the top is most likely to be needed.
    fn bring_ignored(&self, checkout: &Path, ignored: &Ignored) -> Result<()> {
        let local = ignored.unique.iter().chain(&ignored.set_up).chain(&ignored.repositories);
        let mut names: Vec<_> = local.chain(remade(ignored, Remade::Built)).collect();
        names.sort_by_key(|name| name.iter().count());
        let mut room = MAX_IGNORED_BYTES;
        for name in names {
            let source = checkout.join(name);
            if let Some(left) = room.checked_sub(size_of_tree(&source))
                && (source.is_symlink() || fs::is_readable(&source))
            {
                fs::copy_tree(&source, &self.top.join(name))?;
                room = left;
            }
        }
        Ok(())
    }

    /// Packages are copied, since bundlers refuse links out of the project. A Python environment works only where it is.
    fn bring_installed(&self, checkout: &Path, ignored: &Ignored) -> Result<()> {
        for name in remade(ignored, Remade::Installed) {
            let source = checkout.join(name);
            let place = self.top.join(name);
            if ["pyvenv.cfg", "conda-meta"].iter().any(|mark| source.join(mark).exists()) {
                fs::create_dirs(place.parent().unwrap_or(&place), fs::Mode::Shared)?;
                symlink(&source, &place).map_err(Error::io("link", &place))?;
            } else {
                fs::copy_tree(&source, &place)?;
            }
        }
        Ok(())
    }

    /// Or make would take every source for new, and might install this copy into the real Python environment.
    fn keep_times(&self, checkout: &Path) {
        for (file, name) in self.entries().filter(|(file, _)| !file.is_symlink() && file.is_file()) {
            if let Ok(time) = checkout.join(name).metadata().and_then(|original| original.modified()) {
                let _ = File::open(file).and_then(|opened| opened.set_modified(time));
            }
        }
    }

    /// A link that names a file of the checkout by its absolute path would let a command write there.
    fn turn_links_inward(&self, checkout: &Path) -> Result<()> {
        let checkout = path::real(checkout);
        for (link, name) in self.entries() {
            if let Ok(target) = link.read_link()
                && target.is_absolute()
                && let Ok(inside) = path::real(&target).strip_prefix(&checkout)
                && inside != name
            {
                fs::remove(&link)?;
                symlink(self.top.join(inside), &link).map_err(Error::io("link", &link))?;
            }
        }
        Ok(())
    }

    /// Each path in the copy, with its name below the top.
    fn entries(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let entries = WalkDir::new(&self.top).into_iter().filter_entry(|entry| entry.file_name() != ".git").flatten();
        entries
            .filter_map(|entry| Some((entry.path().to_owned(), entry.path().strip_prefix(&self.top).ok()?.to_owned())))
    }

    fn content(&self) -> Result<Fingerprint> {
        Snapshots::new(&project::open_checkout(&self.top)?, &self.state).take()
    }

    fn describe_change(&self, before: &Fingerprint, after: &Fingerprint) -> Result<String> {
        let paths = Snapshots::new(&project::open_checkout(&self.top)?, &self.state).changed(before, after)?;
        let mut names: Vec<_> = paths.iter().take(MAX_NAMED).map(|path| text::quote_path(path)).collect();
        if paths.is_empty() {
            names.push("a nested repository".into());
        } else if paths.len() > MAX_NAMED {
            names.push(format!("and {} more", paths.len() - MAX_NAMED));
        }
        Ok(format!("changed files that git does not ignore ({})", names.join(", ")))
    }
}

fn remade(ignored: &Ignored, how: Remade) -> impl Iterator<Item = &PathBuf> {
    ignored.remade.iter().filter(move |(_, remade)| *remade == how).map(|(name, _)| name)
}

fn size_of_tree(top: &Path) -> u64 {
    let entries = WalkDir::new(top).follow_root_links(false).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|found| found.len()).sum()
}
