//! Large repositories and long histories.

use serde_json::json;

use super::{BINARY, Bench, Timed, compare, compare_runs};

const STOP: [&str; 4] = [BINARY, "hook", "claude", "Stop"];
const CREATE: &str = "agent-ops task create --session bench --title Change --criterion a --criterion b";
/// Two medians of the same work differ by a few percent.
pub(crate) const NO_SLOWER: Option<f64> = Some(1.1);

pub(crate) fn stops(worktrees: &str) -> bool {
    let bench = Bench::with_files(50_000);
    bench.install(worktrees);
    let payload = bench.payload("stop", json!({}));
    // Files as new as the index are read again each time, by git itself too.
    bench.sh("sleep 1; git status");
    bench.run(&[BINARY, "hook", "claude", "SessionStart"], &payload);
    let stop = |reply| Timed { bench: &bench, argv: &STOP, payload: &payload, reply };
    let status = Timed { argv: &["git", "status"], ..stop(None) };
    let mut met = compare(&format!("worktrees {worktrees}, no change"), &stop(Some("")), &status, 30, Some(2.0));

    let top = if worktrees == "auto" { ".worktrees/*" } else { "." };
    bench.sh(&format!("{CREATE} && cd {top} && sleep 1 && git status && echo y > src/lib.rs"));
    bench.sh("agent-ops verify --session bench && agent-ops task complete --session bench");
    // With a worktree there are two checkouts to read, where `git status` reads one.
    let (reply, target) = if worktrees == "auto" { ("Work waits", None) } else { ("", Some(2.0)) };
    met &= compare(&format!("worktrees {worktrees}, proven"), &stop(Some(reply)), &status, 30, target);
    met
}

/// A repository's first session, against two runs of `git status -uall` and git's hash of each untracked file.
pub(crate) fn starts() -> bool {
    const YARDSTICK: &str = "git status -uall && git status -uall && git ls-files --others --exclude-standard | git hash-object --stdin-paths";
    let rows = [
        ("a file of 500 MB", "head -c 500000000 /dev/urandom >video.mov"),
        (
            "100,000 files",
            "for n in $(seq 100); do mkdir data$n; seq ${n}000 ${n}999 | split -l 1 -a 3 - data$n/; done",
        ),
    ];
    let mut met = true;
    for (name, fill) in rows {
        let round = || {
            let bench = Bench::new();
            bench.install("off");
            // Whichever read the files first would pay for that alone.
            bench.sh(&format!("{fill}; sync; {YARDSTICK}; sleep 1"));
            let payload = &bench.payload("start", json!({}));
            let argv = [BINARY, "hook", "claude", "SessionStart"];
            let start = Timed { bench: &bench, argv: &argv, payload, reply: Some("") };
            (start.once(), Timed { argv: &["/bin/sh", "-c", YARDSTICK], reply: None, ..start }.once())
        };
        met &= compare_runs(name, round, 3, Some(1.0));
    }
    met
}

pub(crate) fn histories() -> bool {
    let [few, many] = [10, 10_000].map(|tasks| {
        let bench = Bench::new();
        bench.install("off");
        let payload = bench.payload("call", json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
        bench.run(&super::HOOK, &payload);
        bench.sh(&format!("{CREATE} && echo y > src/lib.rs && agent-ops verify && agent-ops task complete"));
        let copies = "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
            INSERT INTO tasks (id, title, criteria, status, base, checkout, created_at)
            SELECT 'task-' || i, title, criteria, 'active', base, checkout, created_at FROM n, tasks WHERE id = 'task-1'";
        rusqlite::Connection::open(bench.repo.join(".agent-ops/state/store.db")).unwrap().execute(copies, [tasks]).unwrap();
        (bench, payload)
    });
    let status = [BINARY, "task", "status", "--task", "task-7"];
    let rows = [
        ("allowed shell command", &super::HOOK[..], ""),
        ("stop", &STOP, ""),
        ("task status --task", &status, "task-7 (active)"),
    ];
    let row = |(name, argv, reply)| {
        let [few, many] = [&few, &many].map(|(bench, payload)| Timed { bench, argv, payload, reply: Some(reply) });
        compare(name, &many, &few, 200, NO_SLOWER)
    };
    !rows.map(row).contains(&false)
}
