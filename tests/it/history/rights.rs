//! What an agent may undo, and what the guard lets through now that it can be undone.

use serde_json::json;

use super::{NOTES, OPAQUE, project};
use crate::support::{Hooked, assert_has};

#[test]
fn an_agent_undoes_its_own_step() {
    let person = project("");
    let agent = person.start("agent");
    agent.runs_a_script("rm notes.txt");
    agent.runs("agent-ops undo --yes");
    assert_eq!(person.deeds(), ["deleted notes.txt", "created notes.txt"]);
    assert_eq!(agent.stop(), Hooked::Silent);
}

#[test]
fn a_step_whose_end_was_never_seen_takes_a_person() {
    let person = project("");
    let agent = person.start("agent");
    agent.begins(OPAQUE, "rm notes.txt");
    agent.hook("claude", "SessionStart", json!({"source": "resume"}));
    assert_has(&agent.refusal("undo --yes", "PERSON_REQUIRED"), &["its end was never seen", "`agent-ops undo 1`"]);
    person.undo("1");
    assert_eq!(person.read("notes.txt"), NOTES);
}

#[test]
fn a_landing_takes_a_person() {
    let person = project("--worktree auto --completion-gate");
    let agent = person.start("agent");
    let work = "agent-ops worktree add mine && agent-ops task create --title T --criterion a --criterion b \
        && cd .worktrees/mine && echo work >new.txt && agent-ops worktree commit -m Work && agent-ops verify";
    agent.sh(work).ok();
    let before = person.git("rev-parse main");
    agent.runs("agent-ops worktree finish mine");
    assert_has(&agent.refusal("undo --yes", "PERSON_REQUIRED"), &["it landed work"]);
    person.undo("");
    assert_eq!((person.git("rev-parse main"), person.exists("new.txt")), (before, false));
    assert_eq!(person.git("status --porcelain"), "?? notes.txt");
}

#[test]
fn an_agents_undo_keeps_to_its_worktrees_and_off_our_files() {
    let person = project("--worktree auto");
    let agent = person.start("agent");
    agent.runs_a_script("rm notes.txt");
    let answer = agent.expect("undo --yes", "UNDO_NOTHING_RESTORED");
    assert_has(&answer["data"]["leftAlone"].to_string(), &["notes.txt", "outside your worktrees"]);

    let person = project("");
    let agent = person.start("agent");
    agent.runs_a_script("echo >>.agent-ops/config.json; rm notes.txt");
    assert_has(&agent.undo("")["leftAlone"].to_string(), &[".agent-ops/config.json", "only a person"]);
    assert_eq!(person.read("notes.txt"), NOTES);
}

#[test]
fn an_agent_cannot_pass_for_a_person() {
    let person = project("");
    let agent = person.start("agent");
    for line in
        ["env -u CLAUDE_CODE_SESSION_ID agent-ops undo --yes", "env -i agent-ops undo --yes", "sudo agent-ops undo"]
    {
        agent.bash(line).denies(&["PERSON_REQUIRED"]);
    }
    agent.bash("agent-ops history forget --all").denies(&["delete the history"]);
    agent.bash("rm -rf ~/.agent-ops/history").denies(&[]);
    person.with("CLAUDE_CODE_SESSION_ID", "agent").refusal("history forget --all", "PERSON_REQUIRED");
}

#[test]
fn restoring_a_named_file_passes_if_it_loses_only_the_sessions_edits() {
    let person = project("");
    person.write("src/main.rs", "the person's change\n");
    let agent = person.start("agent");
    agent.overwrites("src/lib.rs", "first\n");
    agent.runs_a_script("echo second >src/lib.rs; echo more >>src/main.rs");
    person.start("other").overwrites("docs/guide.md", "another session's\n");

    for line in ["git restore README.md", "git restore src/lib.rs", "git checkout -- src/lib.rs README.md"] {
        assert_eq!(agent.bash(line), Hooked::Silent, "{line}");
    }
    for path in ["src/main.rs", "docs/guide.md", "src/lib.rs src/main.rs", "src", "."] {
        agent.bash(&format!("git restore {path}")).denies(&["destructive-discard"]);
    }
    agent.bash("ls");
    person.write("src/lib.rs", "the person went on\n");
    agent.bash("git restore src/lib.rs").denies(&["destructive-discard"]);
}

#[test]
fn what_came_out_of_the_stash_is_not_the_sessions_own() {
    let person = project("");
    person.sh("echo mine >README.md && git stash -q").ok();
    let agent = person.start("agent");
    agent.runs("git stash pop -q");
    agent.bash("git restore README.md").denies(&["destructive-discard"]);
}

#[test]
fn without_the_history_every_restore_is_refused() {
    let person = project("");
    person.configure(|config| config["features"]["history"] = json!({"enabled": false}));
    person.start("agent").bash("git restore README.md").denies(&["destructive-discard"]);
}
