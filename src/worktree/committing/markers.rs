//! Finds conflict markers that git wrote and nobody resolved.
//!
//! The files are read, since an attribute can hide markers from a diff. A test may hold markers on purpose, so a file
//! that gains some counts only with a sign that they are git's:
//!
//! - the work has met a conflict with its target, or is in the middle of a merge;
//! - the index remembers a conflict in that file; or
//! - our side of a conflict, with the lines around it, is what an earlier version of the file had there. That holds for
//!   whatever a stash, a cherry-pick, a revert or a patch leaves, however it was committed since.
//!
//! Git writes markers as long as the file's `conflict-marker-size`, so setting another length clears a fixture.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, ReflogMark, Worktree};
use crate::{fs, text};

const USUAL_LENGTH: usize = 7;
/// Git merges no larger file.
const LARGEST_MERGED: u64 = 1024 * fs::MIB;

/// A search of one worktree's files.
pub(crate) struct MarkerSearch<'a> {
    pub worktree: &'a Worktree,
    /// Markers that one of these commits has are not the work's.
    pub accepted: &'a [&'a str],
    /// Whether a conflict is known, which makes all new markers count.
    pub had_conflict: bool,
}

impl MarkerSearch<'_> {
    pub(crate) fn first_unresolved(&self, files: &[PathBuf]) -> Result<Option<PathBuf>> {
        for name in files {
            if self.is_unresolved(name)? {
                return Ok(Some(name.clone()));
            }
        }
        Ok(None)
    }

    fn is_unresolved(&self, name: &Path) -> Result<bool> {
        let file = self.worktree.path.join(name);
        if !file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST_MERGED) {
            return Ok(false);
        }
        let content = fs::read(&file, LARGEST_MERGED)?.unwrap_or_default();
        if count(&content, None) == 0 {
            return Ok(false);
        }
        let git = Git::at(&self.worktree.path);
        let length = declared_length(&git, name)?;
        let mut accepted = 0;
        for commit in self.accepted {
            accepted = accepted.max(count(&git.checked_out_bytes(commit, name)?.unwrap_or_default(), length));
        }
        if count(&content, length) <= accepted {
            return Ok(false);
        }
        Ok(self.had_conflict || index_knows_conflict(&git, name)? || self.grew_from_a_version(&git, name, &content)?)
    }

    fn grew_from_a_version(&self, git: &Git, name: &Path, content: &[u8]) -> Result<bool> {
        let passages = our_passages(&framed_lines(content));
        for commit in self.earlier_commits(git)? {
            let Some(version) = git.checked_out_bytes(&commit, name)? else { continue };
            let lines = framed_lines(&version);
            if passages.iter().any(|passage| lines.windows(passage.len()).any(|window| window == passage)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The log of HEAD has those that a squash replaced.
    fn earlier_commits(&self, git: &Git) -> Result<BTreeSet<CommitId>> {
        let base = &self.worktree.base;
        let mut commits = BTreeSet::from([base.clone()]);
        commits.extend(git.text(&["rev-list", &format!("{base}..HEAD")])?.lines().map(CommitId::from));
        commits.extend(git.head_moves_since(&ReflogMark::default())?.into_iter().map(|step| step.commit));
        Ok(commits)
    }
}

/// The refusal for a file that holds markers. `next` is what follows their resolution.
pub(crate) fn refusal(file: &Path, next: &str) -> String {
    format!(
        "{} still holds conflict markers. Resolve them, and {next}. If a test needs them as they are, give the file \
         `conflict-marker-size=32` in .gitattributes.",
        text::quote_path(file)
    )
}

fn declared_length(git: &Git, name: &Path) -> Result<Option<usize>> {
    let command = ["check-attr", "-z", "conflict-marker-size", "--"].map(Path::new);
    let answer = git.text(&[&command[..], &[name]].concat())?;
    Ok(answer.split('\0').nth(2).and_then(|value| value.parse().ok()))
}

/// `git add` ends a conflict, with its markers or without. The index keeps its sides until the next checkout.
fn index_knows_conflict(git: &Git, name: &Path) -> Result<bool> {
    let command = ["--literal-pathspecs", "ls-files", "--unmerged", "--resolve-undo", "--"].map(Path::new);
    Ok(!git.bytes(&[&command[..], &[name]].concat())?.is_empty())
}

/// How many lines open or close a conflict. Without a declared length, any from the usual one up counts.
fn count(content: &[u8], length: Option<usize>) -> usize {
    let markers = content.split(|&byte| byte == b'\n').filter_map(Marker::read);
    markers.filter(|marker| b"<>".contains(&marker.sign) && length.is_none_or(|length| marker.length == length)).count()
}

struct Marker {
    sign: u8,
    length: usize,
}

impl Marker {
    fn read(line: &[u8]) -> Option<Self> {
        let sign = *line.first().filter(|sign| b"<|=>".contains(sign))?;
        let length = line.iter().take_while(|&&byte| byte == sign).count();
        let label = &line[length..];
        let is_marker = if sign == b'=' { label.trim_ascii().is_empty() } else { label.starts_with(b" ") };
        (length >= USUAL_LENGTH && is_marker).then_some(Self { sign, length })
    }
}

/// `None` stands for the start or the end of the file.
type Line<'a> = Option<&'a [u8]>;

fn framed_lines(content: &[u8]) -> Vec<Line<'_>> {
    let mut lines = vec![None];
    lines.extend(content.split_inclusive(|&byte| byte == b'\n').map(|line| Some(line.trim_ascii_end())));
    lines.push(None);
    lines
}

/// For each conflict: the line before it, our side of it, and the line after it.
fn our_passages<'a>(lines: &[Line<'a>]) -> Vec<Vec<Line<'a>>> {
    let mut passages = Vec::new();
    let mut from = 0;
    while let Some(start) = find_marker(lines, from, b"<")
        && let Some(middle) = find_marker(lines, start, b"|=")
        && let Some(end) = find_marker(lines, middle, b">")
    {
        passages.push([&[lines[start - 1]], &lines[start + 1..middle], &[lines[end + 1]]].concat());
        from = end;
    }
    passages
}

fn find_marker(lines: &[Line<'_>], from: usize, signs: &[u8]) -> Option<usize> {
    (from..lines.len()).find(|&at| lines[at].and_then(Marker::read).is_some_and(|marker| signs.contains(&marker.sign)))
}
