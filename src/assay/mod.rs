//! Keeps many files true to standing criteria: selects the (note, criterion) pairs that are stale, packs them into
//! jobs for model workers, and records the results all or nothing. The formats are those of Commonplace 0.1.5.

pub(crate) mod baselines;
pub(crate) mod check;
pub(crate) mod criteria;
mod document;
pub(crate) mod exchange;
pub(crate) mod finalize;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
pub(crate) mod jobs;
mod links;
pub(crate) mod output;
pub(crate) mod partition;
mod plan;
mod prompt;
pub(crate) mod run;
mod sarif;
pub(crate) mod scope;
pub(crate) mod select;
pub(crate) mod warnings;

use std::path::{Path, PathBuf};

pub(crate) use self::document::{Document, Unreadable};
use self::partition::Partitions;
use crate::config::{self, Config};
use crate::env::{self, FOLDER};
use crate::error::{Result, bail};
use crate::fs::{self, Mode, path};
use crate::git::Repo;
use crate::project::{self, JOB_OUTPUT_FILE as OUTPUT_FILE, JOBS_FOLDER};
use crate::store::Store;

/// A knowledge base or a source tree, with or without an installation.
#[derive(Clone)]
pub(crate) struct Base {
    /// Notes and criteria are read here, and their paths are relative to it.
    pub root: PathBuf,
    /// The main checkout, which holds the job folders.
    pub main: PathBuf,
    pub repo: Option<Repo>,
    pub partitions: Partitions,
    state: PathBuf,
    db: Option<PathBuf>,
}

impl Base {
    /// The one around the current directory. `db` names a store other than the repository's own.
    pub(crate) fn current(db: Option<&Path>) -> Result<Self> {
        let here = path::real(&env::current_dir()?);
        let repo = Repo::discover(&here);
        let root = repo.as_ref().map_or_else(|| here.clone(), |repo| repo.checkout.clone());
        let main = repo.as_ref().map_or(&*root, Repo::root).to_owned();
        let own = main.join(FOLDER);
        let config = Config::load(Some(&*own).filter(|dir| dir.join(config::FILE).exists()))?;
        Ok(Self {
            state: repo.as_ref().map_or_else(|| own.join("state"), project::state_dir),
            partitions: Partitions::with(&config.assay.partitions),
            db: db.map(|file| here.join(file)),
            root,
            main,
            repo,
        })
    }

    fn create_state_dir(&self) -> Result<&Path> {
        fs::create_ignored_dir(&self.state, Mode::Private).map(|()| &*self.state)
    }

    /// A connection, which serves one thread.
    pub(crate) fn store(&self) -> Result<Store> {
        let Some(file) = &self.db else { return Store::open(self.create_state_dir()?) };
        fs::create_dirs(file.parent().unwrap_or(file), Mode::Shared)?;
        Store::open_file(file.clone())
    }

    pub(crate) fn read(&self, relative: &str) -> std::result::Result<Document, Unreadable> {
        Document::read(&self.root, relative)
    }

    /// As [`Self::read`], for a file that must be there.
    fn require(&self, what: &str, relative: &str) -> Result<Document> {
        match self.read(relative) {
            Ok(document) => Ok(document),
            Err(fault) => bail!(AssayInvalid, "The {what} {relative} {fault}. Correct the path or the file."),
        }
    }

    /// A path from the command line as it is stored.
    pub(crate) fn relative(&self, given: &str) -> Result<String> {
        let whole = path::normalise(&path::real(&env::current_dir()?).join(given));
        let inside = [whole.clone(), path::real(&whole)]
            .into_iter()
            .find_map(|whole| Some(whole.strip_prefix(&self.root).ok()?.to_str()?.to_owned()));
        match inside {
            Some(relative) => Ok(relative),
            None => bail!(AssayInvalid, "{given} is outside {}. Name a path inside it.", self.root.display()),
        }
    }

    /// A path in the main checkout, as whoever stands in this one can open it.
    pub(crate) fn shown(&self, in_main: &str) -> String {
        if self.main == self.root { in_main.to_owned() } else { self.main.join(in_main).display().to_string() }
    }
}

/// As in `2026-01-02T03:04:05+00:00`.
pub(crate) fn timestamp(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).unwrap_or_default().strftime("%Y-%m-%dT%H:%M:%S+00:00").to_string()
}

fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or(path)
}

/// A path that stays below the folder that it is joined to.
fn stays_inside(path: &str) -> bool {
    !path.is_empty() && !path.starts_with('/') && path.split('/').all(|part| part != "..")
}
