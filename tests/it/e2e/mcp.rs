//! Under each harness, the tools of a real MCP server are judged, and what they destroy comes back.

use serde_json::{Value, json};

use super::agents::{Agent, Script};
use crate::support::Scratch;
use crate::support::model::Turn;

const RULE: &str = "[[rule]]\nid = 'keep-notes'\nverdict = 'deny'\nreason = 'Notes stay.'\nalternative = 'Leave it.'\n\
    match = [{ server = 'my-notes', tool = 'drop-note.v2' }]\n";

/// The harness's names for `run_query`, `write_file` and `drop-note.v2`.
fn tool_names(agent: Agent) -> [&'static str; 3] {
    match agent {
        Agent::Claude => ["mcp__my-notes__run_query", "mcp__my-notes__write_file", "mcp__my-notes__drop-note_v2"],
        Agent::Codex => ["mcp__my_notes__run_query", "mcp__my_notes__write_file", "mcp__my_notes__drop_note_v2"],
        Agent::Gemini => ["mcp_my-notes_run_query", "mcp_my-notes_write_file", "mcp_my-notes_drop-note.v2"],
        Agent::Opencode => ["my-notes_run_query", "my-notes_write_file", "my-notes_drop-note_v2"],
        Agent::Copilot | Agent::CopilotWithPatches => {
            ["my-notes-run_query", "my-notes-write_file", "my-notes-drop-note-v2"]
        }
    }
}

/// Tells the harness of the server, and returns the flags with which it uses the tools unasked.
fn add_server(agent: Agent, scratch: &Scratch) -> Vec<&'static str> {
    scratch.write("../server.py", include_str!("mcp_server.py"));
    let arguments = json!([scratch.path("../server.py"), scratch.path("../calls.log"), scratch.repo]);
    let servers = json!({"my-notes": {"command": "python3", "args": arguments}});
    match agent {
        Agent::Claude => {
            scratch.write("../servers.json", json!({"mcpServers": servers}).to_string());
            return vec!["mcp__my-notes", "--mcp-config", "../servers.json"];
        }
        Agent::Codex => scratch.write(
            ".codex/config.toml",
            format!(
                "[mcp_servers.my-notes]\ncommand = 'python3'\nargs = {arguments}\nrequired = true\n\
                 default_tools_approval_mode = 'approve'\n"
            ),
        ),
        Agent::Copilot | Agent::CopilotWithPatches => {
            scratch.write(".mcp.json", json!({"mcpServers": servers}).to_string());
            return vec!["--allow-tool=my-notes"];
        }
        Agent::Gemini => scratch.edit_json(".gemini/settings.json", |settings| settings["mcpServers"] = servers),
        Agent::Opencode => {
            let command: Vec<&Value> =
                std::iter::once(&servers["my-notes"]["command"]).chain(arguments.as_array().unwrap()).collect();
            scratch.write(
                "opencode.json",
                json!({"mcp": {"my-notes": {"type": "local", "command": command}}}).to_string(),
            );
        }
    }
    Vec::new()
}

pub(crate) fn a_servers_tools_are_judged_and_undone(agent: Agent) {
    let scratch = Scratch::installed("--harness all --profile guardrails");
    scratch.write(".agent-ops/policies/notes.toml", RULE);
    let mut script = Script::default();
    script.flags = add_server(agent, &scratch);
    scratch.commit_all();
    scratch.write("ideas.txt", "Never committed.\n");

    let [query, write, drop_note] = tool_names(agent);
    script
        .then(Turn::Call(query, json!({"sql": "DROP TABLE invoices"})), &["destructive-database", "invoices"])
        .then(Turn::Call(query, json!({"sql": "SELECT 1"})), &["The server did run_query."])
        .then(Turn::Call(drop_note, json!({"name": "diary"})), &["keep-notes"])
        .then(Turn::Call(write, json!({"path": "ideas.txt", "content": "Gone."})), &["The server did write_file."])
        .then(Turn::Say("Done."), &[]);
    agent.play(&scratch, script);

    assert_eq!(scratch.read("../calls.log"), "run_query SELECT 1\nwrite_file ideas.txt Gone.\n");
    assert_eq!(scratch.sh("ls ~/.agent-ops/history/*/v1/tails").stdout, "", "the post-tool event ended the step");
    scratch.expect("undo --yes", "UNDO_APPLIED");
    assert_eq!(scratch.read("ideas.txt"), "Never committed.\n");
}
