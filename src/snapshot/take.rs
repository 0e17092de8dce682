//! Takes a checkout's fingerprint.
//!
//! `git status` says which paths may differ from the index. The index itself says which ones git would not look at.
//! Those paths are hashed, unless their hash is remembered, and laid over a copy of the index.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::cache::Cache;
use super::index::{PrivateIndex, Staging};
use super::objects::{Entry, GITLINK, Snapshots, join_record, split_record};
use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::git::{Git, Repo, Status};
use crate::model::{Fingerprint, TreeId};
use crate::text;

/// The index entries that `git status` does not speak for.
#[derive(Default)]
struct Unwatched {
    /// Marked `assume-unchanged` or `skip-worktree`, and not merely left out by a sparse checkout.
    hidden: HashMap<PathBuf, Entry>,
    /// Submodules and nested repositories.
    gitlinks: Vec<PathBuf>,
}

/// A path that may differ from the index. It has no stamp if it is gone.
struct Candidate {
    path: PathBuf,
    stamp: Option<Stamp>,
}

/// The checked-out submodules and nested repositories.
#[derive(Default)]
struct Nested {
    heads: Vec<(PathBuf, Entry)>,
    /// A line for each one that has uncommitted work.
    dirty: String,
}

impl Snapshots<'_> {
    pub(crate) fn take(&self) -> Result<Fingerprint> {
        let started = SystemTime::now();
        let index = PrivateIndex::copy_of(self)?;
        let status = index.git.status_without_submodule_files()?;
        let unwatched = self.unwatched(&index)?;
        let candidates = self.candidates(&status, &unwatched);
        let nested = self.nested_checkouts(&unwatched.gitlinks, &candidates)?;

        let conversions = self.conversion_stamps(&candidates);
        let last = Cache::new(self, "tree", tree_key(&index, &status, &candidates, &nested, &conversions));
        let tree = if let Some(tree) = last.read().and_then(|tree| String::from_utf8(tree).ok()) {
            tree.into()
        } else {
            let hashes = Cache::new(self, "hashes", &conversions);
            self.lay_over(&index, &candidates, &unwatched, &nested, &hashes)?;
            let tree = index.write_tree()?;
            self.remember_hashes(&hashes, &status, &tree, &candidates, started)?;
            if candidates.iter().filter_map(|each| each.stamp).all(|stamp| stamp.was_settled_at(started)) {
                last.write(tree.as_bytes());
            }
            tree
        };
        let has_dirty_nested = !nested.dirty.is_empty();
        Ok(if has_dirty_nested { format!("{tree}+{}", text::short_hash(nested.dirty, 40)).into() } else { tree.into() })
    }

    fn unwatched(&self, index: &PrivateIndex) -> Result<Unwatched> {
        let cache = Cache::new(self, "index", format!("{:?}", index.source));
        let listing = if let Some(listing) = cache.read() {
            listing
        } else {
            let all = index.git.bytes(&["ls-files", "-z", "-v", "--stage"])?;
            let is_plain_file = |record: &&[u8]| record.starts_with(b"H 10") || record.starts_with(b"H 12");
            let listing = all.split_inclusive(|&byte| byte == 0).filter(|record| !is_plain_file(record));
            let listing = listing.flatten().copied().collect::<Vec<_>>();
            cache.write(&listing);
            listing
        };

        let mut unwatched = Unwatched::default();
        let mut is_sparse = None;
        for (facts, path) in listing.split(|&byte| byte == 0).filter_map(split_record) {
            let Some((flag, entry)) = facts.split_once(' ').and_then(|(flag, rest)| Some((flag, Entry::parse(rest)?)))
            else {
                continue;
            };
            if entry.mode == GITLINK {
                unwatched.gitlinks.push(path.to_owned());
                continue;
            }
            let is_skipped = matches!(flag, "S" | "s") && self.repo.checkout.join(path).symlink_metadata().is_err();
            if is_skipped && is_sparse.is_none() {
                is_sparse = Some(index.git.is_on("core.sparseCheckout")?);
            }
            // `M` is a conflict, which `git status` does list.
            if flag != "M" && !(is_skipped && is_sparse == Some(true)) {
                unwatched.hidden.insert(path.to_owned(), entry);
            }
        }
        Ok(unwatched)
    }

    fn candidates(&self, status: &Status, unwatched: &Unwatched) -> Vec<Candidate> {
        let mut hidden: Vec<_> = unwatched.hidden.keys().collect();
        hidden.sort();
        let candidate =
            |path: &PathBuf| Candidate { path: path.clone(), stamp: Stamp::of(&self.repo.checkout.join(path)) };
        status.unstaged.iter().chain(hidden).map(candidate).collect()
    }

    fn nested_checkouts(&self, gitlinks: &[PathBuf], candidates: &[Candidate]) -> Result<Nested> {
        let folders = candidates.iter().filter(|each| each.stamp.is_some_and(Stamp::is_dir)).map(|each| &each.path);
        // Git ends the name of an untracked repository with a slash.
        let mut paths: Vec<PathBuf> = folders.chain(gitlinks).map(|path| path.components().collect()).collect();
        paths.sort();
        paths.dedup();

        let mut nested = Nested::default();
        for path in paths {
            let Some(repo) = Repo::at(&self.repo.checkout.join(&path)) else { continue };
            let git = Git::at(&repo.checkout);
            let head = git.commit("HEAD")?;
            let content = Snapshots::new(&repo, self.state).take()?;
            if content != git.tree_of(head.as_ref())? {
                nested.dirty += &format!("{} {content}\n", path.display());
            }
            nested.heads.extend(head.map(|id| (path, Entry { mode: GITLINK.into(), id: id.to_string() })));
        }
        Ok(nested)
    }

    /// Stands for the settings by which git converts a file as it hashes it.
    fn conversion_stamps(&self, candidates: &[Candidate]) -> String {
        let Repo { checkout, common_dir, .. } = self.repo;
        let files = [checkout.join(".gitattributes"), common_dir.join("info/attributes"), common_dir.join("config")];
        let edited = candidates.iter().filter(|each| each.path.ends_with(".gitattributes")).map(|each| each.stamp);
        format!("{:?}", files.iter().map(|file| Stamp::of(file)).chain(edited).collect::<Vec<_>>())
    }

    /// Brings the index up to date with the candidates.
    fn lay_over(
        &self,
        index: &PrivateIndex,
        candidates: &[Candidate],
        unwatched: &Unwatched,
        nested: &Nested,
        hashes: &Cache,
    ) -> Result<()> {
        let remembered = hashes.read().unwrap_or_default();
        let remembered: HashMap<&Path, &str> =
            remembered.split(|&byte| byte == 0).filter_map(split_record).map(|(facts, path)| (path, facts)).collect();
        let mut gone = Vec::new();
        let mut known = nested.heads.clone();
        let mut unknown = Vec::new();
        for Candidate { path, stamp } in candidates {
            let Some(stamp) = *stamp else {
                gone.push(path.clone());
                continue;
            };
            let facts = remembered.get(path.as_path()).and_then(|facts| facts.strip_prefix(&format!("{stamp} ")));
            if let Some(entry) = facts.and_then(Entry::parse) {
                known.push((path.clone(), entry));
            } else if stamp.is_dir() {
                // A folder in a file's place. What it holds is listed by itself.
                gone.extend((!unwatched.gitlinks.contains(path)).then(|| path.components().collect()));
            } else if stamp.is_file() && !fs::is_readable(&self.repo.checkout.join(path)) {
                known.push((path.clone(), self.stand_in(stamp)?));
            } else if stamp.is_file() || stamp.is_symlink() {
                known.extend(unwatched.hidden.get(path).map(|entry| (path.clone(), entry.clone())));
                unknown.push(path.clone());
            }
            // Anything else, such as the device that a sandbox mounts over a file, stays as the index has it.
        }
        index.remove(&gone)?;
        index.set(&known)?;
        index.stage(&unknown, Staging::Hash)
    }

    /// For a file that cannot be read: an id that no object has, and that changes with the file.
    fn stand_in(&self, stamp: Stamp) -> Result<Entry> {
        let digits = Git::at(&self.repo.checkout).tree_of(None)?.as_str().len();
        Ok(Entry { mode: "100644".into(), id: text::short_hash(stamp.to_string(), digits) })
    }

    fn remember_hashes(
        &self,
        hashes: &Cache,
        status: &Status,
        tree: &TreeId,
        candidates: &[Candidate],
        started: SystemTime,
    ) -> Result<()> {
        /// Less than this is hashed again faster than git can be asked for the hashes.
        const WORTH_BYTES: u64 = fs::MIB;
        /// What opening a file costs, in bytes that could be hashed meanwhile.
        const BYTES_PER_FILE: u64 = 4096;

        let stamps = candidates.iter().filter_map(|each| Some((each.path.as_path(), each.stamp?)));
        let settled: HashMap<_, _> =
            stamps.filter(|(_, stamp)| stamp.was_settled_at(started) && !stamp.is_dir()).collect();
        if settled.values().map(|stamp| stamp.size() + BYTES_PER_FILE).sum::<u64>() < WORTH_BYTES {
            return Ok(());
        }
        let head = Git::at(&self.repo.checkout).tree_of(status.head.as_ref())?;
        let mut records = Vec::new();
        for difference in self.differences(&head.tree(), tree)? {
            if let Some((stamp, Entry { mode, id })) = settled.get(difference.path.as_path()).zip(difference.new) {
                records.extend(join_record(&format!("{stamp} {mode} {id}"), &difference.path));
            }
        }
        hashes.write(&records);
        Ok(())
    }
}

/// All that the tree depends on.
fn tree_key(
    index: &PrivateIndex,
    status: &Status,
    candidates: &[Candidate],
    nested: &Nested,
    conversions: &str,
) -> Vec<u8> {
    let mut key = format!("{:?} {:?} {conversions}", index.source, nested.heads).into_bytes();
    key.extend(&status.report);
    for stamp in candidates.iter().map(|candidate| candidate.stamp) {
        key.extend(stamp.map(Stamp::to_bytes).unwrap_or_default());
        key.push(0);
    }
    key
}
