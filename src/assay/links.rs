//! A note's inline links to Markdown files, which are all that a worker may follow.

use std::path::{Path, PathBuf};

use once_cell::sync::Lazy;
use regex::Regex;

use super::document::Document;
use super::paths::is_markdown;
use crate::fs::path;

/// Code comes first, so that a link inside it is consumed with it.
static CODE_OR_LINK: Lazy<Regex> = Lazy::new(|| {
    Regex::new(r#"(?ms)^ *```.*?(?:^ *```|\z)|^ *~~~.*?(?:^ *~~~|\z)|``[^\n]*?``|`[^`\n]*`|\[([^\]\n]*)\]\(<?([^)\n]*?)>?(?: +"[^"\n]*")?\)"#)
        .expect("built-in patterns compile")
});

/// Each link once, as a line for the prompt.
#[derive(Default)]
pub(super) struct NoteLinks {
    pub working: Vec<String>,
    /// Also those that leave the repository.
    pub broken: Vec<String>,
}

impl NoteLinks {
    pub(super) fn of(root: &Path, note: &Document) -> Self {
        let mut links = Self::default();
        if !is_markdown(&note.path) {
            return links;
        }
        let folder = root.join(&note.path).with_file_name("");
        for groups in CODE_OR_LINK.captures_iter(note.body()) {
            let (Some(text), Some(target)) = (groups.get(1), groups.get(2)) else { continue };
            let Some(file) = local_markdown_file(target.as_str()) else { continue };
            let line = format!("- [{}]({})", text.as_str(), target.as_str());
            match resolve(root, &folder, file) {
                Some(real) => push_once(&mut links.working, format!("{line} -> {}", path::shown(&real, root))),
                None => push_once(&mut links.broken, line),
            }
        }
        links
    }
}

/// A link's target without its fragment, unless it is a URL or no Markdown.
fn local_markdown_file(target: &str) -> Option<&str> {
    let file = target.split('#').next()?;
    let has_scheme = file.split('/').next()?.contains(':');
    (is_markdown(file) && !has_scheme).then_some(file)
}

/// A name may be written as it is, or percent-encoded.
fn resolve(root: &Path, folder: &Path, file: &str) -> Option<PathBuf> {
    let decoded = percent_encoding::percent_decode_str(file).decode_utf8_lossy();
    let mut candidates = [file, &decoded].into_iter().map(|name| path::real(&folder.join(name)));
    candidates.find(|real| real.starts_with(root) && real.is_file())
}

fn push_once(lines: &mut Vec<String>, line: String) {
    if !lines.contains(&line) {
        lines.push(line);
    }
}
