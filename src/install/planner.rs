//! Makes the plan for `init`, `update` and `uninstall`.

use super::choices::Choices;
use super::discover::{self, Discovery};
use super::managed::ManagedFile;
use super::needs::Needs;
use super::plan::InstallPlan;
use super::reconcile::{EditedBlocks, Reconciler};
use super::records::{Manifest, PersonalRecord, Records};
use super::site::Site;
use super::takeover::{self, ExistingInstallation};
use super::wanted::Wanted;
use super::{advice, formatting, instructions, machine_paths};
use crate::config::{self, Config, Layer, Layers};
use crate::error::{Result, bail};
use crate::harness::Harness;
use crate::harness::hooks::hooks;
use crate::installation::Installation;
use crate::text::json;
use crate::{fs, project, trust, worktree};

const TRUST_SUMMARY: &str = "trust in this repository's commands";

/// The harnesses of an installation.
pub(crate) fn installed_harnesses(site: &Site) -> Result<Vec<&'static Harness>> {
    Ok(takeover::existing_installation(site)?.records.manifest.harnesses())
}

/// Whether discovery proposes a verifier.
pub(crate) fn finds_a_verifier(site: &Site) -> bool {
    site.checkout().is_some_and(|checkout| !discover::discover(checkout).verifiers().is_empty())
}

/// For `init` and `update`.
pub(crate) fn plan_install(site: &Site, choices: &Choices) -> Result<InstallPlan> {
    let mut existing = takeover::existing_installation(site)?;
    let manifest = &mut existing.records.manifest;
    let harnesses = choices.harnesses(&manifest.harnesses());
    manifest.personal_hooks = choices.personal_hooks.unwrap_or(manifest.personal_hooks);
    let mut discovery = site.checkout().map(discover::discover).unwrap_or_default();

    let mut plan = InstallPlan::new(&site.root);
    let layers = plan_config(&mut plan, site, choices, &mut discovery, manifest)?;
    let config = layers.own_choices()?;
    require_loop_support(site, &harnesses, &config)?;
    require_hooks_enabled(site, &harnesses, &config)?;
    if config.hands_work_over() && !config.isolates() {
        bail!(
            Usage,
            "Approval and pull requests need worktrees, or agents would edit your checkout directly. Add `--worktree auto`, or \
             `--landing merge`."
        );
    }
    if let Some(repo) = &site.repo {
        plan.commands = trust::commands(&config);
        plan.private_record(&trust::path(repo)?, Some(trust::grant_text(repo, &config)), TRUST_SUMMARY)?;
    }

    let own_office_choice = layers.own_office_choice();
    let mut shared = layers.shared()?;
    if choices.overlooks_reviewers {
        shared.review_roles.clear();
    }
    if let Some(is_on) = own_office_choice.filter(|is_on| *is_on != shared.features.office.enabled) {
        let state = if is_on { "on" } else { "off" };
        plan.notes.push(format!("For you the Office stays {state}, because {} says so.", config::LOCAL_FILE));
    }
    plan_files(&mut plan, site, existing, &harnesses, &shared, EditedBlocks::Refuse)?;
    advice::add(&mut plan, site, &harnesses, &config, &discovery)?;
    Ok(plan)
}

/// Removes the given harnesses, or with none given, everything.
pub(crate) fn plan_uninstall(site: &Site, only: &[&'static Harness]) -> Result<InstallPlan> {
    let existing = takeover::existing_installation(site)?;
    let installed = existing.records.manifest.harnesses();
    let edited_blocks = EditedBlocks::LeaveToUser { as_written: instructions::files(site, &installed)? };
    let staying: Vec<_> = installed.into_iter().filter(|harness| !only.is_empty() && !only.contains(harness)).collect();

    let mut plan = InstallPlan::new(&site.root);
    if !staying.is_empty() {
        let config = Layers::read(site.project_dir())?.shared()?;
        plan_files(&mut plan, site, existing, &staying, &config, edited_blocks)?;
        return Ok(plan);
    }

    remove_config(&mut plan, site, &existing.records.manifest)?;
    keep_users_data(&mut plan, site);
    if let Some(repo) = &site.repo {
        plan.private_record(&trust::path(repo)?, None, TRUST_SUMMARY)?;
        keep_worktrees(&mut plan, site)?;
    }
    plan_files(&mut plan, site, existing, &[], &Config::default(), edited_blocks)?;
    if site.repo.is_some() && !plan.changes.is_empty() {
        plan.next_steps.push("If the installation was committed, commit its removal.".into());
    }
    Ok(plan)
}

/// Returns the layers as they will be once the plan is applied.
fn plan_config(
    plan: &mut InstallPlan,
    site: &Site,
    choices: &Choices,
    discovery: &mut Discovery,
    manifest: &mut Manifest,
) -> Result<Layers> {
    let path = site.dir.join(config::FILE);
    let before = fs::read_text(&path, fs::MIB)?;
    choices.narrow(discovery, before.as_deref());
    plan.checks_to_try.clone_from(&discovery.checks);
    let edited = choices.applied_to(&path, before.as_deref(), discovery)?;
    let after = formatting::laid_out_like(before.as_deref(), edited, &[]);

    let own = Some(Layer::parse(&path, &after)?);
    let layers = match site.project_dir() {
        Some(dir) => Layers { project: own, ..Layers::read(Some(dir))? },
        None => Layers { user: own, ..Layers::default() },
    };
    if !layers.merged()?.guards() && before.is_some() && Config::load(site.project_dir())?.guards() {
        plan.notes.push("`--profile` replaces the installed profiles, so this turns the guard off.".into());
    }
    manifest.track_config(before.as_deref(), &after);
    plan.change(&path, before, Some(after))?;
    Ok(layers)
}

fn require_loop_support(site: &Site, harnesses: &[&'static Harness], config: &Config) -> Result<()> {
    let can_loop = site.repo.is_some() && harnesses.iter().any(|harness| harness.goal_file.is_some());
    if config.loops() && !can_loop {
        let able = Harness::all().into_iter().filter(|harness| harness.goal_file.is_some());
        let ids: Vec<_> = able.map(|harness| harness.id).collect();
        bail!(
            Usage,
            "The loop profile needs project scope and one of {}. Choose those, or `--profile guardrails`.",
            ids.join(", ")
        );
    }
    Ok(())
}

fn require_hooks_enabled(site: &Site, harnesses: &[&'static Harness], config: &Config) -> Result<()> {
    for harness in harnesses.iter().filter(|harness| !hooks(harness, config).is_empty()) {
        if let Some(off) = harness.switched_off(site.checkout())?.iter().find(|off| off.refuses) {
            let name = &harness.name;
            bail!(
                HooksDisabled,
                "`{}` in {} switches off the hooks of {name}, so nothing was written. Remove that setting, or leave {name} out.",
                off.setting,
                off.file.display()
            );
        }
    }
    Ok(())
}

/// The config goes only while it is wholly as we wrote it.
fn remove_config(plan: &mut InstallPlan, site: &Site, manifest: &Manifest) -> Result<()> {
    let path = site.dir.join(config::FILE);
    match fs::read_text(&path, fs::MIB)? {
        Some(text) if manifest.wrote_config(&text) => plan.change(&path, Some(text), None)?,
        Some(_) => plan.keep(&path, "it is yours"),
        None => {}
    }
    Ok(())
}

fn keep_users_data(plan: &mut InstallPlan, site: &Site) {
    let state = site.repo.as_ref().map_or_else(|| site.dir.join("state"), project::state_dir);
    for (path, why) in [
        (site.dir.join(config::LOCAL_FILE), "it is yours, and our entry no longer keeps it out of git"),
        (site.dir.join("policies"), "these rules are yours"),
        (site.dir.join("out"), "it holds saved output"),
        (state, "it holds tasks, evidence and logs; delete it when you no longer need them"),
    ] {
        if path.exists() {
            plan.keep(&path, why);
        }
    }
}

/// Their folder goes only if it holds nothing but our `.gitignore`.
fn keep_worktrees(plan: &mut InstallPlan, site: &Site) -> Result<()> {
    let folder = site.root.join(worktree::FOLDER);
    let ignore_file = folder.join(".gitignore");
    let inside = fs::items_of(&folder);
    let worktrees: Vec<_> = inside.filter(|path| *path != ignore_file).collect();
    for worktree in &worktrees {
        plan.keep(
            worktree,
            "it and its branch may hold unmerged work; `git worktree remove` refuses if it has changes",
        );
    }
    if worktrees.is_empty() && ignore_file.exists() {
        let text = fs::read_text(&ignore_file, fs::MIB)?;
        if text.as_deref() == Some(fs::IGNORE_ALL) {
            plan.change(&ignore_file, text, None)?;
        }
    }
    Ok(())
}

/// Brings every managed file in line with the harnesses that are installed afterwards, and records the result.
fn plan_files(
    plan: &mut InstallPlan,
    site: &Site,
    existing: ExistingInstallation,
    harnesses: &[&'static Harness],
    config: &Config,
    edited_blocks: EditedBlocks,
) -> Result<()> {
    let ExistingInstallation { mut records, inherited, note } = existing;
    let needs = Needs::of(site.checkout(), config);
    let wanted = Wanted { site, harnesses, config, needs, personal_hooks: records.manifest.personal_hooks };
    let mut files = wanted.files(&PersonalRecord::of_other_installations(site)?)?;
    files.extend(inherited.into_iter().map(|file| file.wanted_for(harnesses)));
    reconcile_all(plan, site, &mut records, files, edited_blocks)?;

    plan.notes.extend(records.personal.notes_on_moved_homes()?);
    if site.linked_worktree().is_some() {
        let main = site.root.display();
        plan.notes.push(format!("These changes are to the main checkout, {main}, whose config rules every worktree."));
    }
    plan.notes.extend(note);

    plan.harnesses = harnesses.iter().map(|harness| harness.id.to_owned()).collect();
    records.manifest.harnesses.clone_from(&plan.harnesses);
    records.personal.update(site, harnesses, needs, plan.empty_folders())?;
    plan.kept_folders.clone_from(&records.personal.empty_folders);
    plan_records(plan, site, &records, config)
}

fn reconcile_all(
    plan: &mut InstallPlan,
    site: &Site,
    records: &mut Records,
    mut files: Vec<ManagedFile>,
    edited_blocks: EditedBlocks,
) -> Result<()> {
    let moved_paths = machine_paths::move_to_home(plan, site, &mut files)?;
    let mut reconciler = Reconciler { plan, records, site, edited_blocks };
    for file in &files {
        reconciler.file(file)?;
    }
    for moved in &moved_paths {
        reconciler.machine_paths(moved)?;
    }
    records.manifest.files.retain(|name, _| files.iter().any(|file| file.name == *name));
    Ok(())
}

fn plan_records(plan: &mut InstallPlan, site: &Site, records: &Records, config: &Config) -> Result<()> {
    let stays_installed = !records.manifest.harnesses.is_empty();
    let manifest = stays_installed.then(|| json::pretty(&records.manifest));
    plan.shared_record(&site.manifest_path(), manifest, "the record of what is installed")?;
    if let Some(repo) = &site.repo {
        let summary = "a note that keeps the guard on while the config is stashed";
        plan.private_record(&Installation::guard_marker(repo)?, config.guards().then(String::new), summary)?;
    }
    let personal = stays_installed.then(|| json::pretty(&records.personal));
    plan.private_record(&PersonalRecord::path(site)?, personal, "the record of your personal files")
}
