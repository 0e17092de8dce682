//! Our commands believe `--session`, and cannot tell one subagent from another. The hook knows who calls.

use crate::error::{Code, Error, Result};
use crate::model::WorktreeName;
use crate::project::Project;
use crate::session;
use crate::shell::{self, Call};
use crate::worktree::ownership::{Writer, owner};

/// The refusal for a call of `agent-ops` that acts in another's name.
pub(super) fn check(project: &Project, writer: &Writer, call: &Call) -> Result<Option<Error>> {
    let words: Vec<_> = call.operands.iter().map(|operand| operand.word.text.as_str()).collect();
    if is_for_supervisors(&words) && session::worker().is_some() {
        return Ok(Some(session::workers_refusal()));
    }
    let (command, names) = match words[..] {
        ["worktree", command @ ("commit" | "sync" | "finish" | "remove" | "resume"), ref names @ ..] => {
            (format!("worktree {command}"), names)
        }
        ["done", ..] => ("done".to_owned(), &[][..]),
        _ => return Ok(None),
    };
    if call.possible_values("--session").any(|id| shell::is_known(&id.text) && id.text != writer.session.as_str()) {
        let message = format!("`--session` names another session. Run `agent-ops {command}` without it.");
        return Ok(Some(Code::WorktreeOwnedByOther.error(message)));
    }
    if writer.agent.is_none() {
        return Ok(None);
    }
    let mut names: Vec<WorktreeName> = names.iter().map(|&name| name.into()).collect();
    names.extend(call.possible_values("--worktree").map(|name| name.text.as_str().into()));
    for id in call.possible_values("--task") {
        names.extend(project.store()?.task(&id.text.as_str().into())?.and_then(|record| record.worktree));
    }
    for name in names {
        if let Some(worktree) = project.store()?.worktree(&name)?
            && writer.is_sibling_of_owner(&worktree)
        {
            return Ok(Some(Code::WorktreeOwnedByOther.error(format!(
                "The worktree `{name}` belongs to {}. Leave it to the session that started you both.",
                owner(&worktree)
            ))));
        }
    }
    Ok(None)
}

fn is_for_supervisors(words: &[&str]) -> bool {
    let only_reads = matches!(words, [_, "status" | "logs" | "list" | "show" | "export", ..]);
    matches!(words, ["done" | "run" | "review" | "batch" | "worktree" | "task", ..]) && !only_reads
}
