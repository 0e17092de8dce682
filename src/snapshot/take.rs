//! Takes a checkout's fingerprint.
//!
//! `git status` says which paths may differ from the index. The index itself says which ones git would not look at.
//! Those paths are hashed, unless their hash is remembered, and laid over a copy of the index. A hash or a tree is
//! remembered only for files that had stopped changing when we began, so no edit can hide within one tick of the clock.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::cache::Cache;
use super::index::{PrivateIndex, Staging};
use super::objects::Snapshots;
use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::git::{Git, GitStatus, Repo, TreeEntry, join_record, records, split_record};
use crate::model::{Fingerprint, TreeId};
use crate::text;

/// After this a tree is written again, which renews its objects long before they could be collected.
const TREE_REMEMBERED_FOR: Duration = Duration::from_hours(1);
/// Less than this is hashed again faster than git can be asked for the hashes.
const WORTH_REMEMBERING_BYTES: u64 = fs::MIB;
/// What opening a file costs, in bytes that could be hashed meanwhile.
const BYTES_PER_FILE: u64 = 4096;

impl Snapshots<'_> {
    pub(crate) fn take(&self) -> Result<Fingerprint> {
        let scan = Scan::of(self)?;
        let tree = scan.tree()?;
        if scan.nested.dirty.is_empty() {
            return Ok(tree.into());
        }
        Ok(format!("{tree}+{}", text::short_hash(&scan.nested.dirty, 40)).into())
    }
}

/// All that one look at a checkout found, before any file is hashed.
struct Scan<'a> {
    snapshots: &'a Snapshots<'a>,
    started: SystemTime,
    index: PrivateIndex,
    status: GitStatus,
    unwatched: Unwatched,
    candidates: Vec<Candidate>,
    nested: NestedHeads,
    /// Stands for the settings by which git converts a file as it hashes it.
    conversions: String,
}

/// The index entries that `git status` does not speak for.
#[derive(Default)]
struct Unwatched {
    /// Marked `assume-unchanged` or `skip-worktree`, and not merely left out by a sparse checkout.
    hidden: BTreeMap<PathBuf, TreeEntry>,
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
struct NestedHeads {
    heads: Vec<(PathBuf, TreeEntry)>,
    /// A line for each one that has uncommitted work.
    dirty: String,
}

impl<'a> Scan<'a> {
    fn of(snapshots: &'a Snapshots<'a>) -> Result<Self> {
        let started = SystemTime::now();
        let index = PrivateIndex::copy_of(snapshots)?;
        let status = index.git.status_without_submodule_files()?;
        let unwatched = Unwatched::of(snapshots, &index)?;
        let paths = status.unstaged.iter().chain(unwatched.hidden.keys());
        let candidates: Vec<_> = paths.map(|path| Candidate::at(&snapshots.repo.checkout, path)).collect();
        let nested = NestedHeads::of(snapshots, &unwatched.gitlinks, &candidates)?;
        let conversions = conversion_stamps(snapshots.repo, &candidates);
        Ok(Self { snapshots, started, index, status, unwatched, candidates, nested, conversions })
    }

    fn tree(&self) -> Result<TreeId> {
        let last = Cache::new(self.snapshots, "tree", self.tree_key());
        if let Some(tree) = last.read_within(TREE_REMEMBERED_FOR) {
            return Ok(String::from_utf8_lossy(&tree).as_ref().into());
        }
        let hashes = Cache::new(self.snapshots, "hashes", &self.conversions);
        self.update_index(&hashes.read().unwrap_or_default())?;
        let tree = self.index.write_tree()?;
        self.remember_hashes(&hashes, &tree)?;
        if self.candidates.iter().filter_map(|each| each.stamp).all(|stamp| stamp.was_settled_at(self.started)) {
            last.write(tree.as_bytes());
        }
        Ok(tree)
    }

    /// All that the tree depends on.
    fn tree_key(&self) -> Vec<u8> {
        let mut key = format!("{:?} {:?} {}", self.index.source, self.nested.heads, self.conversions).into_bytes();
        key.extend(&self.status.report);
        for candidate in &self.candidates {
            key.extend(candidate.stamp.map(Stamp::to_bytes).unwrap_or_default());
            key.push(0);
        }
        key
    }

    /// Brings the index up to date with the candidates. `remembered` is what [`Self::remember_hashes`] wrote.
    fn update_index(&self, remembered: &[u8]) -> Result<()> {
        let remembered: HashMap<&Path, &str> =
            records(remembered).filter_map(split_record).map(|(facts, path)| (path, facts)).collect();
        let mut gone = Vec::new();
        let mut known = self.nested.heads.clone();
        let mut unknown = Vec::new();
        for Candidate { path, stamp } in &self.candidates {
            let Some(stamp) = *stamp else {
                gone.push(path.clone());
                continue;
            };
            if let Some(entry) = remembered.get(path.as_path()).and_then(|facts| entry_if_unchanged(facts, stamp)) {
                known.push((path.clone(), entry));
            } else if stamp.is_dir() {
                // A folder in a file's place. What it holds is listed by itself.
                if !self.unwatched.gitlinks.contains(path) {
                    gone.push(without_slash(path));
                }
            } else if stamp.is_file() && !fs::is_readable(&self.snapshots.repo.checkout.join(path)) {
                known.push((path.clone(), self.stand_in(stamp)?));
            } else if stamp.is_file() || stamp.is_symlink() {
                // Setting the old entry again clears the flag that would keep git from reading the file.
                if let Some(entry) = self.unwatched.hidden.get(path) {
                    known.push((path.clone(), entry.clone()));
                }
                unknown.push(path.clone());
            }
            // Anything else, such as the device that a sandbox mounts over a file, stays as the index has it.
        }
        self.index.remove(&gone)?;
        self.index.set(&known)?;
        self.index.stage(&unknown, Staging::Hash)
    }

    /// For a file that cannot be read: an id that no object has, and that changes with the file.
    fn stand_in(&self, stamp: Stamp) -> Result<TreeEntry> {
        let digits = self.index.git.tree_of(None)?.as_str().len();
        Ok(TreeEntry::plain_file(text::short_hash(stamp.to_string(), digits)))
    }

    fn remember_hashes(&self, hashes: &Cache, tree: &TreeId) -> Result<()> {
        let settled = self.settled_files();
        let cost: u64 = settled.values().map(|stamp| stamp.size() + BYTES_PER_FILE).sum();
        if cost < WORTH_REMEMBERING_BYTES {
            return Ok(());
        }
        let git = self.snapshots.git()?;
        let head_tree = git.tree_of(self.status.head.as_ref())?;
        let mut records = Vec::new();
        for (path, change) in git.entry_changes(&head_tree.tree(), tree)? {
            if let Some(stamp) = settled.get(path.as_path())
                && let Some(TreeEntry { mode, id }) = change.new
            {
                records.extend(join_record(&format!("{stamp} {mode} {id}"), &path));
            }
        }
        hashes.write(&records);
        Ok(())
    }

    fn settled_files(&self) -> HashMap<&Path, Stamp> {
        let stamps = self.candidates.iter().filter_map(|each| Some((each.path.as_path(), each.stamp?)));
        stamps.filter(|(_, stamp)| stamp.was_settled_at(self.started) && !stamp.is_dir()).collect()
    }
}

impl Candidate {
    fn at(checkout: &Path, path: &Path) -> Self {
        Self { path: path.to_owned(), stamp: Stamp::of(&checkout.join(path)) }
    }
}

impl Unwatched {
    fn of(snapshots: &Snapshots<'_>, index: &PrivateIndex) -> Result<Self> {
        let mut unwatched = Self::default();
        let mut skipped_and_absent = Vec::new();
        for (facts, path) in records(&unusual_entries(snapshots, index)?).filter_map(split_record) {
            let Some((flag, entry)) = facts.split_once(' ') else { continue };
            let Some(entry) = TreeEntry::parse(entry) else { continue };
            match flag {
                _ if entry.is_gitlink() => unwatched.gitlinks.push(path.to_owned()),
                // A conflict, which `git status` does list.
                "M" => {}
                "S" | "s" if Stamp::of(&snapshots.repo.checkout.join(path)).is_none() => {
                    skipped_and_absent.push((path.to_owned(), entry));
                }
                _ => drop(unwatched.hidden.insert(path.to_owned(), entry)),
            }
        }
        if !skipped_and_absent.is_empty() && !index.git.is_on("core.sparseCheckout")? {
            unwatched.hidden.extend(skipped_and_absent);
        }
        Ok(unwatched)
    }
}

/// The index's entries, as `FLAG MODE ID STAGE<tab>PATH`, without the files and links that have no flag.
fn unusual_entries(snapshots: &Snapshots<'_>, index: &PrivateIndex) -> Result<Vec<u8>> {
    let cache = Cache::new(snapshots, "index", format!("{:?}", index.source));
    if let Some(listing) = cache.read() {
        return Ok(listing);
    }
    let all = index.git.bytes(&["ls-files", "-z", "-v", "--stage"])?;
    let unusual: Vec<_> =
        records(&all).filter(|record| !record.starts_with(b"H 10") && !record.starts_with(b"H 12")).collect();
    let listing = unusual.join(&0);
    cache.write(&listing);
    Ok(listing)
}

impl NestedHeads {
    fn of(snapshots: &Snapshots<'_>, gitlinks: &[PathBuf], candidates: &[Candidate]) -> Result<Self> {
        let folders = candidates.iter().filter(|each| each.stamp.is_some_and(Stamp::is_dir)).map(|each| &each.path);
        let paths: BTreeSet<_> = folders.chain(gitlinks).map(|path| without_slash(path)).collect();
        let mut nested = Self::default();
        for path in paths {
            let Some(repo) = Repo::at(&snapshots.repo.checkout.join(&path)) else { continue };
            let git = Git::at(&repo.checkout);
            let head = git.commit("HEAD")?;
            let content = Snapshots::new(&repo, snapshots.state).take()?;
            if content != git.tree_of(head.as_ref())? {
                nested.dirty += &format!("{} {content}\n", path.display());
            }
            if let Some(head) = head {
                nested.heads.push((path, TreeEntry::gitlink(&head)));
            }
        }
        Ok(nested)
    }
}

fn conversion_stamps(repo: &Repo, candidates: &[Candidate]) -> String {
    let mut stamps = vec![
        Stamp::of(&repo.checkout.join(".gitattributes")),
        Stamp::of(&repo.common_dir.join("info/attributes")),
        Stamp::of(&repo.common_dir.join("config")),
    ];
    stamps.extend(candidates.iter().filter(|each| each.path.ends_with(".gitattributes")).map(|each| each.stamp));
    format!("{stamps:?}")
}

/// Reads `STAMP MODE ID`, if the file still has that stamp.
fn entry_if_unchanged(facts: &str, stamp: Stamp) -> Option<TreeEntry> {
    TreeEntry::parse(facts.strip_prefix(&format!("{stamp} "))?)
}

/// Git ends the name of an untracked repository with a slash.
fn without_slash(path: &Path) -> PathBuf {
    path.components().collect()
}
