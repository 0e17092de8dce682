//! The files that a sed script names itself: `w FILE`, `s/a/b/w FILE` and `r FILE`.

use super::state::Walker;
use crate::shell::{Access, Call, Word};

impl Walker<'_> {
    pub(super) fn sed_files(&mut self, call: &Call) {
        let mut scripts: Vec<&Word> = call.values(["-e", "--expression"]).collect();
        if scripts.is_empty() && !call.has_one_of("-f --file") {
            scripts.extend(call.operand_words().find(|word| !word.text.is_empty()));
        }
        for (access, file) in scripts.iter().flat_map(|script| files(&script.text)) {
            self.access(access, &Word::literal(file));
        }
    }
}

fn files(script: &str) -> Vec<(Access, &str)> {
    let mut found = Vec::new();
    let mut rest = script;
    while let Some((command, after)) = split_letter(rest) {
        rest = match command {
            'w' | 'W' | 'r' | 'R' => {
                let (file, next) = split_line(after);
                let access = if matches!(command, 'w' | 'W') { Access::Replace } else { Access::Read };
                found.push((access, file.trim()));
                next
            }
            // Text, or a comment.
            'a' | 'i' | 'c' | 'e' | '#' => split_line(after).1,
            // A label.
            ':' | 'b' | 't' | 'T' => after.split_once([';', '\n']).map_or("", |(_, next)| next),
            '/' => after_closing(after, '/'),
            '\\' => split_letter(after).map_or("", |(delimiter, regex)| after_closing(regex, delimiter)),
            // Of the flags that follow, `w` reads like the command.
            's' | 'y' => split_letter(after).map_or("", |(delimiter, regex)| {
                after_closing(after_closing(regex, delimiter), delimiter)
                    .trim_start_matches(|flag: char| flag.is_ascii_alphanumeric() && flag != 'w')
            }),
            _ => after,
        };
    }
    found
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
