//! Deletes saved contents for good.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::name::Name;
use super::open_step::OpenStep;
use super::step::Step;
use super::storage::History;
use crate::error::Result;
use crate::fs;

const FORGOTTEN_COMMAND: &str = "(forgotten)";

#[derive(Default)]
pub(crate) struct Forgotten {
    pub copies: usize,
    /// Those that lost a copy too, because they had held the same.
    pub other_paths: BTreeSet<PathBuf>,
}

impl History {
    pub(crate) fn forget_all(&self) -> Result<()> {
        if self.exists() {
            let _deleting = self.lock_for_deleting()?;
            fs::remove_tree(self.folder())?;
        }
        Ok(())
    }

    /// Deletes every copy of a path and of all beneath it, and of what steps made out of those under other names.
    pub(crate) fn forget(&self, path: &Name) -> Result<Forgotten> {
        if !self.exists() {
            return Ok(Forgotten::default());
        }
        let _deleting = self.lock_for_deleting()?;
        let doomed = self.contents_from(|name| path.contains(name));
        let steps: Vec<Step> = self.steps().collect();
        let copies = steps.iter().flat_map(|step| step.changes.copies());
        let shared = copies.filter(|(name, content)| !path.contains(name) && doomed.contains(content));
        let forgotten = Forgotten {
            copies: doomed.iter().filter(|content| self.object(content).exists()).count(),
            other_paths: shared.map(|(name, _)| self.path(name)).collect(),
        };
        // The bytes go first: if this is killed, the records still lead to what is left.
        for content in &doomed {
            fs::remove(&self.object(content))?;
        }

        for step in steps.into_iter().filter(|step| step.touches(path)) {
            self.forget_in_step(step, path)?;
        }
        for (file, step) in self.unfinished_steps() {
            forget_in_open_step(step, path).write(&file)?;
        }
        for (file, _) in self.last_looks().iter().filter(|(_, area)| area.files.keys().any(|name| path.contains(name)))
        {
            fs::remove(file)?;
        }
        self.forget_losses(path)?;
        // Copies that only an earlier look referred to are known by no path any more.
        self.collect()?;
        Ok(forgotten)
    }

    fn forget_in_step(&self, mut step: Step, path: &Name) -> Result<()> {
        step.changes.files.retain(|change| !path.contains(&change.path));
        for git in &mut step.changes.git {
            git.staged.retain(|(name, _)| !path.contains(name));
        }
        step.changes.git.retain(|git| !git.is_empty());
        // The command may have spelled the content out.
        FORGOTTEN_COMMAND.clone_into(&mut step.origin.command);
        if step.changes.is_empty() { fs::remove(&self.step_file(step.id)) } else { self.rewrite_step(&step) }
    }
}

fn forget_in_open_step(mut step: OpenStep, path: &Name) -> OpenStep {
    for area in &mut step.areas {
        let count = area.files.len();
        area.files.retain(|name, _| !path.contains(name));
        area.unwatched.insert(path.clone());
        if area.files.len() < count {
            FORGOTTEN_COMMAND.clone_into(&mut step.call.origin.command);
        }
    }
    step
}
