//! An agent's failure to answer, and what to do about it.

use super::Agent;
use crate::model::{Outage, OutageReason};
use crate::text::secrets;

const MAX_COMPLAINT_BYTES: usize = 400;

/// An outage is no fault of ours, so it is a value and not an error.
pub(crate) type OrOutage<T> = Result<T, Outage>;

impl Agent {
    pub(crate) fn outage(&self, reason: OutageReason, complaint: &str) -> Outage {
        let complaint = secrets::excerpt(complaint.trim(), MAX_COMPLAINT_BYTES).replace('\n', " ");
        Outage { reason, target: self.harness.id.to_owned(), complaint, fix: self.fix(reason) }
    }

    fn fix(&self, reason: OutageReason) -> String {
        let id = self.harness.id;
        let name = &self.harness.name;
        match reason {
            OutageReason::UnparseableOutput => "Try again. If it stays so, name another model or target in `reviewRoles`.".into(),
            OutageReason::MissingExecutable => format!("Install {name}, or name another target in `reviewRoles`."),
            OutageReason::LoginRequired => self.headless().login.clone(),
            OutageReason::QuotaExhausted => "Wait for the limit to lift, or name another target in `reviewRoles`.".into(),
            OutageReason::NetworkUnreachable => "Check the network, any proxy and the provider's status, then try again.".into(),
            OutageReason::Timeout => "Try again, or raise `timeoutMs` in `reviewRoles`.".into(),
            OutageReason::Stalled => "Try again, or raise `stallMs` in `reviewRoles`.".into(),
            OutageReason::HostSandboxed => {
                "Run the command alone, with no redirect, pipe, variable or `cd`, so that the harness lets it out of its sandbox.".into()
            }
            OutageReason::CapabilityUnavailable => format!("Upgrade {name}, and check `model` and `effort` in `reviewRoles`."),
            OutageReason::ProbeFailed => format!("Run `{id}` yourself to see what it needs; `agent-ops doctor --check-auth` asks again."),
            OutageReason::SnapshotChanged => "Only a throwaway copy was touched. Try again, or name another target in `reviewRoles`.".into(),
        }
    }
}

impl OutageReason {
    /// Whether its fix sends the user to `reviewRoles`.
    pub(crate) fn is_mended_in_role(self) -> bool {
        !matches!(self, Self::LoginRequired | Self::NetworkUnreachable | Self::HostSandboxed | Self::ProbeFailed)
    }
}
