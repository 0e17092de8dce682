//! Red, then green: shows that a new test tests something, by running it on the code as it was.

use std::path::Path;

use super::weakened::is_test_file;
use super::{Subject, run};
use crate::config::Verifier;
use crate::error::{Error, Result};
use crate::fs::{self, Mode};
use crate::git::Git;
use crate::store::{Evidence, Outcome};

impl Subject<'_> {
    /// Passes if the verifier fails on the base with the change's test files laid over it.
    pub(super) fn run_on_base(&self, verifier: &Verifier, progress: &dyn Fn(&str)) -> Result<Evidence> {
        let verdict =
            |status, summary: &str| Ok(Evidence { on_base: true, ..Evidence::without_run(verifier, status, summary) });
        let mut tests = self.project.changed_paths(&self.base_tree()?, &self.content)?;
        tests.retain(|path| is_test_file(path) && self.checkout.join(path).is_file());
        if tests.is_empty() {
            return verdict(
                Outcome::Fail,
                "the change has no test file to lay over the base; put the new test in a file of its own",
            );
        }
        progress(&format!("Running {} on the base, where it must fail.", verifier.id));
        // Outside the checkout, where tools would find our files above it.
        let scratch = fs::scratch_dir("base")?;
        let top = scratch.path();
        self.check_out_base(top)?;
        for name in &tests {
            fs::create_dirs(top.join(name).parent().unwrap_or(top), Mode::Shared)?;
            // The base may have a link there, which a copy would write through.
            fs::remove(&top.join(name))?;
            std::fs::copy(self.checkout.join(name), top.join(name)).map_err(Error::io("copy", name))?;
        }
        for step in &self.project.config.worktree.setup {
            if let Some(fault) = run::set_up_for(step, top, &self.checkout)? {
                return verdict(Outcome::Unknown, &format!("the base could not be set up: {fault}"));
            }
        }
        let run = run::run_for(verifier, top, &self.checkout)?;
        let (status, summary) = match run.exit_code {
            Some(0) => {
                (Outcome::Fail, "it passes on the base too, so the new tests do not depend on the change".into())
            }
            // A missing program or a timeout is no failing test.
            None | Some(126 | 127) => (
                Outcome::Unknown,
                format!("it could not run on the base ({}); `worktree.setup` can install what it needs", run.summary),
            ),
            Some(_) => (Outcome::Pass, "it fails on the base, as it must".into()),
        };
        Ok(Evidence { status, summary, on_base: true, test_count: None, ..run })
    }

    fn check_out_base(&self, top: &Path) -> Result<()> {
        let git = Git::at(top);
        git.borrow_from(&self.project.repo)?;
        self.base.as_ref().map_or(Ok(()), |base| {
            git.bytes(&["-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--detach", base]).map(drop)
        })
    }
}
