//! Runs `worktree.setup`: in a new worktree, and again when a file that a step reads has changed.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::git_hooks::{self, PostCheckout};
use super::{inputs, shared_hooks};
use crate::config::SetupCommand;
use crate::error::{Code, Result, bail};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo, worktree_record};
use crate::model::{CommitId, Worktree};
use crate::project::Project;
use crate::text::json;
use crate::trust::Trust;
use crate::worktree::access::lock_worktree;
use crate::worktree::preconditions::{require_folder, require_writable_git};
use crate::{ignored, trust, verify};

/// In the worktree's git directory.
const LAST_RUN: &str = "agent-ops-setup.json";
/// Beside it, while the worktree waits for trust.
const SKIPPED: &str = "agent-ops-setup-skipped";

#[derive(Serialize, Deserialize)]
struct LastRun {
    commit: CommitId,
    /// Their command lines.
    steps: Vec<String>,
}

fn require_trust(project: &Project) -> Result<()> {
    if project.config.worktree.setup.is_empty() {
        return Ok(());
    }
    trust::require(&project.repo, &project.config, Code::WorktreeSetupUntrusted)
}

fn lacks_trust(project: &Project) -> Result<bool> {
    let has_commands = !trust::commands(&project.config).is_empty();
    Ok(has_commands && trust::status(&project.repo, &project.config)? != Trust::Trusted)
}

/// Sets up a worktree that was made without trust, if a person has granted that since.
pub(crate) fn set_up_if_skipped(project: &Project, checkout: &Path, progress: &dyn Fn(&str)) -> Result<()> {
    let is_skipped = Repo::at(checkout).is_some_and(|repo| repo.git_dir.join(SKIPPED).exists());
    let Some(worktree) = worktree_record::at(checkout).filter(|_| is_skipped) else { return Ok(()) };
    if lacks_trust(project)? {
        return Ok(());
    }
    let name = &worktree.name;
    if require_writable_git(project).is_err() {
        bail!(
            SandboxBlocked,
            "The worktree's setup has not run yet. Run `agent-ops worktree add {name}` in the main checkout."
        );
    }
    let _lock = lock_worktree(project, name, progress)?;
    run_first(project, &worktree, progress).map(drop)
}

/// Also runs the `post-checkout` hook, and returns its fault. As in git, that does not undo the checkout.
///
/// Without trust it runs nothing, and returns a warning if that leaves something undone.
pub(crate) fn run_first(project: &Project, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<Option<String>> {
    let repo = require_folder(project, worktree)?;
    let skipped = repo.git_dir.join(SKIPPED);
    if lacks_trust(project)? {
        fs::write(&skipped, b"", Mode::Shared)?;
        let warning = "Its setup did not run, because this repository's commands are not trusted. A person can run `agent-ops trust grant`.";
        return Ok((!project.config.worktree.setup.is_empty()).then(|| warning.into()));
    }
    git_hooks::provide(project, &repo)?;
    let steps: Vec<_> = project.config.worktree.setup.iter().collect();
    let hook = PostCheckout::find(&repo)?;
    let mut fault = None;
    if hook.is_some() || !steps.is_empty() {
        shared_hooks::remember(project)?;
        ignored::noting_setup(&repo, || {
            // Either may need the other, so a hook that fails gets a second try.
            if let Some(hook) = &hook {
                fault = hook.run(&repo, worktree.slot)?;
            }
            run(&steps, worktree, progress)?;
            if let Some(hook) = &hook
                && fault.is_some()
                && !steps.is_empty()
            {
                fault = hook.run(&repo, worktree.slot)?;
            }
            Ok(())
        })?;
    }
    note(project, &repo, &Git::at(&worktree.path).head()?)?;
    fs::remove(&skipped)?;
    Ok(fault)
}

/// Runs the steps that are new, or that read something which has changed. Returns whether there were any.
pub(crate) fn refresh(project: &Project, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<bool> {
    if project.config.worktree.setup.is_empty() {
        return Ok(false);
    }
    let repo = require_folder(project, worktree)?;
    if repo.git_dir.join(SKIPPED).exists() {
        run_first(project, worktree, progress)?;
        return Ok(!repo.git_dir.join(SKIPPED).exists());
    }
    let head = Git::at(&worktree.path).head()?;
    let last = last_run(&repo).unwrap_or_else(|| LastRun::of(project, &worktree.base));
    let due = due_steps(&project.config.worktree.setup, &repo, &last, &head);
    if due.is_empty() {
        return Ok(false);
    }
    require_trust(project)?;
    shared_hooks::remember(project)?;
    ignored::noting_setup(&repo, || run(&due, worktree, progress))?;
    note(project, &repo, &head)?;
    Ok(true)
}

fn due_steps<'a>(all: &'a [SetupCommand], repo: &Repo, last: &LastRun, head: &CommitId) -> Vec<&'a SetupCommand> {
    // Git may have collected a commit that a rebase replaced.
    let Ok(entries) = Git::at(&repo.checkout).entry_changes(&last.commit, head) else { return all.iter().collect() };
    let changed: Vec<_> = entries.into_keys().collect();
    let mut due = Vec::new();
    for step in all {
        let is_new = !last.steps.contains(&step.command_line());
        // An install may wipe what a later step made of it.
        let may_be_wiped = !due.is_empty() && !inputs::is_plain(step);
        if is_new || may_be_wiped || inputs::reads_any(step, &repo.checkout, &changed) {
            due.push(step);
        }
    }
    due
}

/// A worktree that was adopted, or made by an earlier release, counts as set up for its base. Call this before that moves.
pub(crate) fn note_if_unknown(project: &Project, repo: &Repo, base: &CommitId) -> Result<()> {
    if last_run(repo).is_none() {
        note(project, repo, base)?;
    }
    Ok(())
}

impl LastRun {
    fn of(project: &Project, commit: &CommitId) -> Self {
        Self {
            commit: commit.to_owned(),
            steps: project.config.worktree.setup.iter().map(SetupCommand::command_line).collect(),
        }
    }
}

fn last_run(repo: &Repo) -> Option<LastRun> {
    serde_json::from_slice(&fs::read(&repo.git_dir.join(LAST_RUN), fs::MIB).ok()??).ok()
}

fn note(project: &Project, repo: &Repo, commit: &CommitId) -> Result<()> {
    fs::write(&repo.git_dir.join(LAST_RUN), json::pretty(&LastRun::of(project, commit)).as_bytes(), Mode::Shared)
}

fn run(steps: &[&SetupCommand], worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<()> {
    for step in steps {
        progress(&format!("Setting up: {}", step.command_line()));
        let Some(fault) = verify::set_up(step, &worktree.path)? else { continue };
        bail!(
            WorktreeSetupFailed,
            "The worktree's setup failed. {fault}\nMend that, then run `agent-ops worktree add {}`.",
            worktree.name
        );
    }
    Ok(())
}
