//! Brings a worktree up to its target: by a rebase when it lands, or by a merge that may leave conflicts to resolve.
//!
//! A move ends whole or not at all. A journal is written before git starts, so that after a kill [`settle`] can undo
//! the move, or do the bookkeeping of one that had ended.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{interruption, set_aside};
use crate::error::{Code, Error, Result, bail};
use crate::facts;
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::model::{CommitId, ReflogMark, Worktree};
use crate::process::Finished;
use crate::project::Project;
use crate::text::{self, json};
use crate::verify::{SLOT_VARIABLE, Subject};
use crate::worktree::committing::{staging, submodules};
use crate::worktree::error::{LandingError, LandingResult};
use crate::worktree::preconditions::{require_folder, require_room};
use crate::worktree::removing::rescue;
use crate::worktree::removing::unsaved_work::{self, UnsavedWork};
use crate::worktree::{base, record};

/// In the worktree's git directory while we move its branch.
const JOURNAL: &str = "agent-ops-moving.json";

/// A rebase takes the first `pull.twohead` that it finds, so `-c` cannot override that setting.
const STRATEGY: &str = "--strategy=ort";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    Rebase,
    Merge,
    /// Merges commits that others pushed to the worktree's own branch. They become part of its change.
    TakeIn,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct BranchMove {
    from: CommitId,
    onto: CommitId,
    /// What was checked out, if it was a branch.
    branch: Option<String>,
    reflog: ReflogMark,
    /// Of the git that makes the move.
    mark: String,
    /// `onto` is no commit of the target, so neither the base nor a review follows it.
    takes_in: bool,
}

/// Undoes a move that was killed, or does the bookkeeping of one that had ended.
pub(crate) fn settle(project: &Project, worktree: &mut Worktree, progress: &dyn Fn(&str)) -> LandingResult<()> {
    let Some(repo) = Repo::at(&worktree.path) else { return Ok(()) };
    let journal = fs::read(&repo.git_dir.join(JOURNAL), fs::MIB)?;
    let Some(planned) = journal.and_then(|bytes| serde_json::from_slice::<BranchMove>(&bytes).ok()) else {
        return Ok(());
    };
    if interruption::wait_for_git(&planned.mark) {
        interruption::free_own_locks(project, worktree)?;
    }
    if repo.unfinished_command().is_some() || Git::at(&worktree.path).commit("HEAD")?.as_ref() == Some(&planned.from) {
        undo(project, worktree, &repo, &planned, progress)?;
    }
    conclude(project, worktree, &repo, &planned)
}

fn undo(
    project: &Project,
    worktree: &Worktree,
    repo: &Repo,
    planned: &BranchMove,
    progress: &dyn Fn(&str),
) -> Result<()> {
    let git = Git::at(&worktree.path);
    // Someone may have edited the files since.
    let unsaved = UnsavedWork { uncommitted: git.is_dirty()?, ..UnsavedWork::default() };
    if let Some(reference) = rescue::save_commits(project, worktree, &unsaved, &rescue::label(&worktree.name))? {
        progress(&format!("Undoing a merge or rebase that was cut short. The files as they were are in {reference}."));
    }
    let mut touched: BTreeSet<_> = git.entry_changes(&worktree.base, &planned.onto)?.into_keys().collect();
    if repo.unfinished_command().is_some() {
        // Git had begun to replay the worktree's own commits.
        let log = ["log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature"];
        touched.extend(git.paths(&[&log[..], &[&format!("{}..{}", worktree.base, planned.from)]].concat())?);
    }
    abort(repo, planned)?;
    // Git writes files before it writes the index, so it does not know that it changed them.
    interruption::discard(&worktree.path, &touched)
}

fn abort(repo: &Repo, planned: &BranchMove) -> Result<()> {
    let git = Git::at(&repo.checkout);
    let Some(command) = repo.unfinished_command() else { return Ok(()) };
    if git.attempt_plainly(&[command, "--abort"])?.success() {
        return Ok(());
    }
    // Git was killed while it wrote its own notes on the rebase, and cannot read them.
    let start = planned.branch.as_deref().map_or(vec!["--detach"], |branch| vec!["-B", branch]);
    let checkout = ["-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--force", "--no-recurse-submodules"];
    // Under its usual name in the reflog, the half-made copies would count as commits left on a detached HEAD.
    git.with("GIT_REFLOG_ACTION", "rebase (abort)").bytes(&[&checkout[..], &start, &[&planned.from]].concat())?;
    let notes = repo.git_dir.join("rebase-merge");
    if notes.exists() {
        std::fs::remove_dir_all(&notes).map_err(Error::io("remove", &notes))?;
    }
    Ok(())
}

fn conclude(project: &Project, worktree: &mut Worktree, repo: &Repo, planned: &BranchMove) -> LandingResult<()> {
    let git = Git::at(&worktree.path);
    set_aside::put_back(repo)?;
    if git.is_ancestor(&planned.onto, "HEAD")? {
        let moves = git.head_moves_since(&planned.reflog)?;
        // Anything else that moved HEAD since is work that no review has seen.
        let is_ours = moves.iter().all(|step| step.reason.starts_with("rebase") || step.reason.starts_with("merge"));
        if is_ours {
            worktree.moved_to = git.commit("HEAD")?;
        }
        if planned.takes_in {
            record::save(project, worktree)?;
        } else {
            if is_ours {
                carry_judgements(project, worktree, planned)?;
            }
            // A conflict that went away needs no resolution.
            worktree.conflict.take_if(|conflict| conflict.base == worktree.base);
            base::set(project, worktree, planned.onto.clone())?;
        }
    }
    fs::remove(&repo.git_dir.join(JOURNAL))?;
    submodules::follow(project, &worktree.path, Some(&planned.from))
}

/// A clean move changes nothing that a reviewer or a person has judged.
fn carry_judgements(project: &Project, worktree: &mut Worktree, planned: &BranchMove) -> Result<()> {
    let git = Git::at(&worktree.path);
    let before = Subject::of(project, &worktree.path, git.tree_of(Some(&planned.from))?, Some(&worktree.base))?;
    let after = Subject::of(project, &worktree.path, git.head_tree()?, Some(&planned.onto))?;
    facts::reviews::carry(project, &before, &after)?;
    worktree.delivery.follow(&planned.from, &git.head()?);
    Ok(())
}

/// Puts the worktree's commits on top of `tip`, or returns the files that conflict and leaves it as it was.
pub(crate) fn catch_up(
    project: &Project,
    worktree: &mut Worktree,
    tip: &CommitId,
    preferred: Method,
) -> LandingResult<Vec<PathBuf>> {
    let repo = require_folder(project, worktree)?;
    let git = Git::at(&worktree.path);
    require_room(&worktree.path)?;
    let untracked_here = set_aside::now_ignored(&worktree.path, &worktree.base)?;
    require_no_overwrite(project, worktree, &repo, tip, &untracked_here)?;
    let method = choose_method(worktree, tip, preferred)?;
    if staging::is_sparse(&git)? {
        staging::widen_to(&git, &git.entry_changes(&worktree.base, "HEAD")?.into_keys().collect::<Vec<_>>())?;
    }
    let planned = BranchMove {
        from: git.head()?,
        onto: tip.to_owned(),
        branch: git.branch()?,
        reflog: git.reflog_mark()?,
        mark: text::token()?,
        takes_in: method == Method::TakeIn,
    };
    fs::write(&repo.git_dir.join(JOURNAL), json::pretty(&planned).as_bytes(), Mode::Shared)?;
    set_aside::take(&repo, &untracked_here)?;
    let git = git.with(interruption::MARK, &planned.mark).with(SLOT_VARIABLE, worktree.slot.to_string());
    let moved = match method {
        Method::Merge | Method::TakeIn => merge(&git, worktree, tip, method)?,
        Method::Rebase => git.attempt_plainly(&["rebase", "--quiet", STRATEGY, "--onto", tip, &worktree.base])?,
    };
    let conflicts = if moved.success() { Vec::new() } else { git.unmerged()? };
    if moved.success() || !conflicts.is_empty() {
        abort(&repo, &planned)?;
        conclude(project, worktree, &repo, &planned)?;
        return Ok(conflicts);
    }
    settle(project, worktree, &|_| {})?;
    let message = format!(
        "Git could not bring the worktree up to {}, and the branch is as it was:\n{}\nMend that and try again.",
        worktree.target,
        moved.tail()
    );
    Err(Code::WorktreeLandingFailed.error(message).into())
}

/// Git overwrites an ignored file without a word. Those in `kept` are out of its way.
fn require_no_overwrite(
    project: &Project,
    worktree: &Worktree,
    repo: &Repo,
    tip: &CommitId,
    kept: &[PathBuf],
) -> LandingResult<()> {
    let incoming = Git::at(&worktree.path).entry_changes(&worktree.base, tip)?;
    let mut ignored = unsaved_work::ignored_work(project, repo)?;
    ignored.retain(|file| !kept.contains(file));
    if let Some(file) = ignored.iter().find(|file| file.ancestors().any(|name| incoming.contains_key(name))) {
        return Err(LandingError::dirty(format!(
            "{} now tracks {}, which would overwrite the ignored file that was edited here. Give that another name, and try again.",
            worktree.target,
            text::quote_path(file)
        )));
    }
    Ok(())
}

/// A rebase would undo an earlier merge and meet its conflicts again, and would copy commits that a remote has.
/// A merge would bring back what was dropped from the target.
fn choose_method(worktree: &Worktree, tip: &CommitId, preferred: Method) -> Result<Method> {
    if preferred == Method::TakeIn {
        return Ok(preferred);
    }
    let Worktree { path, base, target, delivery, .. } = worktree;
    let git = Git::at(path);
    let was_pushed = delivery.request.as_ref().is_some_and(|request| request.tip.is_some());
    let is_published = was_pushed || git.is_any_published(&["HEAD", &format!("^{base}"), &format!("^{tip}")])?;
    if git.is_ancestor(base, tip)? {
        let has_merges = !git.text(&["rev-list", "--merges", "-1", &format!("{base}..HEAD")])?.is_empty();
        return Ok(if is_published || has_merges { Method::Merge } else { preferred });
    }
    if !is_published {
        return Ok(Method::Rebase);
    }
    let has_dropped_commits = match git.merge_base(base, "HEAD")? {
        Some(shared) => !git.is_ancestor(&shared, tip)?,
        None => false,
    };
    if has_dropped_commits && !git.is_ancestor(tip, "HEAD")? {
        let place = text::quote_path(path);
        bail!(
            WorktreeLandingFailed,
            "{target} was rewritten, and a remote has commits of this worktree. A merge would bring back what {target} dropped, \
             and a rebase would rewrite what is published. A person must choose, in {place}: `git merge {target}`, or \
             `git rebase --onto {target} {base:.12}`."
        );
    }
    Ok(Method::Merge)
}

/// Merges although it conflicts.
pub(super) fn leave_markers(
    project: &Project,
    worktree: &Worktree,
    tip: &CommitId,
    method: Method,
) -> LandingResult<()> {
    let repo = require_folder(project, worktree)?;
    set_aside::take(&repo, &set_aside::now_ignored(&worktree.path, &worktree.base)?)?;
    let merged = merge(&Git::at(&worktree.path), worktree, tip, method);
    set_aside::put_back(&repo).and(merged)?;
    submodules::follow(project, &worktree.path, Some("HEAD"))
}

fn merge(git: &Git, worktree: &Worktree, tip: &CommitId, method: Method) -> Result<Finished> {
    let branch = worktree.delivery.request.as_ref().map_or(&worktree.branch, |request| &request.branch);
    let source = if method == Method::TakeIn { "what others pushed" } else { &worktree.target };
    let message = format!("Merge {source} into {branch}\n");
    git.attempt_plainly(&["merge", "--quiet", STRATEGY, "--ff", "--no-overwrite-ignore", "--message", &message, tip])
}
