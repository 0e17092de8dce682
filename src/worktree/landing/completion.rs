//! Completes the tasks of work that has reached its target.

use crate::error::Result;
use crate::facts::{self, Work};
use crate::git::Git;
use crate::journal;
use crate::model::{CommitId, TaskRecord, TaskStatus, Worktree};
use crate::project::Project;
use crate::worktree::record;

/// All of the worktree's work has landed with `head`, and only the worktree is left to clear away.
pub(crate) fn complete_all(project: &Project, worktree: &mut Worktree, head: &CommitId) -> Result<()> {
    worktree.landed = Some(head.clone());
    worktree.conflict = None;
    complete(project, worktree, head, project.store()?.live_worktree_tasks(&worktree.name)?)
}

/// These were proven on `commit`. The worktree's record is saved with them.
pub(super) fn complete(
    project: &Project,
    worktree: &Worktree,
    commit: &CommitId,
    tasks: Vec<TaskRecord>,
) -> Result<()> {
    let store = project.store()?;
    let content = Git::at(&worktree.path).tree_of(Some(commit))?;
    let mut work = Work { checkout: worktree.path.clone(), content, tasks };
    let facts = facts::gather(project, &work)?;
    for (record, known) in work.tasks.iter_mut().zip(&facts.tasks) {
        if !known.is_complete && !known.rests_on_waiver() {
            record.waiver = None;
        }
        record.status = TaskStatus::Complete;
        record.test_notes = known.test_notes.clone();
    }
    store.transaction(|| {
        for record in &work.tasks {
            store.update_task(record, Some(&work.content))?;
        }
        journal::landed(project, worktree, commit, &work.content, &work.tasks)?;
        record::save(project, worktree)
    })
}
