//! What must hold for any input. The targets in `fuzz/` call these.

use super::document::Document;
use super::output::{ExpectedPair, parse};
use crate::model::ResultKind;

/// A note that has been asked all that selecting and prompting ask.
fn document(text: &str) -> Document {
    let note = Document::new("note.md", text.to_owned());
    let _ = (note.text_field("type"), note.list_field("traits"), note.is_set("verified"));
    let _ = (note.prose(), note.rendering_fault(note.body()));
    note
}

fn check_output(output: &[u8], pairs: &[ExpectedPair]) {
    let Ok(blocks) = parse(output, pairs) else { return };
    assert_eq!(blocks.len(), pairs.len());
    let mut again = String::new();
    for (ExpectedPair { label, kind }, block) in pairs.iter().zip(&blocks) {
        assert_eq!(block.outcome.is_some(), *kind == ResultKind::Verdict);
        again += &format!("=== PAIR REVIEW START: {label} ===\n{}=== PAIR REVIEW END: {label} ===\n", block.text);
    }
    assert_eq!(parse(again.as_bytes(), pairs), Ok(blocks), "what is recorded reads back the same");
}

/// A worker's output, and a note with its frontmatter.
pub fn assays(bytes: &[u8]) {
    let pairs = [
        ExpectedPair { label: "a :: v".into(), kind: ResultKind::Verdict },
        ExpectedPair { label: "a :: r".into(), kind: ResultKind::Report },
    ];
    check_output(bytes, &pairs);
    check_output(bytes, &pairs[..1]);
    if let Ok(text) = str::from_utf8(bytes) {
        let note = document(text);
        assert!(note.text.ends_with(note.body()) && !note.text.contains('\r'));
    }
}
