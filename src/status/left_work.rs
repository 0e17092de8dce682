//! What a person can do about work that its session has left alone. Each command works as it stands, from anywhere.

use super::model::{Need, NeedKind, command_in};
use super::reason::Reason;
use super::recent_sessions::RecentSession;
use crate::model::{TaskRecord, Worktree};
use crate::project::Project;
use crate::proof::{Gap, NextStep};
use crate::{advice, text};

pub(super) struct LeftWork<'a> {
    pub project: &'a Project,
    pub session: &'a RecentSession,
}

impl LeftWork<'_> {
    pub(super) fn lost_folder(&self, Worktree { name, .. }: &Worktree) -> Need {
        // A session that is still there keeps its worktree.
        let owner = if self.session.is_gone { String::new() } else { format!(" {}", self.as_owner()) };
        let line = format!("agent-ops worktree resume {}{owner}", text::quote(name));
        self.blocked(Reason::FolderGone, "Its worktree's folder is gone, and its branch has not landed.".into(), &line)
    }

    /// A person who finds work without a task wants to see it first.
    pub(super) fn unverified(&self, gap: &Gap, worktree: Option<&Worktree>, has_task: bool) -> Need {
        let step = advice::command(&gap.next()).filter(|_| has_task).map(|line| self.command(&line));
        Need {
            kind: NeedKind::Unverified,
            text: format!("Work stopped, and it is {}. {}", advice::work_state(gap), advice::missing(gap)),
            reason: gap.into(),
            command: step.or_else(|| self.diff_command(worktree)),
        }
    }

    /// Shows new files too.
    fn diff_command(&self, worktree: Option<&Worktree>) -> Option<String> {
        if let Some(Worktree { name, .. }) = worktree {
            return Some(self.command(&format!("agent-ops worktree diff {}", text::quote(name))));
        }
        let record = self.session.record.as_ref()?;
        let diff = match &record.start_head {
            Some(start) => format!("git read-tree HEAD && git add -N . && git diff {start:.12}"),
            None => "git add -N . && git diff".to_owned(),
        };
        // Git compares only the files of its index, and the person's own must stay as it is.
        Some(command_in(&record.checkout, &format!("(export GIT_INDEX_FILE=\"$(mktemp -d)/index\" && {diff})")))
    }

    /// For proven work that may not land before another task has ended.
    pub(super) fn held_up(&self, gap: &Gap) -> Need {
        let line = gap.task().and_then(|task| advice::command(&NextStep::LookAt(task.clone())));
        let command = line.map(|line| self.command(&line));
        Need { kind: NeedKind::Blocked, text: advice::missing(gap), reason: gap.into(), command }
    }

    /// For proven work. `uncommitted` is its task, if some of it is not committed.
    pub(super) fn unlanded(&self, worktree: &Worktree, uncommitted: Option<&TaskRecord>) -> Need {
        let name = text::quote(&worktree.name);
        let owner = self.as_owner();
        let commit = uncommitted.map(|record| {
            let message = text::quote(&record.task.title);
            format!("agent-ops worktree commit --worktree {name} {owner} --message={message} && ")
        });
        let commit = commit.unwrap_or_default();
        if worktree.conflict.as_ref().is_some_and(|conflict| conflict.base == worktree.base) {
            let target = worktree.target.clone();
            let text = format!("Proven work conflicts with {target}. This leaves the markers in its worktree.");
            // Its owner may have spent an agent's one attempt.
            let line = format!("{commit}agent-ops worktree sync --worktree {name}");
            return self.blocked(Reason::Conflict { target }, text, &line);
        }
        let line = format!("{commit}agent-ops worktree finish {name} {owner}");
        self.blocked(Reason::NotLanded, "Proven work has not landed, and its session is gone.".into(), &line)
    }

    /// Without it, a command that has no terminal, or runs in another agent's shell, is taken for another session's.
    fn as_owner(&self) -> String {
        format!("--session={}", text::quote(&self.session.id))
    }

    fn command(&self, line: &str) -> String {
        command_in(self.project.repo.root(), line)
    }

    fn blocked(&self, reason: Reason, text: String, line: &str) -> Need {
        Need { kind: NeedKind::Blocked, text, reason, command: Some(self.command(line)) }
    }
}
