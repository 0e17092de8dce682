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

/// One of a harness's files, placed in a site.
pub(crate) struct HarnessFile {
    pub(super) definition: &'static InstalledFile,
    /// Its key in the records.
    pub(super) name: String,
    pub path: PathBuf,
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
        self.manifest_path().exists()
    }

    pub(super) fn manifest_path(&self) -> PathBuf {
        self.dir.join(config::MANIFEST)
    }

    pub(crate) fn scope(&self) -> Scope {
        if self.repo.is_some() { Scope::Project } else { Scope::User }
    }

    /// The main checkout, in project scope.
    pub(crate) fn checkout(&self) -> Option<&Path> {
        self.repo.as_ref().map(Repo::root)
    }

    /// The `.agent-ops` folder, in project scope.
    pub(super) fn project_dir(&self) -> Option<&Path> {
        self.repo.is_some().then_some(&self.dir)
    }

    /// The checkout that the caller stands in, unless that is the main one.
    pub(super) fn linked_worktree(&self) -> Option<&Path> {
        self.repo.as_ref().map(|repo| repo.checkout.as_path()).filter(|checkout| *checkout != self.root)
    }

    /// The files of a harness that belong to this scope. The first holds its hooks.
    pub(crate) fn files(&self, harness: &'static Harness) -> Result<Vec<HarnessFile>> {
        let home = harness.home_dir()?;
        let mut files = Vec::new();
        for definition in &harness.install {
            let relative = &definition.path;
            files.push(match definition.scope {
                Some(scope) if scope != self.scope() => continue,
                Some(Scope::Project) => {
                    HarnessFile { definition, name: relative.clone(), path: self.root.join(relative) }
                }
                _ => HarnessFile { definition, name: format!("{}:{relative}", harness.id), path: home.join(relative) },
            });
        }
        Ok(files)
    }

    /// A warning if the caller stands in a linked worktree that lacks what a harness needs to run our hooks.
    pub(crate) fn linked_worktree_warning(&self, harness: &Harness) -> Option<String> {
        let worktree = self.linked_worktree()?;
        let needed = harness.worktree_needs.as_ref().filter(|needed| !worktree.join(needed).exists())?;
        let name = &harness.name;
        Some(format!("Started in this linked worktree, {name} runs no project hook, because it has no {needed} here."))
    }
}
