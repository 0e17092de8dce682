//! What one session wrote to a file, and whether putting the file back as git has it would lose only that.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use jiff::Timestamp;

use super::step::{Author, FileChange, Step};
use super::storage::History;
use super::version::Version;
use crate::git::Git;
use crate::model::SessionId;
use crate::{fs, text};

impl History {
    /// `file` is a real path. Without a session, it must have no changes at all.
    pub(crate) fn holds_only_edits_of(&self, file: &Path, session: Option<&SessionId>) -> bool {
        let Some(folder) = file.ancestors().skip(1).find(|folder| folder.is_dir()).filter(|_| !file.is_dir()) else {
            return false;
        };
        let git = Git::at(folder);
        let inside = file.strip_prefix(folder).unwrap_or(file);
        let Some(committed) = blob_at(&git, "HEAD", inside) else { return false };
        let staged = blob_at(&git, ":0", inside);
        let current = git.text(&[OsStr::new("hash-object"), OsStr::new("--"), inside.as_os_str()]).ok();
        let is_clean = current.as_ref() == Some(&committed) || file.symlink_metadata().is_err();
        if is_clean && staged.as_ref() == Some(&committed) {
            return true;
        }
        let Some(session) = session else { return false };
        let mut is_staged_own = staged.as_ref() == Some(&committed) || staged == current;
        for version in self.own_versions(file, session) {
            let blob = match &version {
                Version::InGit(blob) => Some(blob.id.clone()),
                version => version.content().and_then(|content| self.hash_as(&git, content, Some(inside), false)),
            };
            is_staged_own |= blob == staged;
            if blob.as_ref() == Some(&committed) {
                return is_staged_own;
            }
        }
        false
    }

    /// Whether a session made the file at a real path, and wrote all that it holds.
    pub(crate) fn is_made_by(&self, file: &Path, session: &SessionId) -> bool {
        self.own_versions(file, session).last().is_some_and(Version::is_absent)
    }

    /// Whether a step of the author's session made or changed the file. An older file costs two `stat`s.
    pub(crate) fn was_written_by(&self, file: &Path, author: &Author) -> bool {
        let Some(start) = self.session_start(&author.session) else { return false };
        let changed_at = file.metadata().and_then(|found| found.modified()).ok();
        if changed_at.and_then(|time| Timestamp::try_from(time).ok()).is_none_or(|time| time < start) {
            return false;
        }
        // The step that wrote it may still be open. If it cannot be ended, the earlier ones still count.
        let _ = self.pass(author);
        let name = self.name(&fs::path::real(file));
        let recent = self.steps().take_while(|step| step.ended_at >= start);
        let mut own = recent.filter(|step| step.origin.session() == Some(&author.session));
        own.any(|step| step.changes.files.iter().any(|change| change.path == name))
    }

    /// What the file held before each of the session's steps, newest first, as long as nobody else came in between.
    fn own_versions(&self, file: &Path, session: &SessionId) -> Vec<Version> {
        let name = self.name(file);
        let start = self.session_start(session).unwrap_or_else(Timestamp::now);
        let mut expected = fs::read(file, self.settings.max_file_bytes).ok().flatten().map(text::sha256);
        let mut versions = Vec::new();
        for step in self.steps().take_while(|step| step.ended_at >= start) {
            let Some(FileChange { before, after, .. }) = step.changes.files.iter().find(|change| change.path == name)
            else {
                continue;
            };
            if !is_surely_of(&step, session) || after.content().map(|content| &content.0) != expected.as_ref() {
                break;
            }
            expected = before.content().map(|content| content.0.clone());
            versions.push(before.clone());
            if expected.is_none() && !before.is_absent() {
                break;
            }
        }
        versions
    }
}

/// What an undo or `git stash pop` writes was someone else's first.
fn is_surely_of(step: &Step, session: &SessionId) -> bool {
    let brings_back = step.undoes.is_some() || step.changes.git.iter().any(|git| git.stash.is_some());
    step.origin.session() == Some(session) && step.doubts.is_empty() && !brings_back
}

/// `None` unless it is a file there.
fn blob_at(git: &Git, revision: &str, path: &Path) -> Option<String> {
    let name: OsString =
        [OsStr::new(revision), OsStr::new(":./"), path.as_os_str(), OsStr::new("\n")].into_iter().collect();
    let answer =
        git.bytes_from(&["cat-file", "--batch-check=%(objecttype) %(objectname)"], name.as_encoded_bytes()).ok()?;
    Some(str::from_utf8(&answer).ok()?.strip_prefix("blob ")?.trim_end().to_owned())
}
