//! A program in Codex's place, whose timing is known.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::Bench;

impl Bench {
    pub(crate) fn stand_in(&self, script: &str) {
        let program = self.home.path().join("bin/codex");
        fs::create_dir(self.home.path().join("bin")).unwrap();
        let command = "command -v agent-ops >/dev/null || exit 0; exec agent-ops hook codex PreToolUse";
        let hook = json!({"key": "k", "source": "sessionFlags", "eventName": "preToolUse", "currentHash": "h", "command": command});
        let hooks = json!({"id": 2, "result": {"data": [{"hooks": [hook]}]}});
        let lists_hooks = format!("case $* in *app-server) echo '{hooks}'; exit; esac");
        fs::write(&program, format!("#!/bin/sh\n{lists_hooks}\n{script}\n")).unwrap();
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The shell command that prints an answer as Codex would.
    pub(crate) fn saying(answer: &Value) -> String {
        let item = json!({"type": "agent_message", "text": answer.to_string()});
        format!("echo '{}'", json!({"type": "item.completed", "item": item}))
    }

    pub(crate) fn passing(files: &[String]) -> Value {
        let result =
            |id| json!({"criterionId": id, "status": "PASS", "summary": "Holds.", "evidence": ["src/lib.rs:1"]});
        json!({
            "summary": "Sound.", "results": [result("c1"), result("c2")], "findings": [], "residualRisks": [],
            "changedFilesInspected": files, "supportingFilesInspected": [],
        })
    }
}
