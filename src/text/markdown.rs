//! Puts someone's text into Markdown.

/// A span of code that nothing in `line` can end. No mention, link, image or tag comes of it.
pub(crate) fn code_span(line: &str) -> String {
    let longest_run = line.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let pad = if longest_run > 0 || line.is_empty() { " " } else { "" };
    format!("{fence}{pad}{line}{pad}{fence}")
}
