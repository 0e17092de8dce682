//! Keeps the whole output of each run, redacted, for as long as there is room.

use std::path::{Path, PathBuf};

use crate::fs::{self, Stamp};
use crate::model::VerifierId;
use crate::text::secrets;

/// In the state.
const FOLDER: &str = "outputs";
/// Of a longer output, the start and the end are kept.
const MAX_FILE_BYTES: usize = 4 * 1024 * 1024;
const MAX_FOLDER_BYTES: u64 = 64 * fs::MIB;
const MAX_FILES: usize = 200;

/// Returns the file. A failure to write it changes no result.
pub(super) fn keep(state: &Path, verifier: &VerifierId, output: &str) -> Option<PathBuf> {
    let folder = state.join(FOLDER);
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f");
    let file = folder.join(format!("{time}-{verifier}.log"));
    // Redacted first, since a cut could split a secret.
    fs::write_cache(&file, bounded(&secrets::redact(output)).as_bytes());
    remove_oldest(&folder);
    file.exists().then_some(file)
}

fn bounded(output: &str) -> String {
    if output.len() <= MAX_FILE_BYTES {
        return format!("{output}\n");
    }
    let head = &output[..output.floor_char_boundary(MAX_FILE_BYTES / 2)];
    let tail = &output[output.ceil_char_boundary(output.len() - MAX_FILE_BYTES / 2)..];
    format!("{head}\n[{} bytes left out]\n{tail}\n", output.len() - head.len() - tail.len())
}

fn remove_oldest(folder: &Path) {
    let mut files: Vec<_> = fs::items_of(folder).collect();
    // Their names begin with the time.
    files.sort();
    let mut bytes = 0;
    for (newer_files, file) in files.iter().rev().enumerate() {
        bytes += Stamp::of(file).map_or(0, Stamp::size);
        if newer_files >= MAX_FILES || bytes > MAX_FOLDER_BYTES {
            let _ = fs::remove(file);
        }
    }
}
