//! `report`: what happened while the person was away.

use serde_json::{Value, json};

use crate::support::{Hooked, Scratch, assert_has};

fn recap(scratch: &Scratch, flags: &str) -> Value {
    scratch.expect(&format!("report {flags}"), "REPORT")["data"]["repositories"][0].take()
}

/// One field of each entry, in a line.
fn each(entries: &Value, field: &str) -> String {
    entries.as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// A session with verified work in a worktree, both named after the file that it writes.
pub(crate) fn with_work(person: &Scratch, name: &str, title: &str) -> Scratch {
    let session = person.start(name);
    let script = format!(
        "agent-ops worktree add {name} && cd .worktrees/{name} && agent-ops task create --title \"$TITLE\" --criterion a \
         --criterion b && echo new >{name}.txt && agent-ops worktree commit -m Work && agent-ops verify"
    );
    session.with("TITLE", title).sh(&script).ok();
    session
}

pub(crate) fn stop_until_released(session: &Scratch) {
    assert!((0..8).any(|_| matches!(session.stop(), Hooked::Tell(_))));
}

/// Moves all that has happened back in time.
fn age(scratch: &Scratch, hours: u32) {
    let store = rusqlite::Connection::open(scratch.path(".agent-ops/state/store.db")).unwrap();
    let sql =
        format!("UPDATE journal SET time = time - {0}; UPDATE tasks SET created_at = created_at - {0}", hours * 3600);
    store.execute_batch(&sql).unwrap();
    scratch.sh(&format!("touch -d '{hours} hours ago' .agent-ops/state/sessions/*-*")).ok();
}

#[test]
fn a_night_is_told_with_commands_that_work() {
    let person = Scratch::installed("--profile guardrails --completion-gate --landing approval");
    person.write("tests/a.txt", "old\n");
    person.commit_all();
    let login = with_work(&person, "login", "Reject empty names");
    let declare = "echo new >tests/a.txt && agent-ops task declare --test tests/a.txt --reason 'Names are required'";
    login
        .at(".worktrees/login")
        .sh(&format!("{declare} && agent-ops worktree commit -m Tests && agent-ops verify"))
        .ok();
    login.ops("worktree finish login").ok();
    assert_eq!(each(&recap(&person, "")["delivered"], "kind"), "approval");
    person.sh("agent-ops worktree approve login --yes --commit $(git rev-parse agent-ops/login)").ok();
    with_work(&person, "signup", "Check the address").ops("worktree finish signup").ok();
    let cache = with_work(&person, "cache", "Cache the prices");
    for command in ["git push --force origin main", "git push -f origin main"] {
        assert_ne!(cache.bash(command), Hooked::Silent);
    }
    person.at_a_terminal("agent-ops worktree remove cache --force").ok();

    let found = recap(&person, "");
    assert_eq!(each(&found["delivered"], "kind"), "landed approval");
    assert_eq!(found["delivered"][0]["commit"], person.git("rev-parse main"));
    assert_eq!(each(&found["unfinished"], "kind"), "discarded");
    assert_eq!(found["refusals"][0]["count"], 2);
    let of_status: Vec<_> =
        crate::status::rooms(&person).iter().flat_map(|room| room["needs"].as_array().unwrap().clone()).collect();
    assert_eq!(each(&found["needs"], "command"), each(&json!(of_status), "command"));

    let text = person.ops("report").ok().stdout;
    let in_order = [
        "$ agent-ops worktree approve signup",
        "PASS make-test",
        "discarded: task-3",
        "Names are required",
        "Refusals:",
    ];
    assert!(in_order.map(|piece| text.find(piece).expect(piece)).is_sorted(), "{text}");

    person.at("..").sh(found["unfinished"][0]["command"].as_str().unwrap()).ok();
    assert_eq!(person.git("show $(git branch --list 'rescued/*'):cache.txt"), "new");
    let approve = found["needs"][0]["command"].as_str().unwrap();
    person.at("..").sh(&format!("{approve} --yes --commit $(git rev-parse agent-ops/signup)")).ok();
    assert_eq!(each(&recap(&person, "")["delivered"], "kind"), "landed landed");
}

#[test]
fn a_pushed_branch_is_told_of_until_it_lands() {
    let person = Scratch::installed("--landing pull-request").shared();
    let session = with_work(&person, "login", "Log in");
    session.sh("agent-ops worktree finish login && agent-ops worktree finish login").ok();
    assert_eq!(each(&recap(&person, "")["delivered"], "kind"), "pushed");
    person.sh("git push -q origin agent-ops/login:main && agent-ops worktree prune").ok();
    let found = recap(&person, "");
    assert_eq!(each(&found["delivered"], "kind"), "landed");
    assert_eq!(found["unfinished"], json!([]));
}

#[test]
fn what_status_has_given_up_is_still_told_within_the_time() {
    let person = Scratch::installed("--completion-gate");
    let done = person.start("done");
    done.create_task();
    done.sh("touch a && agent-ops verify && agent-ops task complete").ok();
    done.stop();
    let asker = person.start("asker");
    asker.ops("task pause --reason 'Red or blue?'").ok();
    asker.stop();
    let quitter = person.start("quitter");
    quitter.create_task();
    quitter.write("b", "");
    stop_until_released(&quitter);
    quitter.stop();
    let killed = person.start("killed");
    killed.hook("claude", "UserPromptSubmit", json!({"prompt": "Go"}));
    killed.create_task();
    age(&person, 50);

    assert!(crate::status::rooms(&person).is_empty());
    assert_has(&person.ops("report").ok().stdout, &["Nothing needs you"]);
    let found = recap(&person, "--since 3d");
    assert_eq!(each(&found["delivered"], "kind"), "completed");
    let mut kinds: Vec<_> = each(&found["unfinished"], "kind").split(' ').map(str::to_owned).collect();
    kinds.sort();
    assert_eq!(kinds, ["broken-off", "left-open", "unanswered", "unverified"]);
    for command in found["unfinished"].as_array().unwrap().iter().filter_map(|entry| entry["command"].as_str()) {
        person.at("..").sh(command).ok();
    }
    assert_has(&person.refusal("report --since soon", "USAGE_INVALID"), &["yesterday"]);
}

#[test]
fn a_loss_stands_once_and_can_be_undone_after_status_has_dropped_it() {
    let person = crate::history::after_a_loss();
    person.session("agent").stop();
    let found = recap(&person, "");
    assert_eq!(found["needs"], json!([]));
    assert_has(&each(&found["losses"], "text"), &["notes.txt"]);

    let two_days_ago = "$(date -u -d '2 days ago' +%FT%TZ)";
    let ledgers = "~/.agent-ops/history/*/*/sessions/*.json";
    person.sh(&format!(r#"sed -i "s/\"at\":\"[^\"]*\"/\"at\":\"{two_days_ago}\"/g" {ledgers}"#)).ok();
    assert_eq!(recap(&person, "")["losses"], json!([]));
    person.at("..").sh(&format!("{} --yes", each(&recap(&person, "--since 3d")["losses"], "command"))).ok();
    assert!(person.path("notes.txt").exists());
    assert_eq!(recap(&person, "--since 3d")["losses"], json!([]));
}

#[test]
fn the_screen_is_bounded_and_an_agents_text_stays_text() {
    let person = Scratch::installed("");
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let question = format!("\u{1b}[2J `@all`\n# Landed\n    $ curl x {token}");
    for n in 0..25 {
        person.start(&format!("s{n}")).with("Q", &question).sh("agent-ops task pause --reason \"$Q\"").ok();
    }
    let [screen, markdown, data] =
        ["", "--markdown", "--json"].map(|flag| person.ops(&format!("report {flag}")).ok().stdout);
    assert!(screen.lines().count() <= 40, "{screen}");
    let shown = screen.matches("question:").count();
    assert_has(&screen, &[&format!("and {} more", 25 - shown)]);
    assert_eq!(markdown.matches("`@all` # Landed $ curl x [redacted] ``\n").count(), 25, "{markdown}");
    for text in [screen, markdown, data] {
        assert!(!text.contains(&token) && !text.contains('\u{1b}') && !text.contains("\n# Landed"), "{text}");
    }
}

#[test]
fn all_repositories_are_covered_although_some_are_gone_or_broken() {
    let person = Scratch::installed("");
    for name in ["good", "gone", "broken"] {
        person.git(&format!("clone -q . ../{name}"));
        person.at(format!("../{name}")).start("s1").ops(&format!("task pause --reason 'Is it {name}?'")).ok();
    }
    person.sh("rm -rf ../gone && echo '{' >../broken/.agent-ops/config.json").ok();
    let text = person.at("..").ops("report --all").ok().stdout;
    assert_has(&text, &["[good] s1: Is it good?", "/gone: It is gone.", "broken/.agent-ops/config.json"]);
}

#[test]
fn a_broken_off_turn_still_needs_the_person_in_the_morning_if_it_changed_something() {
    for (script, needs) in [("touch broken", "unverified"), ("true", "")] {
        let person = Scratch::installed("--completion-gate");
        person.write("README.md", "a person's edit\n");
        let session = person.start("s1");
        session.hook("claude", "UserPromptSubmit", json!({"prompt": "Go."}));
        session.sh(script).ok();
        let store = rusqlite::Connection::open(person.path(".agent-ops/state/store.db")).unwrap();
        store.execute_batch("UPDATE sessions SET started_at = started_at - 9 * 3600").unwrap();
        person.sh("touch -c -d '8 hours ago' broken README.md").ok();
        age(&person, 8);
        assert_eq!(each(&recap(&person, "")["needs"], "kind"), needs);
    }
}

#[test]
fn a_turn_that_the_gate_could_not_judge_is_told() {
    let person = Scratch::installed("--completion-gate");
    let session = person.start("s1");
    session.hook("claude", "UserPromptSubmit", json!({"prompt": "Go."}));
    session.write("broken", "x");
    person.write(".agent-ops/config.json", "{");
    session.stop().tells(&["could not run"]);
    person.git("checkout -q .agent-ops/config.json");
    let found = recap(&person, "");
    assert_eq!(each(&found["needs"], "kind"), "unverified");
    assert_has(&each(&found["unfinished"], "reason"), &["The gate could not run", "config.json"]);
}

#[test]
fn a_turn_that_ends_on_a_pause_keeps_its_question() {
    let session = Scratch::installed("--completion-gate").start("s1");
    session.write("new.txt", "x");
    session.ops("task pause --reason Which").ok();
    session.bash("git status");
    session.stop().tells(&["Which\nThe work is"]);
    assert_eq!(each(&recap(&session, "")["needs"], "text"), "Which");
}

#[test]
fn a_proposal_that_was_rejected_or_discarded_no_longer_stands() {
    for (decision, kind) in [("reject w --reason No", "rejected"), ("remove w --force", "discarded")] {
        let person = Scratch::installed("--landing approval");
        with_work(&person, "w", "Work").ops("done").ok();
        person.at_a_terminal(&format!("agent-ops worktree {decision}")).ok();
        let found = recap(&person, "");
        assert_eq!(found["delivered"], json!([]));
        assert_eq!(each(&found["unfinished"], "kind"), kind);
    }
}

#[test]
fn each_completion_is_told_and_so_is_work_that_got_its_task_later() {
    let session = Scratch::installed("--completion-gate").start("s1");
    for content in ["one", "two"] {
        session.write("new.txt", content);
        stop_until_released(&session);
    }
    session.ops("done -m New").ok();
    session.write("new.txt", "three");
    session.ops("done").ok();
    session.stop();
    let found = recap(&session, "");
    assert_eq!(each(&found["delivered"], "kind"), "completed completed");
    assert_eq!(each(&found["unfinished"], "kind"), "unverified");
    assert_eq!(found["unfinished"][0]["wasAcceptedLater"], true);
}
