//! The commits that a session made, as the reflog tells. Leaving their branch does not disown them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::Git;
use crate::model::{Baseline, CommitId, Fingerprint, HeadMove, Session, Watched};
use crate::project::Project;

/// The newest ones stand for those before them.
const MAX_OWN_COMMITS: usize = 20;

/// A session's commit that a branch, a tag or a remote holds, and that its checkout's HEAD does not.
pub(super) struct LeftCommit {
    pub id: CommitId,
    pub tree: Fingerprint,
    pub checkout: PathBuf,
    /// Such as `feature` or `origin/feature`.
    pub holder: String,
    pub is_on_local_branch: bool,
}

fn is_replay(reason: &str) -> bool {
    let step = reason.split(':').next().unwrap_or_default();
    ["(pick)", "(continue)", "(squash)", "(fixup)", "(reword)", "(edit)"].iter().any(|end| step.ends_with(end))
}

fn is_new_work(reason: &str) -> bool {
    let is_merge = reason.starts_with("merge ") && !reason.ends_with("Fast-forward");
    is_merge || ["commit", "cherry-pick", "revert", "am:"].iter().any(|start| reason.starts_with(start))
}

/// The commits that these moves made. What a rebase replays is the session's once the session has made any.
pub(super) fn made_in(moves: &[HeadMove], has_earlier: bool) -> Vec<CommitId> {
    let mut made = Vec::new();
    for HeadMove { commit, reason, .. } in moves {
        if is_new_work(reason) || (is_replay(reason) && (has_earlier || !made.is_empty())) {
            made.push(commit.clone());
        }
    }
    made.split_off(made.len().saturating_sub(MAX_OWN_COMMITS))
}

/// Adds the commits that these moves made to a baseline, and says whether any was new to it.
pub(super) fn note_own(baseline: &mut Baseline, moves: &[HeadMove]) -> bool {
    let own = &mut baseline.own_commits;
    let mut made = made_in(moves, !own.is_empty());
    made.retain(|commit| !own.contains(commit));
    own.extend(made.iter().cloned());
    own.drain(..own.len().saturating_sub(MAX_OWN_COMMITS));
    !made.is_empty()
}

/// Whether HEAD moved, and only by ways that bring others' commits or that [`made_in`] accounts for.
pub(super) fn only_import(moves: &[HeadMove]) -> bool {
    let is_known = |reason: &str| {
        is_new_work(reason) || ["pull", "checkout: ", "merge "].iter().any(|start| reason.starts_with(start))
    };
    !moves.is_empty() && moves.iter().all(|each| is_known(&each.reason))
}

/// The last of `own` on each line of history that someone could still take for finished work.
pub(super) fn left_behind(checkout: &Path, own: &[CommitId]) -> Result<Vec<LeftCommit>> {
    if own.is_empty() {
        return Ok(Vec::new());
    }
    let git = Git::at(checkout);
    let revisions = own.iter().map(CommitId::as_str).chain(["--not", "HEAD", "--"]);
    let apart = git.text(&["rev-list", "--ignore-missing"].into_iter().chain(revisions).collect::<Vec<_>>())?;
    let apart: HashSet<_> = apart.lines().collect();
    // A pushed commit that was then amended or rebased has its successor here, and that is what must be proven.
    let has_successor = own.last().is_some_and(|newest| !apart.contains(newest.as_str()));
    let pushed_name = if has_successor && !apart.is_empty() { git.branch()? } else { None };

    let mut left: Vec<LeftCommit> = Vec::new();
    'commits: for id in own.iter().rev().filter(|id| apart.contains(id.as_str())) {
        for later in &left {
            if git.is_ancestor(id, &later.id)? {
                continue 'commits;
            }
        }
        let holders = git.text(&[
            "for-each-ref",
            "--format=%(refname)",
            "--contains",
            id,
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ])?;
        let is_superseded = |name: &&str| {
            let branch =
                name.strip_prefix("refs/remotes/").and_then(|rest| rest.split_once('/')).map(|(_, branch)| branch);
            branch.is_some() && branch == pushed_name.as_deref()
        };
        if let Some(name) = holders.lines().find(|name| !is_superseded(name)) {
            left.push(LeftCommit {
                id: id.clone(),
                tree: git.tree_of(Some(id))?,
                checkout: checkout.to_owned(),
                holder: name.splitn(3, '/').last().unwrap_or(name).to_owned(),
                is_on_local_branch: name.starts_with("refs/heads/"),
            });
        }
    }
    Ok(left)
}

/// Whether a task was completed or waived on the commit's content. Files that lie uncommitted in the checkout were part
/// of that content, and are no part of the commit.
pub(super) fn was_proven(
    project: &Project,
    session: &Session,
    watched: &Watched,
    content: &Fingerprint,
    commit: &LeftCommit,
) -> Result<bool> {
    let store = project.store()?;
    if store.was_completed(&commit.tree)? {
        return Ok(true);
    }
    let head_tree = Git::at(&watched.checkout).head_tree()?;
    let committed: HashSet<_> = project.changed_paths(&head_tree, &commit.tree)?.into_iter().collect();
    let mut uncommitted: HashSet<_> = project.changed_paths(&head_tree, content)?.into_iter().collect();
    uncommitted.retain(|path| !committed.contains(path));
    let is_that_content = |accepted: &Fingerprint| {
        // One whose objects are gone shows nothing.
        project
            .changed_paths(accepted, &commit.tree)
            .is_ok_and(|paths| paths.iter().all(|path| uncommitted.contains(path)))
    };
    Ok(store.accepted_contents(&session.id)?.iter().any(is_that_content))
}

/// After a stop that passed, the session's commits below HEAD are answered for, wherever HEAD goes next.
pub(super) fn settle(checkout: &Path, baseline: &mut Baseline) {
    let git = Git::at(checkout);
    // One that git no longer has needs no answer either.
    baseline.own_commits.retain(|commit| !git.is_ancestor(commit, "HEAD").unwrap_or(true));
}
