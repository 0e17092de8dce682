//! Why an agent gave no answer, and what to do about it.

use super::Agent;
use crate::model::{Outage, OutageReason};
use crate::text::secrets;

const MAX_COMPLAINT_BYTES: usize = 400;

impl Agent {
    pub(crate) fn outage(&self, reason: OutageReason, complaint: &str) -> Outage {
        let (id, name) = (self.harness.id, &self.harness.name);
        let fix = match reason {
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
        };
        let complaint = secrets::excerpt(complaint.trim(), MAX_COMPLAINT_BYTES).replace('\n', " ");
        Outage { reason, target: id.to_owned(), complaint, fix }
    }
}

/// What a harness said about its failure.
#[derive(Debug, Default)]
pub(super) struct Complaint {
    /// Its first complaint.
    pub text: String,
    /// An HTTP status from a field of its own.
    pub status: Option<u64>,
    /// Its error codes and any further complaints.
    pub context: String,
}

const SANDBOX: &[&str] = &["read-only file system", "operation not permitted"];
const NETWORK: &[&str] = &[
    "connection_failed",
    "connection failed",
    "connection refused",
    "connection reset",
    "connection error",
    "cannot connect",
    "unable to connect",
    "could not resolve",
    "failed to lookup",
    "dns error",
    "fetch failed",
    "error sending request",
    "network is unreachable",
    "network error",
    "waiting for network",
    "no such host",
    "dial tcp",
    "econnrefused",
    "econnreset",
    "enotfound",
    "eai_again",
    "etimedout",
    "enetunreach",
    "ehostunreach",
    "getaddrinfo",
];
const QUOTA: &[&str] = &[
    "usage limit",
    "usage_limit",
    "rate limit",
    "rate_limit",
    "quota",
    "resource_exhausted",
    "too many requests",
    "status 429",
    "credit balance",
    "hit your limit",
];
const SERVICE: &[&str] = &[
    "overloaded",
    "high demand",
    "internal server error",
    "server_error",
    "service unavailable",
    "bad gateway",
    "status 50",
];
/// "Authentication failed" alone is not here: some say it when the network is down.
const LOGIN: &[&str] = &[
    "no_credential",
    "authentication_error",
    "unauthenticated",
    "providerautherror",
    "401 unauthorized",
    "status 401",
    "not logged in",
    "not signed in",
    "please log in",
    "please login",
    "please sign in",
    "run /login",
    "login required",
    "invalid api key",
    "incorrect api key",
    "api key not valid",
    "api_key_invalid",
    "set an auth method",
    "must specify the gemini_api_key",
    "token has expired",
    "authentication failed or timed out",
];
const CAPABILITY: &[&str] = &[
    "unknown option",
    "unknown argument",
    "unknown flag",
    "unknown feature",
    "unexpected argument",
    "unrecognized option",
    "unrecognized argument",
    "flag provided but not defined",
    "invalid_json_schema",
    "invalid schema",
    "model_not_found",
    "model not found",
    "modelnotfound",
    "falling back to default agent",
];

impl Complaint {
    pub(super) fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A status decides. Failing that, the words do, and a network failure outweighs what it causes.
    pub(super) fn reason(&self) -> Option<OutageReason> {
        let words = format!("{}\n{}", self.text, self.context).to_lowercase();
        let signs = [
            (NETWORK, OutageReason::NetworkUnreachable),
            (SANDBOX, OutageReason::HostSandboxed),
            (CAPABILITY, OutageReason::CapabilityUnavailable),
            (QUOTA, OutageReason::QuotaExhausted),
            (LOGIN, OutageReason::LoginRequired),
            (SERVICE, OutageReason::NetworkUnreachable),
        ];
        match self.status {
            Some(401) => Some(OutageReason::LoginRequired),
            Some(402 | 429) => Some(OutageReason::QuotaExhausted),
            Some(404) => Some(OutageReason::CapabilityUnavailable),
            Some(500..=599) => Some(OutageReason::NetworkUnreachable),
            _ => signs
                .into_iter()
                .find(|(signs, _)| signs.iter().any(|sign| words.contains(sign)))
                .map(|(_, reason)| reason),
        }
    }
}

impl OutageReason {
    /// Whether its fix sends the user to `reviewRoles`.
    pub(crate) fn is_mended_in_role(self) -> bool {
        !matches!(self, Self::LoginRequired | Self::NetworkUnreachable | Self::HostSandboxed | Self::ProbeFailed)
    }

    /// Why a text that should have been an answer is none. A model's prose may mention anything, so only a short
    /// notice of a usage limit is taken at its word.
    pub(crate) fn for_unusable(answer: &str) -> Self {
        let lower = answer.to_lowercase();
        let is_notice = answer.len() < 300
            && ["usage limit", "hit your limit", "quota exceeded"].iter().any(|sign| lower.contains(sign));
        if is_notice { Self::QuotaExhausted } else { Self::UnparseableOutput }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_never_guessed() {
        let cases = [
            ("exited with 1", None),
            ("failed to authenticate", None),
            ("port 4010 is in use", None),
            ("Not logged in: getaddrinfo ENOTFOUND api.example.com", Some(OutageReason::NetworkUnreachable)),
            ("Not logged in", Some(OutageReason::LoginRequired)),
            ("error: unexpected argument '--ignore-rules' found", Some(OutageReason::CapabilityUnavailable)),
            ("Error: Read-only file system (os error 30)", Some(OutageReason::HostSandboxed)),
        ];
        for (words, reason) in cases {
            assert_eq!(Complaint::of(words).reason(), reason, "{words}");
        }
    }

    #[test]
    fn a_status_outweighs_the_wording() {
        let complaint = Complaint { status: Some(429), ..Complaint::of("Please log in to raise your limit") };
        assert_eq!(complaint.reason(), Some(OutageReason::QuotaExhausted));
    }
}
