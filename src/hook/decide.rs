//! Hands an event to the features that are switched on.

use std::path::{Path, PathBuf};

use super::decode::{Event, Moment, ToolCall};
use super::judge;
use super::reply::Reply;
use crate::env;
use crate::error::Result;
use crate::gate::{self, Decision};
use crate::harness::Harness;
use crate::project::Project;
use crate::session;
use crate::shell::{self, Action, Catalogue, Setting};
use crate::worktree::guard;

pub(super) fn decide(harness: &Harness, event: &Event, session_dir: &Path) -> Result<Reply> {
    let Some(project) = find_project(event, session_dir)? else { return Ok(Reply::Silent) };
    let config = &project.config;
    match &event.moment {
        Moment::SessionStart => session::begin(&project, harness, &event.session).map(|()| Reply::Silent),
        Moment::BeforeTool(call) => before_tool(&project, harness, event, call),
        Moment::Permission(ToolCall::Enter(path)) if config.isolates() => {
            Ok(guard::check_entry(&project, &event.session, path.as_deref())?.map_or(Reply::Approve, |_| Reply::Silent))
        }
        Moment::Stop if config.gates() => Ok(match gate::check(&project, &event.session)? {
            Decision::Pass => Reply::Silent,
            Decision::Tell(message) => Reply::Tell(message),
            Decision::Block(reason) => Reply::Block(reason),
        }),
        Moment::Permission(_) | Moment::Stop => Ok(Reply::Silent),
    }
}

/// The session's own installation rules wherever the call goes. Failing that, one that the call reaches into.
fn find_project(event: &Event, session_dir: &Path) -> Result<Option<Project>> {
    let reached = std::iter::once_with(|| reached_dirs(event)).flatten();
    [session_dir.to_owned(), event.cwd.clone()]
        .into_iter()
        .chain(reached)
        .find_map(|dir| Project::find(&dir).transpose())
        .transpose()
}

fn reached_dirs(event: &Event) -> Vec<PathBuf> {
    const MAX_DIRS: usize = 64;
    let mut dirs: Vec<PathBuf> = match &event.moment {
        Moment::BeforeTool(ToolCall::Files(files)) => files.iter().map(|file| file.path.clone()).collect(),
        Moment::BeforeTool(ToolCall::Shell(command)) => {
            let setting =
                Setting { dir: &event.cwd, home: &env::home().unwrap_or_default(), programs: &Catalogue::default() };
            let local = shell::analyse(command, setting).effects.into_iter().filter(|effect| !effect.remote);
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

fn before_tool(project: &Project, harness: &Harness, event: &Event, call: &ToolCall) -> Result<Reply> {
    let config = &project.config;
    let verdict = if config.guards() { judge::judge(project, harness, event, call)? } else { Reply::Silent };
    if matches!(verdict, Reply::Deny(_)) {
        return Ok(verdict);
    }
    if config.gates() || config.isolates() {
        session::begin(project, harness, &event.session)?;
    }
    let refusal = match call {
        ToolCall::Files(files) if config.isolates() => {
            let written: Vec<&Path> =
                files.iter().filter(|file| file.access.changes_path()).map(|file| file.path.as_path()).collect();
            guard::check_writes(project, harness, &event.session, &written)?
        }
        ToolCall::Enter(path) if config.isolates() => guard::check_entry(project, &event.session, path.as_deref())?,
        _ => None,
    };
    Ok(refusal.map_or(verdict, |refusal| Reply::Deny(refusal.to_string())))
}
