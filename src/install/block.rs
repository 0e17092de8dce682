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

/// How the block in a file compares with the one that is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BlockState {
    Absent,
    Current,
    /// It says what is wanted, but is exactly as an earlier release laid it out.
    OldLayout,
    /// It is not what is wanted, and no record says that someone changed it.
    Outdated,
    /// It is neither what is wanted nor what we wrote.
    Edited,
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
    let present = found.clone().map(|range| &text[range]);
    let eol = text::line_ending(present.unwrap_or(text));
    let block = wanted.map(|block| comments.enclose(block).replace('\n', eol));
    let wanted_hash = block.as_deref().map(substance_hash);
    let recorded_hash = record.as_ref().and_then(|record| record.hash.as_deref());
    let existed = record.as_ref().map_or(before.is_some() && found.is_none(), |record| record.existed);

    let after = match classify(present, wanted_hash.as_deref(), recorded_hash) {
        BlockState::Edited => {
            let start = found.unwrap_or_default().start;
            return Err(BlockFault::Edited { line: text::line_of(text, start) });
        }
        BlockState::Current => before.map(str::to_owned),
        BlockState::Absent if block.is_none() => before.map(str::to_owned),
        BlockState::Absent | BlockState::OldLayout | BlockState::Outdated => {
            let whole = format!("{bom}{}", splice(text, found, block.as_deref(), comments, eol));
            (existed || !whole.is_empty()).then_some(whole)
        }
    };

    let record = record.get_or_insert_with(|| FileRecord { existed, ..FileRecord::default() });
    record.hash = wanted_hash;
    Ok(after)
}

fn classify(present: Option<&str>, wanted_hash: Option<&str>, recorded_hash: Option<&str>) -> BlockState {
    let Some(present) = present else { return BlockState::Absent };
    let says_what_is_wanted = wanted_hash.is_some_and(|hash| hash == substance_hash(present));
    match recorded_hash {
        Some(hash) if says_what_is_wanted && hash == content_hash(present) => BlockState::OldLayout,
        _ if says_what_is_wanted => BlockState::Current,
        Some(hash) if !was_written(present, hash) => BlockState::Edited,
        _ => BlockState::Outdated,
    }
}

/// Puts `block` in place of the one that was `found`. Either may be missing.
fn splice(text: &str, found: Option<Range<usize>>, block: Option<&str>, comments: Comments, eol: &str) -> String {
    match (found, block) {
        (Some(range), Some(block)) => format!("{}{block}{}", &text[..range.start], &text[range.end..]),
        (Some(range), None) => join_around_removal(&text[..range.start], &text[range.end..], eol),
        (None, Some(block)) => insert(text, block, comments, eol),
        (None, None) => text.to_owned(),
    }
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
