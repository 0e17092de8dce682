//! The record of refusals and waivers: one JSON object a line, redacted, rotated by size.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::fs::{self, MIB};

const ROTATE_AT: u64 = MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Denied,
    Asked,
    /// A security exception applied.
    Waived,
    /// A person's permit was used.
    AllowedOnce,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub time: jiff::Timestamp,
    pub decision: Decision,
    pub session_id: String,
    pub harness: String,
    pub rule_ids: Vec<String>,
    /// The command, or what a file tool would do. Redacted and cut short.
    pub call: String,
    pub dir: String,
    /// Identifies the exact call in that directory; it starts with the refusal's short code.
    pub digest: String,
}

pub struct Log {
    current: PathBuf,
    previous: PathBuf,
}

impl Log {
    pub fn in_state(state_dir: &Path) -> Self {
        Self { current: state_dir.join("policy.log"), previous: state_dir.join("policy.log.1") }
    }

    pub fn append(&self, record: &Record) -> Result<()> {
        if self.current.metadata().is_ok_and(|file| file.len() > ROTATE_AT) {
            // Another hook may have rotated it just now.
            let _ = std::fs::rename(&self.current, &self.previous);
        }
        // One write in append mode, so that the lines of concurrent hooks do not mix.
        let line = format!("{}\n", crate::text::json::value(record));
        let file = File::options().create(true).append(true).mode(0o600).open(&self.current);
        file.and_then(|mut file| file.write_all(line.as_bytes())).map_err(Error::io("write", &self.current))
    }

    /// Oldest first. A line cut short by a crash is left out.
    pub fn records(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for file in [&self.previous, &self.current] {
            let bytes = fs::read(file, 16 * MIB)?.unwrap_or_default();
            records.extend(
                bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Record>(line).ok()),
            );
        }
        Ok(records)
    }
}
