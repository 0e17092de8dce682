//! The literal statements that code gives to a database driver.

use std::path::Path;

use super::connection::{Connection, Database};
use super::lexer::Token;
use super::reader::{CallArguments, CodeReader, Strings};
use crate::shell::walk::query::query_actions;
use crate::shell::word::{UNKNOWN, is_known};
use crate::shell::{Action, Word};
use crate::text::test_names::is_named_for_tests;

const MAX_CONNECTIONS: usize = 16;
const LOSING_VERBS: [&str; 5] = ["drop ", "truncate ", "delete ", "update ", "alter "];

/// The value that stands for a connection. To every other call it is unknown.
fn handle(index: usize) -> Strings {
    vec![format!("{UNKNOWN}connection {index}")]
}

impl CodeReader<'_, '_, '_> {
    /// `None` for a call that is not surely a driver's, and so may have other effects.
    pub(super) fn driver_call(
        &mut self,
        owner: &str,
        name: &str,
        receiver: &Strings,
        arguments: &CallArguments,
    ) -> Option<Strings> {
        match name {
            "cursor" | "begin" | "connect" if self.connection_of(receiver).is_some() => return Some(receiver.clone()),
            "connect" | "create_engine" | "Database" | "DatabaseSync" | "PGlite" | "newDb" => {
                return self.connect(owner, name, arguments);
            }
            // SQLAlchemy's wrapper for a statement.
            "text" if matches!(owner, "" | "sa" | "sqlalchemy") => return Some(arguments.nth(0)),
            "execute" | "executemany" | "executescript" | "exec_driver_sql" | "execute_sql" | "query" | "exec"
            | "run" | "raw" | "prepare" | "sql" | "unsafe" | "$executeRawUnsafe" | "$queryRawUnsafe" => {
                self.note_statements(receiver, arguments.nth(0).concat());
            }
            _ => {}
        }
        None
    }

    fn connection_of(&self, value: &Strings) -> Option<usize> {
        (0..self.connections.len()).find(|index| handle(*index) == *value)
    }

    fn connect(&mut self, owner: &str, name: &str, arguments: &CallArguments) -> Option<Strings> {
        let address = arguments.values.first().map(|value| value.concat()).unwrap_or_default();
        let is_embedded =
            matches!(owner, "sqlite3" | "aiosqlite" | "duckdb") || !matches!(name, "connect" | "create_engine");
        // `client.connect()` opens what was chosen before.
        if self.connections.len() == MAX_CONNECTIONS
            || (!is_embedded && address.is_empty() && !self.connections.is_empty())
        {
            return None;
        }
        let in_url = address.strip_prefix("sqlite://").map(|path| path.strip_prefix('/').unwrap_or(path));
        let last_name = address.rsplit(['/', '=']).next().unwrap_or_default();
        let database = match in_url.or(is_embedded.then_some(address.as_str())) {
            Some(file) if self.is_temporary(file) => Database::Throwaway,
            Some(file) => Database::File(self.walker.target(&Word::literal(file), false)),
            None if self.walker.is_in_script() && is_named_for_tests(last_name) => Database::Throwaway,
            None => Database::Server,
        };
        self.connections.push(Connection { database, texts: Vec::new() });
        Some(handle(self.connections.len() - 1))
    }

    fn is_temporary(&self, file: &str) -> bool {
        let makes_temporary_files = self.tokens.iter().any(|token| matches!(token, Token::Name("tempfile" | "tmpdir")));
        file.is_empty()
            || file.contains(":memory:")
            || file.contains("mode=memory")
            || (!is_known(file) && makes_temporary_files)
    }

    /// Where the receiver was not followed, the statements go to the latest connection.
    fn note_statements(&mut self, receiver: &Strings, text: String) {
        // `run` and `exec` may be given a command, and `truncate` is one.
        if !is_known(&text) || text.starts_with("truncate -") {
            return;
        }
        if self.connections.is_empty() {
            self.connections.push(Connection::default());
        }
        let index = self.connection_of(receiver).unwrap_or(self.connections.len() - 1);
        self.connections[index].texts.push(text);
    }

    /// All of a connection's statements are read together, so that it may drop a table that it made.
    pub(super) fn emit_statements(&mut self) {
        if self.connections.is_empty() || self.is_test_file() || self.is_idle_migration() {
            return;
        }
        for Connection { database, texts } in std::mem::take(&mut self.connections) {
            let file = match database {
                Database::Throwaway => continue,
                Database::File(file) => Some(file),
                Database::Server => None,
            };
            for action in query_actions(texts.iter().map(String::as_str), file.as_ref()).filter(may_lose_data) {
                self.walker.emit(action);
            }
        }
    }

    fn is_test_file(&self) -> bool {
        let Some(place) = &self.walker.frame.place else { return false };
        let below_start = place.file().strip_prefix(self.walker.setting.dir).ok();
        let path = below_start.or(place.file().file_name().map(Path::new)).unwrap_or(place.file()).to_string_lossy();
        let mut words = path.split(['/', '.', '_', '-']);
        place.command().is_none() && words.any(|word| matches!(word, "test" | "tests" | "spec" | "conftest" | "e2e"))
    }

    /// Whether the code defines a migration's steps, and leaves it to a framework to call them.
    fn is_idle_migration(&self) -> bool {
        let mut is_defined = false;
        for window in self.tokens.windows(3) {
            let [before, Token::Name("up" | "down" | "upgrade" | "downgrade"), after] = window else { continue };
            match (before, after) {
                (Token::Name("def" | "function" | "async"), _)
                | (Token::Mark('.') | Token::Name("const"), Token::Mark('='))
                | (_, Token::Mark(':')) => is_defined = true,
                (_, Token::Mark('(')) => return false,
                _ => {}
            }
        }
        is_defined
    }
}

fn may_lose_data(action: &Action) -> bool {
    matches!(action, Action::Query { statement, .. } if LOSING_VERBS.iter().any(|verb| statement.starts_with(verb)))
}
