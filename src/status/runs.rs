//! A room for each run, which its team shares.

use super::checkouts::Place;
use super::stay::{CLOSED_FOR, Hold, Times};
use super::{Agent, Checkouts, Criteria, Kind, Need, NeedKind, Phase, Progress, Role, Room, Status, TaskLine, command};
use crate::error::Result;
use crate::project::Project;
use crate::run::{Stage, State, TaskView, View};
use crate::session;

pub(super) fn shown(project: &Project, now: i64) -> Result<Vec<(View, Times)>> {
    let timed = |run: View| {
        let times = Times { last_activity: run.updated_at, closed_at: run.state.is_final().then_some(run.updated_at) };
        let hold = if run.state.is_final() || run.state == State::Stopped { Hold::Nothing } else { Hold::Work };
        times.is_shown(hold, now).then_some((run, times))
    };
    Ok(View::all(project, now - CLOSED_FOR)?.into_iter().filter_map(timed).collect())
}

pub(super) fn rooms(project: &Project, checkouts: &mut Checkouts, now: i64) -> Result<Vec<Room>> {
    shown(project, now)?.iter().map(|(run, times)| room(project, checkouts, run, *times)).collect()
}

fn progress(task: &TaskView) -> Progress {
    Progress {
        phase: task.phase.into(),
        criteria: Criteria { passed: task.outcomes.passed, total: task.total },
        verify: task.outcomes.verify.map(Into::into),
        review: task.outcomes.review.map(Into::into),
    }
}

/// The criteria of all its tasks, with the results of the parent.
fn overall(run: &View) -> Progress {
    let criteria = Criteria {
        passed: run.tasks.iter().map(|task| task.outcomes.passed).sum(),
        total: run.tasks.iter().map(|task| task.total).sum(),
    };
    Progress { phase: run.phase.into(), criteria, ..run.tasks.first().map(progress).unwrap_or_default() }
}

fn room(project: &Project, checkouts: &mut Checkouts, run: &View, times: Times) -> Result<Room> {
    let (id, line) = (&run.id, |line: &String| command(project, line));
    let status = match run.state {
        State::Running => Status::Working,
        State::AwaitingInput => Status::Waiting,
        State::Blocked | State::BudgetExhausted => Status::Blocked,
        State::Stopped => Status::Stopped,
        State::Failed => Status::Failed,
        State::Completed => Status::Done,
    };
    let questions = run.questions.iter().filter(|_| status != Status::Stopped);
    let questions = questions.map(|asked| Need {
        kind: NeedKind::Question,
        text: asked.text.clone(),
        command: Some(line(&asked.command)),
    });
    let block = (status == Status::Blocked).then(|| Need {
        kind: NeedKind::Blocked,
        text: format!("{}: {}", run.code, run.message),
        command: run.resume.as_ref().map(line),
    });
    let looks = ["status", "logs"].map(|verb| format!("agent-ops run {verb} {id}"));
    let commands: Vec<_> = looks.iter().chain(&run.resume).chain(&run.stop).map(line).collect();
    let agents = team(project, checkouts, run, status, &commands)?;
    let task_line = |task: &TaskView| TaskLine {
        id: task.task_id.clone(),
        title: task.title.clone(),
        status: task.status,
        progress: if task.key.is_empty() {
            Progress { phase: run.phase.into(), ..progress(task) }
        } else {
            progress(task)
        },
        commands: vec![line(&format!("agent-ops task status --task {}", task.task_id))],
    };
    let parent = run.tasks.first();
    Ok(Room {
        id: id.to_string(),
        kind: Kind::Run,
        name: id.to_string(),
        title: parent.map(|parent| parent.title.clone()),
        task_id: parent.map(|parent| parent.task_id.clone()),
        harness: run.host.clone(),
        worktree: parent.and_then(|parent| parent.worktree.clone()),
        progress: overall(run),
        status,
        last_activity: times.last_activity,
        closed_at: times.closed_at,
        needs: questions.chain(block).collect(),
        tasks: run.tasks.iter().map(task_line).collect(),
        commands,
        agents,
        ..Room::default()
    })
}

fn team(
    project: &Project,
    checkouts: &mut Checkouts,
    run: &View,
    status: Status,
    commands: &[String],
) -> Result<Vec<Agent>> {
    let id = &run.id;
    let member = |key: &str, role, phase, status| Agent {
        id: format!("{id}-{key}-{role:?}"),
        name: key.to_owned(),
        harness: run.host.clone(),
        role,
        phase,
        status,
        commands: commands.to_vec(),
        ..Agent::default()
    };
    let mut agents = vec![member(id.as_str(), Role::Coordinator, run.phase.into(), status)];
    agents.extend(run.tasks.is_empty().then(|| member("plan", Role::Planner, Phase::Planning, status)));
    for task in &run.tasks {
        let is_asking = run.questions.iter().any(|asked| asked.task_id.as_ref() == Some(&task.task_id));
        let (key, task_id) = (if task.key.is_empty() { "whole" } else { &task.key }, Some(task.task_id.clone()));
        let own = match status {
            Status::Working | Status::Waiting if is_asking => Status::Waiting,
            Status::Waiting => Status::Working,
            other => other,
        };
        if task.phase == Stage::Reviewing && own == Status::Working {
            agents.push(Agent {
                task_id: task_id.clone(),
                harness: String::new(),
                ..member(key, Role::Reviewer, Phase::Reviewing, own)
            });
        }
        // The coordinator stands for the whole, until that needs a worker too.
        let has_worker =
            is_asking || task.phase == Stage::Implementing || (task.phase.is_step() && !task.key.is_empty());
        let Some(desk) = task
            .worktree
            .as_ref()
            .filter(|_| has_worker)
            .map(|name| project.store()?.worktree(name))
            .transpose()?
            .flatten()
        else {
            continue;
        };
        let activity = desk.session_id.as_ref().and_then(|owner| session::last_activity(project, owner));
        let seen =
            checkouts.look(project, &Place { checkout: &desk.path, base: Some(&desk.base), activity, during: None });
        let phase = if is_asking { Phase::Implementing } else { task.phase.into() };
        let changes = seen.map(|sight| sight.changes).unwrap_or_default();
        agents.push(Agent { task_id, worktree: Some(desk.name), changes, ..member(key, Role::Worker, phase, own) });
    }
    Ok(agents)
}
