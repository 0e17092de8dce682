//! Runs as text.

use super::{task_view, terminal};
use crate::model::{ReviewStatus, RunEvent, TestNotes, VerifyStatus};
use crate::run::{RunState, RunView, TaskView};
use crate::text::{self, json};

pub(super) fn event(event: &RunEvent) -> String {
    let time = jiff::Timestamp::from_second(event.time).unwrap_or_default();
    format!("{} {}", time.strftime("%TZ"), event.text.trim_end().replace('\n', "\n    "))
}

/// `run logs` has the rest.
pub(super) fn headline(whole: &RunEvent) -> String {
    text::clip(event(whole).lines().next().unwrap_or_default(), 400).into_owned()
}

fn title(view: &RunView) -> String {
    view.tasks.first().map(|parent| terminal::cell(&parent.title)).unwrap_or_default()
}

pub(super) fn list(runs: &[RunView]) -> String {
    if runs.is_empty() {
        return "There are no runs. Start one with `agent-ops run --goal-file FILE --host ID`.".into();
    }
    let heading = ["RUN", "STATE", "CODE", "PHASE", "TASK"].map(String::from);
    terminal::table(&[heading].into_iter().chain(runs.iter().map(run_row)).collect::<Vec<_>>())
}

fn run_row(view: &RunView) -> [String; 5] {
    [view.id.to_string(), json::word(&view.state), view.code.to_string(), json::word(&view.phase), title(view)]
}

fn task_row(task: &TaskView) -> [String; 7] {
    [
        task.task_id.to_string(),
        if task.status.is_live() { json::word(&task.phase) } else { json::word(&task.status) },
        format!("{}/{}", task.outcomes.passed, task.total),
        task.outcomes.verify.map_or("-", VerifyStatus::as_str).into(),
        task.outcomes.review.map_or("-", ReviewStatus::as_str).into(),
        task.branch.clone().unwrap_or("-".into()),
        terminal::cell(&task.title),
    ]
}

fn tasks(tasks: &[TaskView]) -> String {
    let heading = ["TASK", "PHASE", "CRITERIA", "VERIFY", "REVIEW", "BRANCH", "TITLE"].map(String::from);
    terminal::table(&[heading].into_iter().chain(tasks.iter().map(task_row)).collect::<Vec<_>>())
}

pub(super) fn one(view: &RunView, events: &[RunEvent]) -> String {
    let RunView { id, code, message, limits, .. } = view;
    let mut text = format!(
        "{id} is {} ({code}). {message}\nPhase {}, host {}, target {}. Used {} of {} tokens and {} of {} minutes.\n",
        json::word(&view.state),
        json::word(&view.phase),
        view.host,
        view.target,
        view.usage.total(),
        limits.tokens,
        view.worked_ms / 60_000,
        limits.time_ms.div_ceil(60_000),
    );
    if !view.tasks.is_empty() {
        text += &format!("\n{}", tasks(&view.tasks));
        let notes = TestNotes::merged(view.tasks.iter().map(|task| &task.test_notes));
        text += &task_view::test_notes(&notes, view.state == RunState::Completed);
    }
    if view.state != RunState::Completed {
        text += &terminal::section("Last events:", &events.iter().map(headline).collect::<Vec<_>>());
    }
    for question in &view.questions {
        let asker = question.task_id.as_ref().map_or("The planner".into(), |task| format!("The worker on {task}"));
        text += &format!("\n{asker} asks: {}\nAnswer with: {}\n", question.text, question.command);
    }
    if let Some(command) = &view.resume {
        text += &format!("\nTo go on: {command}");
    }
    if let Some(command) = view.stop.as_ref().filter(|_| view.state != RunState::Stopped) {
        text += &format!("\nTo stop it: {command}");
    }
    text
}
