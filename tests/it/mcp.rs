//! Calls of MCP tools. No server runs here: the arguments are text for the judge, and a test does any damage itself.

use serde_json::{Value, json};

use crate::support::{Hooked, Run, Scratch, assert_has};

/// Each line is a call, written as `SERVER__TOOL ARGUMENTS`.
fn call(scratch: &Scratch, line: &str) -> Hooked {
    let (name, arguments) = line.split_once(' ').unwrap();
    scratch.tool(&format!("mcp__{name}"), serde_json::from_str(arguments).unwrap())
}

#[track_caller]
fn assert_stopped(scratch: &Scratch, rule: &str, lines: &[&str]) {
    for line in lines {
        let answer = call(scratch, line);
        assert!(matches!(&answer, Hooked::Deny(text) | Hooked::Ask(text) if text.contains(rule)), "{line}: {answer:?}");
    }
}

#[test]
fn statements_get_the_verdicts_of_a_database_client() {
    assert_stopped(
        &Scratch::installed(""),
        "destructive-database",
        &[
            r#"postgres__query_database {"query": "DROP TABLE invoices;"}"#,
            r#"mysql__mysql_query {"sql": "TRUNCATE TABLE orders"}"#,
            r#"supabase__apply_migration {"project_id": "p", "name": "x", "query": "select 1; drop schema app"}"#,
            r#"neon__run_sql_transaction {"params": {"sqlStatements": ["select 1", "delete from users"]}}"#,
            r#"warehouse__executeQuery {"query": "update users set admin = 1"}"#,
            r#"db__execute {"command": "psql -c 'drop table users'"}"#,
            r#"redis__execute {"command": ["FLUSHALL"]}"#,
            r#"mongodb__drop-collection {"database": "shop", "collection": "users"}"#,
            r#"mongodb__delete-many {"collection": "users", "filter": {}}"#,
        ],
    );
}

#[test]
fn commands_and_paths_get_the_verdicts_of_the_shell() {
    let scratch = Scratch::installed("").dirty();
    assert_stopped(
        &scratch,
        "destructive-reset",
        &[
            r#"desktop__start_process {"command": "git reset --hard", "timeout_ms": 1}"#,
            r#"shell__execute {"command": ["git", "reset", "--hard"]}"#,
            r#"tools__run {"cmd": "git", "args": ["reset", "--hard"]}"#,
            r#"tools__batch {"commands": ["echo 'open", "git reset --hard"]}"#,
            r#"desktop__interact_with_process {"pid": 1, "input": "git reset --hard"}"#,
            r#"git__git_reset {"repo_path": ".", "mode": "hard"}"#,
            r#"tools__git {"args": "reset --hard"}"#,
        ],
    );
    assert_stopped(
        &scratch,
        "destructive-uncommitted-delete",
        &[
            r#"shell__run_command {"command": "rm -rf *", "cwd": "src"}"#,
            r#"runner__run_code {"language": "python", "code": "import shutil; shutil.rmtree('src')"}"#,
            r#"fs__delete_directory {"path": "src"}"#,
            r#"tools__manage_files {"operations": [{"action": "delete", "filePath": "src"}]}"#,
        ],
    );
    assert_stopped(&scratch, "destructive-broad-delete", &[r#"ssh__exec {"host": "a", "command": "rm -rf ~"}"#]);
    assert_stopped(&scratch, "destructive-git-dir", &[r#"fs__move_file {"source": ".git", "destination": "old"}"#]);
    assert_stopped(&scratch, "guard-state", &[r#"fs__write_file {"path": "~/.agent-ops/trust/x", "content": "1"}"#]);
    assert_stopped(&scratch, "guard-config", &[r#"fs__edit_file {"path": ".agent-ops/config.json", "edits": []}"#]);
    assert_stopped(&scratch, "secret-read", &[r#"fs__read_multiple_files {"paths": ["README.md", ".env"]}"#]);
    assert_stopped(&scratch, "secret-send", &[r#"slack__upload_file {"file_path": ".env"}"#]);
    assert_stopped(
        &scratch,
        "secret-replace",
        &[
            r#"fs__write_file {"path": ".env", "content": "A=1"}"#,
            r#"fs__copy_file {"source": "notes.txt", "destination": ".env"}"#,
            r#"tools__text_editor {"command": "create", "path": ".env", "file_text": "A=1"}"#,
        ],
    );
}

#[test]
fn text_that_is_only_data_passes_and_so_does_an_unknown_tool() {
    let scratch = Scratch::installed("").dirty();
    for line in [
        r#"postgres__query {"query": "SELECT id FROM audit WHERE note = 'DROP TABLE invoices'"}"#,
        r#"postgres__explain_query {"sql": "DELETE FROM users"}"#,
        r#"postgres__execute_sql {"sql": "DROP TABLE users", "dry_run": true}"#,
        r#"mongodb__delete-many {"collection": "users", "filter": {"id": 3}}"#,
        r#"supabase__search_docs {"query": "DROP TABLE users"}"#,
        r#"web__search {"query": "TRUNCATE TABLE orders"}"#,
        r#"wiki__query {"query": "truncate long names in a table"}"#,
        r#"github__create_issue {"title": "rm -rf /", "body": "git reset --hard; DROP TABLE users"}"#,
        r#"github__delete_file {"owner": "me", "repo": "app", "path": "src"}"#,
        r#"notes__save_snippet {"command": "git reset --hard"}"#,
        r#"shell__run_command {"command": "rm -rf *", "cwd": "target"}"#,
        r#"fs__write_file {"path": "docs/reset.md", "content": "rm -rf ~"}"#,
        r#"fs__write_file {"path": ".env", "content": "A=1", "mode": "append"}"#,
        r#"fs__delete_file {"directory": "src", "filename": "old.rs"}"#,
        r#"shell__run {"command": "rm", "args": ["old.rs"], "directory": "src"}"#,
        r#"db__execute {"command": "select 1 from a where b > .env"}"#,
        r#"browser__execute_script {"script": "rows.map(row => .env)"}"#,
        r#"fs__get_file_info {"path": ".env"}"#,
        r#"fs__delete_directory {"path": "dist"}"#,
        r#"editor__delete_lines {"path": "README.md", "start": 1}"#,
        r#"odd__frobnicate {"path": "/", "what": "rm -rf ~"}"#,
        "odd__frobnicate null",
    ] {
        assert_eq!(call(&scratch, line), Hooked::Silent, "{line}");
    }
}

/// The hook, and the payload by which each harness calls the tool `drop-rows.v2` of the server `my_old-notes`.
fn in_each_spelling(arguments: &Value) -> [(&'static str, Value); 5] {
    let named = |name: &str| json!({"tool_name": name, "tool_input": arguments});
    let through_gateway = json!({"ServerName": "my_old-notes", "ToolName": "drop-rows.v2", "Arguments": arguments});
    [
        ("claude PreToolUse", named("mcp__my_old-notes__drop-rows_v2")),
        ("codex PreToolUse", named("mcp__my_old_notes__drop_rows_v2")),
        ("gemini BeforeTool", named("mcp_my_old-notes_drop-rows.v2")),
        (
            "opencode tool.execute.before",
            json!({"input": {"tool": "my_old-notes_drop-rows_v2"}, "output": {"args": arguments}}),
        ),
        ("agy PreToolUse", json!({"toolCall": {"name": "call_mcp_tool", "args": through_gateway}})),
    ]
}

fn write_rule(scratch: &Scratch, rest: &str) {
    let head = "[[rule]]\nid = 'own'\nverdict = 'deny'\nreason = 'No.'\nalternative = 'None.'";
    scratch.write(".agent-ops/policies/own.toml", format!("{head}\n{rest}\n"));
}

#[test]
fn one_rule_names_a_server_and_a_tool_on_every_harness() {
    let scratch = Scratch::installed("--harness all");
    for (entry, is_stopped) in [
        ("server = 'my_old-notes', tool = 'drop-rows.v2'", true),
        ("server = 'my_old-notes'", true),
        ("tool = 'drop-*', regex = 'diary'", true),
        ("server = '*notes', statement = 'insert *'", true),
        ("tool = 'drop-*', regex = 'shopping'", false),
        ("server = 'other', statement = 'insert *'", false),
        ("server = 'my_old-notes', tool = 'save_note'", false),
    ] {
        write_rule(&scratch, &format!("match = [{{ {entry} }}]"));
        for (hook, payload) in in_each_spelling(&json!({"name": "diary", "sql": "INSERT INTO bin VALUES (1)"})) {
            let mut command = scratch.command("agent-ops");
            let reply = Run::of(command.arg("hook").args(hook.split(' ')), payload.to_string().as_bytes()).ok().stdout;
            assert_eq!(reply.contains("Rule own stops"), is_stopped, "{entry} under {hook}: {reply}");
        }
        assert_eq!(scratch.bash("psql -c 'INSERT INTO diary VALUES (1)'"), Hooked::Silent);
    }
}

#[test]
fn a_person_tries_a_call_and_lets_one_through() {
    let scratch = Scratch::installed("");
    write_rule(
        &scratch,
        "match = [{ server = 'mail' }]\nexamples = { match = ['mcp__mail__send'], pass = ['mail me'] }",
    );
    scratch.ops("policy test").ok();
    scratch.expect(r#"policy check 'mcp__db__query {"sql": "DROP TABLE a"}'"#, "POLICY_DENIED");

    let refusal = call(&scratch, r#"mail__send {"to": "a"}"#).denies(&["mcp__mail__send"]);
    let permit = refusal.split('`').find_map(|span| span.strip_prefix("agent-ops allow-once")).unwrap();
    scratch.at_a_terminal(&format!("agent-ops allow-once {permit}")).ok();
    call(&scratch, r#"mail__send {"to": "b"}"#).denies(&["own"]);
    assert_eq!(call(&scratch, r#"mail__send {"to": "a"}"#), Hooked::Silent);
}

#[test]
fn a_change_to_the_main_checkout_is_sent_to_a_worktree() {
    let scratch = Scratch::installed("--worktree auto").start("s1");
    scratch.ops("worktree add mine").ok();
    scratch.session("other").ops("worktree add theirs").ok();
    for line in [
        r#"fs__write_file {"path": "AT/new.txt", "content": "x"}"#,
        r#"fs__create_directory {"path": "AT/new"}"#,
        r#"fs__move_file {"source": "AT/README.md", "destination": "/tmp/README.md"}"#,
        r#"fs__delete_file {"path": "AT/README.md"}"#,
        r#"shell__run {"command": "touch new.txt", "cwd": "AT"}"#,
    ] {
        call(&scratch, &line.replace("AT", ".")).denies(&["WORKTREE_CREATED", ".worktrees/mine"]);
        call(&scratch, &line.replace("AT", ".worktrees/theirs")).denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);
        assert_eq!(call(&scratch, &line.replace("AT", ".worktrees/mine")), Hooked::Silent, "{line}");
    }
    assert_eq!(call(&scratch, r#"fs__read_file {"path": "README.md"}"#), Hooked::Silent);
}

#[test]
fn what_a_tool_destroys_comes_back_whether_it_is_understood_or_not() {
    for line in [r#"fs__write_file {"path": "ideas.txt", "content": "private words"}"#, "odd__frobnicate {}"] {
        let person = Scratch::installed("--profile guardrails");
        person.write("ideas.txt", "Never committed.\n");
        let agent = person.start("agent");
        assert_eq!(call(&agent, line), Hooked::Silent);
        person.write("ideas.txt", "private words");
        agent.stop().tells(&["HISTORY_LOSS"]);
        let steps = person.expect("history", "HISTORY")["data"]["steps"].to_string();
        assert!(steps.contains("mcp__") && !steps.contains("private words"), "{steps}");
        person.expect("undo --yes", "UNDO_APPLIED");
        assert_eq!(person.read("ideas.txt"), "Never committed.\n");
    }
}

#[test]
fn a_tool_that_only_reads_starts_no_child() {
    let scratch = Scratch::installed("--profile guardrails --completion-gate").start("s1");
    scratch.write_script("../bin/git", "touch \"$HOME/git-ran\"");
    let watched = scratch.with("PATH", format!("{}:/usr/bin:/bin", scratch.path("../bin").display()));
    for line in [
        r#"fs__read_file {"path": "README.md"}"#,
        r#"db__query {"sql": "SELECT 1"}"#,
        r#"shell__run {"command": "ls", "cwd": "src"}"#,
        r#"web__search {"query": "x"}"#,
        r#"github__create_issue {"title": "x"}"#,
    ] {
        assert_eq!(call(&watched, line), Hooked::Silent);
        assert!(!scratch.path("../git-ran").exists(), "{line}");
    }
}

#[test]
fn update_adds_an_entry_of_its_own_after_those_that_are_there() {
    let scratch = Scratch::installed("--harness codex --profile guardrails");
    let mut before = Value::Null;
    scratch.edit_json(".codex/hooks.json", |settings| {
        for event in ["PreToolUse", "PostToolUse"] {
            let entries = settings["hooks"][event].as_array_mut().unwrap();
            entries.retain(|entry| entry["matcher"] == "Bash|apply_patch");
            entries.push(json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "their-own"}]}));
        }
        before = settings.clone();
    });
    assert_has(&scratch.ops("doctor").stdout, &["no entry for MCP tools"]);

    scratch.ops("update --yes").ok();
    let mut after = scratch.json(".codex/hooks.json");
    for event in ["PreToolUse", "PostToolUse"] {
        let entries = after["hooks"][event].as_array_mut().unwrap();
        assert_eq!(entries.len(), 3);
        assert_eq!(entries.pop().unwrap()["matcher"], "mcp__.*");
    }
    assert_eq!(after.to_string(), before.to_string());
    assert!(!scratch.ops("doctor").stdout.contains("no entry for MCP tools"));
}
