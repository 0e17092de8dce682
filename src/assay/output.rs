//! Reads a worker's output. The first fault fails the job: structure, then each block's marker, then coverage.

use once_cell::sync::Lazy;
use regex::Regex;

use crate::store::assay::{Kind, Outcome};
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

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Block {
    /// Absent for a report.
    pub outcome: Option<Outcome>,
    /// Trimmed, with a blank line and the marker at its end.
    pub text: String,
}

/// `pairs` are the job's keys, as in `NOTE :: CRITERION`. Returns a block for each in their order, or the reason to fail.
pub(crate) fn parse(output: &[u8], pairs: &[(String, Kind)]) -> Result<Vec<Block>, String> {
    let output = str::from_utf8(output)
        .map_err(|fault| format!("job output is not valid UTF-8, from byte {}", fault.valid_up_to()))?;
    let output = text::without_bom(output).replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n");
    let mut blocks: Vec<Option<Block>> = pairs.iter().map(|_| None).collect();
    for (at, lines) in split(&output, pairs)? {
        let (key, kind) = &pairs[at];
        blocks[at] = Some(read(&lines, *kind).map_err(|fault| format!("{fault} (pair {key})"))?);
    }
    let mut missing: Vec<_> =
        pairs.iter().zip(&blocks).filter(|(_, block)| block.is_none()).map(|((key, _), _)| key.as_str()).collect();
    missing.sort_by_key(|key| key.split_once(" :: "));
    if missing.is_empty() {
        Ok(blocks.into_iter().flatten().collect())
    } else {
        Err(format!("missing pairs: {}", missing.join(", ")))
    }
}

fn sentinel<'l>(line: &'l str, start: &str) -> Option<&'l str> {
    line.trim().strip_prefix(start)?.strip_suffix(" ===").filter(|key| key.contains(" :: "))
}

/// Each block's pair and lines, in the order of the output.
fn split<'o>(output: &'o str, pairs: &[(String, Kind)]) -> Result<Vec<(usize, Vec<&'o str>)>, String> {
    let (mut blocks, mut open) = (Vec::<(usize, Vec<&str>)>::new(), None::<(usize, Vec<&str>)>);
    for line in output.lines() {
        let (start, end) = (sentinel(line, "=== PAIR REVIEW START: "), sentinel(line, "=== PAIR REVIEW END: "));
        match (start, end, open.take()) {
            (Some(_), _, Some((at, _))) => {
                return Err(format!("nested pair review start before closing {}", pairs[at].0));
            }
            (Some(key), _, None) => match pairs.iter().position(|(known, _)| known == key) {
                None => return Err(format!("unexpected pair in review output: {key}")),
                Some(at) if blocks.iter().any(|(done, _)| *done == at) => {
                    return Err(format!("duplicate pair in review output: {key}"));
                }
                Some(at) => open = Some((at, Vec::new())),
            },
            (_, Some(key), None) => return Err(format!("pair review end without start: {key}")),
            (_, Some(key), Some((at, _))) if key != pairs[at].0 => {
                return Err(format!("pair review end mismatch: expected {}, found {key}", pairs[at].0));
            }
            (_, Some(key), Some((_, lines))) if lines.iter().all(|line| line.trim().is_empty()) => {
                return Err(format!("empty review body for pair: {key}"));
            }
            (_, Some(_), Some(block)) => blocks.push(block),
            (None, None, Some((at, mut lines))) => {
                lines.push(line);
                open = Some((at, lines));
            }
            (None, None, None) => {}
        }
    }
    open.map_or(Ok(blocks), |(at, _)| Err(format!("unterminated pair review block: {}", pairs[at].0)))
}

fn verdict(line: &str) -> Option<Outcome> {
    match line.strip_prefix("## Result: ")? {
        "PASS" => Some(Outcome::Pass),
        "WARN" => Some(Outcome::Warn),
        "FAIL" => Some(Outcome::Fail),
        _ => None,
    }
}

fn read(lines: &[&str], kind: Kind) -> Result<Block, String> {
    let trimmed: Vec<_> = lines.iter().map(|line| line.trim()).collect();
    let is_marker =
        |line: &str| if kind == Kind::Report { line == "## Result: REPORT" } else { verdict(line).is_some() };
    let markers: Vec<_> = (0..trimmed.len()).filter(|&at| is_marker(trimmed[at])).collect();
    let stray = trimmed
        .iter()
        .find(|line| !is_marker(line) && STRAY.is_match(line))
        .map(|line| format!("invalid result signal: {line}"));
    let fault = match (&markers[..], kind) {
        _ if trimmed.contains(&"## Result: ERROR") => "worker reported ERROR".into(),
        ([], Kind::Report) if trimmed.iter().any(|line| verdict(line).is_some()) => {
            "verdict result is invalid for report pair".into()
        }
        ([], Kind::Report) => stray.unwrap_or_else(|| "missing report result line".into()),
        ([], Kind::Verdict) => stray.unwrap_or_else(|| "missing result line".into()),
        ([at], _) if trimmed[at + 1..].iter().any(|line| !line.is_empty()) => {
            "result line must be the last non-empty line".into()
        }
        (&[at], _) => {
            let mut body = lines[..at].to_vec();
            body.dedup_by(|line, before| kind == Kind::Verdict && line.is_empty() && before.is_empty());
            let text = format!("{}\n\n{}\n", body.join("\n").trim(), trimmed[at]);
            return stray.map_or(Ok(Block { outcome: verdict(trimmed[at]), text: text.trim_start().to_owned() }), Err);
        }
        _ => "duplicate result lines".into(),
    };
    Err(fault)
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
            let keys: Vec<_> = (0..blocks.len()).map(|n| (format!("nö te{n}.md :: c.md"), Kind::Verdict)).collect();
            let mut written: Vec<_> = blocks.iter().zip(&keys).collect();
            written.sort_by_key(|((.., rank), _)| rank);
            let text = written.iter().fold("\u{feff}".to_owned(), |all, ((marker, prose, pad, _), (key, _))| {
            all + &format!("{pad}=== PAIR REVIEW START: {key} ===\n{prose}\n{pad}## Result: {marker}\n\n=== PAIR REVIEW END: {key} ===\n## Result: FAIL\n")
        });
            let read = parse(text.replace('\n', if windows { "\r\n" } else { "\n" }).as_bytes(), &keys).unwrap();
            for (block, (marker, ..)) in read.iter().zip(&blocks) {
                prop_assert_eq!(block.outcome.map(Outcome::as_str).unwrap(), marker.to_lowercase());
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
            prop_assert!(parse(&bytes, &[("a :: b".into(), Kind::Report)]).is_err());
            Ok(())
        });
    }
}
