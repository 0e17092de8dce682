//! The lines of a run's log, and its events for the journal.

use super::machine::{Machine, RunNews, Unit};
use super::rest::RunState;
use crate::journal;
use crate::model::{Event, RunId};
use crate::text::json;

fn label(unit: &Unit) -> String {
    match (&unit.task, unit.key.as_str()) {
        (None, _) => "plan".into(),
        (Some(task), "") => format!("{task} (the whole)"),
        (Some(task), key) => format!("{task} ({key})"),
    }
}

pub(super) fn about(unit: &Unit, line: &str) -> String {
    format!("{}: {line}", label(unit))
}

/// The log's line for an event, if it has one.
pub(super) fn line_for(before: &Machine, event: &RunNews) -> Option<String> {
    match event {
        _ if before.state().is_final() => None,
        RunNews::Planned(parent, subtasks) => {
            Some(format!("Planned {parent}: {}.", subtasks.iter().map(label).collect::<Vec<_>>().join(", ")))
        }
        RunNews::Failed(n, feedback) => Some(about(&before.units[*n], feedback)),
        RunNews::Landed(n, commit) => Some(about(&before.units[*n], &format!("Landed as {commit:.12}."))),
        RunNews::Skipped(n) => Some(about(&before.units[*n], "It was archived, so it is left out.")),
        RunNews::Asked(n, question) => Some(about(&before.units[*n], &format!("Asks: {question}"))),
        RunNews::Answered(n, answer) => {
            Some(about(&before.units[before.questions[*n].unit], &format!("Answered: {answer}")))
        }
        RunNews::Resumed(_) => Some("Resumed.".into()),
        RunNews::BaseFailed(..)
        | RunNews::HandedOver(_)
        | RunNews::Wrote(..)
        | RunNews::Passed(_)
        | RunNews::Heard(..)
        | RunNews::Used(_)
        | RunNews::Worked { .. }
        | RunNews::Halted(..) => None,
    }
}

/// The log's lines for what an event led to.
pub(super) fn changes(before: &Machine, now: &Machine) -> Vec<String> {
    let mut lines = Vec::new();
    for (n, unit) in now.units.iter().enumerate() {
        let has_moved = before.units.get(n).is_none_or(|old| old.stage != unit.stage || old.failures != unit.failures);
        if has_moved && unit.stage.is_step() {
            lines.push(about(unit, &json::word(&unit.stage)));
        }
    }
    if let Some(rest) = &now.rest
        && now.rest != before.rest
    {
        lines.push(format!("The run is {}. {}", json::word(&rest.cause.state()), rest.outcome()));
    }
    lines
}

/// What a person who is away must hear of a change. A run that they stopped is no news to them.
pub(super) fn events(id: &RunId, before: &Machine, now: &Machine) -> Vec<Event> {
    let mut events = Vec::new();
    for asked in now.questions.iter().skip(before.questions.len()) {
        events.push(Event::RunQuestion { run_id: id.clone(), text: journal::excerpt(&asked.text) });
    }
    if let Some(rest) = now.rest.as_ref().filter(|_| now.state() != before.state()) {
        let run_id = id.clone();
        let text = journal::excerpt(&rest.message);
        events.extend(match rest.cause.state() {
            RunState::Blocked | RunState::BudgetExhausted => Some(Event::RunBlocked { run_id, text }),
            RunState::Failed => Some(Event::RunFailed { run_id, text }),
            RunState::Completed => Some(Event::RunDone { run_id, text }),
            RunState::Running | RunState::AwaitingInput | RunState::Stopped => None,
        });
    }
    events
}
