//! Builds one child, and sees it to its end.

use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::capture::Capture;
use super::tether::Tether;
use super::{Ending, Finished, Signals};
use crate::debug_log::debug;
use crate::error::{Code, Error, Result};
use crate::text;

/// With these inherited, a child's `git` would work on our caller's repository instead of its own.
const GIT_VARIABLES: [&str; 10] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
    "GIT_NAMESPACE",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
];

/// How long a child has to leave after SIGTERM.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// Called many times a second with what is new on stdout and on stderr.
pub(crate) type Watcher<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> ControlFlow<()>;

pub(crate) struct Process {
    pub(super) command: Command,
    timeout: Duration,
    output_limit: usize,
    heeds_signals: bool,
}

/// Why a child has no ending to report.
#[derive(Debug)]
pub(crate) enum ProcessError {
    /// The program could not be started. The text says why, and what to check.
    NotStarted(String),
    /// A signal told us to stop.
    Interrupted(Error),
}

impl From<ProcessError> for Error {
    fn from(fault: ProcessError) -> Self {
        match fault {
            ProcessError::NotStarted(reason) => Code::ProcessFailed.error(reason),
            ProcessError::Interrupted(error) => error,
        }
    }
}

impl Process {
    pub(crate) fn new(program: impl AsRef<OsStr>, dir: &Path) -> Self {
        #[expect(clippy::disallowed_methods, reason = "this module is the door")]
        let mut command = Command::new(program);
        command.current_dir(dir).env("PWD", dir).stdin(Stdio::null()).process_group(0);
        Self { command, timeout: Duration::from_mins(10), output_limit: 1024 * 1024, heeds_signals: true }
            .without_env(GIT_VARIABLES)
    }

    #[must_use]
    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    #[must_use]
    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    #[must_use]
    pub(crate) fn without_env<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        for name in names {
            self.command.env_remove(name);
        }
        self
    }

    /// Gives it a file as its input.
    #[must_use]
    pub(crate) fn input(mut self, file: std::fs::File) -> Self {
        self.command.stdin(file);
        self
    }

    #[must_use]
    pub(crate) fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Past this many bytes, a stream keeps only its head and its tail.
    #[must_use]
    pub(crate) fn output_limit(mut self, bytes: usize) -> Self {
        self.output_limit = bytes;
        self
    }

    /// Lets it end by itself although a signal comes, where half its work would be worse than all or none.
    #[must_use]
    pub(crate) fn uninterrupted(mut self) -> Self {
        self.heeds_signals = false;
        self
    }

    /// Runs to the end. Being unable to start, and SIGINT or SIGTERM to us, are the errors.
    pub(crate) fn run(self) -> Result<Finished> {
        Ok(self.try_run()?)
    }

    /// As [`Self::run`], for a caller that can go on without the program.
    pub(crate) fn try_run(self) -> std::result::Result<Finished, ProcessError> {
        self.run_with(None)
    }

    /// As [`Self::try_run`], but `watcher` is shown the output as it comes, and may end the child as a deadline would.
    /// Whatever the child leaves running in its group is ended with it, and the group is ended if we are killed.
    pub(crate) fn run_watched(self, watcher: Watcher<'_>) -> std::result::Result<Finished, ProcessError> {
        self.run_with(Some(watcher))
    }

    fn run_with(mut self, mut watcher: Option<Watcher<'_>>) -> std::result::Result<Finished, ProcessError> {
        let signals = Signals::hold();
        signals.check().map_err(ProcessError::Interrupted)?;
        let started = Instant::now();
        let mut child = self.spawn()?;
        let group = Pid::from_child(&child);
        let _tether = watcher.is_some().then(|| Tether::to(group, Self::new("/bin/sh", Path::new("/")).command));
        let mut stdout = Capture::new(self.output_limit);
        let mut stderr = Capture::new(self.output_limit);
        if watcher.is_some() {
            stdout.keep_news();
            stderr.keep_news();
        }
        stdout.drain(child.stdout.take());
        stderr.drain(child.stderr.take());

        let ending = supervise(child, || {
            started.elapsed() < self.timeout
                && (!self.heeds_signals || signals.check().is_ok())
                && watcher.as_mut().is_none_or(|watcher| watcher(&stdout.news(), &stderr.news()).is_continue())
        });
        if watcher.is_some() {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let duration = started.elapsed();
        stdout.wait_for_end();
        stderr.wait_for_end();
        if let Some(watcher) = watcher {
            // It has ended, whatever the watcher would now prefer.
            let _ = watcher(&stdout.news(), &stderr.news());
        }
        let finished = Finished { ending, stdout: stdout.into_bytes(), stderr: stderr.into_bytes(), duration };
        debug!("child: {} {} ({duration:.1?})", self.describe(), finished.describe_ending());
        signals.check().map_err(ProcessError::Interrupted)?;
        Ok(finished)
    }

    fn spawn(&mut self) -> std::result::Result<Child, ProcessError> {
        self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(|cause| {
            debug!("child: {} could not start: {cause}", self.describe());
            ProcessError::NotStarted(self.explain_failed_start(&cause))
        })
    }

    fn explain_failed_start(&self, cause: &std::io::Error) -> String {
        let program = self.command.get_program();
        let advice = if program.as_encoded_bytes().contains(&b' ') {
            "No shell reads it, so give the program alone as `command`, and the other words as `args`"
        } else {
            "Check that it is on PATH and that the folder exists"
        };
        format!("Could not start `{}` in {}: {cause}. {advice}.", program.display(), self.dir().display())
    }

    fn dir(&self) -> &Path {
        self.command.get_current_dir().unwrap_or(Path::new("."))
    }

    /// The command and its folder, for the debug log. The environment may hold secrets, and is left out.
    pub(super) fn describe(&self) -> String {
        let words = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        let quoted: Vec<String> = words.map(|word| text::quote(&word.to_string_lossy()).into_owned()).collect();
        format!("`{}` in {}", quoted.join(" "), self.dir().display())
    }
}

/// Waits for the child, and ends its whole group once it may not go on.
fn supervise(mut child: Child, mut may_go_on: impl FnMut() -> bool) -> Ending {
    let group = Pid::from_child(&child);
    let (sender, exited) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    while may_go_on() {
        if let Ok(Ok(status)) = exited.recv_timeout(Duration::from_millis(25)) {
            return Ending::Exited(status);
        }
    }
    // Either call fails only if the group is already gone.
    let _ = kill_process_group(group, Signal::TERM);
    let _ = exited.recv_timeout(GRACE);
    let _ = kill_process_group(group, Signal::KILL);
    Ending::TimedOut
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sh(script: &str) -> Process {
        Process::new("sh", Path::new("/")).args(["-c", script])
    }

    #[test]
    fn long_output_keeps_its_head_and_tail() {
        let text = sh("echo first; seq 100000; echo last").output_limit(1000).run().unwrap().text();
        assert!(text.starts_with("first\n") && text.ends_with("\nlast") && text.contains("bytes left out"));
        assert!(text.len() < 1100);
    }

    #[test]
    fn a_deadline_ends_a_child_that_ignores_sigterm() {
        let finished = sh("trap '' TERM; sleep 600 & wait").timeout(Duration::from_millis(100)).run().unwrap();
        assert_eq!(finished.ending, Ending::TimedOut);
    }

    #[test]
    fn a_missing_program_is_told_apart_from_a_failing_one() {
        let missing = Process::new("/no/such/program", Path::new("/")).try_run();
        assert!(matches!(missing, Err(ProcessError::NotStarted(_))));
        assert_eq!(sh("exit 127").try_run().unwrap().exit_code(), Some(127));
    }

    #[test]
    fn stdin_is_closed() {
        assert_eq!(sh("cat; echo done").run().unwrap().text(), "done");
    }
}
