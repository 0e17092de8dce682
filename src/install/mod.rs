//! Plans an installation, an update or a removal, and applies the plan as one transaction.
//!
//! All three are the same reconciliation: for each file that we could ever manage, take out what
//! is ours and no longer wanted, and put in what is missing. Uninstalling wants nothing.

mod advice;
mod block;
mod choices;
mod discover;
mod formatting;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod instructions;
mod json_edit;
mod legacy;
mod plan;
mod portable;
mod reconcile;
mod records;
mod render;
mod settings;
mod site;
mod transaction;

pub(crate) use self::choices::Choices;
pub(crate) use self::plan::{Change, Plan};
use self::reconcile::Reconciler;
#[cfg(test)]
pub(crate) use self::records::Manifest;
use self::records::{Personal, Records};
use self::render::{Managed, Needs, Wanted};
pub(crate) use self::site::Site;
pub(crate) use self::transaction::{apply, recover};
use crate::config::{self, Config, Layer, Layers};
use crate::error::{Result, bail};
use crate::harness::Harness;
pub(crate) use crate::harness::hooks::{Hook, hooks};
use crate::installation::Installation;
use crate::text::json;
use crate::{fs, project, trust, worktree};

const TRUST_SUMMARY: &str = "trust in this repository's commands";

/// `init` and `update`.
pub(crate) fn install(site: &Site, choices: &Choices) -> Result<Plan> {
    let (mut records, mut plan) = (Records::load(site)?, Plan::new(&site.root));
    let harnesses = choices.harnesses(&records.manifest.harnesses());
    records.manifest.personal_hooks = choices.personal_hooks.unwrap_or(records.manifest.personal_hooks);

    let path = site.dir.join(config::FILE);
    let before = fs::read_text(&path, fs::MIB)?;
    let found = site.checkout().map(discover::discover).unwrap_or_default();
    let after = choices.applied_to(&path, before.as_deref(), &found)?;
    let after = formatting::laid_out_like(before.as_deref(), after, &[]);
    let layers = layers(site, Layer::parse(&path, &after)?)?;
    let config = layers.own_choices()?;
    check(site, &harnesses, &config)?;
    if !config.guards()
        && before.is_some()
        && Config::load(site.repo.as_ref().map(|_| site.dir.as_path()))?.guards()
        && !layers.merged()?.guards()
    {
        plan.notes.push("`--profile` replaces the installed profiles, so this turns the guard off.".into());
    }
    records.manifest.track_config(before.as_deref(), &after);
    plan.change(&path, before, Some(after))?;

    if let Some(repo) = &site.repo {
        plan.commands = trust::commands(&config);
        plan.write_private(&trust::path(repo)?, Some(trust::grant_text(repo, &config)), TRUST_SUMMARY)?;
    }
    let (own_choice, shared) = (layers.own_office_choice(), layers.shared()?);
    if let Some(is_on) = own_choice.filter(|is_on| *is_on != shared.features.office.enabled) {
        let state = if is_on { "on" } else { "off" };
        plan.notes.push(format!("For you the Office stays {state}, because {} says so.", config::LOCAL_FILE));
    }
    let mut plan = reconcile(site, records, &harnesses, &shared, None, plan)?;
    advice::add(&mut plan, site, &harnesses, &config, &found)?;
    Ok(plan)
}

/// Removes the given harnesses, or with none given, everything.
pub(crate) fn uninstall(site: &Site, only: &[&'static Harness]) -> Result<Plan> {
    let (records, mut plan) = (Records::load(site)?, Plan::new(&site.root));
    let written = Some(instructions::files(site, &records.manifest.harnesses())?);
    let mut staying = records.manifest.harnesses();
    staying.retain(|harness| !only.is_empty() && !only.contains(harness));
    if !staying.is_empty() {
        let config = Layers::read(site.repo.as_ref().map(|_| site.dir.as_path()))?.shared()?;
        return reconcile(site, records, &staying, &config, written, plan);
    }

    let path = site.dir.join(config::FILE);
    match fs::read_text(&path, fs::MIB)? {
        Some(text) if records.manifest.wrote_config(&text) => plan.change(&path, Some(text), None)?,
        Some(_) => plan.keep(&path, "it is yours"),
        None => {}
    }
    let state = site.repo.as_ref().map_or_else(|| site.dir.join("state"), project::state_dir);
    let kept = [
        (site.dir.join(config::LOCAL_FILE), "it is yours, and our entry no longer keeps it out of git"),
        (site.dir.join("policies"), "these rules are yours"),
        (site.dir.join("out"), "it holds saved output"),
        (state, "it holds tasks, evidence and logs; delete it when you no longer need them"),
    ];
    kept.iter().filter(|(path, _)| path.exists()).for_each(|(path, why)| plan.keep(path, why));
    if let Some(repo) = &site.repo {
        plan.write_private(&trust::path(repo)?, None, TRUST_SUMMARY)?;
        leave_worktrees(site, &mut plan)?;
    }
    let mut plan = reconcile(site, records, &[], &Config::default(), written, plan)?;
    if site.repo.is_some() && !plan.changes.is_empty() {
        plan.next_steps.push("If the installation was committed, commit its removal.".into());
    }
    Ok(plan)
}

/// The harnesses of an installation.
pub(crate) fn installed_harnesses(site: &Site) -> Result<Vec<&'static Harness>> {
    Ok(Records::load(site)?.manifest.harnesses())
}

/// The layers with the site's own replaced by one that need not be on disk yet.
fn layers(site: &Site, own: Layer) -> Result<Layers> {
    Ok(match site.repo {
        Some(_) => Layers { project: Some(own), ..Layers::read(Some(&site.dir))? },
        None => Layers { user: Some(own), ..Layers::default() },
    })
}

/// Refuses choices that could not work.
fn check(site: &Site, harnesses: &[&'static Harness], config: &Config) -> Result<()> {
    if config.loops() && (site.repo.is_none() || harnesses.iter().all(|harness| harness.goal_file.is_none())) {
        let able: Vec<_> = Harness::all()
            .into_iter()
            .filter(|harness| harness.goal_file.is_some())
            .map(|harness| harness.id)
            .collect();
        bail!(
            Usage,
            "The loop profile needs project scope and one of {}. Choose those, or `--profile guardrails`.",
            able.join(", ")
        );
    }
    for harness in harnesses.iter().filter(|harness| !hooks(harness, config).is_empty()) {
        if let Some(off) = harness.switched_off(site.checkout())?.iter().find(|off| off.refuses) {
            let (name, file) = (&harness.name, off.file.display());
            bail!(
                HooksDisabled,
                "`{}` in {file} switches off the hooks of {name}, so nothing was written. Remove that setting, or leave {name} out.",
                off.setting
            );
        }
    }
    Ok(())
}

fn leave_worktrees(site: &Site, plan: &mut Plan) -> Result<()> {
    let folder = site.root.join(worktree::FOLDER);
    let (ignore, worktrees): (Vec<_>, Vec<_>) =
        folder.read_dir().into_iter().flatten().flatten().partition(|item| item.file_name() == ".gitignore");
    for worktree in &worktrees {
        plan.keep(
            &worktree.path(),
            "it and its branch may hold unmerged work; `git worktree remove` refuses if it has changes",
        );
    }
    if let ([ignore], []) = (&ignore[..], &worktrees[..])
        && fs::read_text(&ignore.path(), fs::MIB)?.as_deref() == Some(fs::IGNORE_ALL)
    {
        plan.change(&ignore.path(), Some(fs::IGNORE_ALL.into()), None)?;
    }
    Ok(())
}

fn reconcile(
    site: &Site,
    mut records: Records,
    harnesses: &[&'static Harness],
    config: &Config,
    leaving: Option<Vec<Managed>>,
    mut plan: Plan,
) -> Result<Plan> {
    let needs = Needs::of(site, config);
    let wanted = Wanted { site, harnesses, config, needs, personal_hooks: records.manifest.personal_hooks };
    let mut files = wanted.files(&Personal::others(site)?)?;
    files.extend(legacy::files(site, !harnesses.is_empty()));
    let machine_paths = portable::move_machine_paths(site, &mut files, &mut plan)?;
    let mut reconciler =
        Reconciler { plan: &mut plan, records: &mut records, in_project: site.repo.is_some(), leaving };
    files.iter().try_for_each(|file| reconciler.file(file))?;
    machine_paths.iter().try_for_each(|file| reconciler.strings_only(file))?;
    records.manifest.files.retain(|name, _| files.iter().any(|file| file.name == *name));

    let Records { mut manifest, mut personal, taken_over } = records;
    plan.notes.extend(personal.moved_homes()?);
    if site.repo.as_ref().is_some_and(|repo| repo.checkout != site.root) {
        plan.notes.push(format!(
            "These changes are to the main checkout, {}, whose config rules every worktree.",
            site.root.display()
        ));
    }
    if taken_over {
        plan.notes.push(legacy::NOTE.into());
    }
    plan.harnesses = harnesses.iter().map(|harness| harness.id.to_owned()).collect();
    manifest.harnesses.clone_from(&plan.harnesses);
    personal.describe(site, needs, &plan)?;
    plan.kept_folders.clone_from(&personal.empty_folders);
    let installed = !harnesses.is_empty();
    plan.record(
        &site.dir.join(config::MANIFEST),
        installed.then(|| json::pretty(&manifest)),
        "the record of what is installed",
        None,
    )?;
    if let Some(repo) = &site.repo {
        let summary = "a note that keeps the guard on while the config is stashed";
        plan.write_private(&Installation::guard_marker(repo)?, config.guards().then(String::new), summary)?;
    }
    plan.write_private(
        &Personal::path(site)?,
        installed.then(|| json::pretty(&personal)),
        "the record of your personal files",
    )?;
    Ok(plan)
}
