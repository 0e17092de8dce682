//! Takes worktrees away, and loses nothing in doing so.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::holdings::Holdings;
use super::{is_in_use, reclaim, require_outside, require_writable_git, take_own_turn, take_turn};
use crate::error::{Error, Result, bail};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::project::Project;
use crate::session::Caller;
use crate::store::Worktree;
use crate::text;

/// Starts the name of a folder that is being deleted.
const DOOMED: &str = ".removing-";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Removal {
    pub name: String,
    /// A commit with all that the worktree held, on top of its own commits.
    pub rescue_ref: Option<String>,
    /// The folder with its ignored files and nested repositories that were work.
    pub saved: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Kept {
    pub name: String,
    pub reason: String,
}

pub fn remove(project: &Project, caller: &Caller, name: &str, force: bool, progress: &dyn Fn(&str)) -> Result<Removal> {
    require_writable_git(project)?;
    let (_turn, worktree) = take_own_turn(project, caller, name, progress)?;
    require_outside(project, &worktree, "remove")?;
    take_away(project, &worktree, force, progress)
}

/// Removes the worktrees that hold nothing and whose owners are gone.
pub fn prune(project: &Project, progress: &dyn Fn(&str)) -> Result<(Vec<Removal>, Vec<Kept>)> {
    require_writable_git(project)?;
    reclaim(project)?;
    let (mut removed, mut kept) = (Vec::new(), Vec::new());
    for Worktree { name, .. } in project.store()?.worktrees()? {
        match prune_one(project, &name, progress) {
            Ok(removal) => removed.extend(removal),
            Err(signal) if signal.is_signal() => return Err(signal),
            Err(error) => kept.push(Kept { name, reason: error.message }),
        }
    }
    sweep(&super::root(project));
    Ok((removed, kept))
}

/// The error is why it stays.
fn prune_one(project: &Project, name: &str, progress: &dyn Fn(&str)) -> Result<Option<Removal>> {
    let (turn, worktree) = (project.try_lock(&super::lock_name(name))?, project.store()?.worktree(name)?);
    let Some(worktree) = worktree else { return Ok(None) };
    if turn.is_none() || is_in_use(project, &worktree)? || project.repo.checkout == worktree.path {
        bail!(WorktreeOwnerActive, "It is in use by {}.", super::owner(&worktree));
    }
    let holdings = Holdings::of(project, &worktree)?;
    if let Some(work) =
        holdings.at_risk().or_else(|| (!holdings.ignored.is_empty()).then(|| "ignored files that were edited".into()))
    {
        bail!(WorktreeHoldsWork, "It holds {work}.");
    }
    take_away(project, &worktree, false, progress).map(Some)
}

/// The caller holds the worktree's own lock.
pub(super) fn take_away(
    project: &Project,
    worktree: &Worktree,
    force: bool,
    progress: &dyn Fn(&str),
) -> Result<Removal> {
    let Worktree { name, path, branch, .. } = worktree;
    if Repo::at(path).is_some_and(|repo| repo.git_dir.join("locked").exists()) {
        bail!(
            WorktreeHoldsWork,
            "The worktree `{name}` is locked. A person can run `git worktree unlock {}`.",
            text::quote_path(path)
        );
    }
    let (git, holdings) = (Git::at(project.repo.root()), Holdings::of(project, worktree)?);
    let tip = git.commit(&format!("refs/heads/{branch}"))?;
    if let Some(work) = holdings.at_risk().filter(|_| !force) {
        bail!(
            WorktreeHoldsWork,
            "The worktree `{name}` holds {work}. Land that with `agent-ops worktree finish {name}`. A person can set it aside with \
             `agent-ops worktree remove {name} --force`."
        );
    }
    let label = format!("{name}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%3f"));
    let saved = save_files(project, path, &holdings, &label)?.map(|folder| folder.display().to_string());
    let rescue_ref = (holdings.uncommitted || !holdings.tips.is_empty())
        .then(|| rescue(&git, worktree, &holdings, &label))
        .transpose()?;

    // One rename, so that a kill leaves the whole folder or none of it.
    let doomed = path.with_file_name(format!("{DOOMED}{label}"));
    {
        let _turn = take_turn(project, progress)?;
        if path.exists() {
            std::fs::rename(path, &doomed).map_err(Error::io("remove", path))?;
        }
        // This fails only if git has forgotten the worktree already.
        git.attempt(&["worktree".as_ref(), "remove".as_ref(), "--force".as_ref(), path.as_os_str()])?;
        if let Some(tip) = tip {
            git.bytes(&["update-ref", "-d", &format!("refs/heads/{branch}"), &tip])?;
        }
        let store = project.store()?;
        store.transaction(|| store.delete_worktree(name, project.repo.root()))?;
    }
    sweep(path.parent().unwrap_or(path));
    Ok(Removal { name: name.clone(), rescue_ref, saved })
}

/// Deletes what this or a killed removal renamed. What will not go now goes next time.
fn sweep(root: &Path) {
    let items = root.read_dir().into_iter().flatten().flatten();
    for item in items.filter(|item| item.file_name().as_encoded_bytes().starts_with(DOOMED.as_bytes())) {
        let _ = std::fs::remove_dir_all(item.path());
    }
}

fn save_files(project: &Project, top: &Path, holdings: &Holdings, label: &str) -> Result<Option<PathBuf>> {
    if holdings.ignored.is_empty() && holdings.nested.is_empty() {
        return Ok(None);
    }
    let all = project.keepsake_dir("rescued");
    fs::create_ignored_dir(&all, Mode::Private)?;
    let folder = all.join(label);
    for name in holdings.ignored.iter().chain(&holdings.nested) {
        fs::copy_tree(&top.join(name), &folder.join(name))?;
    }
    // A submodule's history is in the worktree's git directory, which is about to go.
    let files = holdings.nested.iter().flat_map(|name| walkdir::WalkDir::new(top.join(name))).flatten();
    for pointer in files.filter(|entry| entry.file_name() == ".git" && entry.file_type().is_file()) {
        let Some(repo) = pointer.path().parent().and_then(Repo::at).filter(|repo| !repo.is_linked()) else { continue };
        let copy = folder.join(pointer.path().strip_prefix(top).unwrap_or(pointer.path()));
        fs::remove(&copy)?;
        fs::copy_tree(&repo.git_dir, &copy)?;
        Git::at(&all).attempt(&[
            "config".as_ref(),
            "--file".as_ref(),
            copy.join("config").as_os_str(),
            "--unset".as_ref(),
            "core.worktree".as_ref(),
        ])?;
    }
    Ok(Some(folder))
}

fn rescue(main: &Git, worktree: &Worktree, holdings: &Holdings, label: &str) -> Result<String> {
    let (mut parents, reference) = (holdings.tips.clone(), format!("refs/agent-ops/rescue/{label}"));
    let tree = if holdings.uncommitted {
        let git = Git::at(&worktree.path);
        let head = git.text(&["rev-parse", "HEAD"])?;
        parents.retain(|tip| *tip != head);
        parents.insert(0, head);
        git.tree_of_everything_but(&holdings.nested)?
    } else {
        main.tree_of(parents.first().map(String::as_str))?.to_string()
    };
    let commit = match &parents[..] {
        [only] if !holdings.uncommitted => only.clone(),
        _ => {
            let message = format!("Rescue the worktree {}", worktree.name);
            let start = [
                "-c",
                "user.name=agent-ops",
                "-c",
                "user.email=agent-ops@localhost",
                "commit-tree",
                "--no-gpg-sign",
                "-m",
                &message,
                &tree,
            ];
            main.text(&start.into_iter().chain(parents.iter().flat_map(|parent| ["-p", parent])).collect::<Vec<_>>())?
        }
    };
    main.bytes(&["update-ref", &reference, &commit]).map(|_| reference)
}

impl std::fmt::Display for Removal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Removed the worktree `{}`.", self.name)?;
        if let Some(reference) = &self.rescue_ref {
            write!(f, "\nIts work is saved. To get it back, run `git branch NAME {reference}`.")?;
        }
        self.saved.iter().try_for_each(|folder| write!(f, "\nFiles that git does not keep are saved in {folder}."))
    }
}
