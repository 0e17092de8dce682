//! Moves the target branch to a worktree's commit, and with it the files of the checkout that has that branch.
//!
//! A person's uncommitted work there is never overwritten. If git is killed half-way, a journal lets the next command
//! tell the files that git wrote from the person's, and end the move.

use serde::{Deserialize, Serialize};

use super::copies::{self, Copies};
use super::{interruption, set_aside};
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Worktree};
use crate::process::Finished;
use crate::project::Project;
use crate::text::{self, json};
use crate::worktree::access::lock_git_list;
use crate::worktree::error::{LandingError, LandingResult};
use crate::worktree::preconditions::{require_folder, require_room};
use crate::worktree::record;

/// In the worktree's git directory while git changes the other checkout's files.
const JOURNAL: &str = "agent-ops-landing.json";

#[derive(Serialize, Deserialize)]
struct TargetMove {
    tip: CommitId,
    head: CommitId,
    mark: String,
    #[serde(default)]
    copies: Option<Copies>,
}

/// Where the target is checked out, git moves the files too, and refuses rather than overwrite a person's work.
pub(super) fn move_target(
    project: &Project,
    worktree: &Worktree,
    tip: &CommitId,
    head: &CommitId,
) -> LandingResult<()> {
    let target = &worktree.target;
    let reference = format!("refs/heads/{target}");
    if project.repo.is_rebasing(&reference) {
        let cause =
            format!("Someone is in the middle of rebasing {target}, and would undo a landing. Wait for that to end.");
        return Err(LandingError::TargetHeld { cause, worktree: worktree.name.clone() });
    }
    let Some(holder) = holder(project, worktree)? else {
        let command = ["update-ref", "-m", "agent-ops: finish", &reference, head, tip];
        return require_moved(worktree, &Git::at(project.repo.root()).attempt(&command)?);
    };
    require_room(&holder.checkout)?;
    let file = require_folder(project, worktree)?.git_dir.join(JOURNAL);
    let copies = Copies::in_the_way(project, worktree, &holder, tip, head)?;
    let journal = TargetMove { tip: tip.to_owned(), head: head.to_owned(), mark: text::token()?, copies };
    fs::write(&file, json::pretty(&journal).as_bytes(), Mode::Shared)?;
    let moved = merge(project, worktree, &holder, &journal)?;
    if moved.exit_code().is_some() {
        fs::remove(&file)?;
    }
    require_moved(worktree, &moved)
}

/// Ends a fast-forward that was killed, so that a person's checkout does not stay half changed.
pub(crate) fn resume(project: &Project, worktree: &Worktree) -> LandingResult<()> {
    let Some(file) = record::git_dir_of(project, &worktree.name).map(|git_dir| git_dir.join(JOURNAL)) else {
        return Ok(());
    };
    let Some(journal) =
        fs::read(&file, 256 * fs::MIB)?.and_then(|bytes| serde_json::from_slice::<TargetMove>(&bytes).ok())
    else {
        return Ok(());
    };
    interruption::wait_for_git(&journal.mark);
    if let Some(holder) = holder(project, worktree)? {
        set_aside::put_back(&holder)?;
        let git = Git::at(&holder.checkout);
        if git.commit("HEAD")?.as_ref() == Some(&journal.tip) {
            if remove_half_written(&holder, &journal)? {
                require_moved(worktree, &merge(project, worktree, &holder, &journal)?)?;
            } else if let Some(copies) = &journal.copies {
                copies.put_back(project, &holder)?;
            }
        }
    }
    Ok(fs::remove(&file)?)
}

fn holder(project: &Project, worktree: &Worktree) -> Result<Option<Repo>> {
    let _lock = lock_git_list(project, &|_| {})?;
    interruption::holder_of(project, &worktree.target)
}

/// Git would take the files that it wrote itself for a person's work. Returns whether it had begun.
fn remove_half_written(holder: &Repo, TargetMove { tip, head, .. }: &TargetMove) -> Result<bool> {
    let git = Git::at(&holder.checkout);
    let landing = git.entry_changes(tip, head)?;
    let not_indexed = git.paths(&["diff-index", "--cached", "-z", "--name-only", head, "--"])?;
    let mut dirty = git.status()?.uncommitted;
    dirty.retain(|name| landing.contains_key(name));
    // While the index is locked, git could not write them again.
    if !holder.git_dir.join("index.lock").exists() {
        for name in dirty.iter().filter(|name| not_indexed.contains(name)) {
            if interruption::is_start_of(&holder.checkout, name, head)? {
                fs::remove(&holder.checkout.join(name))?;
            }
        }
    }
    Ok(!dirty.is_empty())
}

fn merge(project: &Project, worktree: &Worktree, holder: &Repo, journal: &TargetMove) -> Result<Finished> {
    let Some(copies) = &journal.copies else { return merge_over_equal_files(project, worktree, holder, journal) };
    let moved = copies.withdraw(project, holder).and_then(|()| merge_files(worktree, holder, journal));
    if Git::at(&holder.checkout).head()? == journal.tip {
        copies.put_back(project, holder)?;
    }
    moved
}

/// Git refuses to overwrite an uncommitted file even with the same content, unless that is staged.
fn merge_over_equal_files(
    project: &Project,
    worktree: &Worktree,
    holder: &Repo,
    journal: &TargetMove,
) -> Result<Finished> {
    let first = merge_files(worktree, holder, journal)?;
    if !has_refused(&first) {
        return Ok(first);
    }
    let equal = copies::already_there(project, holder, &journal.tip, &journal.head)?;
    let git = Git::at(&holder.checkout);
    if equal.is_empty() || git.for_paths(&["add"], &equal).is_err() {
        return Ok(first);
    }
    let second = merge_files(worktree, holder, journal)?;
    if has_refused(&second) {
        git.for_paths(&["reset", "--quiet", "HEAD"], &equal)?;
    }
    Ok(second)
}

/// A merge that was killed has no exit code. That is no refusal, and [`resume`] ends it.
fn has_refused(merge: &Finished) -> bool {
    merge.exit_code().is_some_and(|code| code != 0)
}

fn merge_files(
    worktree: &Worktree,
    holder: &Repo,
    TargetMove { tip, head, mark, .. }: &TargetMove,
) -> Result<Finished> {
    if worktree.path.exists() {
        set_aside::take(holder, &set_aside::now_ignored(&worktree.path, tip)?)?;
    }
    let git = Git::at(&holder.checkout).with(interruption::MARK, mark);
    let moved = git.attempt_plainly_whole(&["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", head]);
    set_aside::put_back(holder).and(moved)
}

fn require_moved(Worktree { name, target, .. }: &Worktree, moved: &Finished) -> LandingResult<()> {
    let cause = match moved.exit_code() {
        Some(0) => return Ok(()),
        Some(_) => format!(
            "Git would not move {target}, and nothing was changed:\n{}\nIf that is a person's uncommitted work, leave it and tell \
             them.",
            moved.tail()
        ),
        None => format!("Git {} while it moved {target}.", moved.describe_ending()),
    };
    Err(LandingError::TargetHeld { cause, worktree: name.clone() })
}
