//! Six real sessions in one Office. `UPDATE_GENERATED=1` makes the screenshot the README's picture.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::Value;

use super::agents::{Agent, Script};
use crate::status::rooms;
use crate::support::model::Turn;
use crate::support::{Run, Scratch};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Installs in a clone with this name.
fn repository(origin: &Scratch, name: &str) -> Scratch {
    origin.git(&format!("clone -q . ../{name}"));
    let mut clone = origin.clone();
    clone.repo = origin.home.join(name);
    clone.dir = clone.repo.clone();
    clone.ops("init --yes --harness claude,codex --worktree auto --landing approval --office on").ok();
    clone.commit_all();
    clone
}

/// A session that takes a task in the worktree `name`, and writes these files there.
fn work(agent: Agent, repo: &Scratch, name: &str, title: &str, files: &[&str]) -> Script {
    let task = format!("--worktree {name} --title '{title}' --criterion 'It works' --criterion 'A test shows it'");
    let mut script = Script::default();
    script.then(agent.shell(&format!("agent-ops worktree add {name}")), &[]);
    script.then(agent.shell(&format!("agent-ops task create {task}")), &["Created task-"]);
    for file in files {
        script.then(agent.create_file(&repo.path(&format!(".worktrees/{name}/{file}")), name), &[]);
    }
    script
}

fn sessions(shop: &Scratch, billing: &Scratch) -> Vec<(Agent, Scratch, Script)> {
    use Agent::{Claude, Codex};
    let mut failing = work(Claude, shop, "webhooks", "Retry failed webhooks", &["broken", "src/retry.rs"]);
    failing.then(Claude.shell("agent-ops done"), &["VERIFY_FAILED"]);
    let mut asking = work(Codex, shop, "dates", "Parse dates in imports", &[]);
    asking.then(Codex.shell("agent-ops task pause --reason 'Is a two-digit year 19xx or 20xx?'"), &[]);
    let mut proposing = work(Claude, billing, "rounding", "Fix rounding in tax totals", &["src/tax.rs"]);
    proposing.then(Claude.shell("agent-ops done"), &["approval"]);
    let mut verifying = work(Codex, billing, "refunds", "Cover refunds with tests", &["src/refunds.rs"]);
    verifying.then(Codex.shell("agent-ops verify"), &["PASS make-test"]);
    vec![
        (Claude, shop.clone(), failing),
        (Codex, shop.clone(), asking),
        (Claude, billing.clone(), proposing),
        (Codex, billing.clone(), verifying),
        (Claude, shop.clone(), work(Claude, shop, "search", "Cache the search index", &["src/index.rs"])),
        (Codex, billing.clone(), work(Codex, billing, "export", "Split the invoice exporter", &[])),
    ]
}

fn take_picture(scratch: &Scratch) {
    let ready = scratch.expect("office --no-open", "OFFICE_READY");
    let folder = if std::env::var_os("UPDATE_GENERATED").is_some() {
        format!("{ROOT}/docs")
    } else {
        env!("CARGO_TARGET_TMPDIR").into()
    };
    let mut node = scratch.with("PATH", std::env::var("PATH").unwrap()).command("node");
    node.args([&format!("{ROOT}/tests/office/picture.mjs"), ready["data"]["url"].as_str().unwrap()]);
    Run::of(node.arg(format!("{folder}/office.png")), b"").ok();
}

#[test]
#[ignore = "needs the real harnesses and Chromium: run scripts/e2e"]
fn the_office_shows_real_sessions_as_they_are() {
    let origin = Scratch::new();
    let shop = repository(&origin, "shop");
    let billing = repository(&origin, "billing");
    let shutter = Arc::new(Mutex::new(()));
    let rooms = std::thread::scope(|scope| {
        // Each model holds its last turn back until this is dropped.
        let _posing = shutter.lock().unwrap();
        for (agent, repo, mut script) in sessions(&shop, &billing) {
            let (arrival, arrived) = mpsc::channel();
            let shutter = Arc::clone(&shutter);
            let pose = move |_: &str| {
                let _ = arrival.send(());
                drop(shutter.lock());
                // The gate would send the model back.
                Turn::Fail(400)
            };
            script.then_with(pose, &[]);
            scope.spawn(move || agent.play_until_it_fails(&repo, script));
            // One at a time, since they share the harnesses' settings.
            arrived.recv_timeout(Duration::from_mins(2)).unwrap();
        }
        take_picture(&shop);
        [rooms(&shop), rooms(&billing)].concat()
    });

    let room = |title: &str| rooms.iter().find(|room| room["title"] == title).unwrap();
    let need = |title: &str| &room(title)["needs"][0]["kind"];
    assert_eq!(rooms.len(), 6);
    assert_eq!(room("Retry failed webhooks")["verify"], "FAIL");
    assert_eq!(room("Cover refunds with tests")["verify"], "PASS");
    assert_eq!(room("Cache the search index")["status"], "working");
    assert_eq!(need("Parse dates in imports"), "question");
    assert_eq!(need("Fix rounding in tax totals"), "approval");
    assert_eq!(need("Split the invoice exporter"), &Value::Null);
}
