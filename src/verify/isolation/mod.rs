//! Makes a command load the code of the checkout that it runs in, whatever its tools share between checkouts.

mod cargo;
mod go;
mod node;
mod python;

use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::neighbours;
use crate::error::Result;
use crate::fs::path;
use crate::git::Repo;

/// Where a command runs.
pub(super) struct Place<'a> {
    /// The main checkout, a worktree, or a scratch copy of either.
    pub checkout: &'a Path,
    /// The checkout that a scratch copy stands in for. Otherwise it is `checkout`.
    pub owner: &'a Path,
    /// Where the command starts.
    pub dir: PathBuf,
    repo: Option<Repo>,
}

impl<'a> Place<'a> {
    pub(super) fn new(checkout: &'a Path, owner: &'a Path, cwd: &str) -> Self {
        Self { checkout, owner, dir: path::normalise(&checkout.join(cwd)), repo: Repo::at(owner) }
    }

    fn main(&self) -> &Path {
        self.repo.as_ref().map_or(self.owner, Repo::root)
    }

    fn is_main(&self) -> bool {
        self.checkout == self.main()
    }

    pub(super) fn is_copy(&self) -> bool {
        self.checkout != self.owner
    }

    /// The nearest folder, from `dir` up to the top of the checkout, that holds one of these files.
    pub(super) fn project(&self, files: &[&str]) -> Option<&Path> {
        let mut inside = self.dir.ancestors().take_while(|folder| folder.starts_with(self.checkout));
        inside.find(|folder| files.iter().any(|file| folder.join(file).exists()))
    }

    /// For setup and verifiers alike.
    pub(super) fn isolate(&self, environment: &mut Environment) -> Result<()> {
        python::isolate(self, environment)?;
        if self.is_main() {
            return Ok(());
        }
        neighbours::link(self.main(), self.checkout)?;
        cargo::isolate(self, environment)?;
        go::isolate(self, environment)
    }

    /// For verifiers, once setup has installed what it will. Returns the reason if the packages cannot be isolated.
    pub(super) fn isolate_packages(&self) -> Result<Option<String>> {
        if self.is_main() || self.is_copy() { Ok(None) } else { node::isolate(self) }
    }

    /// Whether a Python environment in the checkout is only a link to another's.
    pub(super) fn borrows_python_environment(&self) -> bool {
        python::has_linked_environment(self.checkout)
    }
}
