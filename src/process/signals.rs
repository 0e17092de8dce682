//! Holds SIGINT, SIGTERM and SIGHUP back while children run.
//!
//! A child has its own process group, so the terminal's signal does not reach it: we must outlive
//! the signal long enough to end the group. With no child running, signals act as usual.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use once_cell::sync::Lazy;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use crate::error::{Code, Result};

struct Handlers {
    /// The exit status that the signal calls for, or 0.
    received: Arc<AtomicUsize>,
    idle: Arc<AtomicBool>,
    watchers: Mutex<usize>,
}

static HANDLERS: Lazy<Handlers> = Lazy::new(|| {
    let handlers = Handlers { received: Arc::default(), idle: Arc::default(), watchers: Mutex::new(0) };
    let hangup = (!ignores_hangup()).then_some((SIGHUP, Code::Terminated));
    for (signal, code) in [(SIGINT, Code::Interrupted), (SIGTERM, Code::Terminated)].into_iter().chain(hangup) {
        // If registering fails, the signal keeps its default action.
        let _ = flag::register_conditional_default(signal, Arc::clone(&handlers.idle));
        let _ = flag::register_usize(signal, Arc::clone(&handlers.received), code.exit_status().into());
    }
    handlers
});

/// A handler would undo `nohup`. Without `/proc`, the sign of it is that stderr is no terminal.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.map_or_else(|| !std::io::stderr().is_terminal(), |mask| mask & (1 << (SIGHUP - 1)) != 0)
}

/// While one lives, a signal is noted and does not end the process.
pub(crate) struct Signals(&'static Handlers);

impl Signals {
    pub(crate) fn hold() -> Self {
        let watch = Self(&HANDLERS);
        watch.count(|watchers| watchers + 1);
        watch
    }

    pub(crate) fn check(&self) -> Result<()> {
        let code = match self.0.received.load(Ordering::SeqCst) {
            0 => return Ok(()),
            status if status == usize::from(Code::Interrupted.exit_status()) => Code::Interrupted,
            _ => Code::Terminated,
        };
        Err(code.error("A signal stopped the command. Run it again to finish."))
    }

    /// Ends every child, and fails each start of another, as SIGTERM would. [`Self::forget`] undoes it.
    pub(crate) fn raise(&self) {
        self.0.received.store(Code::Terminated.exit_status().into(), Ordering::SeqCst);
    }

    pub(crate) fn forget(&self) {
        self.0.received.store(0, Ordering::SeqCst);
    }

    fn count(&self, change: impl FnOnce(usize) -> usize) {
        let mut watchers = self.0.watchers.lock().unwrap_or_else(PoisonError::into_inner);
        *watchers = change(*watchers);
        self.0.idle.store(*watchers == 0, Ordering::SeqCst);
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.count(|watchers| watchers - 1);
    }
}
