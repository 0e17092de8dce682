//! Which installation judges an event.

use std::path::PathBuf;

use super::decode::{Event, Moment, ToolCall};
use super::judge;
use crate::error::Result;
use crate::installation::Installation;
use crate::shell::Action;

/// The session's own installation rules wherever the call goes. Failing that, one that the call reaches into, or the user's.
pub(super) fn installation(event: &Event) -> Result<Option<Installation>> {
    let reached = std::iter::once_with(|| reached_dirs(event)).flatten();
    let mut dirs = [event.session_dir.clone(), event.cwd.clone()].into_iter().chain(reached);
    let project = dirs.find_map(|dir| Installation::of_project(&dir).transpose()).transpose()?;
    let user =
        || Ok(Installation::of_user(&event.session_dir)?.or_else(|| Installation::remembered(&event.session_dir)));
    project.map_or_else(user, |found| Ok(Some(found)))
}

fn reached_dirs(event: &Event) -> Vec<PathBuf> {
    const MAX_DIRS: usize = 64;
    let mut dirs: Vec<PathBuf> = match &event.moment {
        Moment::BeforeTool(ToolCall::Files(files)) => files.iter().map(|file| file.path.clone()).collect(),
        Moment::BeforeTool(call @ ToolCall::Shell(_)) => {
            let local = judge::effects_of(call, event).effects.into_iter().filter(|effect| !effect.remote);
            local
                .map(|effect| {
                    if let Action::File(_, target) = effect.action { target.path } else { effect.dir }.text.into()
                })
                .collect()
        }
        _ => Vec::new(),
    };
    dirs.retain(|dir| dir.is_absolute() && *dir != event.cwd);
    dirs.dedup();
    dirs.truncate(MAX_DIRS);
    dirs
}
