//! Which installation judges an event.

use std::path::{Path, PathBuf};

use super::effects;
use super::event::{HookEvent, Moment, ToolCall};
use crate::env;
use crate::error::Result;
use crate::installation::Installation;
use crate::shell::{Action, Effect};

const MAX_REACHED_PATHS: usize = 64;

/// The session's own installation rules wherever the call goes. Failing that, one that the call reaches into, or the user's.
pub(super) fn installation(event: &HookEvent) -> Result<Option<Installation>> {
    if let Some(own) = first_project(&[&event.session_dir, &event.cwd])? {
        return Ok(Some(own));
    }
    if let Some(reached) = first_project(&reached_paths(event))? {
        return Ok(Some(reached));
    }
    Ok(Installation::of_user(&event.session_dir)?.or_else(|| Installation::remembered(&event.session_dir)))
}

/// Of several open folders, one with an installation counts. A project's hook runs in its own, so that comes first.
pub(super) fn chosen_root(mut roots: Vec<&Path>) -> Option<&Path> {
    if roots.len() > 1 {
        let here = env::current_dir().unwrap_or_default();
        roots.sort_by_cached_key(|root| {
            let has_none = matches!(Installation::of_project(root), Ok(None));
            (has_none, !here.starts_with(root))
        });
    }
    roots.first().copied()
}

fn first_project(paths: &[impl AsRef<Path>]) -> Result<Option<Installation>> {
    for path in paths {
        if let Some(found) = Installation::of_project(path.as_ref())? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn reached_paths(event: &HookEvent) -> Vec<PathBuf> {
    let (Moment::BeforeTool(call) | Moment::AfterTool(Some(call))) = &event.moment else { return Vec::new() };
    let mut paths: Vec<PathBuf> = match call {
        ToolCall::Files(files) => files.iter().map(|file| file.path.clone()).collect(),
        ToolCall::Shell(_) | ToolCall::Mcp(_) => {
            let effects = effects::of_call(call, &event.cwd).effects;
            effects.into_iter().filter(|effect| !effect.remote).map(path_of).collect()
        }
        _ => Vec::new(),
    };
    paths.retain(|path| path.is_absolute() && *path != event.cwd);
    paths.dedup();
    paths.truncate(MAX_REACHED_PATHS);
    paths
}

fn path_of(effect: Effect) -> PathBuf {
    match effect.action {
        Action::File(_, target) => target.path.text.into(),
        _ => effect.dir.text.into(),
    }
}
