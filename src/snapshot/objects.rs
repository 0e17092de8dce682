//! Git with an object folder of our own, which borrows from the repository's.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::error::Result;
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};

/// In the state: the objects that the repository lacks.
pub(super) const OBJECTS: &str = "objects";
/// In the state: what is remembered about each checkout.
pub(super) const CACHES: &str = "snapshots";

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

impl<'a> Snapshots<'a> {
    pub(crate) fn new(repo: &'a Repo, state: &'a Path) -> Self {
        Self { repo, state }
    }

    pub(super) fn git(&self) -> Result<Git> {
        let objects = self.state.join(OBJECTS);
        fs::create_dirs(&objects, Mode::Private)?;
        Ok(Git::at(&self.repo.checkout)
            .configured(&SETTINGS)
            .with("GIT_OBJECT_DIRECTORY", objects)
            .with("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(&self.repo.common_dir.join(OBJECTS))))
    }

    /// For asking which objects are here. A partial clone would ask its remote for each missing one.
    pub(super) fn git_offline(&self) -> Result<Git> {
        // Older releases of git know only the second variable.
        Ok(self.git()?.with("GIT_NO_LAZY_FETCH", "1").with("GIT_ALLOW_PROTOCOL", "none"))
    }

    /// The lines of an `alternates` file that lead to all objects of a snapshot.
    pub(super) fn alternates(&self) -> String {
        [&self.repo.common_dir, self.state].map(|dir| quoted(&dir.join(OBJECTS)) + "\n").concat()
    }
}

/// For a list of alternates, which a colon or a newline in the path would split.
fn quoted(path: &Path) -> String {
    let mut quoted = String::from('"');
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'"' | b'\\' | ..b' ' | 0x7f.. => quoted += &format!("\\{byte:03o}"),
            plain => quoted.push(plain.into()),
        }
    }
    quoted + "\""
}
