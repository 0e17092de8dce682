//! Drains a child's pipe into bounded memory.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

/// A daemon that the child left behind may hold the pipe open for ever.
const LINGER: Duration = Duration::from_secs(2);

pub(super) struct Capture {
    kept: Kept,
    closed: mpsc::Receiver<()>,
}

#[derive(Clone)]
struct Kept {
    half: usize,
    buffer: Arc<Mutex<Buffer>>,
}

#[derive(Default)]
struct Buffer {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Capture {
    pub(super) fn start(mut pipe: impl Read + Send + 'static, limit: usize) -> Self {
        let kept = Kept { half: limit / 2, buffer: Arc::default() };
        let (sender, closed) = mpsc::channel();
        let mut sink = kept.clone();
        thread::spawn(move || {
            // A broken pipe only means that there is no more to keep.
            let _ = io::copy(&mut pipe, &mut sink);
            sender.send(())
        });
        Self { kept, closed }
    }

    pub(super) fn finish(self) -> Vec<u8> {
        let _ = self.closed.recv_timeout(LINGER);
        let mut buffer = self.kept.buffer.lock().unwrap_or_else(PoisonError::into_inner);
        let Buffer { mut head, tail, dropped } = std::mem::take(&mut *buffer);
        if dropped > 0 {
            head.extend(format!("\n[{dropped} bytes left out]\n").bytes());
        }
        head.extend(tail);
        head
    }
}

impl Write for Kept {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut buffer = self.buffer.lock().unwrap_or_else(PoisonError::into_inner);
        let (head, tail) = bytes.split_at(bytes.len().min(self.half - buffer.head.len()));
        buffer.head.extend(head);
        buffer.tail.extend(tail);
        let excess = buffer.tail.len().saturating_sub(self.half);
        buffer.tail.drain(..excess);
        buffer.dropped += excess;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
