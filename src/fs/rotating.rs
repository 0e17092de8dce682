//! A log of lines that keeps its current file and the one before.

use std::path::PathBuf;

use super::{Lock, MIB};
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
        let is_full = || self.current.metadata().is_ok_and(|file| file.len() > ROTATE_AT);
        // Asked again under the lock: a second rotation would put a few lines in place of the full file.
        if is_full()
            && let Ok(Some(_turn)) = Lock::try_acquire(&self.current)
            && is_full()
        {
            let _ = std::fs::rename(&self.current, &self.previous);
        }
        super::append(&self.current, &format!("{line}\n"))
    }

    /// All that is kept, oldest first.
    pub(crate) fn read(&self) -> Result<String> {
        let [old, new] = [&self.previous, &self.current].map(|file| super::read(file, 16 * MIB));
        Ok(String::from_utf8_lossy(&[old?.unwrap_or_default(), new?.unwrap_or_default()].concat()).into_owned())
    }
}
