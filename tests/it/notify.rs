//! `notify`: a person hears once that they are needed.

use serde_json::{Value, json};

use crate::report::{stop_until_released, with_work};
use crate::run::{START, Site};
use crate::support::{Scratch, assert_has, eventually};

const CONFIG: &str = "../.agent-ops/config.json";

/// A notifier that adds what it gets to `~/heard`, and then does `more`.
fn listen(scratch: &Scratch, more: &str) {
    scratch.write_script("../listen", &format!("cat >>~/heard; {more}"));
    scratch.write(CONFIG, json!({"notify": {"command": "~/listen"}}).to_string());
}

/// Once every sender has ended.
fn heard(scratch: &Scratch) -> Vec<Value> {
    eventually(|| scratch.processes().is_empty());
    let lines = std::fs::read_to_string(scratch.home.join("heard")).unwrap_or_default();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn kinds(scratch: &Scratch) -> Vec<String> {
    heard(scratch).iter().map(|event| event["kind"].as_str().unwrap().to_owned()).collect()
}

fn ask(scratch: &Scratch, question: &str) {
    scratch.start("asker").with("Q", question).sh("agent-ops task pause --reason=\"$Q\"").ok();
}

#[test]
fn each_event_is_sent_once_and_redacted() {
    let person = Scratch::installed("--completion-gate --landing approval");
    listen(&person, "");
    let session = with_work(&person, "login", "Log in");
    session.sh("agent-ops worktree finish login && agent-ops worktree finish login").ok();
    assert_eq!(kinds(&person), ["approval"]);

    let token = format!("ghp_{}", "a1B2".repeat(9));
    session.write(".worktrees/login/more.txt", "");
    session.sh(&format!("for twice in 1 2; do agent-ops task pause --reason 'May I use {token}?'; done")).ok();
    session.stop().tells(&["GATE_RELEASED"]);
    assert_eq!(kinds(&person), ["approval", "question"]);
    stop_until_released(&session);
    session.stop();
    assert_eq!(kinds(&person), ["approval", "question", "unverified"]);

    let events = heard(&person);
    assert_eq!(events[1]["message"], "May I use [redacted]?");
    assert_eq!(events[1]["repository"], json!(person.repo));
    assert_has(events[0]["command"].as_str().unwrap(), &["agent-ops worktree approve login"]);
}

#[test]
fn a_run_says_when_it_is_blocked_and_when_it_is_done() {
    let site = Site::new();
    listen(&site, "");
    site.report("planned", &crate::run::plan(&[("a", &[])]));
    site.fake("plan", "echo 'not logged in' >&2; exit 1");
    site.expect(&format!("{START} --wait"), "RUN_HOST_UNAVAILABLE");
    assert_eq!(kinds(&site), ["run-blocked"]);
    site.fake("plan", "answer planned");
    site.ops("run resume run-1").ok();
    site.settle("RUN_COMPLETED");
    assert_eq!(kinds(&site), ["run-blocked", "run-done"]);
    let report = site.ops("report").ok().stdout;
    assert_eq!(report.matches("landed:").count(), 1, "{report}");
    assert_has(&report, &["on main: task-1 The whole", "reviewed by codex"]);
}

#[test]
fn the_next_hook_sends_what_a_sandbox_could_not_and_does_not_wait() {
    let person = Scratch::installed("--completion-gate");
    listen(&person, "until [ -e ~/go ]; do sleep 0.05; done; touch ~/ended");
    let session = person.without_root().start("s1");
    person.chmod("../.agent-ops", 0o500);
    session.ops("task pause --reason Why").ok();
    assert!(kinds(&person).is_empty());
    person.chmod("../.agent-ops", 0o700);

    // This returns only when the hook's pipes are closed.
    session.stop();
    person.write("../go", "");
    assert_eq!(kinds(&person), ["question"]);
    assert!(person.path("../ended").exists());
}

#[test]
fn doctor_names_a_notifier_that_is_missing_or_ran_out_of_time() {
    let person = Scratch::installed("");
    person.write(CONFIG, r#"{"notify": {"command": "no-such-notifier"}}"#);
    assert_has(&person.ops("doctor").stdout, &["WARN  notify: The notifier `no-such-notifier` cannot be found"]);
    person.write(CONFIG, r#"{"notify": {"command": "sleep", "args": ["600"], "timeoutMs": 50}}"#);
    ask(&person, "Why?");
    assert!(heard(&person).is_empty());
    assert_has(&person.ops("doctor").stdout, &["WARN  notify: The last notice was not delivered", "timed out"]);
}

#[test]
#[cfg(target_os = "linux")]
fn the_desktop_gets_text_as_text() {
    let person = Scratch::installed("");
    person.write_script("../bin/notify-send", r#"printf '%s\n' "$@" >~/shown"#);
    person.write(CONFIG, r#"{"notify": "desktop"}"#);
    let path = format!("{}/bin:{}", person.home.display(), person.var("PATH"));
    ask(&person.with("PATH", path), r"-u <a href=x>$(id)</a> & \074");
    heard(&person);
    let body = r"-u &lt;a href=x&gt;$(id)&lt;/a&gt; &amp; \\074";
    assert_eq!(
        person.read("../shown"),
        format!("--app-name=agent-ops\n--\nagent-ops in repo: an agent has a question\n{body}\n")
    );
}

#[test]
fn no_file_in_a_repository_chooses_the_notifier() {
    let person = Scratch::installed("");
    listen(&person, "");
    let own = person.read(CONFIG);
    for file in ["config.json", "config.local.json"] {
        person.write(&format!(".agent-ops/{file}"), &own);
        assert_has(&person.refusal("status", "CONFIG_INVALID"), &[file, "`notify`", "~/.agent-ops/config.json"]);
        person.sh("git checkout -q .agent-ops && rm -f .agent-ops/config.local.json").ok();
    }

    person.write("tools/.agent-ops/config.json", &own);
    let redirected = person.with("AGENT_OPS_HOME", person.path("tools"));
    ask(&redirected, "From the repository's own home?");
    assert_has(&redirected.ops("doctor").stdout, &["lies in a repository"]);
    assert!(heard(&person).is_empty());

    person.sh("cp ../listen tools/").ok();
    for (command, complaint) in [("~/repo/tools/listen", "lies in this repository"), ("tools/listen", "notify.command")]
    {
        person.write(CONFIG, json!({"notify": {"command": command}}).to_string());
        assert_has(&person.ops("doctor").stdout, &[complaint]);
    }
}

#[test]
fn a_home_under_git_notifies_for_other_repositories_only() {
    let person = Scratch::installed("");
    let home = person.at("..");
    home.sh(
        "git init -q && echo '*' >.gitignore && agent-ops init --scope user --harness claude --completion-gate --yes",
    )
    .ok();
    person.write_script("../listen", "cat >>~/heard");
    person.edit_json(CONFIG, |config| config["notify"] = json!({"command": "sh", "args": ["-c", "~/listen"]}));
    ask(&home, "In the home?");
    assert!(heard(&person).is_empty());
    ask(&person, "In a project?");
    assert_eq!(kinds(&person), ["question"]);
}
