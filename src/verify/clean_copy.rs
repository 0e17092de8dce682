//! Makes sure that a pass does not rest on what git will not carry.
//!
//! Most work has nothing of that kind, and costs no second run. Otherwise the verifier runs again in a scratch copy that
//! lacks it. If it fails there, a copy that has it shows whether that was the cause, or merely the copy's other place.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::isolation::Place;
use super::lending::{copy_built, link, link_installed};
use super::run;
use super::uncarried::{Cause, Suspect, Uncarried, Work};
use crate::config::Verifier;
use crate::error::Result;
use crate::fs::{self, Mode, Stamp, path};
use crate::git::{Git, Repo};
use crate::model::{Evidence, Fingerprint, VerifyStatus};
use crate::text;

/// A larger ignored file is linked.
const MAX_COPIED_BYTES: u64 = 16 * fs::MIB;
pub(super) const MAX_NAMED: usize = 8;

/// The second look at a verifier that has passed in the checkout.
pub(super) struct Confirmation<'a> {
    pub verifier: &'a Verifier,
    pub work: &'a Work<'a>,
    pub base: &'a Fingerprint,
    pub uncarried: Uncarried,
    /// Whether the build output may hold what was built from a deleted file.
    pub may_have_leftovers: bool,
    pub progress: &'a dyn Fn(&str),
}

impl Confirmation<'_> {
    /// The result that stands in place of the pass, if that does not.
    pub(super) fn objection(&self, passed: &Evidence) -> Result<Option<Evidence>> {
        if let Some(link) = self.work.absolute_link() {
            let summary = format!(
                "it passes here, but {} is a link to an absolute path in this checkout, which no clone has: make it relative",
                text::quote_path(link)
            );
            return Ok(Some(Evidence { status: VerifyStatus::Fail, summary, ..passed.clone() }));
        }
        match self.need_of_suspects()? {
            Some(objection) => Ok(Some(objection)),
            None => self.need_of_stale_output(),
        }
    }

    fn need_of_suspects(&self) -> Result<Option<Evidence>> {
        let suspects = &self.uncarried.suspects;
        if suspects.is_empty() {
            return Ok(None);
        }
        let without = self.run_in(&self.copy_without(self.work.content, &[])?)?;
        if without.status == VerifyStatus::Pass {
            return Ok(None);
        }
        let control = self.copy_without(self.work.content, &[])?;
        for suspect in suspects {
            control.bring_suspect(suspect)?;
        }
        let causes = explain(suspects, &without.output);
        if self.run_in(&control)?.status == VerifyStatus::Pass {
            let summary = format!("it passes here, but would fail in a fresh clone, because {causes}");
            return Ok(Some(Evidence { status: VerifyStatus::Fail, summary, ..without }));
        }
        let summary = format!(
            "it passes here but in no copy of this checkout, so it may depend on what git will not carry; {causes}. \
             What the tests do not need can be moved out of the checkout"
        );
        Ok(Some(Evidence { status: VerifyStatus::Unknown, summary, ..without }))
    }

    pub(super) fn run_in(&self, copy: &CleanCopy<'_>) -> Result<Evidence> {
        let id = &self.verifier.id;
        (self.progress)(&format!("Running {id} in a copy, to see whether it needs what git will not carry."));
        Ok(run::run(self.verifier, &copy.place().logged_by(self.work.project))?.evidence)
    }

    /// A content as git carries it, with the person's local files.
    pub(super) fn fresh_clone(&self, content: &Fingerprint) -> Result<CleanCopy<'_>> {
        let copy = CleanCopy::of(self.work, content)?;
        // Our links to the checkout's neighbours could lend these a target.
        for link in self.uncarried.suspects.iter().filter(|suspect| suspect.cause == Cause::LinkOut) {
            fs::remove(&copy.top.join(&link.name))?;
        }
        for name in &self.uncarried.given {
            copy.bring(name)?;
        }
        Ok(copy)
    }

    /// A fresh clone that also has what was set up, installed and built, but for these built paths.
    pub(super) fn copy_without(&self, content: &Fingerprint, left_out: &[&PathBuf]) -> Result<CleanCopy<'_>> {
        let copy = self.fresh_clone(content)?;
        for name in &self.uncarried.set_up {
            copy.bring(name)?;
        }
        for name in &self.uncarried.installed {
            link_installed(&self.work.place_of(name), &copy.top.join(name), copy.original, &copy.top)?;
        }
        for name in self.uncarried.built.iter().filter(|name| !left_out.contains(name)) {
            copy.bring_built(name)?;
        }
        Ok(copy)
    }
}

/// Where there are too many to name, those that the failure mentions are preferred.
fn explain(suspects: &[Suspect], output: &str) -> String {
    let mut named: Vec<_> = suspects.iter().collect();
    named.sort_by_key(|suspect| !is_mentioned(&suspect.name, output));
    named.truncate(MAX_NAMED);
    named.sort_by_key(|suspect| suspect.cause);
    let mut parts = Vec::new();
    for same_cause in named.chunk_by(|one, other| one.cause == other.cause) {
        let paths: Vec<_> = same_cause.iter().map(|suspect| text::quote_path(&suspect.name)).collect();
        parts.push(same_cause[0].cause.explain(&paths.join(", ")));
    }
    if suspects.len() > MAX_NAMED {
        parts.push(format!("there are {} more such paths", suspects.len() - MAX_NAMED));
    }
    parts.join("; ")
}

fn is_mentioned(name: &Path, output: &str) -> bool {
    name.file_stem().is_some_and(|stem| output.contains(&*stem.to_string_lossy()))
}

/// A scratch checkout of the work's content or of its base, which goes when this is dropped.
pub(super) struct CleanCopy<'a> {
    /// The checkout that it is a copy of.
    original: &'a Path,
    top: PathBuf,
    _scratch: tempfile::TempDir,
}

impl<'a> CleanCopy<'a> {
    fn of(work: &'a Work<'_>, content: &Fingerprint) -> Result<Self> {
        let original = &work.repo.checkout;
        let scratch = fs::scratch_dir("clean")?;
        let top = scratch.path().join(original.file_name().unwrap_or("checkout".as_ref()));
        fs::create_dirs(&top, Mode::Private)?;
        let head = Git::at(original).commit("HEAD")?;
        work.project.snapshots_of(original, |snapshots| snapshots.check_out(content, head.as_ref(), &top))?;
        let copy = Self { original, top, _scratch: scratch };
        copy.link_neighbours();
        Ok(copy)
    }

    pub(super) fn has(&self, name: &Path) -> bool {
        self.top.join(name).exists()
    }

    pub(super) fn place(&self) -> Place<'_> {
        Place::in_copy(&self.top, self.original)
    }

    /// So that a dependency at `../dep` is found. One that cannot be linked only makes the copy less telling.
    fn link_neighbours(&self) {
        let neighbours = self.original.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        for neighbour in neighbours.filter(|each| each.path() != self.original) {
            let _ = symlink(neighbour.path(), self.top.with_file_name(neighbour.file_name()));
        }
    }

    /// Puts one file, link, empty folder or repository of the checkout into the copy.
    fn bring(&self, name: &Path) -> Result<()> {
        let source = self.original.join(name);
        let place = self.top.join(name);
        let Some(stamp) = Stamp::of(&source) else { return Ok(()) };
        if stamp.is_dir() && Repo::at(&source).is_none() {
            return fs::create_dirs(&place, Mode::Shared);
        }
        fs::remove(&place)?;
        if stamp.is_dir() || stamp.size() > MAX_COPIED_BYTES || !fs::is_readable(&source) {
            link(&source, &place)
        } else {
            fs::copy_tree(&source, &place)
        }
    }

    pub(super) fn bring_built(&self, name: &Path) -> Result<()> {
        copy_built(&self.original.join(name), &self.top.join(name))
    }

    fn bring_suspect(&self, suspect: &Suspect) -> Result<()> {
        let Suspect { name, cause } = suspect;
        match cause {
            // From the copy's place, the same link would lead somewhere else.
            Cause::LinkOut => link(&path::real(&self.original.join(name)), &self.top.join(name)),
            _ => self.bring(name),
        }
    }
}
