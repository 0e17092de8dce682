//! Which steps an undo is about, and who may ask for it.

use std::path::Path;

use crate::error::{Result, bail};
use crate::history::name::Name;
use crate::history::step::{Step, StepId};
use crate::history::storage::History;
use crate::model::SessionId;

pub(crate) struct UndoRequest<'a> {
    pub selection: Selection,
    /// Only these paths, and what is beneath them. With none, all that the steps changed.
    pub paths: Vec<Name>,
    /// The caller's checkout, or their folder where there is none.
    pub here: Name,
    pub undoer: Undoer<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Selection {
    /// The latest step that was made from here.
    Latest,
    One(StepId),
    /// That step, and all later ones in the same places.
    Since(StepId),
}

pub(crate) enum Undoer<'a> {
    Person,
    Agent {
        session: SessionId,
        /// Why the agent may not write a path, if it may not.
        objection: &'a dyn Fn(&Path) -> Option<&'static str>,
    },
}

impl UndoRequest<'_> {
    pub(super) fn includes(&self, path: &Name) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|wanted| wanted.contains(path))
    }

    /// A person who names a path gets it back, whatever it holds now.
    pub(super) fn forces(&self) -> bool {
        !self.paths.is_empty() && matches!(self.undoer, Undoer::Person)
    }

    pub(super) fn objection_to(&self, path: &Path) -> Option<&'static str> {
        match &self.undoer {
            Undoer::Person => None,
            Undoer::Agent { objection, .. } => objection(path),
        }
    }

    fn concerns(&self, step: &Step) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|path| step.touches(path))
    }
}

impl History {
    /// Newest first, and never empty.
    pub(super) fn select(&self, request: &UndoRequest<'_>) -> Result<Vec<Step>> {
        let mut steps = match request.selection {
            Selection::Latest => vec![self.latest(request)?],
            Selection::One(id) => vec![self.step(id)?],
            Selection::Since(id) => self.since(&self.step(id)?, &request.here),
        };
        steps.retain(|step| request.concerns(step));
        if steps.is_empty() {
            bail!(StepNotFound, "That step did not change that path. `agent-ops history PATH` lists those that did.");
        }
        if let Undoer::Agent { session, .. } = &request.undoer {
            steps.iter().try_for_each(|step| require_own(step, session))?;
        }
        Ok(steps)
    }

    fn latest(&self, request: &UndoRequest<'_>) -> Result<Step> {
        let mut steps = self.steps().filter(|step| request.concerns(step));
        match steps.find(|step| !request.paths.is_empty() || self.is_from(step, &request.here)) {
            Some(step) => Ok(step),
            None if request.paths.is_empty() => bail!(
                StepNotFound,
                "No step that was made from here has changed anything. `agent-ops history` lists those of other checkouts."
            ),
            None => {
                bail!(StepNotFound, "No step has changed that path. `agent-ops history` lists what steps did change.")
            }
        }
    }

    /// Steps in other checkouts are other people's business.
    fn since(&self, first: &Step, here: &Name) -> Vec<Step> {
        let later = self.steps().take_while(|step| step.id >= first.id);
        let is_from_here = self.is_from(first, here);
        let same_places = later.filter(|step| {
            !step.places.is_disjoint(&first.places)
                || step.origin.from == first.origin.from
                || (is_from_here && self.is_from(step, here))
        });
        same_places.collect()
    }

    /// Outside a repository, a folder stands for all that is beneath it.
    pub(crate) fn is_from(&self, step: &Step, here: &Name) -> bool {
        let mut places = step.places.iter().chain([&step.origin.from]);
        if self.repo.is_some() {
            return places.any(|place| place == here) || self.is_from_no_checkout(step);
        }
        step.origin.from.contains(here) || places.any(|place| here.contains(place))
    }

    /// A step that was made from a folder beside the repository, and changed none of its checkouts, is found from any.
    fn is_from_no_checkout(&self, step: &Step) -> bool {
        let mut places = step.places.iter().chain([&step.origin.from]);
        places.all(|place| place.as_path().is_absolute() && !self.path(place).join(".git").exists())
    }
}

fn require_own(step: &Step, session: &SessionId) -> Result<()> {
    let id = step.id;
    let reason = match (step.origin.session(), step.doubts.first()) {
        (None, _) => "a person made it",
        (Some(other), _) if other != session => "another session made it",
        (_, Some(doubt)) => doubt.explanation(),
        (_, None) => return Ok(()),
    };
    bail!(
        PersonRequired,
        "Only a person may undo step {id}, because {reason}. Ask the user to run `agent-ops undo {id}`. `agent-ops history` \
         lists your own steps."
    )
}
