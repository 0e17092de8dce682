//! Lists what git will not carry of a checkout: ignored files, ignored repositories and empty folders.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::remade::Remade;
use crate::env::FOLDER;
use crate::error::Result;
use crate::fs;
use crate::git::{Git, Repo};
use crate::text;

/// In a worktree's git directory: a line for each ignored path that its setup made.
pub(super) const MADE_BY_SETUP: &str = "agent-ops-set-up";

/// Paths are relative to the checkout. Our own folder and the repository's other checkouts are in none of the lists.
#[derive(Debug, Default)]
pub(crate) struct Ignored {
    /// Files and links that nothing is known to make again.
    pub unique: Vec<PathBuf>,
    /// The tops of other repositories that nothing is known to make again. Their files are not listed.
    pub repositories: Vec<PathBuf>,
    /// Files and links that the worktree's setup made and nobody has changed since, and the repositories that it made.
    pub set_up: Vec<PathBuf>,
    /// Files and whole folders.
    pub remade: Vec<(PathBuf, Remade)>,
}

impl Ignored {
    /// What this checkout itself ignores.
    pub(crate) fn of(repo: &Repo) -> Result<Self> {
        let mut ignored = Self::default();
        ignored.add_checkout(repo, repo)?;
        ignored.tell_setup_apart(repo)?;
        Ok(ignored)
    }

    /// With what its submodules ignore, at any depth.
    pub(crate) fn with_submodules(repo: &Repo) -> Result<Self> {
        let mut ignored = Self::default();
        let mut waiting = vec![repo.clone()];
        while let Some(checkout) = waiting.pop() {
            ignored.add_checkout(repo, &checkout)?;
            waiting.extend(submodules(&checkout)?);
        }
        ignored.tell_setup_apart(repo)?;
        Ok(ignored)
    }

    /// `inner` is `outer`, or a submodule of it.
    fn add_checkout(&mut self, outer: &Repo, inner: &Repo) -> Result<()> {
        let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let mut roots = Git::at(&inner.checkout).paths_retried(&listing)?;
        // Git lists a folder that holds only ignored files, and then those files too.
        roots.sort();
        roots.dedup_by(|below, above| below.starts_with(above));
        for root in roots.iter().filter(|root| !root.starts_with(FOLDER)) {
            let without_slash: PathBuf = inner.checkout.join(root).components().collect();
            self.add_tree(outer, &without_slash);
        }
        Ok(())
    }

    fn add_tree(&mut self, repo: &Repo, root: &Path) {
        let mut entries = WalkDir::new(root).follow_root_links(false).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) => {
                    if self.add_whole(repo, &entry) && entry.file_type().is_dir() {
                        entries.skip_current_dir();
                    }
                }
                // A folder that cannot be read may hold anything.
                Err(error) => self.unique.extend(error.path().map(|path| name_in(repo, path))),
            }
        }
    }

    /// Returns whether that has dealt with the entry. An ordinary folder is left to be judged by what it holds.
    fn add_whole(&mut self, repo: &Repo, entry: &DirEntry) -> bool {
        let name = name_in(repo, entry.path());
        let kind = entry.file_type();
        if let Some(remade) = Remade::of(entry.path()) {
            self.remade.push((name, remade));
        } else if kind.is_file() || kind.is_symlink() {
            self.unique.push(name);
        } else {
            let Some(nested) = Repo::at(entry.path()) else { return false };
            if nested.common_dir != repo.common_dir {
                self.repositories.push(name);
            }
        }
        true
    }

    fn tell_setup_apart(&mut self, repo: &Repo) -> Result<()> {
        let made = made_by_setup(repo)?;
        if !made.is_empty() {
            for list in [&mut self.unique, &mut self.repositories] {
                self.set_up.extend(list.extract_if(.., |name| made.contains(&setup_line(repo, name))));
            }
        }
        Ok(())
    }
}

fn name_in(repo: &Repo, path: &Path) -> PathBuf {
    path.strip_prefix(&repo.checkout).unwrap_or(path).to_owned()
}

/// Those that are checked out.
fn submodules(repo: &Repo) -> Result<Vec<Repo>> {
    if !repo.checkout.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let gitlinks = Git::at(&repo.checkout).gitlinks()?;
    Ok(gitlinks.iter().filter_map(|name| Repo::at(&repo.checkout.join(name))).collect())
}

pub(super) fn made_by_setup(repo: &Repo) -> Result<BTreeSet<String>> {
    let lines = fs::read_text(&repo.git_dir.join(MADE_BY_SETUP), 1024 * fs::MIB)?.unwrap_or_default();
    Ok(lines.lines().map(str::to_owned).collect())
}

/// It changes with any write to a file. A repository is known by its name alone.
pub(super) fn setup_line(repo: &Repo, name: &Path) -> String {
    let file = repo.checkout.join(name).symlink_metadata().ok().filter(|found| !found.is_dir());
    let facts = file.map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
    format!("{} {facts:?}", text::short_hash(name.as_os_str().as_encoded_bytes(), 32))
}

/// The ignored files in a checkout that the main checkout's `.worktreeinclude` names.
pub(crate) fn included(repo: &Repo) -> Result<Vec<PathBuf>> {
    let list = repo.root().join(".worktreeinclude");
    if !list.is_file() {
        return Ok(Vec::new());
    }
    let git = Git::at(&repo.checkout);
    let options = ["ls-files", "-z", "--others", "--ignored", "--exclude-from"].map(OsStr::new);
    let mut named = git.paths_retried(&[&options[..], &[list.as_os_str()]].concat())?;
    named.retain(|name| repo.checkout.join(name).is_file() && !name.starts_with(FOLDER));
    git.ignored_among(&named)
}

/// The folders that hold nothing, outside those that are remade. Git does not ignore them all, but it carries none.
pub(crate) fn empty_folders(repo: &Repo) -> Result<Vec<PathBuf>> {
    let untracked = Git::at(&repo.checkout).paths_retried(&["ls-files", "-z", "--others", "--directory"])?;
    let mut empty = Vec::new();
    for root in untracked.iter().filter(|root| root.as_os_str().as_encoded_bytes().ends_with(b"/")) {
        let folders = WalkDir::new(repo.checkout.join(root)).into_iter().filter_entry(is_ordinary_folder).flatten();
        empty.extend(folders.filter(|folder| is_empty(folder.path())).map(|folder| name_in(repo, folder.path())));
    }
    Ok(empty)
}

fn is_ordinary_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_dir() && Remade::of(entry.path()).is_none() && Repo::at(entry.path()).is_none()
}

fn is_empty(folder: &Path) -> bool {
    folder.read_dir().is_ok_and(|mut items| items.next().is_none())
}
