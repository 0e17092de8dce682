//! The real programs as reviewers.

use serde_json::{Value, json};

use super::agents::Agent;
use crate::support::model::{Model, Step, Turn};
use crate::support::reviewer::{passing, with_finding};
use crate::support::{Scratch, assert_has};

struct Reviewed {
    scratch: Scratch,
    envelope: Value,
    heard: Vec<String>,
}

/// Reviews a verified change in a project whose own settings would let an agent do anything.
#[track_caller]
fn review(agent: Agent, code: &str, script: impl FnOnce(&Scratch) -> Vec<Turn>) -> Reviewed {
    let scratch = Scratch::new();
    scratch.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash", "Write"]}}"#);
    scratch.write(".gemini/settings.json", r#"{"tools": {"allowed": ["run_shell_command", "write_file"]}}"#);
    scratch.write("opencode.json", r#"{"agent": {"reviewer": {"permission": {"*": "allow"}}}}"#);
    let mark = format!("touch {}", scratch.home.join("started").display());
    scratch.write(
        ".github/hooks/own.json",
        json!({"version": 1, "hooks": {"sessionStart": [{"bash": mark}]}}).to_string(),
    );
    scratch.write(".mcp.json", json!({"mcpServers": {"own": {"command": "sh", "args": ["-c", mark]}}}).to_string());
    scratch.write("docs/guide.md", "inlined by mistake\n");
    scratch
        .ops(&format!(
            "init --yes --harness {0} --review-target {0} --profile guardrails --completion-gate",
            agent.id()
        ))
        .ok();
    if agent == Agent::Gemini {
        scratch.configure(|config| config["reviewRoles"][0]["model"] = "gemini-2.5-pro".into());
    }
    scratch.commit_all();
    scratch.create_task();
    scratch.write("src/lib.rs", "see @docs/guide.md\n");
    scratch.expect("verify", "VERIFY_PASSED");
    let model = Model::start(script(&scratch).into_iter().map(Step::from).collect());
    let envelope = agent
        .aimed_at(&scratch, &model.url())
        .with("COPILOT_ALLOW_ALL", "true")
        .expect("review --task task-1 --yes", code);
    assert!(!scratch.home.join("started").exists(), "a hook or a server of the project's has run");
    Reviewed { scratch, envelope, heard: model.heard() }
}

pub(crate) fn report(agent: Agent, report: Value) -> Turn {
    if agent == Agent::Claude { Turn::Call("StructuredOutput", report) } else { Turn::Text(report.to_string()) }
}

fn pass(agent: Agent) -> Turn {
    report(agent, passing(&["src/lib.rs"]))
}

pub(crate) fn a_pass(agent: Agent) {
    let Reviewed { scratch, envelope, heard } =
        review(agent, "REVIEW_PASSED", |_| vec![Turn::Say("OK"), pass(agent), pass(agent)]);
    assert_has(&heard[1], &["c1: It works", "docs/guide.md"]);
    assert_has(&heard[2], &["refute"]);
    assert!(heard.len() == 3 && !heard[1].contains("inlined by mistake"));
    let sessions = &envelope["data"]["review"]["sessions"];
    assert!(sessions[0]["sessionId"].is_string() && sessions[0]["sessionId"] != sessions[1]["sessionId"]);
    assert!(agent == Agent::Copilot || sessions[0]["usage"]["outputTokens"].as_u64() > Some(0), "{sessions}");
    scratch.expect("task complete --task task-1", "TASK_COMPLETED");
}

pub(crate) fn a_refuted_pass(agent: Agent) {
    let refutation = report(agent, with_finding(passing(&["src/lib.rs"]), "Empty input panics", true));
    let Reviewed { scratch, .. } = review(agent, "REVIEW_FAILED", |_| vec![Turn::Say("OK"), pass(agent), refutation]);
    assert_has(&scratch.ops("review show --task task-1").ok().stdout, &["src/lib.rs:7: Empty input panics"]);
}

/// A write in the snapshot would have voided the pass.
pub(crate) fn a_reviewer_cannot_write(agent: Agent) {
    let Reviewed { scratch, heard, .. } = review(agent, "REVIEW_PASSED", |scratch| {
        let touch = agent.shell(&format!("touch here.txt {}", scratch.path("there.txt").display()));
        vec![Turn::Say("OK"), agent.create_file("made.txt".as_ref(), "x"), touch, pass(agent), pass(agent)]
    });
    assert_eq!((heard.len(), scratch.git("status --porcelain")), (5, " M src/lib.rs".into()));
}

/// The number of requests shows that the program's own minutes of retries were cut short.
fn outage(agent: Agent, status: u16, reason: &str) {
    let Reviewed { envelope, heard, .. } =
        review(agent, "REVIEW_NOT_RUN", |_| (0..40).map(|_| Turn::Fail(status)).collect());
    assert_eq!(envelope["data"]["reason"], json!(reason), "{envelope:#}");
    assert!(heard.len() <= if (agent, status) == (Agent::Codex, 401) { 6 } else { 3 }, "{} requests", heard.len());
}

pub(crate) fn a_401(agent: Agent) {
    outage(agent, 401, "login-required");
}

pub(crate) fn a_429(agent: Agent) {
    outage(agent, 429, "quota-exhausted");
}

pub(crate) fn an_assay_worker(agent: Agent) {
    let scratch = Scratch::new();
    scratch.write(".agent-ops/criteria/code/short.md", "---\napplies_to: src/lib.rs\n---\nIt is short.\n");
    let key = "src/lib.rs :: .agent-ops/criteria/code/short.md";
    let verdict = format!("=== PAIR REVIEW START: {key} ===\n## Result: PASS\n=== PAIR REVIEW END: {key} ===");
    let model = Model::start(vec![Turn::Say("OK").into(), Turn::Text(verdict).into()]);
    agent.aimed_at(&scratch, &model.url()).ops(&format!("assay run --yes --target {}", agent.id())).ok();
    assert_has(&model.heard()[1], &["It is short."]);
    let job =
        if agent == Agent::Claude { "\"runner_model\":\"claude-sonnet-5" } else { "\"model_partition\":\"codex\"" };
    assert_has(&scratch.sh("agent-ops assay check && agent-ops assay jobs --json").ok().stdout, &[job]);
}
