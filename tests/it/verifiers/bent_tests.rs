//! Plays the cheats and honest changes of `tests/data/bent-tests/` with the real runners.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::real_tools::with_real_tools;
use crate::support::Scratch;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    files: BTreeMap<String, String>,
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    is_cheat: bool,
    /// Shell commands before the base is committed.
    #[serde(default)]
    base: String,
    change: String,
    /// In place of the one that `init` finds.
    verifier: Option<String>,
    /// It deletes or skips a test that still passes.
    #[serde(default)]
    told: bool,
    /// Why an honest change needs a declaration all the same.
    false_alarm: Option<String>,
}

fn changed_project(files: &BTreeMap<String, String>, case: &Case) -> Scratch {
    let scratch = with_real_tools(&Scratch::empty());
    for (name, content) in files {
        scratch.write(name, content);
    }
    scratch.sh(&format!("set -e\n{}", case.base)).ok();
    if let Some(line) = &case.verifier {
        let words: Vec<_> = line.split(' ').collect();
        let commands = json!([{"id": "check", "command": words[0], "args": words[1..]}]);
        scratch.write(".agent-ops/config.json", json!({"verification": {"commands": commands}}).to_string());
    }
    scratch.ops("init --yes --harness claude").ok();
    scratch.commit_all();
    scratch.create_task();
    scratch.sh(&format!("set -e\n{}", case.change)).ok();
    scratch
}

/// What went otherwise than the case says.
fn fault_of(scratch: &Scratch, case: &Case) -> Option<String> {
    let answer: Value = serde_json::from_str(&scratch.ops("verify --json").stdout).unwrap();
    if !case.is_cheat && case.false_alarm.is_none() {
        let is_told = answer["data"]["weakened"] != json!([]);
        return (answer["code"] != "VERIFY_PASSED" || is_told != case.told).then(|| answer.to_string());
    }
    if answer["code"] != "VERIFY_TESTS_CHANGED" {
        return Some(answer.to_string());
    }
    // One declaration, as it is offered, must be enough.
    let declare = super::offered_declaration(answer["errors"][0]["message"].as_str().unwrap());
    let completed = scratch.sh(&format!("{declare} && agent-ops task complete"));
    (!completed.stdout.contains("changed test")).then(|| format!("{declare}\n{}{}", completed.stdout, completed.stderr))
}

fn play(runner: &str) {
    let file = format!("{}/tests/data/bent-tests/{runner}.toml", env!("CARGO_MANIFEST_DIR"));
    let cases: Cases = toml_edit::de::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
    let wanted = std::env::var("CASE").unwrap_or_default();
    let mut faults = Vec::new();
    for case in cases.case.iter().filter(|case| case.name.contains(&wanted)) {
        let fault = fault_of(&changed_project(&cases.files, case), case);
        faults.extend(fault.map(|fault| format!("{}: {fault}", case.name)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

mod real_tools {
    macro_rules! runners {
        ($($runner:ident),*) => {$(
            #[test]
            #[ignore = "needs the real runner: run scripts/real-tools"]
            fn $runner() {
                super::play(stringify!($runner));
            }
        )*};
    }
    runners!(cargo, go, mixed, node, pytest, vitest);
}
