//! The events that keep each writer in a worktree of its own.

use std::path::Path;

use super::event::{HookEvent, Moment, ToolCall};
use super::reply::Reply;
use super::turn::begin_session;
use crate::error::{Error, Result, bail};
use crate::fs::path;
use crate::git::worktree_record;
use crate::harness::{EventKind, Harness};
use crate::model::Worktree;
use crate::project::Project;
use crate::session::Caller;
use crate::shell::Analysis;
use crate::shell::mcp::McpCall;
use crate::worktree::guard::{self, Guard};
use crate::worktree::{self, Writer};

/// The refusal for a call that reaches beyond the writer's worktrees.
pub(super) fn check(
    project: &Project,
    harness: &Harness,
    event: &HookEvent,
    call: &ToolCall,
    analysis: &Analysis,
) -> Result<Option<Error>> {
    let writer = &Writer { session: event.session.clone(), agent: event.agent.clone() };
    let guard = Guard { project, harness, writer, cwd: &event.cwd };
    match call {
        ToolCall::Files(files) => {
            let written = files.iter().filter(|file| file.access.changes_path());
            guard.check_files(&written.map(|file| file.path.as_path()).collect::<Vec<_>>())
        }
        ToolCall::Shell(command) => match analysis.limit {
            Some(limit) => Ok(Some(limit.refusal())),
            None => guard.check_command(command, &analysis.effects),
        },
        ToolCall::Mcp(call) => check_mcp(&guard, call, analysis),
        ToolCall::Search(_) => Ok(None),
        // Without that hook, the harness would make a worktree of its own, which nothing gates or lands.
        ToolCall::Enter(None) if harness.has_our_hook(EventKind::WorktreeCreate, project.repo.root()) => Ok(None),
        ToolCall::Enter(path) => guard::check_entry(project, &event.session, path.as_deref()),
    }
}

fn check_mcp(guard: &Guard<'_>, call: &McpCall, analysis: &Analysis) -> Result<Option<Error>> {
    if let Some(limit) = analysis.limit {
        return Ok(Some(limit.refusal()));
    }
    if call.only_writes() {
        return guard.check_files(&analysis.places().into_iter().collect::<Vec<_>>());
    }
    guard.check_command(&call.to_string(), &analysis.effects)
}

/// Spares the user the prompt for a worktree that the session may enter. Any other is left for them to decide.
pub(super) fn approve_entry(project: &Project, event: &HookEvent, path: Option<&Path>) -> Result<Reply> {
    let refusal = guard::check_entry(project, &event.session, path)?;
    Ok(if refusal.is_none() { Reply::Approve } else { Reply::Silent })
}

pub(super) fn create(project: &Project, harness: &Harness, event: &HookEvent, name: &str) -> Result<Reply> {
    begin_session(project, harness, event)?;
    worktree::for_harness(project, harness, &event.session, name).map(|worktree| Reply::Path(worktree.path))
}

/// One that holds work stays, whatever the harness was told to discard.
pub(super) fn remove(project: &Project, event: &HookEvent, place: &Path) -> Result<Reply> {
    let Some(Worktree { name, .. }) = worktree_record::at(&path::real(place)) else { return Ok(Reply::Silent) };
    // The session may have started inside it.
    let outside = project.seen_from_main();
    let removal = worktree::remove(
        outside.as_ref().unwrap_or(project),
        &Caller::Session(event.session.clone()),
        &name,
        worktree::IfUnsaved::Refuse,
        &|_| {},
    )?;
    Ok(if removal.saved.is_some() { Reply::Tell(removal.to_string()) } else { Reply::Silent })
}

pub(super) fn without_project(event: &HookEvent) -> Result<Reply> {
    if matches!(event.moment, Moment::WorktreeCreate(_)) {
        bail!(
            NotInstalled,
            "{} is in no git repository that agent-ops is set up for, so it can make no worktree.",
            event.cwd.display()
        );
    }
    Ok(Reply::Silent)
}
