//! Finds what a push would send that is a person's own, and that they have not published.

use std::collections::HashSet;

use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, Concern, ReflogMark, Worktree};
use crate::project::Project;
use crate::worktree::remote::Remote;

/// A commit that neither of the target's remotes has.
struct Unpushed {
    id: String,
    /// Its author, its date and its subject, which a rebase and a cherry-pick keep.
    mark: String,
    subject: String,
}

/// For work that starts at `commit`: all that it brings along.
pub(crate) fn at_start(project: &Project, target: &str, commit: &CommitId) -> Result<Option<Concern>> {
    Ok(concern(&unpushed(project, target, &[commit])?))
}

/// What the worktree was started with, and what it has taken from a local branch since.
pub(super) fn concerns(project: &Project, worktree: &Worktree, head: &CommitId) -> Result<Vec<Concern>> {
    let mut concerns = worktree.delivery.unconfirmed.clone();
    let own_branch = format!("--exclude={}", worktree.branch);
    let branches = ["--exclude=agent-ops/*", "--exclude=agent-ops-worktree/*", &own_branch, "--branches", "HEAD"];
    let mut personal = unpushed(project, &worktree.target, &branches)?;
    // A branch that was made to keep the worktree's own commits does not make them a person's.
    let moves = Git::at(&worktree.path).head_moves_since(&ReflogMark::default())?;
    personal.retain(|commit| !moves.iter().any(|step| *step.commit == commit.id && step.reason.starts_with("commit:")));
    let marks: HashSet<_> = personal.into_iter().map(|commit| commit.mark).collect();
    let mut outgoing = unpushed(project, &worktree.target, &[head])?;
    outgoing.retain(|commit| marks.contains(&commit.mark));
    concerns.extend(concern(&outgoing).filter(|found| !worktree.delivery.unconfirmed.contains(found)));
    Ok(concerns)
}

fn concern(commits: &[Unpushed]) -> Option<Concern> {
    let commits: Vec<_> = commits.iter().map(|commit| format!("{:.12} {}", commit.id, commit.subject)).collect();
    (!commits.is_empty()).then_some(Concern::UnpushedCommits { commits })
}

/// `revisions` are read in the main checkout.
fn unpushed(project: &Project, target: &str, revisions: &[&str]) -> Result<Vec<Unpushed>> {
    let upstream = format!("--remotes={}", Remote::of(project, target)?.name);
    let pushed_to = format!("--remotes={}", Remote::for_pushing(project, target)?.name);
    let log = ["log", "--no-show-signature", "--format=%H%x00%ae %at%x00%s"];
    let listing =
        Git::at(project.repo.root()).text(&[&log[..], revisions, &["--not", &upstream, &pushed_to, "--"]].concat())?;
    Ok(listing.lines().filter_map(read).collect())
}

fn read(line: &str) -> Option<Unpushed> {
    let (id, mark) = line.split_once('\0')?;
    let (_, subject) = mark.split_once('\0')?;
    Some(Unpushed { id: id.to_owned(), mark: mark.to_owned(), subject: subject.to_owned() })
}
