//! A log of lines that keeps its current file and the one before.

use std::path::PathBuf;

use super::files::{self, MIB};
use super::lock::Lock;
use crate::error::Result;

const ROTATE_AT: u64 = MIB;

pub(crate) struct Rotating {
    current: PathBuf,
    previous: PathBuf,
}

impl Rotating {
    pub(crate) fn at(current: PathBuf) -> Self {
        Self { previous: current.with_added_extension("1"), current }
    }

    pub(crate) fn append(&self, line: &str) -> Result<()> {
        // Asked again under the lock: a second rotation would put a few lines in place of the full file.
        if self.is_full()
            && let Ok(Some(_turn)) = Lock::try_acquire(&self.current)
            && self.is_full()
        {
            let _ = std::fs::rename(&self.current, &self.previous);
        }
        files::append(&self.current, &format!("{line}\n"))
    }

    fn is_full(&self) -> bool {
        self.current.metadata().is_ok_and(|file| file.len() > ROTATE_AT)
    }

    /// All that is kept, oldest first.
    pub(crate) fn read(&self) -> Result<String> {
        let mut bytes = files::read(&self.previous, 16 * MIB)?.unwrap_or_default();
        bytes.extend(files::read(&self.current, 16 * MIB)?.unwrap_or_default());
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
