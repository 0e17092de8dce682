//! What well-known programs print, where a later command may take it as a path or as code.

use std::path::Path;

use base64::Engine;

use super::state::Walker;
use crate::git::Repo;
use crate::shell::word::{STORED_VERSION, UNKNOWN, WORKING_DIFF, is_known};
use crate::shell::{Call, Word};
use crate::text::wildcard;

impl Walker<'_> {
    /// `source` is the program's input, or the files that it read.
    pub(super) fn known_output(&self, call: &Call, source: &Word) -> Option<Word> {
        match (call.program.as_str(), call.operand(0)) {
            ("mktemp", template) => Some(temporary_path(call, template)),
            ("which", Some(name)) => Some(program_path(name)),
            ("command", Some(name)) if call.is_inert() => Some(program_path(name)),
            ("basename", Some(path)) => Some(path.with_text(path.file_name())),
            ("dirname", Some(path)) if is_known(&path.text) => Some(path.with_text(parent(&path.text))),
            ("realpath" | "readlink", Some(path)) => Some(path.resolved(&self.dir()).tidied()),
            ("ls", None) => Some(Word::pattern("*")),
            ("ls", Some(_)) if call.has("-d") || call.operand_words().all(|word| word.glob) => {
                Some(lines(call.operand_words().cloned()))
            }
            ("git", _) => self.git_output(call),
            ("grep" | "egrep" | "rg" | "ag", _) if lists_files(call) => Some(matching_files(call)),
            ("grep" | "egrep" | "rg", Some(pattern)) if source.glob && !call.has("-v") => {
                Some(narrowed(source, &pattern.text))
            }
            ("base64", _) if call.has_one_of("-d -D --decode") => decoded(source),
            ("rev", None) => Some(Word::literal(source.text.trim_end().chars().rev().collect::<String>())),
            _ => None,
        }
    }

    fn git_output(&self, call: &Call) -> Option<Word> {
        match call.operand_texts().collect::<Vec<_>>().as_slice() {
            ["rev-parse", ..] => self.repository_path(call),
            ["show", object] if object.contains(':') => Some(Word::literal(STORED_VERSION)),
            ["diff", ..] if call.has("--name-only") => Some(Word::pattern("**/*")),
            ["diff", rest @ ..] if rest.iter().all(|word| matches!(*word, "HEAD" | ".") || word.contains('/')) => {
                Some(Word::literal(WORKING_DIFF))
            }
            ["ls-files", ..] if call.has_one_of("-i --ignored -d --deleted") => None,
            ["ls-files"] => Some(Word::pattern("**/*")),
            ["ls-files", pathspecs @ ..] => Some(lines(pathspecs.iter().copied().map(files_beneath))),
            ["grep", ..] if lists_files(call) => Some(matching_files(call)),
            _ => None,
        }
    }

    /// The path that `git rev-parse` is asked for.
    fn repository_path(&self, call: &Call) -> Option<Word> {
        let repo = Repo::discover(Path::new(&self.dir().text))?;
        let path = if call.has("--git-path") {
            let inside = Path::new(&call.operand(1)?.text);
            let is_shared = ["hooks", "config", "info"].iter().any(|name| inside.starts_with(name));
            if is_shared { repo.common_dir.join(inside) } else { repo.git_dir.join(inside) }
        } else if call.has("--show-toplevel") {
            repo.checkout
        } else if call.has("--git-dir") {
            repo.git_dir
        } else if call.has("--git-common-dir") {
            repo.common_dir
        } else {
            return None;
        };
        Some(Word::of_path(&path))
    }
}

fn temporary_path(call: &Call, template: Option<&Word>) -> Word {
    if let Some(dir) = call.values(["-p", "--tmpdir"]).next() {
        return Word::literal(format!("{}/tmp.XXXXXX", dir.text));
    }
    match template {
        Some(template) if !call.has_one_of("-t --tmpdir") => Word::literal(&template.text),
        _ => Word::literal("/tmp/tmp.XXXXXX"),
    }
}

fn program_path(name: &Word) -> Word {
    Word::literal(format!("/usr/bin/{}", name.text))
}

fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        None => ".",
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
    }
}

fn files_beneath(pathspec: &str) -> Word {
    Word::pattern(if wildcard::is_pattern(pathspec) { format!("**/{pathspec}") } else { format!("{pathspec}/**/*") })
}

fn lists_files(search: &Call) -> bool {
    search.has_one_of("-l -L --files-with-matches --files")
}

/// Some unknown file below each root of a search.
fn matching_files(search: &Call) -> Word {
    let before_roots = usize::from(search.program == "git") + usize::from(!search.has("-e"));
    let mut roots: Vec<Word> = search.operand_words().skip(before_roots).cloned().collect();
    if roots.is_empty() {
        roots.push(Word::here());
    }
    lines(roots.iter().map(|root| root.with_text(format!("{}/{UNKNOWN}", root.text.trim_end_matches('/')))))
}

fn decoded(base64: &Word) -> Option<Word> {
    let compact: String = base64.text.split_ascii_whitespace().collect();
    let bytes = base64::engine::general_purpose::STANDARD.decode(compact).ok()?;
    Some(Word::literal(String::from_utf8_lossy(&bytes)))
}

fn lines(words: impl Iterator<Item = Word>) -> Word {
    Word::join(&words.collect::<Vec<_>>(), "\n")
}

/// Narrows a listing of paths by a simple `grep`, so that `find . | grep pyc` is not all of `.`.
fn narrowed(listing: &Word, pattern: &str) -> Word {
    let needle = pattern.trim_end_matches('$').replace("\\.", ".");
    if needle.contains(['^', '|', '(', '\\', '/']) || wildcard::is_pattern(&needle) {
        return listing.transformed();
    }
    let end = if pattern.ends_with('$') { "" } else { "*" };
    let mut narrowed = String::new();
    for line in listing.text.lines() {
        narrowed.push_str(line);
        if line.ends_with("/*") || line == "*" {
            narrowed.extend([&needle, end]);
        }
        narrowed.push('\n');
    }
    Word::pattern(narrowed)
}
