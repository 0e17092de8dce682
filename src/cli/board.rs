//! Rows that are redrawn in place on a terminal. Elsewhere, each row is printed when it changes.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

use unicode_width::UnicodeWidthChar;

use super::terminal;
use crate::{env, text};

#[derive(Default)]
pub(super) struct Board {
    shown: Mutex<Vec<String>>,
}

/// The columns and rows of a terminal that can redraw.
fn screen() -> Option<(usize, usize)> {
    let usable = io::stderr().is_terminal() && env::var("TERM").as_deref() != Some("dumb");
    let size = rustix::termios::tcgetwinsize(io::stderr()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
    usable.then(|| size.map_or((80, 24), |size| (size.ws_col.into(), size.ws_row.into())))
}

pub(super) fn is_live() -> bool {
    screen().is_some()
}

pub(super) fn width() -> Option<usize> {
    screen().map(|(columns, _)| columns)
}

impl Board {
    pub(super) fn show<const N: usize>(&self, rows: &[[String; N]]) {
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((width, height)) = screen() else {
            let lines: Vec<_> = rows.iter().map(|row| row.join("  ").trim_end().to_owned()).collect();
            lines
                .iter()
                .filter(|line| !shown.is_empty() && !shown.contains(line))
                .for_each(|line| terminal::narrate(line));
            *shown = lines;
            return;
        };
        // A line that wraps or scrolls away could not be drawn over.
        let table = terminal::table(rows);
        let mut lines: Vec<_> = table.lines().map(|line| cut(&text::printable(line), width - 1)).collect();
        if lines.len() >= height {
            let hidden = lines.split_off(height.saturating_sub(2)).len();
            lines.push(cut(&format!("… {hidden} more lines"), width - 1));
        }
        let back = if shown.is_empty() { String::new() } else { format!("\x1b[{}F\x1b[J", shown.len()) };
        if lines != *shown {
            let _ = write!(io::stderr(), "{}", lines.iter().fold(back, |all, line| all + line + "\n"));
        }
        *shown = lines;
    }

    /// Long lines go on in the next, because they may be commands to copy.
    pub(super) fn show_text(&self, text: &str) {
        let columns = width().unwrap_or(usize::MAX) - 1;
        let text = text::printable(text);
        let rows: Vec<_> = text.lines().flat_map(|line| wrapped(line, columns)).map(|part| [part.to_owned()]).collect();
        self.show(&rows);
    }

    pub(super) fn clear(&self) {
        self.show::<0>(&[]);
    }
}

/// How many bytes of a line fit into `columns`.
fn fitting(line: &str, columns: usize) -> usize {
    let mut used = 0;
    for (at, letter) in line.char_indices() {
        used += letter.width().unwrap_or(8);
        if used > columns {
            return at;
        }
    }
    line.len()
}

/// A line in as many parts as it needs, and at least one.
pub(super) fn wrapped(mut line: &str, columns: usize) -> Vec<&str> {
    /// Any letter fits into this many columns.
    const NARROWEST: usize = 9;
    let mut parts = Vec::new();
    loop {
        let (part, rest) = line.split_at(fitting(line, columns.max(NARROWEST)));
        parts.push(part);
        if rest.is_empty() {
            return parts;
        }
        line = rest;
    }
}

pub(super) fn cut(line: &str, columns: usize) -> String {
    if fitting(line, columns) == line.len() {
        return line.to_owned();
    }
    format!("{}…", &line[..fitting(line, columns.saturating_sub(1))])
}
