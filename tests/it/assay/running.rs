//! `assay run`, with fake workers.

use serde_json::json;

use super::sources::with_criterion;
use crate::support::reviewer::held;
use crate::support::{Scratch, assert_has};

/// Passes each pair of its prompt, as Claude Code would print that for a model.
fn passing_as(model: &str) -> String {
    let blocks = r#"sed -n 's/^=== PAIR REVIEW START: \(.*\) ===$/&\\n## Result: PASS\\n=== PAIR REVIEW END: \1 ===\\n/p' "$fake/$kind-$n/input" | tr -d '\n'"#;
    format!(
        r#"printf '{{"result": "%s", "usage": {{"input_tokens": 7}}, "modelUsage": {{"{model}": {{}}}}}}' "$({blocks})""#
    )
}

/// Three files to review.
pub(crate) fn project() -> Scratch {
    let scratch = with_criterion(Scratch::installed("")).reviewed_by(&[]);
    scratch.fake("review", &passing_as("claude-sonnet-5[1m]"));
    scratch
}

#[test]
fn one_command_reviews_what_is_stale_and_names_what_it_cannot() {
    let scratch = project();
    scratch.write("src/empty.rs", "\n");
    scratch.commit_all();
    let plan = scratch.assay("run --dry-run --yes");
    assert_eq!(
        (&plan["pair_count"], &plan["job_count"], &plan["skipped"]),
        (&json!(3), &json!(3), &json!(["src/empty.rs is blank"]))
    );
    assert_eq!((scratch.ops("assay run").exit, scratch.assay("jobs")["count"].take()), (2, json!(0)));

    let run = scratch.ops("assay run --yes").ok();
    assert_has(&run.stderr, &["src/empty.rs is blank", "[3/3]"]);
    assert_has(&run.stdout, &["3 of 3", "21 tokens in", "Nothing is stale"]);
    assert_eq!(plan["prompt_bytes"], scratch.sh("cat kb/reports/review-jobs/*/prompt.md").stdout.len());
    assert_has(&scratch.calls("review", "input")[0], &["--model claude-sonnet-5", "--tools Read,Grep,Glob"]);
    assert_eq!(scratch.assay("jobs")["jobs"][0]["runner_model"], "claude-sonnet-5[1m]");
    scratch.sh("agent-ops assay check && agent-ops assay run --yes").ok();
    assert_eq!((scratch.calls("probe", "target").len(), scratch.calls("review", "target").len()), (1, 3));
}

#[test]
fn a_transient_failure_is_retried_once_and_others_stay_stale_with_their_reasons() {
    let scratch = project();
    scratch.fake("review.1", "echo 'rate limit' >&2; exit 1");
    scratch.fake("review.2", &passing_as("claude-opus-4-7"));
    scratch.fake("review.3", r#"echo '{"result": "Looks fine."}'"#);
    let result = scratch.assay("run --yes --width 1");
    assert_eq!((&result["completed_job_count"], &result["stale_pair_count"]), (&json!(1), &json!(2)));
    assert_has(&result["failures"].to_string(), &["does not match supplied partition 'claude-opus'", "missing pairs"]);
    scratch.ops("assay run --yes").ok();
    assert_eq!(scratch.calls("review", "target").len(), 6);
}

#[test]
fn an_interrupted_run_goes_on_without_repeating_a_job() {
    let scratch = project();
    scratch.fake("review.2", &held("true"));
    let mut run = scratch.spawn("assay run --yes --width 1");
    scratch.await_fake("review-2/pid");
    scratch.sh(&format!("kill -INT {}", run.id())).ok();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    scratch.write("src/untracked.rs", "changed meanwhile");
    scratch.ops("assay run --yes").ok();
    assert_eq!(scratch.calls("review", "target").len(), 4);
    let statuses: Vec<_> =
        scratch.assay("jobs")["jobs"].as_array().unwrap().iter().map(|job| job["status"].clone()).collect();
    assert_eq!(statuses, ["completed", "completed", "failed", "completed"]);
}

#[test]
fn a_target_that_is_signed_out_is_asked_once() {
    let scratch = project();
    scratch.fake("probe", "echo 'Not logged in' >&2; exit 1");
    let run = scratch.ops("assay run --yes --target codex");
    assert_has(&run.stdout, &["job 1, 2, 3: ", "codex login"]);
    assert_eq!((run.exit, scratch.calls("probe", "target")), (1, vec!["codex".into()]));
}

#[test]
fn a_fault_that_every_job_meets_is_not_paid_for_without_end() {
    let scratch = project();
    scratch.sh("for n in $(seq 20); do echo $n >src/$n.rs; done; git add src").ok();
    scratch.fake("review", &passing_as("claude-opus-4-7"));
    assert_has(&scratch.ops("assay run --yes --width 1").stderr, &["8 jobs failed in a row"]);
    assert_eq!(scratch.calls("review", "target").len(), 8);
}
