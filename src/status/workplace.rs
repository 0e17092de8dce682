//! The work of one session in one checkout: its phase, its proof, and what it needs from a person.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::checkouts::{CheckoutCache, Observation, Vantage};
use super::model::{
    ChangedFiles, Need, NeedKind, Occupant, OccupantRole, Phase, Progress, Room, RoomState, command_in,
};
use super::recent_sessions::{RecentSession, short_name};
use super::{approvals, progress};
use crate::error::Result;
use crate::facts::Work;
use crate::model::{TaskId, TaskRecord, TaskStatus, Worktree};
use crate::project::Project;
use crate::proof::{self, Assessment, Facts, Gap, HandedOver, NextStep, Purpose};
use crate::{advice, task, text, verify, worktree};

/// A hook speaks before its tool writes.
const LAST_WRITE_WITHIN: Duration = Duration::from_mins(1);

pub(super) struct Workplace<'a> {
    pub project: &'a Project,
    pub session: &'a RecentSession,
    /// Without one, it is the session's own checkout.
    pub worktree: Option<&'a Worktree>,
    /// All of the session's, wherever their work is.
    pub tasks: &'a [TaskRecord],
    pub now: i64,
}

/// What a look at the checkout found.
enum WorkState {
    /// There is nowhere to look, or git cannot say.
    Unseen,
    NothingToProve(Observation),
    Changed(Box<AssessedWork>),
}

struct AssessedWork {
    seen: Observation,
    facts: Facts,
    assessment: Assessment,
}

impl WorkState {
    fn assessed(&self) -> Option<&AssessedWork> {
        if let Self::Changed(work) = self { Some(work) } else { None }
    }

    fn into_changes(self) -> ChangedFiles {
        match self {
            Self::Unseen => ChangedFiles::default(),
            Self::NothingToProve(seen) => seen.changes,
            Self::Changed(work) => work.seen.changes,
        }
    }
}

impl AssessedWork {
    fn handed_over(&self) -> Option<&HandedOver> {
        match &self.assessment {
            Assessment::Accepted { next: Some(NextStep::AfterHandover(_, state)), .. } => Some(state),
            _ => None,
        }
    }

    /// `None` for a task that is no part of this work.
    fn progress_of(&self, id: &TaskId, busy: Option<Phase>) -> Option<Progress> {
        let task = self.facts.tasks.iter().find(|task| task.id == *id)?;
        let own_gap = self.assessment.gaps().iter().find(|gap| gap.task() == Some(id));
        Some(progress::of(task, busy.unwrap_or(progress::phase(own_gap))))
    }
}

impl Workplace<'_> {
    /// Adds whoever works here to the room, with their tasks' progress and their needs.
    pub(super) fn add_to(&self, room: &mut Room, checkouts: &mut CheckoutCache) -> Result<()> {
        let vantage = self.vantage();
        let busy = self.busy_phase(vantage.as_ref().map(|vantage| vantage.checkout));
        let state = self.work_state(vantage.as_ref(), checkouts)?;
        let phase = busy.unwrap_or_else(|| self.idle_phase(&state));
        let work = state.assessed();

        let answering = self.answering_tasks(work.is_some());
        for shown in room.tasks.iter_mut().filter(|shown| answering.iter().any(|record| record.task.id == shown.id)) {
            match work.and_then(|work| work.progress_of(&shown.id, busy)) {
                Some(progress) => shown.progress = progress,
                None => shown.progress.phase = phase,
            }
        }
        let is_left_alone = busy.is_none() && !self.session.is_working && self.session.question.is_none();
        if let Some(state) = work.and_then(AssessedWork::handed_over) {
            self.add_handover(room, state, &answering);
        } else if is_left_alone {
            let of_work = work.and_then(|work| self.need_of(work, &answering));
            room.needs.extend(self.lost_folder().or(of_work));
        }
        self.add_occupants(room, &answering, phase, state.into_changes());
        Ok(())
    }

    fn add_handover(&self, room: &mut Room, state: &HandedOver, tasks: &[&TaskRecord]) {
        let Some(worktree) = self.worktree else { return };
        let step = NextStep::AfterHandover(worktree.name.clone(), state.clone());
        match state {
            HandedOver::AwaitsApproval => room.needs.insert(0, approvals::need(self.project, worktree)),
            HandedOver::Rejected { reason } if self.is_gone() => {
                let text = format!("Its work was rejected, and its session is gone: {reason}");
                room.needs.push(Need { kind: NeedKind::Blocked, text, command: room.commands.first().cloned() });
            }
            HandedOver::Rejected { reason } => {
                room.handovers.push(format!("The work of `{}` was rejected: {reason}", worktree.name))
            }
            HandedOver::Pushed { .. } => room.handovers.push(advice::instruction(&step)),
            HandedOver::Merged { .. } => {
                room.status = RoomState::Done;
                room.handovers.push(advice::instruction(&step));
                for shown in room.tasks.iter_mut().filter(|shown| tasks.iter().any(|record| record.task.id == shown.id))
                {
                    shown.status = TaskStatus::Complete;
                }
            }
        }
    }

    fn is_gone(&self) -> bool {
        self.session.seen.is_none() || !self.session.times.is_present(self.now)
    }

    fn work_state(&self, vantage: Option<&Vantage<'_>>, checkouts: &mut CheckoutCache) -> Result<WorkState> {
        let Some(vantage) = vantage else { return Ok(WorkState::Unseen) };
        let Some(seen) = checkouts.look(self.project, vantage) else { return Ok(WorkState::Unseen) };
        let Some(facts) = self.facts(vantage.checkout, &seen, checkouts)? else {
            return Ok(WorkState::NothingToProve(seen));
        };
        let assessment = proof::assess(&facts, Purpose::Show);
        Ok(WorkState::Changed(Box::new(AssessedWork { seen, facts, assessment })))
    }

    /// What work that its session has left alone needs from a person.
    fn need_of(&self, work: &AssessedWork, answering: &[&TaskRecord]) -> Option<Need> {
        match work.assessment.gap() {
            Some(gap) if !gap.is_formality() => self.unverified(gap, !answering.is_empty()),
            _ => self.unlanded(&work.seen, answering.last().copied()),
        }
    }

    fn tasks_here(&self) -> impl DoubleEndedIterator<Item = &TaskRecord> {
        let name = self.worktree.map(|worktree| &worktree.name);
        self.tasks.iter().filter(move |record| record.worktree.as_ref() == name && record.status.is_live())
    }

    fn active_tasks(&self) -> Vec<&TaskRecord> {
        self.tasks_here().filter(|record| record.status == TaskStatus::Active).collect()
    }

    /// With no active task, the latest complete one answers for a change.
    fn answering_tasks(&self, has_change: bool) -> Vec<&TaskRecord> {
        let active = self.active_tasks();
        if active.is_empty() && has_change { Vec::from_iter(self.tasks_here().next_back()) } else { active }
    }

    /// `None` if there is no change to answer for.
    fn facts(&self, checkout: &Path, seen: &Observation, checkouts: &mut CheckoutCache) -> Result<Option<Facts>> {
        if seen.changes.changed_count == 0 {
            return Ok(None);
        }
        let content = seen.content.clone();
        let work = match self.worktree {
            Some(worktree) => Work::in_worktree(self.project, worktree, content)?,
            None if self.active_tasks().is_empty() && self.project.store()?.was_completed(&content)? => {
                return Ok(None);
            }
            None => {
                let tasks = self.tasks_here().filter(|record| record.checkout == checkout).cloned().collect();
                Work { checkout: checkout.to_owned(), content, tasks }
            }
        };
        checkouts.facts.of(self.project, &work, self.worktree).map(Some)
    }

    /// The phase while nothing of ours is running for this work.
    fn idle_phase(&self, state: &WorkState) -> Phase {
        let is_last_complete = self.tasks.last().is_some_and(|last| last.status == TaskStatus::Complete);
        match state {
            WorkState::Changed(work) => progress::phase(work.assessment.gap()),
            WorkState::NothingToProve(_) if !self.active_tasks().is_empty() => Phase::Planning,
            _ if is_last_complete => Phase::Integrating,
            _ => Phase::Unknown,
        }
    }

    /// The phase of what is running for this work now.
    fn busy_phase(&self, checkout: Option<&Path>) -> Option<Phase> {
        let project = self.project;
        if self.worktree.is_some_and(|worktree| worktree::is_landing(project, &worktree.name)) {
            Some(Phase::Integrating)
        } else if self.active_tasks().iter().any(|record| task::is_under_review(project, &record.task.id)) {
            Some(Phase::Reviewing)
        } else {
            checkout.is_some_and(|checkout| verify::in_flight(project, checkout)).then_some(Phase::Verifying)
        }
    }

    fn add_occupants(&self, room: &mut Room, tasks: &[&TaskRecord], phase: Phase, changes: ChangedFiles) {
        let worktree = self.worktree.map(|worktree| worktree.name.clone());
        let subagent = self.worktree.and_then(|worktree| worktree.agent_id.as_deref());
        let enter = self.worktree.map(|worktree| format!("cd {}", text::quote_path(&worktree.path)));
        room.agents.push(Occupant {
            id: match &worktree {
                Some(name) if !room.agents.is_empty() => format!("{}-{name}", room.id),
                _ => room.id.clone(),
            },
            name: subagent.map_or_else(|| room.name.clone(), short_name),
            harness: room.harness.clone(),
            phase,
            worktree: worktree.clone(),
            task_id: tasks.last().map(|record| record.task.id.clone()),
            changes,
            commands: enter.into_iter().chain(room.commands.clone()).collect(),
            ..Occupant::default()
        });
        for id in tasks.iter().map(|record| &record.task.id).filter(|id| task::is_under_review(self.project, id)) {
            room.agents.push(Occupant {
                id: format!("{}-review-{id}", room.id),
                name: id.to_string(),
                role: OccupantRole::Reviewer,
                phase,
                status: RoomState::Working,
                worktree: worktree.clone(),
                task_id: Some(id.clone()),
                ..Occupant::default()
            });
        }
    }

    /// Whether the gate has let the session's last turn end with nothing to answer for. `None` without the gate.
    fn is_cleared(&self) -> Option<bool> {
        let record = self.session.record.as_ref().filter(|_| self.project.config.gates())?;
        Some(!record.gate.unsettled && self.session.has_stopped)
    }

    /// Where to look for this work, if anywhere.
    fn vantage(&self) -> Option<Vantage<'_>> {
        let activity = self.session.seen;
        if let Some(worktree) = self.worktree {
            return Some(Vantage { checkout: &worktree.path, base: Some(&worktree.base), activity, during: None });
        }
        if let Some(task) = self.active_tasks().last() {
            return Some(Vantage { checkout: &task.checkout, base: task.base.as_ref(), activity, during: None });
        }
        // In worktree mode, what changes in the main checkout is no session's doing.
        if self.project.config.isolates() || self.is_cleared() == Some(true) {
            return None;
        }
        let record = self.session.record.as_ref()?;
        let last = if self.session.is_working { self.now } else { self.session.times.last_activity };
        let during = Some(time(record.started_at)..time(last) + LAST_WRITE_WITHIN);
        Some(Vantage { checkout: &record.checkout, base: record.start_head.as_ref(), activity, during })
    }

    fn need(&self, kind: NeedKind, text: String, line: &str) -> Need {
        Need { kind, text, command: Some(command_in(self.project.repo.root(), line)) }
    }

    fn lost_folder(&self) -> Option<Need> {
        let worktree = self.worktree.filter(|worktree| worktree.ready && !worktree.path.exists())?;
        let text = "Its worktree's folder is gone, and its branch has not landed.".into();
        Some(self.need(NeedKind::Blocked, text, &format!("agent-ops worktree resume {}", text::quote(&worktree.name))))
    }

    /// For unproven work that its session has left alone.
    fn unverified(&self, gap: &Gap, has_task: bool) -> Option<Need> {
        // In a shared checkout the gate knows best whose change it is. Without it, only a task says so.
        let is_unsettled = self.session.record.as_ref().is_some_and(|record| record.gate.unsettled);
        let is_this_sessions = match self.is_cleared() {
            _ if self.worktree.is_some() => true,
            Some(is_cleared) => !is_cleared && (has_task || is_unsettled),
            None => has_task,
        };
        // A person who finds work without a task wants to see it first.
        let line = advice::command(&gap.next()).filter(|_| has_task).unwrap_or_else(|| self.diff_command());
        let text = format!("Work stopped, and it is {}. {}", advice::work_state(gap), advice::missing(gap));
        is_this_sessions.then(|| self.need(NeedKind::Unverified, text, &line))
    }

    fn diff_command(&self) -> String {
        let start = self.session.record.as_ref().and_then(|record| record.start_head.as_ref());
        match (self.worktree, start) {
            (Some(worktree), _) => format!("git -C {} diff {}", text::quote_path(&worktree.path), worktree.base),
            (None, Some(start)) => format!("git status --short && git diff {start}"),
            (None, None) => "git status".into(),
        }
    }

    /// For proven work that waits in a worktree whose session is gone.
    fn unlanded(&self, seen: &Observation, task: Option<&TaskRecord>) -> Option<Need> {
        let worktree = self.worktree.filter(|_| self.is_gone())?;
        let mut line = format!("agent-ops worktree finish {}", text::quote(&worktree.name));
        if let Some(record) = task.filter(|_| seen.is_dirty) {
            line = format!(
                "(cd {} && agent-ops worktree commit --session={} --message={}) && {line}",
                text::quote_path(&worktree.path),
                text::quote(&self.session.id),
                text::quote(&record.task.title)
            );
        }
        Some(self.need(NeedKind::Blocked, "Proven work has not landed, and its session is gone.".into(), &line))
    }
}

fn time(seconds: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs())
}
