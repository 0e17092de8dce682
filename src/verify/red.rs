//! Red, then green: shows that a new test tests something, by running it on the code as it was.
//!
//! A scratch copy can fail for reasons of its own, such as dependencies that nobody installed there. So the run
//! that must fail stands between two that rule those out: one on the base alone, and one on the whole change.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::run::{self, Attempt};
use super::test_files::is_test_file;
use super::{Subject, neighbours};
use crate::config::Verifier;
use crate::error::{Error, Result};
use crate::fs;
use crate::git::Repo;
use crate::ignored;
use crate::model::{Evidence, VerifyStatus};

const INSTALL_ADVICE: &str = "`worktree.setup` can install what it needs";

impl Subject<'_> {
    /// Passes if the verifier fails on the base with the change's test files laid over it.
    pub(super) fn run_on_base(&self, verifier: &Verifier, progress: &dyn Fn(&str)) -> Result<Evidence> {
        let changed = self.project.changed_paths(&self.base_tree()?, &self.content)?;
        let (tests, rest): (Vec<_>, Vec<_>) =
            changed.into_iter().partition(|path| is_test_file(path) && self.checkout.join(path).is_file());
        let evidence = if tests.is_empty() {
            let fault = "the change has no test file to lay over the base; put the new test in a file of its own";
            Evidence::without_run(&verifier.id, VerifyStatus::Fail, fault)
        } else {
            progress(&format!("Running {} on the base, where it must fail.", verifier.id));
            // Outside the checkout, where tools would find our files above it.
            let scratch = fs::scratch_dir("base")?;
            let top = neighbours::folder_for_copy(scratch.path(), self.project.repo.root(), &self.checkout)?;
            self.check_out_base(&top)?;
            self.compare_runs(verifier, &top, &tests, &rest)?
        };
        Ok(Evidence { on_base: true, test_count: None, ..evidence })
    }

    fn compare_runs(&self, verifier: &Verifier, top: &Path, tests: &[PathBuf], rest: &[PathBuf]) -> Result<Evidence> {
        let alone = match self.set_up_and_run(verifier, top)? {
            Ok(alone) => alone,
            Err(unready) => return Ok(unready),
        };
        if !alone.reached_tests() {
            let cause = "it could not run on the base: even without the new tests, it shows no test running there";
            return Ok(inconclusive(alone.evidence, cause));
        }

        self.lay_over(top, tests)?;
        let red = match self.set_up_and_run(verifier, top)? {
            Ok(red) => red,
            Err(unready) => return Ok(unready),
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

        self.lay_over(top, rest)?;
        Ok(match self.set_up_and_run(verifier, top)? {
            Ok(green) if green.evidence.status == VerifyStatus::Pass => Evidence {
                status: VerifyStatus::Pass,
                summary: "it fails on the base, as it must".into(),
                ..red.evidence
            },
            Ok(green) => {
                inconclusive(green.evidence, "it fails in a fresh clone with the change too, not only on the base")
            }
            Err(unready) => unready,
        })
    }

    /// The inner error is the evidence of a setup that failed. Setup runs each time, since it may build the tests.
    fn set_up_and_run(&self, verifier: &Verifier, top: &Path) -> Result<std::result::Result<Attempt, Evidence>> {
        for step in &self.project.config.worktree.setup {
            if let Some(fault) = run::set_up_for(step, top, &self.checkout)? {
                let summary = format!("the base could not be set up: {fault}");
                return Ok(Err(Evidence::without_run(&verifier.id, VerifyStatus::Unknown, &summary)));
            }
        }
        run::attempt(verifier, top, &self.checkout).map(Ok)
    }

    /// With the ignored files that a new worktree would get.
    fn check_out_base(&self, top: &Path) -> Result<()> {
        let base_tree = self.base_tree()?;
        self.project.snapshots_of(&self.checkout, |snapshots| snapshots.check_out(&base_tree, self.base(), top))?;
        let included = Repo::at(&self.checkout).map(|repo| ignored::included(&repo)).transpose()?;
        self.lay_over(top, &included.unwrap_or_default())
    }

    /// Makes these paths in the copy what they are in the checkout.
    fn lay_over(&self, top: &Path, names: &[PathBuf]) -> Result<()> {
        // Python takes a file for unchanged while its size and the second of its last write are the same.
        if names.iter().any(|name| is_fresh_twin(&top.join(name), &self.checkout.join(name))) {
            std::thread::sleep(Duration::from_secs(1));
        }
        for name in names {
            make_way(top, name)?;
        }
        for name in names {
            let source = self.checkout.join(name);
            match source.symlink_metadata() {
                // A folder is a submodule, or has replaced a file and has its files listed too.
                Ok(found) if found.is_dir() => {}
                Ok(_) => copy_as_new(&source, &top.join(name))?,
                Err(_) => {}
            }
        }
        Ok(())
    }
}

fn inconclusive(run: Evidence, cause: &str) -> Evidence {
    Evidence { status: VerifyStatus::Unknown, summary: format!("{cause} ({}); {INSTALL_ADVICE}", run.summary), ..run }
}

fn is_fresh_twin(old: &Path, new: &Path) -> bool {
    let (Ok(old), Ok(new)) = (old.metadata(), new.metadata()) else { return false };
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
