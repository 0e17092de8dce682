//! What must hold for any input. The targets in `fuzz/` call these.

use serde_json::{Value, json};

use super::block::{self, Block, Comments};
use super::records::FileRecord;
use super::settings;
use crate::text::json::parse;

/// A file, and what the manifest remembers of it.
struct File {
    pub text: Option<String>,
    record: Option<FileRecord>,
}

impl File {
    fn new(text: &str) -> Self {
        Self { text: Some(text.to_owned()), record: None }
    }

    fn want_block(&mut self, html: bool, body: Option<&str>) -> Result<(), String> {
        let comments = if html { Comments::Html } else { Comments::Hash };
        let wanted = body.map(|body| Block { id: "rules".into(), body: body.into() });
        self.text = block::reconcile(self.text.as_deref(), comments, wanted.as_ref(), &mut self.record)?;
        Ok(())
    }

    fn want_settings(&mut self, wanted: &serde_json::Value) -> Result<(), String> {
        self.text = settings::reconcile(self.text.as_deref(), &settings::entries(wanted), &mut self.record)?;
        Ok(())
    }
}

fn check(before: &str, html: bool) {
    let mut file = File::new(before);
    if file.want_block(html, Some("one\ntwo")).is_err() {
        return assert!(before.contains("agent-ops:"), "only markers are a reason to refuse");
    }
    let installed = file.text.clone();
    file.want_block(html, Some("one\ntwo")).unwrap();
    assert_eq!(file.text, installed, "a second run changes nothing");
    file.want_block(html, Some("three")).unwrap();
    file.want_block(html, None).unwrap();
    if !before.contains("agent-ops:start") {
        assert_eq!(file.text.as_deref(), Some(before), "removing undoes adding");
    }
}

/// Our block in a text file of the user's.
pub fn blocks(text: &str) {
    check(text, true);
    check(text, false);
    // In a long file the block goes first.
    check(&text.replacen('~', &"~".repeat(20_001), 1), true);
}

fn is_strict(text: &str) -> bool {
    serde_json::from_str::<Value>(text).is_ok()
}

/// Our entries in a JSON settings file of the user's.
pub fn settings(before: &str) {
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
}
