//! Moves contents between git and the history.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::name::Name;
use super::step::FileChange;
use super::storage::History;
use super::version::{Blob, ContentId, Version};
use crate::error::{Error, Result};
use crate::fs::{self, Stamp};
use crate::git::{Git, join_record};

/// What a file was a moment ago is in one of the last few commits, if in any.
const RECENT_COMMITS: &str = "--max-count=50";

/// A path, and the version of it that git has.
type Wanted = (Name, Blob);

impl History {
    /// Turns each [`Version::InGit`] into a copy of what git would check out. One that git no longer has stays as it is.
    pub(super) fn copy_from_git(&self, changes: &mut [&mut FileChange]) -> Result<()> {
        let mut by_checkout: BTreeMap<Name, Vec<Wanted>> = BTreeMap::new();
        for change in changes.iter() {
            for version in [&change.before, &change.after] {
                if let (Version::InGit(blob), Some(checkout)) = (version, &change.checkout) {
                    by_checkout.entry(checkout.clone()).or_default().push((change.path.clone(), blob.clone()));
                }
            }
        }
        let mut copies = BTreeMap::new();
        for (checkout, wanted) in by_checkout {
            for round in in_rounds(wanted) {
                copies.append(&mut self.check_out(&checkout, round)?);
            }
        }
        for change in changes {
            for version in [&mut change.before, &mut change.after] {
                if let Version::InGit(blob) = version
                    && let Some(copy) = copies.get(&(change.path.clone(), blob.clone()))
                {
                    *version = copy.clone();
                }
            }
        }
        Ok(())
    }

    /// Git writes the files into a scratch folder, through an index of their own, so that its filters apply.
    fn check_out(&self, checkout: &Name, wanted: Vec<Wanted>) -> Result<BTreeMap<Wanted, Version>> {
        let scratch = tempfile::Builder::new().prefix(fs::UNFINISHED).tempdir_in(&self.dir);
        let scratch = scratch.map_err(Error::io("write in", &self.dir))?;
        let git = self.git_of(checkout).with("GIT_INDEX_FILE", scratch.path().join("index"));
        let git = git.configured(&["core.splitIndex=false", "core.sparseCheckout=false", "core.hooksPath=/dev/null"]);
        let entries =
            wanted.iter().map(|(name, blob)| join_record(&format!("{} {}", blob.mode, blob.id), name.inside(checkout)));
        git.attempt_from(&["update-index", "-z", "--index-info"], &entries.collect::<Vec<_>>().concat())?;
        let files = scratch.path().join("files/");
        let prefix: OsString = [OsStr::new("--prefix="), files.as_os_str()].into_iter().collect();
        // It fails for a blob that is gone, and still writes the others.
        git.attempt(&[OsStr::new("checkout-index"), OsStr::new("--all"), &prefix])?;

        let mut copies = BTreeMap::new();
        let mut added_bytes = 0;
        for (name, blob) in wanted {
            let file = files.join(name.inside(checkout));
            let Some(stamp) = Stamp::of(&file) else { continue };
            let version = if let Ok(target) = file.read_link() {
                Version::Link { target: Name::verbatim(target) }
            } else {
                let stored = self.store_file(&file, stamp.size())?;
                added_bytes += stored.added_bytes;
                Version::File { content: stored.content, mode: stamp.permissions(), size: stored.size }
            };
            copies.insert((name, blob), version);
        }
        self.update_tally(|tally| tally.bytes += added_bytes)?;
        Ok(copies)
    }

    /// A checkout that has gone was a submodule or a worktree, whose objects the main checkout can reach.
    fn git_of(&self, checkout: &Name) -> Git {
        let top = self.path(checkout);
        if top.join(".git").exists() {
            return Git::at(&top);
        }
        let modules =
            self.repo.as_ref().map(|repo| repo.common_dir.join("modules").join(checkout.as_path()).join("objects"));
        let git = Git::at(&self.root);
        modules
            .filter(|objects| objects.is_dir())
            .map_or(git.clone(), |objects| git.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects))
    }

    /// The id that git gives a copy when it is added under that path. With `write`, git stores it.
    pub(super) fn hash_as(&self, git: &Git, content: &ContentId, path: Option<&Path>, write: bool) -> Option<String> {
        let mut arguments: Vec<OsString> = vec!["hash-object".into()];
        arguments.extend(write.then(|| "-w".into()));
        arguments.push(match path {
            Some(path) => [OsStr::new("--path="), path.as_os_str()].into_iter().collect(),
            None => "--no-filters".into(),
        });
        arguments.push(self.object(content).into());
        git.text(&arguments).ok()
    }

    /// Those of these copies that the checkout's git has too, in its index or in a recent commit or stash.
    pub(super) fn also_in_git(&self, checkout: &Path, copies: &[(PathBuf, ContentId)]) -> HashSet<ContentId> {
        /// Each takes a child.
        const MAX_FILTERED: usize = 50;
        let git = Git::at(checkout);
        let command = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--indexed-objects"];
        let listing =
            git.text_retried(&[&command[..], &["--all", "--reflog", RECENT_COMMITS]].concat()).unwrap_or_default();
        let held: HashSet<&str> = listing.lines().collect();

        let kept: Vec<_> = copies.iter().filter(|(_, content)| self.object(content).exists()).collect();
        let names: Vec<_> = kept.iter().map(|(_, content)| self.object(content).into_os_string()).collect();
        let input = names.join(OsStr::new("\n")).into_encoded_bytes();
        let hashes = git.bytes_from(&["hash-object", "--no-filters", "--stdin-paths"], &input).unwrap_or_default();

        let mut found = HashSet::new();
        let mut filtered = 0;
        for ((path, content), hash) in kept.into_iter().zip(String::from_utf8_lossy(&hashes).lines()) {
            let mut is_held = held.contains(hash);
            if !is_held && filtered < MAX_FILTERED {
                filtered += 1;
                is_held = self.hash_as(&git, content, Some(path), false).is_some_and(|hash| held.contains(&*hash));
            }
            if is_held {
                found.insert(content.clone());
            }
        }
        found
    }
}

/// An index holds one version of a path, and no file where it has a folder.
fn in_rounds(mut wanted: Vec<Wanted>) -> Vec<Vec<Wanted>> {
    wanted.sort();
    wanted.dedup();
    let mut rounds: Vec<Vec<Wanted>> = Vec::new();
    for item in wanted {
        match rounds.iter_mut().find(|round| round.last().is_none_or(|(last, _)| !last.contains(&item.0))) {
            Some(round) => round.push(item),
            None => rounds.push(vec![item]),
        }
    }
    rounds
}
