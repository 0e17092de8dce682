//! Red, then green: shows that a new test tests something, by running it on the code as it was.
//!
//! A scratch copy can fail for reasons of its own, such as dependencies that nobody installed there. So the run
//! that must fail stands between two that rule those out: one on the base alone, and one on the whole change.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::isolation::Place;
use super::run::{self, VerifierRun};
use super::subject::Subject;
use super::test_files::is_test_file;
use super::{neighbours, setup};
use crate::config::Verifier;
use crate::error::{Error, Result};
use crate::model::{Evidence, VerifyStatus};
use crate::{fs, ignored, project};

const INSTALL_ADVICE: &str = "`worktree.setup` can install what it needs";

impl Subject<'_> {
    /// Passes if the verifier fails on the base with the change's test files laid over it.
    pub(super) fn run_on_base(&self, verifier: &Verifier, progress: &dyn Fn(&str)) -> Result<Evidence> {
        let (tests, rest): (Vec<_>, Vec<_>) = self
            .paths_changed()?
            .into_iter()
            .partition(|path| is_test_file(path) && self.checkout.join(path).is_file());
        let evidence = if tests.is_empty() {
            let fault = "the change has no test file to lay over the base; put the new test in a file of its own";
            Evidence::without_run(&verifier.id, VerifyStatus::Fail, fault)
        } else {
            progress(&format!("Running {} on the base, where it must fail.", verifier.id));
            BaseCopy::of(self)?.red_then_green(verifier, &tests, &rest)?
        };
        Ok(Evidence { on_base: true, test_count: None, ..evidence })
    }
}

/// A scratch checkout that starts as the base. It lies outside the real one, where tools would find our files above it.
struct BaseCopy<'a> {
    subject: &'a Subject<'a>,
    top: PathBuf,
    _scratch: tempfile::TempDir,
}

/// How far one try in the copy got.
enum Trial {
    Ran(VerifierRun),
    SetupFailed(Evidence),
}

impl<'a> BaseCopy<'a> {
    /// With the ignored files that a new worktree would get.
    fn of(subject: &'a Subject<'a>) -> Result<Self> {
        let Subject { project, checkout, .. } = subject;
        let scratch = fs::scratch_dir("base")?;
        let top = neighbours::folder_for_copy(scratch.path(), project.repo.root(), checkout)?;
        let base_tree = subject.base_tree()?;
        project.snapshots_of(checkout, |snapshots| snapshots.check_out(&base_tree, subject.base(), &top))?;
        let copy = Self { subject, top, _scratch: scratch };
        copy.lay_over(&ignored::included(&project::open_checkout(checkout)?)?)?;
        Ok(copy)
    }

    fn red_then_green(&self, verifier: &Verifier, tests: &[PathBuf], rest: &[PathBuf]) -> Result<Evidence> {
        let alone = match self.set_up_and_run(verifier)? {
            Trial::Ran(alone) => alone,
            Trial::SetupFailed(evidence) => return Ok(evidence),
        };
        if !alone.reached_tests() {
            let cause = "it could not run on the base: even without the new tests, it shows no test running there";
            return Ok(inconclusive(alone.evidence, cause));
        }

        self.lay_over(tests)?;
        let red = match self.set_up_and_run(verifier)? {
            Trial::Ran(red) => red,
            Trial::SetupFailed(evidence) => return Ok(evidence),
        };
        match red.evidence.exit_code {
            Some(0) if red.summary.is_none_or(|summary| summary.failure.is_none()) => {
                let summary = "it passes on the base too, so the new tests do not depend on the change".into();
                return Ok(Evidence { status: VerifyStatus::Fail, summary, ..red.evidence });
            }
            // A missing program or a timeout is no failing test.
            None | Some(126 | 127) => return Ok(inconclusive(red.evidence, "it could not run on the base")),
            Some(_) => {}
        }

        self.lay_over(rest)?;
        let green = match self.set_up_and_run(verifier)? {
            Trial::Ran(green) => green.evidence,
            Trial::SetupFailed(evidence) => return Ok(evidence),
        };
        if green.status != VerifyStatus::Pass {
            return Ok(inconclusive(green, "it fails in a fresh clone with the change too, not only on the base"));
        }
        Ok(Evidence { status: VerifyStatus::Pass, summary: "it fails on the base, as it must".into(), ..red.evidence })
    }

    /// Setup runs each time, since it may build the tests.
    fn set_up_and_run(&self, verifier: &Verifier) -> Result<Trial> {
        let place = Place::in_copy(&self.top, &self.subject.checkout).logged_by(self.subject.project);
        if let Some(fault) = setup::set_up_all(&self.subject.project.config.worktree.setup, &place)? {
            let summary = format!("the base could not be set up: {fault}");
            return Ok(Trial::SetupFailed(Evidence::without_run(&verifier.id, VerifyStatus::Unknown, &summary)));
        }
        run::run(verifier, &place).map(Trial::Ran)
    }

    /// Makes these paths in the copy what they are in the checkout.
    fn lay_over(&self, names: &[PathBuf]) -> Result<()> {
        let Self { subject, top, .. } = self;
        // Python takes a file for unchanged while its size and the second of its last write are the same.
        if names.iter().any(|name| is_fresh_twin(&top.join(name), &subject.checkout.join(name))) {
            std::thread::sleep(Duration::from_secs(1));
        }
        for name in names {
            make_way(top, name)?;
        }
        for name in names {
            let source = subject.checkout.join(name);
            // A folder is a submodule, or has replaced a file and has its files listed too.
            if source.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
                copy_as_new(&source, &top.join(name))?;
            }
        }
        Ok(())
    }
}

fn inconclusive(run: Evidence, cause: &str) -> Evidence {
    Evidence { status: VerifyStatus::Unknown, summary: format!("{cause} ({}); {INSTALL_ADVICE}", run.summary), ..run }
}

fn is_fresh_twin(old: &Path, new: &Path) -> bool {
    let Ok(old) = old.metadata() else { return false };
    let Ok(new) = new.metadata() else { return false };
    let age = old.modified().ok().and_then(|written| written.elapsed().ok());
    old.len() == new.len() && age.is_none_or(|age| age < Duration::from_secs(1))
}

/// Removes what is at `name`, or a file or a link above it, which a copy would fail on or write through.
fn make_way(top: &Path, name: &Path) -> Result<()> {
    let mut at = top.to_owned();
    for part in name {
        at.push(part);
        if !at.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return fs::remove(&at);
        }
    }
    std::fs::remove_dir_all(&at).map_err(Error::io("remove", &at))
}

/// Builds go by file times, which a copy keeps on macOS.
fn copy_as_new(source: &Path, copy: &Path) -> Result<()> {
    fs::copy_tree(source, copy)?;
    if !copy.is_symlink() {
        fs::touch(copy);
    }
    Ok(())
}
