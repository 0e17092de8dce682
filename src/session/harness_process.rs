//! Knows a harness's process again later, so that a session which was killed is not taken to be at work.
//!
//! It only reads `/proc`, and it errs towards "cannot say": without `/proc`, after a reboot, and on another machine or
//! in another container. A process counts as ended only where its number means what it meant to the hook.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What stands between a harness and its hook, and ends with the hook.
const LAUNCHERS: [&str; 12] =
    ["sh", "ash", "bash", "dash", "zsh", "ksh", "fish", "nu", "pwsh", "env", "timeout", "agent-ops"];
const MAX_LAUNCHERS: usize = 8;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HarnessProcess {
    /// The boot and the namespace in which `pid` has its meaning.
    place: String,
    pid: u32,
    /// In ticks since the boot. A later process with the same number has another.
    started: u64,
    /// A wrapper that we do not know would pass for the harness, and end at once. So the process counts only if it has
    /// the harness's name, or has started a second hook.
    is_certain: bool,
}

impl HarnessProcess {
    /// The process that started this hook. `earlier` is what the session's last hook found.
    pub(super) fn above_us(program: &str, earlier: Option<&Self>) -> Option<Self> {
        let parent = Stat::of("self").ok()?.parent;
        let ancestors = std::iter::successors(Stat::of(parent).ok(), |child| Stat::of(child.parent).ok());
        let found = ancestors.take(MAX_LAUNCHERS).find(|each| !LAUNCHERS.contains(&each.name.as_str()))?;
        let process = Self { place: place()?, pid: found.pid, started: found.started, is_certain: false };
        let is_certain = earlier.is_some_and(|earlier| earlier.is_same(&process)) || found.runs(program);
        Some(Self { is_certain, ..process })
    }

    fn is_same(&self, other: &Self) -> bool {
        self.place == other.place && self.pid == other.pid && self.started == other.started
    }

    /// One system call. It is no proof either way.
    pub(super) fn seems_to_run(&self) -> bool {
        folder_of(self.pid).exists()
    }

    pub(super) fn has_ended(&self) -> bool {
        if !self.is_certain || place().as_ref() != Some(&self.place) {
            return false;
        }
        match Stat::of(self.pid) {
            Ok(now) => now.is_zombie || now.started != self.started,
            // `/proc` may hide another user's processes.
            Err(cause) => cause.kind() == io::ErrorKind::NotFound && !self.is_number_taken(),
        }
    }

    fn is_number_taken(&self) -> bool {
        let pid = rustix::process::Pid::from_raw(self.pid.cast_signed());
        pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
    }
}

fn place() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = Path::new("/proc/self/ns/pid").read_link().ok()?;
    Some(format!("{} {}", boot.trim(), namespace.display()))
}

fn folder_of(process: impl Display) -> PathBuf {
    format!("/proc/{process}").into()
}

/// What `/proc/PID/stat` says.
struct Stat {
    pid: u32,
    name: String,
    is_zombie: bool,
    parent: u32,
    started: u64,
}

impl Stat {
    fn of(process: impl Display) -> io::Result<Self> {
        let line = std::fs::read(folder_of(process).join("stat"))?;
        Self::parse(&String::from_utf8_lossy(&line)).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    /// The name may hold spaces and brackets itself.
    fn parse(line: &str) -> Option<Self> {
        let (pid, rest) = line.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        Some(Self {
            pid: pid.parse().ok()?,
            name: name.to_owned(),
            is_zombie: *fields.first()? == "Z",
            parent: fields.get(1)?.parse().ok()?,
            started: fields.get(19)?.parse().ok()?,
        })
    }

    /// A runtime may rename its process, and then only the command line has the program.
    fn runs(&self, program: &str) -> bool {
        let line = std::fs::read_to_string(folder_of(self.pid).join("cmdline")).unwrap_or_default();
        self.name == program || line.split('\0').take(2).any(|word| Path::new(word).ends_with(program))
    }
}
