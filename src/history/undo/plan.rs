//! What an undo would do.

use super::left_alone::LeftAlone;
use super::select::{Selection, UndoRequest};
use super::{files, git};
use crate::error::Result;
use crate::history::diff::Summary;
use crate::history::step::{Changes, Step, StepId};
use crate::history::storage::History;

pub(crate) struct UndoPlan {
    /// Newest first.
    pub steps: Vec<Step>,
    /// From how things stand to how they will. Each `before` is saved.
    pub(super) changes: Changes,
    pub left_alone: Vec<LeftAlone>,
    /// Whether it is the rest of an undo that was killed, which is then its only step.
    pub resumes: bool,
}

impl UndoPlan {
    pub(crate) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub(crate) fn summary(&self, history: &History) -> Summary {
        history.summary_of(&self.changes)
    }

    /// The steps that are taken back, oldest first.
    pub(crate) fn step_ids(&self) -> Vec<StepId> {
        if self.resumes {
            return self.steps[0].undone_steps().to_vec();
        }
        self.steps.iter().rev().map(|step| step.id).collect()
    }
}

impl History {
    /// It writes only to the history.
    pub(crate) fn plan_undo(&self, request: &UndoRequest<'_>) -> Result<UndoPlan> {
        let mut steps = self.select(request)?;
        let _saving = self.lock_for_saving()?;
        let unfinished = self.steps().next().filter(|last| is_same_undo(last, request, &steps));
        let resumes = unfinished.is_some();
        let mut to_take_back: Vec<Changes> = steps.iter().map(|step| step.changes.clone()).collect();
        if let Some(undo) = unfinished {
            to_take_back = vec![undo.changes.clone().reversed()];
            steps = vec![undo];
        }
        let mut left_alone = Vec::new();
        let git = git::plan(self, request, &to_take_back, &mut left_alone)?;
        let files = files::plan(self, request, &mut to_take_back, resumes, &mut left_alone)?;
        Ok(UndoPlan { steps, changes: Changes { files, git }, left_alone, resumes })
    }
}

/// Whether the last step is an undo that was killed, and the request is to run it again.
fn is_same_undo(last: &Step, request: &UndoRequest<'_>, selected: &[Step]) -> bool {
    last.is_unfinished_undo()
        && match request.selection {
            Selection::Latest => selected[0].id == last.id,
            Selection::One(id) => last.undone_steps() == [id],
            Selection::Since(id) => last.undone_steps().first() == Some(&id),
        }
}
