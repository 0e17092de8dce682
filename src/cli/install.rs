//! `init`, `update` and `uninstall`: show the plan, ask, apply.

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::output::Report;
use super::{Common, terminal, wizard};
use crate::config::{Profile, Scope, WorktreeMode};
use crate::error::{Result, bail};
use crate::git::Repo;
use crate::harness::Harness;
use crate::install::{self, Change, Choices, Plan, Site};
use crate::outcome::Success;
use crate::text::secrets;
use crate::{config, env, upkeep};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Toggle {
    On,
    Off,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum HookTarget {
    #[value(name = "claude=claude-settings")]
    Shared,
    #[value(name = "claude=project-local")]
    Personal,
}

#[derive(Args, Default)]
struct Consent {
    /// Show the plan and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Apply the plan without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(Args, Default)]
pub(super) struct Install {
    /// [default: project; for `update`, what is installed]
    #[arg(long, ignore_case = true)]
    scope: Option<Scope>,
    /// `all`, or a list of claude, codex, gemini, agy and opencode [default: those on PATH]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    harness: Vec<String>,
    /// May be repeated [default: guardrails]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    profile: Vec<Profile>,
    /// A harness that reviews, or `none`; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    review_target: Vec<String>,
    /// Whether each session gets a worktree of its own [default: off]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    worktree: Option<WorktreeMode>,
    /// Send an agent back when it stops with unproven changes [default: off]
    #[arg(long, value_name = "STATE", num_args = 0..=1, default_missing_value = "on", ignore_case = true)]
    completion_gate: Option<Toggle>,
    /// The live view [default: off]
    #[arg(long, value_name = "STATE", ignore_case = true)]
    office: Option<Toggle>,
    /// Whether Claude Code's hooks go in the shared settings too, or only in your personal ones
    #[arg(long, value_name = "TARGET", ignore_case = true)]
    hook_target: Option<HookTarget>,
    /// Accepted for scripts written for the npm tool; a binary installs only its own version
    #[arg(long, value_name = "VERSION", hide = true)]
    target_version: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Args)]
pub(super) struct Uninstall {
    /// [default: what is installed, the project's first]
    #[arg(long, ignore_case = true)]
    scope: Option<Scope>,
    /// Remove only these, and keep what the others need
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    harness: Vec<String>,
    #[command(flatten)]
    consent: Consent,
}

impl Install {
    fn choices(&self) -> Result<Choices> {
        let named: Vec<_> =
            self.review_target.iter().filter(|name| !name.eq_ignore_ascii_case("none")).cloned().collect();
        Ok(Choices {
            harnesses: harnesses(&self.harness)?,
            profiles: self.profile.clone(),
            worktree: self.worktree,
            completion_gate: self.completion_gate.map(|state| state == Toggle::On),
            office: self.office.map(|state| state == Toggle::On),
            reviewers: (!self.review_target.is_empty()).then(|| harnesses(&named)).transpose()?,
            personal_hooks: self.hook_target.map(|target| target == HookTarget::Personal),
            ..Choices::default()
        })
    }

    pub(super) fn init(self, common: &Common) -> Result<Report> {
        let (mut choices, mut scope) = (self.choices()?, self.scope.unwrap_or(Scope::Project));
        // Someone who names the harnesses and the profiles knows the flags, and wants the defaults for the rest.
        let undecided = (self.harness.is_empty() || self.profile.is_empty())
            && !Site::new(scope).is_ok_and(|site| site.is_installed());
        if undecided && !self.consent.yes && !common.json && terminal::can_ask() {
            scope = wizard::ask(self.scope, &mut choices)?;
        }
        self.carry_out(&Site::new(scope)?, &choices, common, [Success::InitPlanned, Success::InitApplied])
    }

    pub(super) fn update(self, common: &Common) -> Result<Report> {
        let Some(site) = existing(self.scope)?.filter(Site::is_installed) else {
            bail!(NotInstalled, "Nothing is installed here, so there is nothing to update. Run `agent-ops init`.");
        };
        self.carry_out(
            &site,
            &Choices { replaces_harnesses: true, ..self.choices()? },
            common,
            [Success::UpdatePlanned, Success::UpdateApplied],
        )
    }

    fn carry_out(&self, site: &Site, choices: &Choices, common: &Common, codes: [Success; 2]) -> Result<Report> {
        let mut plan = install::install(site, choices)?;
        if let Some(other) = self.target_version.as_ref().filter(|version| version.trim_start_matches('v') != VERSION) {
            plan.notes.push(format!(
                "--target-version is {other}, but this binary is {VERSION} and installs only its own files."
            ));
        }
        carry_out(&plan, &self.consent, common, codes, &format!("Installed for {}.", plan.harnesses.join(", ")))
    }
}

impl Uninstall {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        // With no manifest, entries of ours may still be left in the project's files.
        let site = existing(self.scope)?.map_or_else(|| Site::new(Scope::Project), Ok)?;
        let plan = install::uninstall(&site, &harnesses(&self.harness)?)?;
        let done = format!("Uninstalled from {}.", site.root.display());
        let report =
            carry_out(&plan, &self.consent, common, [Success::UninstallPlanned, Success::UninstallApplied], &done)?;
        if !self.consent.dry_run && !site.is_installed() {
            // A user's installation keeps a state in each repository that it gates, and only this one is known.
            let repo = site.repo.or_else(|| Repo::discover(&env::current_dir().ok()?));
            let is_still_used = |repo: &Repo| repo.root().join(env::FOLDER).join(config::MANIFEST).exists();
            repo.filter(|repo| !is_still_used(repo)).map_or(Ok(()), |repo| upkeep::remove_caches(&repo))?;
        }
        Ok(report)
    }
}

fn existing(scope: Option<Scope>) -> Result<Option<Site>> {
    scope.map_or_else(Site::installed, |scope| Site::new(scope).map(Some))
}

fn harnesses(names: &[String]) -> Result<Vec<&'static Harness>> {
    let mut chosen = Vec::new();
    for name in names.iter().map(|name| name.trim().to_lowercase()) {
        match Harness::find(&name) {
            Some(harness) => chosen.push(harness),
            // The npm tool's word for its first two.
            None if name == "both" => chosen.extend(["claude", "codex"].into_iter().filter_map(Harness::find)),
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
    [planned, applied]: [Success; 2],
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
