//! Taking turns across processes. Each is a file lock, so it is free again when its holder dies.

use std::time::Duration;

use crate::error::Result;
use crate::fs::Lock;
use crate::model::TaskId;
use crate::project::Project;
use crate::schedule::Halt;
use crate::task;

pub(super) const DEFAULT_SLOTS: usize = 2;

/// A second review of one task waits for the first, whose result it may then reuse.
pub(super) fn for_task(project: &Project, task: &TaskId, halt: &Halt, progress: &dyn Fn(&str)) -> Result<Lock> {
    first_free(project, &[task::review_lock(task)], halt, || progress("Waiting for another review of this task."))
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
        if let Some(say_so) = waiting.take() {
            say_so();
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}
