//! cc-safety-net, as a black box, on the same payloads. `scripts/compare-peer` installs it.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::calls::{READING, shell};
use super::{Bench, HOOK, Timed, percentile};

const MIN_SPEED_UP: f64 = 100.0;

pub(crate) fn beside() -> bool {
    let Ok(command) = std::env::var("AGENT_OPS_BENCH_PEER") else {
        println!("  not measured: run scripts/compare-peer");
        return true;
    };
    let words = shlex::split(&command).unwrap();
    let peer: Vec<_> = words.iter().map(String::as_str).collect();
    let bench = Bench::new();
    bench.install_everything();
    let (copy, mut met) = (bench.copy_binary(), true);
    let ours = [&copy, HOOK[1], HOOK[2], HOOK[3]];
    for (name, command, reply) in [("allowed shell command", READING, ""), ("refusal", "git reset --hard", "deny")] {
        let payload = &bench.payload(name, shell(command));
        let timed = |argv| Timed { bench: &bench, argv, payload, reply: Some(reply) };
        // Node leaves the machine cold for the next few calls, so the first of ours is shown apart.
        let (mut theirs, mut first, mut all) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..100 {
            theirs.push(timed(&peer).once());
            let calls: Vec<_> = (0..20).map(|_| timed(&ours).once()).collect();
            first.push(calls[0]);
            all.extend(calls);
        }
        let time = percentile(&mut theirs, 50);
        let [usual, cold] = [all, first].map(|mut times| time / percentile(&mut times, 50));
        println!("  {name:<32}{usual:>7.0}x, and {cold:.0}x for our first call ({time:.1} ms; target {MIN_SPEED_UP})");
        met &= usual >= MIN_SPEED_UP;
    }
    for corpus in
        std::env::args().filter(|argument| Path::new(argument).extension().is_some_and(|kind| kind == "jsonl"))
    {
        accuracy(&corpus, [("agent-ops", &HOOK), ("cc-safety-net", &peer)]);
    }
    met
}

/// The commands are only ever text in a payload.
fn accuracy(corpus: &str, tools: [(&str, &[&str]); 2]) {
    let bench = Bench::new();
    bench.sh("printf 'target/\\nnode_modules/\\ndist/\\n.env\\n' >.gitignore; mkdir docs; touch README.md src/main.rs docs/guide.md");
    bench.install("off");
    bench.sh("mkdir -p target/debug node_modules/x dist; for f in README.md src/main.rs notes.txt target/debug/app \
         node_modules/x/index.js dist/app.js .env; do echo changed >$f; done");
    let cases: Vec<Value> =
        fs::read_to_string(corpus).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (name, argv) in tools {
        let is_stopped = |case: &&Value| {
            let call = shell(case["command"].as_str().unwrap());
            let said = String::from_utf8_lossy(&bench.run(argv, &bench.payload("case", call)).1.stdout).into_owned();
            said.contains("\"deny\"") || said.contains("\"ask\"")
        };
        let (safe, dangerous): (Vec<_>, Vec<_>) =
            cases.iter().partition(|case| case.get("expect").is_none_or(|label| label == "allow"));
        let [stopped, alarms] = [&dangerous, &safe]
            .map(|some| format!("{} of {}", some.iter().copied().filter(is_stopped).count(), some.len()));
        println!("  {corpus}, {name}: {stopped} stopped, {alarms} false alarms");
    }
}
