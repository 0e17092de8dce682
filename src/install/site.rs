//! Where an installation lives: in a repository, or in the user's home.

use std::path::{Path, PathBuf};

use crate::config::{self, Scope};
use crate::env::{self, FOLDER};
use crate::error::{Result, bail};
use crate::git::Repo;
use crate::harness::{Harness, InstalledFile};
use crate::project;

pub(crate) struct Site {
    /// Absent in user scope.
    pub repo: Option<Repo>,
    /// The main checkout, or the home folder.
    pub root: PathBuf,
    /// Its `.agent-ops` folder.
    pub dir: PathBuf,
}

impl Site {
    pub(crate) fn new(scope: Scope) -> Result<Self> {
        if scope == Scope::User {
            return Ok(Self { repo: None, root: env::home()?, dir: env::user_dir()? });
        }
        let repo = project::current_repo()?;
        let root = repo.root().to_owned();
        let dir = root.join(FOLDER);
        if repo.is_bare() && !dir.join(config::MANIFEST).exists() {
            bail!(
                NotARepository,
                "{} holds a bare repository, where no file is checked out. Run this in one of its checkouts; `git worktree add` makes one.",
                root.display()
            );
        }
        Ok(Self { repo: Some(repo), dir, root })
    }

    /// The installation that a command without `--scope` means: this repository's, or else the user's.
    pub(crate) fn installed() -> Result<Option<Self>> {
        let project = Self::new(Scope::Project).ok();
        Ok(project.into_iter().chain([Self::new(Scope::User)?]).find(Self::is_installed))
    }

    pub(crate) fn is_installed(&self) -> bool {
        self.dir.join(config::MANIFEST).exists()
    }

    pub(crate) fn scope(&self) -> Scope {
        if self.repo.is_some() { Scope::Project } else { Scope::User }
    }

    /// The main checkout, in project scope.
    pub(crate) fn checkout(&self) -> Option<&Path> {
        self.repo.as_ref().map(Repo::root)
    }

    /// The files of a harness that belong to this scope, each with its place.
    pub(crate) fn files(&self, harness: &'static Harness) -> Result<Vec<(&'static InstalledFile, PathBuf)>> {
        let home = harness.home_dir()?;
        let own = harness.install.iter().filter(|file| file.scope.is_none_or(|scope| scope == self.scope()));
        Ok(own
            .map(|file| (file, if file.scope == Some(Scope::Project) { &self.root } else { &home }.join(&file.path)))
            .collect())
    }

    /// A linked worktree that the caller stands in, and what each harness misses there.
    pub(crate) fn worktree_gaps(&self, harnesses: &[&'static Harness]) -> Vec<String> {
        let Some(checkout) = self.repo.as_ref().map(|repo| &repo.checkout).filter(|&checkout| *checkout != self.root)
        else {
            return Vec::new();
        };
        let gap = |harness: &&Harness| {
            let needed = harness.worktree_needs.as_ref().filter(|needed| !checkout.join(needed).exists())?;
            Some(format!(
                "Started in this linked worktree, {} runs no project hook, because it has no {needed} here.",
                harness.name
            ))
        };
        harnesses.iter().filter_map(gap).collect()
    }
}
