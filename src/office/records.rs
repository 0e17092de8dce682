//! The Office's files, in `~/.agent-ops/state/office/`. One that cannot be read counts as empty.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::env;
use crate::error::Result;
use crate::fs::{self, Lock, Mode};
use crate::text::json;

const SERVER: &str = "office.json";
const REGISTRATIONS: &str = "repos.json";
/// A server holds this from its election.
const CLAIMED: &str = "claimed.lock";
/// It holds this from when its record is in place.
const SERVING: &str = "serving.lock";

pub(super) struct OfficeFolder {
    pub path: PathBuf,
}

#[derive(Serialize, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub(super) struct ServerRecord {
    /// For people. It is never signalled.
    pub pid: u32,
    pub port: u16,
    pub token: String,
    pub url: String,
    pub started_at: i64,
}

/// A registered repository.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Registration {
    path: String,
    /// For a path that is not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bytes: Option<Vec<u8>>,
    pub registered_at: i64,
    /// When it last had something to show.
    pub shown_at: i64,
}

impl Registration {
    pub(super) fn new(root: &Path, now: i64) -> Self {
        let bytes = root.to_str().is_none().then(|| root.as_os_str().as_bytes().to_vec());
        Self { path: root.display().to_string(), bytes, registered_at: now, shown_at: now }
    }

    pub(super) fn root(&self) -> &Path {
        OsStr::from_bytes(self.bytes.as_deref().unwrap_or(self.path.as_bytes())).as_ref()
    }
}

impl OfficeFolder {
    pub(super) fn find() -> Result<Self> {
        Ok(Self { path: env::current_dir()?.join(env::user_dir()?).join("state/office") })
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(&self.path.join(name), fs::MIB).ok()??).ok()
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        fs::write(&self.path.join(name), json::pretty(value).as_bytes(), Mode::Private)
    }

    /// Where candidates complain.
    pub(super) fn log(&self) -> PathBuf {
        self.path.join("office.log")
    }

    pub(super) fn is_claimed(&self) -> bool {
        Lock::is_held(&self.path.join(CLAIMED))
    }

    /// `None` if another has won. Whoever only looks at the lock holds it for an instant too.
    pub(super) fn claim(&self) -> Result<Option<Lock>> {
        for _ in 0..5 {
            if let Some(lock) = Lock::try_acquire(&self.path.join(CLAIMED))? {
                return Ok(Some(lock));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(None)
    }

    /// Replaces any stale record.
    pub(super) fn publish(&self, server: &ServerRecord) -> Result<Lock> {
        fs::remove(&self.log())?;
        self.write(SERVER, server)?;
        Lock::acquire(&self.path.join(SERVING), || {})
    }

    pub(super) fn server(&self) -> Option<ServerRecord> {
        self.read(SERVER)
    }

    pub(super) fn retract(&self) -> Result<()> {
        fs::remove(&self.path.join(SERVER))
    }

    /// That of a server that is up.
    pub(super) fn url(&self) -> Option<String> {
        if !Lock::is_held(&self.path.join(SERVING)) {
            return None;
        }
        self.server().map(|server| server.url)
    }

    pub(super) fn registrations(&self) -> Vec<Registration> {
        self.read(REGISTRATIONS).unwrap_or_default()
    }

    pub(super) fn edit_registrations<T>(&self, edit: impl FnOnce(&mut Vec<Registration>) -> T) -> Result<T> {
        fs::create_dirs(&self.path, Mode::Private)?;
        let _turn = Lock::acquire(&self.path.join("repos.lock"), || {})?;
        let before = self.registrations();
        let mut registrations = before.clone();
        let outcome = edit(&mut registrations);
        if registrations != before {
            self.write(REGISTRATIONS, &registrations)?;
        }
        Ok(outcome)
    }

    pub(super) fn register(&self, root: &Path, now: i64) -> Result<()> {
        self.edit_registrations(|registrations| {
            match registrations.iter_mut().find(|registration| registration.root() == root) {
                Some(known) => *known = Registration::new(root, now),
                None => registrations.push(Registration::new(root, now)),
            }
        })
    }
}
