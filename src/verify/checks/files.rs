//! The files of a change in both versions, and the unchanged ones around them.

use std::path::{Path, PathBuf};

use super::moves;
use crate::fs::{self, path};
use crate::git::{Git, paths_in};
use crate::model::Fingerprint;
use crate::snapshot::FileVersions;

pub(in crate::verify) struct ChangedFiles {
    checkout: PathBuf,
    base: Fingerprint,
    /// Sorted by path.
    pub all: Vec<FileVersions>,
}

impl ChangedFiles {
    pub(in crate::verify) fn new(checkout: &Path, base: Fingerprint, changed: Vec<FileVersions>) -> Self {
        Self { checkout: checkout.to_owned(), base, all: moves::join_moved(changed) }
    }

    pub(in crate::verify) fn get(&self, path: &Path) -> Option<&FileVersions> {
        self.all.binary_search_by(|file| file.path.as_path().cmp(path)).ok().map(|at| &self.all[at])
    }

    pub(super) fn is_added(&self, path: &Path) -> bool {
        self.get(path).is_some_and(|file| file.old.is_none())
    }

    /// Any file of the base. An unchanged one is read from the checkout, which needs no git.
    pub(in crate::verify) fn base_text(&self, path: &Path) -> Option<String> {
        match self.get(path) {
            Some(file) => file.old.as_ref()?.text.clone(),
            None => self.read(path),
        }
    }

    pub(super) fn new_text(&self, path: &Path) -> Option<String> {
        match self.get(path) {
            Some(file) => file.new.as_ref()?.text.clone(),
            None => self.read(path),
        }
    }

    fn read(&self, path: &Path) -> Option<String> {
        let bytes = fs::read(&self.checkout.join(path), fs::MIB).ok()??;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The file of either version that a command in `dir` means by a word. Its start may be unknown, as in `$ROOT/a.sh`.
    pub(in crate::verify) fn find(&self, word: &str, dir: &Path) -> Option<PathBuf> {
        let is_unknown = word.starts_with(['$', '/']);
        let known = if is_unknown { word.split_once('/')?.1 } else { word };
        let mut places = [dir.join(known), known.into()].into_iter().map(|place| path::normalise(&place));
        let exact = places.find(|place| self.get(place).is_some() || self.checkout.join(place).is_file());
        let by_ending = || self.all.iter().find(|file| file.path.ends_with(path::normalise(known.as_ref())));
        exact.or_else(|| by_ending().filter(|_| !known.is_empty()).map(|file| file.path.clone()))
    }

    /// It searches the whole base, so it is asked only of the few files that may be helpers.
    pub(super) fn base_files_that_import(&self, module: &str) -> Vec<PathBuf> {
        let name: String = module.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '.' }).collect();
        let ending = "([^[:alnum:]_]|$)";
        let start = r#"(import|from|require|use|mod|pytest11)( +|.*[/.:"' ])"#;
        let import = format!(r#"{start}{name}{ending}|/{name}(/.*)?"$"#);
        let tree = self.base.tree();
        let Ok(found) = Git::at(&self.checkout).attempt(&["grep", "-z", "-l", "-I", "-E", "-e", &import, &tree]) else {
            return Vec::new();
        };
        let names =
            paths_in(&found.stdout).into_iter().map(|name| name.to_string_lossy().replacen(&format!("{tree}:"), "", 1));
        names.map(PathBuf::from).collect()
    }

    /// The names in a folder, in either version.
    pub(super) fn names_in(&self, dir: &Path) -> Vec<PathBuf> {
        let present = self.checkout.join(dir).read_dir().into_iter().flatten().flatten();
        let gone = self.all.iter().filter(|file| file.new.is_none() && file.path.parent() == Some(dir));
        present.map(|item| dir.join(item.file_name())).chain(gone.map(|file| file.path.clone())).collect()
    }
}
