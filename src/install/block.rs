//! One marked block of ours in a text file of the user's. Removing it undoes adding it, byte for byte.

use std::ops::Range;

use super::formatting::{content_hash, has_hash, split_bom, substance, substance_hash};
use super::records::FileRecord;
use crate::text;

/// Harnesses cut instruction files at 24,000 or 32,768 bytes. Past this, the block goes first.
const READING_BUDGET: usize = 20_000;

/// How a file writes comments, and so our markers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comments {
    Html,
    Hash,
}

#[derive(Clone, Debug)]
pub(super) struct MarkedBlock {
    pub id: String,
    pub body: String,
}

/// Why a block cannot be changed without risk to the user's text.
#[derive(Debug, thiserror::Error)]
pub(super) enum BlockFault {
    #[error("line {line}: the agent-ops markers are damaged, doubled or unpaired")]
    DamagedMarkers { line: usize },
    #[error("line {line}: the agent-ops block was edited")]
    Edited { line: usize },
}

/// A line that holds a marker, without its line ending.
struct MarkerLine<'a> {
    offset: usize,
    text: &'a str,
}

impl Comments {
    fn marker(self, words: &str) -> String {
        match self {
            Self::Html => format!("<!-- agent-ops:{words} -->"),
            Self::Hash => format!("# agent-ops:{words}"),
        }
    }

    /// Markdown formatters set a comment apart by blank lines.
    fn enclose(self, MarkedBlock { id, body }: &MarkedBlock) -> String {
        let gap = if self == Self::Html { "\n\n" } else { "\n" };
        [&self.marker(&format!("start {id} v1")), body.trim_end(), &self.marker(&format!("end {id}"))].join(gap)
    }

    fn is_marker(self, line: &str) -> bool {
        let opening = if self == Self::Html { "<!--" } else { "#" };
        let comment = line.trim_start().strip_prefix(opening).unwrap_or_default().trim_start();
        comment.starts_with("agent-ops:start") || comment.starts_with("agent-ops:end")
    }

    /// Whether two marker lines start and end the same block.
    fn are_a_pair(self, opening: &str, closing: &str) -> bool {
        let mut words = opening.split_whitespace().skip(2);
        let id = words.next().unwrap_or_default();
        let version = words.next().filter(|word| word.starts_with('v')).unwrap_or("v1");
        substance(opening) == substance(&self.marker(&format!("start {id} {version}")))
            && substance(closing) == substance(&self.marker(&format!("end {id}")))
    }
}

/// The block's extent, from the first byte of its start marker to the last of its end marker.
fn find(text: &str, comments: Comments) -> Result<Option<Range<usize>>, BlockFault> {
    match &marker_lines(text, comments)[..] {
        [] => Ok(None),
        [opening, closing] if comments.are_a_pair(opening.text, closing.text) => {
            Ok(Some(opening.offset..closing.offset + closing.text.len()))
        }
        [first, ..] => Err(BlockFault::DamagedMarkers { line: text::line_of(text, first.offset) }),
    }
}

fn marker_lines(text: &str, comments: Comments) -> Vec<MarkerLine<'_>> {
    let mut markers = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if comments.is_marker(line) {
            markers.push(MarkerLine { offset, text: line.trim_end_matches(['\r', '\n']) });
        }
        offset += line.len();
    }
    markers
}

/// The user's part of a file.
pub(super) fn outside(text: &str, comments: Comments) -> String {
    let text = text::without_bom(text);
    match find(text, comments) {
        Ok(Some(block)) => format!("{}{}", &text[..block.start], &text[block.end..]),
        _ => text.to_owned(),
    }
}

/// The file with `wanted` as its block; `None` if nothing of the user's is left.
pub(super) fn reconcile(
    before: Option<&str>,
    comments: Comments,
    wanted: Option<&MarkedBlock>,
    record: &mut Option<FileRecord>,
) -> Result<Option<String>, BlockFault> {
    let (bom, text) = split_bom(before.unwrap_or_default());
    let found = find(text, comments)?;
    let existed = before.is_some() && found.is_none();
    let record = record.get_or_insert_with(|| FileRecord { existed, ..FileRecord::default() });
    let eol = text::line_ending(found.clone().map_or(text, |range| &text[range]));
    let block = wanted.map(|block| comments.enclose(block).replace('\n', eol));
    let wanted_hash = block.as_deref().map(substance_hash);

    let mut is_settled = found.is_none() && block.is_none();
    if let Some(range) = &found {
        let present = &text[range.clone()];
        let is_current = wanted_hash == Some(substance_hash(present));
        if !is_current && record.hash.as_ref().is_some_and(|hash| !was_written(present, hash)) {
            return Err(BlockFault::Edited { line: text::line_of(text, range.start) });
        }
        // One that is exactly as an earlier release wrote it is brought into today's layout.
        is_settled = is_current && record.hash != Some(content_hash(present));
    }
    record.hash = wanted_hash;
    if is_settled {
        return Ok(before.map(str::to_owned));
    }

    let after = match (found, block) {
        (Some(range), Some(block)) => format!("{}{block}{}", &text[..range.start], &text[range.end..]),
        (Some(range), None) => join_around_removal(&text[..range.start], &text[range.end..], eol),
        (None, Some(block)) => insert(text, &block, comments, eol),
        (None, None) => text.to_owned(),
    };
    Ok((record.existed || !after.is_empty() || !bom.is_empty()).then(|| format!("{bom}{after}")))
}

fn insert(text: &str, block: &str, comments: Comments, eol: &str) -> String {
    if text.is_empty() {
        format!("{block}{eol}")
    } else if text.len() > READING_BUDGET && comments == Comments::Html {
        match split_front_matter(text, eol) {
            Some((front_matter, rest)) => format!("{front_matter}{eol}{block}{eol}{rest}"),
            None => format!("{block}{eol}{eol}{text}"),
        }
    } else if text.ends_with('\n') {
        format!("{text}{eol}{block}{eol}")
    } else {
        // The missing final newline moves behind the block, where removal can see it.
        format!("{text}{eol}{eol}{block}")
    }
}

fn split_front_matter<'a>(text: &'a str, eol: &str) -> Option<(&'a str, &'a str)> {
    let (_, rest) = text.strip_prefix("---")?.split_once(&format!("\n---{eol}"))?;
    Some(text.split_at(text.len() - rest.len()))
}

/// Joins the text on both sides of a block, without the line breaks that [`insert`] put around it.
fn join_around_removal(above: &str, below: &str, eol: &str) -> String {
    if above.is_empty() {
        return without_prefix(without_prefix(below, eol), eol).to_owned();
    }
    if below.is_empty() {
        return above.strip_suffix(&eol.repeat(2)).unwrap_or(above).to_owned();
    }
    let above = above.strip_suffix(eol).filter(|rest| rest.ends_with('\n')).unwrap_or(above);
    format!("{above}{}", without_prefix(below, eol))
}

fn without_prefix<'a>(text: &'a str, prefix: &str) -> &'a str {
    text.strip_prefix(prefix).unwrap_or(text)
}

/// Earlier releases hashed the exact text of a block, and wrote it without the blank lines that a formatter adds.
fn was_written(block: &str, hash: &str) -> bool {
    let lines: Vec<_> = block.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    has_hash(block, hash) || has_hash(&lines.join("\n"), hash)
}

/// The file without the markers of an edited block, and without those lines of it that are in `our_body`.
/// `None` if the markers are damaged.
pub(super) fn leave_to_user(whole: &str, comments: Comments, our_body: &str) -> Option<String> {
    let (bom, text) = split_bom(whole);
    let range = find(text, comments).ok()??;
    let ours: Vec<_> = our_body.lines().map(substance).filter(|line| !line.is_empty()).collect();
    let lines = text[range.clone()].split_inclusive('\n');
    let theirs: String = lines.filter(|line| !comments.is_marker(line) && !ours.contains(&substance(line))).collect();
    let above = &text[..range.start];
    let below = &text[range.end..];
    Some(match theirs.trim_matches(['\r', '\n']) {
        "" => format!("{bom}{}", join_around_removal(above, below, text::line_ending(text))),
        theirs => format!("{bom}{above}{theirs}{below}"),
    })
}
