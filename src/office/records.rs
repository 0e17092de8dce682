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
const TENANTS: &str = "repos.json";
/// Held from a server's election, and from when its record is in place.
const CLAIMED: &str = "claimed.lock";
const SERVING: &str = "serving.lock";

pub(super) struct Folder {
    pub path: PathBuf,
}

#[derive(Serialize, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub(super) struct Server {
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
pub(super) struct Tenant {
    path: String,
    /// For a path that is not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bytes: Option<Vec<u8>>,
    pub registered_at: i64,
    /// When it last had something to show.
    pub shown_at: i64,
}

impl Tenant {
    pub(super) fn new(root: &Path, now: i64) -> Self {
        let bytes = root.to_str().is_none().then(|| root.as_os_str().as_bytes().to_vec());
        Self { path: root.display().to_string(), bytes, registered_at: now, shown_at: now }
    }

    pub(super) fn root(&self) -> &Path {
        OsStr::from_bytes(self.bytes.as_deref().unwrap_or(self.path.as_bytes())).as_ref()
    }
}

impl Folder {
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
        let attempt = |_| {
            let lock = Lock::try_acquire(&self.path.join(CLAIMED)).transpose();
            lock.or_else(|| (std::thread::sleep(Duration::from_millis(20)), None).1)
        };
        (0..5).find_map(attempt).transpose()
    }

    /// Replaces any stale record.
    pub(super) fn publish(&self, server: &Server) -> Result<Lock> {
        fs::remove(&self.log())?;
        self.write(SERVER, server)?;
        Lock::acquire(&self.path.join(SERVING), || {})
    }

    pub(super) fn server(&self) -> Option<Server> {
        self.read(SERVER)
    }

    pub(super) fn retract(&self) -> Result<()> {
        fs::remove(&self.path.join(SERVER))
    }

    /// That of a server that is up.
    pub(super) fn url(&self) -> Option<String> {
        Lock::is_held(&self.path.join(SERVING)).then(|| self.server()).flatten().map(|server| server.url)
    }

    pub(super) fn tenants(&self) -> Vec<Tenant> {
        self.read(TENANTS).unwrap_or_default()
    }

    pub(super) fn edit_tenants<T>(&self, edit: impl FnOnce(&mut Vec<Tenant>) -> T) -> Result<T> {
        fs::create_dirs(&self.path, Mode::Private)?;
        let _turn = Lock::acquire(&self.path.join("repos.lock"), || {})?;
        let before = self.tenants();
        let mut tenants = before.clone();
        let outcome = edit(&mut tenants);
        if tenants != before {
            self.write(TENANTS, &tenants)?;
        }
        Ok(outcome)
    }

    pub(super) fn register(&self, root: &Path, now: i64) -> Result<()> {
        self.edit_tenants(|tenants| match tenants.iter_mut().find(|tenant| tenant.root() == root) {
            Some(known) => *known = Tenant::new(root, now),
            None => tenants.push(Tenant::new(root, now)),
        })
    }
}
