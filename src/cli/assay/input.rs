//! Reads what a command line names: a file, stdin or a partition.

use std::io::Read;
use std::path::Path;

use crate::assay::KnowledgeBase;
use crate::cli::terminal;
use crate::error::{Code, Error, Result};
use crate::{fs, text};

pub(super) const MAX_BYTES: u64 = 1024 * fs::MIB;

pub(super) fn partition(kb: &KnowledgeBase, name: Option<&str>) -> Result<Option<String>> {
    name.map(|name| kb.partitions.named(name, &terminal::narrate)).transpose()
}

/// A file's bytes, or those of stdin for `-`.
pub(super) fn bytes(file: &Path) -> Result<Vec<u8>> {
    if file == Path::new("-") {
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_BYTES).read_to_end(&mut bytes).map_err(Error::io("read", Path::new("stdin")))?;
        return Ok(bytes);
    }
    fs::read(file, MAX_BYTES)?.ok_or_else(|| {
        Code::AssayInvalid.error(format!("{} does not exist. Name a file, or `-` for stdin.", file.display()))
    })
}

/// `expected` says what the JSON should have been.
pub(super) fn json<T: serde::de::DeserializeOwned>(file: &Path, expected: &str) -> Result<T> {
    let bytes = bytes(file)?;
    serde_json::from_slice(bytes.strip_prefix(text::BOM.as_bytes()).unwrap_or(&bytes))
        .map_err(|fault| Code::AssayInvalid.error(format!("The input cannot be used: {fault}. Give {expected}.")))
}
