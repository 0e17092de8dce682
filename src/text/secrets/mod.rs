//! Finds literal credentials, for the policy engine and for redaction.

mod files;
mod patterns;

pub(crate) use self::files::{redact_file, redact_patch};
pub(crate) use self::patterns::{Credential, excerpt, find, mask, redact, redact_json};
