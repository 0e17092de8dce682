//! A change as a reviewer gets it: a patch for each file.

use std::path::{Path, PathBuf};

use super::objects::Snapshots;
use super::write_out::NestedCheckout;
use crate::error::Result;
use crate::git::Git;
use crate::model::Fingerprint;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeKind {
    Text,
    /// Or too large to show, or unreadable.
    Binary,
    /// A submodule or a nested repository that now stands at a commit from elsewhere.
    Gitlink,
}

#[derive(Debug)]
pub(crate) struct Change {
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// Empty unless it is text.
    pub patch: String,
}

impl Snapshots<'_> {
    /// Each changed path with its patch, also inside submodules. Those are read as they are now.
    pub(crate) fn changes(&self, old: &Fingerprint, new: &Fingerprint) -> Result<Vec<Change>> {
        self.changes_below(Path::new(""), old, new)
    }

    fn changes_below(&self, folder: &Path, old: &Fingerprint, new: &Fingerprint) -> Result<Vec<Change>> {
        let prefixes = [("src", "a"), ("dst", "b")]
            .map(|(side, name)| format!("--{side}-prefix={}", Path::new(name).join(folder).join("").display()));
        // The change's own attributes could mark any file as binary, so the content alone decides.
        let readable = self.readable(old, new, &|_| true)?;
        let diff =
            ["diff-tree", "-r", "--find-renames", "--text", "--ignore-submodules=none", &readable.old, &readable.new];
        let git = self.git()?;
        let listing = git.paths(&[&diff[..], &["--raw", "-z"]].concat())?;
        let mut changes = pair(
            &listing,
            &git.bytes(&[&diff[..], &["--patch", "--submodule=short", &prefixes[0], &prefixes[1]]].concat())?,
        );
        let unshown = readable.left_out.into_iter();
        changes.extend(unshown.map(|path| Change { path, kind: ChangeKind::Binary, patch: String::new() }));
        let mut inside = Vec::new();
        for NestedCheckout { path, repo, content } in self.nested(new)? {
            let inner = Git::at(&repo.checkout);
            let before =
                git.attempt(&["rev-parse", "--quiet", "--verify", &format!("{}:{}", old.tree(), path.display())])?;
            let before = inner.commit(String::from_utf8_lossy(&before.stdout).trim()).ok().flatten();
            // Moving to commits that upstream has is a new version of a dependency. Any others are the author's own work.
            let own = inner.text(&["rev-list", "--first-parent", "HEAD", "--not", "--remotes"])?;
            let upstream = inner.commit(&own.lines().last().map_or("HEAD".into(), |first| format!("{first}^")))?;
            let knows_upstream = upstream.as_ref().map_or(Ok(true), |upstream| {
                before.as_ref().map_or(Ok(false), |before| inner.is_ancestor(upstream, before))
            })?;
            let start = if knows_upstream { before } else { upstream };
            let found = Snapshots::new(&repo, self.state).changes_below(
                &folder.join(&path),
                &inner.tree_of(start.as_ref())?,
                &content,
            )?;
            changes.retain(|change| change.path != path || !knows_upstream || found.is_empty());
            inside.extend(found);
        }
        Ok(changes
            .into_iter()
            .map(|change| Change { path: folder.join(&change.path), ..change })
            .chain(inside)
            .collect())
    }
}

/// Pairs the records of `--raw -z` with the patches of the same diff.
fn pair(listing: &[PathBuf], unified: &[u8]) -> Vec<Change> {
    let headers = memchr::memmem::find_iter(unified, b"\ndiff --git ").map(|at| at + 1);
    let mut bounds = [0].into_iter().chain(headers).chain([unified.len()]).peekable();
    let (mut fields, mut changes) = (listing.iter(), Vec::new());
    while let Some(modes) = fields.next().map(|modes| modes.to_string_lossy()) {
        // A rename names the old path first. A change of type has two patches: a deletion and a creation.
        let Some(name) = fields.nth(usize::from(modes.contains(" R"))) else { break };
        let start = bounds.next().unwrap_or(0);
        bounds.next_if(|_| modes.ends_with('T'));
        let patch = &unified[start..bounds.peek().copied().unwrap_or(start)];
        let kind = match modes.split(' ').take(2).any(|mode| mode.ends_with("160000")) {
            true => ChangeKind::Gitlink,
            false if is_binary(patch) => ChangeKind::Binary,
            false => ChangeKind::Text,
        };
        let patch = if kind == ChangeKind::Text { String::from_utf8_lossy(patch).into_owned() } else { String::new() };
        changes.push(Change { path: name.clone(), kind, patch });
    }
    changes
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
