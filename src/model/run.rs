//! A run as it is stored. The `run` feature owns the shapes of its charter and its machine.

use serde::Serialize;

use super::{RunId, SessionId};

#[derive(Clone, Debug)]
pub(crate) struct RunRow<C, M> {
    pub id: RunId,
    pub session_id: Option<SessionId>,
    pub charter: C,
    pub machine: M,
    pub updated_at: i64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct RunEvent {
    pub number: i64,
    pub time: i64,
    pub text: String,
}
