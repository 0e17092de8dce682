//! The surroundings in which a call is judged, with what has been learnt about the disk while judging it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::git_files::GitFiles;
use crate::env;
use crate::fs::path;
use crate::git::Repo;
use crate::policy::verifiers::TrustedVerifiers;
use crate::shell::{Access, Spellings};

const TEMPORARY_DIRS: [&str; 7] =
    ["/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp", "/var/folders", "/private/var/folders"];

/// Asks the history what the calling session has done to the file at a real path.
pub(crate) type OwnEditsTest = Box<dyn Fn(&Path) -> bool>;

pub(crate) struct Scene {
    pub home: PathBuf,
    /// Where the call starts.
    pub dir: PathBuf,
    /// Whether it is one file that is clean, or holds only that session's edits. Without one, any file may hold others' changes.
    pub holds_only_own_edits: Option<OwnEditsTest>,
    /// Without one, any file may be older than the session.
    pub is_made_by_session: Option<OwnEditsTest>,
    /// Says of a file whether the calling session wrote it.
    pub is_sessions_own: Box<dyn Fn(&Path) -> bool>,
    /// Without these, a verifier's scripts are judged like any others.
    pub verifiers: Option<TrustedVerifiers>,
    pub(super) repo: Option<Repo>,
    pub(super) temporary_dirs: Vec<PathBuf>,
    pub(super) git_files: GitFiles,
    real_dirs: RefCell<HashMap<PathBuf, PathBuf>>,
    spellings: Spellings,
}

impl Scene {
    /// `repo` is the session's checkout, which `dir` need not be in.
    pub(crate) fn new(dir: &Path, home: &Path, repo: Option<Repo>) -> Self {
        let settled = tops_of(repo.as_ref()).chain([home]).map(Path::to_owned).collect();
        let mut temporary_dirs = Vec::from(TEMPORARY_DIRS.map(PathBuf::from));
        temporary_dirs.extend(env::path("TMPDIR").filter(|dir| dir.parent().is_some()));
        Self {
            home: home.to_owned(),
            dir: dir.to_owned(),
            holds_only_own_edits: None,
            is_made_by_session: None,
            is_sessions_own: Box::new(|_| false),
            verifiers: None,
            repo,
            temporary_dirs,
            git_files: GitFiles::default(),
            real_dirs: RefCell::default(),
            spellings: Spellings::new(settled),
        }
    }

    /// The session's checkout and the root of its repository.
    pub(in crate::policy) fn tops(&self) -> impl Iterator<Item = &Path> {
        tops_of(self.repo.as_ref())
    }

    /// The innermost checkout of the session's repository that holds `path`. Failing that, the session's own, or the
    /// call's directory.
    pub(in crate::policy) fn checkout_of(&self, path: &Path) -> PathBuf {
        let Some(repo) = &self.repo else { return self.dir.clone() };
        let mut within = path.ancestors().take_while(|dir| dir.starts_with(repo.root()) && *dir != repo.checkout);
        let other = within.find(|dir| Repo::at(dir).is_some_and(|found| found.common_dir == repo.common_dir));
        other.unwrap_or(&repo.checkout).to_owned()
    }

    pub(super) fn real_dir(&self, dir: &Path) -> PathBuf {
        self.real_dirs.borrow_mut().entry(dir.to_owned()).or_insert_with(|| path::real(dir)).clone()
    }

    /// The file that an absolute path names, spelled as its folder has it.
    pub(super) fn on_disk(&self, written: &Path, access: Access, last_link: LastLink) -> PathBuf {
        let mut real = match (written.parent(), written.file_name()) {
            (Some(parent), Some(name)) => self.real_dir(parent).join(name),
            _ => self.real_dir(written),
        };
        if last_link == LastLink::Followed && real.is_symlink() {
            real = path::real(&real);
        }
        self.spellings.stored(&real, access)
    }
}

/// What an access means where its path ends in a symlink.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LastLink {
    Followed,
    /// Deleting or moving a symlink leaves its target alone.
    Itself,
}

fn tops_of(repo: Option<&Repo>) -> impl Iterator<Item = &Path> {
    repo.into_iter().flat_map(|repo| [repo.checkout.as_path(), repo.root()])
}
