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
    /// Each version of a file that it brings, as a path and an object's id. A squash keeps those.
    files: Vec<String>,
}

/// Of the main checkout's last moves. A commit that its author has dropped was not meant to go out either.
const MAX_MOVES: usize = 200;

/// For work that starts at `commit`: all that it brings along.
pub(crate) fn at_start(project: &Project, target: &str, commit: &CommitId) -> Result<Option<Concern>> {
    Ok(concern(&unpushed(project, target, &[commit])?))
}

/// What the worktree was started with, and what it has taken from a local branch since.
pub(super) fn concerns(project: &Project, worktree: &Worktree, head: &CommitId) -> Result<Vec<Concern>> {
    let mut concerns = worktree.delivery.unconfirmed.clone();
    let own_branch = format!("--exclude={}", worktree.branch);
    let branches = ["--exclude=agent-ops/*", "--exclude=agent-ops-worktree/*", &own_branch, "--branches", "HEAD"];
    let set_aside = dropped_or_stashed(project)?;
    let revisions: Vec<_> = branches.into_iter().chain(set_aside.iter().map(String::as_str)).collect();
    let mut personal = unpushed(project, &worktree.target, &revisions)?;
    // A branch that was made to keep the worktree's own commits does not make them a person's.
    let moves = Git::at(&worktree.path).head_moves_since(&ReflogMark::default())?;
    personal.retain(|commit| !moves.iter().any(|step| *step.commit == commit.id && step.reason.starts_with("commit:")));
    let outgoing = unpushed(project, &worktree.target, &[head])?;
    let marks: HashSet<_> = outgoing.iter().map(|commit| &commit.mark).collect();
    let files: HashSet<_> = outgoing.iter().flat_map(|commit| &commit.files).collect();
    personal.retain(|commit| marks.contains(&commit.mark) || commit.files.iter().any(|file| files.contains(file)));
    concerns.extend(concern(&personal).filter(|found| !worktree.delivery.unconfirmed.contains(found)));
    Ok(concerns)
}

fn dropped_or_stashed(project: &Project) -> Result<Vec<String>> {
    let git = Git::at(project.repo.root());
    let moves = git.head_moves_since(&ReflogMark::default())?;
    let mut commits: Vec<_> = moves.iter().rev().take(MAX_MOVES).map(|step| step.commit.to_string()).collect();
    if git.commit("refs/stash")?.is_some() {
        commits.extend(git.text(&["rev-list", "--walk-reflogs", "refs/stash", "--"])?.lines().map(str::to_owned));
    }
    Ok(commits)
}

fn concern(commits: &[Unpushed]) -> Option<Concern> {
    let commits: Vec<_> = commits.iter().map(|commit| format!("{:.12} {}", commit.id, commit.subject)).collect();
    (!commits.is_empty()).then_some(Concern::UnpushedCommits { commits })
}

/// `revisions` are read in the main checkout.
fn unpushed(project: &Project, target: &str, revisions: &[&str]) -> Result<Vec<Unpushed>> {
    let upstream = format!("--remotes={}", Remote::of(project, target)?.name);
    let pushed_to = format!("--remotes={}", Remote::for_pushing(project, target)?.name);
    let log = [
        "log",
        "--no-show-signature",
        "--ignore-missing",
        "--format=%H%x00%ae %at%x00%s",
        "--raw",
        "-c",
        "--root",
        "--no-abbrev",
        "--no-renames",
    ];
    let listing =
        Git::at(project.repo.root()).text(&[&log[..], revisions, &["--not", &upstream, &pushed_to, "--"]].concat())?;
    let mut commits: Vec<Unpushed> = Vec::new();
    for line in listing.lines() {
        match commits.last_mut() {
            Some(commit) if line.starts_with(':') => commit.files.extend(file_version(line)),
            _ => commits.extend(read(line)),
        }
    }
    Ok(commits)
}

/// From a line of `--raw`. A deleted or an empty file holds nothing of anyone's.
fn file_version(line: &str) -> Option<String> {
    const EMPTY_OBJECTS: [&str; 3] = ["00000000", "e69de29b", "473a0f4c"];
    let (fields, path) = line.split_once('\t')?;
    let object = fields.rsplit(' ').nth(1)?;
    (!EMPTY_OBJECTS.iter().any(|start| object.starts_with(start))).then(|| format!("{path} {object}"))
}

fn read(line: &str) -> Option<Unpushed> {
    let (id, mark) = line.split_once('\0')?;
    let (_, subject) = mark.split_once('\0')?;
    Some(Unpushed { id: id.to_owned(), mark: mark.to_owned(), subject: subject.to_owned(), files: Vec::new() })
}
