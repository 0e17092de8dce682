//! Reads the call of an MCP tool that searches the text of files, and prints the lines that it finds.

use super::arguments::Arguments;
use super::purpose::Purpose;
use crate::shell::{Search, Word};

const PATTERNS: &str =
    "pattern regex regexp regexpattern substringpattern searchpattern searchtext searchterm query text";
const ROOTS: &str = "path paths directory dir folder root relativepath searchpath directorytosearch file filepath";
const INCLUDES: &str = "glob globs include includes includepattern filepattern filemask pathsincludeglob";
const EXCLUDES: &str = "exclude excludes excludepattern excludepatterns pathsexcludeglob";
/// Each is tried on every file.
const MAX_ITEMS: usize = 64;

pub(super) fn find(purpose: &Purpose, arguments: Arguments<'_>) -> Option<Search> {
    let pattern = arguments.text(PATTERNS)?;
    if !purpose.works_on_this_machine() || !prints_lines(purpose, arguments) {
        return None;
    }
    let mut search = Search {
        roots: arguments.paths(ROOTS).into_iter().take(MAX_ITEMS).map(Word::literal).collect(),
        excludes: arguments.texts(EXCLUDES).take(MAX_ITEMS).map(str::to_owned).collect(),
        opens_hidden: !arguments.is_off("hidden includehidden"),
        opens_ignored: opens_ignored(purpose, arguments),
        ..Search::default()
    };
    if search.roots.is_empty() {
        search.roots.push(Word::here());
    }
    arguments.texts(INCLUDES).take(MAX_ITEMS).for_each(|glob| search.add_glob(glob));
    let is_literal =
        arguments.is_on("literal literalsearch fixedstrings") || arguments.is_off("regex isregex useregex");
    // Tools differ in their default, so case counts only where the call says so.
    let ignores_case = !arguments.is_on("casesensitive") && !arguments.is_off("ignorecase caseinsensitive");
    search.add_pattern(&if is_literal { regex::escape(pattern) } else { pattern.to_owned() }, ignores_case);
    Some(search)
}

/// A plain `search_files` looks at names. A `search_code` with no folder asks an index somewhere.
fn prints_lines(purpose: &Purpose, arguments: Arguments<'_>) -> bool {
    let mode = arguments.text("searchtype outputmode");
    if arguments.is_on("fileswithmatches namesonly") || purpose.tool_says("list count") {
        return false;
    }
    if mode.is_some() || purpose.mentions("grep ripgrep rg") {
        return mode.is_none_or(|mode| mode == "content");
    }
    let looks_inside = purpose.tool_says("code content contents text pattern regex string in within");
    let looks_at_files = arguments.has(ROOTS) || purpose.tool_says("file files pattern");
    purpose.tool_says("search find") && looks_inside && looks_at_files && !purpose.tool_says("name names glob")
}

/// Only of ripgrep is it known that it leaves them out.
fn opens_ignored(purpose: &Purpose, arguments: Arguments<'_>) -> bool {
    arguments.is_on("noignore includeignored")
        || !(purpose.mentions("ripgrep rg") || arguments.is_on("respectgitignore usegitignore"))
}
