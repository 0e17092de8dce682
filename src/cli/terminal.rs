//! Answers go to stdout, narration and questions to stderr. Control characters never go out raw.

use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use unicode_width::UnicodeWidthStr;

use crate::error::{Code, Error, Result, bail};
use crate::text;

/// A closed pipe is the reader's choice, and no error.
fn write(mut stream: impl Write, message: &str) {
    if !message.is_empty() {
        let _ = writeln!(stream, "{}", text::printable(message.trim_end_matches('\n')));
    }
}

pub(super) fn answer(message: &str) {
    write(io::stdout(), message);
}

/// JSON has escapes of its own for what must not go out raw.
pub(super) fn answer_json(json: &str) {
    let json = json.trim_end_matches('\n');
    // The first test is much the faster, and settles nearly every answer.
    let is_plain = (json.is_ascii() && !json.contains('\x7f')) || !json.contains(text::is_unprintable);
    let _ = if is_plain {
        writeln!(io::stdout(), "{json}")
    } else {
        writeln!(io::stdout(), "{}", escape_unprintable(json))
    };
}

fn escape_unprintable(json: &str) -> String {
    let mut escaped = String::new();
    for letter in json.chars() {
        if text::is_unprintable(letter) {
            escaped += &format!("\\u{:04x}", u32::from(letter));
        } else {
            escaped.push(letter);
        }
    }
    escaped
}

pub(super) fn narrate(message: &str) {
    write(io::stderr(), message);
}

/// Shows a plan, with its diff coloured where the terminal allows.
pub(super) fn show_plan(plan: &str) {
    let mut stdout = anstream::stdout();
    for line in text::printable(plan).lines() {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => Style::new().bold(),
            [b'+', ..] => AnsiColor::Green.on_default(),
            [b'-', ..] => AnsiColor::Red.on_default(),
            [b'@', ..] => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        let _ = writeln!(stdout, "{style}{line}{style:#}");
    }
}

/// Whether answers go to a terminal.
pub(super) fn is_watched() -> bool {
    io::stdout().is_terminal()
}

/// False once the pipe that answers go to has been closed.
pub(super) fn has_reader() -> bool {
    let stdout = io::stdout();
    let mut asked = [PollFd::new(&stdout, PollFlags::OUT)];
    let _ = poll(&mut asked, Some(&Timespec::default()));
    !asked[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

pub(super) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Returns only on a yes. Without a terminal nothing prompts.
pub(super) fn confirm(question: &str) -> Result<()> {
    if !can_ask() {
        bail!(
            ConfirmationRequired,
            "There is no terminal to ask on, so nothing was changed. Run it again with `--yes`."
        );
    }
    match reply_to(&format!("{question} [y/N]")).as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(declined()),
    }
}

/// In lower case. It is empty if nothing can be read.
pub(super) fn reply_to(question: &str) -> String {
    let _ = write!(io::stderr(), "{question} ");
    let mut reply = String::new();
    let _ = io::stdin().read_line(&mut reply);
    reply.trim().to_lowercase()
}

pub(super) fn declined() -> Error {
    Code::Declined.error("Nothing was changed.")
}

/// Left-aligned columns.
pub(super) fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    rows.iter().map(|row| table_line(row, &widths)).collect()
}

fn table_line(row: &[String], widths: &[usize]) -> String {
    let cells: Vec<_> =
        row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width()))).collect();
    format!("{}\n", cells.join("  ").trim_end())
}

/// A heading with an item on each line, or nothing.
pub(super) fn section(heading: &str, items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("\n{heading}\n  {}\n", items.join("\n  ")) }
}

/// Someone's text, on one short line.
pub(super) fn cell(text: &str) -> String {
    text::printable(&text::clip(text, 60)).replace(['\n', '\t'], " ")
}

pub(super) fn ago(seconds: i64) -> String {
    match seconds.max(0) {
        ..60 => "just now".into(),
        seconds @ ..3600 => format!("{}m ago", seconds / 60),
        seconds @ ..86_400 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}
