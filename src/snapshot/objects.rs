//! Git with an object folder of our own, and what trees alone can tell.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::model::{Fingerprint, TreeId};

/// In the state: the objects that the repository lacks.
const OBJECTS: &str = "objects";
/// In the state: what is remembered about each checkout.
pub(super) const CACHES: &str = "snapshots";

pub(super) const GITLINK: &str = "160000";
const ABSENT: &str = "000000";

/// Under these, git looks at the files themselves, and writing an index touches neither `.git` nor a hook.
const SETTINGS: [&str; 10] = [
    "core.fsmonitor=",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "core.hooksPath=/dev/null",
    // Nobody reads the checksum of a private index.
    "index.skipHash=true",
];

/// The snapshots of one checkout.
pub(crate) struct Snapshots<'a> {
    pub(super) repo: &'a Repo,
    pub(super) state: &'a Path,
}

/// A path's mode and object id, as git writes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub mode: String,
    pub id: String,
}

/// A path that two trees disagree on.
pub(super) struct Difference {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Entry {
    /// Reads `MODE ID`, and ignores what follows.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        Self::present(words.next()?, words.next()?)
    }

    fn present(mode: &str, id: &str) -> Option<Self> {
        (mode != ABSENT).then(|| Self { mode: mode.to_owned(), id: id.to_owned() })
    }
}

/// Splits a record of the form `FACTS<tab>PATH`.
pub(super) fn split_record(record: &[u8]) -> Option<(&str, &Path)> {
    let tab = memchr::memchr(b'\t', record)?;
    Some((str::from_utf8(&record[..tab]).ok()?, Path::new(OsStr::from_bytes(&record[tab + 1..]))))
}

/// The reverse of [`split_record`], ended by a NUL.
pub(super) fn join_record(facts: &str, path: &Path) -> Vec<u8> {
    [facts.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"].concat()
}

impl<'a> Snapshots<'a> {
    pub(crate) fn new(repo: &'a Repo, state: &'a Path) -> Self {
        Self { repo, state }
    }

    /// Deletes every copy and every remembered hash in a state. Fingerprints can still be told apart afterwards.
    pub(crate) fn remove_all(state: &Path) -> Result<()> {
        [CACHES, OBJECTS].into_iter().try_for_each(|folder| fs::remove_tree(&state.join(folder)))
    }

    /// After objects were removed, a remembered tree may be among them.
    pub(crate) fn forget_trees(state: &Path) -> Result<()> {
        let files = state.join(CACHES).read_dir().into_iter().flatten().flatten().map(|item| item.path());
        files.filter(|file| file.as_os_str().as_bytes().ends_with(b"-tree")).try_for_each(|file| fs::remove(&file))
    }

    /// The paths whose content differs between two fingerprints.
    pub(crate) fn changed(&self, old: &Fingerprint, new: &Fingerprint) -> Result<Vec<PathBuf>> {
        Ok(self.differences(&old.tree(), &new.tree())?.into_iter().map(|difference| difference.path).collect())
    }

    pub(super) fn differences(&self, old: &TreeId, new: &TreeId) -> Result<Vec<Difference>> {
        let raw = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", old, new];
        let fields = self.git()?.paths(&raw)?;
        let read = |[facts, path]: &[PathBuf; 2]| {
            let words: Vec<_> = facts.to_str()?.strip_prefix(':')?.split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, ..] = words[..] else { return None };
            let old = Entry::present(old_mode, old_id);
            Some(Difference { path: path.clone(), old, new: Entry::present(new_mode, new_id) })
        };
        Ok(fields.as_chunks().0.iter().filter_map(read).collect())
    }

    pub(super) fn git(&self) -> Result<Git> {
        let objects = self.state.join(OBJECTS);
        fs::create_dirs(&objects, Mode::Private)?;
        Ok(Git::at(&self.repo.checkout)
            .configured(&SETTINGS)
            .with("GIT_OBJECT_DIRECTORY", objects)
            .with("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(&self.repo.common_dir.join(OBJECTS))))
    }

    /// The lines of an `alternates` file that lead to all objects of a snapshot.
    pub(super) fn alternates(&self) -> String {
        [&self.repo.common_dir, self.state].map(|dir| quoted(&dir.join(OBJECTS)) + "\n").concat()
    }
}

/// For a list of alternates, which a colon or a newline in the path would split.
fn quoted(path: &Path) -> String {
    let spell = |&byte: &u8| match byte {
        b'"' | b'\\' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        plain => char::from(plain).into(),
    };
    format!("\"{}\"", path.as_os_str().as_bytes().iter().map(spell).collect::<String>())
}
