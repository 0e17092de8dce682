//! Taking turns across processes. Each is a file lock, so it is free again when its holder dies.

use std::time::Duration;

use crate::error::Result;
use crate::fs::Lock;
use crate::model::TaskId;
use crate::project::Project;
use crate::schedule::Halt;

pub(super) const DEFAULT_SLOTS: usize = 2;

fn task_lock(task: &TaskId) -> String {
    format!("review-of-{task}")
}

/// Whether a review of the task is running or waiting for a slot.
pub(crate) fn in_flight(project: &Project, task: &TaskId) -> bool {
    project.is_locked(&task_lock(task))
}

/// A second review of one task waits for the first, whose result it may then reuse.
pub(super) fn for_task(project: &Project, task: &TaskId, halt: &Halt, progress: &dyn Fn(&str)) -> Result<Lock> {
    first_free(project, &[task_lock(task)], halt, || progress("Waiting for another review of this task."))
}

pub(super) fn slot(project: &Project, slots: usize, halt: &Halt, progress: &dyn Fn(&str)) -> Result<Lock> {
    let names: Vec<_> = (1..=slots).map(|n| format!("review-slot-{n}")).collect();
    first_free(project, &names, halt, || {
        progress(&format!("Waiting for a slot: {slots} reviews are running in this repository."))
    })
}

fn first_free(project: &Project, names: &[String], halt: &Halt, waiting: impl FnOnce()) -> Result<Lock> {
    let mut waiting = Some(waiting);
    loop {
        halt.check()?;
        if let Some(lock) = names.iter().find_map(|name| project.try_lock(name).transpose()) {
            return lock;
        }
        waiting.take().into_iter().for_each(|say| say());
        std::thread::sleep(Duration::from_millis(50));
    }
}
