//! Lives with a project's formatter: a change of layout is no edit, and a file that was formatted stays so.

use crate::text::{self, json};

/// A file's byte-order mark, which may be empty, and its text.
pub(super) fn split_bom(whole: &str) -> (&str, &str) {
    whole.split_at(whole.len() - text::without_bom(whole).len())
}

/// What is left of a text when all that a formatter may change is taken out.
pub(super) fn substance(text: &str) -> String {
    let text = text::without_bom(text);
    if text.trim_start().starts_with('{') {
        return json_substance(text);
    }
    // Code may lose the semicolon that ends a line. In prose, one only comes to stand there when lines are wrapped anew.
    let optional_ends: &[char] = if text.trim_start().starts_with("//") { &[';'] } else { &[] };
    let lines = text.lines().map(|line| without_bullet(line.trim()).trim_end_matches(optional_ends));
    lines.flat_map(str::split_whitespace).collect()
}

/// Blind only to line endings, which git may convert on checkout.
pub(super) fn content_hash(text: &str) -> String {
    text::sha256(text::without_bom(text).replace("\r\n", "\n"))
}

/// Never equal to a [`content_hash`], even of a text that has no layout.
pub(super) fn substance_hash(text: &str) -> String {
    text::sha256(format!("substance:{}", substance(text)))
}

/// Whether `hash` was recorded for this text, however it is laid out now. Earlier releases hashed the exact text.
pub(super) fn has_hash(text: &str, hash: &str) -> bool {
    hash == substance_hash(text) || hash == content_hash(text) || hash == text::sha256(text)
}

/// Markdown formatters disagree on the sign.
fn without_bullet(line: &str) -> &str {
    ["- ", "* ", "+ ", "-\t"].iter().find_map(|bullet| line.strip_prefix(bullet)).unwrap_or(line)
}

/// White space inside a string counts.
fn json_substance(text: &str) -> String {
    let mut kept = String::new();
    let mut is_quoted = false;
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        is_quoted ^= letter == '"';
        if is_quoted || !letter.is_whitespace() {
            kept.push(letter);
        }
        if letter == '\\' {
            kept.extend(letters.next());
        }
    }
    kept
}

/// Edited JSON, laid out afresh if the file is new or was laid out that way. Any other keeps its bytes.
pub(super) fn laid_out_like(before: Option<&str>, after: String, collapsible: &[Vec<String>]) -> String {
    let before = before.filter(|text| !text.is_empty()).unwrap_or("{}\n");
    if !is_formatted(before) || before == after {
        return after;
    }
    formatted_like(before, &after, collapsible).unwrap_or(after)
}

pub(super) fn is_formatted(text: &str) -> bool {
    formatted_like(text, text, &[]).is_some_and(|formatted| formatted == text)
}

/// With the indentation and the line ending of `model`.
fn formatted_like(model: &str, text: &str, collapsible: &[Vec<String>]) -> Option<String> {
    Some(json::laid_out(text, indent_unit(model), collapsible)?.replace('\n', text::line_ending(model)))
}

/// One level of a JSON text's indentation.
pub(super) fn indent_unit(text: &str) -> &str {
    let mut indents = text.lines().filter_map(|line| line.split_once('"')).map(|(indent, _)| indent);
    indents.find(|indent| !indent.is_empty() && indent.trim_matches([' ', '\t']).is_empty()).unwrap_or("  ")
}
