//! Whether writing a whole file, or editing all of it away, replaces a secret one.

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

/// Whether an edit takes every line out of a secret file, and does more than give them new values.
pub(crate) fn is_emptied_by_edit(path: &Path, removed: &str, added: &str, home: &Path) -> bool {
    if removed.is_empty() || !is_secret(path, home, false) {
        return false;
    }
    let Some(old) = text_of(path) else { return false };
    let old: Vec<_> = settings(&old).collect();
    let removed: HashSet<_> = settings(removed).collect();
    let names_added: HashSet<_> = added.lines().map(name_in).collect();
    let is_one_change = old.len() == 1 && settings(added).next().is_some();
    !is_one_change
        && old.iter().all(|line| removed.contains(line))
        && old.iter().any(|line| !names_added.contains(name_in(line)))
}

/// The lines that are neither blank nor comments.
fn settings(text: &str) -> impl Iterator<Item = &str> {
    crate::text::without_bom(text).lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn name_in(line: &str) -> &str {
    let line = line.trim_start_matches(['#', ' ', '\t']).trim_start_matches("export ");
    line.split(['=', ':']).next().unwrap_or(line).trim()
}

fn keeps_every_line(path: &Path, text: &str) -> bool {
    let Some(old) = text_of(path) else { return false };
    let new: HashSet<&str> = text.lines().map(str::trim).collect();
    old.lines().map(str::trim).all(|line| line.is_empty() || new.contains(line))
}

fn text_of(path: &Path) -> Option<String> {
    // Opening a named pipe would wait for its writer.
    if path.is_file() { fs::read_text(path, fs::MIB).ok()? } else { None }
}
