//! Many worktrees, and many reviews.

use std::cell::Cell;
use std::fs;
use std::path::Path;

use serde_json::json;

use super::scale::NO_SLOWER;
use super::{BINARY, Bench, HOOK, Timed, compare, compare_runs};

pub(crate) fn adding() -> bool {
    let bench = Bench::with_files(10_000);
    bench.install("auto");
    bench.sh("sleep 1; git status");
    let count = Cell::new(0);
    let timed = |start: &[&str]| {
        let name = format!("w{}", count.replace(count.get() + 1));
        let place = if start[0] == "git" { format!(".worktrees/{name}") } else { name };
        let (time, output) = bench.run(&[start, &["worktree", "add", &place]].concat(), Path::new("/dev/null"));
        assert!(output.status.success(), "{output:?}");
        time
    };
    compare_runs("worktree add", || (timed(&[BINARY]), timed(&["git"])), 15, Some(1.3))
}

pub(crate) fn neighbours() -> bool {
    let [few, many] = [1, 100].map(|count| {
        let bench = Bench::new();
        bench.install("auto");
        bench.sh(&format!("for n in $(seq 2 {count}); do agent-ops worktree add w$n --session s$n; done; agent-ops worktree add mine --session bench"));
        bench
    });
    let write = |file: &str| json!({"tool_name": "Write", "tool_input": {"file_path": file, "content": "x"}});
    let shell =
        json!({"tool_name": "Bash", "tool_input": {"command": "cd .worktrees/mine && cargo fmt && cargo test"}});
    let rows = [
        ("write in own worktree", write(".worktrees/mine/src/lib.rs"), ""),
        ("shell write in it", shell, ""),
        ("write in the main checkout", write("src/lib.rs"), "WORKTREE_CREATED"),
    ];
    let row = |(name, call, reply): (&str, serde_json::Value, &str)| {
        let payloads = [&few, &many].map(|bench| bench.payload(name, call.clone()));
        let timed = |bench, payload| Timed { bench, argv: &HOOK, payload, reply: Some(reply) };
        compare(name, &timed(&many, &payloads[1]), &timed(&few, &payloads[0]), 300, NO_SLOWER)
    };
    !rows.map(row).contains(&false)
}

/// Twenty tasks, four at a time. Each review is two sessions of a stand-in that sleeps for a second.
pub(crate) fn batch() -> bool {
    const IDEAL_MS: f64 = 20.0 / 4.0 * 2.0 * 1000.0;
    let once = || {
        let bench = Bench::new();
        bench.install("off");
        let answer = Bench::saying(&Bench::passing(&["src/lib.rs".into()]));
        bench.stand_in(&format!("case \"$*\" in *--output-schema*) sleep 1;; esac\n{answer}"));
        let roles = json!({"reviewRoles": [{"role": "independent-review", "targets": ["codex"]}]});
        fs::write(bench.repo.join(".agent-ops/config.local.json"), roles.to_string()).unwrap();
        let create = "agent-ops task create --title Change --criterion a --criterion b";
        bench.sh(&format!("{create} && for n in $(seq 19); do {create} --parent task-1; done && echo y > src/lib.rs && git commit -qam Change"));
        let batch = [
            BINARY,
            "batch",
            "--parent",
            "task-1",
            "--yes",
            "--width",
            "4",
            "--base",
            "HEAD~",
            "--parent-base",
            "HEAD~",
        ];
        (
            Timed { bench: &bench, argv: &batch, payload: Path::new("/dev/null"), reply: Some("All passed") }.once(),
            IDEAL_MS,
        )
    };
    compare_runs("20 tasks, width 4", once, 3, Some(1.1))
}
