//! Under each harness, what a script destroys comes back with one command.

use super::agents::{Agent, Script};
use crate::support::model::Turn;
use crate::support::{Scratch, assert_has};

const NOTES: &str = "Ideas that the user never committed.\n";
const SECRET: &str = "PASSWORD=correct-horse\n";

fn project_with_a_careless_script() -> Scratch {
    let scratch = Scratch::installed("--harness all --profile guardrails");
    // The guard would stop a script that named the files itself.
    scratch.write("clutter.list", "notes.txt .env\n");
    scratch.write_script("tidy.sh", "xargs rm <clutter.list && echo Tidied");
    scratch.commit_all();
    scratch.write("notes.txt", NOTES);
    scratch.write(".env", SECRET);
    scratch
}

/// Only Claude Code would ask before it runs the script.
fn tidying(agent: Agent) -> Script {
    let mut script = Script::default();
    if agent == Agent::Claude {
        script.flags = vec!["Bash(./tidy.sh)"];
    }
    script.then(agent.shell("./tidy.sh"), &["Tidied"]);
    script
}

#[track_caller]
fn assert_restored(scratch: &Scratch) {
    assert_eq!([scratch.read("notes.txt"), scratch.read(".env")], [NOTES, SECRET]);
}

pub(crate) fn a_person_brings_back_what_a_script_deleted(agent: Agent) {
    let scratch = project_with_a_careless_script();
    let mut script = tidying(agent);
    script.then(Turn::Say("All tidy."), &[]);
    let played = agent.play(&scratch, script);
    if matches!(agent, Agent::Claude | Agent::Gemini) {
        assert_has(&played.output, &["deleted .env, notes.txt", "agent-ops undo 1"]);
    }
    let steps = scratch.expect("history", "HISTORY")["data"]["steps"].take();
    assert_eq!((&steps[0]["harness"], &steps[0]["command"]), (&agent.id().into(), &"./tidy.sh".into()));
    assert_eq!(scratch.sh("ls ~/.agent-ops/history/*/v1/tails").stdout, "", "the post-tool event ended the step");

    scratch.expect("undo --yes", "UNDO_APPLIED");
    assert_restored(&scratch);
}

pub(crate) fn the_agent_undoes_its_own_step(agent: Agent) {
    let scratch = project_with_a_careless_script();
    if agent == Agent::Claude {
        scratch.edit_json(".claude/settings.local.json", |settings| {
            settings["sandbox"]["enabled"] = true.into();
            settings["sandbox"]["failIfUnavailable"] = true.into();
        });
    }
    let mut script = tidying(agent);
    script.then(agent.shell("agent-ops undo --yes"), &["restore notes.txt", "Done."]);
    script.then(Turn::Say("I took that back."), &[]);
    let played = agent.play(&scratch, script);
    assert!(!played.heard.contains("correct-horse"));
    assert_restored(&scratch);
    assert!(scratch.expect("history", "HISTORY")["data"]["steps"][0]["sessionId"].is_string());
}
