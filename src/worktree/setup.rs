//! Runs `worktree.setup`: in a new worktree, and again when a file that a step reads has changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::checks::require_folder;
use super::git_hooks::{self, PostCheckout};
use super::shared_hooks;
use crate::config::SetupCommand;
use crate::error::{Code, Result, bail};
use crate::fs::{self, Mode, path};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Worktree};
use crate::project::Project;
use crate::text::{json, wildcard};
use crate::{ignored, trust, verify};

/// In the worktree's git directory.
const LAST_RUN: &str = "agent-ops-setup.json";

/// Names of files, and of folders, that package managers read without being told to.
const MANIFESTS: &str = "*.lock *.lockb *.lockfile *-lock.* *.lock.* package.json npm-shrinkwrap.json pnpm-workspace.yaml .npmrc \
    .yarnrc* .yarn .nvmrc deno.json* patches *.prisma requirements* constraints*.txt pyproject.toml setup.py setup.cfg Pipfile \
    environment.y*ml .python-version Cargo.toml rust-toolchain* go.mod go.sum go.work Gemfile *.gemspec composer.json mix.exs \
    pom.xml *.gradle *.gradle.kts *.versions.toml *.csproj *.fsproj Directory.*.props packages.config Package.swift \
    Package.resolved Podfile pubspec.yaml *.cabal stack.yaml build.zig.zon conanfile.* vcpkg.json .tool-versions mise.toml .gitmodules";

/// Programs that read only what they are given. Run again for nothing, they would fail or overwrite an edit.
const PLAIN_PROGRAMS: &[&str] = &["cp", "ln", "mkdir", "touch", "install", "rsync", "createdb"];

/// A step with one of these words may read any source file.
const BUILDING: &[&str] = &["build", "compile", "generate", "codegen"];

/// The file in which a word, such as `make` or the `run` of `npm run`, finds its recipes.
const RECIPES: &[(&str, &str)] = &[
    ("make", "Makefile"),
    ("make", "GNUmakefile"),
    ("just", "justfile"),
    ("task", "Taskfile.yml"),
    ("rake", "Rakefile"),
    ("run", "package.json"),
];

#[derive(Serialize, Deserialize)]
struct LastRun {
    commit: CommitId,
    /// Their command lines.
    steps: Vec<String>,
}

pub(super) fn require_trust(project: &Project) -> Result<()> {
    if project.config.worktree.setup.is_empty() {
        return Ok(());
    }
    trust::require(&project.repo, &project.config, Code::WorktreeSetupUntrusted)
}

/// Also runs the `post-checkout` hook, and returns its fault. As in git, that does not undo the checkout.
pub(super) fn run_first(project: &Project, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<Option<String>> {
    let repo = require_folder(project, worktree)?;
    require_trust(project)?;
    git_hooks::provide(project, &repo)?;
    let steps: Vec<_> = project.config.worktree.setup.iter().collect();
    let hook = PostCheckout::find(&repo)?;
    let mut fault = None;
    if hook.is_some() || !steps.is_empty() {
        shared_hooks::remember(project)?;
        ignored::noting_setup(&repo, || {
            // Either may need the other, so a hook that fails gets a second try.
            fault = hook.as_ref().map_or(Ok(None), |hook| hook.run(&repo, worktree.slot))?;
            run(&steps, worktree, progress)?;
            if let Some(hook) = hook.filter(|_| fault.is_some() && !steps.is_empty()) {
                fault = hook.run(&repo, worktree.slot)?;
            }
            Ok(())
        })?;
    }
    note(project, &repo, &Git::at(&worktree.path).head()?)?;
    Ok(fault)
}

/// Runs the steps that are new, or that read something which has changed. Returns whether there were any.
pub(super) fn refresh(project: &Project, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<bool> {
    let all = &project.config.worktree.setup;
    if all.is_empty() {
        return Ok(false);
    }
    let repo = require_folder(project, worktree)?;
    let git = Git::at(&worktree.path);
    let head = git.head()?;
    let last = last_run(&repo).unwrap_or_else(|| LastRun::of(project, &worktree.base));
    // Git may have collected a commit that a rebase replaced.
    let changed = git.entry_changes(&last.commit, &head).ok().map(|changes| changes.into_keys().collect::<Vec<_>>());
    let mut due = Vec::new();
    for step in all {
        let is_due = !last.steps.contains(&step.command_line())
            || changed.as_ref().is_none_or(|changed| reads_any(step, &worktree.path, changed))
            // An install may wipe what a later step made of it.
            || (!due.is_empty() && !is_plain(step));
        due.extend(is_due.then_some(step));
    }
    if due.is_empty() {
        return Ok(false);
    }
    require_trust(project)?;
    shared_hooks::remember(project)?;
    ignored::noting_setup(&repo, || run(&due, worktree, progress))?;
    note(project, &repo, &head).map(|()| true)
}

/// A worktree that was adopted, or made by an earlier release, counts as set up for its base. Call this before that moves.
pub(super) fn note_if_unknown(project: &Project, repo: &Repo, base: &CommitId) -> Result<()> {
    last_run(repo).map_or_else(|| note(project, repo, base), |_| Ok(()))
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

fn is_plain(step: &SetupCommand) -> bool {
    PLAIN_PROGRAMS.contains(&step.command.as_str())
}

fn reads_any(step: &SetupCommand, checkout: &Path, changed: &[PathBuf]) -> bool {
    let own_words = words(&step.command_line());
    if !is_plain(step) {
        let builds = BUILDING.iter().any(|word| own_words.contains(*word));
        if (builds && !changed.is_empty()) || changed.iter().any(|file| is_manifest(file)) {
            return true;
        }
    }
    let named = if is_plain(step) { own_words } else { with_scripts(own_words, checkout) };
    changed.iter().any(|file| named.iter().any(|word| names(word, file)))
}

fn is_manifest(file: &Path) -> bool {
    let mut parts = file.iter().filter_map(|part| part.to_str());
    parts.any(|part| MANIFESTS.split_whitespace().any(|pattern| wildcard::matches(pattern, part)))
}

/// The words of a command or a script that could be paths.
fn words(text: &str) -> BTreeSet<String> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"-_./*+@".contains(c)));
    words.filter(|word| word.contains(char::is_alphanumeric)).map(str::to_owned).collect()
}

/// Adds the words of the scripts and recipes that these words name, and of those that they name in turn.
fn with_scripts(mut found: BTreeSet<String>, checkout: &Path) -> BTreeSet<String> {
    const DEPTH: usize = 3;
    let recipes: Vec<_> =
        RECIPES.iter().filter(|(word, _)| found.contains(*word)).map(|(_, file)| (*file).to_owned()).collect();
    found.extend(recipes);
    let mut unread = found.clone();
    for _ in 0..DEPTH {
        let files =
            unread.iter().map(|word| path::normalise(&checkout.join(word))).filter(|file| file.starts_with(checkout));
        let scripts = files.filter_map(|file| fs::read_text(&file, fs::MIB / 16).ok().flatten());
        unread = scripts.flat_map(|script| words(&script)).filter(|word| !found.contains(word)).collect();
        found.extend(unread.iter().cloned());
    }
    found
}

/// Whether a word stands for a file or a folder above it. The script may have changed its directory, or used a variable.
fn names(word: &str, file: &Path) -> bool {
    let word = word.trim_start_matches(['.', '/']).trim_end_matches('/');
    file.ancestors().filter_map(Path::to_str).filter(|name| !name.is_empty()).any(|name| {
        let name = name.trim_start_matches('.');
        wildcard::matches(word, name) || Path::new(name).ends_with(word) || Path::new(word).ends_with(name)
    })
}
