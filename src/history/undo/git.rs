//! Plans and makes an undo's changes to HEAD, the branches, the stash and the index.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::left_alone::{LeftAlone, Subject};
use super::select::UndoRequest;
use crate::error::Result;
use crate::git::{Git, Repo, join_record, records, split_record};
use crate::history::look::{Refs, Status};
use crate::history::name::Name;
use crate::history::step::{Changes, GitChange, Head, IndexEntry, Move, StashEntry};
use crate::history::storage::History;
use crate::history::version::Blob;
use crate::model::CommitId;

const MOVED_SINCE: &str = "it has moved since";
const COMMIT_GONE: &str = "git no longer has the commit";
const REFLOG_MESSAGE: &str = "agent-ops undo";

/// A change to one path's entries in the index.
type IndexMove = Move<Vec<IndexEntry>>;

/// Git's records as one checkout sees them.
#[derive(Clone)]
struct Records {
    head: Head,
    refs: Refs,
    index: BTreeMap<Name, Vec<IndexEntry>>,
}

/// `steps` is newest first.
pub(super) fn plan(
    history: &History,
    request: &UndoRequest<'_>,
    steps: &[Changes],
    left_alone: &mut Vec<LeftAlone>,
) -> Result<Vec<GitChange>> {
    let mut by_checkout: BTreeMap<&Name, Vec<&GitChange>> = BTreeMap::new();
    for change in steps.iter().flat_map(|changes| &changes.git) {
        by_checkout.entry(&change.checkout).or_default().push(change);
    }
    let mut planned = Vec::new();
    for (checkout, changes) in by_checkout {
        let top = history.path(checkout);
        let obstacle = request.objection_to(&top);
        match Repo::at(&top).ok_or("the checkout is gone").and_then(|repo| obstacle.map_or(Ok(repo), Err)) {
            Ok(repo) => {
                planned.push(GitPlanner { history, request, repo: &repo, checkout, left_alone }.plan(&changes)?);
            }
            Err(reason) if request.paths.is_empty() => {
                left_alone.push(LeftAlone {
                    subject: Subject::Ref(format!("the refs and the index of {}", top.display())),
                    reason,
                });
            }
            Err(_) => {}
        }
    }
    planned.retain(|change| !change.is_empty());
    Ok(planned)
}

struct GitPlanner<'a> {
    history: &'a History,
    request: &'a UndoRequest<'a>,
    repo: &'a Repo,
    checkout: &'a Name,
    left_alone: &'a mut Vec<LeftAlone>,
}

impl GitPlanner<'_> {
    fn git(&self) -> Git {
        Git::at(&self.repo.checkout)
    }

    fn leave_ref(&mut self, name: impl Into<String>, reason: &'static str) {
        self.left_alone.push(LeftAlone { subject: Subject::Ref(name.into()), reason });
    }

    fn leave_staged(&mut self, path: &Name, reason: &'static str) {
        self.left_alone.push(LeftAlone { subject: Subject::Staged(self.history.path(path)), reason });
    }

    fn plan(&mut self, changes: &[&GitChange]) -> Result<GitChange> {
        let now = self.read(changes)?;
        let mut planned = GitChange {
            checkout: self.checkout.clone(),
            git_dir: self.history.name(&self.repo.git_dir),
            ..GitChange::default()
        };
        if self.request.paths.is_empty() {
            planned.head = self.plan_head(&now, changes);
            let head = planned.head.as_ref().map_or(&now.head, |head| &head.after).clone();
            planned.branches = self.plan_branches(&now, &head, changes);
            planned.stash = self.plan_stash(&now, changes);
            planned.commit =
                Move::between(commit_of(&now.head, &now.refs, &[]), commit_of(&head, &now.refs, &planned.branches));
        }
        // Against another commit than it was made for, a restored index would stage changes that nobody made.
        let wanted_commit = changes.iter().rev().find_map(|change| change.commit.as_ref()).map(|commit| &commit.before);
        let commit =
            planned.commit.as_ref().map_or_else(|| commit_of(&now.head, &now.refs, &[]), |commit| commit.after.clone());
        if self.request.forces() || wanted_commit.is_none_or(|wanted| *wanted == commit) {
            planned.staged = self.plan_index(&now, changes);
        } else if changes.iter().any(|change| !change.staged.is_empty()) {
            self.leave_ref("the index", "another commit is checked out");
        }
        Ok(planned)
    }

    fn read(&self, changes: &[&GitChange]) -> Result<Records> {
        let paths: BTreeSet<&Name> = changes.iter().flat_map(|change| &change.staged).map(|(path, _)| path).collect();
        let mut index: BTreeMap<Name, Vec<IndexEntry>> = BTreeMap::new();
        let listing = self.git().bytes(&["ls-files", "--stage", "-z"])?;
        for (facts, path) in records(&listing).filter_map(split_record) {
            let name = self.checkout.join(path);
            if let [mode, id, stage] = facts.split(' ').collect::<Vec<_>>()[..]
                && paths.contains(&name)
            {
                let entry =
                    Blob::new(mode, id).map(|blob| IndexEntry { blob, stage: stage.parse().unwrap_or(0), copy: None });
                index.entry(name).or_default().extend(entry);
            }
        }
        let status = Status::of(&self.repo.checkout, std::iter::empty())?;
        // `ls-files` shows a path that is only meant to be added as an empty file. A look has no entry for it.
        for (path, _) in status.tracked.iter().filter(|(_, listed)| listed.index.is_empty()) {
            index.remove(&self.checkout.join(path));
        }
        Ok(Records { head: status.head(), refs: Refs::read(self.repo)?, index })
    }

    fn plan_head(&mut self, now: &Records, changes: &[&GitChange]) -> Option<Move<Head>> {
        let reason = match walk_back(&now.head, changes.iter().filter_map(|change| change.head.as_ref())) {
            Some(wanted) if *wanted == now.head => return None,
            None => MOVED_SINCE,
            Some(wanted) if has_commits_since(now, wanted, changes) => "commits were made since",
            Some(Head::Branch(name)) if now.refs.is_elsewhere(name) => "its branch is checked out elsewhere",
            Some(Head::Detached(commit)) if !self.has_commit(commit) => COMMIT_GONE,
            Some(wanted) => return Move::between(now.head.clone(), wanted.clone()),
        };
        self.leave_ref("HEAD", reason);
        None
    }

    fn plan_branches(
        &mut self,
        now: &Records,
        head: &Head,
        changes: &[&GitChange],
    ) -> Vec<(String, Move<Option<CommitId>>)> {
        let mut chains: BTreeMap<&String, Vec<&Move<Option<CommitId>>>> = BTreeMap::new();
        for (name, tip) in changes.iter().flat_map(|change| &change.branches) {
            chains.entry(name).or_default().push(tip);
        }
        // Only undoing a repository's first commit leaves HEAD on a branch that does not exist.
        let was_unborn =
            changes.iter().any(|change| change.commit.as_ref().is_some_and(|commit| commit.before.is_none()));
        let mut planned = Vec::new();
        for (name, chain) in chains {
            let tip = now.refs.tip(name);
            let reason = match walk_back(&tip, chain.into_iter()) {
                Some(wanted) if *wanted == tip => continue,
                None => MOVED_SINCE,
                Some(_) if now.refs.is_elsewhere(name) => "it is checked out elsewhere",
                Some(None) if *head == Head::Branch(name.clone()) && !was_unborn => "it is checked out",
                Some(Some(commit)) if !self.has_commit(commit) => COMMIT_GONE,
                Some(wanted) => {
                    planned.push((name.clone(), Move { after: wanted.clone(), before: tip }));
                    continue;
                }
            };
            self.leave_ref(format!("the branch {name}"), reason);
        }
        planned
    }

    /// Entries that others have made since stay.
    fn plan_stash(&mut self, now: &Records, changes: &[&GitChange]) -> Option<Move<Vec<StashEntry>>> {
        let mut wanted = now.refs.stash.clone();
        for Move { before, after } in changes.iter().filter_map(|change| change.stash.as_ref()) {
            wanted.retain(|entry| before.contains(entry) || !after.contains(entry));
            for (at, dropped) in before.iter().enumerate().filter(|(_, entry)| !after.contains(entry)) {
                if !self.has_commit(&dropped.commit) {
                    self.leave_ref(format!("the stash entry `{}`", dropped.message), COMMIT_GONE);
                } else if !wanted.contains(dropped) {
                    wanted.insert(at.min(wanted.len()), dropped.clone());
                }
            }
        }
        Move::between(now.refs.stash.clone(), wanted)
    }

    fn plan_index(&mut self, now: &Records, changes: &[&GitChange]) -> Vec<(Name, IndexMove)> {
        let mut chains: BTreeMap<&Name, Vec<&IndexMove>> = BTreeMap::new();
        for (path, entries) in changes.iter().flat_map(|change| &change.staged) {
            if self.request.includes(path) {
                chains.entry(path).or_default().push(entries);
            }
        }
        let missing = missing_blobs(&self.git(), chains.values().filter_map(|chain| oldest_entries(chain)).flatten());

        let mut planned = Vec::new();
        for (path, chain) in chains {
            let current = with_recorded_copies(now.index.get(path).cloned().unwrap_or_default(), &chain);
            let wanted =
                if self.request.forces() { oldest_entries(&chain) } else { walk_back(&current, chain.into_iter()) };
            let Some(wanted) = wanted.cloned() else {
                self.leave_staged(path, LeftAlone::CHANGED_SINCE);
                continue;
            };
            if wanted == current {
                continue;
            }
            if wanted.iter().any(|entry| missing.contains(&entry.blob.id) && !self.has_copy(entry)) {
                self.leave_staged(path, "git no longer has what it held");
            } else {
                planned.push((path.clone(), Move { before: current, after: wanted }));
            }
        }
        planned
    }

    fn has_commit(&self, commit: &CommitId) -> bool {
        self.git().commit(commit).is_ok_and(|found| found.is_some())
    }

    fn has_copy(&self, entry: &IndexEntry) -> bool {
        entry.copy.as_ref().is_some_and(|copy| self.history.is_intact(copy))
    }
}

/// `chain` is newest first.
fn oldest_entries<'c>(chain: &[&'c IndexMove]) -> Option<&'c Vec<IndexEntry>> {
    chain.last().map(|entries| &entries.before)
}

/// Git's own listing names no copies of ours. Entries are equal whatever their copies, so a step's record can stand in.
fn with_recorded_copies(listed: Vec<IndexEntry>, chain: &[&IndexMove]) -> Vec<IndexEntry> {
    let recorded = chain.iter().map(|entries| &entries.after).find(|after| **after == listed);
    recorded.cloned().unwrap_or(listed)
}

fn missing_blobs<'e>(git: &Git, entries: impl Iterator<Item = &'e IndexEntry>) -> BTreeSet<String> {
    let ids: String =
        entries.filter(|entry| !entry.blob.is_submodule()).flat_map(|entry| [&entry.blob.id, "\n"]).collect();
    let answers = git.bytes_from(&["cat-file", "--batch-check"], ids.as_bytes()).unwrap_or_default();
    String::from_utf8_lossy(&answers)
        .lines()
        .filter_map(|line| line.strip_suffix(" missing"))
        .map(str::to_owned)
        .collect()
}

/// Where something stood before these moves, which are newest first. `None` if someone else has moved it too.
fn walk_back<'a, T: PartialEq>(current: &'a T, moves: impl Iterator<Item = &'a Move<T>>) -> Option<&'a T> {
    let moves: Vec<_> = moves.collect();
    if moves.last().is_none_or(|oldest| oldest.before == *current) {
        return Some(current);
    }
    let mut state = current;
    for Move { before, after } in moves {
        if state == after {
            state = before;
        } else if state != before {
            return None;
        }
    }
    Some(state)
}

/// Whether HEAD would come back to another commit than the one that the files and the index are restored for.
fn has_commits_since(now: &Records, wanted: &Head, changes: &[&GitChange]) -> bool {
    let current = commit_of(&now.head, &now.refs, &[]);
    let restored_for = walk_back(&current, changes.iter().filter_map(|change| change.commit.as_ref()));
    let tip = commit_of(wanted, &now.refs, &[]);
    let branches = changes.iter().flat_map(|change| &change.branches);
    let moves = branches.filter(|(name, _)| *wanted == Head::Branch(name.clone())).map(|(_, tip)| tip);
    restored_for != Some(walk_back(&tip, moves).unwrap_or(&tip))
}

/// The commit that HEAD leads to once these branches have moved.
fn commit_of(head: &Head, refs: &Refs, moved: &[(String, Move<Option<CommitId>>)]) -> Option<CommitId> {
    match head {
        Head::Detached(commit) => Some(commit.clone()),
        Head::Branch(name) => {
            moved.iter().find(|(branch, _)| branch == name).map_or_else(|| refs.tip(name), |(_, tip)| tip.after.clone())
        }
    }
}

impl History {
    pub(super) fn apply_git(&self, change: &GitChange) -> Result<()> {
        let git = Git::at(&self.path(&change.checkout));
        // A branch named `a` must go before one named `a/b` can come.
        let (deleted, moved): (Vec<_>, Vec<_>) = change.branches.iter().partition(|(_, tip)| tip.after.is_none());
        for (name, tip) in deleted.into_iter().chain(moved) {
            move_branch(&git, name, tip)?;
        }
        match change.head.as_ref().map(|head| &head.after) {
            Some(Head::Branch(name)) => {
                drop(git.bytes(&["symbolic-ref", "-m", REFLOG_MESSAGE, "HEAD", &format!("refs/heads/{name}")])?)
            }
            Some(Head::Detached(commit)) => {
                drop(git.bytes(&["update-ref", "-m", REFLOG_MESSAGE, "--no-deref", "HEAD", commit])?)
            }
            None => {}
        }
        if let Some(stash) = &change.stash {
            rewrite_stash(&git, stash)?;
        }
        if !change.staged.is_empty() {
            self.stage(&git, change)?;
        }
        Ok(())
    }

    fn stage(&self, git: &Git, change: &GitChange) -> Result<()> {
        let missing = missing_blobs(git, change.staged.iter().flat_map(|(_, entries)| &entries.after));
        let mut removals = Vec::new();
        let mut additions = Vec::new();
        for (name, entries) in &change.staged {
            let path = name.inside(&change.checkout);
            if let Some(old) = entries.before.first() {
                removals.extend(join_record(&format!("0 {}", old.blob.id), path));
            }
            for entry in &entries.after {
                let written = missing.contains(&entry.blob.id).then(|| self.write_blob(git, entry, path)).flatten();
                let id = written.as_ref().unwrap_or(&entry.blob.id);
                additions.extend(join_record(&format!("{} {id} {}", entry.blob.mode, entry.stage), path));
            }
        }
        git.bytes_from(&["update-index", "-z", "--index-info"], &[removals, additions].concat())?;
        // It exits with 1 where files differ from the index, which is no fault.
        git.attempt(&["update-index", "-q", "--unmerged", "--refresh"]).map(drop)
    }

    /// The copy is the blob itself, or the file that git's filters made it from.
    fn write_blob(&self, git: &Git, entry: &IndexEntry, path: &Path) -> Option<String> {
        let copy = entry.copy.as_ref()?;
        let is_the_blob = self.hash_as(git, copy, None, false).as_ref() == Some(&entry.blob.id);
        self.hash_as(git, copy, (!is_the_blob).then_some(path), true)
    }
}

/// Git refuses if the branch is no longer where the plan found it.
fn move_branch(git: &Git, name: &str, tip: &Move<Option<CommitId>>) -> Result<()> {
    let reference = format!("refs/heads/{name}");
    let expected = tip.before.as_deref().unwrap_or_default();
    match &tip.after {
        Some(commit) => git.bytes(&["update-ref", "-m", REFLOG_MESSAGE, &reference, commit, expected]),
        None => git.bytes(&["update-ref", "-m", REFLOG_MESSAGE, "-d", &reference, expected]),
    }
    .map(drop)
}

/// Git adds only at the top. So entries above a restored one are added again, and their old places dropped after that.
fn rewrite_stash(git: &Git, Move { before, after }: &Move<Vec<StashEntry>>) -> Result<()> {
    let mut stash = before.clone();
    for at in (0..stash.len()).rev() {
        if !after.contains(&stash[at]) {
            drop_stash_entry(git, stash.len() - 1 - at)?;
            stash.remove(at);
        }
    }
    let common = stash.iter().zip(after).take_while(|(one, other)| one == other).count();
    for entry in &after[common..] {
        git.bytes(&["stash", "store", "--quiet", "--message", &entry.message, &entry.commit])?;
    }
    for _ in common..stash.len() {
        drop_stash_entry(git, after.len() - common)?;
    }
    Ok(())
}

fn drop_stash_entry(git: &Git, from_top: usize) -> Result<()> {
    git.bytes(&["stash", "drop", "--quiet", &format!("stash@{{{from_top}}}")]).map(drop)
}
