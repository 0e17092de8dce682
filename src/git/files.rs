//! The files of a checkout and of its index: which are ignored, converted, in conflict or other repositories.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::command::Git;
use super::records::{gitlinks_in, path_list, paths_in};
use super::repo::Repo;
use crate::error::Result;
use crate::fs::path;
use crate::model::TreeId;

/// The attributes by which git converts a file between the checkout and its objects.
const CONVERSIONS: [&str; 6] = ["filter", "text", "eol", "crlf", "ident", "working-tree-encoding"];

impl Git {
    pub(crate) fn is_ignored(&self, path: &Path) -> Result<bool> {
        Ok(self.query(&["check-ignore".as_ref(), "--quiet".as_ref(), "--".as_ref(), path.as_os_str()])?.is_some())
    }

    /// Those of `paths` that git ignores.
    pub(crate) fn ignored_among(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // The prefix keeps a name such as `:x` from being read as magic.
        let prefixed: Vec<_> = paths.iter().map(|path| prefixed("./", path).into()).collect();
        let finished = self.attempt_from(&["check-ignore", "-z", "--stdin"], &path_list(&prefixed))?;
        let ignored = self.answer_of(finished)?.unwrap_or_default();
        Ok(paths_in(&ignored).iter().map(|name| path::normalise(name)).collect())
    }

    /// Those of `paths` with an attribute by which git converts a file.
    pub(crate) fn converted_among(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let question = [&["check-attr", "-z", "--stdin"][..], &CONVERSIONS].concat();
        let answer = self.bytes_from(&question, &path_list(paths))?;
        let fields: Vec<_> = answer.split(|&byte| byte == 0).collect();
        let mut converted = Vec::new();
        for [path, _attribute, value] in fields.as_chunks().0 {
            if !matches!(*value, b"unspecified" | b"unset") {
                converted.push(PathBuf::from(OsStr::from_bytes(path)));
            }
        }
        converted.dedup();
        Ok(converted)
    }

    /// The files with conflicts.
    pub(crate) fn unmerged(&self) -> Result<Vec<PathBuf>> {
        self.paths(&["diff", "-z", "--name-only", "--diff-filter=U"])
    }

    /// Stages all but some paths, and writes that tree among the repository's own objects.
    pub(crate) fn tree_of_everything_but(&self, paths: &[PathBuf]) -> Result<TreeId> {
        let mut command = Vec::from(["add", "--all", "--sparse", "--", "."].map(OsString::from));
        // Git refuses a pathspec that names an ignored path, even to leave it out.
        let unignored = paths.iter().filter(|path| !self.is_ignored(path).unwrap_or(false));
        command.extend(unignored.map(|path| prefixed(":(exclude,literal)", path)));
        self.bytes_retried(&command)?;
        self.write_tree()
    }

    /// Makes these files what a commit or a tree has, which may be nothing. The index stays as it is.
    pub(crate) fn write_files(&self, source: &str, paths: &[PathBuf]) -> Result<()> {
        let held: HashSet<_> = self.paths(&["ls-tree", "-r", "-z", "--name-only", source])?.into_iter().collect();
        let (present, absent): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| held.contains(path));
        for file in absent.iter().map(|path| self.dir.join(path)) {
            if file.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
                crate::fs::remove(&file)?;
            }
        }
        let restore = ["restore", "--worktree", "--overlay", "--no-recurse-submodules", "--ignore-skip-worktree-bits"];
        self.for_paths(&[&restore[..], &["--source", source]].concat(), &present)
    }

    /// The tree of what is staged.
    pub(crate) fn write_tree(&self) -> Result<TreeId> {
        self.text(&["write-tree"]).map(TreeId::from)
    }

    /// The files that are neither tracked nor ignored. A nested repository is one name that ends in a slash.
    pub(crate) fn untracked(&self) -> Result<Vec<PathBuf>> {
        self.paths_retried(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    /// The tracked and the untracked paths that have one of these names, at any depth. The names may be patterns, and
    /// none at all means any.
    pub(crate) fn unignored_named(&self, names: &[&str]) -> Result<Vec<PathBuf>> {
        let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"].map(String::from);
        let patterns = names.iter().map(|name| format!(":(glob)**/{name}"));
        self.paths_retried(&listing.into_iter().chain(patterns).collect::<Vec<_>>())
    }

    /// The tracked and the untracked paths.
    pub(crate) fn unignored(&self) -> Result<Vec<PathBuf>> {
        self.unignored_named(&[])
    }

    /// The plain files among those, by their whole paths, with the ones of submodules and nested repositories.
    pub(crate) fn plain_files(&self) -> Result<BTreeMap<PathBuf, Metadata>> {
        let mut files = BTreeMap::new();
        for name in self.unignored()? {
            let path = self.dir.join(name);
            match path.symlink_metadata() {
                Ok(found) if found.is_file() => drop(files.insert(path, found)),
                Ok(found) if found.is_dir() && Repo::at(&path).is_some() => {
                    files.extend(Self::at(&path).plain_files()?)
                }
                _ => {}
            }
        }
        Ok(files)
    }

    /// The paths whose staged version is not the one of a commit.
    pub(crate) fn staged_beyond(&self, commit: &str) -> Result<BTreeSet<PathBuf>> {
        let command = ["diff-index", "--cached", "--ita-invisible-in-index", "-z", "--name-only", commit, "--"];
        self.paths(&command).map(BTreeSet::from_iter)
    }

    /// The untracked nested repositories that have no commit yet.
    pub(crate) fn unborn_repositories(&self) -> Result<Vec<PathBuf>> {
        let mut untracked = self.untracked()?;
        untracked.retain(|path| is_unborn_repository(&self.dir.join(path)));
        Ok(untracked)
    }

    /// The submodules and nested repositories in the index.
    pub(crate) fn gitlinks(&self) -> Result<Vec<PathBuf>> {
        Ok(gitlinks_in(&self.bytes(&["ls-files", "-z", "--stage"])?))
    }
}

fn is_unborn_repository(folder: &Path) -> bool {
    Repo::at(folder).is_some() && matches!(Git::at(folder).commit("HEAD"), Ok(None))
}

fn prefixed(prefix: &str, path: &Path) -> OsString {
    let mut whole = OsString::from(prefix);
    whole.push(path);
    whole
}
