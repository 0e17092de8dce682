//! `policy check|list|test`

use std::ops::Range;
use std::path::Path;

use clap::Subcommand;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::common::Common;
use super::output::Report;
use super::terminal;
use crate::config::{Config, Origin};
use crate::env;
use crate::error::{Code, Result};
use crate::git::Repo;
use crate::history::History;
use crate::installation::Installation;
use crate::model::SessionId;
use crate::outcome::Success;
use crate::policy::{Finding, LoadedRule, Policy, Scene, TrustedVerifiers, Verdict};
use crate::shell::{Analysis, Effect};
use crate::text::{self, secrets};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Judge a shell command without running it
    Check {
        /// One quoted command line. Put `--` before one given as separate words
        #[arg(required = true)]
        command: Vec<String>,
    },
    /// Show the rules in force, and where each comes from
    List,
    /// Run the examples of your own rules
    Test,
}

impl Command {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let here = env::current_dir()?;
        let installation = Installation::of_project(&here)?;
        let repo = installation.as_ref().and_then(|found| found.repo.clone()).or_else(|| Repo::discover(&here));
        let policy = load_policy(installation.as_ref(), repo.as_ref())?;
        let mut scene = Scene::new(&here, &env::home()?, repo);
        let session = common.session.clone().map(SessionId::from);
        let project = installation.as_ref().and_then(Installation::project);
        scene.verifiers = project.map(|project| TrustedVerifiers::new(project, session.clone()));
        if let (Self::Check { .. }, Some(found)) =
            (&self, Installation::find(&here)?.filter(|found| found.config.keeps_history()))
        {
            let history = History::of(found.repo.as_ref(), &found.config)?;
            scene.holds_only_own_edits =
                Some(Box::new(move |file| history.holds_only_edits_of(file, session.as_ref())));
        }
        Ok(match self {
            Self::Check { command } => check(&policy, &scene, &command_line(&command)),
            Self::List => list(&policy),
            Self::Test => test(&policy, &scene),
        })
    }
}

fn load_policy(installation: Option<&Installation>, repo: Option<&Repo>) -> Result<Policy> {
    if let Some(installation) = installation {
        return Policy::load(Some(&installation.dir), &installation.config.security_exceptions);
    }
    // Rules can be written and tried before `init`.
    let dir = repo.map(|repo| repo.root().join(env::FOLDER));
    Policy::load(dir.as_deref(), &Config::load(None)?.security_exceptions)
}

/// One argument is a command line. Several are the words of one.
fn command_line(arguments: &[String]) -> String {
    match arguments {
        [line] => line.clone(),
        words => words.iter().map(|word| text::quote(word)).collect::<Vec<_>>().join(" "),
    }
}

fn check(policy: &Policy, scene: &Scene, command: &str) -> Report {
    let analysis = policy.analyse_written(command, scene);
    let judgement = policy.judge(&analysis, scene);
    judgement.write_to_debug_log(&analysis, Some(command));
    let verdict = judgement.verdict();
    let effects = distinct_effects(&analysis);
    // Masked in place, so that spans still point at the right text.
    let masked = secrets::mask(command);

    let mut text = format!("Verdict: {verdict}\n{}", terminal::section("Effects:", &effects));
    let mut matches = Vec::new();
    for finding in &judgement.findings {
        let way_on = policy.way_on(finding, &analysis, scene);
        text += &finding_text(finding, &masked, &scene.dir, &way_on);
        matches.push(finding_json(finding, &masked, &scene.dir, &way_on));
    }
    let data = json!({"verdict": verdict, "effects": effects, "matches": matches});
    let error = match (judgement.limit, verdict) {
        (Some(limit), _) => Code::LimitExceeded
            .error(format!("The hook would refuse this because {limit}. Split it into simpler commands.")),
        (None, Verdict::Pass) => return Report::new(Success::PolicyPassed, data, text),
        (None, Verdict::Ask) => Code::PolicyAsk.error("The hook would ask a person about this command."),
        (None, Verdict::Deny) => Code::PolicyDenied.error("The hook would refuse this command."),
    };
    Report::failed(error, data, text)
}

fn distinct_effects(analysis: &Analysis) -> Vec<String> {
    const MAX_EFFECTS: usize = 1000;
    let shown = analysis.effects.iter().filter(|effect| effect.action.content().is_none());
    let mut distinct = Vec::new();
    for effect in shown.take(MAX_EFFECTS).map(describe) {
        if !distinct.contains(&effect) {
            distinct.push(effect);
        }
    }
    distinct
}

fn describe(effect: &Effect) -> String {
    text::clip(&secrets::redact(&effect.to_string()), 300).replace('\n', "\\n")
}

fn finding_text(finding: &Finding<'_>, command: &str, dir: &Path, way_on: &str) -> String {
    let rule = finding.entry.rule();
    let mut underlined = underline(command, &finding.span);
    for stop in finding.way(Some(command), dir) {
        underlined += &format!("  → {}\n", measurable(&stop));
    }
    format!("\n{}\n{underlined}  {}\n  {way_on}\n", finding.heading(), rule.reason)
}

fn finding_json(finding: &Finding<'_>, command: &str, dir: &Path, way_on: &str) -> Value {
    let rule = finding.entry.rule();
    json!({
        "ruleId": rule.id,
        "verdict": finding.verdict(),
        "waived": finding.exception.is_some(),
        "reason": rule.reason,
        "alternative": way_on,
        "span": finding.span,
        "text": command.get(finding.span.clone()),
        "way": finding.way(Some(command), dir),
    })
}

/// The line on which `span` starts, with carets beneath the span.
fn underline(command: &str, span: &Range<usize>) -> String {
    const CONTEXT: usize = 80;
    let (before, rest) = command.split_at_checked(span.start).unwrap_or(("", command));
    let before = before.rsplit('\n').next().unwrap_or_default();
    let before = measurable(&before[before.ceil_char_boundary(before.len().saturating_sub(CONTEXT))..]);
    let line = rest.lines().next().unwrap_or_default();
    let (part, after) = line.split_at(line.floor_char_boundary(span.len().min(2 * CONTEXT)));
    let part = measurable(part);

    let indent = " ".repeat(before.width());
    let carets = "^".repeat(part.width().max(1));
    format!("  {before}{part}{}\n  {indent}{carets}\n", text::clip(after, CONTEXT))
}

/// The text with a width that does not depend on the terminal.
fn measurable(text: &str) -> String {
    text::printable(text).replace('\t', " ")
}

fn source(entry: &LoadedRule) -> String {
    entry.path().map_or("built-in".into(), |path| path.display().to_string())
}

fn list(policy: &Policy) -> Report {
    let rows: Vec<_> = policy.rules.entries.iter().map(rule_row).collect();
    let rules: Vec<_> = policy.rules.entries.iter().map(rule_json).collect();
    Report::new(Success::PolicyList, json!({"rules": rules}), terminal::table(&rows))
}

fn rule_row(entry: &LoadedRule) -> [String; 4] {
    let verdict = if entry.verdict() == Verdict::Pass { "off".into() } else { entry.verdict().to_string() };
    let changed = match entry.changed_by() {
        Some(Origin::User) => ", changed by the user",
        Some(_) => ", changed by the project",
        None => "",
    };
    [entry.id().into(), verdict, entry.pack().into(), source(entry) + changed]
}

fn rule_json(entry: &LoadedRule) -> Value {
    json!({
        "id": entry.id(),
        "verdict": entry.verdict(),
        "pack": entry.pack(),
        "origin": entry.origin(),
        "source": source(entry),
        "changedBy": entry.changed_by(),
        "reason": entry.rule().reason,
    })
}

fn test(policy: &Policy, scene: &Scene) -> Report {
    let own: Vec<_> = policy.rules.entries.iter().filter(|entry| entry.origin() != Origin::BuiltIn).collect();
    let mut count = 0;
    let mut failures = Vec::new();
    for entry in &own {
        let examples = entry.examples();
        count += examples.matching.len() + examples.pass.len();
        for failure in policy.failed_examples(entry, scene) {
            failures.push(format!("{}: {}: {failure}", source(entry), entry.id()));
        }
    }
    let data = json!({"rules": own.len(), "examples": count, "failures": failures});
    if failures.is_empty() {
        return Report::new(
            Success::PolicyTestPassed,
            data,
            format!("All examples hold. Rules: {}. Examples: {count}.", own.len()),
        );
    }
    let error = Code::PolicyTestFailed.error(format!(
        "{} of {count} examples fail. `agent-ops policy check COMMAND` shows what is seen.",
        failures.len()
    ));
    Report::failed(error, data, failures.join("\n"))
}
