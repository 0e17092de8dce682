//! Where worktrees lie, and what their branches are called.

use std::path::{Path, PathBuf};

use crate::env;
use crate::error::{Result, bail};
use crate::fs::{self, Mode, path};
use crate::git::{Git, Repo};
use crate::model::WorktreeName;
use crate::project::Project;

pub(crate) const FOLDER: &str = ".worktrees";
const BRANCH_FOLDER: &str = "agent-ops";

/// The folder in which worktrees are made.
pub(crate) fn root(project: &Project) -> PathBuf {
    let named = project.config.worktree.root.as_deref().unwrap_or(FOLDER);
    let in_home = named.strip_prefix("~/").and_then(|rest| Some(env::home().ok()?.join(rest)));
    path::real(&in_home.unwrap_or_else(|| project.repo.root().join(named)))
}

/// The name that a worktree in this folder would have.
pub(super) fn name_of(folder: &Path) -> WorktreeName {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned().into()
}

/// The usual name. [`branch_of`] gives the real one.
pub(crate) fn branch_name(worktree: &WorktreeName) -> String {
    format!("{BRANCH_FOLDER}/{worktree}")
}

pub(super) fn is_our_branch(branch: &str) -> bool {
    branch
        .split_once('/')
        .is_some_and(|(folder, _)| folder.strip_suffix("-worktree").unwrap_or(folder) == BRANCH_FOLDER)
}

/// The branch that a worktree has, or would get.
pub(crate) fn branch_of(project: &Project, worktree: &WorktreeName) -> Result<String> {
    if let Some(known) = project.store()?.worktree(worktree)? {
        return Ok(known.branch);
    }
    // Git cannot have both a branch and others below its name.
    let usual = branch_name(worktree);
    let below = format!("{usual}/");
    let others = Git::at(project.repo.root()).branches_at(BRANCH_FOLDER)?;
    let is_blocked = others.iter().any(|other| other == BRANCH_FOLDER || other.starts_with(&below));
    Ok(if is_blocked { format!("{BRANCH_FOLDER}-worktree/{worktree}") } else { usual })
}

/// Whether a folder or a branch stands where a new worktree of this name would put its own.
pub(super) fn is_taken(project: &Project, name: &WorktreeName) -> Result<bool> {
    let branch = branch_of(project, name)?;
    Ok(root(project).join(name).exists() || Git::at(project.repo.root()).branch_tip(&branch)?.is_some())
}

/// Inside a checkout the folder must ignore itself, which would hide whatever else is in it.
pub(super) fn create_root(project: &Project) -> Result<()> {
    let folder = root(project);
    let Some(around) = Repo::discover(&folder).filter(|_| !folder.join(".gitignore").exists()) else {
        return fs::create_dirs(&folder, Mode::Shared);
    };
    if folder.exists() && holds_files_of(&around, &folder)? {
        bail!(
            ConfigInvalid,
            "`worktree.root` is {}, which holds files of a repository. Name a folder of its own.",
            folder.display()
        );
    }
    fs::create_ignored_dir(&folder, Mode::Shared)
}

fn holds_files_of(repo: &Repo, folder: &Path) -> Result<bool> {
    let command = ["--literal-pathspecs", "ls-files", "--"].map(Path::new);
    Ok(folder == repo.checkout || !Git::at(&repo.checkout).bytes(&[&command[..], &[folder]].concat())?.is_empty())
}
