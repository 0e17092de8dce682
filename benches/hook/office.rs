//! The Office's server, with 40 rooms and a page that asks as often as the real one.

use std::cell::Cell;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Bench, HOOK};

const POLL: Duration = Duration::from_millis(700);
const SHOWS_WITHIN: Duration = Duration::from_secs(2);

impl Bench {
    /// The record of the server that this home started.
    pub(crate) fn office(&self) -> Option<Value> {
        serde_json::from_slice(&fs::read(self.home.path().join(".agent-ops/state/office/office.json")).ok()?).ok()
    }
}

fn snapshot(record: &Value) -> String {
    let (host, mut answer) = (format!("127.0.0.1:{}", record["port"]), String::new());
    let mut stream = TcpStream::connect(&host).unwrap();
    let request =
        format!("GET /snapshot.json?token={} HTTP/1.1\r\nHost: {host}\r\n\r\n", record["token"].as_str().unwrap());
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

pub(crate) fn serving() -> bool {
    let bench = Bench::with_files(200);
    bench.install_everything();
    bench.sh(
        "for n in $(seq 40); do agent-ops worktree add w$n --session s$n && echo $n >.worktrees/w$n/src/lib.rs \
         && agent-ops task create --session s$n --worktree w$n --title Change --criterion a --criterion b; done; agent-ops office",
    );
    let record = &bench.office().unwrap();
    assert_eq!(snapshot(record).matches("\"kind\":\"session\"").count(), 40);

    let slowest = Cell::new(Duration::ZERO);
    let change = |n: u32| {
        let (name, started) = (format!("new-{n}.rs"), Instant::now());
        let file = bench.repo.join(format!(".worktrees/w{n}/src/0/1/{name}"));
        let call = json!({"session_id": format!("s{n}"), "tool_name": "Write", "tool_input": {"file_path": file}});
        assert!(bench.run(&HOOK, &bench.payload("write", call)).1.stdout.is_empty());
        fs::write(file, "x").unwrap();
        // The worst case: the page has only just asked.
        while !(sleep(POLL), snapshot(record)).1.contains(&name) {}
        slowest.set(slowest.get().max(started.elapsed()));
        (0..2).for_each(|_| drop((sleep(POLL), snapshot(record))));
    };
    let is_light = bench.watch("40 rooms, a write every 2 s", "--serve", 5.0, || (1..=20).for_each(change));
    println!("  the slowest of 20 writes showed after {:.2?} (target {SHOWS_WITHIN:?})", slowest.get());
    let is_quiet = bench.watch("no page open", "--serve", 1.0, || sleep(Duration::from_secs(31)));
    is_light && is_quiet && slowest.get() < SHOWS_WITHIN
}
