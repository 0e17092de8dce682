//! Starts that are refused.

use serde_json::json;

use super::{START, Site};
use crate::support::{Scratch, assert_has};

#[track_caller]
fn refused(scratch: &Scratch, arguments: &str, code: &str, words: &str) {
    let before = scratch.tree();
    assert_has(&scratch.refusal(arguments, code), &[words]);
    scratch.assert_tree(&before);
}

#[test]
fn each_refusal_names_its_cause_and_leaves_nothing_behind() {
    let site = Site::new();
    site.write("../blank.md", "\u{feff} \r\n");
    site.write("../long.md", "x".repeat(100_001));
    refused(&site, "run --host claude", "RUN_GOAL_INVALID", "--goal-file");
    for (file, words) in
        [("../blank.md", "is empty"), ("none.md", "no file none.md"), ("../long.md", "longer"), ("src", "src")]
    {
        refused(&site, &format!("run start --host claude --goal-file {file}"), "RUN_GOAL_INVALID", words);
    }
    refused(&site, "run --goal-file ../goal.md", "RUN_HOST_INVALID", "`--host claude` or `--host codex`");
    refused(&site, "run --goal-file ../goal.md --host gemini", "RUN_HOST_INVALID", "cannot host");
    refused(&site.with("PATH", "/usr/bin:/bin"), START, "RUN_HOST_INVALID", "not on PATH");
    refused(&site.with("AGENT_OPS_WORKER", "run-1/a"), START, "RUN_WORKER_REFUSED", "worker");

    site.git("worktree add -q ../other");
    refused(&site.at("../other"), START, "WORKTREE_NESTED", "main checkout");
    site.git("switch -q --detach");
    refused(&site, START, "RUN_TARGET_REQUIRED", "branch");
    site.git("switch -q main");
    site.write("notes/new.txt", "x");
    refused(&site, START, "RUN_TARGET_DIRTY", "notes/new.txt");
    site.ops("trust revoke").ok();
    refused(&site, "run --host claude --goal-file notes/new.txt", "RUN_REPO_UNTRUSTED", "trust grant");
    site.configure(|config| config["verification"] = json!({}));
    site.commit_all();
    refused(&site, START, "VERIFY_UNKNOWN", "No verifier");
    site.expect("run status run-1", "RUN_NOT_FOUND");
}

#[test]
#[ignore = "needs bubblewrap: run scripts/e2e"]
fn a_sandbox_cannot_start_a_run() {
    let site = Site::new();
    let before = site.tree();
    let run = site.sh(&format!("bwrap --dev-bind / / --unshare-pid --proc /proc agent-ops {START}"));
    assert_has(&run.stderr, &["RUN_BACKGROUND_UNSUPPORTED"]);
    site.assert_tree(&before);
}
