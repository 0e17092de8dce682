//! All that would land from a worktree, with its proof: what `worktree diff` shows, and a pull request says.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::error::Result;
use crate::facts::{self, Work, reviews};
use crate::git::Git;
use crate::journal;
use crate::model::{AcceptedWork, CommitId, Evidence, Fingerprint, Review, TaskRecord, TestNotes, Worktree};
use crate::project::Project;
use crate::snapshot::Change;
use crate::verify::Subject;
use crate::worktree::base;
use crate::worktree::preconditions::require_folder;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Proposal {
    pub base: CommitId,
    pub commit: CommitId,
    #[serde(skip)]
    content: Fingerprint,
    /// The content has more than `commit` does.
    pub has_uncommitted: bool,
    /// Each is an abbreviated id and a subject, oldest first.
    pub commits: Vec<String>,
    #[serde(skip)]
    pub tasks: Vec<TaskRecord>,
    /// Those that ran on this very content.
    pub evidence: Vec<VerifierRun>,
    /// For each task that has one, its last passed review of this content.
    pub reviews: Vec<Review>,
    #[serde(flatten)]
    pub test_notes: TestNotes,
    /// For each task that rests on a waiver, the person's reason.
    pub waivers: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct VerifierRun {
    pub command: String,
    #[serde(flatten)]
    pub evidence: Evidence,
}

impl Proposal {
    /// With what is not committed yet.
    pub(crate) fn of_files(project: &Project, worktree: &Worktree) -> Result<Self> {
        require_folder(project, worktree)?;
        Self::of(project, worktree, Git::at(&worktree.path).head()?, project.fingerprint(&worktree.path)?)
    }

    pub(crate) fn of_commit(project: &Project, worktree: &Worktree, commit: &CommitId) -> Result<Self> {
        Self::of(project, worktree, commit.clone(), Git::at(&worktree.path).tree_of(Some(commit))?)
    }

    fn of(project: &Project, worktree: &Worktree, commit: CommitId, content: Fingerprint) -> Result<Self> {
        let git = Git::at(&worktree.path);
        let base = base::advanced(project, worktree)?.unwrap_or_else(|| worktree.base.clone());
        let log =
            git.text(&["log", "--reverse", "--no-show-signature", "--format=%h %s", &format!("{base}..{commit}")])?;
        let work = Work::in_worktree(project, worktree, content.clone())?;
        let facts = facts::gather(project, &work)?;
        let subject = Subject::of(project, &worktree.path, content.clone(), Some(&worktree.base))?;
        let mut passes = Vec::new();
        for record in &work.tasks {
            passes.extend(reviews::passes_of(project, &record.task.id, &content)?.into_iter().next());
        }
        let waived = facts.tasks.iter().filter(|task| task.rests_on_waiver());
        Ok(Self {
            has_uncommitted: git.tree_of(Some(&commit))? != content,
            commits: log.lines().map(str::to_owned).collect(),
            evidence: verifier_runs(project, &subject)?,
            reviews: passes,
            test_notes: subject.test_notes()?,
            waivers: waived.filter_map(|task| task.waiver.clone()).collect(),
            tasks: work.tasks,
            base,
            commit,
            content,
        })
    }

    /// What the journal keeps of it.
    pub(crate) fn accepted_work(&self, project: &Project) -> Result<AcceptedWork> {
        let work = journal::work_with_results(project, &self.tasks, &self.content)?;
        Ok(AcceptedWork { waivers: self.waivers.clone(), test_notes: self.test_notes.clone(), ..work })
    }

    /// The files that a commit adds and a later one deletes. They go along in the history, and no diff shows them.
    pub(crate) fn files_in_history_only(&self, worktree: &Worktree) -> Result<BTreeSet<PathBuf>> {
        let git = Git::at(&worktree.path);
        let log = ["log", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "--no-show-signature"];
        let added = git.paths(&[&log[..], &[&format!("{}..{}", self.base, self.commit)]].concat())?;
        let kept: BTreeSet<_> = git.paths(&["ls-tree", "-r", "-z", "--name-only", &self.commit])?.into_iter().collect();
        Ok(added.into_iter().filter(|file| !kept.contains(file)).collect())
    }

    /// Each changed file with its patch, new files too.
    pub(crate) fn changes(&self, project: &Project, worktree: &Worktree) -> Result<Vec<Change>> {
        let base = Git::at(&worktree.path).tree_of(Some(&self.base))?;
        project.snapshots_of(&worktree.path, |snapshots| snapshots.changes(&base, &self.content))
    }
}

fn verifier_runs(project: &Project, subject: &Subject<'_>) -> Result<Vec<VerifierRun>> {
    let mut runs = Vec::new();
    for verifier in &project.config.verification.commands {
        let found = [
            subject.evidence(verifier)?,
            subject.evidence_with_base_checks(verifier)?,
            subject.evidence_on_base(verifier)?,
        ];
        runs.extend(
            found.into_iter().flatten().map(|evidence| VerifierRun { command: verifier.command_line(), evidence }),
        );
    }
    Ok(runs)
}
