//! What the server refuses.

use std::io::Write;
use std::net::TcpStream;

use super::{Office, site};
use crate::support::assert_has;

#[test]
fn a_request_must_be_a_get_with_the_token_and_the_exact_host() {
    let scratch = site("");
    let office = Office::of(&scratch);
    let Office { host, query, .. } = &office;
    let port = host.strip_prefix("127.0.0.1:").unwrap();
    for (head, status) in [
        (format!("GET /{query} HTTP/1.1\r\nhost: {host}"), "200"),
        (format!("POST /{query} HTTP/1.1\r\nHost: {host}\r\nContent-Length: 9"), "405"),
        (format!("HEAD /{query} HTTP/1.1\r\nHost: {host}"), "405"),
        (format!("GET / HTTP/1.1\r\nHost: {host}"), "403"),
        (format!("GET /snapshot.json?token= HTTP/1.1\r\nHost: {host}"), "403"),
        (format!("GET /{query}0 HTTP/1.1\r\nHost: {host}"), "403"),
        (format!("GET /{query} HTTP/1.1\r\nHost: localhost:{port}"), "403"),
        (format!("GET /{query} HTTP/1.1\r\nHost: 127.0.0.1"), "403"),
        (format!("GET /{query} HTTP/1.1\r\nHost: {host}\r\nHost: example.com"), "403"),
        (format!("GET /{query} HTTP/1.0"), "403"),
        (format!("GET /../office.json{query} HTTP/1.1\r\nHost: {host}"), "404"),
        (format!("GET /{query} HTTP/1.1\r\nHost: {host}\r\nCookie: {}", "x".repeat(100_000)), "431"),
        ("\u{1} junk".into(), "400"),
    ] {
        let answer = office.send(&format!("{head}\r\n\r\n"));
        assert_eq!(&answer[9..12], status, "{head:.100}");
        assert_has(&answer, &["Content-Security-Policy: default-src 'none'; script-src 'sha256-"]);
    }
}

#[test]
fn slow_clients_do_not_stall_it() {
    let scratch = site("");
    let office = Office::of(&scratch);
    let mut slow_clients: Vec<TcpStream> = Vec::new();
    for _ in 0..200 {
        let mut stream = TcpStream::connect(&office.host).unwrap();
        stream.write_all(b"GET /").unwrap();
        slow_clients.push(stream);
    }
    assert_has(&office.get("/"), &["200 OK", "<canvas"]);
}

#[test]
fn a_hostile_title_is_only_ever_json_and_a_hostile_path_is_quoted() {
    let scratch = site("--completion-gate");
    let odd = scratch.at("../it's $(odd)");
    scratch.sh("git clone -q . \"../it's \\$(odd)\"").ok();
    odd.start("s1").ops("task create --title '</script><img src=x onerror=alert(1)>' --criterion a --criterion b").ok();
    let office = Office::of(&odd);
    let task = office.snapshot()["rooms"][0]["tasks"][0].take();
    assert_eq!(task["title"], "</script><img src=x onerror=alert(1)>");
    assert!(!office.get("/").contains("onerror=alert"));
    assert_has(&office.get("/snapshot.json"), &["application/json", "nosniff"]);
    assert_has(&scratch.sh(task["commands"][0].as_str().unwrap()).ok().stdout, &["task-1"]);
}

#[test]
fn git_runs_only_when_a_page_asks() {
    let scratch = site("--worktree auto");
    scratch
        .write_script("../bin/git", "echo \"$AGENT_OPS_SESSION_ID\" >>\"$HOME/gits\"; PATH=${PATH#*:} exec git \"$@\"");
    let office = Office::of(&scratch.with("PATH", format!("{}/bin:{}", scratch.home.display(), scratch.var("PATH"))));
    scratch.start("s1").create_task();
    office.get("/");
    assert!(!scratch.path("../gits").exists());
    office.snapshot();
    assert!(scratch.path("../gits").exists());
}
