//! Lays a recap's page out: on one screen, or whole as Markdown.

use unicode_width::UnicodeWidthStr;

use super::board;
use super::recap_lines::{Item, Page, Section};
use crate::text::markdown::code_span;
use crate::text::{self, secrets};

const SCREEN_ROWS: usize = 40;
const MAX_ITEMS_OF_A_SECTION: usize = 10;

/// Each section gets as many items as let the whole fit, and at least one.
pub(super) fn screen(page: &Page, width: usize) -> String {
    let width = width.max(40);
    let mut layouts = (2..=MAX_ITEMS_OF_A_SECTION).rev().map(|limit| screen_with(page, limit, width));
    layouts.find(|text| rows(text, width) <= SCREEN_ROWS).unwrap_or_else(|| screen_with(page, 1, width))
}

fn rows(text: &str, width: usize) -> usize {
    text.lines().map(|line| line.width().div_ceil(width).max(1)).sum()
}

fn screen_with(page: &Page, limit: usize, width: usize) -> String {
    let mut lines = vec![page.title.clone()];
    for Section { heading, is_urgent, items } in &page.sections {
        let shown = if *is_urgent { 2 * limit } else { limit };
        lines.push(format!("\n{heading}:"));
        lines.extend(items.iter().take(shown).flat_map(|item| item_lines(item, width)));
        if items.len() > shown {
            lines.push(format!("  … and {} more, which --markdown lists", items.len() - shown));
        }
    }
    lines.extend(page.remarks.iter().map(|remark| format!("\n{remark}")));
    lines.join("\n")
}

/// A command is never cut.
fn item_lines(item: &Item, width: usize) -> Vec<String> {
    let mut lines = vec![board::cut(&format!("  {}: {}", item.label, safe_line(&item.text)), 2 * width)];
    lines.extend(item.detail.iter().map(|detail| board::cut(&format!("    | {}", safe_line(detail)), width)));
    lines.extend(item.command.iter().map(|command| format!("    $ {}", secrets::redact(command))));
    lines
}

pub(super) fn markdown(page: &Page) -> String {
    let mut text = format!("# {}\n", page.title);
    for Section { heading, items, .. } in &page.sections {
        text += &format!("\n## {heading}\n\n");
        text.extend(items.iter().map(item_in_markdown));
    }
    text.extend(page.remarks.iter().map(|remark| format!("\n{remark}\n")));
    text
}

fn item_in_markdown(item: &Item) -> String {
    let mut text = format!("- {}: {}", item.label, code_span(&safe_line(&item.text)));
    text.extend(item.detail.iter().map(|detail| format!("\\\n  {}", code_span(&safe_line(detail)))));
    if let Some(command) = &item.command {
        // Unlike a fence, nothing in an indented block can end it.
        text += "\n";
        text.extend(text::printable(&secrets::redact(command)).lines().map(|line| format!("\n      {line}")));
    }
    text + "\n"
}

/// Without secrets, and unable to pass for a line of ours.
fn safe_line(words: &str) -> String {
    text::printable(&text::one_line(&secrets::redact(words))).into_owned()
}
