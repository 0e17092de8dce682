//! Catches a squash that undoes other people's work.
//!
//! `git reset --soft main` moves HEAD past what has landed meanwhile, and leaves the files. The next commit then
//! takes all of that back, and looks like any other. Only the log of HEAD shows that the work never had it.

use std::path::PathBuf;

use crate::error::{Result, bail};
use crate::git::Git;
use crate::model::{CommitId, HeadMove, ReflogMark, Worktree};
use crate::text;

const MAX_NAMED: usize = 20;

/// A reset that gave HEAD commits which it lacked.
struct Jump<'a> {
    from: &'a str,
    to: &'a str,
    /// The last commit that both have.
    fork: CommitId,
    later: &'a [HeadMove],
}

pub(super) fn require_none(worktree: &Worktree, head: &CommitId) -> Result<()> {
    let git = Git::at(&worktree.path);
    let moves = git.head_moves_since(&ReflogMark::default())?;
    for (at, pair) in moves.windows(2).enumerate() {
        // `git update-ref` gives no reason.
        let keeps_files = pair[1].reason.starts_with("reset") || pair[1].reason.is_empty();
        if !keeps_files || pair[0].commit == pair[1].commit {
            continue;
        }
        let [from, to] = [&pair[0].commit, &pair[1].commit];
        let Some(fork) = git.merge_base(from, to)?.filter(|fork| fork != to) else { continue };
        let jump = Jump { from, to, fork, later: &moves[at + 2..] };
        let files = jump.taken_back(&git, &worktree.base, head)?;
        if !files.is_empty() {
            let names: Vec<_> = files.iter().map(|file| text::quote_path(file)).collect();
            bail!(
                WorktreeConflict,
                "This would take back what others landed in {0}. A `git reset` moved the branch past their commits, and left \
                 its files as they were. To keep their work, run `git diff-tree -p --binary {1:.12} {to:.12} -- {0} | git apply \
                 --3way` in {2}, then commit and verify. If you mean to undo it, do so in a commit after that one.",
                names.join(" "),
                jump.fork,
                text::quote_path(&worktree.path)
            );
        }
    }
    Ok(())
}

impl Jump<'_> {
    /// The files whose change was jumped over, and is in no commit that the worktree has made since.
    fn taken_back(&self, git: &Git, base: &str, head: &CommitId) -> Result<Vec<PathBuf>> {
        let landed = if git.is_ancestor(self.to, base)? {
            base
        } else if git.is_ancestor(self.to, head)? && git.is_any_published(&[&format!("{}^!", self.to)])? {
            self.to
        } else {
            return Ok(Vec::new());
        };
        let mut own_commits = vec![head];
        for step in self.later.iter().filter(|step| step.reason.starts_with("commit")) {
            own_commits.push(&step.commit);
        }
        let changed_here = git.entry_changes(landed, head)?;
        let mut files = Vec::new();
        'files: for (file, change) in git.entry_changes(&self.fork, self.to)? {
            if files.len() == MAX_NAMED || !changed_here.contains_key(&file) {
                continue;
            }
            let before = git.entry(self.from, &file)?;
            for commit in &own_commits {
                let version = git.entry(commit, &file)?;
                // Where the same lines differ, only a version from before the reset is known to be blind to the change.
                if git.holds_change(version.as_ref(), &change)?.unwrap_or(version != before) {
                    continue 'files;
                }
            }
            files.push(file);
        }
        Ok(files)
    }
}
