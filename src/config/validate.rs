//! What the config's types cannot say. Each fault starts with its path in the file.

use std::path::{Component, Path};

use super::{Config, EvidenceKind, SCHEMA_VERSION, Verifier};
use crate::text::{self, ID_RULE};

type Checked = Result<(), String>;

const MAX_TIMEOUT_MS: u64 = 7 * 24 * 3600 * 1000;

fn require(holds: bool, at: impl FnOnce() -> String, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(format!("at `{}`: {rule}", at())) }
}

fn stays_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn timeout(millis: Option<u64>, at: impl FnOnce() -> String) -> Checked {
    require(millis.is_none_or(|millis| (1..=MAX_TIMEOUT_MS).contains(&millis)), at, "give between 1 ms and a week")
}

/// Checks one layer on its own.
pub(super) fn check(config: &Config) -> Checked {
    let known = config.schema_version.is_none_or(|version| (1..=SCHEMA_VERSION).contains(&version));
    require(
        known,
        || "schemaVersion".into(),
        "this release reads versions 1 to 3; a later one needs a later agent-ops",
    )?;
    let commands = &config.verification.commands;
    for (n, verifier) in commands.iter().enumerate() {
        let at = |key: &str| format!("verification.commands[{n}].{key}");
        require(
            commands[..n].iter().all(|earlier| earlier.id != verifier.id),
            || at("id"),
            "another verifier has this id",
        )?;
        check_verifier(verifier, at)?;
    }
    for (n, mapping) in config.path_mappings.iter().enumerate() {
        require(stays_inside(&mapping.path), || format!("pathMappings[{n}].path"), "give a path inside the checkout")?;
    }
    for (n, setup) in config.worktree.setup.iter().enumerate() {
        require(!setup.command.trim().is_empty(), || format!("worktree.setup[{n}].command"), "name a program")?;
        timeout(setup.timeout_ms, || format!("worktree.setup[{n}].timeoutMs"))?;
    }
    let is_own_folder =
        |root: &String| Path::new(root).file_name().is_some() && root != "~" && !Path::new(root).starts_with(".git");
    require(
        config.worktree.root.iter().all(is_own_folder),
        || "worktree.root".into(),
        "name a folder of its own, such as `../worktrees`",
    )?;
    for (n, exception) in config.security_exceptions.iter().enumerate() {
        let at = |key: &str| format!("securityExceptions[{n}].{key}");
        require(text::is_id(&exception.rule_id), || at("ruleId"), ID_RULE)?;
        require(!exception.scope.is_empty(), || at("scope"), "give a path; `.` is the whole checkout")?;
        require(!exception.reason.trim().is_empty(), || at("reason"), "say why the rule is waived")?;
    }
    Ok(())
}

fn check_verifier(verifier: &Verifier, at: impl Fn(&str) -> String) -> Checked {
    require(text::is_id(&verifier.id), || at("id"), ID_RULE)?;
    require(!verifier.command.trim().is_empty(), || at("command"), "name a program")?;
    require(stays_inside(&verifier.cwd), || at("cwd"), "give a path inside the checkout")?;
    require(
        !verifier.shell || verifier.acknowledge_risk,
        || at("shell"),
        "a shell command also needs `\"acknowledgeRisk\": true`",
    )?;
    for (name, value) in &verifier.env {
        let is_name = !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        require(is_name, || at("env"), "a variable's name has only letters, digits and underscores")?;
        require(!value.contains('\0'), || at(&format!("env.{name}")), "a value cannot hold a NUL")?;
    }
    timeout(verifier.timeout_ms, || at("timeoutMs"))?;
    let evidence = &verifier.evidence;
    require(
        evidence.kind != EvidenceKind::File || evidence.path.is_some(),
        || at("evidence"),
        "`file` evidence needs a `path`",
    )
}

/// Checks what may span layers.
pub(super) fn references(config: &Config) -> Checked {
    for (n, mapping) in config.path_mappings.iter().enumerate() {
        if let Some(id) = mapping.verifier_ids.iter().find(|id| config.verifier(id).is_none()) {
            return Err(format!("at `pathMappings[{n}].verifierIds`: no verifier has the id `{id}`"));
        }
    }
    Ok(())
}
