//! One SQLite file for all worktrees of a repository. All SQL is in this module.

pub(crate) mod assay;
mod columns;
mod copies;
mod declarations;
mod evidence;
mod journal;
mod references;
mod reviews;
mod runs;
mod sessions;
mod tasks;
mod work_times;
mod worktrees;

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, Params, Row};
use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result, bail};

pub(crate) const FILE: &str = "store.db";

/// Append only: entry N takes a store from version N to N + 1.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001.sql"),
    include_str!("migrations/002.sql"),
    include_str!("migrations/003.sql"),
    include_str!("migrations/004.sql"),
    include_str!("migrations/005.sql"),
    include_str!("migrations/006.sql"),
    include_str!("migrations/007.sql"),
    include_str!("migrations/008.sql"),
];

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    pub(crate) fn open(state_dir: &Path) -> Result<Self> {
        Self::open_file(state_dir.join(FILE))
    }

    pub(crate) fn open_file(path: PathBuf) -> Result<Self> {
        // SQLite would make it world-readable. Where this fails, opening gives the better error.
        drop(File::options().write(true).create_new(true).mode(0o600).open(&path));
        let connection = Connection::open(&path).map_err(|cause| unavailable(&path, &cause))?;
        let store = Self { connection, path };
        store.checked(store.connection.busy_timeout(BUSY_TIMEOUT))?;
        let version = store.version()?;
        store.require_ours()?;
        if version < MIGRATIONS.len() {
            store.transaction(|| store.migrate())?;
        }
        Ok(store)
    }

    /// Another program's database may have any version number.
    fn require_ours(&self) -> Result<()> {
        let sql = "SELECT count(*) > 0 AND count(*) FILTER (WHERE name = 'attachments') = 0 FROM sqlite_schema";
        if self.one(sql, [], |row| row.get(0))? == Some(true) {
            bail!(
                StoreUnavailable,
                "{} is not a store of agent-ops, or has an unknown schema. It is left as it is. Name another file.",
                self.path.display()
            );
        }
        Ok(())
    }

    fn version(&self) -> Result<usize> {
        let version = self.one("PRAGMA user_version", [], |row| row.get::<_, u16>(0))?.unwrap_or(0).into();
        if version > MIGRATIONS.len() {
            bail!(
                StoreTooNew,
                "{} has version {version}, from a later release. Upgrade agent-ops.",
                self.path.display()
            );
        }
        Ok(version)
    }

    fn migrate(&self) -> Result<()> {
        // Read again under the lock: another process may have got here first.
        let pending = MIGRATIONS[self.version()?..].concat();
        self.checked(self.connection.execute_batch(&format!("{pending} PRAGMA user_version = {};", MIGRATIONS.len())))
    }

    /// Forgets the evidence, the runs, the journal and the sessions from before a time, and all but the newest evidence.
    pub(crate) fn prune(&self, before: i64) -> Result<()> {
        const MAX_EVIDENCE: i64 = 5000;
        self.execute(
            "DELETE FROM evidence WHERE recorded_at < ? OR rowid <= (SELECT max(rowid) FROM evidence) - ?",
            [before, MAX_EVIDENCE],
        )?;
        self.prune_runs(before)?;
        self.execute("DELETE FROM journal WHERE time < ?", [before])?;
        let idle = "DELETE FROM sessions WHERE started_at < ? AND NOT json_extract(gate, '$.unsettled')
        AND id NOT IN (SELECT session_id FROM worktrees WHERE session_id IS NOT NULL)";
        self.execute(idle, [before])?;
        self.execute("DELETE FROM visits WHERE session_id NOT IN (SELECT id FROM sessions)", []).map(drop)
    }

    /// Reads every page, to find damage that ordinary use has not met yet.
    pub(crate) fn check(&self) -> Result<()> {
        let verdict = self.all("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?.concat();
        let damage = || {
            rusqlite::Error::SqliteFailure(
                rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT),
                Some(verdict.clone()),
            )
        };
        self.checked((verdict == "ok").then_some(()).ok_or_else(damage))
    }

    /// Runs `work` with the write lock held; all of it takes effect or none. Inside another, it is part of that.
    pub(crate) fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.connection.is_autocommit() {
            return work();
        }
        let begun = rusqlite::Transaction::new_unchecked(&self.connection, rusqlite::TransactionBehavior::Immediate);
        let transaction = self.checked(begun)?;
        let value = work()?;
        self.checked(transaction.commit())?;
        Ok(value)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.checked(self.connection.prepare_cached(sql).and_then(|mut statement| statement.execute(params)))
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: fn(&Row<'_>) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        self.checked(self.connection.prepare_cached(sql).and_then(|mut query| query.query_map(params, read)?.collect()))
    }

    fn one<T>(&self, sql: &str, params: impl Params, read: fn(&Row<'_>) -> rusqlite::Result<T>) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    fn checked<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|cause| unavailable(&self.path, &cause))
    }
}

fn unavailable(path: &Path, cause: &rusqlite::Error) -> Error {
    let remedy = match cause.sqlite_error_code() {
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "Make its folder writable. In a sandbox, start the agent in the main checkout or add that folder to the writable ones."
        }
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => "Free some disk space and try again.",
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => "Another process holds it; try again.",
        _ => {
            "It is damaged. Unless its backup replaces it now, a person can move the file aside to start a new one; branches and worktrees stay as they are."
        }
    };
    Code::StoreUnavailable.error(format!("The store {} cannot be used: {cause}. {remedy}", path.display()))
}

/// Seconds since the epoch, as the store keeps time.
pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// The fraction of a second that [`now`] leaves out.
fn nanoseconds() -> i32 {
    jiff::Timestamp::now().subsec_nanosecond()
}

/// Paths are stored as bytes, since they need not be UTF-8.
fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn path_column(row: &Row<'_>, name: &str) -> rusqlite::Result<PathBuf> {
    Ok(OsStr::from_bytes(&row.get::<_, Vec<u8>>(name)?).into())
}

fn json_column<T: DeserializeOwned>(row: &Row<'_>, name: &str) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(name)?)
        .map_err(|cause| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, cause.into()))
}

fn json_text(value: &impl serde::Serialize) -> String {
    crate::text::json::value(value).to_string()
}
