//! One repository with the config that applies to it, and its state.

use std::os::unix::fs::MetadataExt;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use once_cell::unsync::OnceCell;
use tempfile::TempDir;

use crate::backup::{self, BackedUpStore, Backup};
use crate::config::Config;
use crate::env::{self, FOLDER};
use crate::error::{Error, Result, bail};
use crate::fs::{self, Lock, Mode};
use crate::git::Repo;
use crate::model::Fingerprint;
use crate::snapshot::Snapshots;
use crate::store::Store;
use crate::text;

/// In the main checkout. It holds a folder for each job that is handed to a worker.
pub(crate) const JOBS_FOLDER: &str = "kb/reports/review-jobs";
/// The file in a job's folder that its worker writes.
pub(crate) const JOB_OUTPUT_FILE: &str = "job-output.md";

/// Starts the name of each repository's folder in the temporary folder.
pub(crate) const CHECK_COPIES_PREFIX: &str = "agent-ops-checks-";

const FINGERPRINTS_AT_ONCE: usize = 4;

pub(crate) struct Project {
    /// The checkout that the caller stands in.
    pub repo: Repo,
    pub config: Config,
    state: PathBuf,
    store: OnceCell<BackedUpStore>,
    /// For one check: the folder that holds the state and the copies. It is dropped after the store.
    scratch: Option<TempDir>,
}

impl Project {
    pub(crate) fn new(repo: Repo, config: Config) -> Self {
        Self { state: state_dir(&repo), repo, config, store: OnceCell::new(), scratch: None }
    }

    /// With an empty state that goes when this is dropped. The checkout's own state and its backup are never opened.
    ///
    /// The caller has decided that the config's commands may run.
    pub(crate) fn for_one_check(repo: Repo, config: Config) -> Result<Self> {
        let scratch = fs::scratch_dir("ci")?;
        let state = fs::path::real(scratch.path()).join("state");
        Ok(Self { repo, config, state, store: OnceCell::new(), scratch: Some(scratch) })
    }

    /// The same project, seen from its main checkout, which outlives the removal of a worktree.
    pub(crate) fn seen_from_main(&self) -> Option<Self> {
        self.seen_from(self.repo.main.as_deref()?)
    }

    pub(crate) fn seen_from(&self, checkout: &Path) -> Option<Self> {
        Some(Self::new(Repo::at(checkout)?, self.config.clone()))
    }

    pub(crate) fn is_for_one_check(&self) -> bool {
        self.scratch.is_some()
    }

    /// Where the base's checks run. It may not exist yet.
    pub(crate) fn check_copies_dir(&self) -> Result<PathBuf> {
        match &self.scratch {
            Some(scratch) => Ok(scratch.path().join("copies")),
            None => check_copies_dir(&self.repo),
        }
    }

    /// Sandboxes can write neither `.git` nor the home folder, so state lives in the main checkout.
    pub(crate) fn state_dir(&self) -> PathBuf {
        self.state.clone()
    }

    /// The state folder, made if need be.
    pub(crate) fn create_state_dir(&self) -> Result<PathBuf> {
        let dir = self.state_dir();
        fs::create_ignored_dir(&dir, Mode::Private)?;
        if !self.is_for_one_check() {
            self.repo.note_main_checkout();
        }
        Ok(dir)
    }

    /// The store, opened on first use.
    pub(crate) fn store(&self) -> Result<&Store> {
        let opened = self.store.get_or_try_init(|| {
            let backup = if self.is_for_one_check() { None } else { self.backup().ok() };
            BackedUpStore::open(&self.create_state_dir()?, backup)
        })?;
        Ok(&opened.store)
    }

    pub(crate) fn backup(&self) -> Result<Backup> {
        Ok(Backup {
            root: self.repo.root().to_owned(),
            state: self.state_dir(),
            records: self.records_dir(),
            copies: backup_dir(&self.repo)?,
        })
    }

    /// Backs up what a command in a sandbox could not.
    pub(crate) fn catch_up_backup(&self) -> Result<()> {
        let backup = self.backup()?;
        if backup.is_behind() { backup.save(self.store()?) } else { Ok(()) }
    }

    /// Whoever only looks must not make one.
    pub(crate) fn has_store(&self) -> bool {
        self.state.join(crate::store::FILE).exists() || self.backup().is_ok_and(|backup| backup.exists())
    }

    pub(crate) fn lock_file(&self, name: &str) -> PathBuf {
        self.state.join(format!("{name}.lock"))
    }

    /// Takes turns with other processes in this repository.
    pub(crate) fn lock(&self, name: &str, waiting: impl FnOnce()) -> Result<Lock> {
        self.create_state_dir()?;
        Lock::acquire(&self.lock_file(name), waiting)
    }

    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        self.create_state_dir()?;
        Lock::try_acquire(&self.lock_file(name))
    }

    pub(crate) fn is_locked(&self, name: &str) -> bool {
        Lock::is_held(&self.lock_file(name))
    }

    /// The one file of the state that an agent may write, with the `run` profile.
    pub(crate) fn goal_file(&self) -> Option<PathBuf> {
        self.config.runs().then(|| self.state.join("run-goal.md"))
    }

    /// Whether a real path is one of the few in the main checkout that any session may write: the folder for
    /// `--output`, a job's output and a run's goal. Git sees none of them.
    pub(crate) fn is_open_to_all_writers(&self, real: &Path) -> bool {
        let Ok(inside) = real.strip_prefix(self.repo.root()) else { return false };
        let is_job_output =
            inside.ends_with(JOB_OUTPUT_FILE) && inside.ancestors().nth(2) == Some(JOBS_FOLDER.as_ref());
        let is_goal = self.goal_file().is_some_and(|goal| goal == real);
        inside.starts_with(Path::new(FOLDER).join("out")) || is_job_output || is_goal
    }

    /// A folder beside the state, for files that people open.
    pub(crate) fn keepsake_dir(&self, name: &str) -> PathBuf {
        self.records_dir().join(name)
    }

    fn records_dir(&self) -> PathBuf {
        self.repo.main.as_ref().map_or_else(|| self.state_dir(), |main| main.join(FOLDER))
    }

    /// This repository's private folder below `~/.agent-ops/`, where no `git clean` reaches. It may not exist yet.
    pub(crate) fn outside_dir(&self) -> Result<PathBuf> {
        outside_dir(&self.repo)
    }

    pub(crate) fn snapshots_of<T>(&self, checkout: &Path, work: impl FnOnce(Snapshots<'_>) -> Result<T>) -> Result<T> {
        work(Snapshots::new(&open_checkout(checkout)?, &self.create_state_dir()?))
    }

    fn snapshots(&self) -> Result<Snapshots<'_>> {
        self.create_state_dir()?;
        Ok(Snapshots::new(&self.repo, &self.state))
    }

    pub(crate) fn fingerprint(&self, checkout: &Path) -> Result<Fingerprint> {
        self.snapshots_of(checkout, |snapshots| snapshots.take())
    }

    /// As [`Self::fingerprint`] for each, a few at a time: git spends much of that on one core.
    pub(crate) fn fingerprints(&self, checkouts: &[&Path]) -> Result<Vec<Fingerprint>> {
        let state = self.create_state_dir()?;
        let mut contents = Vec::new();
        for few in checkouts.chunks(FINGERPRINTS_AT_ONCE) {
            contents.extend(take_side_by_side(few, &state)?);
        }
        Ok(contents)
    }

    pub(crate) fn changed_paths(&self, old: &Fingerprint, new: &Fingerprint) -> Result<Vec<PathBuf>> {
        self.snapshots()?.changed(old, new)
    }
}

fn take_side_by_side(checkouts: &[&Path], state: &Path) -> Result<Vec<Fingerprint>> {
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for &checkout in checkouts {
            threads.push(scope.spawn(move || Snapshots::new(&open_checkout(checkout)?, state).take()));
        }
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

pub(crate) fn state_dir(repo: &Repo) -> PathBuf {
    if let Some(main) = &repo.main {
        return main.join(FOLDER).join("state");
    }
    match beside_bare(repo).map(|dir| dir.join("state")) {
        // A state that was stored beside a bare repository stays there.
        Some(state) if state.join(crate::store::FILE).exists() => state,
        _ => repo.common_dir.join("agent-ops"),
    }
}

/// Where our folder may be, for a bare repository that is named `.git`.
pub(crate) fn beside_bare(repo: &Repo) -> Option<PathBuf> {
    (repo.main.is_none() && repo.common_dir.ends_with(".git")).then(|| repo.common_dir.with_file_name(FOLDER))
}

/// For what serves only to make up for a lost state.
pub(crate) fn backup_dir(repo: &Repo) -> Result<PathBuf> {
    Ok(outside_dir(repo)?.join(backup::FOLDER))
}

/// The lasting copies for the base's checks.
pub(crate) fn check_copies_dir(repo: &Repo) -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    Ok(std::env::temp_dir().join(format!("{CHECK_COPIES_PREFIX}{user}-{}", identity(repo)?)))
}

fn outside_dir(repo: &Repo) -> Result<PathBuf> {
    Ok(env::user_dir()?.join(backup::REPOSITORIES).join(identity(repo)?))
}

/// A hash of the git directory's birth. It follows a move, and neither a copy nor a fresh clone in the same place shares it.
pub(crate) fn identity(repo: &Repo) -> Result<String> {
    let git_dir = repo.common_dir.metadata().map_err(Error::io("read", &repo.common_dir))?;
    let identity = match git_dir.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()) {
        Some(birth) => format!("{} {}", git_dir.ino(), birth.as_nanos()),
        None => format!("{} {}", git_dir.ino(), repo.common_dir.display()),
    };
    Ok(text::short_hash(identity, 16))
}

/// The checkout that a command runs in, installed or not.
pub(crate) fn current_repo() -> Result<Repo> {
    let here = env::current_dir()?;
    match Repo::discover(&here) {
        Some(repo) => Ok(repo),
        None => bail!(NotARepository, "{} is in no git repository. Change to one, or run `git init`.", here.display()),
    }
}

pub(crate) fn open_checkout(top: &Path) -> Result<Repo> {
    match Repo::at(top) {
        Some(repo) => Ok(repo),
        None => bail!(
            NotARepository,
            "{} is no longer a git checkout. If it is one of our worktrees, `agent-ops worktree resume NAME` mends it.",
            top.display()
        ),
    }
}
