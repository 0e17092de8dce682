//! Makes sure that a pass does not rest on what git will not carry.
//!
//! Most work has nothing of that kind, and costs no second run. Otherwise the verifier runs again in a scratch copy that
//! lacks it. If it fails there, a copy that has it shows whether that was the cause, or merely the copy's other place.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::isolation::Place;
use super::lending::{link, link_installed};
use super::subject::Subject;
use super::uncarried::{Cause, Suspect, Uncarried, Work};
use super::{run, setup};
use crate::config::{SetupCommand, Verifier};
use crate::error::Result;
use crate::fs::{self, Mode, Stamp, path};
use crate::git::{Git, Repo};
use crate::model::{Evidence, VerifyStatus};
use crate::text;

/// A larger ignored file is linked.
const MAX_COPIED_BYTES: u64 = 16 * fs::MIB;
const MAX_NAMED: usize = 8;

/// The second look at a verifier that has passed in the checkout.
pub(super) struct Confirmation<'a> {
    pub subject: &'a Subject<'a>,
    pub verifier: &'a Verifier,
    pub work: &'a Work<'a>,
    pub uncarried: Uncarried,
    /// The built paths that may hold the output of a deleted source.
    pub leftovers: Vec<PathBuf>,
    pub progress: &'a dyn Fn(&str),
}

/// The built paths that may be older than the work, and what to say if the tests need them.
struct StaleOutput<'a> {
    names: Vec<&'a PathBuf>,
    cause: String,
    next_step: &'static str,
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
            None => self.need_of_stale_build(),
        }
    }

    fn need_of_suspects(&self) -> Result<Option<Evidence>> {
        let suspects = &self.uncarried.suspects;
        if suspects.is_empty() {
            return Ok(None);
        }
        let without = self.run_in(&self.copy_without(&[])?)?;
        if without.status == VerifyStatus::Pass {
            return Ok(None);
        }
        let control = self.copy_without(&[])?;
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

    /// Tests that read build output from before the work's edits say nothing of those edits. But a failure without that
    /// output counts only if we know what would build it: the verifier itself, or `worktree.setup`.
    fn need_of_stale_build(&self) -> Result<Option<Evidence>> {
        let Some(stale) = self.stale_output() else { return Ok(None) };
        let without = self.run_in(&self.copy_without(&stale.names)?)?;
        if without.status == VerifyStatus::Pass {
            return Ok(None);
        }
        if !self.leftovers.is_empty() && self.subject.verifier_builds_base(self.verifier, self.progress)? {
            let summary = format!("{}, but not in a fresh clone: {}", stale.cause, stale.next_step);
            return Ok(Some(Evidence { status: VerifyStatus::Fail, summary, ..without }));
        }
        // Setup may be slow, so it runs only once the tests are known to need that output.
        if self.setup().is_empty() || self.run_in(&self.copy_without(&[])?)?.status != VerifyStatus::Pass {
            return Ok(None);
        }
        self.failure_after_setup(&stale)
    }

    fn stale_output(&self) -> Option<StaleOutput<'_>> {
        let mut names: BTreeSet<_> = self.leftovers.iter().collect();
        // A verifier that builds takes in an edit by itself.
        if !self.setup().is_empty() {
            names.extend(self.work.stale_among(&self.uncarried.built));
        }
        let (event, next_step) = if self.leftovers.is_empty() {
            ("the last edit", "build again, then verify")
        } else {
            ("source code was deleted", "remove all build output, build again, then verify")
        };
        let shown: Vec<_> = names.iter().take(MAX_NAMED).map(|name| text::quote_path(name)).collect();
        let cause = format!("it passes on {}, built before {event}", shown.join(", "));
        (!names.is_empty()).then(|| StaleOutput { names: names.into_iter().collect(), cause, next_step })
    }

    fn failure_after_setup(
        &self,
        StaleOutput { names, cause, next_step }: &StaleOutput<'_>,
    ) -> Result<Option<Evidence>> {
        let fresh = self.fresh_clone()?;
        if let Some(fault) = setup::set_up_all(self.setup(), &fresh.place())? {
            let summary = format!("{cause}: {next_step}. A fresh clone could not be set up: {fault}");
            return Ok(Some(Evidence::without_run(&self.verifier.id, VerifyStatus::Unknown, &summary)));
        }
        if !names.iter().all(|name| fresh.top.join(name).exists()) {
            // Setup is not what builds it.
            return Ok(None);
        }
        let rebuilt = self.run_in(&fresh)?;
        let summary = format!("{cause}, but not in a fresh clone after `worktree.setup`: {next_step}");
        Ok((rebuilt.status != VerifyStatus::Pass).then_some(Evidence { summary, ..rebuilt }))
    }

    fn setup(&self) -> &[SetupCommand] {
        &self.work.project.config.worktree.setup
    }

    fn run_in(&self, copy: &CleanCopy<'_>) -> Result<Evidence> {
        let id = &self.verifier.id;
        (self.progress)(&format!("Running {id} in a copy, to see whether it needs what git will not carry."));
        Ok(run::run(self.verifier, &copy.place().logged_by(self.work.project))?.evidence)
    }

    /// The content as git carries it, with the person's local files.
    fn fresh_clone(&self) -> Result<CleanCopy<'_>> {
        let copy = CleanCopy::of(self.work)?;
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
    fn copy_without(&self, left_out: &[&PathBuf]) -> Result<CleanCopy<'_>> {
        let copy = self.fresh_clone()?;
        for name in &self.uncarried.set_up {
            copy.bring(name)?;
        }
        for name in &self.uncarried.installed {
            link_installed(&self.work.place_of(name), &copy.top.join(name), copy.original, &copy.top)?;
        }
        for name in self.uncarried.built.iter().filter(|name| !left_out.contains(name)) {
            fs::copy_tree(&self.work.place_of(name), &copy.top.join(name))?;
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

/// A scratch checkout of the work's content, which goes when this is dropped.
struct CleanCopy<'a> {
    /// The checkout that it is a copy of.
    original: &'a Path,
    top: PathBuf,
    _scratch: tempfile::TempDir,
}

impl<'a> CleanCopy<'a> {
    fn of(work: &'a Work<'_>) -> Result<Self> {
        let original = &work.repo.checkout;
        let scratch = fs::scratch_dir("clean")?;
        let top = scratch.path().join(original.file_name().unwrap_or("checkout".as_ref()));
        fs::create_dirs(&top, Mode::Private)?;
        let head = Git::at(original).commit("HEAD")?;
        work.project.snapshots_of(original, |snapshots| snapshots.check_out(work.content, head.as_ref(), &top))?;
        let copy = Self { original, top, _scratch: scratch };
        copy.link_neighbours();
        Ok(copy)
    }

    fn place(&self) -> Place<'_> {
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

    fn bring_suspect(&self, suspect: &Suspect) -> Result<()> {
        let Suspect { name, cause } = suspect;
        match cause {
            // From the copy's place, the same link would lead somewhere else.
            Cause::LinkOut => link(&path::real(&self.original.join(name)), &self.top.join(name)),
            _ => self.bring(name),
        }
    }
}
