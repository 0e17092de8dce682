//! Our block in a text file of the user's.
#![no_main]

use agent_ops::install::fuzzing::File;

fn check(before: &str, html: bool) {
    let mut file = File::new(before);
    if file.want_block(html, Some("one\ntwo")).is_err() {
        return assert!(before.contains("agent-ops:"), "only markers are a reason to refuse");
    }
    let installed = file.text.clone();
    file.want_block(html, Some("one\ntwo")).unwrap();
    assert_eq!(file.text, installed, "a second run changes nothing");
    file.want_block(html, Some("three")).unwrap();
    file.want_block(html, None).unwrap();
    if !before.contains("agent-ops:start") {
        assert_eq!(file.text.as_deref(), Some(before), "removing undoes adding");
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    check(text, true);
    check(text, false);
    // In a long file the block goes first.
    check(&text.replacen('~', &"~".repeat(20_001), 1), true);
});
