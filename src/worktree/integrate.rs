//! Brings a worktree up to its target: by a rebase when it lands, or by a merge that may leave conflicts to resolve.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{holdings, record, require_folder};
use crate::error::{Result, bail};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::project::Project;
use crate::store::{Conflict, Worktree};
use crate::task;
use crate::text::{self, json};
use crate::verify::Subject;

/// In the worktree's git directory while we move its branch, so that a killed run can be undone or finished.
const JOURNAL: &str = "agent-ops-moving.json";

#[derive(Serialize, Deserialize)]
struct Move {
    from: String,
    onto: String,
    reflog_length: u64,
}

pub(super) fn tip(project: &Project, worktree: &Worktree) -> Result<String> {
    let Worktree { target, branch, .. } = worktree;
    match Git::at(project.repo.root()).commit(&format!("refs/heads/{target}"))? {
        Some(tip) => Ok(tip),
        None => bail!(
            WorktreeLandingFailed,
            "The target branch {target} is gone. A person can make it again, or merge {branch}."
        ),
    }
}

/// After a merge or a rebase by any hand, what came from the target is no longer the worktree's change.
pub(super) fn advance_base(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let git = Git::at(&worktree.path);
    let Some(tip) = git.commit(&format!("refs/heads/{}", worktree.target))?.filter(|tip| *tip != worktree.base) else {
        return Ok(());
    };
    match git.merge_base("HEAD", &tip)? {
        Some(shared) if shared != worktree.base && git.is_ancestor(&worktree.base, &shared)? => {
            if worktree.conflict.is_none() && resolved_by_hand(&git, &worktree.base)? {
                note_conflict(project, worktree)?;
            }
            set_base(project, worktree, shared)
        }
        _ => Ok(()),
    }
}

/// Whether a merge since `base` differs from what git would have made alone. A git too old to say says no.
fn resolved_by_hand(git: &Git, base: &str) -> Result<bool> {
    let shown = git.attempt(&[
        "log",
        "--first-parent",
        "--merges",
        "--remerge-diff",
        "--format=",
        "--no-show-signature",
        &format!("{base}..HEAD"),
    ])?;
    Ok(shown.success() && !shown.stdout.trim_ascii().is_empty())
}

pub(super) fn note_conflict(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let earlier_tasks =
        project.store()?.worktree_tasks(&worktree.name)?.into_iter().map(|record| record.task.id).collect();
    worktree.conflict =
        Some(Conflict { base: worktree.base.clone(), earlier_tasks, attempted: worktree.conflict.is_some() });
    record::save(project, worktree)
}

fn set_base(project: &Project, worktree: &mut Worktree, base: String) -> Result<()> {
    let store = project.store()?;
    worktree.base = base;
    store.transaction(|| {
        store
            .worktree_tasks(&worktree.name)?
            .iter()
            .try_for_each(|record| store.move_task(&record.task.id, worktree))?;
        record::save(project, worktree)
    })
}

/// Undoes a move that did not end, and does the bookkeeping of one that did.
pub(super) fn settle(project: &Project, worktree: &mut Worktree) -> Result<()> {
    let (git, Some(repo)) = (Git::at(&worktree.path), Repo::at(&worktree.path)) else { return Ok(()) };
    let journal = repo.git_dir.join(JOURNAL);
    let Some(Move { from, onto, reflog_length }) =
        fs::read(&journal, fs::MIB)?.and_then(|bytes| serde_json::from_slice(&bytes).ok())
    else {
        return Ok(());
    };
    if let Some(command) = repo.unfinished_command() {
        let undone = git.attempt(&[command, "--abort"])?;
        if !undone.success() {
            let (place, branch) = (text::quote_path(&worktree.path), text::quote(&worktree.branch));
            bail!(
                WorktreeLandingFailed,
                "Git could not undo a {command} that was cut short:\n{}\nNo commit is lost. Mend that; if it persists, a person \
                 can run `git -C {place} {command} --quit && git -C {place} checkout -f -B {branch} {from}`.",
                undone.tail()
            );
        }
    } else if git.is_ancestor(&onto, "HEAD")? {
        let moves = repo.head_moves_since(reflog_length);
        // Anything else that moved HEAD since is work that no review has seen.
        if moves.iter().all(|(_, reason)| reason.starts_with("rebase") || reason.starts_with("merge")) {
            let subject =
                |commit: &str, base| Subject::of(project, &worktree.path, git.tree_of(Some(commit))?, Some(base));
            task::carry_reviews(project, &subject(&from, &worktree.base)?, &subject("HEAD", &onto)?)?;
            worktree.moved_to = git.commit("HEAD")?;
        }
        // A conflict that went away needs no resolution.
        worktree.conflict.take_if(|conflict| conflict.base == worktree.base);
        set_base(project, worktree, onto)?;
    }
    fs::remove(&journal)
}

/// Git cannot undo a change to a checkout's files that runs out of space half-way.
pub(super) fn require_room(checkout: &Path) -> Result<()> {
    const MIN_FREE_MIB: u64 = 4;
    if fs::free_bytes(checkout).is_some_and(|free| free < MIN_FREE_MIB * fs::MIB) {
        let place = text::quote_path(checkout);
        bail!(
            Io,
            "Less than {MIN_FREE_MIB} MiB is free for {place}, so its files were left alone. Free some space and try again."
        );
    }
    Ok(())
}

/// Puts the worktree's commits on top of `tip`, or returns the files that conflict and leaves it as it was.
/// A rebase would undo an earlier merge and meet its conflicts again, so such a branch is merged.
pub(super) fn catch_up(project: &Project, worktree: &mut Worktree, tip: &str, merging: bool) -> Result<Vec<PathBuf>> {
    let (git, repo) = (Git::at(&worktree.path), require_folder(worktree)?);
    require_room(&worktree.path)?;
    let incoming = git.paths(&["diff-tree", "-r", "-z", "--name-only", &worktree.base, tip])?;
    if let Some(file) =
        holdings::ignored_work(project, &repo)?.iter().find(|file| incoming.iter().any(|name| file.starts_with(name)))
    {
        bail!(
            WorktreeDirty,
            "{} now tracks {}, which would overwrite the ignored file that was edited here. Give that another name, and try again.",
            worktree.target,
            text::quote_path(file)
        );
    }
    let journal =
        Move { from: git.text(&["rev-parse", "HEAD"])?, onto: tip.to_owned(), reflog_length: repo.reflog_length() };
    let has_merges = || {
        git.text(&["rev-list", "--merges", "-1", &format!("{}..HEAD", worktree.base)]).map(|found| !found.is_empty())
    };
    let merges = (merging || has_merges()?) && git.is_ancestor(&worktree.base, tip)?;
    fs::write(&repo.git_dir.join(JOURNAL), json::pretty(&journal).as_bytes(), Mode::Shared)?;
    let moved = if merges {
        merge(&git, worktree, tip)?
    } else {
        git.attempt(&[
            "rebase",
            "--quiet",
            "--no-autostash",
            "--no-autosquash",
            "--no-update-refs",
            "--onto",
            tip,
            &worktree.base,
        ])?
    };
    let conflicts = if moved.success() { Vec::new() } else { git.unmerged()? };
    settle(project, worktree)?;
    if !moved.success() && conflicts.is_empty() {
        bail!(
            WorktreeLandingFailed,
            "Git could not bring the worktree up to {}, and the branch is as it was:\n{}\nMend that and try again.",
            worktree.target,
            moved.tail()
        );
    }
    Ok(conflicts)
}

pub(super) fn merge(git: &Git, worktree: &Worktree, tip: &str) -> Result<crate::process::Finished> {
    let message = format!("Merge {} into {}", worktree.target, worktree.branch);
    // A resolution that git remembers is one that nobody has reviewed here.
    let options = [
        "--quiet",
        "--ff",
        "--commit",
        "--no-squash",
        "--no-autostash",
        "--no-rerere-autoupdate",
        "--no-overwrite-ignore",
    ];
    git.attempt(&[&["merge"][..], &options, &["--message", &message, tip]].concat())
}
