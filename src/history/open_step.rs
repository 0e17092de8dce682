//! A step that has begun and not ended: the call, and the look from before it.
//!
//! Its file has two lines, so that other writers can read the call without the look, which may be large.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::look::{Area, Place};
use super::step::{Author, Origin, StepId};
use super::storage::{self, History, files_in};
use crate::error::{Error, Result};
use crate::fs::{self, Lock, Mode};
use crate::model::SessionId;
use crate::text;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OpenCall {
    pub origin: Origin,
    /// A hash of the harness's id for it.
    pub key: String,
    pub lifetime: Lifetime,
    /// Whether a command has recorded some of its changes already.
    pub is_caught_up: bool,
    /// Whether it runs one of our `worktree` commands, which rescue what they remove.
    pub manages_worktrees: bool,
    pub places: Vec<Place>,
    /// Any step with a higher number ended while this one was open.
    pub last_step: StepId,
}

/// How long a call may go on changing things.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Lifetime {
    /// Until its post-tool event.
    Foreground,
    Background,
    /// The tail of a background command. Only deletions count, since other changes could as well be a person's.
    Lingering,
}

pub(super) struct OpenStep {
    pub call: OpenCall,
    pub areas: Vec<Area>,
}

impl OpenCall {
    pub(super) fn read(file: &Path) -> Option<Self> {
        next_line(&mut BufReader::new(File::open(file).ok()?), file).ok()
    }
}

impl OpenStep {
    /// A damaged file is removed, so that its fault is met once.
    pub(super) fn read(file: &Path) -> Result<Option<Self>> {
        let mut lines = match File::open(file) {
            Ok(opened) => BufReader::new(opened),
            Err(cause) if fs::is_absent(&cause) => return Ok(None),
            Err(cause) => return Err(Error::io("read", file)(cause)),
        };
        let read = next_line(&mut lines, file).and_then(|call| Ok(Self { call, areas: next_line(&mut lines, file)? }));
        if read.is_err() {
            fs::remove(file)?;
        }
        read.map(Some)
    }

    pub(super) fn write(&self, file: &Path) -> Result<()> {
        storage::write(file, &[storage::to_json(&self.call), storage::to_json(&self.areas)].join(&b'\n'))
    }
}

fn next_line<T: DeserializeOwned>(lines: &mut impl BufRead, file: &Path) -> Result<T> {
    let mut line = Vec::new();
    lines.read_until(b'\n', &mut line).map_err(Error::io("read", file))?;
    serde_json::from_slice(&line).map_err(|cause| storage::damaged(file, &cause))
}

/// An id is the harness's text, which may be of any length and hold any letter.
pub(super) fn key_of(id: &str) -> String {
    text::short_hash(id, 16)
}

fn writer_key(author: &Author) -> String {
    format!("{}-{}", key_of(&author.session), key_of(author.subagent.as_deref().unwrap_or_default()))
}

/// Whether a file in `open/` or `tails/` is of that session.
pub(super) fn is_of_session(file: &Path, session: &SessionId) -> bool {
    file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(key_of(session).as_bytes()))
}

impl History {
    pub(super) fn open_file(&self, author: &Author) -> PathBuf {
        self.dir.join("open").join(writer_key(author))
    }

    pub(super) fn tail_file(&self, author: &Author, call_key: &str) -> PathBuf {
        self.dir.join("tails").join(format!("{}-{call_key}", writer_key(author)))
    }

    pub(super) fn open_files(&self) -> Vec<PathBuf> {
        finished_files_in(&self.dir.join("open"))
    }

    pub(super) fn tail_files(&self) -> Vec<PathBuf> {
        finished_files_in(&self.dir.join("tails"))
    }

    /// The open steps and the tails, each with its file.
    pub(super) fn unfinished_steps(&self) -> Vec<(PathBuf, OpenStep)> {
        let files = [self.open_files(), self.tail_files()].concat().into_iter();
        files.filter_map(|file| OpenStep::read(&file).ok().flatten().map(|step| (file, step))).collect()
    }

    /// Every history in which a session has been at work. It may have left its repository, or deleted it.
    pub(crate) fn all_of_session(session: &SessionId) -> Vec<Self> {
        Self::all_with(&Path::new("sessions").join(key_of(session)))
    }

    /// An empty file that is never written again, so that its time is when the session began.
    fn session_marker(&self, session: &SessionId) -> PathBuf {
        self.dir.join("sessions").join(key_of(session))
    }

    /// By the file system's clock, which is what stamps are compared with.
    pub(super) fn session_start(&self, session: &SessionId) -> Option<Timestamp> {
        self.session_marker(session).metadata().ok()?.modified().ok()?.try_into().ok()
    }

    /// Makes a session's hooks take turns. The first to do so notes its start.
    pub(super) fn lock_session(&self, session: &SessionId) -> Result<Lock> {
        let marker = self.session_marker(session);
        Lock::acquire(&marker, || {}).or_else(|_| {
            fs::create_dirs(marker.parent().unwrap_or(&marker), Mode::Private)?;
            Lock::acquire(&marker, || {})
        })
    }

    pub(super) fn try_lock_session(&self, session: &SessionId) -> Option<Lock> {
        Lock::try_acquire(&self.session_marker(session)).ok().flatten()
    }
}

fn finished_files_in(dir: &Path) -> Vec<PathBuf> {
    let mut files = files_in(dir);
    files.retain(|file| !file.file_name().is_some_and(fs::is_unfinished));
    files
}
