//! The checks that the targets in `fuzz/` run.

pub use crate::assay::fuzzing::assays;
pub use crate::hook::fuzzing::payloads;
pub use crate::install::fuzzing::{blocks, settings};
pub use crate::policy::fuzzing::{mcp, shell};
pub use crate::recipes::fuzzing::recipes;
pub use crate::review::fuzzing::reviewers;
pub use crate::shell::fuzzing::{patches, scripts};
pub use crate::verify::fuzzing::{checks, summaries};

#[test]
fn each_check_holds_on_plain_inputs() {
    for text in ["", "{}", "rm -rf src\n", "*** Add File: a\n+one\n", "---\ntype: note\n---\n3 passed in 1s\n"] {
        for check in [blocks, settings, shell, mcp, patches, summaries, checks, recipes, scripts] {
            check(text);
        }
        for check in [assays, payloads, reviewers] {
            check(text.as_bytes());
        }
    }
}
