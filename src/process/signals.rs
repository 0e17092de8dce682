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
    /// While it is set, a signal has its default action.
    idle: Arc<AtomicBool>,
    holders: Mutex<usize>,
}

static HANDLERS: Lazy<Handlers> = Lazy::new(|| {
    let handlers = Handlers { received: Arc::default(), idle: Arc::default(), holders: Mutex::new(0) };
    handlers.register(SIGINT, Code::Interrupted);
    handlers.register(SIGTERM, Code::Terminated);
    if !ignores_hangup() {
        handlers.register(SIGHUP, Code::Terminated);
    }
    handlers
});

impl Handlers {
    fn register(&self, signal: i32, code: Code) {
        // If registering fails, the signal keeps its default action.
        let _ = flag::register_conditional_default(signal, Arc::clone(&self.idle));
        let _ = flag::register_usize(signal, Arc::clone(&self.received), code.exit_status().into());
    }
}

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
        let held = Self(&HANDLERS);
        held.count(|holders| holders + 1);
        held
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
        let mut holders = self.0.holders.lock().unwrap_or_else(PoisonError::into_inner);
        *holders = change(*holders);
        self.0.idle.store(*holders == 0, Ordering::SeqCst);
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.count(|holders| holders - 1);
    }
}
