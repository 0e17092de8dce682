//! Taking turns between processes.

use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use crate::error::{Error, Result};

/// A lock, freed on drop and when its holder dies.
#[derive(Debug)]
pub(crate) struct Lock {
    file: File,
}

impl From<Lock> for File {
    fn from(lock: Lock) -> Self {
        lock.file
    }
}

impl Lock {
    pub(crate) fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// The lock on `path`, if the process that started this one handed it over as its input.
    pub(crate) fn from_stdin(path: &Path) -> Option<Self> {
        let file = File::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
        let given = file.metadata().ok()?;
        let wanted = path.metadata().ok()?;
        let is_that_file = given.dev() == wanted.dev() && given.ino() == wanted.ino();
        (is_that_file && file.try_lock().is_ok()).then_some(Self { file })
    }

    fn open(path: &Path) -> Result<File> {
        let open = if path.is_dir() {
            File::open(path)
        } else {
            File::options().create(true).append(true).mode(0o600).open(path)
        };
        open.map_err(Error::io("lock", path))
    }

    /// `None` if another holds it.
    pub(crate) fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io("lock", path)(error)),
        }
    }

    /// Waits only for whoever holds it alone, and keeps only those out.
    pub(crate) fn share(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock_shared().map_err(Error::io("lock", path))?;
        Ok(Self { file })
    }

    /// Locks a folder, or a file that is made if need be. `waiting` is called once if another process holds it.
    pub(crate) fn acquire(path: &Path, waiting: impl FnOnce()) -> Result<Self> {
        if let Some(lock) = Self::try_acquire(path)? {
            return Ok(lock);
        }
        waiting();
        let file = Self::open(path)?;
        file.lock().map_err(Error::io("lock", path))?;
        Ok(Self { file })
    }
}
