//! Where an assay reads its files and keeps its records.

use std::path::{Path, PathBuf};

use super::document::{Document, UnreadableDocument};
use super::partition::Partitions;
use super::paths;
use crate::config::{self, Config};
use crate::env::{self, FOLDER};
use crate::error::{Code, Result, bail};
use crate::fs::{self, Mode, path};
use crate::git::Repo;
use crate::project;
use crate::store::Store;

/// A knowledge base or a source tree, with or without an installation.
pub(crate) struct KnowledgeBase {
    /// Notes and criteria are read here, and their paths are relative to it.
    pub root: PathBuf,
    /// The main checkout, which holds the job folders.
    pub main: PathBuf,
    pub repo: Option<Repo>,
    pub partitions: Partitions,
    state: PathBuf,
    other_store: Option<PathBuf>,
}

impl KnowledgeBase {
    /// The one around the current directory. `other_store` takes the place of the repository's own.
    pub(crate) fn current(other_store: Option<&Path>) -> Result<Self> {
        let here = path::real(&env::current_dir()?);
        let repo = Repo::discover(&here);
        let root = repo.as_ref().map_or_else(|| here.clone(), |repo| repo.checkout.clone());
        let main = repo.as_ref().map_or(&*root, Repo::root).to_owned();
        let our_folder = main.join(FOLDER);
        let config = Config::load(our_folder.join(config::FILE).exists().then_some(&our_folder))?;
        Ok(Self {
            state: repo.as_ref().map_or_else(|| our_folder.join("state"), project::state_dir),
            partitions: Partitions::with(&config.assay.partitions),
            other_store: other_store.map(|file| here.join(file)),
            root,
            main,
            repo,
        })
    }

    pub(super) fn create_state_dir(&self) -> Result<&Path> {
        fs::create_ignored_dir(&self.state, Mode::Private)?;
        Ok(&self.state)
    }

    /// A connection, which serves one thread.
    pub(crate) fn store(&self) -> Result<Store> {
        let Some(file) = &self.other_store else { return Store::open(self.create_state_dir()?) };
        fs::create_dirs(file.parent().unwrap_or(file), Mode::Shared)?;
        Store::open_file(file.clone())
    }

    pub(super) fn read(&self, relative: &str) -> std::result::Result<Document, UnreadableDocument> {
        Document::read(&self.root, relative)
    }

    /// As [`Self::read`], for a file that must be there. An error calls it `what`.
    pub(super) fn require(&self, what: &str, relative: &str) -> Result<Document> {
        self.read(relative).map_err(|fault| {
            Code::AssayInvalid.error(format!("The {what} {relative} {fault}. Correct the path or the file."))
        })
    }

    /// A path from the command line as it is stored.
    pub(super) fn relative(&self, given: &str) -> Result<String> {
        let whole = path::normalise(&path::real(&env::current_dir()?).join(given));
        match self.inside(&whole).or_else(|| self.inside(&path::real(&whole))) {
            Some(relative) => Ok(relative),
            None => bail!(AssayInvalid, "{given} is outside {}. Name a path inside it.", self.root.display()),
        }
    }

    fn inside(&self, whole: &Path) -> Option<String> {
        whole.strip_prefix(&self.root).ok()?.to_str().map(str::to_owned)
    }

    pub(super) fn job_file(&self, job: i64, name: &str) -> PathBuf {
        self.main.join(paths::in_job(job, name))
    }

    /// A path in the main checkout, as whoever stands in this one can open it.
    pub(super) fn shown(&self, in_main: &str) -> String {
        if self.main == self.root { in_main.to_owned() } else { self.main.join(in_main).display().to_string() }
    }
}
