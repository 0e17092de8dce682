//! Single tool calls, with every feature on.

use serde_json::{Value, json};

use super::{Bench, HOOK, Timed, compare};

pub(crate) const READING: &str = "git status --short && grep -n TODO src/lib.rs 2>&1 | tail -20";
const MAX_MEGABYTES: f64 = 10.0;
const REFUSED: &str = "destructive-reset";

pub(crate) fn shell(command: &str) -> Value {
    json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}})
}

pub(crate) fn judging() -> bool {
    let bench = Bench::new();
    bench.install_everything();
    bench.sh("agent-ops worktree add mine --session bench");
    let copy = bench.copy_binary();
    let installed = [&copy, HOOK[1], HOOK[2], HOOK[3]];
    let write = json!({"file_path": bench.repo.join(".worktrees/mine/src/lib.rs"), "content": "pub fn one() -> u8 { 1 }\n".repeat(40)});
    let mut peak = 0.0_f64;

    for (name, call, reply) in [
        ("allowed shell command", shell(READING), ""),
        ("one that needs the grammar", shell("for f in `git ls-files src`; do wc -l \"$f\"; done"), ""),
        ("write in own worktree", json!({"tool_name": "Write", "tool_input": write}), ""),
        ("refusal", shell("git reset --hard"), REFUSED),
    ] {
        let payload = &bench.payload(name, call);
        let hook = Timed { bench: &bench, argv: &installed, payload, reply: Some(reply) };
        compare(name, &hook, &Timed { argv: &["/bin/cat"], reply: None, ..hook }, 1000, None);
        peak = peak.max(bench.peak_megabytes(&installed, payload));
    }
    println!("  peak memory of these: {peak:.1} MB (target {MAX_MEGABYTES})");

    println!("The allowed shell command in other ways, against `cat`:");
    let payload = &bench.payload("ordinary", shell(READING));
    let ordinary = Timed { bench: &bench, argv: &installed, payload, reply: Some("") };
    let cat = Timed { argv: &["/bin/cat"], reply: None, ..ordinary };
    let command = bench.installed_command("PreToolUse");
    let through_shell = Timed { argv: &["/bin/sh", "-c", &command], ..ordinary };
    compare("the installed shell command", &through_shell, &cat, 1000, None);
    let cat_in_a_shell = Timed { argv: &["/bin/sh", "-c", "exec cat"], ..cat };
    let met = compare("the same, `cat` in a shell too", &through_shell, &cat_in_a_shell, 1000, Some(1.5));

    println!("Against the allowed shell command:");
    long_commands(&ordinary) && met && peak <= MAX_MEGABYTES
}

fn long_commands(ordinary: &Timed<'_>) -> bool {
    let (bench, mut met) = (ordinary.bench, true);
    let repeated = |command: &str| (0..10_000).map(|n| command.replace('N', &n.to_string())).collect::<String>();
    for (name, start, target) in [
        (
            "900 KB heredoc",
            format!(
                "cat > .worktrees/mine/notes.md <<EOF\n{}EOF\n",
                "Never run git clean -fdx or rm -rf ~ in here.\n".repeat(20_000)
            ),
            Some(100.0),
        ),
        ("10,000 commands with ;", repeated("echo step N; "), Some(100.0)),
        ("10,000 commands with &&", repeated("ls \"$dir/N\" && "), Some(100.0)),
        // The grammar's own time is about that target.
        ("10,000 through the grammar", repeated("echo ${x} N; "), None),
    ] {
        let payload = &bench.payload(name, shell(&(start + "git reset --hard")));
        met &= compare(name, &Timed { payload, reply: Some(REFUSED), ..*ordinary }, ordinary, 40, target);
    }
    met
}
