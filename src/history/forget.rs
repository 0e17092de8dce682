//! Deletes saved contents for good.

use std::collections::HashSet;

use super::name::Name;
use super::open_step::OpenStep;
use super::step::Step;
use super::storage::History;
use super::version::ContentId;
use crate::error::Result;
use crate::fs;

const FORGOTTEN_COMMAND: &str = "(forgotten)";

impl History {
    pub(crate) fn forget_all(&self) -> Result<()> {
        if self.exists() {
            let _deleting = self.lock_for_deleting()?;
            fs::remove_tree(self.folder())?;
        }
        Ok(())
    }

    /// Deletes every copy of a path and of all beneath it, even where another path had the same content. Returns how many.
    pub(crate) fn forget(&self, path: &Name) -> Result<usize> {
        if !self.exists() {
            return Ok(0);
        }
        let _deleting = self.lock_for_deleting()?;
        let steps: Vec<Step> = self.steps().filter(|step| step.touches(path)).collect();
        let looks = self.last_looks();
        let open_files = [self.open_files(), self.tail_files()].concat();
        let open: Vec<_> = open_files.iter().filter_map(|file| Some((file, OpenStep::read(file).ok()??))).collect();

        let areas = looks.iter().map(|(_, area)| area).chain(open.iter().flat_map(|(_, step)| &step.areas));
        let copies = steps.iter().flat_map(|step| step.changes.copies()).chain(areas.flat_map(|area| area.copies()));
        let doomed: HashSet<&ContentId> =
            copies.filter(|(name, _)| path.contains(name)).map(|(_, content)| content).collect();
        // The bytes go first: if this is killed, the records still lead to what is left.
        let count = doomed.iter().filter(|content| self.object(content).exists()).count();
        for content in doomed {
            fs::remove(&self.object(content))?;
        }

        for step in steps {
            self.forget_in_step(step, path)?;
        }
        for (file, step) in open {
            forget_in_open_step(step, path).write(file)?;
        }
        for (file, _) in looks.iter().filter(|(_, area)| area.files.keys().any(|name| path.contains(name))) {
            fs::remove(file)?;
        }
        self.forget_losses(path)?;
        // Copies that only an earlier look referred to are known by no path any more.
        self.collect()?;
        Ok(count)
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
