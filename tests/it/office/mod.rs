//! The Office's server: starting it, and its guards. `scripts/e2e` drives the page.

mod browser;
mod guards;

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::reviewer::is_alive;
use crate::support::{Hooked, Scratch, assert_has, eventually};

const FOLDER: &str = "../.agent-ops/state/office";

/// A repository with the Office on. A server leaves once the scratch home, with its record, is gone.
fn site(flags: &str) -> Scratch {
    let scratch = Scratch::installed(&format!("--office on {flags}"));
    scratch.write_script("../browser", "echo \"$1\" >>\"$HOME/opened\"");
    scratch.with("BROWSER", scratch.home.join("browser"))
}

struct Office {
    url: String,
    host: String,
    query: String,
}

impl Office {
    fn of(scratch: &Scratch) -> Self {
        let url = scratch.expect("office --no-open", "OFFICE_READY")["data"]["url"].as_str().unwrap().to_owned();
        let (host, query) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
        Self { host: host.into(), query: query.into(), url }
    }

    fn send(&self, request: &str) -> String {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let mut answer = String::new();
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    }

    fn get(&self, path: &str) -> String {
        self.send(&format!("GET {path}{} HTTP/1.1\r\nHost: {}\r\n\r\n", self.query, self.host))
    }

    fn visit(&self, url: &str) -> String {
        let target = url.strip_prefix(&format!("http://{}", self.host)).unwrap();
        self.send(&format!("GET {target} HTTP/1.1\r\nHost: {}\r\n\r\n", self.host))
    }

    fn snapshot(&self) -> Value {
        serde_json::from_str(self.get("/snapshot.json").split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

fn hooked_events(scratch: &Scratch, settings: &str) -> usize {
    scratch.json(settings)["hooks"].as_object().map_or(0, serde_json::Map::len)
}

/// Returns the address that the browser is given, after `earlier` others.
fn open_in_browser(scratch: &Scratch, earlier: usize) -> String {
    scratch.at_a_terminal("agent-ops office").ok();
    eventually(|| scratch.sh("cat ../opened").stdout.lines().count() > earlier);
    scratch.read("../opened").lines().nth(earlier).unwrap().to_owned()
}

fn servers(scratch: &Scratch) -> usize {
    scratch.processes().iter().filter(|(_, line)| line.contains("office --serve")).count()
}

#[test]
fn when_it_is_off_nothing_starts_and_the_command_says_how_to_turn_it_on() {
    let scratch = Scratch::installed("--profile core");
    let before = scratch.tree();
    assert_has(&scratch.refusal("office", "OFFICE_DISABLED"), &["agent-ops update --office on"]);
    scratch.assert_tree(&before);
    scratch.start("s1").bash("ls");
    assert!(!scratch.path(FOLDER).exists() && !scratch.path(".claude/settings.json").exists());
}

#[test]
fn it_installs_presence_hooks_with_core_alone_and_turns_on_nothing_else() {
    let scratch = site("--profile core");
    scratch.ops("update --yes").ok();
    assert_eq!(hooked_events(&scratch, ".claude/settings.json"), 5);
    let session = scratch.start("s1");
    assert_eq!(session.bash("git reset --hard"), Hooked::Silent);
    assert_eq!(session.raw_hook("claude", "PreToolUse", b"junk"), Hooked::Silent);
    session.write("new.txt", "x");
    assert_eq!(session.stop(), Hooked::Silent);
    scratch.start(&"long".repeat(1000));
    let rooms = Office::of(&scratch).snapshot()["rooms"].take();
    assert_eq!((rooms.as_array().unwrap().len(), &rooms[0]["status"]), (1, &json!("idle")));

    scratch.ops("update --yes --office off").ok();
    scratch.commit_all();
    scratch.write(".agent-ops/config.local.json", r#"{"features": {"office": {"enabled": true}}}"#);
    scratch.ops("update --yes").ok();
    assert_eq!(
        (hooked_events(&scratch, ".claude/settings.local.json"), scratch.git("status --porcelain")),
        (5, String::new())
    );
}

#[test]
fn of_racing_starters_one_serves_and_opens_a_browser() {
    let scratch = site("--profile guardrails");
    let urls: Vec<_> = std::thread::scope(|scope| {
        let start = |n: usize| {
            scratch.start(&format!("s{n}"));
            scratch.expect("office", "OFFICE_READY")["data"]["url"].take()
        };
        let threads: Vec<_> = (0..8).map(|n| scope.spawn(move || start(n))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    eventually(|| servers(&scratch) == 1 && scratch.path("../opened").metadata().is_ok_and(|file| file.len() > 0));
    assert!(urls.iter().all(|url| *url == urls[0]));
    assert_eq!(scratch.read("../opened").lines().count(), 1);
    assert_eq!([FOLDER, &format!("{FOLDER}/office.json")].map(|name| scratch.mode(name)), [0o700, 0o600]);
}

#[test]
fn a_stale_record_is_replaced_and_its_pid_is_left_alone() {
    let scratch = site("");
    let mut bystander = scratch.command("sleep").arg("600").spawn().unwrap();
    let stale = json!({"pid": bystander.id(), "port": 1, "token": "old", "url": "http://127.0.0.1:1/?token=old", "startedAt": 0});
    scratch.write(&format!("{FOLDER}/office.json"), stale.to_string());
    scratch.write(&format!("{FOLDER}/repos.json"), "[{");
    assert_eq!(Office::of(&scratch).snapshot()["repositories"][0]["name"], "repo");
    let survived = is_alive(&bystander.id().to_string());
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert!(survived && !scratch.path("../opened").exists());
}

#[test]
fn its_failure_fails_no_hook_and_no_command() {
    let scratch = site("--profile guardrails");
    scratch.write(FOLDER, "a file in the folder's place");
    let session = scratch.start("s1");
    assert_eq!(session.bash("ls"), Hooked::Silent);
    session.bash("git reset --hard").denies(&["destructive-reset"]);
    scratch.expect("run status", "RUN_STATUS");
    assert_has(&scratch.refusal("office", "IO_FAILED"), &["state/office"]);
}

#[test]
fn one_server_shows_each_repository_and_leaves_when_none_opts_in() {
    let scratch = site("--worktree auto");
    scratch.git("clone -q . ../second");
    let office = Office::of(&scratch);
    let second = scratch.at("../second");
    second.start("s2").ops("worktree add w").ok();
    eventually(|| office.snapshot()["rooms"][0]["repository"] == "second");
    second.write(".worktrees/w/src/lib.rs", "changed with no hook\n");
    eventually(|| office.snapshot()["rooms"][0]["agents"][0]["narration"]["path"] == "src/lib.rs");

    second.write(".agent-ops/config.json", "{");
    eventually(|| office.snapshot()["repositories"][1]["problem"].to_string().contains("CONFIG_INVALID"));
    scratch.sh("rm -rf ../second && agent-ops update --yes --office off").ok();
    eventually(|| servers(&scratch) == 0);
    assert_eq!(scratch.json(&format!("{FOLDER}/repos.json")), json!([]));
    assert!(!scratch.path(FOLDER).join("office.json").exists());
}

#[test]
fn a_browser_gets_an_address_that_works_once_and_not_for_long() {
    let scratch = site("");
    let first = open_in_browser(&scratch, 0);
    let office = Office::of(&scratch);
    assert!(!first.contains(office.query.trim_start_matches("?token=")));
    assert_has(&office.visit(&first), &["303 See Other", &format!("Location: /{}\r\n", office.query)]);
    assert_has(&office.visit(&first), &["403 Forbidden"]);

    let second = open_in_browser(&scratch, 1);
    scratch.sh(&format!("touch -t 200001010000 {FOLDER}/tickets/*")).ok();
    assert_has(&office.visit(&second), &["403 Forbidden"]);
}
