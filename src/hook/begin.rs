//! Any event may be the first that we hear of a session.

use super::decode::Event;
use crate::error::Result;
use crate::harness::Harness;
use crate::project::Project;
use crate::{session, worktree};

pub(super) fn begin_session(project: &Project, harness: &Harness, event: &Event) -> Result<()> {
    if session::has_begun(project, &event.session) {
        return Ok(());
    }
    // After a `git clean`, the worktrees would otherwise count as part of the session's baseline.
    worktree::reclaim(project)?;
    session::begin(project, harness, &event.session)
}
