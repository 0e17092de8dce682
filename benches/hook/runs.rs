//! A run with workers of known duration.

use std::path::Path;

use serde_json::json;

use super::{BINARY, Bench, Timed, compare_runs};

const START: [&str; 6] = [BINARY, "run", "--goal-file", "../goal.md", "--host", "codex"];

/// Ten subtasks in five chains of two. The planner and the reviewers answer at once.
fn site(worker_seconds: u32) -> Bench {
    let bench = Bench::new();
    bench.install("auto");
    let subtask = |n: usize| {
        let needs: Vec<_> = n.checked_sub(5).map(|first| format!("s{first}")).into_iter().collect();
        json!({"id": format!("s{n}"), "title": "Part", "details": "", "criteria": ["a", "b"], "dependsOn": needs})
    };
    let plan = json!({"title": "Whole", "criteria": ["a", "b"], "subtasks": (0..10).map(subtask).collect::<Vec<_>>()});
    let files: Vec<_> = (0..10).map(|n| format!("s{n}")).collect();
    bench.stand_in(&format!(
        "if [ -n \"$AGENT_OPS_WORKER\" ]; then sleep {worker_seconds}; echo x >${{AGENT_OPS_WORKER#*/}}; {}; \
         elif grep -q '^You are the planner'; then {}; else {}; fi",
        Bench::saying(&json!("Done")),
        Bench::saying(&plan),
        Bench::saying(&Bench::passing(&files)),
    ));
    bench.sh("echo Ten things > ../goal.md");
    bench
}

pub(crate) fn schedule() -> bool {
    const SECONDS: u32 = 3;
    let once = || {
        let (bench, argv) = (site(SECONDS), [&START[..], &["--wait"]].concat());
        let run = Timed { bench: &bench, argv: &argv, payload: Path::new("/dev/null"), reply: Some("RUN_COMPLETED") };
        (run.once(), f64::from(10 / 2 * SECONDS) * 1000.0)
    };
    let met = compare_runs("10 subtasks, 2 workers", once, 3, Some(1.2));
    let bench = site(60);
    bench.sh(&format!("{} && sleep 2", START.join(" ")));
    let is_light = bench.watch("a waiting supervisor", "supervise", 1.0, || bench.sh("sleep 20"));
    bench.sh("agent-ops run stop run-1");
    met && is_light
}
