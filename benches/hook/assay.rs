//! Selecting 40,000 pairs. `scripts/compare-assay bench` adds Commonplace.

#[path = "../../tests/it/assay/kb.rs"]
mod kb;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{BINARY, Bench, Timed, compare};

const NOTHING: &str = "/dev/null";
const FLAGS: [&str; 9] =
    ["lens0", "lens1", "lens2", "lens3", "--note", "kb/notes", "--json", "--model-partition", "sonnet"];

fn base(notes: usize) -> Bench {
    let bench = Bench::new();
    kb::generate(&bench.repo, notes, 20, 750, false);
    bench.sh("git init -q");
    bench
}

fn timed<'a>(bench: &'a Bench, argv: &'a [&'a str], reply: &'a str) -> Timed<'a> {
    Timed { bench, argv, payload: Path::new(NOTHING), reply: Some(reply) }
}

/// Reviews every pair, in one job for each criterion. `program` gives the start of each command.
fn review_all(bench: &Bench, program: &dyn Fn(&str) -> String) {
    let (select, create) = (program("review-target-selector"), program("create-review-jobs"));
    bench.sh(&format!(
        "{select} {} | {create} --input - --grouping criterion --batch-size 2000 >../jobs.json",
        FLAGS.join(" ")
    ));
    let created: Value = serde_json::from_slice(&fs::read(bench.repo.join("../jobs.json")).unwrap()).unwrap();
    for job in created["jobs"].as_array().unwrap() {
        kb::answer(&bench.repo, job);
        bench.sh(&format!("{} --review-job-id {}", program("finalize-review-job"), job["review_job_id"]));
    }
}

pub(crate) fn selecting() -> bool {
    let ours = [&[BINARY, "assay", "select"][..], &FLAGS].concat();
    let commonplace = std::env::var_os("AGENT_OPS_TEST_COMMONPLACE").map(|folder| (PathBuf::from(folder), base(2000)));
    let (bench, floor) = (base(2000), ["/bin/sh", "-c", "sha256sum kb/notes/*"]);
    let mut met = compare(
        "ten times the notes",
        &timed(&base(20_000), &ours, "missing-baseline"),
        &timed(&bench, &ours, "missing-baseline"),
        5,
        Some(12.0),
    );
    for (state, reply) in [("no baselines", "missing-baseline"), ("all baselines", "\"targets\": []")] {
        if state == "all baselines" {
            review_all(&bench, &|command| format!("agent-ops assay {command}"));
        }
        met &= compare(
            &format!("{state}, to hashing"),
            &timed(&bench, &ours, reply),
            &timed(&bench, &floor, "note-01999"),
            15,
            Some(5.0),
        );
        let peak = bench.peak_megabytes(&ours, Path::new(NOTHING));
        println!("    peak memory: {peak:.1} MB");
        let Some((folder, their_base)) = &commonplace else { continue };
        let program = |command: &str| folder.join(format!("commonplace-{command}")).display().to_string();
        if state == "all baselines" {
            review_all(their_base, &program);
        }
        let selector = program("review-target-selector");
        let theirs = [&[selector.as_str()][..], &FLAGS].concat();
        let started = std::time::Instant::now();
        let their_peak = their_base.peak_megabytes(&theirs, Path::new(NOTHING));
        let their_time = started.elapsed().as_secs_f64() * 1000.0;
        let times = their_time / super::percentile(&mut [(); 5].map(|()| timed(&bench, &ours, reply).once()), 50);
        println!(
            "    Commonplace takes {times:.0} times as long ({their_time:.0} ms; target 100), in {their_peak:.0} MB"
        );
        met &= times >= 100.0 && peak < their_peak;
    }
    met
}
