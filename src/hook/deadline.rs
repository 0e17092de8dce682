//! Gives up on a call before a harness does that would then let it run.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::error::{Code, Result};

/// Our entries give a hook ten minutes.
pub(super) const FOR_A_TOOL_CALL: Duration = Duration::from_mins(9);

/// That of a main thread, for which the limits on nested commands are chosen.
const STACK_BYTES: usize = 8 * 1024 * 1024;

/// Work that is late ends with the process, as it would if the harness killed that.
pub(super) fn within<T: Send + 'static>(limit: Duration, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, result) = mpsc::channel();
    let started = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(work())));
    started.map_err(|fault| Code::Internal.error(format!("agent-ops could not start a thread: {fault}.")))?;
    result
        .recv_timeout(limit)
        .map_err(|_| Code::LimitExceeded.error(format!("agent-ops had no answer after {} seconds.", limit.as_secs())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_never_ends_is_given_up() {
        let (_never_sent, waiting) = mpsc::channel::<()>();
        let late = within(Duration::from_millis(1), move || waiting.recv());
        assert_eq!(late.unwrap_err().code, Code::LimitExceeded);
        assert_eq!(within(FOR_A_TOOL_CALL, || 7).unwrap(), 7);
    }
}
