//! What an MCP tool is for, as far as the words of its name and its server's say.
//!
//! Each list of words has spaces between them.

use serde_json::Value;

use super::arguments::Arguments;
use super::name::{McpName, words};

const RUNS: &str = "run exec execute eval apply";
/// Such a tool keeps, finds or explains the text that it is given.
const HANDLES_TEXT: &str = "search find lookup docs documentation explain analyze validate check lint format save store \
    remember bookmark suggest generate translate transpile parse review ask issue ticket comment note snippet message memory";
const READS: &str = "get list read search find lookup fetch show view describe count status info stat tree query explain \
    resolve grep think thinking sequentialthinking docs diff log";
const CHANGES: &str =
    "write create edit update replace delete remove move rename set add save run exec execute apply fix";
const DATABASES: &str = "sql db database postgres postgresql pg psql mysql mariadb mssql sqlserver sqlite sqlite3 duckdb \
    motherduck oracle clickhouse snowflake bigquery redshift athena databricks trino cockroach cockroachdb supabase neon \
    planetscale turso libsql d1 prisma dbhub cassandra cql mongo mongodb mongosh redis valkey migration";
/// Their paths are names in a service, and no files on this machine.
const SERVICES: &str = "github gitlab bitbucket gitea slack discord jira confluence atlassian linear notion sentry figma \
    gdrive drive dropbox onedrive sharepoint s3 gcs bucket blob http api rest vault obsidian memory";
const SERVICE_ARGUMENTS: &str = "owner repo repository projectid bucket bucketname";
const OTHER_MACHINES: &str = "ssh sftp remote docker container pod pods kubernetes k8s vm sandbox e2b";
const MACHINE_ARGUMENTS: &str = "host hostname container containerid containername pod podname sandboxid";

/// What a tool does to the paths that it is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileVerb {
    Read,
    Upload,
    Overwrite,
    Edit,
    Empty,
    MakeFolder,
    Copy,
    Move,
    Delete,
}

#[derive(Clone)]
pub(super) struct Purpose {
    server: Vec<String>,
    tool: Vec<String>,
    is_for_a_service: bool,
    pub is_on_another_machine: bool,
}

impl Purpose {
    pub(super) fn of(name: &McpName, arguments: &Value) -> Self {
        let mut purpose = Self {
            server: words(&name.server),
            tool: words(&name.tool),
            is_for_a_service: false,
            is_on_another_machine: false,
        };
        let arguments = Arguments(arguments);
        let is_request = arguments.has("method") && !purpose.names_a_file();
        purpose.is_for_a_service = purpose.mentions(SERVICES) || arguments.has(SERVICE_ARGUMENTS) || is_request;
        purpose.is_on_another_machine = purpose.mentions(OTHER_MACHINES) || arguments.has(MACHINE_ARGUMENTS);
        purpose
    }

    /// One tool may do several things, and be told which: `{"action": "delete"}`.
    pub(super) fn narrowed_by(&self, arguments: Arguments<'_>) -> Self {
        let mut narrowed = self.clone();
        // The `command` of a tool that runs one is a program.
        let is_program = self.runs() || arguments.has("args arguments argv");
        let names = if is_program { "action operation op" } else { "action operation op command" };
        let action = arguments.text(names).filter(|text| !text.contains(' '));
        narrowed.tool.extend(action.into_iter().flat_map(words));
        narrowed
    }

    pub(super) fn tool_says(&self, list: &str) -> bool {
        first_among(&self.tool, list).is_some()
    }

    /// In the tool's name or the server's.
    pub(super) fn mentions(&self, list: &str) -> bool {
        self.first_mentioned(list).is_some()
    }

    pub(super) fn first_mentioned(&self, list: &str) -> Option<&str> {
        first_among(&self.tool, list).or_else(|| first_among(&self.server, list))
    }

    /// The `reset` of `git_reset`.
    pub(super) fn word_after(&self, word: &str) -> Option<&str> {
        self.tool.iter().rposition(|own| own == word).and_then(|at| self.tool.get(at + 1)).map(String::as_str)
    }

    pub(super) fn runs(&self) -> bool {
        self.tool_says(RUNS)
    }

    pub(super) fn only_handles_text(&self) -> bool {
        self.tool_says(HANDLES_TEXT) && !self.runs()
    }

    pub(super) fn is_for_a_database(&self) -> bool {
        self.mentions(DATABASES)
    }

    pub(super) fn may_change_local_files(&self) -> bool {
        let only_reads = self.tool_says(READS) && !self.tool_says(CHANGES);
        !only_reads && self.works_on_this_machine()
    }

    pub(super) fn works_on_this_machine(&self) -> bool {
        !self.is_for_a_service && !self.is_on_another_machine
    }

    fn names_a_file(&self) -> bool {
        self.tool_says("file files filesystem fs path paths") || self.names_a_folder()
    }

    fn names_a_folder(&self) -> bool {
        self.tool_says("directory directories dir dirs folder folders")
    }

    /// `has_text` says whether the call brings text to write.
    pub(super) fn file_verb(&self, has_text: bool) -> Option<FileVerb> {
        if self.tool_says("upload attach") {
            return Some(FileVerb::Upload);
        }
        if self.is_for_a_service || self.tool_says("issue comment review ticket message info metadata stat list") {
            return None;
        }
        // `delete_lines` and `rename_symbol` are given a path too, and leave it where it is.
        let is_about_a_part = self.tool_says("line lines symbol block range row rows column cell sheet imports");
        let is_bare_verb = self.tool.len() == 1 || self.tool_says("recursive recursively note");
        let takes_whole_file = !is_about_a_part && (self.names_a_file() || is_bare_verb || self.serves_files());
        self.tool.iter().find_map(|word| match word.as_str() {
            "rm" | "rmdir" | "rmtree" | "unlink" => Some(FileVerb::Delete),
            "delete" | "remove" | "erase" if takes_whole_file => Some(FileVerb::Delete),
            "mv" | "move" | "rename" if takes_whole_file => Some(FileVerb::Move),
            "cp" | "copy" if takes_whole_file => Some(FileVerb::Copy),
            "truncate" | "empty" | "clear" if takes_whole_file => Some(FileVerb::Empty),
            "mkdir" => Some(FileVerb::MakeFolder),
            "create" | "make" if self.names_a_folder() => Some(FileVerb::MakeFolder),
            "write" | "overwrite" | "save" | "create" | "put" if has_text && !is_about_a_part => {
                Some(FileVerb::Overwrite)
            }
            "write" | "edit" | "replace" | "patch" | "insert" | "append" | "prepend" | "touch" => Some(FileVerb::Edit),
            "update" | "modify" | "create" | "save" if has_text || self.names_a_file() => Some(FileVerb::Edit),
            "delete" | "remove" | "rename" if is_about_a_part => Some(FileVerb::Edit),
            "read" | "cat" | "view" | "head" | "tail" | "grep" => Some(FileVerb::Read),
            "get" | "show" if self.tool_says("content contents text") => Some(FileVerb::Read),
            "get" | "show" if self.tool.last().is_some_and(|last| last == "file") => Some(FileVerb::Read),
            _ => None,
        })
    }

    fn serves_files(&self) -> bool {
        first_among(&self.server, "file files filesystem fs").is_some()
    }
}

fn first_among<'w>(words: &'w [String], list: &str) -> Option<&'w str> {
    words.iter().map(String::as_str).find(|word| list.split_ascii_whitespace().any(|listed| listed == *word))
}
