//! Ends a child's process group when this process dies, even by SIGKILL.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::Pid;

/// Its input ends only when we are gone. Being in the group, it can never signal a later one of the same number.
const SCRIPT: &str = "trap '' TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// A shell in the child's group, which holds the other end of a pipe of ours.
pub(super) struct Tether(Child);

impl Tether {
    /// `shell` starts a POSIX shell. `None` if the group is gone already.
    pub(super) fn to(group: Pid, mut shell: Command) -> Option<Self> {
        shell.args(["-c", SCRIPT]).process_group(group.as_raw_nonzero().get());
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok().map(Self)
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        // Either call fails only if it went with its group.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
