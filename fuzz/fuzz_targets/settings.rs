//! Our entries in a JSON settings file of the user's.
#![no_main]

use agent_ops::install::fuzzing::File;
use agent_ops::text::json::parse;
use serde_json::{Value, json};

fn is_strict(text: &str) -> bool {
    serde_json::from_str::<Value>(text).is_ok()
}

libfuzzer_sys::fuzz_target!(|before: &str| {
    let command = "command -v agent-ops >/dev/null || exit 0; exec agent-ops hook claude Stop";
    let (group, rule) = (json!({"hooks": [{"command": command}]}), json!("Bash(agent-ops verify *)"));
    let wanted = json!({"hooks": {"Stop": [group]}, "permissions": {"allow": [rule, "EnterWorktree"]}});

    let mut file = File::new(before);
    if let Err(fault) = file.want_settings(&wanted) {
        return assert!(parse(before).is_err() || fault.contains(" must "), "a sound file is refused: {fault}");
    }
    let installed = file.text.clone().unwrap();
    let read = parse(&installed).expect("an edited file parses");
    assert!(read["hooks"]["Stop"].as_array().unwrap().contains(&group));
    assert!(read["permissions"]["allow"].as_array().unwrap().contains(&rule));
    assert!(is_strict(&installed) || !is_strict(before), "plain JSON stays plain");

    file.want_settings(&wanted).unwrap();
    assert_eq!(file.text.as_ref(), Some(&installed), "a second run changes nothing");

    file.want_settings(&json!({})).unwrap();
    if parse(before).is_ok_and(|value| value.to_string().contains("agent-ops")) {
        parse(file.text.as_deref().unwrap_or("{}")).expect("a file parses without the entries that we adopted");
    } else {
        assert_eq!(file.text.as_deref(), Some(before), "removing undoes adding");
    }
});
