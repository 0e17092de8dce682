//! `policy check|list|test`

use std::ops::Range;

use clap::Subcommand;
use serde_json::json;

use super::output::Report;
use super::terminal;
use crate::config::{Config, Origin};
use crate::env;
use crate::error::{Code, Result};
use crate::git::Repo;
use crate::installation::Installation;
use crate::outcome::Success;
use crate::policy::{Entry, Finding, Policy, Scene, Verdict};
use crate::shell::{Action, Effect};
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
    pub(super) fn run(self) -> Result<Report> {
        let here = env::current_dir()?;
        let project = Installation::of_project(&here)?;
        let repo = project.as_ref().and_then(|project| project.repo.clone()).or_else(|| Repo::discover(&here));
        // Rules can be written and tried before `init`.
        let dir = project
            .as_ref()
            .map(|project| project.dir.clone())
            .or_else(|| repo.as_ref().map(|repo| repo.root().join(env::FOLDER)));
        let config = project.map_or_else(|| Config::load(None), |project| Ok(project.config))?;
        let policy = Policy::load(dir.as_deref(), &config.security_exceptions)?;
        let scene = Scene::new(&here, &env::home()?, repo);
        Ok(match self {
            Self::Check { command } => match &command[..] {
                [line] => check(&policy, &scene, line),
                words => {
                    check(&policy, &scene, &words.iter().map(|word| text::quote(word)).collect::<Vec<_>>().join(" "))
                }
            },
            Self::List => list(&policy),
            Self::Test => test(&policy, &scene),
        })
    }
}

fn check(policy: &Policy, scene: &Scene, command: &str) -> Report {
    let analysis = policy.analyse(command, scene);
    let judgement = policy.judge(&analysis, scene);
    let mut effects: Vec<String> = Vec::new();
    for effect in analysis
        .effects
        .iter()
        .filter(|effect| !matches!(effect.action, Action::Content { .. }))
        .take(1000)
        .map(describe)
    {
        if !effects.contains(&effect) {
            effects.push(effect);
        }
    }
    // Masked in place, so that spans still point at the right text.
    let masked = secrets::mask(command);
    let verdict = judgement.verdict();
    let mut text = format!("Verdict: {verdict}\n{}", terminal::section("Effects:", &effects));
    let mut matches = Vec::new();
    for finding @ Finding { entry, span, waiver, .. } in &judgement.findings {
        let (rule, waived) =
            (entry.rule(), waiver.map(|waiver| format!(", waived until {}", waiver.expires_at)).unwrap_or_default());
        text += &format!(
            "\n{} ({}{waived})\n{}  {}\n  {}\n",
            rule.id,
            entry.verdict(),
            underline(&masked, span),
            rule.reason,
            rule.alternative
        );
        matches.push(json!({
            "ruleId": rule.id,
            "verdict": finding.verdict(),
            "waived": waiver.is_some(),
            "reason": rule.reason,
            "alternative": rule.alternative,
            "span": span,
            "text": masked.get(span.clone()),
        }));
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

fn describe(effect: &Effect) -> String {
    let words = format!("{}{}", if effect.remote { "remotely: " } else { "" }, effect.action);
    text::clip(&secrets::redact(&words), 300).replace('\n', "\\n")
}

/// The line on which `span` starts, with carets beneath the span.
fn underline(command: &str, span: &Range<usize>) -> String {
    const CONTEXT: usize = 80;
    let (before, rest) = command.split_at_checked(span.start).unwrap_or(("", command));
    let before = before.rsplit('\n').next().unwrap_or_default();
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(CONTEXT))..];
    let line = rest.lines().next().unwrap_or_default();
    let (part, after) = line.split_at(line.floor_char_boundary(span.len().min(2 * CONTEXT)));
    let [before, part] = [before, part].map(|text| text::printable(text).replace('\t', " "));
    let [indent, length] = [&before, &part].map(|text| unicode_width::UnicodeWidthStr::width(text.as_str()));
    format!("  {before}{part}{}\n  {}{}\n", text::clip(after, CONTEXT), " ".repeat(indent), "^".repeat(length.max(1)))
}

fn source(entry: &Entry) -> String {
    entry.path().map_or("built-in".into(), |path| path.display().to_string())
}

fn list(policy: &Policy) -> Report {
    let (mut rows, mut rules) = (Vec::new(), Vec::new());
    for entry in &policy.rules.entries {
        let verdict = if entry.verdict() == Verdict::Pass { "off".into() } else { entry.verdict().to_string() };
        let changed = match entry.changed_by() {
            Some(Origin::User) => ", changed by the user",
            Some(_) => ", changed by the project",
            None => "",
        };
        rows.push([entry.id().into(), verdict, entry.pack().into(), source(entry) + changed]);
        rules.push(json!({
            "id": entry.id(),
            "verdict": entry.verdict(),
            "pack": entry.pack(),
            "origin": entry.origin(),
            "source": source(entry),
            "changedBy": entry.changed_by(),
            "reason": entry.rule().reason,
        }));
    }
    Report::new(Success::PolicyList, json!({"rules": rules}), terminal::table(&rows))
}

fn test(policy: &Policy, scene: &Scene) -> Report {
    let own: Vec<_> = policy.rules.entries.iter().filter(|entry| entry.origin() != Origin::BuiltIn).collect();
    let (mut count, mut failures) = (0, Vec::new());
    for entry in &own {
        let examples = entry.examples();
        count += examples.matching.len() + examples.pass.len();
        failures.extend(
            policy
                .failed_examples(entry, scene)
                .into_iter()
                .map(|failure| format!("{}: {}: {failure}", source(entry), entry.id())),
        );
    }
    let data = json!({"rules": own.len(), "examples": count, "failures": failures});
    if failures.is_empty() {
        return Report::new(Success::PolicyTestPassed, data, format!("{count} examples of {} rules hold.", own.len()));
    }
    let error = Code::PolicyTestFailed.error(format!(
        "{} of {count} examples fail. `agent-ops policy check COMMAND` shows what is seen.",
        failures.len()
    ));
    Report::failed(error, data, failures.join("\n"))
}
