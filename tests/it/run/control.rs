//! Questions, stops, crashes and changes of the ground.

use serde_json::json;

use super::{START, Site, plan};
use crate::support::assert_has;
use crate::support::eventually;
use crate::support::reviewer::{held, is_alive};

#[test]
fn independent_work_goes_on_while_a_question_waits() {
    let site = Site::new();
    site.report("asks", &json!({"question": "Which colour?"}));
    site.fake("plan.1", "answer asks");
    site.fake("as-a", "case $input in *SQLite*) ;; *) say 'QUESTION: Which database?'; exit ;; esac");
    let asked = site.expect(&format!("{START} --wait"), "RUN_AWAITING_INPUT")["data"].take();
    assert_eq!([&asked["state"], &asked["questions"][0]["text"]], ["awaiting-input", "Which colour?"]);
    site.expect("run respond run-1 --answer ' '", "USAGE_INVALID");
    let asked = site.expect("run respond run-1 --answer Sage --wait", "RUN_AWAITING_INPUT")["data"].take();
    assert_eq!(asked["questions"][0]["command"], "agent-ops run respond run-1 --task task-2 --answer \"ANSWER\"");
    site.until(|status| status["tasks"][2]["phase"] == "done");
    site.expect("run respond run-1 --task task-3 --answer x", "RUN_NO_QUESTION");

    site.kill_supervisor();
    site.expect("run respond run-1 --answer 'SQLite; $(touch pwned)' --wait", "RUN_COMPLETED");
    assert_has(&site.calls("plan", "input")[1], &["Question: Which colour?\nAnswer: Sage"]);
    assert_has(&site.turns_of("a")[1], &["Answer: SQLite; $(touch pwned)", "--resume s-a"]);
    site.assert_landed_once();
}

/// Holds the first call that gets there, whatever becomes of it.
const ONCE: &str = r#"if mkdir "$HOME/fake/held" 2>/dev/null; then echo $$ >"$HOME/fake/held/pid"; sleep 600; fi"#;

#[test]
fn killed_in_each_phase_a_run_resumes_and_lands_the_same_tree_once() {
    let in_whole = |script: &str| format!("case $PWD in */run-1) {script} ;; esac");
    let in_main = |state: &str| format!("if [ $1 = {state} ] && grep -q ' refs/heads/main$'; then {ONCE}; fi");
    for (phase, place, script, works) in [
        ("planning", "../fake/plan.1", ONCE.to_owned(), 3),
        ("implementing", "../fake/as-c", ONCE.to_owned(), 4),
        ("implementing", ".git/hooks/pre-commit", ONCE.to_owned(), 3),
        ("implementing", ".git/hooks/post-merge", in_whole(ONCE), 3),
        ("verifying", "../fake/check", in_whole(&format!("git diff --quiet main || {{ {ONCE}; }}")), 3),
        ("reviewing", "../fake/review.7", ONCE.to_owned(), 3),
        ("integrating", ".git/hooks/reference-transaction", in_main("committed"), 3),
    ] {
        let site = Site::new();
        // The whole then differs from each subtask's content, and is verified anew.
        let differs = "[ $(git -C ../run-1 rev-list --count main..) = 2 ] || exit 0; echo x >../run-1/new.txt";
        let differs = format!("case $PWD in */run-1-c) {differs}; git -C ../run-1 add new.txt ;; esac");
        site.write_script("../fake/check", "");
        site.configure(|config| {
            config["verification"]["commands"][0] = json!({"id": "check", "command": site.home.join("fake/check")})
        });
        site.commit_all();
        site.write_script(place, &format!("{script}\n{}", if phase == "verifying" { &differs } else { "" }));
        site.report("planned", &plan(&[("a", &[]), ("b", &["a"]), ("c", &["b"])]));
        site.ops(START).ok();
        site.await_fake("held/pid");
        site.kill_supervisor();
        let (status, orphan) = (site.status(), site.read("../fake/held/pid"));
        assert_eq!([&status["phase"], &status["resume"]], [phase, "agent-ops run resume run-1"], "{place}");
        // A model's session ends with its supervisor, and so spends nothing unseen.
        let is_session = place.starts_with("../fake/") && phase != "verifying";
        eventually(|| is_alive(&orphan) != is_session);

        site.expect("run resume run-1 --wait", "RUN_COMPLETED");
        assert!(!is_alive(&orphan));
        site.assert_landed_once();
        let calls = ["plan", "work", "review"].map(|kind| site.calls(kind, "input").len());
        let repeated = |killed: &str| usize::from(phase == killed);
        assert_eq!(calls, [1 + repeated("planning"), works, 8 + repeated("reviewing")], "{place}");
    }
}

#[test]
fn stop_leaves_no_process_behind_and_spares_all_others() {
    let site = Site::new();
    let stubborn =
        "setsid sh -c 'trap \"\" TERM; sleep 600' >/dev/null 2>&1 & env -i HOME=$HOME sleep 600 & trap '' TERM";
    site.fake("as-a", &format!("{stubborn}; {}", held(":")));
    site.fake("as-b", &format!("echo half >src/main.rs; {}", held(":")));
    let mut bystander = site.command("sleep").arg("600").spawn().unwrap();
    site.ops(START).ok();
    site.await_fake("work-1/pid");
    site.await_fake("work-2/pid");
    assert_eq!(site.expect("run stop run-1", "RUN_STOP_DONE")["data"]["state"], "stopped");
    let left: Vec<_> = site.processes().into_iter().map(|(pid, _)| pid).collect();
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert_eq!(left, [bystander.id().to_string()]);

    site.fake("as-a", "");
    site.fake("go", "");
    site.expect("run resume run-1 --wait", "RUN_COMPLETED");
    assert_has(&site.turns_of("b")[1], &["--resume s-b"]);
    assert!(!site.git("log --format=%s").contains("unfinished"));
}

#[test]
fn the_supervisor_outlives_its_terminal() {
    let site = Site::new();
    site.fake("as-a", &held(":"));
    assert_has(&site.at_a_terminal(&format!("agent-ops {START}")).ok().stdout, &["Started run-1."]);
    site.fake("go", "");
    site.settle("RUN_COMPLETED");
    site.expect("run supervise run-1", "USAGE_INVALID");
}

#[test]
fn a_run_blocks_when_its_config_or_trust_changes() {
    let site = Site::new();
    site.fake("as-a", &held(":"));
    site.ops(START).ok();
    site.await_fake("work-1/input");
    site.ops("trust revoke").ok();
    assert_eq!(site.settle("RUN_REPO_UNTRUSTED")["state"], "blocked");
    site.expect("run resume run-1", "RUN_REPO_UNTRUSTED");
    site.ops("trust grant --yes").ok();
    site.expect("run resume run-1", "RUN_RESUMED");

    site.write(".agent-ops/config.local.json", r#"{"reviewRoles": []}"#);
    assert_eq!(site.settle("RUN_CONFIG_CHANGED")["state"], "blocked");
    site.expect("run resume run-1", "RUN_CONFIG_CHANGED");
    site.with("CODEX_SESSION_ID", "agent").expect("run resume run-1 --accept-config", "PERSON_REQUIRED");
    site.fake("go", "");
    site.expect("run resume run-1 --accept-config --wait", "RUN_COMPLETED");
}

#[test]
fn a_persons_uncommitted_work_in_the_way_blocks_the_landing() {
    let site = Site::new();
    site.fake("as-c", "echo mine >../../README.md");
    assert_has(&site.refusal(&format!("{START} --wait"), "WORKTREE_LANDING_FAILED"), &["`agent-ops run resume run-1`"]);
    assert_eq!(site.read("README.md"), "mine\n");
    site.git("checkout README.md");
    site.expect("run resume run-1 --wait", "RUN_COMPLETED");
    site.assert_landed_once();
}

#[test]
fn the_gate_waits_for_a_run_and_does_not_blame_its_session_for_the_landing() {
    let site = Site::new();
    site.fake("as-a", &held(":"));
    let session = site.session("s1");
    session.hook("claude", "SessionStart", json!({}));
    session.ops(START).ok();
    site.write("new.txt", "x");
    session.stop().tells(&["COMPLETION_GATE_PENDING", "A run"]);
    session.hook("codex", "Stop", json!({})).blocks(&["A run is still running"]);
    site.sh("rm new.txt").ok();
    site.fake("go", "");
    site.settle("RUN_COMPLETED");
    assert_eq!(session.stop(), crate::support::Hooked::Silent);
}

#[test]
fn a_resume_lets_git_finish_writing_the_users_files() {
    let site = Site::new();
    let slow =
        r#"case $PWD in */repo) mkdir -p "$HOME/fake/held"; echo $$ >"$HOME/fake/held/pid"; sleep 2 ;; esac; cat"#;
    site.write_script("../slow", slow);
    site.git("config filter.slow.smudge ~/slow && echo 'main.rs filter=slow' >.git/info/attributes");
    site.ops(START).ok();
    site.await_fake("held/pid");
    site.kill_supervisor();
    site.expect("run resume run-1 --wait", "RUN_COMPLETED");
    site.assert_landed_once();
}

#[test]
fn a_run_can_be_given_up_even_with_a_broken_config() {
    let site = Site::new();
    site.write("../goal.md", "Use DB_PASSWORD=testpass1234.");
    site.fake("as-a", &held(":"));
    assert_has(&site.ops(START).ok().stderr, &["[redacted]"]);
    site.await_fake("work-1/input");
    site.kill_supervisor();
    site.write(".agent-ops/config.json", "{");
    let status = site.expect("run stop run-1 --abandon", "RUN_STOP_DONE")["data"].take();
    assert_eq!(
        [&status["state"], &status["code"], &status["tasks"][0]["status"]],
        ["failed", "RUN_ABANDONED", "archived"]
    );
    assert_eq!(site.processes(), []);
}
