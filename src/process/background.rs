//! Processes that outlive their starter, and ending them by a mark that they inherit. A bare pid proves nothing:
//! after a crash or a reboot it may be anyone's.

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpgid, getpid, getppid, kill_process, kill_process_group};

use super::child::{GRACE, Process};
use crate::debug_log::debug;
use crate::error::{Code, Error, Result};
use crate::fs::{self, Lock};

impl Process {
    /// This program with these arguments, to be started by [`Self::detach`].
    pub(crate) fn of_ourselves<'a>(args: impl IntoIterator<Item = &'a OsStr>, dir: &Path) -> Result<Self> {
        let program = std::env::current_exe().map_err(Error::io("find", Path::new("this program")))?;
        Ok(Self::orphan([program], dir).args(args))
    }

    /// A program and its arguments, to be started by [`Self::detach`].
    pub(crate) fn orphan(words: impl IntoIterator<Item = impl AsRef<OsStr>>, dir: &Path) -> Self {
        // The shell leaves at once, so a harness that ends its command's whole tree does not find the child.
        const SCRIPT: &str = r#"exec 3<&0; "$@" <&3 3<&- 4<&- 5<&- 6<&- 7<&- 8<&- 9<&- &"#;
        Self::new("/bin/sh", dir).args(["-c", SCRIPT, "sh"]).args(words)
    }

    /// Starts it and returns. It is handed `lock` as its input, so there is no moment at which nobody holds that.
    pub(crate) fn detach(mut self, lock: Option<Lock>, log: File) -> Result<()> {
        debug!("child: {} starts in the background", self.describe());
        let input = lock.map_or_else(Stdio::null, |lock| File::from(lock).into());
        let status = self.command.stdin(input).stdout(Stdio::null()).stderr(log).status();
        let fault = match status {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) => status.to_string(),
            Err(cause) => cause.to_string(),
        };
        Err(Code::ProcessFailed.error(format!("Could not start a process in the background: {fault}. Try again.")))
    }
}

/// So that the terminal's hangup does not reach a process that was detached.
pub(crate) fn leave_session() {
    // It fails only for a group's leader, which a person started by hand.
    let _ = rustix::process::setsid();
}

/// The other half of [`Process::detach`]: takes the lock over.
pub(crate) fn settle_in_background(lock: &Path) -> Result<Lock> {
    leave_session();
    Lock::from_stdin(lock)
        .ok_or_else(|| Code::Usage.error("agent-ops starts this command itself. `agent-ops --help` lists yours."))
}

/// Whether everything that this process starts will be ended with it.
pub(crate) fn dies_with_caller() -> bool {
    getpid().is_init() || sandbox_ends_with_caller() || is_in_nested_pid_namespace()
}

fn sandbox_ends_with_caller() -> bool {
    let init = fs::read(Path::new("/proc/1/cmdline"), fs::MIB).ok().flatten().unwrap_or_default();
    let mut words = init.split(|&byte| byte == 0);
    let is_bubblewrap = words.next().is_some_and(|program| program.ends_with(b"bwrap"));
    is_bubblewrap && (getppid().is_some_and(Pid::is_init) || words.any(|word| word == b"--die-with-parent"))
}

/// There, `/proc` knows us by another number than our own.
fn is_in_nested_pid_namespace() -> bool {
    let own = getpid().as_raw_nonzero().to_string();
    Path::new("/proc/self").read_link().is_ok_and(|seen| seen != Path::new(&own))
}

/// Ends every other process that has `name=value` in its environment, and the groups that they lead.
pub(crate) fn end_marked(name: &str, value: &str) {
    let started = Instant::now();
    let mut asked_to_leave = Vec::new();
    loop {
        let found = marked(name, value);
        if found.is_empty() || started.elapsed() > GRACE * 3 {
            return;
        }
        for pid in found {
            if started.elapsed() >= GRACE {
                signal_with_its_group(pid, Signal::KILL);
            } else if !asked_to_leave.contains(&pid) {
                signal_with_its_group(pid, Signal::TERM);
                asked_to_leave.push(pid);
            }
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn signal_with_its_group(pid: Pid, signal: Signal) {
    let leads_group = getpgid(Some(pid)) == Ok(pid);
    // Either call fails only if it has just gone.
    let _ = if leads_group { kill_process_group(pid, signal) } else { kill_process(pid, signal) };
}

pub(crate) fn any_marked(name: &str, value: &str) -> bool {
    !marked(name, value).is_empty()
}

fn marked(name: &str, value: &str) -> Vec<Pid> {
    let mark = format!("{name}={value}");
    match Path::new("/proc").read_dir() {
        Ok(entries) => entries.flatten().filter_map(|entry| pid_if_marked(&entry, &mark)).collect(),
        Err(_) => marked_in_ps(name, &mark),
    }
}

fn pid_if_marked(in_proc: &std::fs::DirEntry, mark: &str) -> Option<Pid> {
    let pid = other_pid(in_proc.file_name().to_str()?)?;
    let environment = std::fs::read(in_proc.path().join("environ")).ok()?;
    environment.split(|&byte| byte == 0).any(|variable| variable == mark.as_bytes()).then_some(pid)
}

/// For a system without `/proc`. `ps` itself must not inherit the mark.
fn marked_in_ps(name: &str, mark: &str) -> Vec<Pid> {
    let ps = Process::new("ps", Path::new("/")).args(["-xEww", "-o", "pid=,command="]);
    let Ok(finished) = ps.without_env([name]).output_limit(1 << 28).run() else { return Vec::new() };
    let listing = finished.text();
    let lines = listing.lines().filter(|line| line.split(' ').any(|word| word == mark));
    lines.filter_map(|line| other_pid(line.split_whitespace().next()?)).collect()
}

/// `None` for our own.
fn other_pid(number: &str) -> Option<Pid> {
    Pid::from_raw(number.parse().ok()?).filter(|pid| *pid != getpid())
}
