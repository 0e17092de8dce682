//! Drains a child's pipe into bounded memory.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

/// A daemon that the child left behind may hold the pipe open for ever.
const LINGER: Duration = Duration::from_secs(2);

pub(super) struct Capture {
    buffer: SharedBuffer,
    /// Hears when the pipe has closed.
    closed: Option<mpsc::Receiver<()>>,
}

impl Capture {
    /// Past `limit` bytes, only the head and the tail are kept.
    pub(super) fn new(limit: usize) -> Self {
        let buffer = HeadAndTail { max_each: limit / 2, ..HeadAndTail::default() };
        Self { buffer: SharedBuffer(Arc::new(Mutex::new(buffer))), closed: None }
    }

    /// From now on, [`Self::news`] gives what comes.
    pub(super) fn keep_news(&self) {
        self.buffer.lock().news = Some(Vec::new());
    }

    /// Reads the pipe on a thread of its own.
    pub(super) fn drain(&mut self, pipe: Option<impl Read + Send + 'static>) {
        let Some(mut pipe) = pipe else { return };
        let (sender, closed) = mpsc::channel();
        let mut buffer = self.buffer.clone();
        thread::spawn(move || {
            // A broken pipe only means that there is no more to keep.
            let _ = io::copy(&mut pipe, &mut buffer);
            sender.send(())
        });
        self.closed = Some(closed);
    }

    /// What came since the last call.
    pub(super) fn news(&self) -> Vec<u8> {
        self.buffer.lock().news.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn wait_for_end(&self) {
        if let Some(closed) = &self.closed {
            let _ = closed.recv_timeout(LINGER);
        }
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        let HeadAndTail { head: mut bytes, tail, dropped, .. } = std::mem::take(&mut *self.buffer.lock());
        if dropped > 0 {
            bytes.extend(format!("\n[{dropped} bytes left out]\n").bytes());
        }
        bytes.extend(tail);
        bytes
    }
}

#[derive(Default)]
struct HeadAndTail {
    max_each: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// How many bytes lay between the two.
    dropped: usize,
    /// What came since the last look, if anyone is watching.
    news: Option<Vec<u8>>,
}

impl HeadAndTail {
    fn push(&mut self, bytes: &[u8]) {
        if let Some(news) = &mut self.news
            && news.len() < self.max_each
        {
            news.extend(bytes);
        }
        let room_in_head = self.max_each - self.head.len();
        let (head, tail) = bytes.split_at(bytes.len().min(room_in_head));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.max_each);
        self.tail.drain(..excess);
        self.dropped += excess;
    }
}

#[derive(Clone)]
struct SharedBuffer(Arc<Mutex<HeadAndTail>>);

impl SharedBuffer {
    fn lock(&self) -> MutexGuard<'_, HeadAndTail> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for SharedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lock().push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
