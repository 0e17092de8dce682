//! What a run does next. It is pure: it is told what happened, and reads no clock, file or process.
//!
//! A run is a list of units. The first is the whole: it is planned, waits for the others, and then goes through the
//! same stages as they do. Each stage but `Waiting` and `Done` is a step that may be taken again after a crash.

use serde::{Deserialize, Serialize};

use super::rest::{Rest, RestCause, RunState};
use crate::agent::Conversation;
use crate::error::Code;
use crate::model::{CommitId, TaskId, Usage};
use crate::text;

pub(crate) const WHOLE: usize = 0;
/// A bad plan goes back once.
const PLANNING_ROUNDS: u32 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum UnitStage {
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
    pub stage: UnitStage,
    /// What its planner or worker is to be told next.
    pub feedback: Option<String>,
    /// The subject that its worker proposed for the next commit.
    pub subject: Option<String>,
    pub failures: u32,
    pub conversation: Option<Conversation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AskedQuestion {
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
pub(super) struct Machine {
    pub units: Vec<Unit>,
    pub questions: Vec<AskedQuestion>,
    pub limits: Limits,
    pub usage: Usage,
    /// Time with a step in flight. Waiting for a person is free.
    pub worked_ms: u64,
    /// Why nothing more is started.
    pub rest: Option<Rest>,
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
pub(super) enum RunNews {
    /// With what to tell the person.
    BaseFailed(FailingBase, String),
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
    /// The whole waits for an approval or in a pull request. With what to tell the person.
    HandedOver(String),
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
    Halted(Rest),
    Resumed(Limits),
}

impl UnitStage {
    fn asks_a_model(self) -> bool {
        matches!(self, Self::Planning | Self::Implementing | Self::Reviewing)
    }

    pub(crate) fn is_step(self) -> bool {
        !matches!(self, Self::Waiting | Self::Done)
    }
}

impl Machine {
    pub(crate) fn new(limits: Limits) -> Self {
        let whole = Unit { stage: UnitStage::Planning, ..Unit::default() };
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

    pub(crate) fn state(&self) -> RunState {
        let going = if self.open_questions().next().is_some() { RunState::AwaitingInput } else { RunState::Running };
        self.rest.as_ref().map_or(going, |rest| rest.cause.state())
    }

    /// That of the whole, which is implemented by its subtasks.
    pub(crate) fn phase(&self) -> UnitStage {
        match &self.units[WHOLE] {
            Unit { task: None, .. } => UnitStage::Planning,
            Unit { stage: UnitStage::Waiting, .. } => UnitStage::Implementing,
            Unit { stage: UnitStage::Done, .. } => UnitStage::Integrating,
            whole => whole.stage,
        }
    }

    /// Oldest first, each with its place in the list.
    pub(crate) fn open_questions(&self) -> impl Iterator<Item = (usize, &AskedQuestion)> {
        self.questions.iter().enumerate().filter(|(_, question)| question.answer.is_none())
    }

    /// The units whose step should be in flight.
    pub(crate) fn due(&self) -> impl Iterator<Item = usize> {
        (0..self.units.len()).filter(|&n| self.rest.is_none() && self.units[n].stage.is_step())
    }

    /// What ends while the run is being halted still counts, so that a resume does not repeat it.
    pub(crate) fn apply(&mut self, event: RunNews) {
        if self.state().is_final() {
            return;
        }
        self.transition(event);
        if self.rest.is_none() {
            self.rest = self.out_of_rounds();
        }
        if self.rest.is_none() {
            self.start_what_is_ready();
            self.rest = self.out_of_means();
        }
    }

    /// The change of state that the event itself makes. [`Self::apply`] adds what follows from it.
    fn transition(&mut self, event: RunNews) {
        match event {
            RunNews::BaseFailed(base, message) if self.rest.is_none() => {
                self.failing_base = Some(base);
                self.rest = Some(RestCause::BaseFailed.because(message));
            }
            RunNews::Planned(parent, subtasks) => {
                let whole = Unit { task: Some(parent), needs: (1..=subtasks.len()).collect(), ..Unit::default() };
                self.units = [vec![whole], subtasks].concat();
            }
            RunNews::Wrote(n, subject) => {
                let unit = &mut self.units[n];
                unit.stage = UnitStage::Verifying;
                unit.feedback = None;
                unit.subject = subject;
            }
            RunNews::Passed(n) => {
                let unit = &mut self.units[n];
                unit.stage =
                    if unit.stage == UnitStage::Verifying { UnitStage::Reviewing } else { UnitStage::Integrating };
            }
            RunNews::Failed(n, feedback) => {
                let unit = &mut self.units[n];
                unit.stage = UnitStage::Waiting;
                unit.feedback = Some(feedback);
                unit.failures += 1;
            }
            RunNews::Landed(WHOLE, commit) => {
                self.units[WHOLE].stage = UnitStage::Done;
                self.rest = Some(RestCause::Completed.because(format!("The work landed as {commit:.12}.")));
                self.commit = Some(commit);
            }
            RunNews::HandedOver(message) => {
                self.units[WHOLE].stage = UnitStage::Done;
                self.rest = Some(RestCause::Completed.because(message));
            }
            RunNews::Landed(n, _) | RunNews::Skipped(n) => {
                self.units[n].stage = UnitStage::Done;
                self.questions.retain(|question| question.unit != n || question.answer.is_some());
            }
            RunNews::Asked(unit, text) => {
                self.units[unit].stage = UnitStage::Waiting;
                self.questions.push(AskedQuestion { unit, text, answer: None });
            }
            RunNews::Answered(n, answer) => self.questions[n].answer = Some(answer),
            RunNews::Heard(n, now) => {
                let known = self.units[n].conversation.as_ref().filter(|known| known.id == now.id);
                self.usage += now.usage.since(known.map(|known| known.usage).unwrap_or_default());
                self.units[n].conversation = Some(now);
            }
            RunNews::Used(usage) => self.usage += usage,
            RunNews::Worked { ms } => self.worked_ms = self.worked_ms.saturating_add(ms),
            // A stop or an end overrides whatever held the run before.
            RunNews::Halted(rest)
                if self.rest.is_none() || matches!(rest.cause, RestCause::Stopped | RestCause::Failed(_)) =>
            {
                self.rest = Some(rest);
            }
            RunNews::Halted(_) | RunNews::BaseFailed(..) => {}
            RunNews::Resumed(limits) => {
                self.rest = None;
                self.limits = limits;
            }
        }
    }

    fn rounds_for(&self, unit: &Unit) -> u32 {
        if unit.task.is_some() { self.limits.rounds } else { PLANNING_ROUNDS }
    }

    fn out_of_rounds(&self) -> Option<Rest> {
        let unit = self
            .units
            .iter()
            .find(|unit| unit.stage == UnitStage::Waiting && unit.failures >= self.rounds_for(unit))?;
        let mut paragraphs = unit.feedback.as_deref().unwrap_or_default().split("\n\n");
        let last = text::clip(paragraphs.next().unwrap_or_default(), 400).replace('\n', " ");
        Some(match &unit.task {
            None => RestCause::Failed(Code::RunPlanInvalid).because(format!("The second plan was no better. {last}")),
            Some(task) => RestCause::OutOfRounds
                .because(format!("Task {task} failed in each of {} rounds. {last}", unit.failures)),
        })
    }

    /// Work that is proven may still land when the tokens are spent, and the last landing is never cut short.
    fn out_of_means(&self) -> Option<Rest> {
        let Limits { tokens, time_ms, .. } = self.limits;
        if self.usage.total() >= tokens && self.count(UnitStage::asks_a_model) > 0 {
            return Some(RestCause::OutOfTokens.because(format!("It used {} of {tokens} tokens.", self.usage.total())));
        }
        if self.worked_ms >= time_ms && self.units[WHOLE].stage != UnitStage::Integrating {
            return Some(RestCause::OutOfTime.because(format!("It has worked for {} seconds.", self.worked_ms / 1000)));
        }
        None
    }

    /// Repairs go first, and then the start of the longest chain.
    fn start_what_is_ready(&mut self) {
        let chains = self.chains();
        let mut ready: Vec<_> = (0..self.units.len()).filter(|&n| self.is_ready(n)).collect();
        ready.sort_by_key(|&n| (self.units[n].conversation.is_none(), std::cmp::Reverse(chains[n])));
        for n in ready {
            let unit = &self.units[n];
            self.units[n].stage = match n {
                WHOLE if unit.task.is_none() => UnitStage::Planning,
                WHOLE if unit.feedback.is_none() => UnitStage::Verifying,
                _ if self.has_room_for_worker() => UnitStage::Implementing,
                _ => UnitStage::Waiting,
            };
        }
    }

    fn is_ready(&self, n: usize) -> bool {
        self.units[n].stage == UnitStage::Waiting
            && self.units[n].needs.iter().all(|&need| self.units[need].stage == UnitStage::Done)
            && self.open_questions().all(|(_, question)| question.unit != n)
    }

    /// Checks overlap with the next worker, but must not pile up.
    fn has_room_for_worker(&self) -> bool {
        self.count(|stage| stage == UnitStage::Implementing) < self.limits.workers
            && self.count(UnitStage::is_step) < 2 * self.limits.workers
    }

    fn count(&self, is_wanted: fn(UnitStage) -> bool) -> usize {
        self.units.iter().filter(|unit| is_wanted(unit.stage)).count()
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
