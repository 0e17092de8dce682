//! Reads the reason for an outage out of a harness's own words, which are all that it gives us.

use crate::model::OutageReason;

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
    "could not connect",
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
    "no authentication information",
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

    /// A status decides. Failing that, the words do.
    pub(super) fn reason(&self) -> Option<OutageReason> {
        match self.status {
            Some(401) => Some(OutageReason::LoginRequired),
            Some(402 | 429) => Some(OutageReason::QuotaExhausted),
            Some(404) => Some(OutageReason::CapabilityUnavailable),
            Some(500..=599) => Some(OutageReason::NetworkUnreachable),
            _ => self.reason_in_words(),
        }
    }

    /// A network failure outweighs what it causes, so it comes first.
    fn reason_in_words(&self) -> Option<OutageReason> {
        let words = format!("{}\n{}", self.text, self.context).to_lowercase();
        let signs = [
            (NETWORK, OutageReason::NetworkUnreachable),
            (SANDBOX, OutageReason::HostSandboxed),
            (CAPABILITY, OutageReason::CapabilityUnavailable),
            (QUOTA, OutageReason::QuotaExhausted),
            (LOGIN, OutageReason::LoginRequired),
            (SERVICE, OutageReason::NetworkUnreachable),
        ];
        let (_, reason) = signs.into_iter().find(|(phrases, _)| phrases.iter().any(|phrase| words.contains(phrase)))?;
        Some(reason)
    }
}

impl OutageReason {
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
