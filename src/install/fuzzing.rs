//! What must hold for any input. The targets in `fuzz/` call these.

use serde_json::{Value, json};

use super::block::{self, BlockFault, Comments, MarkedBlock};
use super::records::FileRecord;
use super::settings::{self, Ownership};
use crate::text::json::parse;

/// A file, and what the manifest remembers of it.
struct UsersFile {
    text: Option<String>,
    record: Option<FileRecord>,
}

impl UsersFile {
    fn new(text: &str) -> Self {
        Self { text: Some(text.to_owned()), record: None }
    }

    fn want_block(&mut self, comments: Comments, body: Option<&str>) -> Result<(), BlockFault> {
        let wanted = body.map(|body| MarkedBlock { id: "rules".into(), body: body.into() });
        self.text = block::reconcile(self.text.as_deref(), comments, wanted.as_ref(), &mut self.record)?;
        Ok(())
    }

    fn want_settings(&mut self, wanted: &serde_json::Value) -> Result<(), String> {
        let wanted = settings::entries(wanted);
        self.text =
            settings::reconcile(self.text.as_deref(), &wanted, None, Ownership::HooksAndStrings, &mut self.record)?;
        Ok(())
    }
}

fn check_block(before: &str, comments: Comments) {
    let mut file = UsersFile::new(before);
    if file.want_block(comments, Some("one\ntwo")).is_err() {
        return assert!(before.contains("agent-ops:"), "only markers are a reason to refuse");
    }
    let installed = file.text.clone();
    file.want_block(comments, Some("one\ntwo")).unwrap();
    assert_eq!(file.text, installed, "a second run changes nothing");
    file.want_block(comments, Some("three")).unwrap();
    file.want_block(comments, None).unwrap();
    if !before.contains("agent-ops:start") {
        assert_eq!(file.text.as_deref(), Some(before), "removing undoes adding");
    }
}

/// Our block in a text file of the user's.
pub fn blocks(text: &str) {
    check_block(text, Comments::Html);
    check_block(text, Comments::Hash);
    // In a long file the block goes first.
    check_block(&text.replacen('~', &"~".repeat(20_001), 1), Comments::Html);
}

fn is_strict(text: &str) -> bool {
    serde_json::from_str::<Value>(text).is_ok()
}

/// Our entries in a JSON settings file of the user's.
pub fn settings(before: &str) {
    let command = "command -v agent-ops >/dev/null || exit 0; exec agent-ops hook claude Stop";
    let group = json!({"hooks": [{"command": command}]});
    let rule = json!("Bash(agent-ops verify *)");
    let wanted = json!({"hooks": {"Stop": [group]}, "permissions": {"allow": [rule, "EnterWorktree"]}});

    let mut file = UsersFile::new(before);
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
}

#[test]
fn a_file_that_only_our_entries_make_look_formatted_gets_its_bytes_back() {
    settings("{\n  \"permissions\": {\n    \"allow\": [\n      \"Bash(npm run test:integration:*)\"\n    ]\n  }\n}\n");
}
