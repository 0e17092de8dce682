//! `init`, `update` and `uninstall`: show the plan, ask, apply.

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::common::Common;
use super::output::Report;
use super::{terminal, wizard};
use crate::config::{Config, LandingWay, Profile, Scope, WorktreeMode};
use crate::error::{Result, bail};
use crate::git::Repo;
use crate::harness::Harness;
use crate::history::History;
use crate::install::{self, Choices, FileChange, InstallPlan, LeftOut, Site};
use crate::outcome::Success;
use crate::text::{self, secrets};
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
    /// `all`, or a list of claude, codex, copilot, cursor, gemini, agy and opencode [default: those on PATH]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    harness: Vec<String>,
    /// May be repeated [default: guardrails, with the gate]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    profile: Vec<Profile>,
    /// A harness that reviews, or `none`; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    review_target: Vec<String>,
    /// Whether each session gets a worktree of its own [default: off]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    worktree: Option<WorktreeMode>,
    /// How proven work reaches its target; the last two turn worktrees on [default: merge]
    #[arg(long, value_name = "WAY", ignore_case = true)]
    landing: Option<LandingWay>,
    /// Send an agent back when it stops with unproven changes [default: on where no profile is named and a verifier is found]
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

/// How a command reports its plan.
#[derive(Clone, Copy)]
struct PlanWording {
    planned: Success,
    applied: Success,
    /// Whether the diff is shown only on request.
    is_brief: bool,
}

impl Install {
    pub(super) fn init(self, common: &Common) -> Result<Report> {
        let mut choices = self.choices()?;
        let mut scope = self.scope.unwrap_or(Scope::Project);
        let is_dialogue = !self.consent.yes && !common.json && terminal::can_ask();
        if is_dialogue && self.is_undecided(scope) {
            scope = wizard::ask(self.scope, &mut choices)?;
        }
        let wording =
            PlanWording { planned: Success::InitPlanned, applied: Success::InitApplied, is_brief: is_dialogue };
        self.install(&Site::new(scope)?, &choices, common, wording)
    }

    pub(super) fn update(self, common: &Common) -> Result<Report> {
        let Some(site) = existing(self.scope)?.filter(Site::is_installed) else {
            bail!(NotInstalled, "Nothing is installed here, so there is nothing to update. Run `agent-ops init`.");
        };
        let wording = PlanWording { planned: Success::UpdatePlanned, applied: Success::UpdateApplied, is_brief: false };
        self.install(&site, &Choices { replaces_harnesses: true, ..self.choices()? }, common, wording)
    }

    fn install(&self, site: &Site, choices: &Choices, common: &Common, wording: PlanWording) -> Result<Report> {
        let mut plan = install::plan_install(site, choices)?;
        plan.notes.extend(self.version_note());
        if let Some(unconfirmed) = show_and_ask(&plan, &self.consent, common, wording) {
            return Ok(unconfirmed);
        }
        let left_out = install::try_checks(&plan, &terminal::narrate)?;
        if !left_out.is_empty() {
            plan = install::plan_without(&left_out, &plan, site, choices)?;
            plan.notes.extend(self.version_note());
        }
        apply(&plan, &left_out, wording, &format!("Installed for {}.", plan.harnesses.join(", ")))
    }

    /// Someone who names the harnesses and the profiles knows the flags, and wants the defaults for the rest.
    fn is_undecided(&self, scope: Scope) -> bool {
        let knows_the_flags = !self.harness.is_empty() && !self.profile.is_empty();
        !knows_the_flags && !Site::new(scope).is_ok_and(|site| site.is_installed())
    }

    fn choices(&self) -> Result<Choices> {
        // Without a worktree, a session's work would be in the checkout with nobody asked.
        let needs_worktrees = self.landing.is_some_and(|way| way != LandingWay::Merge);
        Ok(Choices {
            harnesses: harnesses(&self.harness)?,
            profiles: self.profile.clone(),
            worktree: self.worktree.or(needs_worktrees.then_some(WorktreeMode::Auto)),
            landing: self.landing,
            completion_gate: self.completion_gate.map(|state| state == Toggle::On),
            office: self.office.map(|state| state == Toggle::On),
            reviewers: self.reviewers()?,
            personal_hooks: self.hook_target.map(|target| target == HookTarget::Personal),
            ..Choices::default()
        })
    }

    /// Without the flag nothing is chosen, while `none` chooses an empty list.
    fn reviewers(&self) -> Result<Option<Vec<&'static Harness>>> {
        if self.review_target.is_empty() {
            return Ok(None);
        }
        let mut names = self.review_target.clone();
        names.retain(|name| !name.eq_ignore_ascii_case("none"));
        let mut reviewers = harnesses(&names)?;
        if names.iter().any(|name| name.trim().eq_ignore_ascii_case("all")) {
            reviewers.retain(|harness| harness.can_review());
        }
        if let Some(unable) = reviewers.iter().find(|harness| !harness.can_review()) {
            bail!(Usage, "{} cannot review, because we cannot start it read-only. Name another target.", unable.name);
        }
        Ok(Some(reviewers))
    }

    fn version_note(&self) -> Option<String> {
        let other = self.target_version.as_ref().filter(|version| version.trim_start_matches('v') != VERSION)?;
        Some(format!("--target-version is {other}, but this binary is {VERSION} and installs only its own files."))
    }
}

impl Uninstall {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let site = match existing(self.scope)? {
            Some(site) => site,
            // With no manifest, entries of ours may still be left in the project's files.
            None => Site::new(Scope::Project)?,
        };
        let mut plan = install::plan_uninstall(&site, &harnesses(&self.harness)?)?;
        plan.notes.extend(kept_histories(&site));
        let wording =
            PlanWording { planned: Success::UninstallPlanned, applied: Success::UninstallApplied, is_brief: false };
        let report = match show_and_ask(&plan, &self.consent, common, wording) {
            Some(unconfirmed) => unconfirmed,
            None => apply(&plan, &[], wording, &self.done_message(&site))?,
        };
        if !self.consent.dry_run && !site.is_installed() {
            remove_caches(site)?;
        }
        Ok(report)
    }

    fn done_message(&self, site: &Site) -> String {
        let which = if self.harness.is_empty() { String::new() } else { format!(" for {}", self.harness.join(", ")) };
        format!("Uninstalled{which} from {}.", site.root.display())
    }
}

/// They may hold the only copy of something, so a person deletes them.
fn kept_histories(site: &Site) -> Vec<String> {
    let histories = match &site.repo {
        Some(repo) => Vec::from_iter(History::of(Some(repo), &Config::default()).ok().filter(History::exists)),
        None => History::all(),
    };
    let notes = histories.iter().map(|history| {
        let folder = text::quote_path(history.folder());
        let choice = if site.repo.is_some() { String::new() } else { format!(" --id {}", history.id()) };
        let command = format!("agent-ops history forget --all{choice}");
        format!("The history stays, in {folder} ({}). `{command}` deletes it.", text::size(history.size()))
    });
    notes.collect()
}

/// A user's installation keeps a state in each repository that it gates, and only the current one is known.
fn remove_caches(site: Site) -> Result<()> {
    let Some(repo) = site.repo.or_else(|| Repo::discover(&env::current_dir().ok()?)) else { return Ok(()) };
    let has_own_installation = repo.root().join(env::FOLDER).join(config::MANIFEST).exists();
    if has_own_installation { Ok(()) } else { upkeep::remove_caches(&repo) }
}

fn existing(scope: Option<Scope>) -> Result<Option<Site>> {
    match scope {
        Some(scope) => Site::new(scope).map(Some),
        None => Site::installed(),
    }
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

/// Returns the report that ends the command, unless the plan is to be applied.
fn show_and_ask(plan: &InstallPlan, consent: &Consent, common: &Common, wording: PlanWording) -> Option<Report> {
    let asks = !consent.yes && !consent.dry_run && !plan.changes.is_empty();
    if asks && wording.is_brief {
        terminal::show_plan(&describe_briefly(plan));
        match terminal::reply_to("\nApply this plan? [y/N, or d for the full diff]").as_str() {
            "y" | "yes" => return None,
            "d" | "diff" => terminal::show_plan(&describe(plan)),
            _ => return Some(Report::failed(terminal::declined(), data(plan, &[]), "")),
        }
    } else if !common.json && common.output.is_none() {
        terminal::show_plan(&describe(plan));
    } else if asks && terminal::can_ask() {
        terminal::narrate(&describe(plan));
    }
    if consent.dry_run {
        return Some(Report::new(wording.planned, data(plan, &[]), "\nThis was a dry run; nothing was written."));
    }
    if asks && let Err(error) = terminal::confirm("\nApply this plan?") {
        return Some(Report::failed(error, data(plan, &[]), ""));
    }
    None
}

/// `done` is what it says when the plan has changed something.
fn apply(plan: &InstallPlan, left_out: &[LeftOut], wording: PlanWording, done: &str) -> Result<Report> {
    install::apply(plan)?;
    let done = if plan.changes.is_empty() { "Nothing to change." } else { done };
    let unfit = terminal::section(
        "Left out of the config and of trust. Once one passes, add it under `verification.commands`:",
        &left_out.iter().map(describe_left_out).collect::<Vec<_>>(),
    );
    let next_steps = terminal::section("What is left for you to do:", &plan.next_steps);
    Ok(Report::new(wording.applied, data(plan, left_out), format!("\n{done}\n{unfit}{next_steps}")))
}

fn describe_left_out(LeftOut { id, command, fault, .. }: &LeftOut) -> String {
    let mut lines = vec![format!("{id} (`{command}`): {}", fault.summary)];
    lines.extend(text::tail(&fault.output, 8).lines().filter(|line| !line.is_empty()).map(str::to_owned));
    lines.join("\n    ")
}

/// The lines around ours are the user's, and may hold secrets.
fn diff(change: &FileChange) -> Option<String> {
    change.summary.is_none().then(|| secrets::redact(&change.diff()).into_owned())
}

fn summary(change: &FileChange) -> Option<String> {
    let indented = change.summary.as_ref()?.replace('\n', "\n  ");
    Some(format!("{} {}: {indented}", change.action(), change.name))
}

fn describe(plan: &InstallPlan) -> String {
    let mut text: String = plan.changes.iter().filter_map(diff).collect();
    let summaries: Vec<_> = plan.changes.iter().filter_map(summary).collect();
    text += &terminal::section("Also:", &summaries);
    text + &consequences(plan)
}

fn describe_briefly(plan: &InstallPlan) -> String {
    let files: Vec<_> = plan.changes.iter().map(|change| format!("{} {}", change.action(), change.name)).collect();
    let heading = format!("For {}, in {}:", plan.harnesses.join(", "), plan.root().display());
    terminal::section(&heading, &files) + &consequences(plan)
}

fn consequences(plan: &InstallPlan) -> String {
    let mut text = terminal::section("Applying this trusts the repository's commands:", &plan.commands);
    let checks: Vec<_> = plan.checks_to_try.iter().map(|check| check.id.to_string()).collect();
    text += &terminal::section("First these run once, in a copy of the checkout. One that fails is left out:", &checks);
    text += &terminal::section("Note:", &plan.notes);
    text
}

fn data(plan: &InstallPlan, left_out: &[LeftOut]) -> Value {
    json!({
        "harnesses": plan.harnesses,
        "changes": plan.changes.iter().map(change_data).collect::<Vec<_>>(),
        "commands": plan.commands,
        "checks": plan.checks_to_try.iter().map(|check| &check.id).collect::<Vec<_>>(),
        "leftOut": left_out,
        "notes": plan.notes,
        "nextSteps": plan.next_steps,
    })
}

fn change_data(change: &FileChange) -> Value {
    json!({"path": change.name, "action": change.action(), "diff": diff(change), "summary": change.summary})
}
