//! Whose a path is. For a writer's own worktree this reads three small files, however many worktrees there are.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::{Repo, worktree_record};
use crate::model::{Worktree, WorktreeName};
use crate::project::Project;
use crate::shell::{Access, Spellings};
use crate::worktree::layout::{name_of, root};
use crate::worktree::ownership::Writer;

const SHARED_GIT_FILES: [&str; 11] = [
    "config",
    "config.worktree",
    "hooks",
    "info",
    "refs",
    "packed-refs",
    "reftable",
    "logs",
    "objects",
    "HEAD",
    "index",
];

#[derive(Clone)]
pub(super) enum Territory {
    Main,
    /// With that worktree's git directory.
    Own(PathBuf),
    Others(Box<Worktree>),
    /// A worktree of this name in our folder that we did not make.
    Stray(WorktreeName),
    /// A worktree elsewhere that was made by hand before the session began.
    Persons,
    /// A folder with the main checkout or the worktrees in it.
    Above,
    /// A part of `.git` that every checkout depends on.
    Shared,
    /// Outside the repository, elsewhere in `.git`, or in a worktree that the session began in or may have made by hand.
    Elsewhere,
}

pub(super) struct Locator<'a> {
    project: &'a Project,
    writer: &'a Writer,
    /// What each folder is, if it is the top of a linked worktree.
    tops: HashMap<PathBuf, Option<Territory>>,
    spellings: Spellings,
}

impl<'a> Locator<'a> {
    pub(super) fn new(project: &'a Project, writer: &'a Writer) -> Self {
        let spellings = Spellings::new(vec![project.repo.checkout.clone(), project.repo.common_dir.clone()]);
        Self { project, writer, tops: HashMap::new(), spellings }
    }

    /// A real path as the volume has it, which may be in another case.
    pub(super) fn as_stored(&self, real: &Path, access: Access) -> PathBuf {
        self.spellings.stored(real, access)
    }

    pub(super) fn locate(&mut self, real: &Path) -> Result<Territory> {
        let repo = &self.project.repo;
        if let Ok(inside) = real.strip_prefix(&repo.common_dir) {
            return Ok(self.locate_in_git_dir(inside));
        }
        for dir in real.ancestors() {
            if Some(dir) == repo.main.as_deref() {
                let is_open = self.project.is_open_to_all_writers(real);
                return Ok(if is_open { Territory::Elsewhere } else { Territory::Main });
            }
            if !self.tops.contains_key(dir) {
                self.tops.insert(dir.to_owned(), self.as_top(dir)?);
            }
            if let Some(territory) = &self.tops[dir] {
                return Ok(territory.clone());
            }
        }
        Ok(Territory::Elsewhere)
    }

    /// `inside` is relative to the common git directory.
    fn locate_in_git_dir(&self, inside: &Path) -> Territory {
        if SHARED_GIT_FILES.iter().any(|name| inside.starts_with(name)) {
            return Territory::Shared;
        }
        // Each worktree has a folder there, with its index, its HEAD and our record.
        let Some(name) = inside.strip_prefix("worktrees").ok().and_then(|rest| rest.iter().next()) else {
            return Territory::Elsewhere;
        };
        match worktree_record::in_git_dir(&self.project.repo.common_dir.join("worktrees").join(name)) {
            Some(worktree) if !self.writer.may_write(&worktree) => Territory::Others(worktree.into()),
            _ => Territory::Elsewhere,
        }
    }

    /// For a path that goes with all that it holds.
    pub(super) fn locate_with_all_beneath(&mut self, real: &Path) -> Result<Territory> {
        let folders = [self.project.repo.root().to_owned(), root(self.project)];
        if folders.iter().any(|folder| folder.starts_with(real) && folder.exists()) {
            return Ok(Territory::Above);
        }
        self.locate(real)
    }

    fn as_top(&self, dir: &Path) -> Result<Option<Territory>> {
        let Some(repo) = Repo::at(dir).filter(|repo| repo.common_dir == self.project.repo.common_dir) else {
            return Ok(None);
        };
        let recorded = match worktree_record::in_git_dir(&repo.git_dir) {
            // Being killed may leave a record in the store alone.
            None => self.project.store()?.worktree(&name_of(dir))?.filter(|worktree| worktree.path == dir),
            found => found,
        };
        Ok(Some(match recorded {
            Some(worktree) if self.writer.may_write(&worktree) => Territory::Own(repo.git_dir),
            Some(worktree) => Territory::Others(worktree.into()),
            None if dir.parent() == Some(&root(self.project)) && dir != self.project.repo.checkout => {
                Territory::Stray(name_of(dir))
            }
            None if dir != self.project.repo.checkout && self.predates_session(&repo)? => Territory::Persons,
            None => Territory::Elsewhere,
        }))
    }

    fn predates_session(&self, repo: &Repo) -> Result<bool> {
        let made = repo.git_dir.join("commondir").metadata().map_or(0, |found| found.mtime());
        let session = self.project.store()?.session(&self.writer.session)?;
        Ok(session.is_some_and(|session| session.checkout != repo.checkout && made <= session.started_at))
    }
}

/// Whether a real path is open to a writer. Unlike the guard's checks, it makes no worktree.
pub(crate) fn may_write(project: &Project, writer: &Writer, real: &Path) -> bool {
    matches!(Locator::new(project, writer).locate(real), Ok(Territory::Own(_) | Territory::Elsewhere))
}
