//! `tests/data/interface.txt` lists each command, flag, code, installed hook command and JSON field.
//!
//! `UPDATE_GENERATED=1` only adds to it. A line that no longer holds is a broken promise, and no switch mends that.

use std::collections::BTreeSet;

use agent_ops::testing::codes;
use serde_json::Value;

use crate::generated::commands;
use crate::run::{START, Site};
use crate::support::Scratch;
use crate::support::assert_current;

const FILE: &str = "tests/data/interface.txt";

fn command_line() -> Vec<String> {
    let mut lines = Vec::new();
    for (path, command) in commands() {
        lines.push(format!("command {path}"));
        lines.extend(command.get_all_aliases().map(|alias| format!("command {path}, also {alias}")));
        for argument in command.get_arguments() {
            let name = match argument.get_long() {
                Some(long) => format!("flag {path} --{long}"),
                None => format!("operand {path} {}", argument.get_id().as_str().to_uppercase()),
            };
            lines.extend(argument.get_short().map(|short| format!("{name}, also -{short}")));
            lines.extend((!argument.is_required_set()).then(|| format!("{name}, optional")));
            let values = argument.get_possible_values().into_iter().filter(|_| argument.get_action().takes_values());
            lines.extend(values.map(|value| format!("{name}={}", value.get_name())));
            lines.push(name);
        }
    }
    lines
}

fn fields(at: &str, value: &Value, lines: &mut Vec<String>) {
    let kind = match value {
        Value::Object(members) => {
            members.iter().for_each(|(key, inner)| fields(&format!("{at}.{key}"), inner, lines));
            return lines.push(at.to_owned());
        }
        Value::Array(items) => {
            for item in items {
                fields(&format!("{at}[]"), item, lines);
            }
            "list"
        }
        Value::Null => return lines.push(at.to_owned()),
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
    };
    lines.extend([at.to_owned(), format!("{at}: {kind}")]);
}

/// Plays each command once. Those of `assay` have a snapshot of their own.
fn answers() -> Vec<String> {
    let site = Site::on(&Scratch::installed(
        "--profile run --worktree auto --completion-gate --harness all --review-target codex",
    ));
    let (session, mut lines) = (site.session("s1"), Vec::new());
    session.hook("claude", "SessionStart", serde_json::json!({}));
    let hooks = site.sh("grep -rohE 'command -v agent-ops.*hook [a-z]+ [A-Za-z]+' .claude .codex .gemini .agents").ok();
    lines.extend(hooks.stdout.lines().map(|command| format!("hook {command}")));
    let mut play = |scratch: &Scratch, script: &str| {
        for line in script.split("; ") {
            let answer: Value = serde_json::from_str(&scratch.ops(&format!("{line} --json")).stdout).unwrap();
            let name =
                commands().into_iter().rfind(|(path, _)| format!("agent-ops {line}").starts_with(path)).unwrap().0;
            fields(&format!("json {name} {} ", answer["code"].as_str().unwrap()), &answer["data"], &mut lines);
            fields(
                "json envelope ",
                &serde_json::json!({"code": answer["code"], "status": answer["status"], "errors": answer["errors"]}),
                &mut lines,
            );
        }
    };
    let refusal = session.bash("git reset --hard").denies(&[]);
    let code = &refusal.split("allow-once ").nth(1).unwrap()[..8];
    play(
        &site,
        &format!("doctor; config explain; trust status; trust revoke; trust grant --yes; allow-once {code}; log"),
    );
    play(&site, "policy check 'git reset --hard'; policy list; policy test; completions bash; man; verify --nonsense");
    let two = "--criterion a --criterion b";
    play(
        &session,
        &format!("worktree add w; task create --title T {two}; task create --title U --parent task-1 {two}"),
    );
    let inside = session.at(".worktrees/w");
    inside.sh("echo two >src/lib.rs; touch broken").ok();
    inside.sh("echo draft >draft").ok();
    inside.write_tool("draft");
    inside.sh("rm draft").ok();
    play(&site.at(".worktrees/w"), "history; history show 1; undo --dry-run; undo --yes; history forget draft");
    inside.sh("rm draft").ok();
    play(&inside, "verify; task pause --reason Why; status; allow-stop --session s1; task waive --reason Red");
    inside.sh("printf 'test:\\n\\t@true\\n' >Makefile").ok();
    play(&inside, "verify; task declare --verifier make-test --reason Meant");
    inside.sh("rm broken; git checkout Makefile").ok();
    play(&inside, "worktree commit -m Two; worktree sync; verify; review; review --yes; review show; task complete");
    play(
        &inside,
        "batch --parent task-1 --yes; task attach --task task-1; task status; task status --parent task-1; task export",
    );
    play(
        &session,
        "worktree list; worktree resume w; worktree finish w; worktree add x; worktree remove x; worktree prune",
    );
    play(
        &session,
        &format!("task archive --task task-2; {START} --wait; run status; run status run-1; run logs run-1; status"),
    );
    play(
        &site,
        "update --office on --dry-run; update --office on --yes; office --no-open; uninstall --yes; init --harness claude --yes",
    );
    site.sh("rm ~/.agent-ops/state/office/office.json").ok();
    lines
}

#[test]
fn nothing_that_was_promised_is_gone_or_changed() {
    let codes = codes().into_iter().map(|(code, exit_status, _)| format!("code {code} exits with {exit_status}"));
    let now: BTreeSet<_> =
        command_line().into_iter().chain(codes).chain(answers()).map(|line| line.trim_end().to_owned()).collect();
    let saved = std::fs::read_to_string(format!("{}/{FILE}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let gone: Vec<_> = saved.lines().filter(|line| !now.contains(*line)).collect();
    assert!(gone.is_empty(), "these were promised, and no longer hold:\n{}", gone.join("\n"));
    assert_current(FILE, &now.into_iter().fold(String::new(), |all, line| all + &line + "\n"));
}
