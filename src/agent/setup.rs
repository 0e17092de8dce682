//! Which harness is started, with which model, and how long it is given.

use std::time::Duration;

use super::headless::Headless;
use crate::config::ReviewRole;
use crate::error::{Code, Result};
use crate::harness::Harness;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(15);
const DEFAULT_STALL: Duration = Duration::from_mins(5);
const WORKER_TIMEOUT: Duration = Duration::from_hours(2);
const WORKER_STALL: Duration = Duration::from_mins(20);

/// A harness, with the user's choices for it.
#[derive(Clone)]
pub(crate) struct Agent {
    pub harness: &'static Harness,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// For a whole session.
    pub timeout: Duration,
    /// For a silence within one.
    pub stall: Duration,
}

impl Agent {
    pub(crate) fn new(harness: &'static Harness) -> Self {
        Self { harness, model: None, effort: None, timeout: DEFAULT_TIMEOUT, stall: DEFAULT_STALL }
    }

    /// The target of that name, as a role sets it up.
    pub(crate) fn in_role(target: &str, role: &ReviewRole) -> Result<Self> {
        let names = role.model.iter().chain(&role.effort).map(String::as_str);
        let harness = harness_for(target, names)
            .map_err(|fault| Code::ConfigInvalid.error(format!("{fault}. Correct `reviewRoles` in the config.")))?;
        Ok(Self {
            harness,
            model: role.model.clone(),
            effort: role.effort.clone(),
            timeout: role.timeout_ms.map_or(DEFAULT_TIMEOUT, Duration::from_millis),
            stall: role.stall_ms.map_or(DEFAULT_STALL, Duration::from_millis),
        })
    }

    pub(crate) fn with_model(target: &str, model: &str) -> Result<Self> {
        let harness =
            harness_for(target, [model]).map_err(|fault| Code::Usage.error(format!("{fault}. Name another.")))?;
        Ok(Self { model: Some(model.to_owned()), ..Self::new(harness) })
    }

    /// With the time that writing code takes, where the role does not say.
    #[must_use]
    pub(crate) fn working(self, role: Option<&ReviewRole>) -> Self {
        Self {
            timeout: role.and_then(|role| role.timeout_ms).map_or(WORKER_TIMEOUT, Duration::from_millis),
            stall: role.and_then(|role| role.stall_ms).map_or(WORKER_STALL, Duration::from_millis),
            ..self
        }
    }

    pub(super) fn headless(&self) -> &'static Headless {
        Headless::of(self.harness)
    }

    /// The longest prompt that it can be given, in bytes.
    pub(crate) fn prompt_limit(&self) -> usize {
        // Linux allows 128 KiB in one argument.
        if self.headless().takes_prompt_as_argument() { 120_000 } else { 400_000 }
    }
}

/// A name becomes an argument, and must not pass for an option.
pub(super) fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-._:/@+[]".contains(c))
}

/// `names` are the model and the effort that it will be given.
fn harness_for<'a>(
    target: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> std::result::Result<&'static Harness, String> {
    if let Some(word) = names.into_iter().find(|word| !is_name(word)) {
        return Err(format!("`{word}` cannot name a model or an effort"));
    }
    match Harness::find(target) {
        Some(harness) if harness.can_review() => Ok(harness),
        Some(harness) => Err(format!("{} cannot be a target, because we cannot start it read-only", harness.name)),
        None => Err(format!("The target `{target}` is no harness")),
    }
}
