//! Merges and rebases that no setting bends, and what a merge would make of one file.

use super::command::Git;
use super::diff::EntryChange;
use super::tree_entry::TreeEntry;
use crate::error::Result;
use crate::fs;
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

/// Holds the branch's `mergeOptions`, since `-c` cannot name a branch that has `=` in its name.
const MERGE_OPTIONS_VARIABLE: &str = "AGENT_OPS_MERGE_OPTIONS";

/// What merging makes of one path.
enum Merged {
    /// One side's entry, or the lack of one.
    Whole(Option<TreeEntry>),
    /// Lines from both sides.
    Text(Vec<u8>),
    Conflict,
}

impl Git {
    /// Runs a `merge` or a `rebase` of the checked-out branch, as it would run with no settings.
    pub(crate) fn attempt_plainly(&self, args: &[&str]) -> Result<Finished> {
        self.with_merge_defaults().attempt(&self.after_branch_defaults(args)?)
    }

    /// As [`Self::attempt_plainly`], for a command that must not stop half-way through someone's files.
    pub(crate) fn attempt_plainly_whole(&self, args: &[&str]) -> Result<Finished> {
        self.with_merge_defaults().attempt_whole(&self.after_branch_defaults(args)?)
    }

    fn with_merge_defaults(&self) -> Self {
        self.clone().configured(MERGE_SETTINGS).with(MERGE_OPTIONS_VARIABLE, "--ff")
    }

    fn after_branch_defaults(&self, args: &[&str]) -> Result<Vec<String>> {
        let mut all = Vec::new();
        if let Some(name) = self.branch()? {
            all.push(format!("--config-env=branch.{name}.mergeOptions={MERGE_OPTIONS_VARIABLE}"));
        }
        all.extend(args.iter().map(|&arg| arg.to_owned()));
        Ok(all)
    }

    /// Whether a version of a file has someone else's change of it. `None` if both changed the same lines.
    pub(crate) fn holds_change(&self, version: Option<&TreeEntry>, change: &EntryChange) -> Result<Option<bool>> {
        match self.merge_entry(version, change)? {
            Merged::Conflict => Ok(None),
            merged => self.is_result(&merged, version).map(Some),
        }
    }

    /// Whether a merge since `base` differs from what git would have made alone.
    pub(crate) fn has_merge_by_hand(&self, base: &str) -> Result<bool> {
        let merges = self.text(&["rev-list", "--first-parent", "--merges", &format!("{base}..HEAD")])?;
        for merge in merges.lines() {
            if self.was_merged_by_hand(merge)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn was_merged_by_hand(&self, merge: &str) -> Result<bool> {
        let remerged = self.attempt(&["log", "-1", "--remerge-diff", "--format=", "--no-show-signature", merge])?;
        // That option came with git 2.36.
        if remerged.success() { Ok(!remerged.stdout.trim_ascii().is_empty()) } else { self.differs_by_file(merge) }
    }

    /// Merges again, a file at a time. It does not follow renames, so an edit to a renamed file counts as a conflict.
    fn differs_by_file(&self, merge: &str) -> Result<bool> {
        let ours = format!("{merge}^1");
        let theirs = format!("{merge}^2");
        let Some(base) = self.merge_base(&ours, &theirs)? else { return Ok(true) };
        let own = self.entry_changes(&base, &ours)?;
        let incoming = self.entry_changes(&base, &theirs)?;
        let made = self.entry_changes(&ours, merge)?;
        for (path, change) in &incoming {
            let before = own.get(path).map_or(&change.old, |own| &own.new);
            let after = made.get(path).map_or(before, |made| &made.new);
            let merged = self.merge_entry(before.as_ref(), change)?;
            if !self.is_result(&merged, after.as_ref())? {
                return Ok(true);
            }
        }
        Ok(made.keys().any(|path| !incoming.contains_key(path)))
    }

    fn merge_entry(&self, ours: Option<&TreeEntry>, change: &EntryChange) -> Result<Merged> {
        if ours == change.old.as_ref() || ours == change.new.as_ref() {
            return Ok(Merged::Whole(change.new.clone()));
        }
        match (ours, &change.old, &change.new) {
            (Some(ours), Some(old), Some(new)) if ours.is_file() && old.is_file() && new.is_file() => {
                self.merge_lines(ours, old, new)
            }
            _ => Ok(Merged::Conflict),
        }
    }

    fn merge_lines(&self, ours: &TreeEntry, old: &TreeEntry, new: &TreeEntry) -> Result<Merged> {
        let folder = fs::scratch_dir("base")?;
        for (name, entry) in [("ours", ours), ("old", old), ("new", new)] {
            fs::append_bytes(&folder.path().join(name), &self.blob(entry)?)?;
        }
        let merged = Self::at(folder.path()).attempt(&["merge-file", "--stdout", "ours", "old", "new"])?;
        Ok(if merged.success() { Merged::Text(merged.stdout) } else { Merged::Conflict })
    }

    fn is_result(&self, merged: &Merged, version: Option<&TreeEntry>) -> Result<bool> {
        Ok(match (merged, version) {
            (Merged::Whole(entry), _) => entry.as_ref() == version,
            (Merged::Text(text), Some(entry)) => entry.is_file() && self.blob(entry)? == *text,
            _ => false,
        })
    }

    fn blob(&self, entry: &TreeEntry) -> Result<Vec<u8>> {
        self.bytes(&["cat-file", "blob", &entry.id])
    }
}
