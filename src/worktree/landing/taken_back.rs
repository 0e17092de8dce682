//! Catches work that undoes what others have landed, without ever having had it.
//!
//! A squash such as `git reset --soft main` moves the branch past what has landed meanwhile, and leaves the files. The
//! next commit then takes all of that back, and looks like any other.
//!
//! So each time that the branch gained commits of the target, their changes must be in what lands, or in some commit that
//! the work has made on top of them since. Whoever had a change and then undid it meant to. The moves are read from the
//! logs of HEAD and of the branch, and any of them is suspect, unless git says that it was a kind that brings the files
//! along. Where both logs have lost their start, all since the worktree's first base counts as one such move.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::{EntryChange, Git};
use crate::model::{CommitId, HeadMove, ReflogMark, Worktree};
use crate::text;
use crate::worktree::base;

const MAX_NAMED: usize = 20;

/// A move of the branch that may have left the files as they were.
struct Jump<'a> {
    from: &'a CommitId,
    to: &'a CommitId,
    /// The moves from this one on.
    since: &'a [HeadMove],
}

/// The commits of others that a jump put beneath the work.
struct Gain {
    /// The newest that the work had before.
    fork: CommitId,
    /// The newest that it had afterwards.
    tip: CommitId,
    /// What the landing is measured from.
    landed: CommitId,
}

struct LandingCheck<'a> {
    git: Git,
    worktree: &'a Worktree,
    head: &'a CommitId,
}

/// The refusal for landing `head`, if that would take back a change.
pub(super) fn refusal(worktree: &Worktree, head: &CommitId) -> Result<Option<String>> {
    let check = LandingCheck { git: Git::at(&worktree.path), worktree, head };
    let logs = [check.git.head_moves_since(&ReflogMark::default())?, check.git.branch_moves(&worktree.branch)?];
    let mut jumps: Vec<_> = logs.iter().flat_map(|log| jumps_in(log)).collect();
    let first_base = base::first(worktree);
    if first_base != worktree.base && !check.reaches_back(&logs, &first_base)? {
        jumps.push(Jump { from: &first_base, to: head, since: &logs[0] });
    }
    for jump in &jumps {
        for gain in check.gains(jump)? {
            let files = check.taken_back(jump, &gain)?;
            if !files.is_empty() {
                return Ok(Some(explain(worktree, &gain, &files)));
            }
        }
    }
    Ok(None)
}

fn jumps_in(log: &[HeadMove]) -> Vec<Jump<'_>> {
    // A way that led back to where it began, such as a bisection or an aborted rebase, changed nothing.
    let mut way: Vec<usize> = Vec::new();
    for (at, step) in log.iter().enumerate() {
        match way.iter().position(|&earlier| log[earlier].commit == step.commit) {
            Some(visit) => way.truncate(visit + 1),
            None => way.push(at),
        }
    }
    way.windows(2)
        .filter(|pair| !brings_files(&log[pair[1]].reason))
        .map(|pair| Jump { from: &log[pair[0]].commit, to: &log[pair[1]].commit, since: &log[pair[1]..] })
        .collect()
}

/// Whether a reason in the log is that of a command which leaves no change behind unseen.
fn brings_files(reason: &str) -> bool {
    const COMMANDS: [&str; 6] = ["commit", "merge", "pull", "rebase", "cherry-pick", "revert"];
    COMMANDS.iter().any(|command| reason.starts_with(command)) && !reason.ends_with("'ours' strategy.")
}

impl LandingCheck<'_> {
    /// Whether a log begins before the work had anything newer than its first base.
    fn reaches_back(&self, logs: &[Vec<HeadMove>], first_base: &CommitId) -> Result<bool> {
        for oldest in logs.iter().filter_map(|log| log.first()) {
            if let Some(fork) = self.git.merge_base(&oldest.commit, &self.worktree.base)?
                && self.git.is_ancestor(&fork, first_base)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Others' commits are those of the target, and those of a remote that the target has yet to get.
    fn gains(&self, jump: &Jump<'_>) -> Result<Vec<Gain>> {
        let base = &self.worktree.base;
        let mut gains = Vec::new();
        if let Some(tip) = self.git.merge_base(jump.to, base)? {
            gains.extend(self.gain(jump, &tip, base)?);
        }
        if let Some(tip) = self.published_beyond_base(jump.to)? {
            gains.extend(self.gain(jump, &tip, &tip)?);
        }
        Ok(gains)
    }

    fn gain(&self, jump: &Jump<'_>, tip: &CommitId, landed: &CommitId) -> Result<Option<Gain>> {
        let fork = self.git.merge_base(jump.from, tip)?.filter(|fork| fork != tip);
        Ok(fork.map(|fork| Gain { fork, tip: tip.clone(), landed: landed.clone() }))
    }

    /// A jump leads to the remote's commit, or to a squash on top of it.
    fn published_beyond_base(&self, to: &CommitId) -> Result<Option<CommitId>> {
        let parent = self.git.commit(&format!("{to}^"))?;
        for commit in std::iter::once(to).chain(&parent) {
            if !self.git.is_ancestor(commit, &self.worktree.base)?
                && self.git.is_ancestor(commit, self.head)?
                && self.git.is_any_published(&[&format!("{commit}^!")])?
            {
                return Ok(Some(commit.clone()));
            }
        }
        Ok(None)
    }

    fn taken_back(&self, jump: &Jump<'_>, gain: &Gain) -> Result<Vec<PathBuf>> {
        let changed_here = self.git.entry_changes(&gain.landed, self.head)?;
        let mut shared = self.git.entry_changes(&gain.fork, &gain.tip)?;
        shared.retain(|file, _| changed_here.contains_key(file));
        if shared.is_empty() {
            return Ok(Vec::new());
        }
        let own_commits = self.own_commits_since(jump, gain)?;
        let mut files = Vec::new();
        for (file, change) in shared {
            if files.len() < MAX_NAMED && !self.has_had(&own_commits, jump, &file, &change)? {
                files.push(file);
            }
        }
        Ok(files)
    }

    /// What the work has made on top of the gain, with the commits that a later squash replaced.
    fn own_commits_since(&self, jump: &Jump<'_>, gain: &Gain) -> Result<Vec<CommitId>> {
        let mut tips = BTreeSet::from([self.head.as_str()]);
        tips.extend(jump.since.iter().map(|step| step.commit.as_str()));
        let mut command = vec!["rev-list"];
        command.extend(tips);
        command.extend(["--not", &gain.landed]);
        let mut commits = Vec::new();
        for commit in self.git.text(&command)?.lines() {
            if self.git.is_ancestor(&gain.tip, commit)? {
                commits.push(commit.into());
            }
        }
        Ok(commits)
    }

    fn has_had(&self, commits: &[CommitId], jump: &Jump<'_>, file: &Path, change: &EntryChange) -> Result<bool> {
        let before = self.git.entry(jump.from, file)?;
        for commit in commits {
            let version = self.git.entry(commit, file)?;
            // Where the same lines differ, only the version from before the jump is known to be blind to the change.
            if self.git.holds_change(version.as_ref(), change)?.unwrap_or(version != before) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn explain(worktree: &Worktree, Gain { fork, tip, .. }: &Gain, files: &[PathBuf]) -> String {
    let names = files.iter().map(|file| text::quote_path(file)).collect::<Vec<_>>().join(" ");
    format!(
        "This would take back what others landed in {names}. The branch was moved past their commits, as in a squash, and \
         its files stayed as they were. To keep their work, run `git diff-tree -p --binary {fork:.12} {tip:.12} -- {names} | \
         git apply --3way` in {}, then commit and verify. If you mean to undo it, do so in a commit after that one.",
        text::quote_path(&worktree.path)
    )
}
