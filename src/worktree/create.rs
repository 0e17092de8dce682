//! Makes a worktree, or makes whole one that has lost its folder or its git directory.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::checks::{require_folder, require_writable_git};
use super::layout::{branch_of, create_root, root};
use super::locks::{lock_name, take_turn};
use super::ownership::require_owner;
use super::{base, record, setup};
use crate::error::{Error, Result, bail};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo, worktree_record};
use crate::harness::Harness;
use crate::ignored;
use crate::model::{CommitId, Worktree, WorktreeName};
use crate::project::Project;
use crate::session::{self, Caller};
use crate::store;

pub(crate) struct Added {
    pub worktree: Worktree,
    /// False if it was there already.
    pub created: bool,
    /// What the caller would not expect of it.
    pub warnings: Vec<String>,
}

/// `agent` is the subagent for which a new one is made.
pub(super) fn obtain(
    project: &Project,
    caller: &Caller,
    agent: Option<&str>,
    name: &WorktreeName,
    progress: &dyn Fn(&str),
) -> Result<Added> {
    let wanted = Worktree { name: name.to_owned(), agent_id: agent.map(str::to_owned), ..Worktree::default() };
    obtain_as(project, caller, wanted, progress)
}

/// `wanted` has the name and perhaps a target.
pub(super) fn obtain_as(
    project: &Project,
    caller: &Caller,
    wanted: Worktree,
    progress: &dyn Fn(&str),
) -> Result<Added> {
    let store = project.store()?;
    let _own_turn = project.lock(&lock_name(&wanted.name), || progress("Waiting for this worktree's setup."))?;
    let known = store.worktree(&wanted.name)?;
    known.as_ref().map(|worktree| require_owner(worktree, caller)).transpose()?;
    caller.session().iter().for_each(|session| session::note_activity(project, session));
    let mut added = match known {
        Some(worktree) if is_whole(project, &worktree) => Added { worktree, created: false, warnings: Vec::new() },
        known => {
            setup::require_trust(project)?;
            require_writable_git(project)?;
            let _turn = take_turn(project, progress)?;
            let wanted = Worktree { session_id: caller.session().cloned(), ..wanted };
            match known {
                Some(lost) => restore(project, lost, wanted)?,
                None => Added { worktree: create(project, wanted)?, created: true, warnings: Vec::new() },
            }
        }
    };
    let worktree = &mut added.worktree;
    if worktree.slot == 0 {
        store.transaction(|| {
            worktree.slot = store.free_slot()?;
            record::save(project, worktree)
        })?;
    }
    if !worktree.ready {
        added.warnings.extend(setup::run_first(project, worktree, progress)?);
        worktree.ready = true;
        record::save(project, worktree)?;
    }
    Ok(added)
}

/// The copy of the record is written last, so a worktree without one was still being made.
fn is_whole(project: &Project, worktree: &Worktree) -> bool {
    require_folder(project, worktree).is_ok() && (worktree.ready || worktree_record::at(&worktree.path).is_some())
}

/// The main checkout's branch, and its commit.
pub(super) fn target(project: &Project) -> Result<(String, CommitId)> {
    let git = Git::at(project.repo.root());
    let Some(target) = git.branch()? else {
        bail!(WorktreeBaseUnknown, "The main checkout is on no branch. A person must switch to one there.");
    };
    let Some(base) = git.commit("HEAD")? else {
        bail!(WorktreeBaseUnknown, "The repository has no commit to start from. A person must make the first.");
    };
    Ok((target, base))
}

fn create(project: &Project, wanted: Worktree) -> Result<Worktree> {
    let name = &wanted.name;
    let git = Git::at(project.repo.root());
    let path = root(project).join(name);
    let branch = branch_of(project, name)?;
    if path.exists() {
        bail!(WorktreeExists, "The folder {} exists. Run `agent-ops worktree add` with another name.", path.display());
    }
    if git.branch_tip(&branch)?.is_some() {
        bail!(
            WorktreeExists,
            "The branch {branch} exists. To go on with its work, run `agent-ops worktree resume {name}`. Otherwise run \
             `agent-ops worktree add` with another name."
        );
    }
    let (target, base) =
        if wanted.target.is_empty() { target(project)? } else { (wanted.target.clone(), base::tip(project, &wanted)?) };
    let mut worktree = Worktree { path, branch, target, base, created_at: store::now(), ..wanted };
    create_root(project)?;
    // Recorded first: if we are killed, the next attempt knows the branch and the folder as ours.
    let store = project.store()?;
    store.transaction(|| {
        if worktree.slot == 0 {
            worktree.slot = store.free_slot()?;
        }
        record::save(project, &worktree)
    })?;
    if let Err(error) = check_out(project, &worktree, &["--no-track", "-b", &worktree.branch, &worktree.base]) {
        git.attempt(&["branch", "-D", &worktree.branch])?;
        store.delete_worktree(&worktree.name, project.repo.root())?;
        return Err(error);
    }
    Ok(worktree)
}

/// `start` tells `git worktree add` the branch. A failure leaves no folder.
fn check_out(project: &Project, worktree: &Worktree, start: &[&str]) -> Result<()> {
    let filled = register(project, &worktree.path, start).and_then(|_| {
        // The `post-checkout` hook runs with the setup, which it may need.
        Git::at(&worktree.path).bytes(&["reset", "--quiet", "--hard", "--no-recurse-submodules"])
    });
    if let Err(error) = filled {
        return forget(project, &worktree.path).and(Err(error));
    }
    copy_extras(project, &worktree.path)?;
    record::save(project, worktree)
}

/// Has git make a worktree with no files yet, and returns its git directory.
fn register(project: &Project, folder: &Path, start: &[&str]) -> Result<PathBuf> {
    // What a worktree holds is partly known from the log of its HEAD, which git keeps once it is begun.
    let command = ["-c", "core.logAllRefUpdates=true", "worktree", "add", "--quiet", "--no-checkout"];
    let words = command.map(OsStr::new).into_iter().chain([folder.as_os_str()]).chain(start.iter().map(OsStr::new));
    Git::at(project.repo.root()).bytes(&words.collect::<Vec<_>>())?;
    let Some(git_dir) = record::git_dir_named_by(folder) else {
        bail!(GitFailed, "Git made no worktree in {}. Try again.", folder.display());
    };
    // git-crypt looks for its keys in each checkout's own git directory. Through a link, `git-crypt lock` takes them from all.
    if project.repo.common_dir.join("git-crypt").is_dir() {
        let link = git_dir.join("git-crypt");
        std::os::unix::fs::symlink("../../git-crypt", &link).map_err(Error::io("create", &link))?;
    }
    Ok(git_dir)
}

/// This fails only where git knows no such worktree.
fn forget(project: &Project, folder: &Path) -> Result<()> {
    let command = ["worktree", "remove", "--force", "--force"].map(OsStr::new);
    Git::at(project.repo.root()).attempt(&[&command[..], &[folder.as_os_str()]].concat()).map(drop)
}

/// What `.worktreeinclude` names, and the folders that harnesses look for.
fn copy_extras(project: &Project, folder: &Path) -> Result<()> {
    let main = project.repo.root();
    let worktrees = root(project);
    let included = Repo::at(main).as_ref().map(ignored::included).transpose()?.unwrap_or_default();
    for name in included.iter().filter(|name| !main.join(name).starts_with(&worktrees)) {
        fs::copy_tree(&fs::path::real(&main.join(name)), &folder.join(name))?;
    }
    let needed = Harness::all().into_iter().filter_map(|harness| harness.worktree_needs.as_ref());
    for name in needed.filter(|needed| needed.ends_with('/') && main.join(needed).is_dir()) {
        fs::create_dirs(&folder.join(name), Mode::Shared)?;
    }
    Ok(())
}

/// Rebuilds a worktree from what is left of it: its files, its git directory, its branch, or only its record.
fn restore(project: &Project, mut lost: Worktree, wanted: Worktree) -> Result<Added> {
    let main = Git::at(project.repo.root());
    let git_dir = record::git_dir_of(project, &lost.name);
    // Git may still know one that we were killed while making.
    if git_dir.is_none() && !(lost.ready && lost.path.exists()) {
        forget(project, &lost.path)?;
    }
    let mut warnings = Vec::new();
    let has_branch = follow_rename(&main, &mut lost, &mut warnings)?;
    create_root(project)?;
    if lost.path.read_dir().is_ok_and(|mut items| items.next().is_some()) {
        rejoin(project, &lost, git_dir, has_branch)?;
        return Ok(Added { worktree: lost, created: false, warnings });
    }
    let had_begun = lost.ready;
    let mut worktree = Worktree { path: root(project).join(&lost.name), ready: false, ..lost };
    match git_dir {
        Some(git_dir) if has_commit(&git_dir)? => refill(project, &worktree, &git_dir)?,
        useless => {
            useless.iter().try_for_each(|dir| std::fs::remove_dir_all(dir).map_err(Error::io("remove", dir)))?;
            if has_branch {
                record::save(project, &worktree)?;
                check_out(project, &worktree, &[&worktree.branch])?;
            } else {
                let gone = format!(
                    "Its branch {} was deleted, so it starts anew, without its earlier commits.",
                    worktree.branch
                );
                warnings.extend(had_begun.then_some(gone));
                worktree = create(project, Worktree { slot: worktree.slot, ..wanted })?;
            }
        }
    }
    record::save_with_tasks(project, &worktree)?;
    Ok(Added { worktree, created: true, warnings })
}

fn has_commit(git_dir: &Path) -> Result<bool> {
    Ok(Git::at(git_dir).with("GIT_DIR", git_dir).commit("HEAD")?.is_some())
}

/// Returns whether the worktree has a branch.
fn follow_rename(main: &Git, worktree: &mut Worktree, warnings: &mut Vec<String>) -> Result<bool> {
    if main.branch_tip(&worktree.branch)?.is_some() {
        return Ok(true);
    }
    let Some(renamed) = main.renamed_branch(&worktree.branch)? else { return Ok(false) };
    warnings.push(format!("Its branch {} was renamed to {renamed}.", worktree.branch));
    worktree.branch = renamed;
    Ok(true)
}

/// An empty folder beside a worktree's, for work that must appear in one step. A killed attempt may have left one.
fn workbench(worktree: &Worktree) -> Result<PathBuf> {
    let folder = worktree.path.with_file_name(format!(".restoring-{}", worktree.name));
    if folder.exists() {
        std::fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))?;
    }
    fs::create_dirs(&folder, Mode::Shared).map(|()| folder)
}

/// Brings a deleted folder back from its git directory, which has its HEAD, detached or not, and what was staged.
fn refill(project: &Project, worktree: &Worktree, git_dir: &Path) -> Result<()> {
    let folder = workbench(worktree)?;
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
fn rejoin(project: &Project, worktree: &Worktree, git_dir: Option<PathBuf>, has_branch: bool) -> Result<()> {
    if Repo::at(&worktree.path).is_some_and(|other| other.git_dir.exists()) {
        return require_folder(project, worktree).map(drop);
    }
    let git_dir = git_dir.map_or_else(|| replace_git_dir(project, worktree, has_branch), Ok)?;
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
fn replace_git_dir(project: &Project, worktree: &Worktree, has_branch: bool) -> Result<PathBuf> {
    let bench = workbench(worktree)?;
    let stand_in = bench.join(&worktree.name);
    forget(project, &stand_in)?;
    // The pointer must not come to life before the index is there.
    fs::remove(&worktree.path.join(".git"))?;
    let anew = ["--no-track", "-b", &worktree.branch, &worktree.base];
    let git_dir = register(project, &stand_in, if has_branch { &anew[2..3] } else { &anew })?;
    Git::at(&stand_in).bytes(&["reset", "--quiet"])?;
    record::name_folder(&git_dir, &worktree.path)?;
    record::save_in(project, worktree, Some(&git_dir))?;
    std::fs::remove_dir_all(&bench).map_err(Error::io("remove", &bench))?;
    Ok(git_dir)
}
