//! What the history costs a call, through the installed command, and how it grows.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{Bench, Timed, compare_runs};

const UNSAVED_FILES: usize = 40;
const EDITED: &str = "src/0/0/0.rs";
const CAT: [&str; 3] = ["/bin/sh", "-c", "exec cat"];
const GIT_STATUS: [&str; 3] = ["/bin/sh", "-c", "exec git status"];

/// One kind of call.
struct Row<'a> {
    name: &'a str,
    tool: &'a str,
    input: Value,
    /// Whether the call changes a file, so that its end records a step.
    writes: bool,
    yardstick: &'a [&'a str],
    target: f64,
}

/// The guard alone, with changed, untracked and ignored files, and 10,000 in `node_modules/`.
fn busy_project(tracked_files: usize) -> Bench {
    let bench = Bench::with_files(tracked_files);
    bench.sh("git init -q -b main && printf 'node_modules/\\n*.local\\n' >.gitignore && echo {} >package.json \
         && agent-ops init --harness claude --profile guardrails --yes && git add -A && git commit -qm Start");
    for number in 0..10_000 {
        let package = bench.repo.join(format!("node_modules/package-{}", number / 20));
        fs::create_dir_all(&package).unwrap();
        fs::write(package.join(format!("{number}.js")), "module.exports = 1").unwrap();
    }
    for number in 0..UNSAVED_FILES {
        let names = [format!("src/0/0/{number}.rs"), format!("draft-{number}.md"), format!("{number}.local")];
        fs::write(bench.repo.join(&names[number % names.len()]), source(number)).unwrap();
    }
    bench.copy_binary();
    // Files as new as the index are read again each time, by git itself too.
    bench.sh("sleep 1; git status");
    bench
}

/// Four kilobytes that differ for each number.
fn source(number: usize) -> String {
    format!("// Version {number}\n{}", "pub fn one() -> u8 { 1 }\n".repeat(160))
}

fn rows(bench: &Bench) -> [Row<'static>; 6] {
    let shell = |name, command: &str, writes, yardstick, target| Row {
        name,
        tool: "Bash",
        input: json!({"command": command}),
        writes,
        yardstick,
        target,
    };
    let edit = json!({"file_path": bench.repo.join(EDITED), "old_string": "one", "new_string": "two"});
    [
        shell("only reads", super::calls::READING, false, &CAT, 1.5),
        // The guard lists the folders, to see whether a secret would be printed.
        shell("recursive search", "grep -rn TODO src", false, &CAT, 1.5),
        Row { name: "file tool", tool: "Edit", input: edit, writes: true, yardstick: &CAT, target: 2.5 },
        shell("known targets", &format!("sed -i s/one/two/ {EDITED}"), true, &CAT, 2.5),
        shell("opaque", "cargo test", false, &GIT_STATUS, 1.3),
        shell("opaque, writes", "cargo fmt", true, &GIT_STATUS, 1.3),
    ]
}

/// Plays one whole step. For the hook before it and the one after, it returns that time and the yardstick's.
fn play(bench: &Bench, row: &Row<'_>, number: usize) -> [(f64, f64); 2] {
    ["PreToolUse", "PostToolUse"].map(|event| {
        if row.writes && event == "PostToolUse" {
            fs::write(bench.repo.join(EDITED), source(UNSAVED_FILES + number)).unwrap();
        }
        let call = json!({"tool_name": row.tool, "tool_input": row.input, "tool_use_id": number.to_string()});
        let payload = &bench.payload(event, call);
        let installed = bench.installed_command(event);
        let hook = Timed { bench, argv: &["/bin/sh", "-c", &installed], payload, reply: Some("") };
        let yardstick = Timed { argv: row.yardstick, reply: None, ..hook };
        (hook.once(), [yardstick.once(), yardstick.once()][1])
    })
}

pub(crate) fn calls(tracked_files: usize, rounds: usize) -> bool {
    let bench = busy_project(tracked_files);
    let mut met = true;
    let mut steps = 0..;
    for row in rows(&bench) {
        let times: Vec<_> = steps.by_ref().take(rounds).map(|number| play(&bench, &row, number)).collect();
        for (half, when) in ["before", "after"].into_iter().enumerate() {
            let mut measured = times.iter().map(|step| step[half]);
            let name = format!("{}, {when}", row.name);
            met &= compare_runs(&name, || measured.next().unwrap(), rounds, Some(row.target));
        }
    }
    met && recorded_steps(&bench) == 3 * rounds
}

pub(crate) fn growth() -> bool {
    const STEPS: usize = 1000;
    let bench = busy_project(10_000);
    let [_, _, edit, _, _, opaque] = rows(&bench);
    for number in 0..STEPS {
        play(&bench, if number % 10 == 0 { &opaque } else { &edit }, number);
    }
    let files = walkdir::WalkDir::new(bench.home.path().join(".agent-ops/history")).into_iter().flatten();
    let bytes: u64 = files.filter(|file| file.file_type().is_file()).map(|file| file.metadata().unwrap().len()).sum();
    println!("  after {STEPS} steps that each change a file of {} bytes: {} KB", source(0).len(), bytes / 1000);
    recorded_steps(&bench) == STEPS
}

/// A fast hook that records nothing is no result.
fn recorded_steps(bench: &Bench) -> usize {
    let (_, listed) = bench.run(&[super::BINARY, "history", "--json", "--limit", "100000"], Path::new("/dev/null"));
    serde_json::from_slice::<Value>(&listed.stdout).unwrap()["data"]["steps"].as_array().unwrap().len()
}
