//! Reads a worker's output. The first fault fails the job: structure, then each block's marker, then coverage.

use std::collections::HashMap;
use std::str::Lines;

use once_cell::sync::Lazy;
use regex::Regex;

use crate::model::{PairOutcome, ResultKind};
use crate::text;

/// A line that could be taken for a result.
static STRAY: Lazy<Regex> = Lazy::new(|| {
    let signs = [
        r"^(?i:##\s*(?:result|verdict|outcome)\b)",
        r"^(?i:verdict:|(?:[-*]\s*)?outcome:|(?:\*\*)?revised\s+(?:result|verdict|outcome))",
        r"^(?:\*\*)?[A-Z]{2,}(?:\*\*)?$",
        r"(?i:\bflagging\s+as\s+\w)",
    ];
    Regex::new(&signs.join("|")).expect("built-in patterns compile")
});

const START: &str = "=== PAIR REVIEW START: ";
const END: &str = "=== PAIR REVIEW END: ";
const SEPARATOR: &str = " :: ";

/// How a prompt and its answer name a pair.
pub(super) fn label(note_path: &str, criterion_path: &str) -> String {
    format!("{note_path}{SEPARATOR}{criterion_path}")
}

/// A pair that the output must answer for.
pub(super) struct ExpectedPair {
    pub label: String,
    pub kind: ResultKind,
}

/// A worker's answer for one pair.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct ResultBlock {
    /// Absent for a report.
    pub outcome: Option<PairOutcome>,
    /// Trimmed, with a blank line and the marker at its end.
    pub text: String,
}

/// Returns a block for each of `pairs` in their order, or the reason to fail.
pub(super) fn parse(output: &[u8], pairs: &[ExpectedPair]) -> Result<Vec<ResultBlock>, String> {
    let output = str::from_utf8(output)
        .map_err(|fault| format!("job output is not valid UTF-8, from byte {}", fault.valid_up_to()))?;
    let output = text::without_bom(output).replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n");

    let mut results = HashMap::new();
    for RawBlock { pair, lines } in split(&output, pairs)? {
        let result = read(&lines, pair.kind).map_err(|fault| format!("{fault} (pair {})", pair.label))?;
        results.insert(pair.label.as_str(), result);
    }
    let labels = pairs.iter().map(|pair| pair.label.as_str());
    let mut missing: Vec<_> = labels.clone().filter(|label| !results.contains_key(label)).collect();
    if !missing.is_empty() {
        missing.sort_by_key(|label| label.split_once(SEPARATOR));
        return Err(format!("missing pairs: {}", missing.join(", ")));
    }
    Ok(labels.filter_map(|label| results.remove(label)).collect())
}

/// The lines between a pair's two sentinels.
struct RawBlock<'a> {
    pair: &'a ExpectedPair,
    lines: Vec<&'a str>,
}

/// In the order of the output. Text between blocks is ignored.
fn split<'a>(output: &'a str, pairs: &'a [ExpectedPair]) -> Result<Vec<RawBlock<'a>>, String> {
    let mut blocks: Vec<RawBlock<'_>> = Vec::new();
    let mut lines = output.lines();
    while let Some(line) = lines.next() {
        if let Some(label) = sentinel(line, END) {
            return Err(format!("pair review end without start: {label}"));
        }
        let Some(label) = sentinel(line, START) else { continue };
        let Some(pair) = pairs.iter().find(|pair| pair.label == label) else {
            return Err(format!("unexpected pair in review output: {label}"));
        };
        if blocks.iter().any(|block| block.pair.label == label) {
            return Err(format!("duplicate pair in review output: {label}"));
        }
        blocks.push(RawBlock { pair, lines: take_until_end(&mut lines, label)? });
    }
    Ok(blocks)
}

fn take_until_end<'a>(lines: &mut Lines<'a>, label: &str) -> Result<Vec<&'a str>, String> {
    let mut body = Vec::new();
    for line in lines {
        if sentinel(line, START).is_some() {
            return Err(format!("nested pair review start before closing {label}"));
        }
        match sentinel(line, END) {
            None => body.push(line),
            Some(other) if other != label => {
                return Err(format!("pair review end mismatch: expected {label}, found {other}"));
            }
            Some(_) if are_blank(&body) => return Err(format!("empty review body for pair: {label}")),
            Some(_) => return Ok(body),
        }
    }
    Err(format!("unterminated pair review block: {label}"))
}

/// The label in a line, if that is a sentinel which begins so.
fn sentinel<'l>(line: &'l str, beginning: &str) -> Option<&'l str> {
    line.trim().strip_prefix(beginning)?.strip_suffix(" ===").filter(|label| label.contains(SEPARATOR))
}

fn are_blank(lines: &[&str]) -> bool {
    lines.iter().all(|line| line.trim().is_empty())
}

fn read(lines: &[&str], kind: ResultKind) -> Result<ResultBlock, String> {
    let trimmed: Vec<_> = lines.iter().map(|line| line.trim()).collect();
    let at = find_marker(&trimmed, kind)?;
    let marker = trimmed[at];
    let mut body = lines[..at].to_vec();
    if kind == ResultKind::Verdict {
        body.dedup_by(|line, before| line.is_empty() && before.is_empty());
    }
    let text = format!("{}\n\n{marker}\n", body.join("\n").trim());
    Ok(ResultBlock { outcome: outcome_in(marker), text: text.trim_start().to_owned() })
}

/// A block has exactly one marker, at its end, and no other line that could be taken for one.
fn find_marker(lines: &[&str], kind: ResultKind) -> Result<usize, String> {
    if lines.contains(&"## Result: ERROR") {
        return Err("worker reported ERROR".into());
    }
    let markers: Vec<_> = (0..lines.len()).filter(|&at| is_marker(lines[at], kind)).collect();
    let marker = match markers[..] {
        [] if lines.iter().any(|line| outcome_in(line).is_some()) => {
            return Err("verdict result is invalid for report pair".into());
        }
        [] => None,
        [at] if are_blank(&lines[at + 1..]) => Some(at),
        [_] => return Err("result line must be the last non-empty line".into()),
        _ => return Err("duplicate result lines".into()),
    };
    if let Some(stray) = lines.iter().find(|line| !is_marker(line, kind) && STRAY.is_match(line)) {
        return Err(format!("invalid result signal: {stray}"));
    }
    marker.ok_or_else(|| match kind {
        ResultKind::Verdict => "missing result line".into(),
        ResultKind::Report => "missing report result line".into(),
    })
}

fn is_marker(line: &str, kind: ResultKind) -> bool {
    match kind {
        ResultKind::Verdict => outcome_in(line).is_some(),
        ResultKind::Report => line == "## Result: REPORT",
    }
}

fn outcome_in(line: &str) -> Option<PairOutcome> {
    match line.strip_prefix("## Result: ")? {
        "PASS" => Some(PairOutcome::Pass),
        "WARN" => Some(PairOutcome::Warn),
        "FAIL" => Some(PairOutcome::Fail),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded::check;

    #[test]
    fn well_formed_blocks_are_read_in_any_order_and_dress() {
        let block = (prop::sample::select(&["PASS", "WARN", "FAIL"][..]), "[a-n ,.#*\n-]{0,60}", " {0,3}", any::<u8>());
        check(500, (prop::collection::vec(block, 1..6), any::<bool>()), |(blocks, windows)| {
            let labels = (0..blocks.len()).map(|n| label(&format!("nö te{n}.md"), "c.md"));
            let keys: Vec<_> = labels.map(|label| ExpectedPair { label, kind: ResultKind::Verdict }).collect();
            let mut written: Vec<_> = blocks.iter().zip(&keys).collect();
            written.sort_by_key(|((.., rank), _)| rank);
            let mut text = "\u{feff}".to_owned();
            for ((marker, prose, pad, _), ExpectedPair { label, .. }) in written {
                text += &format!("{pad}=== PAIR REVIEW START: {label} ===\n{prose}\n{pad}## Result: {marker}\n\n");
                text += &format!("=== PAIR REVIEW END: {label} ===\n## Result: FAIL\n");
            }
            let read = parse(text.replace('\n', if windows { "\r\n" } else { "\n" }).as_bytes(), &keys).unwrap();
            for (block, (marker, ..)) in read.iter().zip(&blocks) {
                prop_assert_eq!(block.outcome.map(PairOutcome::as_str).unwrap(), marker.to_lowercase());
            }
            // Whatever is cut off, a pair is then missing or unfinished.
            let last_end = text.rfind(" ===").unwrap();
            prop_assert!((0..last_end).step_by(7).all(|cut| parse(&text.as_bytes()[..cut], &keys).is_err()));
            Ok(())
        });
    }

    #[test]
    fn arbitrary_output_never_completes_a_job() {
        check(500, prop::collection::vec(any::<u8>(), 0..200), |bytes| {
            let pair = ExpectedPair { label: label("a", "b"), kind: ResultKind::Report };
            prop_assert!(parse(&bytes, &[pair]).is_err());
            Ok(())
        });
    }
}
