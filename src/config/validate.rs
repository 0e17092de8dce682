//! What the config's types cannot say. Each fault starts with its path in the file.

use std::path::{Component, Path};

use super::model::{Config, EvidenceKind, HistorySettings, SCHEMA_VERSION, SecurityException, SetupCommand, Verifier};
use super::notifier::{Notifier, NotifyCommand};
use crate::text::{self, ID_RULE};

const MAX_TIMEOUT_MS: u64 = 7 * 24 * 3600 * 1000;

/// A rule that a value breaks.
struct BrokenRule {
    /// The keys that lead to the value.
    at: String,
    rule: &'static str,
}

type Validity = Result<(), BrokenRule>;

/// Checks one layer on its own.
pub(super) fn layer(config: &Config) -> Result<(), String> {
    check_config(config).map_err(|BrokenRule { at, rule }| format!("at `{at}`: {rule}"))
}

/// Checks what may span layers.
pub(super) fn references(config: &Config) -> Result<(), String> {
    for (n, mapping) in config.path_mappings.iter().enumerate() {
        if let Some(id) = mapping.verifier_ids.iter().find(|id| config.verifier(id).is_none()) {
            return Err(format!("at `pathMappings[{n}].verifierIds`: no verifier has the id `{id}`"));
        }
    }
    Ok(())
}

fn check_config(config: &Config) -> Validity {
    let is_known = config.schema_version.is_none_or(|version| (1..=SCHEMA_VERSION).contains(&version));
    require(is_known, "schemaVersion", "this release reads versions 1 to 3; a later one needs a later agent-ops")?;

    let mut ids = Vec::new();
    check_each("verification.commands", &config.verification.commands, |verifier| {
        require(!ids.contains(&&verifier.id), "id", "another verifier has this id")?;
        ids.push(&verifier.id);
        check_verifier(verifier)
    })?;
    let names_files = |glob: &String| !glob.trim_matches(['!', '/', '.', ' ']).is_empty() && !glob.contains("..");
    let rule = "name files or folders in the checkout, such as `qa/` or `*.out`";
    require(config.verification.checks.iter().all(names_files), "verification.checks", rule)?;
    check_each("pathMappings", &config.path_mappings, |mapping| require_inside(&mapping.path, "path"))?;
    check_each("worktree.setup", &config.worktree.setup, check_setup)?;
    let has_own_folder = config.worktree.root.as_deref().is_none_or(is_folder_of_its_own);
    require(has_own_folder, "worktree.root", "name a folder of its own, such as `../worktrees`")?;
    check_history(&config.features.history)?;
    if let Some(Notifier::Command(command)) = &config.notify {
        check_notify_command(command).map_err(|broken| BrokenRule { at: format!("notify.{}", broken.at), ..broken })?;
    }
    check_each("securityExceptions", &config.security_exceptions, check_exception)
}

fn check_each<'a, T>(list: &str, items: &'a [T], mut check: impl FnMut(&'a T) -> Validity) -> Validity {
    for (n, item) in items.iter().enumerate() {
        check(item).map_err(|BrokenRule { at, rule }| BrokenRule { at: format!("{list}[{n}].{at}"), rule })?;
    }
    Ok(())
}

fn check_verifier(verifier: &Verifier) -> Validity {
    require(text::is_id(&verifier.id), "id", ID_RULE)?;
    require_program(&verifier.command)?;
    require_inside(&verifier.cwd, "cwd")?;
    let is_meant = !verifier.shell || verifier.acknowledge_risk;
    require(is_meant, "shell", "a shell command also needs `\"acknowledgeRisk\": true`")?;
    for (name, value) in &verifier.env {
        require(is_variable_name(name), "env", "a variable's name has only letters, digits and underscores")?;
        require(!value.contains('\0'), &format!("env.{name}"), "a value cannot hold a NUL")?;
    }
    check_timeout(verifier.timeout_ms)?;
    let evidence = &verifier.evidence;
    require(
        evidence.kind != EvidenceKind::File || evidence.path.is_some(),
        "evidence",
        "`file` evidence needs a `path`",
    )
}

fn check_history(history: &HistorySettings) -> Validity {
    require((1..=3650).contains(&history.keep_days), "features.history.keepDays", "give between 1 and 3650 days")?;
    require(history.max_bytes > 0, "features.history.maxBytes", "give a size, or turn it off with `enabled`")?;
    let has_time = (1..=300_000).contains(&history.max_call_ms);
    require(has_time, "features.history.maxCallMs", "give between 1 ms and five minutes")?;
    let is_named = history.remade.iter().all(|pattern| !pattern.trim_matches(['/', '.', '*']).is_empty());
    require(is_named, "features.history.remade", "name a folder or a file, such as `generated/` or `*.cache`")
}

fn check_setup(step: &SetupCommand) -> Validity {
    require_program(&step.command)?;
    check_timeout(step.timeout_ms)
}

fn check_notify_command(NotifyCommand { command, timeout_ms, .. }: &NotifyCommand) -> Validity {
    require_program(command)?;
    let is_anchored = !command.contains('/') || command.starts_with('/') || command.starts_with("~/");
    require(is_anchored, "command", "give a name on PATH, or a path that starts with `/` or `~/`")?;
    check_timeout(*timeout_ms)
}

fn check_exception(exception: &SecurityException) -> Validity {
    require(text::is_id(&exception.rule_id), "ruleId", ID_RULE)?;
    require(!exception.scope.is_empty(), "scope", "give a path; `.` is the whole checkout")?;
    require(!exception.reason.trim().is_empty(), "reason", "say why the rule is waived")
}

fn check_timeout(millis: Option<u64>) -> Validity {
    let is_in_range = millis.is_none_or(|millis| (1..=MAX_TIMEOUT_MS).contains(&millis));
    require(is_in_range, "timeoutMs", "give between 1 ms and a week")
}

fn require_program(command: &str) -> Validity {
    require(!command.trim().is_empty(), "command", "name a program")
}

fn require_inside(path: &str, key: &str) -> Validity {
    let stays_inside =
        Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    require(stays_inside, key, "give a path inside the checkout")
}

fn require(holds: bool, key: &str, rule: &'static str) -> Validity {
    if holds { Ok(()) } else { Err(BrokenRule { at: key.to_owned(), rule }) }
}

fn is_folder_of_its_own(root: &str) -> bool {
    Path::new(root).file_name().is_some() && root != "~" && !Path::new(root).starts_with(".git")
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}
