//! The files of a checkout that git ignores, sorted into what would come back and what would not.
//!
//! Rescue saves the second kind, and proof makes sure that tests do not depend on it.

mod remade;

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub(crate) use self::remade::Remade;
use crate::env::FOLDER;
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::text;

/// In a worktree's git directory: a line for each ignored file that its setup made.
const MADE_BY_SETUP: &str = "agent-ops-set-up";

/// Paths are relative to the checkout. Our own folder and nested repositories are in none of the lists.
#[derive(Debug, Default)]
pub(crate) struct Ignored {
    /// Files and links that nothing is known to make again.
    pub unique: Vec<PathBuf>,
    /// Files and links that the worktree's setup made, and that nobody has changed since.
    pub set_up: Vec<PathBuf>,
    /// Files and whole folders.
    pub remade: Vec<(PathBuf, Remade)>,
}

impl Ignored {
    pub(crate) fn of(repo: &Repo) -> Result<Self> {
        let top = &repo.checkout;
        let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let mut roots = Git::at(top).paths(&listing)?;
        // Git lists a folder that holds only ignored files, and then those files too.
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));

        let mut ignored = Self::default();
        for root in roots.iter().filter(|root| !root.starts_with(FOLDER)) {
            ignored.sort_in(top, root);
        }
        let made = made_by_setup(repo)?;
        if !made.is_empty() {
            (ignored.set_up, ignored.unique) =
                ignored.unique.into_iter().partition(|name| made.contains(&stamp(top, name)));
        }
        Ok(ignored)
    }

    fn sort_in(&mut self, top: &Path, root: &Path) {
        let root: PathBuf = top.join(root).components().collect();
        let mut entries = WalkDir::new(root).follow_root_links(false).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                // A folder that cannot be read may hold anything.
                Err(error) => {
                    self.unique.extend(error.path().and_then(|path| path.strip_prefix(top).ok()).map(Path::to_owned));
                    continue;
                }
            };
            let name = entry.path().strip_prefix(top).unwrap_or(entry.path()).to_owned();
            let kind = entry.file_type();
            let remade = Remade::of(entry.path());
            if kind.is_dir() && (remade.is_some() || Repo::at(entry.path()).is_some()) {
                entries.skip_current_dir();
            }
            match remade {
                Some(remade) => self.remade.push((name, remade)),
                None if kind.is_file() || kind.is_symlink() => self.unique.push(name),
                None => {}
            }
        }
    }
}

/// Runs a worktree's setup, and remembers the ignored files that it makes: running it again would bring them back.
pub(crate) fn noting_setup<T>(repo: &Repo, set_up: impl FnOnce() -> Result<T>) -> Result<T> {
    let before: BTreeSet<_> = Ignored::of(repo)?.unique.into_iter().collect();
    let outcome = set_up();
    let mut made = made_by_setup(repo)?;
    let after = Ignored::of(repo)?.unique;
    made.extend(after.iter().filter(|name| !before.contains(*name)).map(|name| stamp(&repo.checkout, name)));
    let lines: Vec<_> = made.into_iter().collect();
    fs::write(&repo.git_dir.join(MADE_BY_SETUP), lines.join("\n").as_bytes(), Mode::Shared)?;
    outcome
}

fn made_by_setup(repo: &Repo) -> Result<BTreeSet<String>> {
    let lines = fs::read_text(&repo.git_dir.join(MADE_BY_SETUP), 1024 * fs::MIB)?.unwrap_or_default();
    Ok(lines.lines().map(str::to_owned).collect())
}

/// Changes with any write to the file.
fn stamp(top: &Path, name: &Path) -> String {
    let facts = top.join(name).symlink_metadata().ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
    format!("{} {facts:?}", text::short_hash(name.as_os_str().as_encoded_bytes(), 32))
}

/// The ignored files in a checkout that the main checkout's `.worktreeinclude` names.
pub(crate) fn included(repo: &Repo) -> Result<Vec<PathBuf>> {
    let list = repo.root().join(".worktreeinclude");
    if !list.is_file() {
        return Ok(Vec::new());
    }
    let git = Git::at(&repo.checkout);
    let options = ["ls-files", "-z", "--others", "--ignored", "--exclude-from"].map(std::ffi::OsStr::new);
    let mut named = git.paths(&[&options[..], &[list.as_os_str()]].concat())?;
    named.retain(|name| repo.checkout.join(name).is_file() && !name.starts_with(FOLDER));
    git.ignored_among(&named)
}

/// The folders that hold nothing, outside those that are remade. Git does not ignore them all, but it carries none.
pub(crate) fn empty_folders(repo: &Repo) -> Result<Vec<PathBuf>> {
    let top = &repo.checkout;
    let untracked = Git::at(top).paths(&["ls-files", "-z", "--others", "--directory"])?;
    let mut empty = Vec::new();
    for root in untracked.iter().filter(|root| root.as_os_str().as_encoded_bytes().ends_with(b"/")) {
        let is_searched = |entry: &walkdir::DirEntry| {
            entry.file_type().is_dir() && Remade::of(entry.path()).is_none() && Repo::at(entry.path()).is_none()
        };
        let folders = WalkDir::new(top.join(root)).into_iter().filter_entry(is_searched).flatten();
        for folder in folders.filter(|folder| folder.path().read_dir().is_ok_and(|mut items| items.next().is_none())) {
            empty.extend(folder.path().strip_prefix(top).map(Path::to_owned));
        }
    }
    Ok(empty)
}
