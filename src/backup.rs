//! Keeps a copy of the store where `git clean` does not reach, and brings it back.
//!
//! The store lies in the checkout, because that is all that a sandbox can write. Each process that has used it brings the
//! copy up to date as it ends, if it can write the home folder. Hooks always can, so they catch up for those that could not.
//! A store that is missing, empty or damaged is replaced by the copy when it is next opened. A damaged one is never copied.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::fs::{self, Lock, Mode, Stamp};
use crate::store::{self, Store};
use crate::{config, env};

/// Holds a folder for each repository, below `~/.agent-ops/`.
pub(crate) const REPOSITORIES: &str = "repositories";
/// In a repository's folder there.
pub(crate) const FOLDER: &str = "backup";
/// In the state: the stamp that the store had when it was last found sound.
const CHECKED: &str = "store.checked";
/// Beside the copy: the stamp that the store had when it was copied.
const SAVED: &str = "store.saved";
/// Beside the copy: where its repository was.
const ROOT: &str = "root";
const REPORTS: &str = "reviews";
/// Beside the copy: the personal config, after it was lost together with the store.
const LOST_CONFIG: &str = "lost-config.local.json";

/// Where one repository's records are, and where their copies go.
#[derive(Clone)]
pub(crate) struct Backup {
    /// Of the repository.
    pub root: PathBuf,
    pub state: PathBuf,
    /// The `.agent-ops` folder, with the review reports and the personal config.
    pub records: PathBuf,
    /// Outside the checkout.
    pub copies: PathBuf,
}

/// An open store, which is backed up when this is dropped.
pub(crate) struct BackedUpStore {
    pub store: Store,
    /// Absent where there is no home folder.
    backup: Option<Backup>,
}

impl BackedUpStore {
    pub(crate) fn open(state: &Path, backup: Option<Backup>) -> Result<Self> {
        if let Some(backup) = backup.as_ref().filter(|backup| backup.needs_restoring()) {
            backup.restore()?;
        }
        Ok(Self { store: Store::open(state)?, backup })
    }
}

impl Drop for BackedUpStore {
    fn drop(&mut self) {
        if let Some(backup) = &self.backup {
            // In a sandbox this fails, and the next hook does it. `doctor` says if nobody can.
            let _ = backup.save(&self.store);
        }
    }
}

impl Backup {
    fn store_file(&self) -> PathBuf {
        self.state.join(store::FILE)
    }

    pub(crate) fn exists(&self) -> bool {
        !self.stores().is_empty()
    }

    /// Whether the store has changed since it was copied. It costs a `stat` and a small read.
    pub(crate) fn is_behind(&self) -> bool {
        Stamp::of(&self.store_file()).is_some_and(|stamp| !is_noted(&self.copies.join(SAVED), stamp))
    }

    /// The copy of a personal config that is no longer in its place.
    pub(crate) fn lost_personal_config(&self) -> Option<PathBuf> {
        let copy = self.copies.join(LOST_CONFIG);
        (copy.exists() && !self.records.join(config::LOCAL_FILE).exists()).then_some(copy)
    }

    fn needs_restoring(&self) -> bool {
        self.stamp_if_sound().is_none()
    }

    /// `None` for a store that is missing, empty or damaged.
    fn stamp_if_sound(&self) -> Option<Stamp> {
        Stamp::of(&self.store_file()).filter(|&stamp| stamp.size() > 0 && self.is_sound(stamp))
    }

    /// Reads the whole store, but only if it has changed since that was last done.
    fn is_sound(&self, stamp: Stamp) -> bool {
        let note = self.state.join(CHECKED);
        if is_noted(&note, stamp) {
            return true;
        }
        let is_sound = !Store::is_damaged(&self.store_file());
        if is_sound {
            fs::write_cache(&note, stamp.to_string().as_bytes());
        }
        is_sound
    }

    pub(crate) fn save(&self, store: &Store) -> Result<()> {
        // A write in the same tick of the clock leaves the stamp as it was.
        if !store.was_written() && !self.is_behind() {
            return Ok(());
        }
        fs::create_dirs(&self.copies, Mode::Private)?;
        let _turn = Lock::acquire(&self.copies, || {})?;
        let Some(stamp) = self.stamp_if_sound() else { return Ok(()) };
        self.save_store(store)?;
        copy_new_files(&self.records.join(REPORTS), &self.copies.join(REPORTS))?;
        self.save_personal_config()?;
        self.note_root();
        fs::write_cache(&self.copies.join(SAVED), stamp.to_string().as_bytes());
        Ok(())
    }

    fn note_root(&self) {
        if noted_root(&self.copies).as_ref() != Some(&self.root) {
            fs::write_cache(&self.copies.join(ROOT), self.root.as_os_str().as_bytes());
        }
    }

    fn save_store(&self, store: &Store) -> Result<()> {
        let copy = self.copies.join(format!("store-{}.db", store.identity()?));
        if store.copy_to(&copy).is_ok() {
            return Ok(());
        }
        // SQLite will not write over a file that it cannot read.
        if Store::is_damaged(&copy) {
            fs::remove(&copy)?;
        }
        store.copy_to(&copy)
    }

    fn save_personal_config(&self) -> Result<()> {
        let copy = self.copies.join(config::LOCAL_FILE);
        match fs::read(&self.records.join(config::LOCAL_FILE), fs::MIB)? {
            Some(personal) => fs::write_cache(&copy, &personal),
            None => fs::remove(&copy)?,
        }
        Ok(())
    }

    /// The copies, newest first. There are several only if a store was once started afresh beside its copy.
    fn stores(&self) -> Vec<PathBuf> {
        let files = fs::items_of(&self.copies);
        let mut stores: Vec<_> = files.filter(|file| file.extension().is_some_and(|kind| kind == "db")).collect();
        stores.sort_by_key(|file| std::cmp::Reverse(file.metadata().and_then(|facts| facts.modified()).ok()));
        stores
    }

    fn restore(&self) -> Result<()> {
        if !self.exists() {
            return Ok(());
        }
        let _turn = Lock::acquire(&self.copies, || {})?;
        // Another process may have done it meanwhile.
        if !self.needs_restoring() {
            return Ok(());
        }
        // Opening a copy also undoes a write to it that was cut short.
        let Some(copy) = self.stores().into_iter().find(|copy| !Store::is_damaged(copy)) else { return Ok(()) };
        let bytes = std::fs::read(&copy).map_err(Error::io("read", &copy))?;

        copy_new_files(&self.copies.join(REPORTS), &self.records.join(REPORTS))?;
        self.set_lost_personal_config_aside();
        self.replace_store(&bytes)
    }

    /// It may have been deleted on purpose, and it can change what is judged. So it is not put back, and `doctor` offers it.
    fn set_lost_personal_config_aside(&self) {
        if !self.records.join(config::LOCAL_FILE).exists() {
            let _ = std::fs::rename(self.copies.join(config::LOCAL_FILE), self.copies.join(LOST_CONFIG));
        }
    }

    fn replace_store(&self, bytes: &[u8]) -> Result<()> {
        let file = self.store_file();
        if Stamp::of(&file).is_some_and(|stamp| stamp.size() > 0) {
            // It may hold records that are newer than the copy.
            let aside = self.state.join(format!("store.damaged-{}", store::now()));
            std::fs::rename(&file, aside).map_err(Error::io("move", &file))?;
        }
        fs::remove(&file.with_extension("db-journal"))?;
        fs::write(&file, bytes, Mode::Private)
    }
}

/// The root of each repository that has a backup, as it was last seen.
pub(crate) fn repositories() -> Vec<PathBuf> {
    let folders = env::user_dir().ok().and_then(|dir| dir.join(REPOSITORIES).read_dir().ok());
    folders.into_iter().flatten().flatten().filter_map(|folder| noted_root(&folder.path().join(FOLDER))).collect()
}

fn noted_root(copies: &Path) -> Option<PathBuf> {
    Some(OsString::from_vec(fs::read(&copies.join(ROOT), fs::MIB).ok()??).into())
}

fn is_noted(note: &Path, stamp: Stamp) -> bool {
    fs::read(note, fs::MIB).is_ok_and(|noted| noted == Some(stamp.to_string().into_bytes()))
}

/// A report never changes, so one that is in both folders is left alone.
fn copy_new_files(from: &Path, to: &Path) -> Result<()> {
    for item in from.read_dir().into_iter().flatten().flatten().filter(|item| item.path().is_file()) {
        let copy = to.join(item.file_name());
        if !copy.exists()
            && let Some(bytes) = fs::read(&item.path(), 64 * fs::MIB)?
        {
            fs::write(&copy, &bytes, Mode::Private)?;
        }
    }
    Ok(())
}
