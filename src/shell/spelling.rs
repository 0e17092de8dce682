//! Finds the file that a path opens on a volume that ignores case, as those of macOS do.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::access::Access;

/// No system opens a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// The names in one folder, by their lower case.
type NamesByLowerCase = HashMap<String, OsString>;

pub(crate) struct Spellings {
    /// Paths that others are compared with. They and the folders above them stay as they are.
    settled: Vec<PathBuf>,
    folders: RefCell<HashMap<PathBuf, NamesByLowerCase>>,
    /// By the folder as written, and whether the access creates what is missing.
    stored_folders: RefCell<HashMap<(PathBuf, bool), PathBuf>>,
}

impl Spellings {
    pub(crate) fn new(settled: Vec<PathBuf>) -> Self {
        Self { settled, folders: RefCell::default(), stored_folders: RefCell::default() }
    }

    /// `path` with each name as its folder has it.
    ///
    /// Where case counts, a write to `A` beside `a` makes a new file, and is judged so. Any other access to `A` could
    /// only fail there, so it is judged as one to `a` on every volume.
    pub(crate) fn stored(&self, path: &Path, access: Access) -> PathBuf {
        self.look_up(path, matches!(access, Access::Write | Access::Replace | Access::Erase | Access::Update))
    }

    fn look_up(&self, path: &Path, creates: bool) -> PathBuf {
        let Some((parent, name)) = path.parent().zip(path.file_name()) else { return path.to_owned() };
        if path.as_os_str().len() > MAX_PATH_BYTES || self.settled.iter().any(|known| known.starts_with(path)) {
            return path.to_owned();
        }
        let opens = exists(path);
        if opens && !exists(&parent.join(in_other_case(name))) {
            return path.to_owned();
        }
        let parent = self.stored_folder(parent, creates);
        let found = if opens || !creates { self.only_match(&parent, name) } else { None };
        parent.join(found.as_deref().unwrap_or(name))
    }

    /// A script may write many files to one folder.
    fn stored_folder(&self, folder: &Path, creates: bool) -> PathBuf {
        let key = (folder.to_owned(), creates);
        if let Some(known) = self.stored_folders.borrow().get(&key) {
            return known.clone();
        }
        let stored = self.look_up(folder, creates);
        self.stored_folders.borrow_mut().insert(key, stored.clone());
        stored
    }

    fn only_match(&self, folder: &Path, name: &OsStr) -> Option<OsString> {
        let mut folders = self.folders.borrow_mut();
        let names = folders.entry(folder.to_owned()).or_insert_with(|| list(folder));
        names.get(&lower_case(name)).filter(|found| !found.is_empty()).cloned()
    }
}

/// Names that differ only in case show that case counts, and are listed as an empty name.
fn list(folder: &Path) -> NamesByLowerCase {
    let mut names = NamesByLowerCase::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        names.entry(lower_case(&name)).and_modify(OsString::clear).or_insert(name);
    }
    names
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn lower_case(name: &OsStr) -> String {
    name.to_string_lossy().to_lowercase()
}

fn in_other_case(name: &OsStr) -> String {
    let lower = lower_case(name);
    if name == lower.as_str() { lower.to_uppercase() } else { lower }
}
