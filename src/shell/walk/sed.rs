//! What a sed script does beyond its input and output: the files that it names itself, and emptying one in place.

use super::files::file_operands;
use super::state::Walker;
use crate::shell::{Access, Call, Word, is_known};

/// One command of a script, or one letter of an address.
enum SedCommand<'s> {
    /// `w FILE`, `s/a/b/w FILE` or `r FILE`
    File(Access, &'s str),
    Print,
    Other,
}

impl Walker<'_> {
    pub(super) fn sed(&mut self, call: &Call) {
        let mut scripts: Vec<&str> = call.values(["-e", "--expression"]).map(|script| &*script.text).collect();
        let has_script_file = call.has_one_of("-f --file");
        if scripts.is_empty() && !has_script_file {
            scripts.extend(call.operand_texts().find(|text| !text.is_empty()));
        }
        for command in scripts.iter().flat_map(|script| commands(script)) {
            if let SedCommand::File(access, file) = command {
                self.access(access, &Word::literal(file));
            }
        }
        if !has_script_file && edits_without_backup(call) && prints_nothing(call, &scripts) {
            for file in file_operands(call) {
                self.overwrite(&file.word, Word::default());
            }
        }
    }
}

fn edits_without_backup(call: &Call) -> bool {
    call.has_one_of("-i -I --in-place") && call.values(["-i", "-I", "--in-place"]).all(|suffix| suffix.text.is_empty())
}

fn prints_nothing(call: &Call, scripts: &[&str]) -> bool {
    const DELETING_ALL: [&str; 8] = ["d", "1,$d", "/^/d", "/./d", "/.*/d", "s/.*//", "s/.*//g", "s/^.*$//"];
    let mut all = scripts.iter().flat_map(|script| commands(script));
    if !scripts.iter().all(|script| is_known(script)) || all.any(|command| !matches!(command, SedCommand::Other)) {
        return false;
    }
    call.has_one_of("-n --quiet --silent")
        || matches!(scripts, [only] if DELETING_ALL.contains(&only.replace(' ', "").trim_end_matches(';')))
}

fn commands(script: &str) -> impl Iterator<Item = SedCommand<'_>> {
    let mut rest = script;
    std::iter::from_fn(move || {
        let (letter, after) = split_letter(rest)?;
        rest = after_command(letter, after);
        Some(match letter {
            'w' | 'W' => SedCommand::File(Access::Replace, split_line(after).0.trim()),
            'r' | 'R' => SedCommand::File(Access::Read, split_line(after).0.trim()),
            'p' | 'P' | 'l' | '=' | 'a' | 'i' | 'c' | 'e' | 'F' => SedCommand::Print,
            's' if split_flags(after).0.contains('p') => SedCommand::Print,
            _ => SedCommand::Other,
        })
    })
}

/// What is left of `text`, which follows a command's letter, once that command has taken its part.
fn after_command(letter: char, text: &str) -> &str {
    match letter {
        // A file, text, or a comment.
        'w' | 'W' | 'r' | 'R' | 'a' | 'i' | 'c' | 'e' | '#' => split_line(text).1,
        // A label.
        ':' | 'b' | 't' | 'T' => text.split_once([';', '\n']).map_or("", |(_, next)| next),
        '/' => after_closing(text, '/'),
        '\\' => split_letter(text).map_or("", |(delimiter, regex)| after_closing(regex, delimiter)),
        's' | 'y' => split_flags(text).1,
        _ => text,
    }
}

/// The flags of a substitution, and what follows. A `w` reads like that command, and so counts as following.
fn split_flags(text: &str) -> (&str, &str) {
    let Some((delimiter, regex)) = split_letter(text) else { return ("", "") };
    let flags = after_closing(after_closing(regex, delimiter), delimiter);
    flags.split_at(flags.find(|flag: char| !flag.is_ascii_alphanumeric() || flag == 'w').unwrap_or(flags.len()))
}

fn split_letter(text: &str) -> Option<(char, &str)> {
    let mut letters = text.chars();
    Some((letters.next()?, letters.as_str()))
}

/// A backslash carries a line on.
fn split_line(text: &str) -> (&str, &str) {
    let next = after_closing(text, '\n');
    (&text[..text.len() - next.len()], next)
}

fn after_closing(text: &str, delimiter: char) -> &str {
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        if letter == delimiter {
            break;
        }
        if letter == '\\' {
            letters.next();
        }
    }
    letters.as_str()
}
