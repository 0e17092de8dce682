//! The copies hold secrets, and nothing shows them.

use serde_json::json;

use super::{NOTES, SECRET, project};
use crate::support::{Hooked, assert_has};

#[test]
fn the_guard_refuses_reading_the_copies() {
    let person = project("");
    let agent = person.start("agent");
    agent.runs_a_script("rm .env");
    let copy = person.sh("grep -rl correct-horse ~/.agent-ops").ok().stdout;
    agent.tool("Read", json!({"file_path": copy.trim_end()})).denies(&["guard-history"]);
    agent.bash(&format!("cat {copy}")).denies(&["guard-history"]);
    agent.bash("grep -r PASSWORD ~/.agent-ops").denies(&["guard-history"]);
    agent.bash("grep -r PASSWORD ~").denies(&["guard-history", "--exclude-dir=.agent-ops"]);
    for line in ["grep -r PASSWORD ~ --exclude-dir=.agent-ops", "rg PASSWORD ~", "grep -rl PASSWORD ~"] {
        assert_eq!(agent.bash(line), Hooked::Silent, "{line}");
    }
}

#[test]
fn commands_and_diffs_are_redacted_and_a_secret_file_shows_only_as_changed() {
    let token = format!("ghp_{}", "aB3x".repeat(9));
    let person = project("");
    let agent = person.start("agent");
    let deploy = format!("./deploy --token {token}");
    let refusal = agent.bash(&deploy).denies(&["secret-credential"]);
    person.sh(refusal.rsplit('`').nth(1).unwrap()).ok();
    agent.begins(&deploy, &format!("echo key = {token} >>README.md; cp .env plain.txt; rm .env"));
    agent.runs("echo PIN=tiger-lily >> .env.local");

    let shown: String =
        ["history", "history --json", "history show 1", "history show 2 --json", "undo --to 1 --dry-run"]
            .map(|command| person.ops(command).ok().stdout)
            .concat();
    assert_has(&shown, &["./deploy --token", "+key = ", ".env: deleted (a secret file, not shown)"]);
    for secret in [&token, "correct-horse", "tiger-lily"] {
        assert!(!shown.contains(secret), "{secret} in {shown}");
    }
}

#[test]
fn what_is_forgotten_is_really_gone() {
    let person = project("");
    let agent = person.start("agent");
    agent.runs_a_script("cp .env plain.txt; echo PIN=tiger-lily >>.env");
    agent.runs_a_script("rm .env plain.txt notes.txt");
    assert!(person.history_holds(SECRET) && person.history_holds("tiger-lily"));

    person.expect("history forget .env", "HISTORY_FORGOTTEN");
    assert!(!person.history_holds(SECRET) && !person.history_holds("tiger-lily"));
    person.undo("");
    assert_eq!((person.read("notes.txt"), person.exists(".env")), (NOTES.into(), false));
}

#[test]
fn a_secret_stays_one_behind_a_link_and_after_a_move() {
    for (setup, name) in [("mv .env real.cfg && ln -s real.cfg .env", ".env"), (":", "env.old")] {
        let person = project("");
        person.write(".env", "PIN=tiger-lily\n");
        person.sh(setup).ok();
        let agent = person.start("agent");
        if name != ".env" {
            agent.runs_a_script("mv .env env.old");
        }
        for line in ["one", "two"] {
            agent.runs(&format!("echo {line} >> {name}"));
        }
        let last = &person.steps()[0]["step"];
        assert_has(&person.ops(&format!("history show {last}")).ok().stdout, &["a secret file, not shown"]);
        person.sh("rm -f .env env.old real.cfg").ok();
        let forgotten = person.expect("history forget .env", "HISTORY_FORGOTTEN");
        assert_eq!(forgotten["data"]["otherPaths"].as_array().unwrap().len(), 1);
        assert!(!person.history_holds("tiger-lily"));
    }
}
