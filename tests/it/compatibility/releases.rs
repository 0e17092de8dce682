//! Installations that earlier releases made, saved by `scripts/save-release`. Never edit or remove one.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Hooked, Scratch};

/// Prose, and what depends on today's date.
const FREE: [&str; 6] = ["next", "reason", "message", "lastActivity", "active", "generated_at"];

/// Whether `now` says all that `then` did. It may say more.
fn says_all(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then
            .iter()
            .all(|(key, then)| now.get(key).is_some_and(|now| FREE.contains(&key.as_str()) || says_all(now, then))),
        (Value::Array(now), Value::Array(then)) => {
            let mut rest = now.iter();
            then.iter().all(|then| rest.any(|now| says_all(now, then)))
        }
        _ => now == then,
    }
}

/// Removes the unpacked home.
struct Unpacked(PathBuf);

impl Drop for Unpacked {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}

fn open(archive: &Path) {
    let name = archive.file_name().unwrap().to_str().unwrap().trim_end_matches(".tar.gz");
    let home = Unpacked(format!("/var/tmp/agent-ops-release-{name}").into());
    let base = Scratch::empty();
    let path = format!("{}/bin:{}", home.0.display(), base.var("PATH"));
    let scratch = base.with("HOME", &home.0).with("PATH", path).with("ARCHIVE", archive);
    scratch.sh("rm -rf $HOME && mkdir $HOME && tar -xzmf \"$ARCHIVE\" -C $HOME").ok();
    let scratch = scratch.at(home.0.join("repo"));

    for file in home.0.join("answers").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let command = file.file_stem().unwrap().to_str().unwrap();
        let then: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let now: Value = serde_json::from_str(&scratch.ops(&format!("{command} --json")).ok().stdout).unwrap();
        assert!(says_all(&now, &then), "{name}: `{command}` said\n{then}\nand now says\n{now}");
    }

    // Its installed commands still reach the hook, and an update leaves each as it is.
    let commands = || scratch.sh("grep -oh '\"command -v.*' .claude/settings.json .codex/hooks.json").ok().stdout;
    let installed = commands();
    let hook = scratch.json(".claude/settings.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"].take();
    let call = r#"{"session_id": "one", "tool_name": "Bash", "tool_input": {"command": "git clean -fdx"}}"#;
    assert!(scratch.sh(&format!("echo '{call}' | {{ {}; }}", hook.as_str().unwrap())).stdout.contains("POLICY_DENIED"));
    let config = scratch.read(".agent-ops/config.json");
    // The saved Makefiles have a target without a recipe, which proves nothing.
    scratch.write("Makefile", "test:\n\ttest -f a.txt\n");
    scratch
        .sh("agent-ops update --yes && agent-ops doctor && git add -A && git commit -q --allow-empty -m Update")
        .ok();
    assert!(installed.lines().all(|command| commands().contains(command)));
    assert_eq!(scratch.read(".agent-ops/config.json"), config);

    // The work that it left can be landed, and the installation taken out.
    let owner = scratch.session("one");
    assert_eq!(owner.write_tool(".worktrees/proven/a.txt"), Hooked::Silent);
    owner
        .sh("agent-ops review --task task-1 --yes && agent-ops worktree finish proven && agent-ops uninstall --yes")
        .ok();
    assert_eq!([scratch.read("a.txt"), scratch.read("AGENTS.md")], ["two\n", "My own words.\n"]);
}

#[test]
fn each_opens_whole_and_its_work_can_go_on() {
    // Their places are fixed, so two checkouts take turns.
    let turn = File::open("/var/tmp").unwrap();
    turn.lock().unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/releases");
    assert!(folder.read_dir().unwrap().map(|entry| open(&entry.unwrap().path())).count() >= 4);
}
