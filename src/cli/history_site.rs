//! Finds the history that a command is about.

use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::env;
use crate::error::{Result, bail};
use crate::fs::path;
use crate::git::Repo;
use crate::history::History;
use crate::installation::Installation;

/// Where a command about the history runs.
pub(super) struct HistorySite {
    pub history: History,
    pub installation: Option<Installation>,
    pub cwd: PathBuf,
    /// What paths are shown relative to: the caller's checkout, or their folder.
    pub base: PathBuf,
}

impl HistorySite {
    /// It needs no installation, since the config may be among what was destroyed.
    pub(super) fn current(id: Option<&str>) -> Result<Self> {
        let cwd = env::current_dir()?;
        let installation = Installation::find(&cwd).ok().flatten();
        let here = Repo::discover(&cwd);
        let history = match &installation {
            Some(found) => History::of(found.repo.as_ref(), &found.config)?,
            None => History::of(here.as_ref(), &Config::default())?,
        };
        let base = here.map_or_else(|| cwd.clone(), |repo| repo.checkout);
        let history = match id {
            Some(id) if id != history.id() => with_id(id)?,
            Some(_) => history,
            None => history.or_predecessor(&cwd),
        };
        Ok(Self { history, installation, cwd, base })
    }

    pub(super) fn shown(&self, path: &Path) -> String {
        if path == self.base { ".".to_owned() } else { path::shown(path, &self.base) }
    }
}

fn with_id(id: &str) -> Result<History> {
    match History::all().into_iter().find(|history| history.id() == id) {
        Some(history) => Ok(history),
        None => bail!(StepNotFound, "There is no history `{id}`. Leave `--id` out for the one of this place."),
    }
}
