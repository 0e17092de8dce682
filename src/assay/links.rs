//! A note's inline links to Markdown files, which are all that a worker may follow.

use std::path::Path;

use once_cell::sync::Lazy;
use regex::Regex;

use super::Document;
use crate::fs::path;

/// Code comes first, so that a link inside it is consumed with it.
static CODE_OR_LINK: Lazy<Regex> = Lazy::new(|| {
    Regex::new(r#"(?ms)^ *```.*?(?:^ *```|\z)|^ *~~~.*?(?:^ *~~~|\z)|``[^\n]*?``|`[^`\n]*`|\[([^\]\n]*)\]\(<?([^)\n]*?)>?(?: +"[^"\n]*")?\)"#)
        .expect("built-in patterns compile")
});

/// The lines for those that lead to a file, and for those that are broken or leave the repository.
pub(super) fn of(root: &Path, note: &Document) -> (Vec<String>, Vec<String>) {
    let (mut found, mut broken) = (Vec::new(), Vec::new());
    let is_markdown = |file: &str| Path::new(file).extension().is_some_and(|kind| kind == "md");
    for groups in CODE_OR_LINK.captures_iter(note.body()).filter(|_| is_markdown(&note.path)) {
        let (Some(text), Some(target)) = (groups.get(1), groups.get(2)) else { continue };
        let file = target.as_str().split('#').next().unwrap_or_default();
        if !is_markdown(file) || file.split('/').next().is_some_and(|first| first.contains(':')) {
            continue;
        }
        let folder = root.join(&note.path).with_file_name("");
        let spellings = [file.into(), percent_encoding::percent_decode_str(file).decode_utf8_lossy()];
        let real = spellings
            .iter()
            .map(|file| path::real(&folder.join(&**file)))
            .find(|real| real.starts_with(root) && real.is_file());
        let link = format!("- [{}]({})", text.as_str(), target.as_str());
        let (list, entry) = match real {
            Some(real) => (&mut found, format!("{link} -> {}", path::shown(&real, root))),
            None => (&mut broken, link),
        };
        if !list.contains(&entry) {
            list.push(entry);
        }
    }
    (found, broken)
}
