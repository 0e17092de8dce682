//! Holds SIGINT and SIGTERM back while children run.
//!
//! A child has its own process group, so the terminal's signal does not reach it: we must outlive
//! the signal long enough to end the group. With no child running, signals act as usual.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use once_cell::sync::Lazy;
use signal_hook::consts::{SIGINT, SIGTERM};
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
    for (signal, code) in [(SIGINT, Code::Interrupted), (SIGTERM, Code::Terminated)] {
        // If registering fails, the signal keeps its default action.
        let _ = flag::register_conditional_default(signal, Arc::clone(&handlers.idle));
        let _ = flag::register_usize(signal, Arc::clone(&handlers.received), code.exit_status().into());
    }
    handlers
});

/// While one lives, a signal is noted and does not end the process.
pub struct Signals(&'static Handlers);

impl Signals {
    pub fn hold() -> Self {
        let watch = Self(&HANDLERS);
        watch.count(|watchers| watchers + 1);
        watch
    }

    pub fn check(&self) -> Result<()> {
        let code = match self.0.received.load(Ordering::SeqCst) {
            0 => return Ok(()),
            status if status == usize::from(Code::Interrupted.exit_status()) => Code::Interrupted,
            _ => Code::Terminated,
        };
        Err(code.error("A signal stopped the command. Run it again to finish."))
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
