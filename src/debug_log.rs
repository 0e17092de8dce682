//! The debug log, which `AGENT_OPS_LOG` switches on.
//!
//! Each entry is one line, redacted and printable, and is written in one step so that processes can share a file. Nothing
//! is ever written to stdout, where a harness reads the hook's reply, and no fault of the log reaches the caller. When the
//! log is off, [`debug!`] costs one cached check and does not evaluate its arguments.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::LazyLock;

use rustix::fs::{OFlags, fstat};

use crate::env;
use crate::text::{self, secrets};

const MAX_ENTRY_BYTES: usize = 4000;

static SINK: LazyLock<Option<Sink>> = LazyLock::new(Sink::from_environment);

/// Adds an entry to the debug log. It takes what `format!` takes.
macro_rules! debug {
    ($($message:tt)+) => {
        if $crate::debug_log::is_on() {
            $crate::debug_log::write(format_args!($($message)+));
        }
    };
}
pub(crate) use debug;

#[inline]
pub(crate) fn is_on() -> bool {
    SINK.is_some()
}

/// Call it through [`debug!`].
#[cold]
pub(crate) fn write(message: fmt::Arguments<'_>) {
    if let Some(sink) = &*SINK {
        sink.write(&message.to_string());
    }
}

enum Sink {
    Stderr,
    File(File),
}

impl Sink {
    fn from_environment() -> Option<Self> {
        let value = env::path(env::LOG_VARIABLE)?;
        if value.as_os_str() == "debug" {
            return Some(Self::Stderr);
        }
        match open(&value) {
            Ok(file) => Some(Self::File(file)),
            Err(cause) => {
                Self::Stderr.write(&format!("{}={} is ignored: {cause}", env::LOG_VARIABLE, value.display()));
                None
            }
        }
    }

    fn write(&self, message: &str) {
        let redacted = secrets::excerpt(message.trim_end(), MAX_ENTRY_BYTES);
        let entry = text::printable(&redacted).replace('\n', "\\n");
        let line = format!("{:.3} agent-ops[{}] {entry}\n", jiff::Timestamp::now(), std::process::id());
        // A full disk or a closed stream costs the entry, and nothing else.
        let _ = match self {
            Self::Stderr => io::stderr().write_all(line.as_bytes()),
            Self::File(file) => Write::write_all(&mut &*file, line.as_bytes()),
        };
    }
}

fn open(path: &Path) -> io::Result<File> {
    // A value such as `1` would leave a file of that name in the checkout, and so void its proof.
    if !path.as_os_str().as_encoded_bytes().contains(&b'/') {
        return Err(io::Error::other("give `debug`, or a path with a slash in it"));
    }
    // Without O_NONBLOCK, a named pipe would hang the hook.
    let nonblocking = OFlags::NONBLOCK.bits().cast_signed();
    let file = File::options().create(true).append(true).mode(0o600).custom_flags(nonblocking).open(path)?;
    if !file.metadata()?.is_file() || is_stdout(&file) {
        return Err(io::Error::other("the log needs an ordinary file of its own"));
    }
    Ok(file)
}

fn is_stdout(file: &File) -> bool {
    match (fstat(file), fstat(io::stdout())) {
        (Ok(file), Ok(stdout)) => file.st_dev == stdout.st_dev && file.st_ino == stdout.st_ino,
        _ => false,
    }
}
