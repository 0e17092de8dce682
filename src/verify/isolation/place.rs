//! Where a command runs, and whose checkout that is.

use std::path::{Path, PathBuf};

use crate::fs::path;
use crate::git::Repo;
use crate::project::Project;

pub(in crate::verify) struct Place<'a> {
    /// The main checkout, a worktree, or a scratch copy of either.
    pub checkout: &'a Path,
    /// The checkout that a scratch copy stands in for. Otherwise it is `checkout`.
    pub owner: &'a Path,
    /// Where the command starts.
    pub dir: PathBuf,
    /// The owner's.
    pub(super) repo: Option<Repo>,
    /// The state in which the whole output is kept, if it is.
    pub state: Option<PathBuf>,
}

impl<'a> Place<'a> {
    /// The top of a real checkout.
    pub(in crate::verify) fn in_checkout(checkout: &'a Path) -> Self {
        Self::in_copy(checkout, checkout)
    }

    /// The top of a scratch copy of `owner`.
    pub(in crate::verify) fn in_copy(copy: &'a Path, owner: &'a Path) -> Self {
        Self { checkout: copy, owner, dir: copy.to_owned(), repo: Repo::at(owner), state: None }
    }

    #[must_use]
    pub(in crate::verify) fn logged_by(self, project: &Project) -> Self {
        Self { state: Some(project.state_dir()), ..self }
    }

    /// A folder of the same checkout.
    pub(in crate::verify) fn below(&self, folder: &str) -> Self {
        let dir = path::normalise(&self.checkout.join(folder));
        Self { dir, repo: self.repo.clone(), state: self.state.clone(), ..*self }
    }

    pub(super) fn main(&self) -> &Path {
        self.repo.as_ref().map_or(self.owner, Repo::root)
    }

    pub(super) fn is_main(&self) -> bool {
        self.checkout == self.main()
    }

    pub(in crate::verify) fn is_copy(&self) -> bool {
        self.checkout != self.owner
    }

    /// The nearest folder, from `dir` up to the top of the checkout, that holds one of these files.
    pub(in crate::verify) fn project(&self, files: &[&str]) -> Option<&Path> {
        let mut inside = self.dir.ancestors().take_while(|folder| folder.starts_with(self.checkout));
        inside.find(|folder| files.iter().any(|file| folder.join(file).exists()))
    }
}
