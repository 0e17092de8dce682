//! Splits git's patches by file.

use std::path::PathBuf;

/// The changed lines of one file.
#[derive(Debug, Default)]
pub struct FileDiff {
    pub path: String,
    pub deleted: bool,
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

pub(super) fn parse(unified: &str) -> Vec<FileDiff> {
    let (mut files, mut in_hunk) = (Vec::<FileDiff>::new(), false);
    for line in unified.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            let path = names
                .rsplit_once(" b/")
                .or_else(|| names.rsplit_once(" \"b/"))
                .map_or(names, |(_, new)| new.trim_end_matches('"'));
            files.push(FileDiff { path: path.to_owned(), ..FileDiff::default() });
            in_hunk = false;
        } else if let Some(file) = files.last_mut() {
            match line.split_at_checked(1) {
                Some(("@", _)) => in_hunk = true,
                Some(("+", text)) if in_hunk => file.added.push(text.to_owned()),
                Some(("-", text)) if in_hunk => file.removed.push(text.to_owned()),
                _ => file.deleted |= line.starts_with("deleted file mode"),
            }
        }
    }
    files
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Text,
    Binary,
    /// The commit of a submodule or a nested repository.
    Gitlink,
}

#[derive(Debug)]
pub struct Change {
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// Empty unless it is text.
    pub patch: String,
}

/// Pairs the records of `--raw -z` with the patches of the same diff.
pub(super) fn changes(listing: &[PathBuf], unified: &[u8]) -> Vec<Change> {
    let starts = memchr::memmem::find_iter(unified, b"\ndiff --git ").map(|at| at + 1);
    let bounds: Vec<_> = [0].into_iter().chain(starts).chain([unified.len()]).collect();
    let mut bounds = bounds.into_iter().peekable();
    let change = |record: &[PathBuf]| {
        let modes = record[0].to_string_lossy();
        // A change of type is a deletion and then a creation.
        let start = bounds.next().unwrap_or(0);
        bounds.next_if(|_| modes.ends_with('T'));
        let patch = &unified[start..bounds.peek().copied().unwrap_or(start)];
        let kind = match modes.split(' ').take(2).any(|mode| mode.ends_with("160000")) {
            true => ChangeKind::Gitlink,
            false if is_binary(patch) => ChangeKind::Binary,
            false => ChangeKind::Text,
        };
        let patch = if kind == ChangeKind::Text { String::from_utf8_lossy(patch).into_owned() } else { String::new() };
        Change { path: record[1].clone(), kind, patch }
    };
    listing.chunks_exact(2).map(change).collect()
}

/// A stray NUL must not hide source code from a reviewer, so it takes more than git's test of one.
fn is_binary(patch: &[u8]) -> bool {
    let body =
        memchr::memmem::find(patch, b"\n@@").and_then(|hunk| patch[hunk + 1..].splitn(2, |&byte| byte == b'\n').nth(1));
    let sample = String::from_utf8_lossy(body.map_or(&[], |body| &body[..body.len().min(8000)]));
    let odd =
        sample.chars().filter(|&c| c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace())).count();
    odd * 10 > sample.chars().count() && (sample.contains('\0') || odd * 4 > sample.chars().count())
}
