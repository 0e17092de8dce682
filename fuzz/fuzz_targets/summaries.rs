//! What test runners print.
#![no_main]

use agent_ops::verify::fuzzing::summary;

libfuzzer_sys::fuzz_target!(|output: &str| {
    let read = summary(output);
    if !output.contains('\r') {
        assert_eq!(summary(&output.replace('\n', "\r\n")), read, "line endings do not count");
    }
    let (passed, failed) = summary(&format!("{output}\ntest result: FAILED. 3 passed; 1 failed;\n"));
    assert!(passed >= Some(3) && failed, "nothing hides the summary that follows it");
});
