//! Whether the worktrees are as the store has them, and whether their tests are their own.

use std::path::Path;

use super::checks::Checks;
use crate::git::Repo;
use crate::model::Worktree;
use crate::project::Project;
use crate::{fs, text, worktree};

const ID: &str = "worktrees";

pub(super) fn examine(checks: &mut Checks, project: &Project, known: &[Worktree]) {
    for worktree in known {
        checkout(checks, worktree);
    }
    for path in worktree::unrecorded(project, known) {
        stray(checks, &path);
    }
    for worktree in known {
        own_packages(checks, project.repo.root(), worktree);
    }
    searching_runners(checks, project);
}

fn checkout(checks: &mut Checks, Worktree { name, path, branch, .. }: &Worktree) {
    if !path.exists() {
        let fix = format!("`agent-ops worktree add {name}` restores it from its branch, {branch}.");
        return checks.warn(ID, format!("The folder of the worktree `{name}` is gone."), fix);
    }
    let Some(repo) = Repo::at(path) else {
        let fault = format!("Git no longer knows {} as a worktree.", text::quote_path(path));
        return checks.fail(ID, fault, format!("Run `agent-ops worktree resume {name}`."));
    };
    if let Some(command) = repo.unfinished_command() {
        let fix = format!(
            "Unless someone is resolving its conflicts, run `agent-ops worktree finish {name}` again, \
             or `git {command} --abort` there."
        );
        checks.warn(ID, format!("A {command} has stopped half-way in the worktree `{name}`."), fix);
    }
}

fn stray(checks: &mut Checks, path: &Path) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let fault = format!("{} is a stray worktree: the store does not know it.", text::quote_path(path));
    checks.warn(ID, fault, format!("`agent-ops worktree resume {}` adopts it.", text::quote(&name)));
}

/// Node looks for packages in every folder above a file.
fn own_packages(checks: &mut Checks, main: &Path, Worktree { name, path, .. }: &Worktree) {
    let own = path.join("node_modules");
    let finds_those_above = !own.exists() && path.starts_with(main) && main.join("node_modules").exists();
    if path.join("package.json").exists() && (own.is_symlink() || finds_those_above) {
        let fault = format!(
            "The worktree `{name}` has no node_modules of its own, so its tests may pass on another checkout's packages."
        );
        checks.warn(
            ID,
            fault,
            "Have `worktree.setup` install them, as `npm ci` does, and run that in the worktree now.",
        );
    }
}

/// These runners look for tests in every folder below their own.
fn searching_runners(checks: &mut Checks, project: &Project) {
    let main = project.repo.root();
    let root = worktree::root(project);
    let Ok(folder) = root.strip_prefix(main).map(Path::to_string_lossy) else { return };
    if !project.config.isolates() {
        return;
    }
    let package = read(&main.join("package.json"));
    if package.contains(&*folder) || runner_config_mentions(main, &folder) {
        return;
    }
    for (runner, setting) in [("jest", "testPathIgnorePatterns"), ("vitest", "test.exclude")] {
        if package.contains(&format!("\"{runner}\"")) {
            let fault = format!("Run in the main checkout, {runner} also finds the tests in {folder}/.");
            let fix = format!(
                "Add that folder to its `{setting}`, or set `worktree.root` to a folder outside the repository."
            );
            checks.warn(ID, fault, fix);
        }
    }
}

fn runner_config_mentions(main: &Path, folder: &str) -> bool {
    let files = main.read_dir().into_iter().flatten().flatten();
    let mut configs = files.filter(|file| is_runner_config(&file.file_name().to_string_lossy()));
    configs.any(|file| read(&file.path()).contains(folder))
}

fn is_runner_config(name: &str) -> bool {
    name.starts_with("jest.config.") || name.starts_with("vite")
}

fn read(file: &Path) -> String {
    fs::read_text(file, 16 * fs::MIB).ok().flatten().unwrap_or_default()
}
