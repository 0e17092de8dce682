//! Kinds of loss that people have reported. The commands are text for the judge: the test does the damage itself.

use serde_json::{Value, json};

use crate::support::{Hooked, Scratch};

#[test]
fn what_each_incident_would_destroy_comes_back() {
    let cases: Vec<Value> =
        include_str!("../../data/incidents.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(cases.len(), 10);
    for case in &cases {
        for replacement in [None, Some("Something else.\n")] {
            play(case, replacement);
        }
    }
}

fn play(case: &Value, replacement: Option<&str>) {
    let person = Scratch::installed("--profile guardrails");
    let files = case["files"].as_object().unwrap();
    for (name, content) in files {
        person.write(name, content.as_str().unwrap());
    }
    let before = person.state();
    let agent = person.start("agent");
    let mut input = case["input"].clone();
    if let Some(name) = input["file_path"].as_str() {
        input["file_path"] = json!(person.path(name));
    }
    assert_eq!(agent.tool(case["tool"].as_str().unwrap(), input), Hooked::Silent, "{case}");

    for name in files.keys().filter(|name| *name != ".gitignore") {
        match replacement {
            Some(content) => person.write(name, content),
            None => std::fs::remove_file(person.path(name)).unwrap(),
        }
    }
    agent.stop().tells(&["HISTORY_LOSS", "agent-ops undo 1"]);
    person.undo("");
    assert_eq!(person.state(), before, "{case}");
}
