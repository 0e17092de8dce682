//! Puts someone's text into Markdown as code, behind a fence that nothing in it can end.

pub(crate) fn code_span(line: &str) -> String {
    let longest_run = longest_run_of_backticks(line);
    let fence = "`".repeat(longest_run + 1);
    let pad = if longest_run > 0 || line.is_empty() { " " } else { "" };
    format!("{fence}{pad}{line}{pad}{fence}")
}

/// It must start a line.
pub(crate) fn code_block(language: &str, lines: &str) -> String {
    let fence = "`".repeat(longest_run_of_backticks(lines).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", lines.trim_end())
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
