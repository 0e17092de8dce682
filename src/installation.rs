//! Finds the installation that applies in a directory: the project's, or else the user's.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::config::{self, Config, Profile, Scope};
use crate::env::{self, FOLDER};
use crate::error::{Result, bail};
use crate::fs::{self, Mode, path};
use crate::git::Repo;
use crate::harness::Harness;
use crate::project::{self, Project};
use crate::trust;

pub(crate) struct Installation {
    pub scope: Scope,
    /// The `.agent-ops` folder that holds its config.
    pub dir: PathBuf,
    /// The checkout around the directory. In user scope there may be none.
    pub repo: Option<Repo>,
    pub config: Config,
}

/// Whether a folder holds a config. It is an error if the folder has lost it.
fn has_config(dir: &Path) -> Result<bool> {
    refuse_lost_config(dir)?;
    Ok(dir.join(config::FILE).exists())
}

/// A manifest with no config beside it is a damaged installation, which must not pass for none.
fn refuse_lost_config(dir: &Path) -> Result<()> {
    let file = dir.join(config::FILE);
    if !file.exists() && dir.join(config::MANIFEST).exists() {
        bail!(ConfigInvalid, "{} is missing. Restore it, or run `agent-ops init`.", file.display());
    }
    Ok(())
}

/// Where a repository's config may lie, strongest first. The main checkout comes first, so that a branch cannot loosen
/// what judges it.
fn config_dirs(repo: &Repo) -> Vec<PathBuf> {
    let mut dirs = vec![repo.root().join(FOLDER)];
    dirs.extend(project::beside_bare(repo));
    if repo.is_linked() {
        dirs.push(repo.checkout.join(FOLDER));
    }
    dirs
}

/// A home folder under git is no project, and the config in it is the user's.
fn is_user_dir(dir: &Path) -> bool {
    env::user_dir().is_ok_and(|own| path::real(&own) == dir)
}

impl Installation {
    /// The nearest project's at or above `start`. A nested repository without one belongs to the one around it.
    pub(crate) fn of_project(start: &Path) -> Result<Option<Self>> {
        for repo in path::real(start).ancestors().filter_map(|dir| Repo::at(dir).or_else(|| Repo::that_forgot(dir))) {
            for dir in config_dirs(&repo) {
                if has_config(&dir)? && !is_user_dir(&dir) {
                    let config = Config::load(Some(&dir))?;
                    return Ok(Some(Self { scope: Scope::Project, dir, repo: Some(repo), config }));
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn of_user(start: &Path) -> Result<Option<Self>> {
        let Some(dir) = env::user_dir().ok().filter(|dir| dir.join(config::MANIFEST).exists()) else { return Ok(None) };
        refuse_lost_config(&dir)?;
        Ok(Some(Self { scope: Scope::User, dir, repo: Repo::discover(start), config: Config::load(None)? }))
    }

    /// A file in the home folder whose presence says that this person guards a repository.
    pub(crate) fn guard_marker(repo: &Repo) -> Result<PathBuf> {
        Ok(env::user_dir()?.join("installs").join(trust::record_name(repo)).with_extension("guarded"))
    }

    /// `git stash -u` or an old branch can take the config away. The built-in rules then still apply.
    pub(crate) fn remembered(start: &Path) -> Option<Self> {
        let repo = Repo::discover(start).filter(|repo| Self::guard_marker(repo).is_ok_and(|marker| marker.exists()))?;
        let config = Config { profiles: vec![Profile::Guardrails], ..Config::default() };
        Some(Self { scope: Scope::Project, dir: repo.root().join(FOLDER), repo: Some(repo), config })
    }

    pub(crate) fn find(start: &Path) -> Result<Option<Self>> {
        match Self::of_project(start)? {
            Some(found) => Ok(Some(found)),
            None => Self::of_user(start),
        }
    }

    /// The one that a command runs in.
    pub(crate) fn current() -> Result<Self> {
        if let Some(found) = Self::find(&env::current_dir()?)? {
            return Ok(found);
        }
        let expected = project::current_repo()?.root().join(FOLDER).join(config::FILE);
        bail!(
            NotInstalled,
            "There is no {}. A person can set this repository up with `agent-ops init`.",
            expected.display()
        )
    }

    /// The repository that a command works on.
    pub(crate) fn current_project() -> Result<Project> {
        let Self { repo, config, .. } = Self::current()?;
        Ok(Project::new(repo.map_or_else(project::current_repo, Ok)?, config))
    }

    pub(crate) fn project(&self) -> Option<Project> {
        self.repo.clone().map(|repo| Project::new(repo, self.config.clone()))
    }

    /// The project's `.agent-ops` folder, with its rule files.
    pub(crate) fn project_dir(&self) -> Option<&Path> {
        (self.scope == Scope::Project).then_some(&self.dir)
    }

    /// Where logs go. A user's installation leaves nothing in the repositories that it only guards.
    pub(crate) fn log_dir(&self) -> PathBuf {
        match &self.repo {
            Some(repo) if self.scope == Scope::Project => project::state_dir(repo),
            _ => self.dir.join("state"),
        }
    }

    pub(crate) fn create_log_dir(&self) -> Result<PathBuf> {
        let dir = self.log_dir();
        fs::create_ignored_dir(&dir, Mode::Private)?;
        Ok(dir)
    }

    fn call_marker(&self, harness: &Harness) -> PathBuf {
        self.log_dir().join(format!("called-by-{}", harness.id))
    }

    /// Notes that a harness really runs our hooks. It is one system call, and its failure harms nobody.
    pub(crate) fn note_call(&self, harness: &Harness) {
        let marker = self.call_marker(harness);
        if !fs::touch(&marker) {
            let _ = self.create_log_dir().and_then(|_| fs::write(&marker, b"", Mode::Private));
        }
    }

    pub(crate) fn last_call(&self, harness: &Harness) -> Option<SystemTime> {
        self.call_marker(harness).metadata().ok()?.modified().ok()
    }
}
