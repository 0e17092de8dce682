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
    /// What came since the last look, if anyone is watching.
    news: Option<Vec<u8>>,
}

impl Capture {
    pub(super) fn start(mut pipe: impl Read + Send + 'static, limit: usize, watched: bool) -> Self {
        let buffer = Buffer { news: watched.then(Vec::new), ..Buffer::default() };
        let kept = Kept { half: limit / 2, buffer: Arc::new(Mutex::new(buffer)) };
        let (sender, closed) = mpsc::channel();
        let mut sink = kept.clone();
        thread::spawn(move || {
            // A broken pipe only means that there is no more to keep.
            let _ = io::copy(&mut pipe, &mut sink);
            sender.send(())
        });
        Self { kept, closed }
    }

    pub(super) fn news(&self) -> Vec<u8> {
        let mut buffer = self.kept.buffer.lock().unwrap_or_else(PoisonError::into_inner);
        buffer.news.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// All that was kept, and the last news.
    pub(super) fn finish(self) -> (Vec<u8>, Vec<u8>) {
        let _ = self.closed.recv_timeout(LINGER);
        let mut buffer = self.kept.buffer.lock().unwrap_or_else(PoisonError::into_inner);
        let Buffer { mut head, tail, dropped, news } = std::mem::take(&mut *buffer);
        if dropped > 0 {
            head.extend(format!("\n[{dropped} bytes left out]\n").bytes());
        }
        head.extend(tail);
        (head, news.unwrap_or_default())
    }
}

impl Write for Kept {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut buffer = self.buffer.lock().unwrap_or_else(PoisonError::into_inner);
        let (head, tail) = bytes.split_at(bytes.len().min(self.half - buffer.head.len()));
        if let Some(news) = buffer.news.as_mut().filter(|news| news.len() < self.half) {
            news.extend(bytes);
        }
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
