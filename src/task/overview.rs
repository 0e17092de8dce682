//! A task with all that is known about it: what `task status` and `task export` show.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::facts::{self, Work, reviews};
use crate::git::worktree_record;
use crate::model::{Fingerprint, TaskId, TaskRecord, TaskStatus, TestNotes};
use crate::project::Project;
use crate::proof::{self, CriterionState, Facts, Gap, HandedOver, NextStep, Purpose, ReviewState};

pub(crate) struct Overview {
    pub record: TaskRecord,
    /// For a complete task, as they stood when it was completed. Absent for an archived one.
    pub criteria: Option<Vec<CriterionState>>,
    /// For a complete task, its last passed review.
    pub review: Option<ReviewState>,
    /// For a complete task, as they stood when it was completed.
    pub test_notes: TestNotes,
    /// Tasks beside this one that were archived after a failed review.
    pub abandoned: Vec<TaskRecord>,
    pub next: Option<NextStep>,
    pub subtasks: Vec<Overview>,
}

impl Overview {
    pub(crate) fn of(project: &Project, record: TaskRecord) -> Result<Self> {
        let mut reader = OverviewReader { project, contents: HashMap::new(), worktrees: HashMap::new() };
        let mut overview = reader.read(record)?;
        let record = &overview.record;
        if record.status == TaskStatus::Active && record.checkout.exists() {
            let work = Work::on(record, reader.content(&record.checkout)?);
            overview.test_notes = work.subject(project, record)?.test_notes()?;
        }
        overview.abandoned = project.store()?.abandoned_tasks(record)?;
        Ok(overview)
    }

    /// Whether people have merged its work, while its worktree is still there.
    pub(crate) fn has_landed(&self) -> bool {
        matches!(self.next, Some(NextStep::AfterHandover(_, HandedOver::Merged { .. })))
    }

    /// All that the store says of a task without a look at its checkout.
    fn on_record(project: &Project, record: TaskRecord) -> Result<Self> {
        let at_completion = match &record.waiver {
            Some(waiver) => CriterionState::Waived(waiver.reason.clone()),
            None => CriterionState::Verified,
        };
        let pass = reviews::pass_at_completion(project, &record)?;
        Ok(Self {
            criteria: (record.status == TaskStatus::Complete).then(|| vec![at_completion; record.task.criteria.len()]),
            review: pass.map(|review| ReviewState::Attested { not_inspected: review.not_inspected }),
            next: (record.status == TaskStatus::Discarded).then(|| NextStep::Revive(record.task.id.clone())),
            test_notes: record.test_notes.clone(),
            abandoned: Vec::new(),
            subtasks: Vec::new(),
            record,
        })
    }
}

/// Looks at each checkout once, however many subtasks share it.
struct OverviewReader<'a> {
    project: &'a Project,
    contents: HashMap<PathBuf, Fingerprint>,
    worktrees: HashMap<PathBuf, Facts>,
}

impl OverviewReader<'_> {
    fn read(&mut self, record: TaskRecord) -> Result<Overview> {
        let facts = self.facts(&record)?;
        let id = record.task.id.clone();
        let mut overview = Overview::on_record(self.project, record)?;
        if let Some(facts) = facts {
            if let Some(task) = facts.tasks.iter().find(|task| task.id == id && !task.is_complete) {
                overview.criteria = Some(task.criterion_states());
                overview.review = Some(task.review_state());
                overview.test_notes = task.test_notes.clone();
            }
            overview.next = next_step(&facts, &id);
        }
        for subtask in self.project.store()?.subtasks(&id)? {
            overview.subtasks.push(self.read(subtask)?);
        }
        let of_subtask = overview.subtasks.iter().find_map(|subtask| subtask.next.clone());
        overview.next = of_subtask.or(overview.next);
        Ok(overview)
    }

    /// `None` for a task of which nothing more is due.
    fn facts(&mut self, record: &TaskRecord) -> Result<Option<Facts>> {
        let waits_to_land = record.status.is_live() && record.worktree.is_some();
        if !(record.status == TaskStatus::Active || waits_to_land) || !record.checkout.exists() {
            return Ok(None);
        }
        if let Some(known) = self.worktrees.get(&record.checkout) {
            return Ok(Some(known.clone()));
        }
        let content = self.content(&record.checkout)?;
        let Some(worktree) = worktree_record::at(&record.checkout).filter(|_| waits_to_land) else {
            return facts::gather(self.project, &Work::on(record, content)).map(Some);
        };
        let facts = facts::gather(self.project, &Work::in_worktree(self.project, &worktree, content)?)?;
        self.worktrees.insert(worktree.path, facts.clone());
        Ok(Some(facts))
    }

    fn content(&mut self, checkout: &Path) -> Result<Fingerprint> {
        if let Some(known) = self.contents.get(checkout) {
            return Ok(known.clone());
        }
        let content = self.project.fingerprint(checkout)?;
        self.contents.insert(checkout.to_owned(), content.clone());
        Ok(content)
    }
}

/// The task's own gap comes first, and then whatever else keeps its worktree from landing.
fn next_step(facts: &Facts, task: &TaskId) -> Option<NextStep> {
    let assessment = proof::assess(facts, Purpose::Show);
    let own = assessment.gaps().iter().find(|gap| gap.task() == Some(task));
    own.map(Gap::next).or_else(|| assessment.next())
}
