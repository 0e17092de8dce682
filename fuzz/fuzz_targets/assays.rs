//! A worker's output, and a note with its frontmatter.
#![no_main]

use agent_ops::assay::fuzzing::document;
use agent_ops::assay::output::parse;
use agent_ops::store::assay::Kind;

fn check_output(output: &[u8], pairs: &[(String, Kind)]) {
    let Ok(blocks) = parse(output, pairs) else { return };
    assert_eq!(blocks.len(), pairs.len());
    let mut again = String::new();
    for ((key, kind), block) in pairs.iter().zip(&blocks) {
        assert_eq!(block.outcome.is_some(), *kind == Kind::Verdict);
        again += &format!("=== PAIR REVIEW START: {key} ===\n{}=== PAIR REVIEW END: {key} ===\n", block.text);
    }
    assert_eq!(parse(again.as_bytes(), pairs), Ok(blocks), "what is recorded reads back the same");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let pairs = [("a :: v".to_owned(), Kind::Verdict), ("a :: r".to_owned(), Kind::Report)];
    check_output(bytes, &pairs);
    check_output(bytes, &pairs[..1]);
    if let Ok(text) = str::from_utf8(bytes) {
        let note = document(text);
        assert!(note.text.ends_with(note.body()) && !note.text.contains('\r'));
    }
});
