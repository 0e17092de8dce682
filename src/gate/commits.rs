//! The commits that a session made, as the reflog tells. Leaving their branch does not disown them.

use std::collections::HashSet;
use std::path::Path;

use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, Fingerprint, HeadMove, Session};
use crate::project::Project;
use crate::proof::LeftCommit;

/// What a move of HEAD did. The reflog's reasons are git's only record of that, and it never translates them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MoveKind {
    /// It made a commit with new content.
    NewWork,
    /// A rebase copied a commit as it was.
    Pick,
    /// A rebase made a commit that someone had a hand in.
    Rework,
    /// It went to a commit that was made elsewhere.
    Import,
    Other,
}

fn kind_of(step: &HeadMove) -> MoveKind {
    let reason = step.reason.as_str();
    let action = reason.split(':').next().unwrap_or_default();
    let is_merge_commit = action.starts_with("merge ") && !reason.ends_with("Fast-forward");
    if is_merge_commit || ["commit", "cherry-pick", "revert", "am:"].iter().any(|start| reason.starts_with(start)) {
        MoveKind::NewWork
    } else if action.ends_with("(pick)") {
        MoveKind::Pick
    } else if ["(continue)", "(squash)", "(fixup)", "(reword)", "(edit)"].iter().any(|end| action.ends_with(end)) {
        MoveKind::Rework
    } else if ["pull", "checkout", "merge ", "rebase"].iter().any(|start| action.starts_with(start)) {
        MoveKind::Import
    } else {
        MoveKind::Other
    }
}

/// Adds the commits that these moves made, and says whether any was new. What a rebase replays is the session's once the
/// session has made any.
pub(super) fn note_own(own: &mut Vec<CommitId>, moves: &[HeadMove]) -> bool {
    let known = own.len();
    for step in moves {
        let is_own = match kind_of(step) {
            MoveKind::NewWork => true,
            MoveKind::Pick | MoveKind::Rework => !own.is_empty(),
            MoveKind::Import | MoveKind::Other => false,
        };
        if is_own && !own.contains(&step.commit) {
            own.push(step.commit.clone());
        }
    }
    own.len() > known
}

/// Whether HEAD moved, and only by ways that bring others' commits or that [`note_own`] accounts for.
pub(super) fn only_import(moves: &[HeadMove]) -> bool {
    !moves.is_empty() && moves.iter().map(kind_of).all(|kind| !matches!(kind, MoveKind::Rework | MoveKind::Other))
}

/// Those of `commits` that git still has, and that none of these revisions leads to.
pub(super) fn outside(git: &Git, commits: &[CommitId], revisions: &[&str]) -> Result<Vec<CommitId>> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let command = [&["rev-list", "--ignore-missing", "--stdin", "--not"], revisions, &["--"]].concat();
    let listing = git.bytes_from(&command, (commits.join("\n") + "\n").as_bytes())?;
    let listing = String::from_utf8_lossy(&listing);
    let found: HashSet<_> = listing.lines().collect();
    Ok(commits.iter().filter(|commit| found.contains(commit.as_str())).cloned().collect())
}

/// The last of `own` on each line of history that someone could still take for finished work.
pub(super) fn left_behind(checkout: &Path, own: &[CommitId]) -> Result<Vec<LeftCommit>> {
    let git = Git::at(checkout);
    let mut apart = outside(&git, own, &["HEAD"])?;
    if apart.is_empty() {
        return Ok(Vec::new());
    }
    // A pushed commit that was then amended or rebased has its successor here, and that is what must be proven.
    let has_successor = own.last() != apart.last();
    let superseded = git.branch()?.filter(|_| has_successor).map(|branch| format!("--exclude=*/{branch}"));
    let holders: Vec<_> = superseded.as_deref().into_iter().chain(["--remotes", "--branches", "--tags"]).collect();
    let unheld = outside(&git, &apart, &holders)?;
    apart.retain(|commit| !unheld.contains(commit));
    if apart.is_empty() {
        return Ok(Vec::new());
    }

    let command: Vec<_> =
        ["merge-base", "--independent"].into_iter().chain(apart.iter().map(CommitId::as_str)).collect();
    git.text(&command)?.lines().map(|tip| with_holder(&git, checkout, tip.into())).collect()
}

fn with_holder(git: &Git, checkout: &Path, id: CommitId) -> Result<LeftCommit> {
    let first_holder = ["for-each-ref", "--count=1", "--format=%(refname)", "--contains", &id];
    let name = git.text(&[&first_holder[..], &["refs/heads", "refs/remotes", "refs/tags"]].concat())?;
    Ok(LeftCommit {
        id,
        checkout: checkout.to_owned(),
        holder: name.splitn(3, '/').last().unwrap_or(&name).to_owned(),
        is_on_local_branch: name.starts_with("refs/heads/"),
    })
}

/// Whether a task was completed or waived on the commit's content. Files that lie uncommitted in the checkout, whose
/// fingerprint is `content`, were part of what was proven and are no part of the commit.
pub(super) fn was_proven(
    project: &Project,
    session: &Session,
    content: &Fingerprint,
    commit: &LeftCommit,
) -> Result<bool> {
    let store = project.store()?;
    let git = Git::at(&commit.checkout);
    let tree = git.tree_of(Some(&commit.id))?;
    if store.was_completed(&tree)? {
        return Ok(true);
    }
    let head_tree = git.head_tree()?;
    let committed: HashSet<_> = project.changed_paths(&head_tree, &tree)?.into_iter().collect();
    let mut uncommitted: HashSet<_> = project.changed_paths(&head_tree, content)?.into_iter().collect();
    uncommitted.retain(|path| !committed.contains(path));
    Ok(store.accepted_contents(&session.id)?.iter().any(|accepted| {
        // One whose objects are gone shows nothing.
        project.changed_paths(accepted, &tree).is_ok_and(|paths| paths.iter().all(|path| uncommitted.contains(path)))
    }))
}
