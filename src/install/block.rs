//! One marked block of ours in a text file of the user's. Removing it undoes adding it, byte for byte.

use std::ops::Range;

use super::formatting::{content_hash, has_hash, substance, substance_hash};
use super::records::FileRecord;
use crate::text::{self, BOM};

/// Harnesses cut instruction files at 24,000 or 32,768 bytes. Past this, the block goes first.
const READING_BUDGET: usize = 20_000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Comments {
    Html,
    Hash,
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub id: String,
    pub body: String,
}

impl Comments {
    fn wrap(self, marker: &str) -> String {
        match self {
            Self::Html => format!("<!-- agent-ops:{marker} -->"),
            Self::Hash => format!("# agent-ops:{marker}"),
        }
    }

    /// Markdown formatters set a comment apart by blank lines.
    fn enclose(self, Block { id, body }: &Block) -> String {
        let gap = if matches!(self, Self::Html) { "\n\n" } else { "\n" };
        [&self.wrap(&format!("start {id} v1")), body.trim_end(), &self.wrap(&format!("end {id}"))].join(gap)
    }

    fn opens(self, line: &str) -> bool {
        let rest = line.trim_start().strip_prefix(if matches!(self, Self::Html) { "<!--" } else { "#" });
        rest.is_some_and(|rest| {
            ["agent-ops:start", "agent-ops:end"].iter().any(|marker| rest.trim_start().starts_with(marker))
        })
    }
}

/// The block's extent, from the first byte of its start marker to the last of its end marker.
fn find(text: &str, comments: Comments) -> Result<Option<Range<usize>>, String> {
    let (mut markers, mut at) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        if comments.opens(line) {
            markers.push((at, line.trim_end_matches(['\r', '\n'])));
        }
        at += line.len();
    }
    let Some(&(start, opening)) = markers.first() else { return Ok(None) };
    let mut words = opening.split_whitespace().skip(2);
    let (id, version) =
        (words.next().unwrap_or_default(), words.next().filter(|word| word.starts_with('v')).unwrap_or("v1"));
    match markers[1..] {
        [(end, closing)]
            if substance(opening) == substance(&comments.wrap(&format!("start {id} {version}")))
                && substance(closing) == substance(&comments.wrap(&format!("end {id}"))) =>
        {
            Ok(Some(start..end + closing.len()))
        }
        _ => {
            Err(format!("line {}: the agent-ops markers are damaged, doubled or unpaired", text::line_of(text, start)))
        }
    }
}

/// The user's part of a file.
pub(super) fn outside(text: &str, comments: Comments) -> String {
    let text = text::without_bom(text);
    find(text, comments)
        .ok()
        .flatten()
        .map_or_else(|| text.to_owned(), |block| format!("{}{}", &text[..block.start], &text[block.end..]))
}

/// The file with `wanted` as its block; `None` if nothing of the user's is left.
pub(super) fn reconcile(
    before: Option<&str>,
    comments: Comments,
    wanted: Option<&Block>,
    record: &mut Option<FileRecord>,
) -> Result<Option<String>, String> {
    let whole = before.unwrap_or_default();
    let (bom, text) = split_bom(whole);
    let found = find(text, comments)?;
    let record = record
        .get_or_insert_with(|| FileRecord { existed: before.is_some() && found.is_none(), ..FileRecord::default() });
    let eol = text::line_ending(found.clone().map_or(text, |range| &text[range]));
    let block = wanted.map(|block| comments.enclose(block).replace('\n', eol));
    let written = std::mem::replace(&mut record.hash, block.as_deref().map(substance_hash));
    if let Some(range) = found.clone() {
        let present = &text[range.clone()];
        let is_current = record.hash == Some(substance_hash(present));
        // One that is exactly as an earlier release wrote it is brought into today's layout.
        if is_current && written != Some(content_hash(present)) {
            return Ok(before.map(str::to_owned));
        }
        if let Some(written) = written.filter(|hash| !is_current && !was_written(present, hash)) {
            record.hash = Some(written);
            return Err(format!("line {}: the agent-ops block was edited", text::line_of(text, range.start)));
        }
    }
    let after = match (found, block) {
        (None, None) => return Ok(before.map(str::to_owned)),
        (Some(range), Some(block)) => format!("{}{block}{}", &text[..range.start], &text[range.end..]),
        (Some(range), None) => without(&text[..range.start], &text[range.end..], eol),
        (None, Some(block)) if text.is_empty() => block + eol,
        (None, Some(block)) if text.len() > READING_BUDGET && matches!(comments, Comments::Html) => {
            let front_matter = text
                .strip_prefix("---")
                .and_then(|rest| rest.find(&format!("\n---{eol}")))
                .map(|at| at + "---\n---".len() + eol.len());
            match front_matter.map(|end| text.split_at(end)) {
                Some((front, rest)) => format!("{front}{eol}{block}{eol}{rest}"),
                None => format!("{block}{eol}{eol}{text}"),
            }
        }
        (None, Some(block)) if text.ends_with('\n') => format!("{text}{eol}{block}{eol}"),
        // The missing final newline moves behind the block, where removal can see it.
        (None, Some(block)) => format!("{text}{eol}{eol}{block}"),
    };
    Ok((record.existed || !after.is_empty() || !bom.is_empty()).then(|| format!("{bom}{after}")))
}

fn split_bom(whole: &str) -> (&str, &str) {
    whole.split_at(if whole.starts_with(BOM) { BOM.len() } else { 0 })
}

/// Earlier releases hashed the exact text of a block, and wrote it without the blank lines that a formatter adds.
fn was_written(block: &str, hash: &str) -> bool {
    let lines: Vec<_> = block.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    has_hash(block, hash) || has_hash(&lines.join("\n"), hash)
}

/// The file without the markers of an edited block and those lines of it that are `ours`; `None` if the markers are damaged.
pub(super) fn leave_to_user(whole: &str, comments: Comments, ours: &[&str]) -> Option<String> {
    let (bom, text) = split_bom(whole);
    let range = find(text, comments).ok()??;
    let ours: Vec<_> = ours.iter().map(|line| substance(line)).filter(|line| !line.is_empty()).collect();
    let lines = text[range.clone()].split_inclusive('\n');
    let theirs: String = lines.filter(|line| !comments.opens(line) && !ours.contains(&substance(line))).collect();
    let (above, below) = (&text[..range.start], &text[range.end..]);
    Some(match theirs.trim_matches(['\r', '\n']) {
        "" => format!("{bom}{}", without(above, below, text::line_ending(text))),
        theirs => format!("{bom}{above}{theirs}{below}"),
    })
}

fn without(above: &str, below: &str, eol: &str) -> String {
    let strip_start = |text: &'_ str| text.strip_prefix(eol).unwrap_or(text).to_owned();
    if above.is_empty() {
        return strip_start(&strip_start(below));
    }
    if below.is_empty() {
        return above.strip_suffix(&eol.repeat(2)).unwrap_or(above).to_owned();
    }
    above.strip_suffix(eol).filter(|rest| rest.ends_with('\n')).unwrap_or(above).to_owned() + &strip_start(below)
}
