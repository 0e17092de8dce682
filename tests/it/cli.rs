//! What every command has in common.

use serde_json::json;

use crate::support::{Run, Scratch, assert_has};

#[test]
fn a_usage_error_is_an_envelope_with_exit_2() {
    let scratch = Scratch::new();
    assert_has(&scratch.refusal("verify --nonsense", "USAGE_INVALID"), &["--nonsense"]);
    assert_eq!(scratch.ops("verify --nonsense").exit, 2);
    assert_has(&scratch.refusal("init --harness vim", "USAGE_INVALID"), &["`vim`", "claude"]);
    assert_has(&scratch.refusal("verify", "NOT_INSTALLED"), &["agent-ops init"]);
    assert_has(&scratch.at("..").refusal("verify", "NOT_A_REPOSITORY"), &["git init"]);
}

#[test]
fn output_goes_to_a_private_file_that_git_does_not_see() {
    let scratch = Scratch::installed("");
    assert_eq!(scratch.ops("verify --output .agent-ops/out/v.json").ok().stdout.lines().count(), 1);
    assert_eq!(scratch.json(".agent-ops/out/v.json")["data"]["status"], "PASS");
    assert_eq!(scratch.mode(".agent-ops/out/v.json"), 0o600);
    assert_eq!(scratch.git("status --porcelain"), "");

    let create = "task create --title T --criterion a --criterion b --output result.json";
    assert_has(&scratch.refusal(create, "OUTPUT_PATH_INVALID"), &[".agent-ops/out/"]);
    assert_eq!(scratch.expect("task status", "TASK_STATUS")["data"]["records"], json!([]));
}

#[test]
fn state_is_private() {
    let scratch = Scratch::installed("");
    scratch.create_task();
    assert_eq!((scratch.mode(".agent-ops/state"), scratch.mode(".agent-ops/state/store.db")), (0o700, 0o600));
}

#[test]
fn a_command_learns_its_session_in_the_documented_order() {
    let scratch = Scratch::installed("--worktree auto");
    let owner = |scratch: &Scratch, arguments: &str| {
        scratch.expect(&format!("worktree add {arguments}"), "WORKTREE_READY")["data"]["sessionId"].take()
    };
    scratch.start("started");
    assert_eq!(owner(&scratch, "a"), "started");
    assert_eq!(owner(&scratch.with("CODEX_SESSION_ID", "codex"), "b"), "codex");
    assert_eq!(owner(&scratch.with("CODEX_SESSION_ID", "codex").session("ours"), "c"), "ours");
    assert_eq!(owner(&scratch.session("ours"), "d --session flag"), "flag");
    scratch.start("second");
    assert_has(&scratch.refusal("worktree add e", "SESSION_ID_AMBIGUOUS"), &["--session"]);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let scratch = Scratch::installed("");
    let printed = scratch.ops("task create --title 'a\x1b[2Jb' --criterion x --criterion y").ok().stdout;
    assert!(!printed.contains('\x1b') && printed.contains("a\\u{1b}[2Jb"), "{printed}");
}

#[test]
fn a_signal_ends_the_verifiers_whole_group() {
    let scratch = Scratch::installed("");
    scratch.write_script("../slow", "sleep 600 & echo $! > ../pid; wait");
    scratch.configure(|config| config["verification"]["commands"] = json!([{"id": "slow", "command": "../slow"}]));
    let run = scratch.sh("agent-ops verify & until [ -s ../pid ]; do sleep 0.05; done; kill $!; wait $!");
    assert_eq!(run.exit, 143, "{}", run.stderr);
    scratch
        .sh("for n in $(seq 200); do ps -o stat= -p $(cat ../pid) | grep -qv Z || exit 0; sleep 0.05; done; exit 1")
        .ok();
}

#[test]
fn completions_and_the_man_page_know_every_command() {
    let scratch = Scratch::new();
    let complete = "source <(agent-ops completions bash); COMP_WORDS=(agent-ops worktree fi); COMP_CWORD=2; \
        $(complete -p agent-ops | sed 's/.*-F //') fi worktree; echo \"${COMPREPLY[@]}\"";
    assert_eq!(Run::of(scratch.command("bash").args(["-c", complete]), b"").stdout, "finish\n");
    for shell in ["zsh", "fish"] {
        assert_has(&scratch.ops(&format!("completions {shell}")).ok().stdout, &["allow-once", "completion-gate"]);
    }
    assert_has(&scratch.ops("man").ok().stdout, &[".TH agent-ops 1", "AGENT-OPS WORKTREE FINISH", r"\-\-max\-tokens"]);
    assert_eq!(scratch.ops("--version").ok().stdout, format!("agent-ops {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn no_color_leaves_out_every_colour() {
    let scratch = Scratch::new().with("TERM", "xterm-256color");
    let colour = regex::Regex::new("\x1b\\[[0-9;]*[1-9][0-9;]*m").unwrap();
    for command in ["--help", "verify --nonsense", "init --harness claude --profile core --dry-run"] {
        let shown = |scratch: &Scratch| scratch.at_a_terminal(&format!("agent-ops {command}")).stdout;
        assert!(colour.is_match(&shown(&scratch)), "{command}");
        assert!(!colour.is_match(&shown(&scratch.with("NO_COLOR", "1"))), "{command}");
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let scratch = Scratch::installed("");
    for command in ["--help", "man", "policy list", "policy list --json", "assay guide", "update --dry-run --office on"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(scratch.command("agent-ops").args(command.split(' ')).stdout(writer), b"");
        assert_eq!((run.exit, run.stderr.as_str()), (0, ""), "{command}");
    }
}

#[test]
fn an_agent_can_grant_neither_trust_nor_a_permit_even_without_the_guard() {
    let agent = Scratch::installed("--profile core").with("CODEX_THREAD_ID", "t");
    agent.refusal("trust grant --yes", "PERSON_REQUIRED");
    agent.refusal("allow-once 12345678", "PERSON_REQUIRED");
}

#[test]
fn the_explained_config_hides_secrets_in_json_too() {
    let scratch = Scratch::installed("");
    scratch.configure(|config| config["verification"]["commands"][0]["args"] = json!(["postgres://me:hunter22@db"]));
    let explained = scratch.ops("config explain --json").ok().stdout;
    assert!(explained.contains("postgres://me:") && !explained.contains("hunter22"), "{explained}");
}

#[test]
fn a_home_under_git_is_no_project_when_a_link_leads_to_it() {
    let scratch = Scratch::new();
    scratch.write(".agent-ops/config.json", "{}");
    scratch.sh("ln -s repo ../link").ok();
    scratch.with("HOME", scratch.home.join("link")).refusal("verify", "NOT_INSTALLED");
}
