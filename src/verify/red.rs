//! Red, then green: shows that a new test tests something, by running it on the code as it was.

use std::ffi::OsStr;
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
        let scratch = tempfile::Builder::new()
            .prefix("agent-ops-base-")
            .tempdir()
            .map_err(Error::io("write in", &std::env::temp_dir()))?;
        let top = scratch.path();
        self.check_out_base(top)?;
        for name in &tests {
            fs::create_dirs(top.join(name).parent().unwrap_or(top), Mode::Shared)?;
            // The base may have a link there, which a copy would write through.
            fs::remove(&top.join(name))?;
            std::fs::copy(self.checkout.join(name), top.join(name)).map_err(Error::io("copy", name))?;
        }
        for step in &self.project.config.worktree.setup {
            if let Some(fault) = run::set_up(step, top)? {
                return verdict(Outcome::Unknown, &format!("the base could not be set up: {fault}"));
            }
        }
        let run = run::run(verifier, top)?;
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

    /// A clone that borrows the repository's objects. Unlike `git worktree add`, it leaves `.git` alone, so it works in a sandbox.
    fn check_out_base(&self, top: &Path) -> Result<()> {
        let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--"].map(OsStr::new);
        let git = Git::at(top);
        git.bytes(&[&clone[..], &[self.project.repo.common_dir.as_os_str(), top.as_os_str()]].concat())?;
        self.base.as_ref().map_or(Ok(()), |base| {
            git.bytes(&["-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--detach", base]).map(drop)
        })
    }
}
