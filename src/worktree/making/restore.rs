//! Makes whole a worktree that has lost its folder, its git directory or its branch, from whatever is left.
//!
//! Files that are there are never changed. What is rebuilt appears in one step, so a kill leaves no half of it.

use std::path::{Path, PathBuf};

use super::create::{Branch, Order, check_out, copy_extras, create, forget, register};
use crate::error::{Error, Result};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::model::Worktree;
use crate::project::Project;
use crate::worktree::layout::{create_root, root};
use crate::worktree::preconditions::require_folder;
use crate::worktree::record;

pub(super) struct Restoration {
    pub worktree: Worktree,
    /// Whether its folder was still there.
    pub kept_files: bool,
    pub warnings: Vec<String>,
}

/// Where only the record is left, the worktree is made anew as `order` says.
pub(super) fn restore(project: &Project, mut lost: Worktree, order: &Order<'_>) -> Result<Restoration> {
    let git_dir = record::git_dir_of(project, &lost.name);
    // Git may still know one that we were killed while making.
    if git_dir.is_none() && !(lost.ready && lost.path.exists()) {
        forget(project, &lost.path)?;
    }
    let mut warnings = Vec::new();
    let branch = find_branch(project, &mut lost, &mut warnings)?;
    create_root(project)?;
    if lost.path.read_dir().is_ok_and(|mut items| items.next().is_some()) {
        rejoin(project, &lost, git_dir, branch)?;
        return Ok(Restoration { worktree: lost, kept_files: true, warnings });
    }
    let had_begun = lost.ready;
    let mut worktree = Worktree { path: root(project).join(&lost.name), ready: false, ..lost };
    if let Some(git_dir) = keep_if_usable(git_dir)? {
        refill(project, &worktree, &git_dir)?;
    } else if branch == Branch::Existing {
        record::save(project, &worktree)?;
        check_out(project, &worktree, branch)?;
    } else {
        if had_begun {
            let branch = &worktree.branch;
            warnings.push(format!("Its branch {branch} was deleted, so it starts anew, without its earlier commits."));
        }
        worktree = create(project, order, worktree.slot)?;
    }
    record::save_with_tasks(project, &worktree)?;
    Ok(Restoration { worktree, kept_files: false, warnings })
}

/// Deletes a git directory whose HEAD leads to no commit.
fn keep_if_usable(git_dir: Option<PathBuf>) -> Result<Option<PathBuf>> {
    let Some(git_dir) = git_dir else { return Ok(None) };
    if Git::at(&git_dir).with("GIT_DIR", &git_dir).commit("HEAD")?.is_some() {
        return Ok(Some(git_dir));
    }
    std::fs::remove_dir_all(&git_dir).map_err(Error::io("remove", &git_dir))?;
    Ok(None)
}

/// Follows a rename.
fn find_branch(project: &Project, worktree: &mut Worktree, warnings: &mut Vec<String>) -> Result<Branch> {
    let main = Git::at(project.repo.root());
    if main.branch_tip(&worktree.branch)?.is_none() {
        let Some(renamed) = main.renamed_branch(&worktree.branch)? else { return Ok(Branch::New) };
        warnings.push(format!("Its branch {} was renamed to {renamed}.", worktree.branch));
        worktree.branch = renamed;
    }
    Ok(Branch::Existing)
}

/// An empty folder beside a worktree's, for work that must appear in one step. A killed attempt may have left one.
fn scratch_folder(worktree: &Worktree) -> Result<PathBuf> {
    let folder = worktree.path.with_file_name(format!(".restoring-{}", worktree.name));
    if folder.exists() {
        std::fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))?;
    }
    fs::create_dirs(&folder, Mode::Shared)?;
    Ok(folder)
}

/// Brings a deleted folder back from its git directory, which has its HEAD, detached or not, and what was staged.
fn refill(project: &Project, worktree: &Worktree, git_dir: &Path) -> Result<()> {
    let folder = scratch_folder(worktree)?;
    record::name_git_dir(&folder, git_dir)?;
    record::save_in(project, worktree, Some(git_dir))?;
    let git = Git::at(&folder);
    git.bytes(&["checkout-index", "--all", "--force", "--index"])?;
    for file in git.unmerged()? {
        // A file that one side deleted has no version with markers.
        let _ = git.for_paths(&["checkout", "--quiet", "--merge"], &[file]);
    }
    copy_extras(project, &folder)?;
    record::name_folder(git_dir, &worktree.path)?;
    std::fs::rename(&folder, &worktree.path).map_err(Error::io("create", &worktree.path))
}

/// Makes a folder a worktree again, and leaves its files as they are.
fn rejoin(project: &Project, worktree: &Worktree, git_dir: Option<PathBuf>, branch: Branch) -> Result<()> {
    if Repo::at(&worktree.path).is_some_and(|other| other.git_dir.exists()) {
        return require_folder(project, worktree).map(drop);
    }
    let git_dir = match git_dir {
        Some(git_dir) => git_dir,
        None => replace_git_dir(project, worktree, branch)?,
    };
    record::name_folder(&git_dir, &worktree.path)?;
    record::name_git_dir(&worktree.path, &git_dir)?;
    for name in Git::at(&worktree.path).gitlinks()? {
        // A submodule's git directory was inside the pruned one, and git stops at a pointer to nothing.
        let submodule = worktree.path.join(name);
        if record::git_dir_named_by(&submodule).is_some_and(|named| !named.exists()) {
            fs::remove(&submodule.join(".git"))?;
        }
    }
    record::save(project, worktree)
}

/// Git makes a git directory only along with a new folder, so it gets one that is then dropped.
fn replace_git_dir(project: &Project, worktree: &Worktree, branch: Branch) -> Result<PathBuf> {
    let scratch = scratch_folder(worktree)?;
    let stand_in = scratch.join(&worktree.name);
    forget(project, &stand_in)?;
    // The pointer must not come to life before the index is there.
    fs::remove(&worktree.path.join(".git"))?;
    let git_dir = register(project, worktree, &stand_in, branch)?;
    Git::at(&stand_in).bytes(&["reset", "--quiet"])?;
    record::name_folder(&git_dir, &worktree.path)?;
    record::save_in(project, worktree, Some(&git_dir))?;
    std::fs::remove_dir_all(&scratch).map_err(Error::io("remove", &scratch))?;
    Ok(git_dir)
}
