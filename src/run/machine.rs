//! What a run does next. It is pure: it is told what happened, and reads no clock, file or process.
//!
//! A run is a list of units. The first is the whole: it is planned, waits for the others, and then goes through the
//! same stages as they do. Each stage but `Waiting` and `Done` is a step that may be taken again after a crash.

use serde::{Deserialize, Serialize};

use crate::agent::Conversation;
use crate::error::{Code, Error};
use crate::model::{CommitId, TaskId, Usage};
use crate::outcome::{Outcome, Success};
use crate::text;

pub(crate) const WHOLE: usize = 0;
/// A bad plan goes back once.
const PLANNING_ROUNDS: u32 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stage {
    /// For other units, an answer or a free worker.
    #[default]
    Waiting,
    Planning,
    Implementing,
    Verifying,
    Reviewing,
    Integrating,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum State {
    Running,
    AwaitingInput,
    Blocked,
    BudgetExhausted,
    Stopped,
    Failed,
    Completed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Unit {
    /// Empty for the whole.
    pub key: String,
    /// Absent until there is a plan.
    pub task: Option<TaskId>,
    pub details: String,
    /// The units that must be done first.
    pub needs: Vec<usize>,
    pub stage: Stage,
    /// What its planner or worker is to be told next.
    pub feedback: Option<String>,
    /// The subject that its worker proposed for the next commit.
    pub subject: Option<String>,
    pub failures: u32,
    pub conversation: Option<Conversation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Question {
    pub unit: usize,
    pub text: String,
    pub answer: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Limits {
    pub workers: usize,
    /// For each task.
    pub rounds: u32,
    pub tokens: u64,
    pub time_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Machine {
    pub units: Vec<Unit>,
    pub questions: Vec<Question>,
    pub limits: Limits,
    pub usage: Usage,
    /// Time with a step in flight. Waiting for a person is free.
    pub worked_ms: u64,
    /// Why nothing more is started.
    pub rest: Option<(State, Outcome)>,
    /// Where the target branch went.
    pub commit: Option<CommitId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failing_base: Option<FailingBase>,
}

/// A commit of the target on which the verifiers failed before any work. It stops a run once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FailingBase {
    pub commit: CommitId,
    pub output: String,
}

#[derive(Clone, Debug)]
pub(crate) enum Event {
    /// With what to tell the person.
    BaseFailed(FailingBase, Error),
    /// The parent task, and the subtasks.
    Planned(TaskId, Vec<Unit>),
    /// Its worker ended a turn, perhaps with a subject for the commit.
    Wrote(usize, Option<String>),
    /// Its verification or its review passed.
    Passed(usize),
    /// With what to tell its planner or worker.
    Failed(usize, String),
    /// With the commit.
    Landed(usize, CommitId),
    /// A person archived the subtask.
    Skipped(usize),
    Asked(usize, String),
    /// To the question at this place in the list.
    Answered(usize, String),
    Heard(usize, Conversation),
    Used(Usage),
    Worked {
        ms: u64,
    },
    Halted(State, Error),
    Resumed(Limits),
}

impl Stage {
    fn asks_a_model(self) -> bool {
        matches!(self, Self::Planning | Self::Implementing | Self::Reviewing)
    }

    pub(crate) fn is_step(self) -> bool {
        !matches!(self, Self::Waiting | Self::Done)
    }
}

impl State {
    pub(crate) fn is_final(self) -> bool {
        matches!(self, Self::Failed | Self::Completed)
    }
}

impl Machine {
    pub(crate) fn new(limits: Limits) -> Self {
        let whole = Unit { stage: Stage::Planning, ..Unit::default() };
        let usage = Usage::default();
        Self {
            units: vec![whole],
            questions: Vec::new(),
            limits,
            usage,
            worked_ms: 0,
            rest: None,
            commit: None,
            failing_base: None,
        }
    }

    pub(crate) fn state(&self) -> State {
        let going = if self.open_questions().next().is_some() { State::AwaitingInput } else { State::Running };
        self.rest.as_ref().map_or(going, |(state, _)| *state)
    }

    /// That of the whole, which is implemented by its subtasks.
    pub(crate) fn phase(&self) -> Stage {
        match &self.units[WHOLE] {
            Unit { task: None, .. } => Stage::Planning,
            Unit { stage: Stage::Waiting, .. } => Stage::Implementing,
            Unit { stage: Stage::Done, .. } => Stage::Integrating,
            whole => whole.stage,
        }
    }

    /// Oldest first, each with its place in the list.
    pub(crate) fn open_questions(&self) -> impl Iterator<Item = (usize, &Question)> {
        self.questions.iter().enumerate().filter(|(_, question)| question.answer.is_none())
    }

    /// The units whose step should be in flight.
    pub(crate) fn due(&self) -> impl Iterator<Item = usize> {
        (0..self.units.len()).filter(|&n| self.rest.is_none() && self.units[n].stage.is_step())
    }

    /// What ends while the run is being halted still counts, so that a resume does not repeat it.
    pub(crate) fn apply(&mut self, event: Event) {
        if self.state().is_final() {
            return;
        }
        match event {
            Event::BaseFailed(base, cause) if self.rest.is_none() => {
                self.failing_base = Some(base);
                self.rest = Some((State::Blocked, cause.into()));
            }
            Event::Planned(parent, subtasks) => {
                let whole = Unit { task: Some(parent), needs: (1..=subtasks.len()).collect(), ..Unit::default() };
                self.units = [vec![whole], subtasks].concat();
            }
            Event::Wrote(n, subject) => {
                let unit = &mut self.units[n];
                (unit.stage, unit.feedback, unit.subject) = (Stage::Verifying, None, subject);
            }
            Event::Passed(n) => {
                let unit = &mut self.units[n];
                unit.stage = if unit.stage == Stage::Verifying { Stage::Reviewing } else { Stage::Integrating };
            }
            Event::Failed(n, feedback) => {
                let unit = &mut self.units[n];
                (unit.stage, unit.feedback, unit.failures) = (Stage::Waiting, Some(feedback), unit.failures + 1);
            }
            Event::Landed(WHOLE, commit) => {
                let news = Success::RunCompleted.outcome(format!("The work landed as {commit:.12}."));
                (self.units[WHOLE].stage, self.rest, self.commit) =
                    (Stage::Done, Some((State::Completed, news)), Some(commit));
            }
            Event::Landed(n, _) | Event::Skipped(n) => {
                self.units[n].stage = Stage::Done;
                self.questions.retain(|question| question.unit != n || question.answer.is_some());
            }
            Event::Asked(unit, text) => {
                self.units[unit].stage = Stage::Waiting;
                self.questions.push(Question { unit, text, answer: None });
            }
            Event::Answered(n, answer) => self.questions[n].answer = Some(answer),
            Event::Heard(n, now) => {
                let known = self.units[n].conversation.as_ref().filter(|known| known.id == now.id);
                self.usage += now.usage.since(known.map(|known| known.usage).unwrap_or_default());
                self.units[n].conversation = Some(now);
            }
            Event::Used(usage) => self.usage += usage,
            Event::Worked { ms } => self.worked_ms = self.worked_ms.saturating_add(ms),
            Event::Halted(state, cause) if self.rest.is_none() || matches!(state, State::Stopped | State::Failed) => {
                self.rest = Some((state, cause.into()));
            }
            Event::Halted(..) | Event::BaseFailed(..) => {}
            Event::Resumed(limits) => (self.rest, self.limits) = (None, limits),
        }
        if self.rest.is_none() {
            self.rest = self.out_of_rounds().map(|(state, cause)| (state, cause.into()));
        }
        if self.rest.is_none() {
            self.start_what_is_ready();
            self.rest = self.out_of_means().map(|cause| (State::BudgetExhausted, cause.into()));
        }
    }

    fn out_of_rounds(&self) -> Option<(State, Error)> {
        let limit = |unit: &Unit| if unit.task.is_some() { self.limits.rounds } else { PLANNING_ROUNDS };
        let unit = self.units.iter().find(|unit| unit.stage == Stage::Waiting && unit.failures >= limit(unit))?;
        let mut paragraphs = unit.feedback.as_deref().unwrap_or_default().split("\n\n");
        let last = text::clip(paragraphs.next().unwrap_or_default(), 400).replace('\n', " ");
        Some(match &unit.task {
            None => (State::Failed, Code::RunPlanInvalid.error(format!("The second plan was no better. {last}"))),
            Some(task) => (
                State::BudgetExhausted,
                Code::RunRoundsExhausted
                    .error(format!("Task {task} failed in each of {} rounds. {last}", unit.failures)),
            ),
        })
    }

    /// Work that is proven may still land when the tokens are spent, and the last landing is never cut short.
    fn out_of_means(&self) -> Option<Error> {
        let Limits { tokens, time_ms, .. } = self.limits;
        if self.usage.total() >= tokens && self.units.iter().any(|unit| unit.stage.asks_a_model()) {
            return Some(Code::RunTokensExhausted.error(format!("It used {} of {tokens} tokens.", self.usage.total())));
        }
        (self.worked_ms >= time_ms && self.units[WHOLE].stage != Stage::Integrating)
            .then(|| Code::RunTimeExhausted.error(format!("It has worked for {} seconds.", self.worked_ms / 1000)))
    }

    /// Repairs go first, and then the start of the longest chain.
    fn start_what_is_ready(&mut self) {
        let is_ready = |n: &usize| {
            self.units[*n].stage == Stage::Waiting
                && self.units[*n].needs.iter().all(|&need| self.units[need].stage == Stage::Done)
                && self.open_questions().all(|(_, question)| question.unit != *n)
        };
        let (mut ready, chains): (Vec<_>, _) = ((0..self.units.len()).filter(is_ready).collect(), self.chains());
        ready.sort_by_key(|&n| (self.units[n].conversation.is_none(), std::cmp::Reverse(chains[n])));
        for n in ready {
            let count = |is: fn(Stage) -> bool| self.units.iter().filter(|unit| is(unit.stage)).count();
            // Checks overlap with the next worker, but must not pile up.
            let has_room = count(|stage| stage == Stage::Implementing) < self.limits.workers
                && count(Stage::is_step) < 2 * self.limits.workers;
            let unit = &mut self.units[n];
            unit.stage = match n {
                WHOLE if unit.task.is_none() => Stage::Planning,
                WHOLE if unit.feedback.is_none() => Stage::Verifying,
                _ if has_room => Stage::Implementing,
                _ => Stage::Waiting,
            };
        }
    }

    /// For each unit, the length of the longest chain that waits for it.
    fn chains(&self) -> Vec<usize> {
        let mut lengths = vec![0; self.units.len()];
        for _ in &self.units {
            for (n, unit) in self.units.iter().enumerate() {
                for &need in &unit.needs {
                    lengths[need] = lengths[need].max(lengths[n] + 1);
                }
            }
        }
        lengths
    }
}

#[cfg(test)]
#[path = "machine_tests.rs"]
mod tests;
