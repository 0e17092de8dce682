//! Copilot CLI and Cursor, through their own entries, through Claude Code's, and through both.
//!
//! Each event goes to every entry that the harness would run, as the installed files list them.

use std::cell::Cell;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Run, Scratch, assert_has};

/// The ways in which a repository may be set up, for a harness named `OWN`.
const WAYS: [&str; 3] = ["OWN", "claude", "claude,OWN"];

fn recorded(scratch: &Scratch, name: &str) -> Value {
    let text = fs::read_to_string(format!("{}/tests/data/payloads/{name}.json", env!("CARGO_MANIFEST_DIR"))).unwrap();
    serde_json::from_str(&text.replace("\"/repo", &format!("\"{}", scratch.repo.display()))).unwrap()
}

fn installed(harnesses: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.ops(&format!("init --yes --harness {harnesses} --profile guardrails {flags}")).ok();
    scratch.commit_all();
    scratch
}

fn run(scratch: &Scratch, command: &str, payload: &[u8]) -> Value {
    let output = Run::of(scratch.command("sh").args(["-c", command]), payload).ok().stdout;
    if output.is_empty() { Value::Null } else { serde_json::from_str(&output).unwrap() }
}

fn log(scratch: &Scratch) -> Vec<Value> {
    scratch.expect("log", "LOG")["data"]["entries"].as_array().unwrap().clone()
}

/// Cursor as its documents describe it. It runs an event's hooks side by side.
struct Cursor {
    scratch: Scratch,
    events_sent: Cell<u32>,
}

impl Cursor {
    fn in_each_way(flags: &str) -> impl Iterator<Item = Self> {
        let each = WAYS.into_iter().map(move |way| installed(&way.replace("OWN", "cursor"), flags));
        each.map(|scratch| Self { scratch, events_sent: Cell::new(0) })
    }

    fn is_native(&self) -> bool {
        self.scratch.path(".cursor/hooks.json").exists()
    }

    fn commands(&self, event: &str, tool: Option<&str>) -> Vec<String> {
        let imported = match event {
            "beforeSubmitPrompt" => "UserPromptSubmit".to_owned(),
            _ => event[..1].to_uppercase() + &event[1..],
        };
        let mut commands = Vec::new();
        let sources = [
            (".cursor/hooks.json", event),
            (".claude/settings.local.json", &imported),
            (".claude/settings.json", &imported),
        ];
        for (file, event) in sources.into_iter().filter(|(file, _)| self.scratch.path(file).exists()) {
            for entry in self.scratch.json(file)["hooks"][event].as_array().into_iter().flatten() {
                let matcher = entry["matcher"].as_str().unwrap_or_default().replace("Bash", "Shell");
                if regex::Regex::new(&matcher).unwrap().is_match(tool.unwrap_or_default()) {
                    let handler = if entry["hooks"].is_null() { entry } else { &entry["hooks"][0] };
                    commands.push(handler["command"].as_str().unwrap().to_owned());
                }
            }
        }
        commands
    }

    /// A recorded payload with these fields changed, as a new event.
    fn event(&self, name: &str, changes: &Value) -> Value {
        let mut payload = recorded(&self.scratch, &format!("cursor/{name}"));
        let number = self.events_sent.replace(self.events_sent.get() + 1);
        for counter in ["tool_use_id", "loop_count"] {
            if let Some(value) = payload.get_mut(counter) {
                *value = number.into();
            }
        }
        payload.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        payload
    }

    /// Every reply that is not empty.
    fn deliver(&self, payload: &Value) -> Vec<Value> {
        let commands = self.commands(payload["hook_event_name"].as_str().unwrap(), payload["tool_name"].as_str());
        // The user's hooks run outside the project, so nothing may rest on the folder.
        let outside = &self.scratch.at("..");
        let text = &format!("\u{feff}{payload}");
        std::thread::scope(|scope| {
            let hooks: Vec<_> =
                commands.iter().map(|command| scope.spawn(move || run(outside, command, text.as_bytes()))).collect();
            hooks.into_iter().map(|hook| hook.join().unwrap()).filter(|reply| !reply.is_null()).collect()
        })
    }

    /// The one thing that all of the hooks say.
    #[track_caller]
    fn send(&self, name: &str, changes: &Value) -> Value {
        let mut replies = self.deliver(&self.event(name, changes));
        replies.dedup();
        assert!(replies.len() <= 1, "{replies:#?}");
        replies.pop().unwrap_or_default()
    }

    #[track_caller]
    fn shell(&self, command: &str) -> Value {
        self.send("pre-tool-use-shell-empty-cwd", &json!({"tool_input": {"command": command, "cwd": ""}}))
    }

    #[track_caller]
    fn file_tool(&self, tool: &str, path: &str) -> Value {
        let input = json!({"file_path": self.scratch.path(path), "content": "new\n"});
        self.send(&format!("pre-tool-use-{tool}"), &json!({"tool_input": input}))
    }

    #[track_caller]
    fn stop(&self) -> Value {
        self.send("stop", &json!({}))
    }
}

#[track_caller]
fn cursor_refuses(reply: &Value, words: &[&str]) {
    assert_eq!(reply["permission"], "deny", "{reply}");
    assert_eq!(reply["agent_message"], reply["user_message"]);
    assert_has(reply["agent_message"].as_str().unwrap(), words);
}

#[test]
fn cursor_is_refused_in_its_own_words_and_a_permit_works_once() {
    for cursor in Cursor::in_each_way("") {
        let scratch = cursor.scratch.clone().dirty();
        for name in ["shell", "shell-empty-cwd", "read", "write"] {
            assert_eq!(cursor.send(&format!("pre-tool-use-{name}"), &json!({})), Value::Null);
        }
        cursor_refuses(&cursor.shell("git reset --hard"), &["destructive-reset"]);
        let entries = log(&scratch);
        assert_eq!((entries.len(), &entries[0]["harness"]), (1, &json!("cursor")));

        scratch.at_a_terminal(&format!("agent-ops allow-once {}", &entries[0]["digest"].as_str().unwrap()[..8])).ok();
        assert_eq!(cursor.shell("git reset --hard"), Value::Null);
        cursor_refuses(&cursor.shell("git reset --hard"), &["destructive-reset"]);
        assert_eq!(log(&scratch).len(), 3);

        cursor_refuses(&cursor.file_tool("write", ".agent-ops/config.json"), &["POLICY_ASK", "guard-config"]);
        cursor_refuses(&cursor.file_tool("read", ".env"), &["secret-read"]);
        let search = json!({"tool_name": "Grep", "tool_input": {"pattern": ".", "path": ".env"}});
        cursor_refuses(&cursor.send("pre-tool-use-read", &search), &["secret-read"]);
        let in_src = json!({"tool_input": {"command": "rm -rf *", "working_directory": scratch.path("src")}});
        cursor_refuses(&cursor.send("pre-tool-use-shell", &in_src), &["POLICY_DENIED"]);

        let findings = scratch.ops("doctor").ok().stdout;
        assert_has(&findings, &["Cursor last called"]);
        assert_eq!(findings.contains("would add the guard and the history for its Delete"), !cursor.is_native());
    }
}

#[test]
fn cursors_own_entries_add_its_delete_patch_and_mcp_tools() {
    let cursor = Cursor::in_each_way("").last().unwrap();
    let scratch = cursor.scratch.clone().dirty();
    cursor_refuses(&cursor.file_tool("delete", ".cursor/hooks.json"), &["guard-config"]);
    let patch = json!({"tool_name": "ApplyPatch", "tool_input": {"patch": "*** Delete File: .cursor/hooks.json\n"}});
    cursor_refuses(&cursor.send("pre-tool-use-write", &patch), &["guard-config"]);

    let rule = "[[rule]]\nid = 'no-notes'\nverdict = 'deny'\nreason = 'No.'\nalternative = 'Leave it.'\nmatch = [{ server = 'notes' }]\n";
    scratch.write(".agent-ops/policies/notes.toml", rule);
    cursor_refuses(&cursor.send("before-mcp-execution", &json!({})), &["no-notes"]);
    let query = json!({"mcp_server_name": "db", "tool_name": "query", "tool_input": r#"{"sql": "DROP TABLE users"}"#});
    cursor_refuses(&cursor.send("before-mcp-execution", &query), &["destructive-database"]);

    let input = json!({"path": scratch.path("notes.txt"), "content": "gone"});
    let write = json!({"mcp_server_name": "files", "tool_name": "write_file", "tool_input": input.to_string()});
    assert_eq!(cursor.send("before-mcp-execution", &write), Value::Null);
    scratch.write("notes.txt", "gone");
    cursor.send("post-tool-use-shell", &json!({"tool_name": "MCP:write_file", "tool_input": input}));
    assert_eq!(scratch.sh("cd ~/.agent-ops/history/*/v1 && find open tails -type f").stdout, "", "the step has ended");
    scratch.expect("undo --yes", "UNDO_APPLIED");
    assert_eq!(scratch.read("notes.txt"), "changed\n");
}

#[test]
fn cursors_step_is_saved_once_and_its_agent_undoes_it() {
    for cursor in Cursor::in_each_way("") {
        let scratch = cursor.scratch.clone().dirty();
        let before = cursor.event("pre-tool-use-shell", &json!({"tool_input": {"command": "./tidy"}}));
        assert!(cursor.deliver(&before).is_empty());
        scratch.sh("rm notes.txt").ok();
        let same_call = json!({"tool_use_id": before["tool_use_id"], "tool_input": before["tool_input"]});
        assert_eq!(cursor.send("post-tool-use-shell", &same_call), Value::Null);
        assert_eq!(cursor.stop(), Value::Null);
        assert_has(&scratch.ops("status").ok().stdout, &["notes.txt", "agent-ops undo 1"]);

        let steps = scratch.expect("history", "HISTORY")["data"]["steps"].take();
        assert_eq!((steps.as_array().unwrap().len(), &steps[0]["harness"]), (1, &json!("cursor")));
        scratch
            .with("CURSOR_CONVERSATION_ID", before["conversation_id"].as_str().unwrap())
            .expect("undo --yes", "UNDO_APPLIED");
        assert_eq!(scratch.read("notes.txt"), "changed\n");
    }
}

#[test]
fn cursor_is_sent_back_three_times_and_never_after_an_abort() {
    for cursor in Cursor::in_each_way("--profile guardrails,advisory --completion-gate") {
        let briefings = cursor.deliver(&cursor.event("session-start", &json!({})));
        assert_eq!(briefings.len(), 1);
        assert_has(briefings[0]["additional_context"].as_str().unwrap(), &["agent-ops summary"]);
        cursor.send("before-submit-prompt", &json!({}));
        cursor.scratch.write("README.md", "changed\n");
        assert_eq!(cursor.send("stop-aborted", &json!({})), Value::Null);
        assert_eq!(cursor.send("stop", &json!({"status": "error"})), Value::Null);
        assert_has(&cursor.scratch.ops("status").ok().stdout, &["unverified"]);

        assert_eq!(cursor.send("before-submit-prompt", &json!({})), Value::Null);
        for _ in 0..3 {
            let follow_up = cursor.stop()["followup_message"].take();
            assert_has(follow_up.as_str().unwrap(), &["COMPLETION_GATE_CHANGED"]);
            cursor.send("before-submit-prompt", &json!({"prompt": follow_up}));
        }
        assert_eq!(cursor.stop(), Value::Null);
        assert_has(&cursor.scratch.ops("status").ok().stdout, &["cursor", "unverified"]);
    }
}

#[test]
fn cursor_gets_a_worktree_with_advice_that_fits_and_lands_it() {
    for cursor in Cursor::in_each_way("--worktree auto --completion-gate") {
        let reply = cursor.file_tool("write", "new.txt");
        cursor_refuses(&reply, &["WORKTREE_CREATED", "as the working directory"]);
        assert!(!reply.to_string().contains("EnterWorktree"));
        let name = cursor.scratch.sh("ls .worktrees").stdout.trim().to_owned();
        let own = format!(".worktrees/{name}/new.txt");
        assert_eq!(cursor.file_tool("write", &own), Value::Null);
        cursor.scratch.write(&own, "new\n");
        assert!(cursor.stop()["followup_message"].is_string());

        let id = recorded(&cursor.scratch, "cursor/stop")["conversation_id"].take();
        let agent = cursor.scratch.with("CURSOR_CONVERSATION_ID", id.as_str().unwrap());
        agent.create_task();
        agent.sh(&format!("agent-ops worktree commit -m New --worktree {name} && agent-ops verify && agent-ops worktree finish {name}")).ok();
        assert_eq!(cursor.scratch.read("new.txt"), "new\n");
        assert_eq!(cursor.stop(), Value::Null);
    }
}

#[test]
fn of_several_folders_that_cursor_has_open_ours_counts() {
    let cursor = Cursor::in_each_way("--completion-gate").next().unwrap();
    let roots = json!({"workspace_roots": [cursor.scratch.path("../other"), cursor.scratch.repo]});
    cursor.send("session-start", &roots);
    cursor.scratch.write("README.md", "changed\n");
    assert!(cursor.send("stop", &roots)["followup_message"].is_string());
}

#[test]
fn doctor_names_the_entry_for_which_copilot_drops_the_borrowed_hooks() {
    let scratch = installed("claude", "");
    run(
        &scratch,
        "agent-ops hook claude PreToolUse",
        recorded(&scratch, "copilot/claude-pre-tool-use-bash").to_string().as_bytes(),
    );
    assert!(!scratch.ops("doctor").stdout.contains("drops"));
    scratch.edit_json(".claude/settings.json", |file| {
        file["hooks"]["Notification"] = json!([{"matcher": "", "hooks": []}])
    });
    assert_has(&scratch.ops("doctor").stdout, &["Copilot CLI drops all the hooks in", ".claude/settings.json"]);
}

#[test]
fn a_pre_authorised_command_replaces_no_file_but_its_own_results() {
    let scratch = installed("copilot", "").dirty();
    scratch.write("../outside.txt", "changed\n");
    for file in [".env", "../outside.txt"] {
        assert_has(&scratch.ops(&format!("task status --output {file}")).stderr, &["OUTPUT_PATH_INVALID"]);
        assert_eq!(scratch.read(file), "changed\n");
    }
    scratch.sh("touch ../result; for _ in 1 2; do agent-ops task status --output ../result || exit; done").ok();
}

#[test]
fn in_user_scope_cursor_hears_of_the_rule_text_at_its_start() {
    let scratch = Scratch::new();
    scratch.ops("init --yes --scope user --harness cursor").ok();
    let start = recorded(&scratch, "cursor/session-start").to_string();
    let reply = run(&scratch.at("../.cursor"), "agent-ops hook cursor sessionStart", start.as_bytes());
    assert_has(reply["additional_context"].as_str().unwrap(), &[".agent-ops/CURSOR.md"]);
}

#[test]
fn cursors_file_gets_a_version_and_comes_back_as_it_was() {
    let theirs = r#""hooks": {"stop": [{"command": "./mine"}]}"#;
    for before in
        [format!("{{{theirs}}}"), format!("{{\r\n\t\"version\": 1,\r\n\t{theirs}\r\n}}"), "{}".into(), "\n".into()]
    {
        let scratch = Scratch::new();
        scratch.write(".cursor/hooks.json", &before);
        scratch.ops("init --yes --harness cursor").ok();
        assert_eq!(scratch.json(".cursor/hooks.json")["version"], 1);
        scratch.ops("uninstall --yes").ok();
        assert_eq!(scratch.read(".cursor/hooks.json"), before);
    }
    let scratch = installed("cursor", "");
    scratch.edit_json(".cursor/hooks.json", |file| file["hooks"]["afterFileEdit"] = json!([{"command": "./mine"}]));
    scratch.ops("uninstall --yes").ok();
    assert_eq!(
        scratch.json(".cursor/hooks.json"),
        json!({"version": 1, "hooks": {"afterFileEdit": [{"command": "./mine"}]}})
    );
}

#[test]
fn cursor_is_no_reviewer() {
    assert_has(
        &Scratch::new().refusal("init --yes --harness cursor --review-target cursor", "USAGE_INVALID"),
        &["read-only"],
    );
}

/// Each of Copilot's two shapes of payload, with the entry that gets it.
const SHAPES: [(&str, &str); 2] = [("native", "copilot preToolUse"), ("claude", "claude PreToolUse")];

#[test]
fn every_recorded_call_of_copilot_is_understood_in_both_shapes() {
    for (shape, entry) in SHAPES {
        let scratch = installed("claude,copilot", "--worktree auto");
        scratch.write(".env", "two\n");
        let send = |payload: &str| run(&scratch, &format!("agent-ops hook {entry}"), payload.as_bytes());
        let call = |tool: &str| recorded(&scratch, &format!("copilot/{shape}-pre-tool-use-{tool}")).to_string();
        for tool in ["create", "edit", "apply-patch", "create-by-subagent"] {
            let reply = send(&call(tool));
            assert_eq!(reply["permissionDecision"], "deny", "{tool}");
            assert_has(reply["permissionDecisionReason"].as_str().unwrap(), &["WORKTREE_CREATED"]);
        }
        for tool in ["bash", "view", "grep", "rg", "glob", "task", "mcp"] {
            assert_eq!(send(&call(tool)), Value::Null, "{tool}");
        }
        for tool in ["bash", "view", "grep"] {
            let prying = call(tool).replace("notes.txt", ".env").replace("git status --short", "cat .env");
            assert_has(&send(&prying).to_string(), &["secret-read"]);
        }
        let as_claude_spells_it = call("rg").replace(r#""paths":"sub""#, r#""path":".env","output_mode":"content""#);
        assert_has(&send(&as_claude_spells_it).to_string(), &["secret-read"]);
        assert!(log(&scratch).iter().all(|entry| entry["harness"] == "copilot"));
    }
}

#[test]
fn a_command_that_copilot_leaves_running_keeps_its_step_open() {
    let scratch = installed("copilot", "").dirty();
    let send = |event: &str, payload: &Value| {
        run(&scratch, &format!("agent-ops hook copilot {event}"), payload.to_string().as_bytes())
    };
    let mut call = recorded(&scratch, "copilot/native-post-tool-use-bash");
    call["toolArgs"]["command"] = "./slow".into();
    send("preToolUse", &call);
    call["toolResult"]["textResultForLlm"] = "<command with shellId: 0 is still running after 30 seconds.>".into();
    send("postToolUse", &call);
    scratch.sh("rm notes.txt").ok();
    send("agentStop", &recorded(&scratch, "copilot/native-agent-stop"));
    scratch.expect("undo --yes", "UNDO_APPLIED");
    assert_eq!(scratch.read("notes.txt"), "changed\n");
}

#[test]
fn copilot_is_spared_a_prompt_only_for_a_line_that_is_one_pre_authorised_command() {
    let scratch = installed("copilot", "--worktree auto");
    let is_approved = |line: &str| {
        let mut request = recorded(&scratch, "copilot/native-permission-request-bash");
        request["toolInput"]["command"] = line.into();
        let reply = run(&scratch, "agent-ops hook copilot permissionRequest", request.to_string().as_bytes());
        assert!(reply.is_null() || reply == json!({"behavior": "allow"}));
        !reply.is_null()
    };
    for line in [
        "agent-ops verify",
        "agent-ops worktree list",
        " agent-ops undo --yes\n",
        "agent-ops task create --title 'a; $(b) `c`' --criterion \"It's \\\"done\\\" | \\$1 > 2\" --criterion 日本語",
        "agent-ops verify --output .agent-ops/out/verify.json",
    ] {
        assert!(is_approved(line), "{line}");
    }
    for line in [
        "agent-ops",
        "agent-ops worktree approve x",
        "agent-ops worktree --json reject x",
        "agent-ops ci --base main",
        "agent-ops run",
        "agent-ops trust grant",
        "agent-ops task waive",
        "agent-ops task --json 'waive'",
        "agent-ops task wa\\\nive",
        "agent-ops task {waive,}",
        "agent-ops history forget",
        "npx lint-staged",
        "./agent-ops verify",
        "PATH=. agent-ops verify",
        "cd src && agent-ops verify",
        "agent-ops verify; ls",
        "agent-ops verify\nls",
        "agent-ops verify &",
        "agent-ops verify | sh",
        "agent-ops verify > README.md",
        "agent-ops verify $(ls)",
        "agent-ops verify \"`ls`\"",
        "agent-ops verify <(ls)",
        "agent-ops verify #'\nls #'",
        "agent-ops verify 'unclosed",
        "export AGENT_OPS_SESSION_ID=other; agent-ops verify",
    ] {
        assert!(!is_approved(line), "{line}");
    }
}

#[test]
fn doctor_knows_copilots_trust_and_its_switches() {
    let scratch = installed("copilot", "");
    assert_has(&scratch.ops("doctor").ok().stdout, &["WARN  copilot-trust"]);
    scratch.write("../.copilot/config.json", format!("// Managed.\n{}", json!({"trustedFolders": [scratch.home]})));
    assert!(!scratch.ops("doctor").ok().stdout.contains("copilot-trust"));
    scratch.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert_has(&scratch.ops("doctor").stdout, &["FAIL  copilot-switch", ".claude/settings.json"]);
}

#[test]
fn the_github_folder_is_guarded_only_where_it_holds_hooks() {
    assert_eq!(installed("claude", "").bash("rm -r .github"), crate::support::Hooked::Silent);
    let scratch = installed("claude,copilot", "");
    scratch.bash("rm -r .github").asks(&["guard-config"]);
    assert_eq!(scratch.write_tool(".github/workflows/ci.yml"), crate::support::Hooked::Silent);
}

#[test]
fn inherited_variables_mislead_neither_the_hook_nor_a_command() {
    let scratch = installed("claude", "--completion-gate");
    let in_copilots_shell =
        scratch.with("COPILOT_CLI", "1").with("COPILOT_PROJECT_DIR", &scratch.repo).with("CURSOR_VERSION", "3");
    let outer = in_copilots_shell.start("outer").with("CLAUDE_CODE_SESSION_ID", "outer");
    outer.bash("cat .env").denies(&["secret-read"]);
    assert_eq!(log(&scratch)[0]["harness"], "claude");

    let call = recorded(&scratch, "copilot/claude-pre-tool-use-bash");
    let inner = outer.with("COPILOT_AGENT_SESSION_ID", call["session_id"].as_str().unwrap());
    run(&inner, "agent-ops hook claude PreToolUse", call.to_string().as_bytes());
    let paused = |caller: &Scratch| caller.expect("task pause --reason Why", "TASK_PAUSED")["data"]["sessionId"].take();
    assert_eq!(paused(&inner), call["session_id"]);
    // The other way round, the same variables are set.
    inner.bash("agent-ops task pause --reason Why");
    assert_eq!(paused(&inner), "outer");
}
