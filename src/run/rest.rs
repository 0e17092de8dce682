//! Why a run starts nothing more. Its state and its code both follow from that cause.

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error};
use crate::model::RunId;
use crate::outcome::{Outcome, ResultCode, Success};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RunState {
    Running,
    AwaitingInput,
    Blocked,
    BudgetExhausted,
    Stopped,
    Failed,
    Completed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredRest", into = "StoredRest")]
pub(super) struct Rest {
    pub cause: RestCause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RestCause {
    Completed,
    Stopped,
    OutOfTime,
    OutOfTokens,
    OutOfRounds,
    /// The verifiers failed on the target, before any work.
    BaseFailed,
    /// By something that a person can mend. The code is only for display.
    Blocked(Code),
    /// For good. The code is only for display.
    Failed(Code),
}

impl RunState {
    pub(crate) fn is_final(self) -> bool {
        matches!(self, Self::Failed | Self::Completed)
    }
}

impl RestCause {
    pub(super) fn because(self, message: impl Into<String>) -> Rest {
        Rest { cause: self, message: message.into() }
    }

    pub(super) fn state(self) -> RunState {
        match self {
            Self::Completed => RunState::Completed,
            Self::Stopped => RunState::Stopped,
            Self::OutOfTime | Self::OutOfTokens | Self::OutOfRounds => RunState::BudgetExhausted,
            Self::BaseFailed | Self::Blocked(_) => RunState::Blocked,
            Self::Failed(_) => RunState::Failed,
        }
    }

    /// `None` for a run that has completed.
    pub(super) fn failure(self) -> Option<Code> {
        Some(match self {
            Self::Completed => return None,
            Self::Stopped => Code::RunStopped,
            Self::OutOfTime => Code::RunTimeExhausted,
            Self::OutOfTokens => Code::RunTokensExhausted,
            Self::OutOfRounds => Code::RunRoundsExhausted,
            Self::BaseFailed => Code::VerifyFailed,
            Self::Blocked(code) | Self::Failed(code) => code,
        })
    }

    /// The command that goes on with the run, if it can go on.
    pub(super) fn resume_command(self, id: &RunId) -> Option<String> {
        let flag = match self {
            Self::Completed | Self::Failed(_) => return None,
            Self::OutOfTime => " --max-minutes N",
            Self::OutOfTokens => " --max-tokens N",
            Self::OutOfRounds => " --max-rounds N",
            Self::Stopped | Self::BaseFailed | Self::Blocked(_) => "",
        };
        Some(format!("agent-ops run resume {id}{flag}"))
    }
}

impl Rest {
    pub(super) fn outcome(&self) -> Outcome {
        match self.cause.failure() {
            Some(code) => code.error(&self.message).into(),
            None => Success::RunCompleted.outcome(&self.message),
        }
    }
}

/// An error that no step expects blocks the run.
impl From<Error> for Rest {
    fn from(error: Error) -> Self {
        if error.is_signal() {
            return RestCause::Stopped.because("A signal stopped its supervisor.");
        }
        RestCause::Blocked(error.code).because(error.message)
    }
}

/// The released format.
#[derive(Serialize, Deserialize)]
struct StoredRest(RunState, Outcome);

impl From<Rest> for StoredRest {
    fn from(rest: Rest) -> Self {
        Self(rest.cause.state(), rest.outcome())
    }
}

impl From<StoredRest> for Rest {
    fn from(StoredRest(state, Outcome { code, message }): StoredRest) -> Self {
        let ResultCode::Failure(code) = code else { return RestCause::Completed.because(message) };
        let cause = match (state, code) {
            (RunState::Completed, _) => RestCause::Completed,
            (RunState::Stopped, _) => RestCause::Stopped,
            (RunState::Failed, _) => RestCause::Failed(code),
            (_, Code::RunTimeExhausted) => RestCause::OutOfTime,
            (_, Code::RunTokensExhausted) => RestCause::OutOfTokens,
            (_, Code::RunRoundsExhausted) => RestCause::OutOfRounds,
            (_, Code::VerifyFailed) => RestCause::BaseFailed,
            _ => RestCause::Blocked(code),
        };
        cause.because(message)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_stored_state_and_code_give_the_cause_and_come_back() {
        for (state, code, cause) in [
            ("completed", "RUN_COMPLETED", RestCause::Completed),
            ("stopped", "RUN_STOPPED", RestCause::Stopped),
            ("budget-exhausted", "RUN_ROUNDS_EXHAUSTED", RestCause::OutOfRounds),
            ("blocked", "VERIFY_FAILED", RestCause::BaseFailed),
            ("blocked", "GIT_FAILED", RestCause::Blocked(Code::GitFailed)),
            ("failed", "RUN_WORK_LOST", RestCause::Failed(Code::RunWorkLost)),
        ] {
            let stored = json!([state, {"code": code, "message": "Why"}]);
            let rest: Rest = serde_json::from_value(stored.clone()).unwrap();
            assert_eq!(rest, cause.because("Why"));
            assert_eq!(json!(rest), stored);
        }
    }
}
