//! Where one repository's history lies, and how its records are read and written.
//!
//! ```text
//! ~/.agent-ops/history/REPOSITORY/v1/
//!   objects/   each saved content, under its hash
//!   steps/     one file for each step, under its number
//!   open/      for each writer, the look from before the call that is running
//!   tails/     looks that wait for a post-tool event which may never come
//!   looks/     the last look at each place, so that unchanged files are not read again
//!   sessions/  when each session began, and what it has been told
//!   tally      the last step's number, and the size
//!   about      the repository's path, and how long to keep all this
//! ```
//!
//! Every file appears in one step. Nothing is flushed to the disk, which would cost more than the whole call: a copy is
//! checked against its hash when it is used. Whoever saves holds the folder's lock shared, and whoever deletes copies
//! holds it alone.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::name::Name;
use super::step::{Step, StepId};
use crate::config::{Config, HistorySettings};
use crate::error::{Code, Error, Result, bail};
use crate::fs::{self, Lock, Mode, path};
use crate::git::Repo;
use crate::{env, project};

/// A later format gets a folder of its own, so that no release deletes what it cannot read.
const FORMAT: &str = "v1";
const WITHOUT_REPOSITORY: &str = "none";
const MAX_RECORD_BYTES: u64 = 1024 * fs::MIB;
/// The tally is rewritten in place, so it always has this length.
const TALLY_BYTES: usize = 256;

/// The history of one repository, or of all that happens outside any.
pub(crate) struct History {
    pub(super) dir: PathBuf,
    /// What [`Name`]s are relative to.
    pub(super) root: PathBuf,
    pub(super) repo: Option<Repo>,
    pub(super) settings: HistorySettings,
    /// Whether each session has worktrees of its own.
    pub(super) isolates: bool,
    /// `worktree.root`, where that is set.
    pub(super) worktrees_root: Option<PathBuf>,
    /// Whether it was found in the home folder, and not by the repository that is here.
    is_of_another_place: bool,
}

/// What each call needs to know of the whole history. All of it can be counted again.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tally {
    pub last_step: StepId,
    pub bytes: u64,
    /// The part of `bytes` that is the last copy of something deleted. Files that still exist do not displace it.
    pub reserved: u64,
    pub collected_at: Timestamp,
}

/// Lets a history be found, and cleared away, after its repository has gone.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct About {
    pub root: Name,
    pub keep_days: u32,
}

impl History {
    /// It need not exist yet.
    pub(crate) fn of(repo: Option<&Repo>, config: &Config) -> Result<Self> {
        let id = match repo {
            Some(repo) => project::identity(repo)?,
            None => WITHOUT_REPOSITORY.to_owned(),
        };
        Ok(Self {
            dir: env::history_dir()?.join(id).join(FORMAT),
            root: repo.map_or(Path::new("/"), Repo::root).to_owned(),
            repo: repo.cloned(),
            settings: config.features.history.clone(),
            isolates: config.isolates(),
            worktrees_root: repo.and_then(|repo| config.worktree.chosen_root(repo.root())),
            is_of_another_place: false,
        })
    }

    /// Every history of this user, with the default settings.
    pub(crate) fn all() -> Vec<Self> {
        Self::all_with(Path::new("about"))
    }

    /// Those that hold this file.
    pub(super) fn all_with(file: &Path) -> Vec<Self> {
        let folders = env::history_dir().map(|dir| files_in(&dir)).unwrap_or_default();
        let dirs = folders.into_iter().map(|folder| folder.join(FORMAT));
        dirs.filter(|dir| dir.join(file).exists()).filter_map(Self::stored_in).collect()
    }

    fn stored_in(dir: PathBuf) -> Option<Self> {
        let about: About = read_json(&dir.join("about")).ok()??;
        Some(Self {
            dir,
            root: about.root.as_path().to_owned(),
            repo: None,
            settings: HistorySettings { keep_days: about.keep_days, ..HistorySettings::default() },
            isolates: false,
            worktrees_root: None,
            is_of_another_place: true,
        })
    }

    /// The name of its folder.
    pub(crate) fn id(&self) -> String {
        self.folder().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The command that takes a step of this history back.
    pub(crate) fn undo_command(&self, step: StepId) -> String {
        let choice = if self.is_of_another_place { format!(" --id {}", self.id()) } else { String::new() };
        format!("agent-ops undo {step}{choice}")
    }

    /// The other histories that know of this place: from before it was a repository, or of one that lay here.
    pub(crate) fn predecessors(&self, here: &Path) -> Vec<Self> {
        let mut others = Self::all();
        others.retain(|other| other.dir != self.dir && other.has_records());
        others.retain(|other| match other.repository() {
            Some(root) => here.starts_with(root) && (self.repo.is_none() || root == self.root),
            None => other.steps().any(|step| step.touches(&other.name(&self.root))),
        });
        others.sort_by_key(|other| (other.root.clone(), other.tally().collected_at));
        others
    }

    /// With `.git` goes the repository's identity. If nothing is recorded for the one here, its predecessor stands in.
    #[must_use]
    pub(crate) fn or_predecessor(self, here: &Path) -> Self {
        if self.repo.is_some() && self.has_records() {
            return self;
        }
        self.predecessors(here).pop().unwrap_or(self)
    }

    fn has_records(&self) -> bool {
        ["steps", "open"].iter().any(|folder| !files_in(&self.dir.join(folder)).is_empty())
    }

    /// The folder that holds all of it.
    pub(crate) fn folder(&self) -> &Path {
        self.dir.parent().unwrap_or(&self.dir)
    }

    /// The main checkout. `None` for the history of all that is outside repositories.
    pub(crate) fn repository(&self) -> Option<&Path> {
        self.root.parent().map(|_| self.root.as_path())
    }

    pub(crate) fn exists(&self) -> bool {
        self.dir.is_dir()
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.dir
            .ancestors()
            .find(|folder| folder.exists())
            .is_some_and(|folder| folder.is_dir() && fs::is_writable(folder))
    }

    pub(crate) fn size(&self) -> u64 {
        let files = walkdir::WalkDir::new(&self.dir).into_iter().flatten();
        files.filter_map(|file| file.metadata().ok()).filter(walkdir::Metadata::is_file).map(|file| file.len()).sum()
    }

    /// `path` is absolute, and only its last name may be a link.
    pub(crate) fn name(&self, path: &Path) -> Name {
        Name::below(&self.root, path)
    }

    /// The name of the entry that an absolute path leads to. A link at its end is not followed.
    pub(crate) fn name_of_entry(&self, written: &Path) -> Name {
        match (written.parent(), written.file_name()) {
            (Some(parent), Some(last)) => self.name(&path::real(parent).join(last)),
            _ => self.name(&path::real(written)),
        }
    }

    pub(crate) fn path(&self, name: &Name) -> PathBuf {
        if *name == Name::default() { self.root.clone() } else { self.root.join(name.as_path()) }
    }

    /// The checkout around a folder, or the folder itself where there is none.
    pub(crate) fn place_of(&self, dir: &Path) -> Name {
        self.name(&Repo::discover(dir).map_or_else(|| path::real(dir), |repo| repo.checkout))
    }

    /// Makes the history if need be, and keeps its copies from being deleted.
    pub(super) fn lock_for_saving(&self) -> Result<Lock> {
        if !self.dir.join("about").exists() {
            self.write_about()?;
        }
        Lock::share(&self.dir)
    }

    pub(super) fn lock_for_deleting(&self) -> Result<Lock> {
        Lock::acquire(&self.dir, || {})
    }

    pub(super) fn write_about(&self) -> Result<()> {
        let about = About { root: Name::verbatim(self.root.clone()), keep_days: self.settings.keep_days };
        write(&self.dir.join("about"), &to_json(&about))
    }

    pub(super) fn tally(&self) -> Tally {
        let stored = File::open(self.dir.join("tally")).ok().and_then(|file| read_tally(&file));
        stored.unwrap_or_else(|| self.recount())
    }

    pub(super) fn update_tally(&self, change: impl FnOnce(&mut Tally)) -> Result<Tally> {
        let path = self.dir.join("tally");
        let opened = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(&path);
        let file = opened.map_err(Error::io("write", &path))?;
        file.lock().map_err(Error::io("lock", &path))?;
        let mut tally = read_tally(&file).unwrap_or_else(|| self.recount());
        change(&mut tally);
        let mut bytes = to_json(&tally);
        bytes.resize(TALLY_BYTES, b' ');
        file.write_all_at(&bytes, 0).map_err(Error::io("write", &path))?;
        Ok(tally)
    }

    fn recount(&self) -> Tally {
        Tally { last_step: self.step_ids().pop().unwrap_or(0), bytes: self.size(), ..Tally::default() }
    }

    pub(super) fn step_file(&self, id: StepId) -> PathBuf {
        self.dir.join("steps").join(id.to_string())
    }

    /// Oldest first.
    pub(super) fn step_ids(&self) -> Vec<StepId> {
        let files = files_in(&self.dir.join("steps"));
        let mut ids: Vec<StepId> = files.iter().filter_map(|file| file.file_name()?.to_str()?.parse().ok()).collect();
        ids.sort_unstable();
        ids
    }

    fn read_step(&self, id: StepId) -> Result<Option<Step>> {
        Ok(read_json(&self.step_file(id))?.map(|step| Step { id, ..step }))
    }

    pub(crate) fn step(&self, id: StepId) -> Result<Step> {
        match self.read_step(id)? {
            Some(step) => Ok(step),
            None => bail!(StepNotFound, "The history has no step {id}. `agent-ops history` lists those that it has."),
        }
    }

    /// Newest first. A damaged one is passed over.
    pub(crate) fn steps(&self) -> impl Iterator<Item = Step> {
        self.step_ids().into_iter().rev().filter_map(|id| self.read_step(id).ok().flatten())
    }

    /// The steps that ended after that one, oldest first.
    pub(super) fn steps_after(&self, id: StepId) -> Vec<Step> {
        (id + 1..=self.tally().last_step).filter_map(|id| self.read_step(id).ok().flatten()).collect()
    }

    /// The steps whose records cannot be read.
    pub(crate) fn damaged_steps(&self) -> Vec<StepId> {
        self.step_ids().into_iter().filter(|id| self.read_step(*id).is_err()).collect()
    }

    /// Stores a step under the next number, which it is given.
    pub(super) fn add_step(&self, step: &mut Step) -> Result<()> {
        let bytes = to_json(step);
        let file = unfinished_file(&self.dir.join("steps"), &bytes)?;
        let mut stored = Ok(());
        // Under the tally's lock, so that a number is never counted before its step can be read.
        self.update_tally(|tally| {
            step.id = tally.last_step + 1;
            while self.step_file(step.id).exists() {
                step.id += 1;
            }
            stored = persist(file, &self.step_file(step.id));
            tally.last_step = step.id;
            tally.bytes += bytes.len() as u64;
        })?;
        stored
    }

    pub(super) fn rewrite_step(&self, step: &Step) -> Result<()> {
        write(&self.step_file(step.id), &to_json(step))
    }
}

fn read_tally(file: &File) -> Option<Tally> {
    let mut bytes = [0; TALLY_BYTES];
    file.read_exact_at(&mut bytes, 0).ok()?;
    serde_json::from_slice(&bytes).ok()
}

/// Nothing, if the folder cannot be read.
pub(super) fn files_in(dir: &Path) -> Vec<PathBuf> {
    fs::items_of(dir).collect()
}

pub(super) fn to_json(record: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(record).expect("records have only text as keys")
}

pub(super) fn damaged(file: &Path, cause: &serde_json::Error) -> Error {
    Code::HistoryDamaged.error(format!(
        "{} is damaged ({cause}), so that step cannot be undone. The rest of the history still works.",
        file.display()
    ))
}

pub(super) fn read_json<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let Some(bytes) = fs::read(file, MAX_RECORD_BYTES)? else { return Ok(None) };
    serde_json::from_slice(&bytes).map(Some).map_err(|cause| damaged(file, &cause))
}

/// A private file that goes again unless it is persisted. Its folder is made if need be.
pub(super) fn unfinished_file(dir: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let mut made = fs::unfinished_in(dir);
    if made.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::NotFound) {
        fs::create_dirs(dir, Mode::Private)?;
        made = fs::unfinished_in(dir);
    }
    let mut file = made.map_err(Error::io("write in", dir))?;
    file.write_all(bytes).map_err(Error::io("write in", dir))?;
    Ok(file)
}

pub(super) fn persist(file: NamedTempFile, path: &Path) -> Result<()> {
    file.persist(path).map(drop).map_err(|fault| Error::io("write", path)(fault.error))
}

pub(super) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    persist(unfinished_file(path.parent().unwrap_or(path), bytes)?, path)
}
