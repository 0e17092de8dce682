//! Why an agent gave no answer, and what to do about it.

use serde::{Deserialize, Serialize};

use super::Agent;
use crate::text::{json, secrets};

const MAX_COMPLAINT_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    UnparseableOutput,
    MissingExecutable,
    LoginRequired,
    QuotaExhausted,
    NetworkUnreachable,
    Timeout,
    Stalled,
    HostSandboxed,
    CapabilityUnavailable,
    ProbeFailed,
    /// The agent wrote in the folder that it was to read.
    SnapshotChanged,
}

impl Reason {
    /// Whether trying again later may help.
    pub fn is_transient(self) -> bool {
        matches!(
            self,
            Self::ProbeFailed | Self::Stalled | Self::Timeout | Self::QuotaExhausted | Self::NetworkUnreachable
        )
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&json::word(self))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outage {
    pub reason: Reason,
    pub target: String,
    /// The target's own words, redacted.
    pub complaint: String,
    pub fix: String,
}

impl std::fmt::Display for Outage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { reason, target, complaint, fix } = self;
        write!(f, "`{target}` gave no result ({reason}): {}. {fix}", complaint.trim_end_matches('.'))
    }
}

impl Agent {
    pub fn outage(&self, reason: Reason, complaint: &str) -> Outage {
        let (id, name) = (self.harness.id, &self.harness.name);
        let fix = match reason {
            Reason::UnparseableOutput => "Try again. If it stays so, name another model or target in `reviewRoles`.".into(),
            Reason::MissingExecutable => format!("Install {name}, or name another target in `reviewRoles`."),
            Reason::LoginRequired => self.headless().login.clone(),
            Reason::QuotaExhausted => "Wait for the limit to lift, or name another target in `reviewRoles`.".into(),
            Reason::NetworkUnreachable => "Check the network, any proxy and the provider's status, then try again.".into(),
            Reason::Timeout => "Try again, or raise `timeoutMs` in `reviewRoles`.".into(),
            Reason::Stalled => "Try again, or raise `stallMs` in `reviewRoles`.".into(),
            Reason::HostSandboxed => {
                "Run the command alone, with no redirect, pipe, variable or `cd`, so that the harness lets it out of its sandbox.".into()
            }
            Reason::CapabilityUnavailable => format!("Upgrade {name}, and check `model` and `effort` in `reviewRoles`."),
            Reason::ProbeFailed => format!("Run `{id}` yourself to see what it needs; `agent-ops doctor --check-auth` asks again."),
            Reason::SnapshotChanged => "Only a throwaway copy was touched. Try again, or name another target in `reviewRoles`.".into(),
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
    pub(super) fn reason(&self) -> Option<Reason> {
        let words = format!("{}\n{}", self.text, self.context).to_lowercase();
        let signs = [
            (NETWORK, Reason::NetworkUnreachable),
            (SANDBOX, Reason::HostSandboxed),
            (CAPABILITY, Reason::CapabilityUnavailable),
            (QUOTA, Reason::QuotaExhausted),
            (LOGIN, Reason::LoginRequired),
            (SERVICE, Reason::NetworkUnreachable),
        ];
        match self.status {
            Some(401) => Some(Reason::LoginRequired),
            Some(402 | 429) => Some(Reason::QuotaExhausted),
            Some(404) => Some(Reason::CapabilityUnavailable),
            Some(500..=599) => Some(Reason::NetworkUnreachable),
            _ => signs
                .into_iter()
                .find(|(signs, _)| signs.iter().any(|sign| words.contains(sign)))
                .map(|(_, reason)| reason),
        }
    }
}

impl Reason {
    /// Why a text that should have been an answer is none. A model's prose may mention anything, so only a short
    /// notice of a usage limit is taken at its word.
    pub fn for_unusable(answer: &str) -> Self {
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
            ("Not logged in: getaddrinfo ENOTFOUND api.example.com", Some(Reason::NetworkUnreachable)),
            ("Not logged in", Some(Reason::LoginRequired)),
            ("error: unexpected argument '--ignore-rules' found", Some(Reason::CapabilityUnavailable)),
            ("Error: Read-only file system (os error 30)", Some(Reason::HostSandboxed)),
        ];
        for (words, reason) in cases {
            assert_eq!(Complaint::of(words).reason(), reason, "{words}");
        }
    }

    #[test]
    fn a_status_outweighs_the_wording() {
        let complaint = Complaint { status: Some(429), ..Complaint::of("Please log in to raise your limit") };
        assert_eq!(complaint.reason(), Some(Reason::QuotaExhausted));
    }
}
