//! `init` and `uninstall`: show the plan, ask, apply.

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::output::Report;
use super::{Common, terminal};
use crate::config::{Profile, WorktreeMode};
use crate::error::{Code, Result, bail};
use crate::harness::Harness;
use crate::install::{self, Change, Choices, Plan};
use crate::project;
use crate::text::secrets;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Toggle {
    On,
    Off,
}

#[derive(Args)]
struct Consent {
    /// Show the plan and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Apply the plan without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(Args)]
#[command(
    after_help = "Example: agent-ops init --harness claude,codex --profile guardrails --worktree auto --completion-gate"
)]
pub(super) struct Init {
    /// `all`, or a list such as claude,codex [default: those on PATH]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    harness: Vec<String>,
    /// May be repeated [default: guardrails]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    profile: Vec<Profile>,
    /// Whether each session gets a worktree of its own [default: off]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    worktree: Option<WorktreeMode>,
    /// Send an agent back when it stops with unproven changes [default: off]
    #[arg(long, value_name = "STATE", num_args = 0..=1, default_missing_value = "on", ignore_case = true)]
    completion_gate: Option<Toggle>,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Args)]
#[command(after_help = "Example: agent-ops uninstall --harness codex --dry-run")]
pub(super) struct Uninstall {
    /// Remove only these, and keep what the others need
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    harness: Vec<String>,
    #[command(flatten)]
    consent: Consent,
}

impl Init {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let choices = Choices {
            harnesses: harnesses(&self.harness)?,
            profiles: self.profile,
            worktree: self.worktree,
            completion_gate: self.completion_gate.map(|state| state == Toggle::On),
        };
        let plan = install::init(&project::current_repo()?, &choices)?;
        let done = format!("Installed for {}.", plan.harnesses.join(", "));
        carry_out(&plan, &self.consent, common, [Code::InitPlanned, Code::InitApplied], &done)
    }
}

impl Uninstall {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let plan = install::uninstall(&project::current_repo()?, &harnesses(&self.harness)?)?;
        carry_out(&plan, &self.consent, common, [Code::UninstallPlanned, Code::UninstallApplied], "Uninstalled.")
    }
}

fn harnesses(names: &[String]) -> Result<Vec<&'static Harness>> {
    let mut chosen = Vec::new();
    for name in names.iter().map(|name| name.trim().to_lowercase()) {
        match Harness::find(&name) {
            Some(harness) => chosen.push(harness),
            None if name == "all" => chosen.extend(Harness::all()),
            None => {
                let known: Vec<_> = Harness::all().iter().map(|harness| harness.id).collect();
                bail!(Usage, "`{name}` is no harness. Use `all`, or any of {}.", known.join(", "));
            }
        }
    }
    Ok(chosen)
}

fn carry_out(
    plan: &Plan,
    consent: &Consent,
    common: &Common,
    [planned, applied]: [Code; 2],
    done: &str,
) -> Result<Report> {
    let asks = !consent.yes && !consent.dry_run && !plan.changes.is_empty();
    if !common.json && common.output.is_none() {
        terminal::show_plan(&describe(plan));
    } else if asks && terminal::can_ask() {
        terminal::narrate(&describe(plan));
    }
    if consent.dry_run {
        return Ok(Report::new(planned, data(plan), "\nThis was a dry run; nothing was written."));
    }
    if asks && let Err(error) = terminal::confirm("\nApply this plan?") {
        return Ok(Report::failed(error, data(plan), ""));
    }
    install::apply(plan)?;
    let done = if plan.changes.is_empty() { "Nothing to change." } else { done };
    Ok(Report::new(
        applied,
        data(plan),
        format!("\n{done}\n{}", terminal::section("What is left for you to do:", &plan.next_steps)),
    ))
}

/// The lines around ours are the user's, and may hold secrets.
fn diff(change: &Change) -> Option<String> {
    change.summary.is_none().then(|| secrets::redact(&change.diff()).into_owned())
}

fn describe(plan: &Plan) -> String {
    let diffs: String = plan.changes.iter().filter_map(diff).collect();
    let summary = |change: &Change| {
        Some(format!("{} {}: {}", change.action(), change.name, change.summary.as_ref()?.replace('\n', "\n  ")))
    };
    let others: Vec<_> = plan.changes.iter().filter_map(summary).collect();
    let sections = [
        ("Also:", &others),
        ("Applying this trusts the repository's commands:", &plan.commands),
        ("Note:", &plan.notes),
    ];
    sections.into_iter().fold(diffs, |text, (heading, items)| text + &terminal::section(heading, items))
}

fn data(plan: &Plan) -> Value {
    let change = |change: &Change| json!({"path": change.name, "action": change.action(), "diff": diff(change), "summary": change.summary});
    json!({
        "harnesses": plan.harnesses,
        "changes": plan.changes.iter().map(change).collect::<Vec<_>>(),
        "commands": plan.commands,
        "notes": plan.notes,
        "nextSteps": plan.next_steps,
    })
}
