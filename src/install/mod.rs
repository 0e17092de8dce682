//! Plans an installation or its removal, and applies the plan as one transaction.
//!
//! Every operation is the same reconciliation: for each file that we could ever manage, take out
//! what is ours and no longer wanted, and put in what is missing. Uninstalling wants nothing.

mod block;
mod choices;
mod discover;
mod json_edit;
mod plan;
mod reconcile;
mod records;
mod render;
mod settings;
mod transaction;

pub use self::choices::Choices;
pub use self::plan::{Change, Plan};
use self::reconcile::Reconciler;
pub use self::records::Manifest;
use self::records::{Personal, Records};
pub use self::transaction::{apply, recover};
use crate::config::{self, Config, Layer};
use crate::env::{self, FOLDER};
use crate::error::Result;
use crate::fs;
use crate::git::Repo;
use crate::harness::Harness;
use crate::project::{self, MANIFEST};
use crate::text::json;
use crate::trust;

pub fn init(repo: &Repo, choices: &Choices) -> Result<Plan> {
    let (dir, mut records) = (repo.root().join(FOLDER), Records::load(repo)?);
    let mut plan = Plan::new(repo.root());
    let harnesses = choices.harnesses_beside(&records.manifest.harnesses);

    let config_path = dir.join(config::FILE);
    let before = fs::read_text(&config_path, fs::MIB)?;
    let after = match &before {
        Some(text) => choices.applied_to(&config_path, text)?,
        None => choices.new_config(&discover::discover(repo.root(), &mut plan.notes)),
    };
    let config = Config::layered(Some(Layer::parse(&config_path, &after)?), Some(&dir))?;
    records.manifest.track_config(before.as_deref(), &after);
    plan.change(&config_path, before, Some(after))?;

    plan.commands = trust::commands(&config);
    plan.write_private(
        &trust::path(repo)?,
        Some(trust::grant_text(repo, &config)),
        "trust in this repository's commands",
    )?;
    plan.next_steps = next_steps(&harnesses, &config);
    reconcile(repo, records, &harnesses, &config, plan)
}

/// Removes the given harnesses, or with none given, everything.
pub fn uninstall(repo: &Repo, only: &[&'static Harness]) -> Result<Plan> {
    let (dir, records) = (repo.root().join(FOLDER), Records::load(repo)?);
    let mut plan = Plan::new(repo.root());
    let installed = records.manifest.harnesses.iter().filter_map(|id| Harness::find(id));
    let staying: Vec<_> =
        installed.filter(|harness| !only.is_empty() && only.iter().all(|removed| removed.id != harness.id)).collect();
    if !staying.is_empty() {
        return reconcile(repo, records, &staying, &Config::load(Some(&dir))?, plan);
    }

    let config_path = dir.join(config::FILE);
    match fs::read_text(&config_path, fs::MIB)? {
        Some(text) if records.manifest.wrote_config(&text) => plan.change(&config_path, Some(text), None)?,
        Some(_) => plan.keep(&config_path, "it holds your edits"),
        None => {}
    }
    let kept = [
        (dir.join(config::LOCAL_FILE), "it is yours"),
        (dir.join("policies"), "these rules are yours"),
        (dir.join("out"), "it holds saved output"),
        (project::state_dir(repo), "it holds tasks, evidence and logs; delete it when you no longer need them"),
    ];
    let worktrees = repo.root().join(".worktrees");
    match worktrees.read_dir().map(Iterator::count) {
        Ok(1) if fs::read_text(&worktrees.join(".gitignore"), fs::MIB)?.as_deref() == Some(fs::IGNORE_ALL) => {
            plan.change(&worktrees.join(".gitignore"), Some(fs::IGNORE_ALL.into()), None)?;
        }
        Ok(1..) => plan.keep(&worktrees, "worktrees there may hold unmerged work; `git worktree list` shows them"),
        _ => {}
    }
    kept.iter().filter(|(path, _)| path.exists()).for_each(|(path, why)| plan.keep(path, why));
    plan.write_private(&trust::path(repo)?, None, "trust in this repository's commands")?;
    reconcile(repo, records, &[], &Config::default(), plan)
}

fn reconcile(
    repo: &Repo,
    mut records: Records,
    harnesses: &[&'static Harness],
    config: &Config,
    mut plan: Plan,
) -> Result<Plan> {
    let wanted = render::wanted(repo, harnesses, config, &Personal::others(repo)?)?;
    let mut reconciler = Reconciler { plan: &mut plan, records: &mut records };
    wanted.iter().try_for_each(|file| reconciler.file(file))?;

    let Records { mut manifest, mut personal } = records;
    manifest.harnesses = harnesses.iter().map(|harness| harness.id.to_owned()).collect();
    personal.describe(repo, &manifest.harnesses, config, &plan);
    plan.kept_folders.clone_from(&personal.empty_folders);
    let installed = !harnesses.is_empty();
    let manifest_path = repo.root().join(FOLDER).join(MANIFEST);
    let before = fs::read_text(&manifest_path, fs::MIB)?;
    // A checkout may have turned its line endings into CRLF.
    if before.as_deref().and_then(|text| json::parse(text).ok()) != installed.then(|| json::value(&manifest)) {
        plan.change(&manifest_path, before, installed.then(|| json::pretty(&manifest)))?;
        plan.summarise_last("the record of what is installed");
    }
    plan.write_private(
        &Personal::path(repo)?,
        installed.then(|| json::pretty(&personal)),
        "the record of your personal files",
    )?;
    plan.harnesses = manifest.harnesses;
    Ok(plan)
}

fn next_steps(harnesses: &[&'static Harness], config: &Config) -> Vec<String> {
    let hooked = config.guards() || config.gates() || config.isolates();
    let mut steps = Vec::new();
    if env::find_program("agent-ops").is_none() {
        steps.push("Put agent-ops on PATH. Until then the hooks do nothing.".to_owned());
    }
    if config.verification.commands.is_empty() {
        steps.push(
            "Add a verifier under `verification.commands` in .agent-ops/config.json, then run `agent-ops trust grant`."
                .to_owned(),
        );
    }
    steps.extend(harnesses.iter().filter(|_| hooked).flat_map(|harness| harness.next_steps.iter().cloned()));
    steps.push(
        "Commit the new files. Teammates run `agent-ops init` once, for their own trust and permissions.".to_owned(),
    );
    steps
}
