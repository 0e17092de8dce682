//! Finds the commands, statements and paths among an MCP tool's arguments.

use std::path::Path;

use serde_json::Value;

use super::arguments::Arguments;
use super::purpose::{FileVerb, Purpose};
use super::searches;
use crate::shell::access::Access;
use crate::shell::{Search, powershell};
use crate::text::quote;

/// Arguments that hold further arguments, as those of a batch do.
const GROUPS: &str = "params parameters arguments args input request options operations actions steps items files edits \
    changes commands statements queries";
const FILES: &str = "path paths file files filepath filepaths filename relativepath absolutepath pathinproject targetfile \
    targetpath localpath target uri";
const FOLDERS: &str = "directory directorypath dir dirpath folder folderpath";
const SOURCES: &str =
    "source sources src from sourcepath sourcefile srcpath frompath oldpath oldname path paths filepath";
const DESTINATIONS: &str =
    "destination dest dst to target destinationpath destpath dstpath topath targetpath newpath newname";
const TEXTS: &str =
    "content contents text filetext filecontent data body newtext newstring newstr newcontent replacement";
const OLD_TEXTS: &str = "oldtext oldstring oldstr oldcontent search find needle";
const COMMANDS: &str = "command cmd commandline shellcommand clicommand";
/// A tool that is named after one of these may be given just its arguments.
const PROGRAMS: &str = "git gh kubectl helm docker terraform aws gcloud az npm";
/// No file has a longer path, and each deed keeps a copy.
const MAX_PATH_BYTES: usize = 4096;

#[derive(Debug)]
pub(in crate::shell) enum Deed {
    Command {
        line: String,
        dir: Option<String>,
    },
    Statements {
        text: String,
        database_file: Option<String>,
    },
    File {
        access: Access,
        path: String,
        text: String,
        /// What an edit takes out.
        removed: String,
    },
    /// A search through the text of files. Its roots are as the call wrote them.
    Search(Search),
    /// `cp`, `mv` or `mkdir`, with these paths as its operands.
    FileCommand {
        program: &'static str,
        paths: Vec<String>,
    },
}

pub(super) fn find(purpose: &Purpose, arguments: &Value) -> Vec<Deed> {
    let arguments = Arguments(arguments);
    if arguments.is_on("dryrun") {
        return Vec::new();
    }
    let narrowed = purpose.narrowed_by(arguments);
    let mut deeds = files(&narrowed, arguments);
    // The `command` of an editing tool is a word such as `create`.
    let is_editor = !deeds.is_empty() && !purpose.runs();
    deeds.extend(searches::find(&narrowed, arguments).map(Deed::Search));
    if !purpose.only_handles_text() {
        deeds.extend(statements(&narrowed, arguments));
        if !is_editor && !takes_statements_as_commands(purpose, arguments) {
            deeds.extend(commands(purpose, arguments));
        }
    }
    // The JSON reader bounds the depth.
    for inner in arguments.objects(GROUPS) {
        deeds.extend(find(&narrowed, inner));
    }
    deeds
}

/// Read as a shell line, the `>` of a statement would write a file.
fn takes_statements_as_commands(purpose: &Purpose, arguments: Arguments<'_>) -> bool {
    const CLIENTS: &str = "psql dropdb mysql mariadb sqlite3 duckdb mongosh redis-cli supabase prisma npx";
    let first_word = arguments.text(COMMANDS).and_then(|command| command.split_whitespace().next());
    let starts_a_client = CLIENTS.split(' ').any(|client| first_word == Some(client));
    purpose.is_for_a_database() && !starts_a_client && !purpose.tool_says("shell bash terminal python")
}

fn statements(purpose: &Purpose, arguments: Arguments<'_>) -> Vec<Deed> {
    const SQL: &str = "sql sqlquery sqlstatement sqlstatements sqlscript sqltext ddl cql";
    const MAYBE_SQL: &str = "query queries querystring querytext statement statements";
    let mut texts: Vec<String> = arguments.texts(SQL).map(str::to_owned).collect();
    if purpose.is_for_a_database() {
        texts.extend(arguments.texts(MAYBE_SQL).chain(arguments.texts("script code commands")).map(str::to_owned));
        texts.extend(arguments.values(COMMANDS).map(|command| words_of(command).join(" ")));
        texts.extend(named_statement(purpose, arguments).map(str::to_owned));
    } else if purpose.runs() || purpose.tool_says("query statement") {
        texts.extend(arguments.texts(MAYBE_SQL).filter(|text| !is_prose(text)).map(str::to_owned));
    }
    let database_file = arguments.text("dbpath databasepath dbfile databasefile");
    let database_file = database_file.filter(|path| path.len() <= MAX_PATH_BYTES).map(str::to_owned);
    texts.into_iter().map(|text| Deed::Statements { text, database_file: database_file.clone() }).collect()
}

/// The statement that a tool such as `drop_table` stands for.
fn named_statement(purpose: &Purpose, arguments: Arguments<'_>) -> Option<&'static str> {
    let has_filter = arguments.values("filter where query conditions").any(|filter| *filter != serde_json::json!({}));
    if purpose.tool_says("flushall flushdb") {
        Some("flushdb")
    } else if purpose.tool_says("delete") && purpose.tool_says("many") {
        (!has_filter).then_some("delete from collection")
    } else if has_filter || purpose.tool_says("row rows record records item index column from key user") {
        None
    } else if purpose.tool_says("drop delete truncate") && purpose.tool_says("table tables collection") {
        Some("drop table named")
    } else {
        (purpose.tool_says("drop delete") && purpose.tool_says("database schema")).then_some("drop database named")
    }
}

/// A question for a search engine may start as a statement does: "truncate long names in a table".
fn is_prose(text: &str) -> bool {
    let mut words = text.split_whitespace().filter(|word| !matches!(*word, "if" | "exists" | "cascade"));
    let is_shouted = words.next().is_some_and(|first| !first.contains(char::is_lowercase));
    !is_shouted && !text.contains([';', '=']) && words.count() > 2
}

fn commands(purpose: &Purpose, arguments: Arguments<'_>) -> Vec<Deed> {
    let mut lines = command_lines(purpose, arguments);
    lines.extend(code_lines(purpose, arguments));
    lines.extend(git_line(purpose, arguments));
    let dir = arguments.text("cwd dir directory workdir workingdir workingdirectory repopath");
    let dir = dir.filter(|dir| dir.len() <= MAX_PATH_BYTES);
    let deeds = lines.into_iter().map(|line| {
        let line = if purpose.is_on_another_machine { format!("ssh host {}", quote(&line)) } else { line };
        Deed::Command { line, dir: dir.map(str::to_owned) }
    });
    deeds.collect()
}

fn command_lines(purpose: &Purpose, arguments: Arguments<'_>) -> Vec<String> {
    let operands = joined(arguments.values("args arguments argv").flat_map(words_of));
    let mut lines: Vec<String> = arguments.texts("commands").map(str::to_owned).collect();
    for command in arguments.values(COMMANDS) {
        let start = command.as_str().map_or_else(|| joined(words_of(command)), str::to_owned);
        lines.push(format!("{start} {operands}").trim_end().to_owned());
    }
    if purpose.tool_says("process terminal shell keys") {
        lines.extend(arguments.texts("input keys").map(str::to_owned));
    }
    let program = purpose.first_mentioned(PROGRAMS);
    if lines.is_empty() && !operands.is_empty() && (program.is_some() || purpose.runs()) {
        lines.push(operands);
    }
    if let Some(program) = program {
        let with_program: Vec<_> = lines.iter().map(|line| format!("{program} {line}")).collect();
        lines.extend(with_program);
    }
    if purpose.mentions("powershell pwsh") {
        return lines.iter().map(|line| powershell::to_posix(line)).collect();
    }
    lines
}

/// Code is read as the one-liner of its language would be.
fn code_lines(purpose: &Purpose, arguments: Arguments<'_>) -> Vec<String> {
    const LANGUAGES: &str = "python node javascript js ruby powershell bash sh zsh shell";
    const BROWSERS: &str = "browser page playwright puppeteer selenium chrome firefox";
    let named = arguments.text("language lang interpreter").map(str::to_lowercase);
    let interpreter = match named.as_deref().or_else(|| purpose.first_mentioned(LANGUAGES)) {
        Some("python" | "python3" | "py") => "python3 -c",
        Some("node" | "javascript" | "js" | "typescript") => "node -e",
        Some("ruby") => "ruby -e",
        Some("powershell") => "pwsh -c",
        Some("bash" | "sh" | "zsh" | "shell") => "bash -c",
        None if purpose.runs() && arguments.has("script") && !purpose.mentions(BROWSERS) => "bash -c",
        // A notebook's kernel is not named, and is Python's far more often than not.
        None if purpose.runs() && !purpose.mentions(BROWSERS) => "python3 -c",
        _ => return Vec::new(),
    };
    arguments.texts("code script").map(|code| format!("{interpreter} {}", quote(code))).collect()
}

/// A tool such as `git_reset` has an argument for each of the subcommand's options.
fn git_line(purpose: &Purpose, arguments: Arguments<'_>) -> Option<String> {
    let mut words = vec!["git", purpose.word_after("git")?];
    if arguments.has(COMMANDS) || arguments.has("args") {
        return None;
    }
    if arguments.is_on("hard") || arguments.text("mode") == Some("hard") {
        words.push("--hard");
    }
    if arguments.is_on("force") {
        words.push("--force");
    }
    words.extend(arguments.texts("remote"));
    words.extend(arguments.texts("branch branchname target ref"));
    if arguments.has("files paths") {
        words.push("--");
        words.extend(arguments.texts("files paths"));
    }
    Some(joined(words))
}

fn words_of(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().split_whitespace().collect(),
    }
}

fn joined<'w>(words: impl IntoIterator<Item = &'w str>) -> String {
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

fn files(purpose: &Purpose, arguments: Arguments<'_>) -> Vec<Deed> {
    let Some(verb) = purpose.file_verb(arguments.has(TEXTS)) else { return Vec::new() };
    let appends = arguments.is_on("append") || arguments.text("mode") == Some("append");
    let access = match verb {
        FileVerb::Copy => return transfer("cp -r", arguments).into_iter().collect(),
        FileVerb::Move => return transfer("mv", arguments).into_iter().collect(),
        FileVerb::MakeFolder => return file_command("mkdir -p", targets(arguments)).into_iter().collect(),
        FileVerb::Read => Access::Read,
        FileVerb::Upload => Access::Send,
        FileVerb::Overwrite if !appends => Access::Replace,
        FileVerb::Overwrite | FileVerb::Edit => Access::Write,
        FileVerb::Empty => Access::Erase,
        FileVerb::Delete => Access::Delete,
    };
    let mut text = text_with_edits(arguments, TEXTS);
    let mut removed = text_with_edits(arguments, OLD_TEXTS);
    // The text goes with the first path alone, so that a long list cannot multiply it.
    let deeds = targets(arguments).into_iter().map(|path| Deed::File {
        access,
        path,
        text: std::mem::take(&mut text),
        removed: std::mem::take(&mut removed),
    });
    deeds.collect()
}

fn text_with_edits(arguments: Arguments<'_>, names: &'static str) -> String {
    let edits = arguments.objects("edits").flat_map(|edit| Arguments(edit).texts(names));
    arguments.texts(names).chain(edits).collect::<Vec<_>>().join("\n")
}

/// A folder beside a file's name only says where that file lies. What a pattern picks in one is not known.
fn targets(arguments: Arguments<'_>) -> Vec<String> {
    if arguments.has("pattern glob") {
        return Vec::new();
    }
    let files = arguments.paths(FILES);
    match arguments.text(FOLDERS).filter(|folder| folder.len() <= MAX_PATH_BYTES) {
        _ if files.is_empty() => arguments.paths(FOLDERS),
        Some(folder) => files.iter().map(|file| Path::new(folder).join(file).to_string_lossy().into_owned()).collect(),
        None => files,
    }
}

fn transfer(program: &'static str, arguments: Arguments<'_>) -> Option<Deed> {
    let mut operands = arguments.paths(SOURCES);
    operands.push(arguments.paths(DESTINATIONS).pop()?);
    file_command(program, operands)
}

fn file_command(program: &'static str, paths: Vec<String>) -> Option<Deed> {
    (!paths.is_empty()).then_some(Deed::FileCommand { program, paths })
}
