//! The work of one session in one checkout: its phase, its proof, and what it needs from a person.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::checkouts::{CheckoutCache, Observation, Vantage};
use super::left_work::LeftWork;
use super::model::{ChangedFiles, Need, NeedKind, Occupant, OccupantRole, Phase, Progress, Room, RoomState};
use super::reason::Reason;
use super::recent_sessions::{RecentSession, short_name};
use super::{approvals, progress};
use crate::error::Result;
use crate::facts::Work;
use crate::model::{Fingerprint, TaskId, TaskRecord, TaskStatus, Worktree};
use crate::project::Project;
use crate::proof::{self, Assessment, Facts, HandedOver, NextStep, Purpose};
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

/// Whether a workplace holds work that has yet to be finished. The maximum speaks for several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Remainder {
    Nothing,
    /// A worktree with no change yet.
    EmptyWorktree,
    Changes,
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
    pub(super) fn add_to(&self, room: &mut Room, checkouts: &mut CheckoutCache) -> Result<Remainder> {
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
            let of_work = work.and_then(|work| self.need_of(work, &answering, checkouts));
            room.needs.extend(self.lost_folder().or(of_work));
        }
        let remainder = self.remainder(work, !answering.is_empty());
        self.add_occupants(room, &answering, phase, state.into_changes());
        Ok(remainder)
    }

    fn remainder(&self, work: Option<&AssessedWork>, has_task: bool) -> Remainder {
        match work {
            Some(work) if matches!(work.handed_over(), Some(HandedOver::Merged { .. })) => Remainder::Nothing,
            Some(work) if work.assessment.next().is_some() && self.is_own_change(has_task) => Remainder::Changes,
            None if self.worktree.is_some_and(|worktree| worktree.landed.is_none()) => Remainder::EmptyWorktree,
            _ => Remainder::Nothing,
        }
    }

    fn add_handover(&self, room: &mut Room, state: &HandedOver, tasks: &[&TaskRecord]) {
        let Some(worktree) = self.worktree else { return };
        let name = worktree.name.clone();
        let instruction = advice::instruction(&NextStep::AfterHandover(name.clone(), state.clone()));
        match state.clone() {
            HandedOver::AwaitsApproval => room.needs.insert(0, approvals::need(self.project, worktree)),
            HandedOver::Rejected { reason: why } if self.session.is_gone => room.needs.push(Need {
                kind: NeedKind::Blocked,
                text: format!("Its work was rejected, and its session is gone: {why}"),
                reason: Reason::Rejected { worktree: name, why },
                command: room.commands.first().cloned(),
            }),
            HandedOver::Rejected { reason: why } => {
                let text = format!("The work of `{name}` was rejected: {why}");
                room.add_handover(text, Reason::Rejected { worktree: name, why });
            }
            HandedOver::Pushed { place } => room.add_handover(instruction, Reason::Pushed { worktree: name, place }),
            HandedOver::Merged { target } => {
                room.add_handover(instruction, Reason::Merged { worktree: name, target });
                for shown in room.tasks.iter_mut().filter(|shown| tasks.iter().any(|record| record.task.id == shown.id))
                {
                    shown.status = TaskStatus::Complete;
                }
            }
        }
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
    fn need_of(&self, work: &AssessedWork, answering: &[&TaskRecord], checkouts: &mut CheckoutCache) -> Option<Need> {
        let left = self.left_work();
        if let Some(need) = self.worktree.and_then(|worktree| left.half_merged(worktree)) {
            return Some(need);
        }
        let has_task = !answering.is_empty();
        let gap = work.assessment.gap();
        if let Some(gap) = gap.filter(|gap| !gap.is_formality()) {
            return self.is_own_change(has_task).then(|| left.unverified(gap, self.worktree, has_task));
        }
        let worktree = self.worktree?;
        if let Some(gap) = gap {
            return self.session.is_gone.then(|| left.held_up(gap));
        }
        // What keeps work from landing needs a person, whether or not the session is still there.
        let uncommitted = answering.last().copied().filter(|_| work.seen.is_dirty);
        left.in_conflict(worktree, uncommitted)
            .or_else(|| left.behind_edits(worktree, &work.seen.changes, checkouts))
            .or_else(|| self.session.is_gone.then(|| left.unlanded(worktree)))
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
            None if self.active_tasks().is_empty() && self.needs_no_task(&content)? => return Ok(None),
            None => {
                let tasks = self.tasks_here().filter(|record| record.checkout == checkout).cloned().collect();
                Work { checkout: checkout.to_owned(), content, tasks }
            }
        };
        checkouts.facts.of(self.project, &work, self.worktree).map(Some)
    }

    /// True of content that the session found so, or that is proven.
    fn needs_no_task(&self, content: &Fingerprint) -> Result<bool> {
        let baseline = self.session.record.as_ref().and_then(|record| record.baseline.as_ref());
        Ok(baseline.is_some_and(|found| found.content == *content) || self.project.store()?.was_completed(content)?)
    }

    /// The phase while nothing of ours is running for this work.
    fn idle_phase(&self, state: &WorkState) -> Phase {
        let last = self.tasks.iter().rfind(|record| record.worktree.as_ref() == self.worktree.map(|own| &own.name));
        let is_last_complete = last.is_some_and(|last| last.status == TaskStatus::Complete);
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

    fn left_work(&self) -> LeftWork<'_> {
        LeftWork { project: self.project, session: self.session }
    }

    fn lost_folder(&self) -> Option<Need> {
        let worktree = self.worktree.filter(|worktree| worktree.ready && !worktree.path.exists())?;
        Some(self.left_work().lost_folder(worktree))
    }

    /// In a shared checkout the gate knows best whose change it is. Without it, only a task says so.
    fn is_own_change(&self, has_task: bool) -> bool {
        let is_unsettled = self.session.record.as_ref().is_some_and(|record| record.gate.unsettled);
        match self.is_cleared() {
            _ if self.worktree.is_some() => true,
            Some(is_cleared) => !is_cleared && (has_task || is_unsettled),
            None => has_task,
        }
    }
}

fn time(seconds: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs())
}
