//! The two promises: what was written against a release keeps working, and what it stored opens whole.

mod interface;
#[cfg(target_os = "linux")]
mod releases;

use crate::support::{Scratch, assert_has};

#[test]
fn a_store_from_a_later_release_is_refused_untouched() {
    let scratch = Scratch::installed("--worktree auto --completion-gate").start("s1");
    let store = scratch.path(".agent-ops/state/store.db");
    rusqlite::Connection::open(&store).unwrap().execute_batch("PRAGMA user_version = 999").unwrap();
    let before = std::fs::read(&store).unwrap();
    for command in ["task status", "verify", "worktree add w", "status", "run status"] {
        assert_has(&scratch.refusal(command, "STORE_TOO_NEW"), &["Upgrade"]);
    }
    assert_has(&scratch.ops("assay jobs").stderr, &["Upgrade"]);
    assert_has(&scratch.ops("doctor").stdout, &["STORE_TOO_NEW"]);
    scratch.write_tool("src/lib.rs").denies(&["STORE_TOO_NEW"]);
    scratch.stop().tells(&["STORE_TOO_NEW"]);
    assert!(std::fs::read(&store).unwrap() == before);
}
