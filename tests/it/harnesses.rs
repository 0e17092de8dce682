//! The codecs of Gemini CLI, Antigravity and opencode, on their recorded payloads.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Run, Scratch, assert_has};

fn payload(scratch: &Scratch, name: &str) -> String {
    let recorded = fs::read_to_string(format!("{}/tests/data/payloads/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    recorded.replace("\"/repo", &format!("\"{}", scratch.repo.display()))
}

fn reply(scratch: &Scratch, hook: &str, payload: &str) -> Value {
    let run = Run::of(scratch.command("agent-ops").arg("hook").args(hook.split(' ')), payload.as_bytes()).ok();
    if run.stdout.is_empty() { Value::Null } else { serde_json::from_str(&run.stdout).unwrap() }
}

const BEFORE_TOOL: [(&str, &str, &str); 3] = [
    ("gemini", "BeforeTool", "before_tool."),
    ("agy", "PreToolUse", "pre_tool_use."),
    ("opencode", "tool.execute.before", "tool.execute.before."),
];

#[test]
fn every_recorded_tool_call_is_understood() {
    let scratch = Scratch::installed("--harness all --worktree auto");
    let mut seen = 0;
    for (harness, event, prefix) in BEFORE_TOOL {
        let names = fs::read_dir(format!("{}/tests/data/payloads/{harness}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        for name in
            names.map(|file| file.unwrap().file_name().into_string().unwrap()).filter(|name| name.starts_with(prefix))
        {
            let hook = format!("{harness} {event}");
            let payload = payload(&scratch, &format!("{harness}/{name}"));
            let answer = reply(&scratch, &hook, &payload);
            if ["write", "replace", "edit", "patch"].iter().any(|word| name.contains(word)) {
                assert_eq!(answer["decision"], "deny", "{name}");
                assert_has(answer["reason"].as_str().unwrap(), &["WORKTREE_CREATED"]);
            } else {
                assert_eq!(answer, Value::Null, "{name}");
                let dangerous = payload
                    .replace("a.txt", ".env")
                    .replace("\"echo ", "\"git clean -f; echo ")
                    .replace("\"pwd", "\"git clean -f");
                assert_has(&reply(&scratch, &hook, &dangerous).to_string(), &["POLICY_DENIED"]);
            }
            seen += 1;
        }
    }
    assert_eq!(seen, 20);
}

#[test]
fn a_commands_own_directory_counts() {
    let scratch = Scratch::installed("--harness gemini").dirty();
    let call = |dir: &str| {
        json!({"tool_name": "run_shell_command", "tool_input": {"command": "rm -rf *", "dir_path": dir}}).to_string()
    };
    assert_eq!(reply(&scratch, "gemini BeforeTool", &call("target")), Value::Null);
    assert_eq!(reply(&scratch, "gemini BeforeTool", &call("src"))["decision"], "deny");
}

#[test]
fn a_path_that_gemini_would_correct_is_judged_as_corrected() {
    let scratch = Scratch::installed("--harness gemini");
    for path in ["@.agent-ops/config.json", ".agent-ops/%63onfig.json"] {
        let call = json!({"tool_name": "write_file", "tool_input": {"file_path": path, "content": "{}"}});
        assert_has(
            &reply(&scratch, "gemini BeforeTool", &call.to_string()).to_string(),
            &["\"deny\"", "guard-config", "allow-once"],
        );
    }
}

#[test]
fn an_edit_whose_file_gemini_would_guess_is_asked_for_the_whole_path() {
    let scratch = Scratch::installed("--harness gemini");
    let replace = |path: &str, old: &str| {
        let input = json!({"file_path": path, "old_string": old, "new_string": "b"});
        reply(&scratch, "gemini BeforeTool", &json!({"tool_name": "replace", "tool_input": input}).to_string())
    };
    for guessed in ["config.json", "settings.json", "ops/config.json", "@config.json"] {
        assert_has(&replace(guessed, "a").to_string(), &["\"deny\"", "whole path"]);
    }
    for corrected in ["@/.agent-ops/config.json", ".agent-ops/con\0fig.json"] {
        assert_has(&replace(corrected, "a").to_string(), &["guard-config"]);
    }
    for (path, old) in [("README.md", "a"), ("@src/lib.rs", "a"), ("config.json", "")] {
        assert_eq!(replace(path, old), Value::Null, "{path}");
    }
}

#[test]
fn the_search_tools_of_gemini_and_opencode_cannot_print_a_secret() {
    let scratch = Scratch::installed("--harness all").dirty();
    let gemini = |input: Value| {
        reply(&scratch, "gemini BeforeTool", &json!({"tool_name": "grep_search", "tool_input": input}).to_string())
    };
    let opencode = |input: Value| {
        let call = json!({"input": {"tool": "grep"}, "output": {"args": input}});
        reply(&scratch, "opencode tool.execute.before", &call.to_string())
    };
    for refusal in [
        gemini(json!({"pattern": ".", "include_pattern": ".env"})),
        gemini(json!({"pattern": ".", "dir_path": ".env"})),
        gemini(json!({"pattern": "CHANGED", "no_ignore": true})),
        opencode(json!({"pattern": ".", "include": ".env*"})),
        opencode(json!({"pattern": ".", "include": "*"})),
        opencode(json!({"pattern": ".", "path": "../.ssh"})),
    ] {
        assert_has(&refusal.to_string(), &["secret-read"]);
    }
    assert_eq!(gemini(json!({"pattern": "changed"})), Value::Null);
    assert_eq!(opencode(json!({"pattern": ".", "include": "*.{rs,md}"})), Value::Null);
}

#[test]
fn update_adds_new_tools_to_matchers_and_leaves_the_entries_of_codex_alone() {
    let scratch = Scratch::installed("--harness all");
    let approved = scratch.read(".codex/hooks.json");
    assert_has(&approved, &[r#""Bash|apply_patch""#]);
    let matchers = [(".claude/settings.json", "|PowerShell"), (".gemini/settings.json", "grep_search|")];
    for (file, tool) in matchers {
        scratch.write(file, scratch.read(file).replace(tool, ""));
    }
    scratch.ops("update --yes").ok();
    for (file, tool) in matchers {
        assert_has(&scratch.read(file), &[tool]);
    }
    assert_has(&scratch.read(".opencode/plugins/agent-ops.js"), &[r#""grep""#]);
    assert_eq!(scratch.read(".codex/hooks.json"), approved);
}

#[test]
fn the_gate_and_the_summary_speak_each_dialect() {
    for (start, start_file, stop, stop_file, context, decision) in [
        (
            "gemini SessionStart",
            "gemini/session_start.json",
            "gemini AfterAgent",
            "gemini/after_agent.json",
            "/hookSpecificOutput/additionalContext",
            "deny",
        ),
        (
            "agy PreInvocation",
            "agy/pre_invocation.json",
            "agy Stop",
            "agy/stop.json",
            "/injectSteps/0/ephemeralMessage",
            "continue",
        ),
        (
            "opencode session.created",
            "opencode/event.session.created.json",
            "opencode step-finish",
            "opencode/event.session.created.json",
            "/hookSpecificOutput/additionalContext",
            "deny",
        ),
    ] {
        let scratch = Scratch::installed("--harness all --profile advisory --completion-gate");
        // Antigravity runs hooks in the folder of their settings file.
        let hooks = if start.starts_with("agy") { scratch.at("..") } else { scratch.clone() };
        assert_has(
            reply(&hooks, start, &payload(&scratch, start_file)).pointer(context).unwrap().as_str().unwrap(),
            &["agent-ops summary"],
        );
        assert_eq!(reply(&hooks, stop, &payload(&scratch, stop_file)), Value::Null);
        scratch.write("README.md", "changed");
        assert_eq!(reply(&hooks, stop, &payload(&scratch, stop_file))["decision"], decision, "{stop}");
    }
}
