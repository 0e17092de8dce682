//! A room for each run, which its team shares.

use super::checkouts::{CheckoutCache, Vantage};
use super::model::{
    CriteriaCount, Need, NeedKind, Occupant, OccupantRole, Phase, Progress, Room, RoomKind, RoomState, RoomTask,
    command_in,
};
use super::reason::Reason;
use super::retention::{CLOSED_FOR, Hold, Times};
use crate::error::Result;
use crate::project::Project;
use crate::run::{RunState, RunView, TaskView, UnitStage};
use crate::session;

pub(super) fn shown(project: &Project, now: i64) -> Result<Vec<RunView>> {
    let mut runs = RunView::all(project, now - CLOSED_FOR)?;
    runs.retain(|run| {
        let hold = if run.state.is_final() || run.state == RunState::Stopped { Hold::Nothing } else { Hold::Work };
        times(run).is_shown(hold, now)
    });
    Ok(runs)
}

fn times(run: &RunView) -> Times {
    Times { last_activity: run.updated_at, closed_at: run.state.is_final().then_some(run.updated_at) }
}

pub(super) fn rooms(project: &Project, checkouts: &mut CheckoutCache, now: i64) -> Result<Vec<Room>> {
    shown(project, now)?.iter().map(|run| RunRoom { project, run }.build(checkouts)).collect()
}

fn progress(task: &TaskView) -> Progress {
    Progress {
        phase: task.phase.into(),
        criteria: CriteriaCount { passed: task.outcomes.passed, total: task.total },
        verify: task.outcomes.verify.map(Into::into),
        review: task.outcomes.review.map(Into::into),
        test_notes: task.test_notes.clone(),
    }
}

struct RunRoom<'a> {
    project: &'a Project,
    run: &'a RunView,
}

impl RunRoom<'_> {
    fn build(&self, checkouts: &mut CheckoutCache) -> Result<Room> {
        let run = self.run;
        let parent = run.tasks.first();
        Ok(Room {
            id: run.id.to_string(),
            kind: RoomKind::Run,
            name: run.id.to_string(),
            title: parent.map(|parent| parent.title.clone()),
            task_id: parent.map(|parent| parent.task_id.clone()),
            harness: run.host.clone(),
            worktree: parent.and_then(|parent| parent.worktree.clone()),
            progress: self.overall_progress(),
            status: self.state(),
            last_activity: run.updated_at,
            closed_at: times(run).closed_at,
            needs: self.needs(),
            tasks: run.tasks.iter().map(|task| self.task(task)).collect(),
            commands: self.commands(),
            agents: self.team(checkouts)?,
            ..Room::default()
        })
    }

    fn state(&self) -> RoomState {
        match self.run.state {
            RunState::Running => RoomState::Working,
            RunState::AwaitingInput => RoomState::Waiting,
            RunState::Blocked | RunState::BudgetExhausted => RoomState::Blocked,
            RunState::Stopped => RoomState::Stopped,
            RunState::Failed => RoomState::Failed,
            RunState::Completed => RoomState::Done,
        }
    }

    /// The criteria of all its tasks, with the results of the parent.
    fn overall_progress(&self) -> Progress {
        let tasks = &self.run.tasks;
        let criteria = CriteriaCount {
            passed: tasks.iter().map(|task| task.outcomes.passed).sum(),
            total: tasks.iter().map(|task| task.total).sum(),
        };
        Progress { phase: self.run.phase.into(), criteria, ..tasks.first().map(progress).unwrap_or_default() }
    }

    fn command(&self, line: &str) -> String {
        command_in(self.project.repo.root(), line)
    }

    fn commands(&self) -> Vec<String> {
        let run = self.run;
        let looks = ["status", "logs"].map(|verb| format!("agent-ops run {verb} {}", run.id));
        looks.iter().chain(&run.resume).chain(&run.stop).map(|line| self.command(line)).collect()
    }

    fn needs(&self) -> Vec<Need> {
        let run = self.run;
        let mut needs = Vec::new();
        for asked in run.questions.iter().filter(|_| self.state() != RoomState::Stopped) {
            let command = Some(self.command(&asked.command));
            needs.push(Need { kind: NeedKind::Question, text: asked.text.clone(), reason: Reason::Asked, command });
        }
        if self.state() == RoomState::Blocked {
            let command = run.resume.as_ref().map(|line| self.command(line));
            let text = format!("{}: {}", run.code, run.message);
            needs.push(Need { kind: NeedKind::Blocked, text, reason: Reason::RunBlocked { code: run.code }, command });
        }
        needs
    }

    fn task(&self, task: &TaskView) -> RoomTask {
        let phase = if task.key.is_empty() { self.run.phase } else { task.phase };
        RoomTask {
            id: task.task_id.clone(),
            title: task.title.clone(),
            status: task.status,
            progress: Progress { phase: phase.into(), ..progress(task) },
            commands: vec![self.command(&format!("agent-ops task status --task {}", task.task_id))],
        }
    }

    fn member(&self, name: &str, role: OccupantRole, phase: Phase) -> Occupant {
        Occupant {
            id: format!("{}-{name}-{role:?}", self.run.id),
            name: name.to_owned(),
            harness: self.run.host.clone(),
            role,
            phase,
            status: self.state(),
            commands: self.commands(),
            ..Occupant::default()
        }
    }

    fn team(&self, checkouts: &mut CheckoutCache) -> Result<Vec<Occupant>> {
        let mut team = vec![self.member(&self.run.id, OccupantRole::Coordinator, self.run.phase.into())];
        if self.run.tasks.is_empty() {
            team.push(self.member("plan", OccupantRole::Planner, Phase::Planning));
        }
        for task in &self.run.tasks {
            team.extend(self.reviewer(task));
            team.extend(self.worker(task, checkouts)?);
        }
        Ok(team)
    }

    fn is_asking(&self, task: &TaskView) -> bool {
        self.run.questions.iter().any(|asked| asked.task_id.as_ref() == Some(&task.task_id))
    }

    /// While one worker waits for an answer, the others go on.
    fn member_for(&self, task: &TaskView, role: OccupantRole, phase: Phase) -> Occupant {
        let status = match self.state() {
            RoomState::Working | RoomState::Waiting if self.is_asking(task) => RoomState::Waiting,
            RoomState::Waiting => RoomState::Working,
            other => other,
        };
        let name = if task.key.is_empty() { "whole" } else { &task.key };
        Occupant { task_id: Some(task.task_id.clone()), status, ..self.member(name, role, phase) }
    }

    fn reviewer(&self, task: &TaskView) -> Option<Occupant> {
        let reviewer = self.member_for(task, OccupantRole::Reviewer, Phase::Reviewing);
        let is_at_work = task.phase == UnitStage::Reviewing && reviewer.status == RoomState::Working;
        is_at_work.then(|| Occupant { harness: String::new(), ..reviewer })
    }

    fn worker(&self, task: &TaskView, checkouts: &mut CheckoutCache) -> Result<Option<Occupant>> {
        let is_implementing = self.is_asking(task) || task.phase == UnitStage::Implementing;
        // The coordinator stands for the whole, until that needs a worker too.
        let has_worker = is_implementing || (task.phase.is_step() && !task.key.is_empty());
        let Some(name) = task.worktree.as_ref().filter(|_| has_worker) else { return Ok(None) };
        let Some(worktree) = self.project.store()?.worktree(name)? else { return Ok(None) };
        let activity = worktree.session_id.as_ref().and_then(|owner| session::last_activity(self.project, owner));
        let vantage = Vantage { checkout: &worktree.path, base: Some(&worktree.base), activity, during: None };
        let changes = checkouts.look(self.project, &vantage).map(|seen| seen.changes).unwrap_or_default();
        let phase = if is_implementing { Phase::Implementing } else { task.phase.into() };
        Ok(Some(Occupant {
            worktree: Some(worktree.name),
            changes,
            ..self.member_for(task, OccupantRole::Worker, phase)
        }))
    }
}
