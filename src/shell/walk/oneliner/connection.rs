//! A database that code opened, and the statements that it was given.

use crate::shell::FileTarget;

#[derive(Default)]
pub(super) struct Connection {
    pub database: Database,
    pub texts: Vec<String>,
}

#[derive(Default)]
pub(super) enum Database {
    #[default]
    Server,
    File(FileTarget),
    /// In memory, temporary, or there for tests.
    Throwaway,
}
