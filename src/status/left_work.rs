//! What a person can do about work that its session has left alone. Each command works as it stands, from anywhere.

use super::checkouts::{CheckoutCache, Vantage};
use super::in_the_way;
use super::model::{ChangedFiles, Need, NeedKind, command_in};
use super::reason::Reason;
use super::recent_sessions::RecentSession;
use crate::config::LandingWay;
use crate::git::{Git, Repo};
use crate::model::{TaskRecord, Worktree, WorktreeName};
use crate::project::Project;
use crate::proof::{Gap, NextStep};
use crate::{advice, text};

const MAX_NAMES_BYTES: usize = 300;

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

    /// For a merge whose conflicts were laid out, and that is not committed yet.
    pub(super) fn half_merged(&self, Worktree { name, path, .. }: &Worktree) -> Option<Need> {
        Repo::at(path)?.unfinished_command().filter(|command| *command == "merge")?;
        let place = text::quote_path(path);
        let text =
            format!("A merge is unfinished in {place}. Resolve its conflicts. Then this proves and finishes it.");
        Some(self.blocked(Reason::HalfMerged { worktree: name.clone() }, text, &self.done(name)))
    }

    /// For proven work, as are the next two. `uncommitted` is its task, if some of it is not committed.
    pub(super) fn in_conflict(&self, worktree: &Worktree, uncommitted: Option<&TaskRecord>) -> Option<Need> {
        worktree.conflict.as_ref().filter(|conflict| conflict.base == worktree.base)?;
        let target = worktree.target.clone();
        let text = format!("Proven work conflicts with {target}. This leaves the markers in its worktree.");
        let name = text::quote(&worktree.name);
        let commit = uncommitted.map(|record| {
            let message = text::quote(&record.task.title);
            format!("agent-ops worktree commit --worktree {name} {} --message={message} && ", self.as_owner())
        });
        // Not as its owner, who may have spent an agent's one attempt.
        let line = format!("{}agent-ops worktree sync --worktree {name}", commit.unwrap_or_default());
        Some(self.blocked(Reason::Conflict { target }, text, &line))
    }

    /// Git will not move the target over a person's uncommitted changes. What becomes of those is theirs to choose.
    pub(super) fn behind_edits(
        &self,
        Worktree { name, path, target, delivery, .. }: &Worktree,
        changes: &ChangedFiles,
        checkouts: &mut CheckoutCache,
    ) -> Option<Need> {
        let lands_here = self.project.config.worktree.landing != LandingWay::PullRequest && delivery.copied.is_none();
        let main = self.project.repo.main.as_deref().filter(|_| lands_here)?;
        let vantage = Vantage { checkout: main, base: None, activity: None, during: None };
        let edits = checkouts.look(self.project, &vantage)?.changes.changed_paths;
        let shared = in_the_way::files(main, path, &changes.changed_paths, &edits).ok()?;
        if shared.is_empty() || Git::at(main).branch().ok()?.as_ref() != Some(target) {
            return None;
        }
        let files = text::clip(&shared.join(", "), MAX_NAMES_BYTES).into_owned();
        let text = format!(
            "Proven work cannot land over your uncommitted changes to {files}. Commit those, move them away or run \
             `git stash -u`, and then `agent-ops done --worktree {name}`."
        );
        Some(self.blocked(Reason::BehindEdits { worktree: name.clone(), files }, text, "git status --short"))
    }

    pub(super) fn unlanded(&self, Worktree { name, .. }: &Worktree) -> Need {
        let text = "Proven work has not landed, and its session is gone or silent.".into();
        self.blocked(Reason::NotLanded, text, &self.done(name))
    }

    fn done(&self, name: &WorktreeName) -> String {
        format!("agent-ops done --worktree {} {}", text::quote(name), self.as_owner())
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
