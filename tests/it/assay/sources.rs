//! Criteria for source code, `check`, and carrying reviews to another clone.

use serde_json::json;

use super::kb;
use crate::support::{Hooked, Scratch, assert_has};

const ALL: &str = "--all-gates --model-partition sonnet";

pub(super) fn with_criterion(scratch: Scratch) -> Scratch {
    scratch.write(
        ".agent-ops/criteria/code/errors.md",
        "---\ndescription: Errors help.\napplies_to: ['*.{rs,bin}', '!src/main.rs']\n---\nName the cause.\n",
    );
    scratch.write("src/deep/a b.rs", "fn a() {}\n");
    scratch.write("src/blob.bin", b"\0\x01");
    scratch.commit_all();
    scratch.write("src/untracked.rs", "x");
    scratch
}

#[test]
fn a_criterion_takes_the_tracked_text_files_that_its_globs_name() {
    let scratch = with_criterion(Scratch::new());
    let paths =
        |selection: &str| scratch.stale(selection).iter().map(|target| target["note_path"].clone()).collect::<Vec<_>>();
    assert_eq!(paths(ALL), ["src/deep/a b.rs", "src/lib.rs"]);
    assert_eq!(paths("code/errors --note src/deep README.md"), ["src/deep/a b.rs"]);
    assert_has(&scratch.ops("assay select code").stderr, &["src/blob.bin"]);
    scratch.write(".agent-ops/criteria/code/vague.md", "Be good.\n");
    assert_has(&scratch.ops("assay select code").stderr, &["vague.md", "applies_to"]);
}

#[test]
fn check_fails_on_what_is_stale_or_failed_also_in_a_clone_that_imports() {
    let scratch = with_criterion(Scratch::new());
    assert_eq!([Scratch::new().ops("assay check").exit, scratch.ops("assay check").exit], [2, 1]);
    let job = scratch.jobs(ALL).remove(0);
    let failure = kb::block(&job["pairs"][0], "### Findings\n- fail: It says only [no](x).\n## Result: FAIL");
    scratch.write(job["job_output_path"].as_str().unwrap(), failure);
    scratch.ops("assay finalize --review-job-id 1").ok();
    scratch.review_all(ALL);
    let results = scratch.assay("check --format sarif")["runs"][0]["results"].take();
    assert_eq!(
        (results.as_array().unwrap().len(), &results[0]["ruleId"], &results[0]["level"]),
        (1, &json!("code/errors"), &json!("error"))
    );
    assert_has(&results.to_string(), &["src/deep/a%20b.rs", r"It says only \\[no\\]"]);

    scratch.sh("agent-ops assay export reviews.jsonl && git add reviews.jsonl && git commit -qm Reviews && git clone -q . ../clone").ok();
    let clone = scratch.at("../clone");
    assert_eq!([(); 2].map(|()| clone.assay("import reviews.jsonl")["imported"].take()), [2, 0]);
    assert_eq!(clone.ops("assay export").stdout, clone.read("reviews.jsonl"));
    assert_has(&clone.ops("assay check").stdout, &["a b.rs: code/errors (fail)", "0 stale and 1 failed"]);
    clone.sh("git rm -q 'src/deep/a b.rs' && agent-ops assay check && agent-ops assay healthcheck && echo two >>src/lib.rs").ok();
    assert_has(clone.stale(ALL)[0]["diff"].as_str().unwrap(), &["+two"]);
    assert_has(
        &clone.sh("sed 2s/note_path/x/ reviews.jsonl | agent-ops assay import -").stderr,
        &["line 2", "Nothing was imported"],
    );
}

#[test]
fn from_a_worktree_jobs_are_in_the_main_checkout_where_a_worker_may_write_its_output() {
    let scratch = with_criterion(Scratch::installed("--worktree auto")).session("s1");
    assert!(!scratch.read(".agent-ops/CLAUDE.md").contains("assay"));
    scratch.sh("agent-ops update --yes && agent-ops worktree add mine").ok();
    assert_has(&scratch.read(".agent-ops/CLAUDE.md"), &["agent-ops assay guide"]);
    assert_has(&scratch.ops("assay guide").ok().stdout, &["create-jobs", "finalize"]);
    let mine = scratch.at(".worktrees/mine");
    let output = mine.jobs(ALL)[0]["job_output_path"].as_str().unwrap().to_owned();
    assert_eq!(mine.path(&output), scratch.path("kb/reports/review-jobs/review-job-1/job-output.md"));
    assert_eq!(mine.write_tool(&output), Hooked::Silent);
    mine.write_tool(&output.replace("job-output", "prompt")).denies(&["WORKTREE_CREATED"]);
}

#[test]
fn the_manuals_example_criteria_work() {
    let scratch = Scratch::new();
    let pieces: Vec<_> = include_str!("../../../docs/assays.md").split("`:\n\n```markdown\n").collect();
    for pair in pieces.windows(2) {
        scratch.write(pair[0].rsplit('`').next().unwrap(), pair[1].split("```\n").next().unwrap());
    }
    scratch.write("web/a.test.ts", "test()");
    scratch.commit_all();
    let ids: Vec<_> = scratch.stale(ALL).iter().map(|target| target["criterion_id"].clone()).collect();
    assert_eq!(ids, ["code/helpful-errors", "code/helpful-errors", "tests/can-fail"]);
}

#[test]
fn nothing_hides_a_stale_pair_or_a_failure_and_an_export_overwrites_nothing_else() {
    let scratch = with_criterion(Scratch::new());
    scratch.review_all(ALL);
    assert_eq!((scratch.ops("assay export README.md").exit, scratch.read("README.md")), (2, "one\n".into()));
    scratch.write("src/lib.rs", "=== x ===\n");
    assert_has(&scratch.ops("assay check").stdout, &["cannot be reviewed", "1 stale"]);
    scratch.sh("agent-ops assay export | sed 's/\"pass\"/\"fail\"/' | agent-ops assay import -").ok();
    assert_has(&scratch.ops("assay check").stdout, &["1 stale and 1 failed"]);
    scratch.write(".agent-ops/criteria/code/typo.md", "---\napplies_to: scr\n---\nBe good.\n");
    assert_has(&scratch.ops("assay check").stderr, &["code/typo matches no tracked file"]);
}

#[test]
fn sarif_meets_the_rules_of_code_scanning() {
    let scratch = with_criterion(Scratch::new());
    let criterion = format!("---\ndescription: Use {{0}}{}\napplies_to: ['*.rs']\n---\nName it.\n", " {x}".repeat(400));
    scratch.write(".agent-ops/criteria/code/errors.md", criterion);
    let job = scratch.jobs(ALL).remove(0);
    let finding = format!("### Findings\n- fail: Says {{1}} {}\n## Result: FAIL", "é".repeat(2000));
    scratch.write(job["job_output_path"].as_str().unwrap(), kb::block(&job["pairs"][0], &finding));
    scratch.ops("assay finalize --review-job-id 1").ok();
    for n in 0..160 {
        scratch.write(&format!("a/{n}.txt"), "x");
        scratch.write(&format!(".agent-ops/criteria/bulk/{n}.md"), "---\napplies_to: [/a]\n---\nBe good.\n");
    }
    scratch.commit_all();

    let log = scratch.assay("check --format sarif");
    assert_has(log["$schema"].as_str().unwrap_or_default(), &["sarif-2.1.0"]);
    let run = &log["runs"][0];
    let results = run["results"].as_array().unwrap();
    assert_eq!((results.len(), &results[0]["level"]), (25_000, &json!("error")));
    let pairs = 160 * 160 + scratch.git("ls-files '*.rs'").lines().count();
    assert_has(&run["invocations"].to_string(), &[&format!("{} more", pairs - 25_000)]);
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    let rule = rules.iter().find(|rule| rule["id"] == "code/errors").unwrap();
    for (text, piece) in [
        (&results[0]["message"], "Says {{1}} é"),
        (&rule["shortDescription"], "Use {{0}}"),
        (&rule["fullDescription"], "Use {{0}}"),
        (&rule["help"], "code/errors.md"),
    ] {
        let text = text["text"].as_str().unwrap();
        assert_has(text, &[piece]);
        assert!(text.chars().count() <= 1024 && !text.replace("{{", "").contains('{'), "{text}");
    }
}
