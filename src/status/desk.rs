//! The work of one session in one checkout: its phase, its proof, and what it needs from a person.

use std::time::{Duration, SystemTime};

use super::checkouts::{Place, Sight};
use super::sessions::{Survey, short_name};
use super::{Agent, Changes, Checkouts, Need, NeedKind, Phase, Progress, Role, Room, Status, command};
use crate::error::Result;
use crate::model::{TaskRecord, TaskStatus, Worktree};
use crate::{review, text, verify, worktree};

/// A hook speaks before its tool writes.
const LAST_WRITE_WITHIN: Duration = Duration::from_mins(1);

/// What is missing, and the command for that.
type Gap = (String, String);

pub(super) struct Desk<'a> {
    pub survey: &'a Survey<'a>,
    /// Without one, it is the session's own checkout.
    pub worktree: Option<&'a Worktree>,
    /// All of the session's.
    pub tasks: &'a [TaskRecord],
}

impl Desk<'_> {
    /// Adds whoever works here to the room.
    pub(super) fn seat(&self, room: &mut Room, checkouts: &mut Checkouts) -> Result<()> {
        let Survey { project, candidate, .. } = *self.survey;
        let name = self.worktree.map(|own| &own.name);
        let own = || self.tasks.iter().filter(|record| record.worktree.as_ref() == name);
        let mut here: Vec<_> = own().filter(|record| record.status == TaskStatus::Active).collect();
        let place = self.place(here.last().copied());
        let busy = self.busy(&here, place.as_ref());
        let sight = place.and_then(|place| checkouts.look(project, &place));
        let mut changed = sight.as_ref().filter(|sight| sight.changes.changed_count > 0);
        if let (Some(Sight { content, .. }), true) = (changed, here.is_empty()) {
            if self.worktree.is_none() && project.store()?.was_completed(content)? {
                changed = None;
            } else {
                // A complete task speaks only for the content that it was proven on.
                here.extend(own().next_back());
            }
        }

        let mut phase = busy.unwrap_or(match (changed, self.tasks.last().map(|last| last.status)) {
            (Some(_), _) => Phase::Implementing,
            (None, Some(TaskStatus::Complete)) => Phase::Integrating,
            (None, _) => Phase::Unknown,
        });
        let mut gap = here.is_empty().then(|| ("no task speaks for it".to_owned(), self.inspect()));
        for record in here.iter().filter(|_| sight.is_some()) {
            let judged = changed.map(|sight| checkouts.standings.of(project, record, &sight.content)).transpose()?;
            phase = busy.unwrap_or(judged.as_ref().map_or(Phase::Planning, |judged| judged.progress.phase));
            for line in room.tasks.iter_mut().filter(|line| line.id == record.task.id) {
                line.progress = Progress { phase, ..judged.as_ref().map_or(line.progress, |judged| judged.progress) };
            }
            gap = judged.and_then(|judged| judged.gap).or(gap);
        }
        if busy.is_none() && !candidate.is_working && candidate.question.is_none() {
            room.needs.extend(self.lost().or_else(|| self.need(changed?, gap, here.last().copied())));
        }
        self.add_agents(room, &here, phase, sight.map(|sight| sight.changes).unwrap_or_default());
        Ok(())
    }

    /// What is running for this work now.
    fn busy(&self, here: &[&TaskRecord], place: Option<&Place<'_>>) -> Option<Phase> {
        let project = self.survey.project;
        let phases = [
            (self.worktree.is_some_and(|own| worktree::is_landing(project, &own.name)), Phase::Integrating),
            (here.iter().any(|record| review::in_flight(project, &record.task.id)), Phase::Reviewing),
            (place.is_some_and(|place| verify::in_flight(project, place.checkout)), Phase::Verifying),
        ];
        phases.into_iter().find(|(holds, _)| *holds).map(|(_, phase)| phase)
    }

    fn add_agents(&self, room: &mut Room, here: &[&TaskRecord], phase: Phase, changes: Changes) {
        let worktree = self.worktree.map(|own| own.name.clone());
        let agent =
            |id: String, name: String| Agent { id, name, phase, worktree: worktree.clone(), ..Agent::default() };
        let id = match &worktree {
            Some(name) if !room.agents.is_empty() => format!("{}-{name}", room.id),
            _ => room.id.clone(),
        };
        let subagent = self.worktree.and_then(|own| own.agent_id.clone());
        let enter = self.worktree.iter().map(|own| format!("cd {}", text::quote_path(&own.path)));
        room.agents.push(Agent {
            harness: room.harness.clone(),
            task_id: here.last().map(|record| record.task.id.clone()),
            changes,
            commands: enter.chain(room.commands.clone()).collect(),
            ..agent(id, subagent.map_or_else(|| room.name.clone(), |id| short_name(&id.into())))
        });
        for id in here.iter().map(|record| &record.task.id).filter(|id| review::in_flight(self.survey.project, id)) {
            room.agents.push(Agent {
                role: Role::Reviewer,
                status: Status::Working,
                task_id: Some(id.clone()),
                ..agent(format!("{}-review-{id}", room.id), id.to_string())
            });
        }
    }

    /// Whether the gate has let the session's last turn end with nothing to answer for. `None` without the gate.
    fn is_cleared(&self) -> Option<bool> {
        let Survey { project, candidate, session, .. } = *self.survey;
        let session = session.filter(|_| project.config.gates())?;
        Some(!session.gate.unsettled && candidate.has_stopped)
    }

    /// In worktree mode, what changes in the main checkout is no session's doing.
    fn place<'p>(&'p self, task: Option<&'p TaskRecord>) -> Option<Place<'p>> {
        let Survey { project, candidate, session, now } = *self.survey;
        let (checkout, base, during) = match (self.worktree, task, session) {
            (Some(own), ..) => (&own.path, Some(&own.base), None),
            (None, Some(task), _) => (&task.checkout, task.base.as_ref(), None),
            (None, None, Some(session)) if !project.config.isolates() && self.is_cleared() != Some(true) => {
                let time = |seconds: i64| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs());
                let last = if candidate.is_working { now } else { candidate.times.last_activity };
                let during = time(session.started_at)..time(last) + LAST_WRITE_WITHIN;
                (&session.checkout, session.start_head.as_ref(), Some(during))
            }
            _ => return None,
        };
        Some(Place { checkout, base, activity: candidate.seen, during })
    }

    fn inspect(&self) -> String {
        match (self.worktree, self.survey.session.and_then(|session| session.start_head.as_ref())) {
            (Some(own), _) => format!("git -C {} diff {}", text::quote_path(&own.path), own.base),
            (None, Some(start)) => format!("git status --short && git diff {start}"),
            (None, None) => "git status".into(),
        }
    }

    fn asking(&self, kind: NeedKind, text: &str, line: &str) -> Need {
        Need { kind, text: text.to_owned(), command: Some(command(self.survey.project, line)) }
    }

    fn lost(&self) -> Option<Need> {
        let name = text::quote(&self.worktree.filter(|own| own.ready && !own.path.exists())?.name);
        let text = "Its worktree's folder is gone, and its branch has not landed.";
        Some(self.asking(NeedKind::Blocked, text, &format!("agent-ops worktree resume {name}")))
    }

    /// For changed work that its session has left alone.
    fn need(&self, sight: &Sight, gap: Option<Gap>, task: Option<&TaskRecord>) -> Option<Need> {
        let Survey { candidate, session, now, .. } = *self.survey;
        // In a shared checkout the gate knows best whose change it is. Without it, only a task says so.
        let is_answerable = self.worktree.is_some()
            || match self.is_cleared() {
                Some(is_cleared) => !is_cleared && (task.is_some() || session.is_some_and(|own| own.gate.unsettled)),
                None => task.is_some(),
            };
        if let Some((gap, next)) = gap {
            let text = format!("Work stopped unverified: {gap}.");
            return is_answerable.then(|| self.asking(NeedKind::Unverified, &text, &next));
        }
        let own = self.worktree.filter(|_| candidate.seen.is_none() || !candidate.times.is_present(now))?;
        let commit = task.filter(|_| sight.is_dirty).map(|record| {
            let (place, title) = (text::quote_path(&own.path), text::quote(&record.task.title));
            let owner = text::quote(candidate.id.as_str());
            format!("(cd {place} && agent-ops worktree commit --session={owner} --message={title}) && ")
        });
        let line = format!("{}agent-ops worktree finish {}", commit.unwrap_or_default(), text::quote(&own.name));
        Some(self.asking(NeedKind::Blocked, "Proven work has not landed, and its session is gone.", &line))
    }
}
