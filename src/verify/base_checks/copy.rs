//! A scratch checkout that lasts from one verification to the next, so that its builds stay warm.
//!
//! It lies in the temporary folder: a sandbox can write there, and no tool finds it from inside a checkout. A repository
//! has a few, which its worktrees take over from each other.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::borrowed::{Borrowed, BuildOutput};
use crate::error::{Error, Result, bail};
use crate::fs::{self, Lock, Mode, path};
use crate::model::Fingerprint;
use crate::verify::isolation::Place;
use crate::verify::leftovers::Deletions;
use crate::verify::lending::link;
use crate::verify::neighbours;
use crate::verify::subject::Subject;

/// There are more only while more verifications run at once.
const USUAL_COPIES: usize = 3;
/// Beside a copy: a link to the checkout that it last stood in for.
const LAST_USER: &str = "last-user";

pub(super) struct WarmCopy<'a> {
    subject: &'a Subject<'a>,
    /// It holds the copy, and our notes about that.
    folder: PathBuf,
    top: PathBuf,
    borrowed: Borrowed<'a>,
    _lock: Lock,
}

impl<'a> WarmCopy<'a> {
    /// One that no other verification is using.
    pub(super) fn take(subject: &'a Subject<'a>) -> Result<Self> {
        let Subject { project, checkout, .. } = subject;
        let all = project.check_copies_dir()?;
        create_private(&all)?;
        // Upkeep removes what has not been used for long.
        fs::touch(&all);
        let (folder, lock) = best_free(&all, checkout)?;
        let top = neighbours::folder_for_copy(&folder, project.repo.root(), checkout)?;
        let deletions = Deletions::among(checkout, &subject.paths_changed()?);
        let borrowed = Borrowed::list(checkout, project.repo.root(), &deletions)?;
        Ok(Self { subject, folder, top, borrowed, _lock: lock })
    }

    pub(super) fn place(&self) -> Place<'_> {
        Place::in_copy(&self.top, &self.subject.checkout).logged_by(self.subject.project)
    }

    /// Makes it hold a content, and the checkout's ignored files. Only files that differ are written.
    pub(super) fn fill(&self, content: &Fingerprint, output: &BuildOutput<'_>) -> Result<()> {
        let unfinished = self.folder.join("unfinished");
        // A killed process may have left anything, and a system that tidies its temporary folder may have taken anything.
        if unfinished.exists() || self.write(content, &unfinished).is_err() {
            fs::remove_tree(&self.top)?;
            fs::create_dirs(&self.top, Mode::Shared)?;
            self.write(content, &unfinished)?;
        }
        self.borrowed.lend_to(&self.top, &self.folder, output)?;
        fs::remove(&unfinished)
    }

    fn write(&self, content: &Fingerprint, unfinished: &Path) -> Result<()> {
        let Subject { project, checkout, .. } = self.subject;
        fs::append(unfinished, "")?;
        let base = self.subject.base_tree()?;
        project.snapshots_of(checkout, |snapshots| snapshots.update_copy(content, &base, &self.top))
    }

    /// Whether a verifier has ever passed here for this checkout, which shows that it needs nothing that a copy lacks.
    pub(super) fn is_known_to_suit(&self, definition: &str) -> bool {
        self.mark_of(definition).exists()
    }

    pub(super) fn note_that_it_suits(&self, definition: &str) {
        fs::write_cache(&self.mark_of(definition), b"");
    }

    fn mark_of(&self, definition: &str) -> PathBuf {
        let checkout = crate::text::short_hash(self.subject.checkout.as_os_str().as_encoded_bytes(), 12);
        self.folder.join(format!("suits-{checkout}-{definition:.12}"))
    }

    /// With the paths that a run here printed made relative, since nobody should edit these files.
    pub(super) fn without_own_path(&self, output: &str) -> String {
        let top = self.top.display().to_string();
        output.replace(&format!("{top}/"), "").replace(&top, ".")
    }
}

/// Its name can be foreseen, and others may write beside it.
fn create_private(folder: &Path) -> Result<()> {
    fs::create_dirs(folder, Mode::Private)?;
    let found = folder.symlink_metadata().map_err(Error::io("read", folder))?;
    let is_open_to_others = found.mode() & 0o077 != 0;
    if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() || is_open_to_others {
        bail!(Io, "{} is not yours alone. Remove it, or set TMPDIR to another folder.", folder.display());
    }
    Ok(())
}

/// The one that this checkout had last, or else one whose checkout is gone, a new one, or any.
fn best_free(all: &Path, checkout: &Path) -> Result<(PathBuf, Lock)> {
    let folder_of = |number: usize| path::real(all).join(number.to_string());
    let rank = |&number: &usize| match folder_of(number).join(LAST_USER).read_link() {
        Ok(user) if user == checkout => 0,
        Ok(user) if user.exists() => 3,
        Ok(_) => 1,
        Err(_) => 2,
    };
    let mut usual: Vec<_> = (0..USUAL_COPIES).collect();
    usual.sort_by_cached_key(rank);
    let mut numbers = usual.into_iter().chain(USUAL_COPIES..);
    loop {
        let folder = folder_of(numbers.next().unwrap_or_default());
        fs::create_dirs(&folder, Mode::Private)?;
        if let Some(lock) = Lock::try_acquire(&folder)? {
            fs::remove(&folder.join(LAST_USER))?;
            link(checkout, &folder.join(LAST_USER))?;
            return Ok((folder, lock));
        }
    }
}
