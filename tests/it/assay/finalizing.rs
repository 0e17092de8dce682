//! The `[+]` rules, odd files, races and kills.

use serde_json::json;

use super::{ALL, base, kb};
use crate::support::assert_has;

const ONE: &str = "lens0 --note kb/notes/note-00000.md --model-partition sonnet --mode requested";

#[test]
fn of_two_finalisers_exactly_one_acts() {
    let scratch = base();
    for _ in 0..100 {
        let job = scratch.jobs(ONE).remove(0);
        kb::answer(&scratch.repo, &job);
        let racers = ["a", "b"].map(|name| {
            scratch.spawn(&format!("assay finalize --review-job-id {} --runner {name}", job["review_job_id"]))
        });
        let replies = racers.map(|racer| String::from_utf8(racer.wait_with_output().unwrap().stdout).unwrap());
        let winner = replies.iter().position(|reply| reply.contains("\"completed\":true")).unwrap();
        assert_has(&replies[1 - winner], &["not finalizable: completed", "\"state_changed\":false"]);
        assert_has(
            &scratch.read(job["pairs"][0]["result_path"].as_str().unwrap()),
            &[["runner: a", "runner: b"][winner]],
        );
    }
}

/// Makes a job with its output, and returns the command that finalises it.
fn answered_job(scratch: &crate::support::Scratch) -> String {
    let job = scratch.jobs(ONE).remove(0);
    kb::answer(&scratch.repo, &job);
    format!("assay finalize --review-job-id {}", job["review_job_id"])
}

/// The kills are spread over the time that one finalisation takes here.
#[test]
fn killed_at_any_point_a_job_is_queued_or_complete() {
    let scratch = base();
    let mut whole = scratch.spawn(&answered_job(&scratch));
    let began = std::time::Instant::now();
    whole.wait().unwrap();
    let length = began.elapsed();
    for step in 0..40 {
        let finalize = answered_job(&scratch);
        let mut doomed = scratch.spawn(&finalize);
        std::thread::sleep(length * step / 36);
        doomed.kill().unwrap();
        doomed.wait().unwrap();
        assert_eq!(scratch.ops("assay healthcheck").stdout, "healthy\n");
        let status = scratch.assay("jobs")["jobs"].as_array().unwrap().last().unwrap()["status"].clone();
        assert_eq!(scratch.ops(&finalize).exit == 0, status == "queued", "{status}");
        assert_eq!(scratch.assay("jobs --status completed")["count"], 1);
    }
}

#[test]
fn notes_work_as_people_save_them_and_what_is_not_text_is_named() {
    let scratch = base();
    let text = "---\ntype: kb/types/note.md\n---\n# Tïtle\n[a](note-00001.md) [b](gone.md) `[c](code.md)` [d](https://example.com/d.md)\n";
    scratch.write("kb/notes/naïve note.md", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    scratch.write("kb/notes/binary.md", b"---\n\xff\xfe");
    assert_has(&scratch.ops(&format!("assay select {ALL}")).ok().stderr, &["kb/notes/binary.md", "not UTF-8 text"]);
    let prompt = scratch.read(
        scratch.jobs("type --note 'kb/notes/naïve note.md' --model-partition sol")[0]["prompt_path"].as_str().unwrap(),
    );
    insta::assert_snapshot!(prompt);
    scratch.review_all(ALL);
    scratch.write("kb/notes/naïve note.md", format!("\u{feff}{text}"));
    assert!(scratch.stale(ALL).is_empty());
    assert_eq!(scratch.git("status --porcelain -uall -- kb/reports .agent-ops"), "");
}

#[test]
fn one_bad_note_makes_no_job_and_other_tools_folders_are_left_alone() {
    let scratch = base();
    scratch.write("kb/reports/review-jobs/review-job-41/pair-1-x.md", "theirs");
    scratch.write("kb/notes/z.md", "---\n---\n\n === note: x === \n");
    let failed = scratch
        .sh(&format!("agent-ops assay select {ALL} --json | agent-ops assay create-jobs --input - --grouping note"));
    assert_eq!((failed.exit, failed.stdout.as_str()), (2, ""));
    assert_has(&failed.stderr, &["reserved sentinel in kb/notes/z.md line 4"]);
    assert_eq!(scratch.jobs(ONE)[0]["review_job_id"], 42);
    assert_eq!(scratch.sh("ls kb/reports/review-jobs").stdout, "review-job-41\nreview-job-42\n");
}

#[test]
fn partitions_can_be_required_extended_and_mistyped() {
    let scratch = base();
    scratch.write(
        ".agent-ops/config.json",
        json!({"assay": {"partitions": [{"name": "House", "aliases": ["house-2"]}]}}).to_string(),
    );
    scratch.write("kb/instructions/review-gates/lens0/hard.md", "---\nrequires_partition: house-2\n---\nThink.\n");
    let note = "lens0 lens0/gate-00 --note kb/notes/note-00000.md --model-partition";
    let targets = scratch.stale(&format!("{note} sonnet"));
    assert_eq!(
        (targets.len(), &targets[5]["model_partition"], targets[0].get("model_partition")),
        (6, &json!("House"), None)
    );
    assert_eq!(
        scratch.jobs(ONE).iter().map(|job| job["model_partition"].clone()).collect::<Vec<_>>(),
        ["claude-sonnet-5", "House"]
    );
    assert_has(&scratch.ops(&format!("assay select {note} claude-sonet-5")).stderr, &["unknown", "claude-sonnet-5"]);
}

#[test]
fn another_store_can_be_named_and_a_foreign_or_damaged_one_is_refused() {
    let scratch = base();
    scratch.review_all(ALL);
    assert_eq!((scratch.stale(ALL).len(), scratch.stale(&format!("{ALL} --db ../other.db")).len()), (0, 21));
    let sql =
        |file: &str, sql: &str| rusqlite::Connection::open(scratch.path(file)).unwrap().execute_batch(sql).unwrap();
    sql("../foreign.db", "CREATE TABLE theirs (x); PRAGMA user_version = 3");
    sql(".agent-ops/state/store.db", "UPDATE assay_texts SET text = 'changed' WHERE id = 1");
    for (flags, words) in [("--db ../foreign.db", "unknown schema"), ("", "does not match its hash")] {
        let run = scratch.ops(&format!("assay healthcheck {flags}"));
        assert!(run.exit == 2 && run.stdout.is_empty() && run.stderr.contains(words), "{}", run.stderr);
    }
}
