//! The page in real Chromium, against the real server. The screenshots go to `target/tmp/office/`.

use std::path::Path;

use serde_json::json;

use super::{Office, site};
use crate::run::{START, Site};
use crate::status::PROVE;
use crate::support::reviewer::held;
use crate::support::{Run, Scratch, eventually};

const TITLES: [&str; 5] = [
    "Parse dates in imports",
    "Document the export format",
    "Cover refunds with tests",
    "Speed up the search index",
    "<img src=x onerror=alert(1)></script>",
];

/// A session that has got some way, by its number.
fn session(repo: &Scratch, n: usize) -> Scratch {
    let session = repo.session(&format!("session-{}", agent_ops::testing::short_hash(n.to_string(), 12)));
    session.hook(["claude", "codex"][n % 2], "SessionStart", json!({}));
    session.hook(["claude", "codex"][n % 2], "UserPromptSubmit", json!({"prompt": "Go."}));
    let made =
        session.expect(&format!("task create --title '{}' --criterion a --criterion b", TITLES[n % 5]), "TASK_CREATED");
    let inside = session.at(format!(".worktrees/{}", made["data"]["record"]["worktree"].as_str().unwrap()));
    match n % 5 {
        0 => drop(inside.ops("task pause --reason 'Should two-digit years mean 19xx or 20xx?'").ok()),
        1 => inside.write("docs/guide.md", n.to_string()),
        2 => drop(inside.sh("mkdir tests; touch broken tests/refunds.rs; agent-ops verify")),
        3 => drop(
            inside.sh(&format!("echo {n} >src/lib.rs && agent-ops worktree commit -m Change && agent-ops verify")).ok(),
        ),
        _ => drop(
            inside
                .sh("touch broken; echo 'test: ; @true' >Makefile; agent-ops verify; \
                     agent-ops task declare --verifier make-test --reason '<b>It may be broken</b>'")
                .ok(),
        ),
    }
    inside
}

fn drive(scratch: &Scratch, rooms: usize) {
    let office = Office::of(scratch);
    let open =
        || office.snapshot()["rooms"].as_array().unwrap().iter().filter(|room| room["closedAt"].is_null()).count();
    eventually(|| open() == rooms);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/office/drive.mjs");
    let mut node = scratch.with("PATH", std::env::var("PATH").unwrap()).command("node");
    node.arg(script).args([&office.url, &rooms.to_string(), concat!(env!("CARGO_TARGET_TMPDIR"), "/office")]);
    Run::of(&mut node, b"").ok();
}

/// Two repositories, a run, and one room that has closed.
fn crowd(rooms: usize) {
    let first = site("--worktree auto --completion-gate");
    first.git("clone -q . ../storefront");
    let second = first.at("../storefront");
    second.ops("trust grant --yes").ok();
    let landed = session(&second, 1003).dir;
    let name = landed.file_name().unwrap().display();
    second.at_a_terminal(&format!("agent-ops worktree finish {name}")).ok();
    let run = Site::on(&first);
    run.fake("as-a", &format!("echo a >src/lib.rs; {}", held(":")));
    run.fake("review", &held("answer pass"));
    run.ops(START).ok();
    run.await_fake("review-1/pid");
    (0..rooms - 1).for_each(|n| drop(session(if n % 2 == 0 { &run } else { &second }, n)));
    drive(&run, rooms);
}

#[test]
#[ignore = "needs Chromium: run scripts/e2e"]
fn with_no_room_and_with_one() {
    let scratch = site("--worktree auto --completion-gate");
    drive(&scratch, 0);
    session(&scratch, 0);
    drive(&scratch, 1);
}

#[test]
#[ignore = "needs Chromium: run scripts/e2e"]
fn with_six_rooms() {
    crowd(6);
}

#[test]
#[ignore = "needs Chromium: run scripts/e2e"]
fn with_forty_rooms() {
    crowd(40);
}

/// A session that runs a script and ends.
fn leave(repo: &Scratch, id: &str, script: &str) {
    let session = repo.start(id);
    session.sh(script).ok();
    session.hook("claude", "SessionEnd", json!({}));
}

#[test]
#[ignore = "needs Chromium: run scripts/e2e"]
fn the_page_can_be_read_in_full_and_says_why_its_server_left() {
    const CREATE: &str = "agent-ops task create --criterion a --criterion b --title";
    let title = format!("{}END", "Reconcile every ledger entry against monthly statements; ".repeat(3));
    let first = Site::on(&site("--worktree auto --completion-gate"));
    first.git("clone -q . ../fork/repo");
    let second = first.at("../fork/repo");
    second.ops("trust grant --yes").ok();
    first.ops("office --no-open").ok();

    let many = format!(
        "agent-ops worktree add many && cd .worktrees/many && for n in $(seq 10 89); do touch file-$n; done \
         && for n in 1 2 3 4 5 6; do {CREATE} Part-$n; done"
    );
    leave(&first, "many", &many);
    leave(&first, "proven", PROVE);
    leave(&first, "stray", "agent-ops worktree add stray && touch .worktrees/stray/new.txt");
    leave(&first, "quitter", &format!("{CREATE} Begun"));
    let dropped = PROVE.replace("add w", "add dropped").replace("/w ", "/dropped ");
    leave(&first, "dropper", &format!("{dropped} && cd ../.. && agent-ops worktree remove dropped --force"));
    first.fake("plan", "echo 'not logged in' >&2; exit 1");
    first.expect(&format!("{START} --wait"), "RUN_HOST_UNAVAILABLE");
    second
        .start("long")
        .sh(&format!("{CREATE} Short && {CREATE} Shorter && {CREATE} Shortest && {CREATE} '{title}'"))
        .ok();
    second.ops("office --no-open").ok();

    let path = format!("{}:{}", first.var("PATH"), std::env::var("PATH").unwrap());
    let mut node = first.with("PATH", path).command("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/office/truth.mjs"));
    Run::of(node.args([concat!(env!("CARGO_TARGET_TMPDIR"), "/office"), &title]), b"").ok();
}
