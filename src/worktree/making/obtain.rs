//! Takes a worktree from whatever state it is in, missing or damaged or not set up, to ready for work.

use super::create::{Order, create};
use super::restore::{Restoration, restore};
use crate::error::Result;
use crate::git::worktree_record;
use crate::model::Worktree;
use crate::project::Project;
use crate::session::{self, Caller};
use crate::worktree::access::{lock_git_list, lock_worktree};
use crate::worktree::ownership::require_owner;
use crate::worktree::preconditions::{require_folder, require_writable_git};
use crate::worktree::{record, setup};

pub(crate) struct Added {
    pub worktree: Worktree,
    /// False if its files were there already.
    pub created: bool,
    /// What the caller would not expect of it.
    pub warnings: Vec<String>,
}

pub(super) fn obtain(project: &Project, order: &Order<'_>, progress: &dyn Fn(&str)) -> Result<Added> {
    let _lock = lock_worktree(project, order.name, progress)?;
    let known = project.store()?.worktree(order.name)?;
    if let Some(worktree) = &known {
        require_owner(worktree, order.caller)?;
    }
    if let Caller::Session(session) = order.caller {
        session::note_activity(project, session);
    }
    let mut added = match known {
        Some(worktree) if is_whole(project, &worktree) => Added { worktree, created: false, warnings: Vec::new() },
        known => build(project, known, order, progress)?,
    };
    let worktree = &mut added.worktree;
    if worktree.slot == 0 {
        record::save_with_slot(project, worktree)?;
    }
    if !worktree.ready {
        added.warnings.extend(setup::run_first(project, worktree, progress)?);
        worktree.ready = true;
        record::save(project, worktree)?;
    }
    Ok(added)
}

/// The copy of the record is written last, so a worktree without one was still being made.
fn is_whole(project: &Project, worktree: &Worktree) -> bool {
    require_folder(project, worktree).is_ok() && (worktree.ready || worktree_record::at(&worktree.path).is_some())
}

fn build(project: &Project, damaged: Option<Worktree>, order: &Order<'_>, progress: &dyn Fn(&str)) -> Result<Added> {
    require_writable_git(project)?;
    let _lock = lock_git_list(project, progress)?;
    let Some(damaged) = damaged else {
        return Ok(Added { worktree: create(project, order, 0)?, created: true, warnings: Vec::new() });
    };
    let Restoration { worktree, kept_files, warnings } = restore(project, damaged, order)?;
    Ok(Added { worktree, created: !kept_files, warnings })
}
