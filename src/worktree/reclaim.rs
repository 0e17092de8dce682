//! Brings the store in line with the worktrees that exist, after it was lost or restored, or the repository moved or copied.
//!
//! The copy of a record in a worktree's git directory is never older than the store's, so it wins.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::layout::{create_root, root};
use super::record;
use super::removing::rescue;
use crate::error::{Error, Result};
use crate::fs;
use crate::git::Repo;
use crate::model::{Worktree, WorktreeName};
use crate::project::Project;
use crate::store;

enum Repair {
    /// The store lacks this record, or has an older one.
    Save(Worktree),
    /// The folder and the git directory must name each other again.
    Join { worktree: Worktree, git_dir: PathBuf },
    /// This repository is a copy, and the folder is the original's. The branch stays.
    Disown { name: WorktreeName, git_dir: PathBuf },
}

/// The worktrees in our folder that are not among `known`.
pub(crate) fn unrecorded(project: &Project, known: &[Worktree]) -> Vec<PathBuf> {
    let items = root(project).read_dir().into_iter().flatten().flatten();
    let mut found: Vec<_> = items
        .filter(|item| !item.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|item| item.path())
        .filter(|path| known.iter().all(|worktree| worktree.path != *path))
        .filter(|path| Repo::at(path).is_some_and(|repo| repo.common_dir == project.repo.common_dir))
        .collect();
    found.sort();
    found
}

/// While nothing has changed, this costs one query and one small file, and opens no worktree.
pub(crate) fn reclaim(project: &Project) -> Result<()> {
    // A sandbox may close the home folder. They then move at a later call.
    let _ = rescue::move_old_rescues(project);
    if !project.repo.common_dir.join("worktrees").exists() {
        return Ok(());
    }
    let store = project.store()?;
    let agreement = record::agreement_file(project);
    let known = store.worktrees()?;
    let digest = digest(project, &known);
    if fs::read_text(&agreement, fs::MIB).ok().flatten().as_ref() == Some(&digest) {
        return Ok(());
    }
    if repairs(project, known).is_empty() {
        // It only saves time.
        let _ = fs::remove(&agreement).and_then(|()| fs::append(&agreement, &digest));
    } else {
        // Records are saved in transactions, so in one, none is half saved.
        store.transaction(|| {
            repairs(project, store.worktrees()?).into_iter().try_for_each(|repair| repair.make(project))
        })?;
    }
    // `git clean -x` leaves the worktrees, and takes the file that hides them.
    let folder = root(project);
    if folder.exists() && !folder.join(".gitignore").exists() && record::copies(&project.repo).next().is_some() {
        create_root(project)?;
    }
    Ok(())
}

fn digest(project: &Project, known: &[Worktree]) -> String {
    let mut hasher = DefaultHasher::new();
    project.repo.common_dir.hash(&mut hasher);
    serde_json::to_vec(known).unwrap_or_default().hash(&mut hasher);
    hasher.finish().to_string()
}

fn repairs(project: &Project, known: Vec<Worktree>) -> Vec<Repair> {
    let known: HashMap<_, _> = known.into_iter().map(|worktree| (worktree.name.clone(), worktree)).collect();
    let root = root(project);
    record::copies(&project.repo)
        .filter_map(|(git_dir, copy)| {
            let stored = known.get(&copy.name);
            repair_for(&root, git_dir, copy, stored)
        })
        .collect()
}

fn repair_for(root: &Path, git_dir: PathBuf, copy: Worktree, stored: Option<&Worktree>) -> Option<Repair> {
    let named = record::folder_named_by(&git_dir).unwrap_or_else(|| copy.path.clone());
    let usual = root.join(&copy.name);
    let record = Worktree {
        path: named.clone(),
        // Only the store that completed the tasks knows that they landed.
        landed: stored.and_then(|stored| stored.landed.clone()),
        created_at: stored.map_or_else(store::now, |stored| stored.created_at),
        ..copy
    };
    let leads_to = record::git_dir_named_by(&named);
    if leads_to.as_ref() != Some(&git_dir) {
        if let Some(folder) = [&usual, &named].into_iter().find(|folder| may_join(folder, &git_dir)) {
            return Some(Repair::Join { worktree: Worktree { path: folder.clone(), ..record }, git_dir });
        }
        // The folder that it names is another repository's.
        if leads_to.is_some() && usual.exists() {
            return Some(Repair::Disown { name: record.name, git_dir });
        }
        if leads_to.is_some() {
            return Some(Repair::Join { worktree: Worktree { path: usual, ..record }, git_dir });
        }
    }
    (stored != Some(&record)).then_some(Repair::Save(record))
}

/// Whether a folder was this git directory's before a move or a copy, and no other repository has it now.
fn may_join(folder: &Path, git_dir: &Path) -> bool {
    record::git_dir_named_by(folder).is_some_and(|named| {
        named.file_name() == git_dir.file_name() && record::folder_named_by(&named).as_deref() != Some(folder)
    })
}

impl Repair {
    fn make(self, project: &Project) -> Result<()> {
        let store = project.store()?;
        let worktree = match self {
            Self::Save(worktree) => worktree,
            Self::Join { worktree, git_dir } => {
                record::name_folder(&git_dir, &worktree.path)?;
                if worktree.path.exists() {
                    record::name_git_dir(&worktree.path, &git_dir)?;
                }
                record::save_in(project, &worktree, Some(&git_dir))?;
                worktree
            }
            Self::Disown { name, git_dir } => {
                std::fs::remove_dir_all(&git_dir).map_err(Error::io("remove", &git_dir))?;
                return store.delete_worktree(&name, project.repo.root());
            }
        };
        // The copy is left alone where it can be, since a sandbox cannot write it.
        store.save_worktree(&worktree)?;
        for record in store.worktree_tasks(&worktree.name)? {
            store.move_task(&record.task.id, &worktree)?;
        }
        Ok(())
    }
}

/// If `start` is in a worktree that its git directory does not know, a folder of the repository that can mend it.
pub(crate) fn home_of_stranded(start: &Path) -> Option<PathBuf> {
    let folder = start.ancestors().find(|folder| folder.join(".git").exists())?;
    let git_dir =
        record::git_dir_named_by(folder).filter(|dir| dir.parent().is_some_and(|all| all.ends_with("worktrees")))?;
    if record::folder_named_by(&git_dir).as_deref() == Some(folder) {
        return None;
    }
    let name = git_dir.file_name()?;
    let around = Repo::discover(folder.parent()?).filter(|repo| repo.common_dir.join("worktrees").join(name).exists());
    let pruned_from = Repo::discover(git_dir.ancestors().nth(3)?).filter(|_| !git_dir.exists());
    around.or(pruned_from).map(|repo| repo.checkout)
}
