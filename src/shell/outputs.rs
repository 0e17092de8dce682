//! What well-known programs print, where a later command may take it as a path or as code.

use std::path::Path;

use base64::Engine;

use super::Call;
use super::walk::Walker;
use super::word::{STORED_VERSION, UNKNOWN, WORKING_DIFF, Word, is_known};
use crate::fs::path;
use crate::git::Repo;
use crate::text::wildcard;

impl Walker<'_> {
    /// `source` is the program's input, or the files that it read.
    pub(super) fn known_output(&self, call: &Call, source: &Word) -> Option<Word> {
        let operands: Vec<&Word> = call.operands.iter().map(|operand| &operand.word).collect();
        let first = operands.first().copied();
        match (call.program.as_str(), first.map(|word| word.text.as_str())) {
            ("mktemp", _) => {
                let named = call.values(["-p", "--tmpdir"]).next().map(|dir| format!("{}/tmp.XXXXXX", dir.text));
                let template = first.filter(|_| !call.has("-t") && !call.has("--tmpdir")).map(|word| word.text.clone());
                Some(Word::literal(named.or(template).unwrap_or_else(|| "/tmp/tmp.XXXXXX".into())))
            }
            ("which", Some(name)) => Some(Word::literal(format!("/usr/bin/{name}"))),
            ("command", Some(name)) if call.is_inert() => Some(Word::literal(format!("/usr/bin/{name}"))),
            ("basename", Some(_)) => first.map(|word| word.with_text(word.file_name())),
            ("dirname", Some(text)) if is_known(text) => {
                let parent = text.trim_end_matches('/').rsplit_once('/').map_or(".", |(parent, _)| parent);
                first.map(|word| word.with_text(if parent.is_empty() { "/" } else { parent }))
            }
            ("realpath" | "readlink", Some(_)) => first.map(|word| tidy(&word.resolved(&self.dir()))),
            ("ls", None) => Some(Word::pattern("*")),
            ("ls", Some(_)) if call.has("-d") || operands.iter().all(|word| word.glob) => {
                Some(lines(operands.into_iter().cloned()))
            }
            ("git", Some("rev-parse")) => {
                let repo = Repo::discover(Path::new(&self.dir().text))?;
                if call.has("--git-path") {
                    let inside = &operands.get(1)?.text;
                    let is_shared = ["hooks", "config", "info"].iter().any(|name| Path::new(inside).starts_with(name));
                    let dir = if is_shared { repo.common_dir } else { repo.git_dir };
                    return Some(Word::literal(dir.join(inside).to_string_lossy()));
                }
                let known = [
                    ("--show-toplevel", repo.checkout),
                    ("--git-dir", repo.git_dir),
                    ("--git-common-dir", repo.common_dir),
                ];
                known
                    .into_iter()
                    .find(|(flag, _)| call.has(flag))
                    .map(|(_, path)| Word::literal(path.to_string_lossy()))
            }
            ("git", Some("show")) if operands.len() == 2 && operands[1].text.contains(':') => {
                Some(Word::literal(STORED_VERSION))
            }
            ("git", Some("diff")) if call.has("--name-only") => Some(Word::pattern("**/*")),
            ("git", Some("diff"))
                if operands[1..]
                    .iter()
                    .all(|word| word.text == "HEAD" || word.text.contains('/') || word.text == ".") =>
            {
                Some(Word::literal(WORKING_DIFF))
            }
            ("git", Some("ls-files")) if !["-i", "--ignored", "-d", "--deleted"].iter().any(|flag| call.has(flag)) => {
                let beneath = |word: &&Word| {
                    Word::pattern(if wildcard::is_pattern(&word.text) {
                        format!("**/{}", word.text)
                    } else {
                        format!("{}/**/*", word.text)
                    })
                };
                Some(if operands.len() == 1 { Word::pattern("**/*") } else { lines(operands[1..].iter().map(beneath)) })
            }
            ("grep" | "egrep" | "rg" | "ag" | "git", _) if lists_matching_files(call) => {
                let skipped = usize::from(call.program == "git") + usize::from(!call.has("-e"));
                let here = Word::literal(".");
                let roots =
                    operands.get(skipped..).filter(|roots| !roots.is_empty()).map_or(vec![&here], <[_]>::to_vec);
                Some(lines(
                    roots.iter().map(|root| root.with_text(format!("{}/{UNKNOWN}", root.text.trim_end_matches('/')))),
                ))
            }
            ("grep" | "egrep" | "rg", Some(pattern)) if source.glob && !call.has("-v") => {
                Some(narrowed(source, pattern))
            }
            ("base64", _) if call.has("-d") || call.has("-D") || call.has("--decode") => {
                let compact: String = source.text.split_ascii_whitespace().collect();
                let bytes = base64::engine::general_purpose::STANDARD.decode(compact).ok()?;
                Some(Word::literal(String::from_utf8_lossy(&bytes)))
            }
            ("rev", None) => Some(Word::literal(source.text.trim_end().chars().rev().collect::<String>())),
            _ => None,
        }
    }
}

fn lists_matching_files(call: &Call) -> bool {
    let searches = call.program != "git" || call.operands.first().is_some_and(|first| first.word.text == "grep");
    searches && ["-l", "-L", "--files-with-matches", "--files"].iter().any(|flag| call.has(flag))
}

fn lines(words: impl Iterator<Item = Word>) -> Word {
    Word::join(&words.collect::<Vec<_>>(), "\n")
}

/// An absolute path without `.` and `..`, as `cd` and `realpath` give it.
pub(super) fn tidy(word: &Word) -> Word {
    if is_known(&word.text) {
        word.with_text(path::normalise(Path::new(&word.text)).to_string_lossy())
    } else {
        word.clone()
    }
}

/// Narrows a listing of paths by a simple `grep`, so that `find . | grep pyc` is not all of `.`.
fn narrowed(listing: &Word, pattern: &str) -> Word {
    let needle = pattern.trim_end_matches('$').replace("\\.", ".");
    if needle.contains(['^', '|', '(', '\\', '/']) || wildcard::is_pattern(&needle) {
        return listing.transformed();
    }
    let end = if pattern.ends_with('$') { "" } else { "*" };
    let narrow = |line: &str| {
        if line.ends_with("/*") || line == "*" { format!("{line}{needle}{end}\n") } else { format!("{line}\n") }
    };
    Word::pattern(listing.text.lines().map(narrow).collect::<String>())
}
