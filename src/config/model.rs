//! The shape of `config.json`. Its doc comments become the descriptions in `schemas/config.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::notifier::Notifier;
use crate::fs::path;
use crate::model::VerifierId;
use crate::{env, text};

pub(crate) const SCHEMA_VERSION: u8 = 3;

/// The configuration of agent-ops.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Config {
    /// For editors; not read.
    #[serde(rename = "$schema", skip_serializing)]
    pub schema: Option<String>,
    /// The version of this format.
    #[schemars(range(min = 1, max = 3))]
    pub schema_version: Option<u8>,
    /// What is installed. Run `agent-ops update` after a change.
    pub profiles: Vec<Profile>,
    /// The commands whose success proves a task.
    pub verification: Verification,
    /// Run `agent-ops update` after a change.
    pub features: Features,
    /// Which verifiers each part of the project needs. Any other path needs every required one.
    pub path_mappings: Vec<PathMapping>,
    /// Rules of the guard that are waived for a while.
    pub security_exceptions: Vec<SecurityException>,
    /// The harnesses and models that review, plan and write.
    pub review_roles: Vec<ReviewRole>,
    /// A checkout of its own for each session.
    pub worktree: Worktrees,
    /// The models of `agent-ops assay`.
    #[serde(skip_serializing_if = "Assay::is_empty")]
    pub assay: Assay,
    /// How you are told that you are needed. Only `~/.agent-ops/config.json` may set it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notify: Option<Notifier>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Assay {
    /// Beside the built-in ones. One with a built-in name adds to it.
    pub partitions: Vec<Partition>,
}

impl Assay {
    fn is_empty(&self) -> bool {
        self.partitions.is_empty()
    }
}

/// A set of models whose reviews count as interchangeable.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Partition {
    /// As `--model-partition` takes it.
    pub name: String,
    /// The models that belong to it.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// What `assay run` gives its workers. The default is the name.
    pub model: Option<String>,
    /// The harness that runs them.
    pub target: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Profile {
    /// The rule text, tasks and verification.
    Core,
    /// A summary at session start; it never blocks.
    Advisory,
    /// Core, and destructive tool calls are refused.
    Guardrails,
    /// Guardrails, and the goal handed back to long sessions.
    Loop,
    /// Core and loop, and large changes are handed to `agent-ops run`.
    Run,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Verification {
    /// Run `agent-ops trust grant` after a change.
    pub commands: Vec<Verifier>,
    /// More files that decide whether tests pass, written as in `.gitignore`. After `!`, files that are code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
}

/// A command whose success is evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Verifier {
    /// Its name: lower-case letters, digits and hyphens.
    #[schemars(with = "String")]
    pub id: VerifierId,
    /// One program, on PATH or as a path. No shell reads it.
    pub command: String,
    /// Its arguments, one word each.
    #[serde(default)]
    pub args: Vec<String>,
    /// Relative to the top of the checkout.
    #[serde(default = "top")]
    pub cwd: String,
    /// Variables to set for it. It has `CI=true` unless this says otherwise.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// Whether it runs for a change that no path mapping covers.
    #[serde(default = "yes")]
    pub required: bool,
    /// Its deadline. The default is 10 minutes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Run `command` with `sh -c`. Needs `acknowledgeRisk`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shell: bool,
    /// Says that you mean `shell`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub acknowledge_risk: bool,
    /// What a run must show, beside exiting with 0.
    #[serde(default)]
    pub evidence: EvidenceRule,
}

fn top() -> String {
    ".".into()
}

fn yes() -> bool {
    true
}

/// What a run must show, beside exiting with 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EvidenceRule {
    /// Nothing more, a count of passed tests, or a file.
    pub kind: EvidenceKind,
    /// For `test-count`: the fewest passed tests that count. The default is 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub minimum: Option<u64>,
    /// What the run must write, relative to `cwd`: a file, a folder or a glob. For `test-count`, the JUnit XML
    /// reports there are summed, and read in place of the output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum EvidenceKind {
    #[default]
    ExitCode,
    TestCount,
    File,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Features {
    /// Sends an agent back when it stops with unproven changes.
    pub completion_gate: Switch,
    /// Runs the verifiers when an agent stops, and only reports.
    pub stop_verification: Switch,
    /// The live view.
    pub office: Switch,
    /// Saves what each tool call could destroy, for `agent-ops undo`. It is on with the guard.
    #[serde(skip_serializing_if = "HistorySettings::is_default")]
    pub history: HistorySettings,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct HistorySettings {
    /// It is on when absent.
    pub enabled: bool,
    /// How long a step can be undone.
    #[schemars(range(min = 1, max = 3650))]
    pub keep_days: u32,
    /// The most that one repository's history may take.
    #[schemars(range(min = 1))]
    pub max_bytes: u64,
    /// A larger file is not saved.
    pub max_file_bytes: u64,
    /// How long one call may spend on saving. Later calls carry on with the rest.
    #[schemars(range(min = 1, max = 300_000))]
    pub max_call_ms: u64,
    /// More folders or files that a build or an install makes again, written as in `.gitignore`. They are not saved.
    pub remade: Vec<String>,
}

impl Default for HistorySettings {
    fn default() -> Self {
        Self {
            enabled: true,
            keep_days: 14,
            max_bytes: 2 * 1024 * 1024 * 1024,
            max_file_bytes: 100_000_000,
            max_call_ms: 2000,
            remade: Vec::new(),
        }
    }
}

impl HistorySettings {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Switch {
    /// It is off when absent.
    pub enabled: bool,
}

/// Which verifiers a change below `path` needs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct PathMapping {
    /// A file or a folder, relative to the top of the checkout.
    pub path: String,
    /// Their `id`s.
    #[schemars(with = "Vec<String>")]
    pub verifier_ids: Vec<VerifierId>,
}

/// Waives one rule below one path, until a date.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct SecurityException {
    /// As `agent-ops policy list` shows it.
    pub rule_id: String,
    /// A glob relative to the checkout, `.` for all of it, or an absolute path.
    pub scope: String,
    /// A date, which ends as it begins in UTC, or a full time.
    #[schemars(with = "String")]
    #[serde(deserialize_with = "date_or_time")]
    pub expires_at: jiff::Timestamp,
    /// Why it is waived.
    pub reason: String,
    #[serde(skip)]
    pub origin: Origin,
}

fn date_or_time<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<jiff::Timestamp, D::Error> {
    let text = String::deserialize(deserializer)?;
    let parsed = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse());
    parsed
        .map_err(|_| serde::de::Error::custom("give a date such as 2027-06-01, or a time such as 2027-06-01T12:00:00Z"))
}

/// Whom an installation serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    /// This repository, for everyone who clones it.
    Project,
    /// You, in every directory.
    User,
}

/// Who made a rule or a setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Origin {
    #[default]
    BuiltIn,
    User,
    Project,
    Local,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ReviewRole {
    /// `independent-review` reviews. In a run, `deep-reasoning` plans and `implementation` writes.
    pub role: Role,
    /// Harnesses, in order of preference.
    pub targets: Vec<String>,
    /// The default is the harness's own.
    pub model: Option<String>,
    /// The reasoning effort, in the words of the harness.
    pub effort: Option<String>,
    /// The deadline of each session. The default is 15 minutes, and two hours for a run's worker.
    pub timeout_ms: Option<u64>,
    /// How long a target that streams its progress may be silent. The default is 5 minutes, and 20 for a run's worker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stall_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    IndependentReview,
    Mechanical,
    Implementation,
    DeepReasoning,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Worktrees {
    /// Run `agent-ops update` after a change.
    pub mode: WorktreeMode,
    /// Run in each new worktree, in order. A step runs again when what it reads has changed.
    pub setup: Vec<SetupCommand>,
    /// The folder for worktrees: relative to the main checkout, absolute, or below `~/`. The default is `.worktrees`.
    /// `{repo}` stands for the name of the main checkout's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    /// How proven work reaches its target. The default is `merge`. Run `agent-ops update` after a change.
    #[serde(skip_serializing_if = "LandingWay::is_default")]
    pub landing: LandingWay,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LandingWay {
    /// `worktree finish` moves the target.
    #[default]
    Merge,
    /// The work waits until a person runs `worktree approve`.
    Approval,
    /// `worktree finish` pushes a branch and opens a pull request.
    PullRequest,
}

impl LandingWay {
    #[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum WorktreeMode {
    /// Each session writes in a worktree of its own.
    Auto,
    /// Sessions write in the checkout where they start.
    #[default]
    Off,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct SetupCommand {
    /// One program, on PATH or as a path. No shell reads it.
    pub command: String,
    /// Its arguments, one word each.
    #[serde(default)]
    pub args: Vec<String>,
    /// Its deadline. The default is 10 minutes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
}

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);

fn command_line(command: &str, args: &[String]) -> String {
    args.iter().fold(command.to_owned(), |line, arg| format!("{line} {}", text::quote(arg)))
}

impl Verifier {
    /// Evidence holds only for the definition that produced it.
    pub(crate) fn definition(&self) -> String {
        text::sha256(text::json::value(self).to_string())
    }

    pub(crate) fn command_line(&self) -> String {
        command_line(&self.command, &self.args)
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout_ms.map_or(DEFAULT_TIMEOUT, Duration::from_millis)
    }
}

/// In `worktree.root`, so that a committed config suits a clone of any name.
pub(crate) const REPOSITORY_PLACEHOLDER: &str = "{repo}";

impl Worktrees {
    /// The real path of `root`, if that is set.
    pub(crate) fn chosen_root(&self, main: &Path) -> Option<PathBuf> {
        let named = self.root.as_deref()?;
        let in_home = named.strip_prefix("~/").and_then(|rest| Some(env::home().ok()?.join(rest)));
        Some(path::real(&in_home.unwrap_or_else(|| main.join(named))))
    }
}

impl SetupCommand {
    pub(crate) fn command_line(&self) -> String {
        command_line(&self.command, &self.args)
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout_ms.map_or(DEFAULT_TIMEOUT, Duration::from_millis)
    }
}
