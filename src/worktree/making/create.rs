//! Makes a new worktree: its record first, then its branch and its folder. A failure leaves none of them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::start::Start;
use crate::error::{Error, Result, bail};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::harness::Harness;
use crate::model::{CommitId, Worktree, WorktreeName};
use crate::project::Project;
use crate::session::Caller;
use crate::worktree::layout::{branch_of, create_root, root};
use crate::worktree::{base, record};
use crate::{ignored, store};

/// Who wants which worktree, and what it is to be if it must be made.
pub(super) struct Order<'a> {
    pub caller: &'a Caller,
    pub name: &'a WorktreeName,
    /// The subagent for which it is made.
    pub agent: Option<&'a str>,
    /// The branch that it starts from and lands on, if not the main checkout's.
    pub target: Option<&'a str>,
    /// The branch or the commit that it carries on.
    pub from: Option<&'a str>,
}

impl<'a> Order<'a> {
    pub(super) fn new(caller: &'a Caller, name: &'a WorktreeName) -> Self {
        Self { caller, name, agent: None, target: None, from: None }
    }
}

/// Whether a worktree's branch is there already, or is to be made at its base.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Branch {
    Existing,
    New,
}

/// A `slot` of 0 leases a free one.
pub(super) fn create(project: &Project, order: &Order<'_>, slot: u32) -> Result<Worktree> {
    let mut worktree = Worktree {
        name: order.name.clone(),
        path: root(project).join(order.name),
        branch: branch_of(project, order.name)?,
        session_id: order.caller.session().cloned(),
        agent_id: order.agent.map(str::to_owned),
        slot,
        created_at: store::now(),
        ..Worktree::default()
    };
    require_free(project, &worktree)?;
    let start = match (order.from, order.target) {
        (Some(from), _) => Start::carrying_on(project, from)?,
        (None, Some(target)) => Start::at(base::named_target(project, target)?),
        (None, None) => Start::at(base::usual_target(project)?),
    };
    worktree.target = start.target;
    worktree.base = start.base;
    worktree.delivery = start.delivery;
    create_root(project)?;
    // Recorded first: if we are killed, the next attempt knows the branch and the folder as ours.
    record::save_with_slot(project, &mut worktree)?;
    if let Err(error) = check_out_at(project, &worktree, &start.commit) {
        Git::at(project.repo.root()).attempt(&["branch", "-D", &worktree.branch])?;
        project.store()?.delete_worktree(&worktree.name, project.repo.root())?;
        return Err(error);
    }
    Ok(worktree)
}

fn check_out_at(project: &Project, worktree: &Worktree, commit: &CommitId) -> Result<()> {
    if *commit == worktree.base {
        return check_out(project, worktree, Branch::New);
    }
    Git::at(project.repo.root()).bytes(&["branch", "--no-track", &worktree.branch, commit])?;
    check_out(project, worktree, Branch::Existing)
}

fn require_free(project: &Project, Worktree { name, path, branch, .. }: &Worktree) -> Result<()> {
    if path.exists() {
        bail!(WorktreeExists, "The folder {} exists. Run `agent-ops worktree add` with another name.", path.display());
    }
    if Git::at(project.repo.root()).branch_tip(branch)?.is_some() {
        bail!(
            WorktreeExists,
            "The branch {branch} exists. To go on with its work, run `agent-ops worktree resume {name}`. Otherwise run \
             `agent-ops worktree add` with another name."
        );
    }
    Ok(())
}

/// A failure of git leaves no folder.
pub(super) fn check_out(project: &Project, worktree: &Worktree, branch: Branch) -> Result<()> {
    let filled = register(project, worktree, &worktree.path, branch).and_then(|_| {
        // The `post-checkout` hook runs with the setup, which it may need.
        Git::at(&worktree.path).bytes(&["reset", "--quiet", "--hard", "--no-recurse-submodules"])
    });
    if let Err(error) = filled {
        forget(project, &worktree.path)?;
        return Err(error);
    }
    copy_extras(project, &worktree.path)?;
    record::save(project, worktree)
}

/// Has git make a worktree with no files yet, and returns its git directory.
pub(super) fn register(project: &Project, worktree: &Worktree, folder: &Path, branch: Branch) -> Result<PathBuf> {
    // What a worktree holds is partly known from the log of its HEAD, which git keeps once it is begun.
    let mut command =
        ["-c", "core.logAllRefUpdates=true", "worktree", "add", "--quiet", "--no-checkout"].map(OsStr::new).to_vec();
    command.push(folder.as_os_str());
    match branch {
        Branch::Existing => command.push(worktree.branch.as_ref()),
        Branch::New => command.extend(["--no-track", "-b", &worktree.branch, &worktree.base].map(OsStr::new)),
    }
    Git::at(project.repo.root()).bytes(&command)?;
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

/// Has git drop a worktree, if it knows one in this folder.
pub(super) fn forget(project: &Project, folder: &Path) -> Result<()> {
    let command = ["worktree", "remove", "--force", "--force"].map(OsStr::new);
    Git::at(project.repo.root()).attempt(&[&command[..], &[folder.as_os_str()]].concat()).map(drop)
}

/// What `.worktreeinclude` names, and the folders that harnesses look for.
pub(super) fn copy_extras(project: &Project, folder: &Path) -> Result<()> {
    let main = project.repo.root();
    let worktrees = root(project);
    let included = match Repo::at(main) {
        Some(repo) => ignored::included(&repo)?,
        None => Vec::new(),
    };
    for name in included.iter().filter(|name| !main.join(name).starts_with(&worktrees)) {
        fs::copy_tree(&fs::path::real(&main.join(name)), &folder.join(name))?;
    }
    let needed = Harness::all().into_iter().filter_map(|harness| harness.worktree_needs.as_ref());
    for name in needed.filter(|needed| needed.ends_with('/') && main.join(needed).is_dir()) {
        fs::create_dirs(&folder.join(name), Mode::Shared)?;
    }
    Ok(())
}
