//! What making and landing worktrees asks of git: branches, versions of files, and merges that no setting bends.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Git;
use crate::error::Result;
use crate::fs;
use crate::model::CommitId;
use crate::process::Finished;

/// Git's own defaults, for each setting that changes the outcome of a merge or a rebase. A git that lacks one ignores it.
const MERGE_SETTINGS: &[&str] = &[
    "commit.cleanup=verbatim",
    "diff.algorithm=histogram",
    "merge.autoStash=false",
    "merge.conflictStyle=merge",
    "merge.default=text",
    "merge.directoryRenames=conflict",
    "merge.log=false",
    "merge.renameLimit=7000",
    "merge.renames=true",
    "merge.renormalize=false",
    "merge.verifySignatures=false",
    "rebase.autoSquash=false",
    "rebase.autoStash=false",
    "rebase.backend=merge",
    "rebase.forkPoint=false",
    "rebase.rebaseMerges=false",
    "rebase.updateRefs=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
    // These two are not the defaults: upkeep in the background would outlive the command, and hold locks.
    "gc.auto=0",
    "maintenance.auto=false",
];

/// What a tree holds at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub mode: String,
    pub id: String,
}

/// One path in two trees. `None` is a path that the tree lacks.
#[derive(Clone, Debug)]
pub(crate) struct EntryChange {
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

enum Merged {
    Entry(Option<Entry>),
    Text(Vec<u8>),
    Conflict,
}

impl Entry {
    fn new(mode: &str, id: &str) -> Option<Self> {
        (mode != "000000").then(|| Self { mode: mode.to_owned(), id: id.to_owned() })
    }

    fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }
}

impl Git {
    /// The local branches with exactly this name, or with a name below it.
    pub(crate) fn branches_at(&self, name: &str) -> Result<Vec<String>> {
        let names = self.text(&["for-each-ref", "--format=%(refname:lstrip=2)", &format!("refs/heads/{name}")])?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    pub(crate) fn branch_tip(&self, name: &str) -> Result<Option<CommitId>> {
        self.commit(&format!("refs/heads/{name}"))
    }

    /// The branch that once had this name. A rename takes the branch's reflog along, and adds a line to it.
    pub(crate) fn renamed_branch(&self, old: &str) -> Result<Option<String>> {
        let line = format!("--grep-reflog=renamed refs/heads/{old} to ");
        let options = ["--walk-reflogs", "--fixed-strings", "--no-show-signature", "--format=%gD", "--branches"];
        let found = self.text(&[&["log", "-1", &line][..], &options].concat())?;
        Ok(found.rsplit_once("@{").map(|(name, _)| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned()))
    }

    /// Where git believes that a branch is checked out.
    pub(crate) fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let listing = self.bytes(&["for-each-ref", "--format=%(worktreepath)", &format!("refs/heads/{branch}")])?;
        let path = listing.strip_suffix(b"\n").filter(|path| !path.is_empty());
        Ok(path.map(|path| OsStr::from_bytes(path).into()))
    }

    /// A setting as `git config` gives it with these options, if it is set.
    pub(crate) fn setting(&self, options: &[&str]) -> Result<Option<String>> {
        self.query(&[&["config"], options].concat())
    }

    /// Whether a remote has any of the commits that these revisions select.
    pub(crate) fn is_any_published(&self, revisions: &[&str]) -> Result<bool> {
        let count = [&["rev-list", "--count"], revisions].concat();
        Ok(self.text(&count)? != self.text(&[&count[..], &["--not", "--remotes"]].concat())?)
    }

    /// Runs a `merge` or a `rebase` of the checked-out branch, as it would run with no settings.
    pub(crate) fn attempt_plainly(&self, args: &[&str]) -> Result<Finished> {
        self.with_plain_branch().attempt(&self.plainly(args)?)
    }

    /// As [`Self::attempt_plainly`], for a command that must not stop half-way through someone's files.
    pub(crate) fn attempt_plainly_whole(&self, args: &[&str]) -> Result<Finished> {
        self.with_plain_branch().attempt_whole(&self.plainly(args)?)
    }

    fn with_plain_branch(&self) -> Self {
        self.clone().with("AGENT_OPS_MERGE_OPTIONS", "--ff")
    }

    fn plainly(&self, args: &[&str]) -> Result<Vec<String>> {
        let mut all: Vec<String> = MERGE_SETTINGS.iter().flat_map(|setting| ["-c", setting]).map(Into::into).collect();
        // `-c` cannot name a branch that has `=` in its name.
        all.extend(
            self.branch()?.map(|name| format!("--config-env=branch.{name}.mergeOptions=AGENT_OPS_MERGE_OPTIONS")),
        );
        all.extend(args.iter().map(|&arg| arg.to_owned()));
        Ok(all)
    }

    /// Each path that differs between two commits.
    pub(crate) fn entry_changes(&self, old: &str, new: &str) -> Result<BTreeMap<PathBuf, EntryChange>> {
        let fields = self.paths(&["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new])?;
        let mut changes = BTreeMap::new();
        for record in fields.chunks_exact(2) {
            let facts = record[0].to_string_lossy();
            if let [old_mode, new_mode, old_id, new_id, ..] =
                facts.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
            {
                let change = EntryChange { old: Entry::new(old_mode, old_id), new: Entry::new(new_mode, new_id) };
                changes.insert(record[1].clone(), change);
            }
        }
        Ok(changes)
    }

    pub(crate) fn entry(&self, commit: &str, path: &Path) -> Result<Option<Entry>> {
        let command = ["--literal-pathspecs", "ls-tree", "-z", commit, "--"].map(OsStr::new);
        let line = self.text(&[&command[..], &[path.as_os_str()]].concat())?;
        Ok(match line.split([' ', '\t']).collect::<Vec<_>>()[..] {
            [mode, kind, id, ..] if kind != "tree" => Entry::new(mode, id),
            _ => None,
        })
    }

    /// The bytes that a checkout of `commit` has at `path`.
    pub(crate) fn checked_out_bytes(&self, commit: &str, path: &Path) -> Result<Option<Vec<u8>>> {
        let object = [OsStr::new(commit), path.as_os_str()].join(OsStr::new(":"));
        let shown = self.attempt(&["cat-file".as_ref(), "--filters".as_ref(), object.as_os_str()])?;
        Ok(shown.success().then_some(shown.stdout))
    }

    /// Whether a version of a file has someone else's change of it. `None` if both changed the same lines.
    pub(crate) fn holds_change(&self, version: Option<&Entry>, change: &EntryChange) -> Result<Option<bool>> {
        match self.merge_entry(version, change)? {
            Merged::Conflict => Ok(None),
            merged => self.is_result(&merged, version).map(Some),
        }
    }

    /// Whether a merge since `base` differs from what git would have made alone.
    pub(crate) fn has_merge_by_hand(&self, base: &str) -> Result<bool> {
        let range = format!("{base}..HEAD");
        let merges = self.text(&["rev-list", "--first-parent", "--merges", &range])?;
        for merge in merges.lines() {
            let remerged = self.attempt(&["log", "-1", "--remerge-diff", "--format=", "--no-show-signature", merge])?;
            // That option came with git 2.36.
            let differs = if remerged.success() {
                !remerged.stdout.trim_ascii().is_empty()
            } else {
                self.differs_by_file(merge)?
            };
            if differs {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Merges again, a file at a time. It does not follow renames, so an edit to a renamed file counts as a conflict.
    fn differs_by_file(&self, merge: &str) -> Result<bool> {
        let [ours, theirs] = [1, 2].map(|parent| format!("{merge}^{parent}"));
        let Some(base) = self.merge_base(&ours, &theirs)? else { return Ok(true) };
        let own = self.entry_changes(&base, &ours)?;
        let incoming = self.entry_changes(&base, &theirs)?;
        let made = self.entry_changes(&ours, merge)?;
        for (path, change) in &incoming {
            let before = own.get(path).map_or(&change.old, |own| &own.new);
            let after = made.get(path).map_or(before, |made| &made.new);
            if !self.is_result(&self.merge_entry(before.as_ref(), change)?, after.as_ref())? {
                return Ok(true);
            }
        }
        Ok(made.keys().any(|path| !incoming.contains_key(path)))
    }

    fn merge_entry(&self, ours: Option<&Entry>, change: &EntryChange) -> Result<Merged> {
        if ours == change.old.as_ref() || ours == change.new.as_ref() {
            return Ok(Merged::Entry(change.new.clone()));
        }
        let sides = [ours, change.old.as_ref(), change.new.as_ref()].map(|side| side.filter(|entry| entry.is_file()));
        let [Some(ours), Some(old), Some(new)] = sides else { return Ok(Merged::Conflict) };
        let folder = fs::scratch_dir("base")?;
        for (name, entry) in [("ours", ours), ("old", old), ("new", new)] {
            fs::append_bytes(&folder.path().join(name), &self.blob(entry)?)?;
        }
        let merged = Self::at(folder.path()).attempt(&["merge-file", "--stdout", "ours", "old", "new"])?;
        Ok(if merged.success() { Merged::Text(merged.stdout) } else { Merged::Conflict })
    }

    fn is_result(&self, merged: &Merged, version: Option<&Entry>) -> Result<bool> {
        Ok(match (merged, version) {
            (Merged::Entry(entry), _) => entry.as_ref() == version,
            (Merged::Text(text), Some(entry)) => entry.is_file() && self.blob(entry)? == *text,
            _ => false,
        })
    }

    fn blob(&self, entry: &Entry) -> Result<Vec<u8>> {
        self.bytes(&["cat-file", "blob", &entry.id])
    }

    /// Runs a command with these paths after its options, taken literally, a few hundred at a time.
    pub(crate) fn for_paths(&self, command: &[&str], paths: &[PathBuf]) -> Result<()> {
        let start: Vec<PathBuf> =
            [&["--literal-pathspecs"], command, &["--"]].concat().iter().map(Into::into).collect();
        paths.chunks(500).try_for_each(|some| self.bytes(&[&start[..], some].concat()).map(drop))
    }
}
