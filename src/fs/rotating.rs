//! A log of lines that keeps its current file and the one before.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use super::MIB;
use crate::error::{Error, Result};

const ROTATE_AT: u64 = MIB;

pub struct Rotating {
    current: PathBuf,
    previous: PathBuf,
}

impl Rotating {
    pub fn at(current: PathBuf) -> Self {
        Self { previous: current.with_added_extension("1"), current }
    }

    pub fn append(&self, line: &str) -> Result<()> {
        if self.current.metadata().is_ok_and(|file| file.len() > ROTATE_AT) {
            // Another process may have rotated it just now.
            let _ = std::fs::rename(&self.current, &self.previous);
        }
        // One write in append mode, so that the lines of concurrent processes do not mix.
        let file = File::options().create(true).append(true).mode(0o600).open(&self.current);
        file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()))
            .map_err(Error::io("write", &self.current))
    }

    /// All that is kept, oldest first.
    pub fn read(&self) -> Result<String> {
        let [old, new] = [&self.previous, &self.current].map(|file| super::read(file, 16 * MIB));
        Ok(String::from_utf8_lossy(&[old?.unwrap_or_default(), new?.unwrap_or_default()].concat()).into_owned())
    }
}
