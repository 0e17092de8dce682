//! Whether writing a whole file replaces a secret one.

use std::collections::HashSet;
use std::path::Path;

use super::access::Access;
use crate::fs;
use crate::text::secret_files::is_secret;

/// What it means to write `text` as all of a file. Other files than secret ones are rewritten all day, and that is a
/// plain write.
pub(crate) fn access(path: &Path, text: &str, home: &Path) -> Access {
    if is_secret(path, home, false) && !keeps_every_line(path, text) { Access::Replace } else { Access::Write }
}

fn keeps_every_line(path: &Path, text: &str) -> bool {
    // Opening a named pipe would wait for its writer.
    if !path.is_file() {
        return false;
    }
    let Ok(Some(old)) = fs::read_text(path, fs::MIB) else { return false };
    let new: HashSet<&str> = text.lines().map(str::trim).collect();
    old.lines().map(str::trim).all(|line| line.is_empty() || new.contains(line))
}
