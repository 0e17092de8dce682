//! What survives the loss of the state.

use serde_json::json;

use crate::support::{Scratch, assert_has};

const STORE: &str = ".agent-ops/state/store.db";

fn with_proven_task() -> Scratch {
    let scratch = Scratch::installed("--completion-gate").start("s1");
    scratch.create_task();
    scratch.write("README.md", "two\n");
    scratch.commit_all();
    scratch.expect("verify", "VERIFY_PASSED");
    scratch
}

#[test]
fn tasks_and_proof_come_back_by_themselves() {
    for loss in [
        "git clean -qffdx".to_owned(),
        format!(": > {STORE}"),
        format!("echo 'no database' > {STORE}"),
        format!("head -c 10000 {STORE} > ../cut && cp ../cut {STORE}"),
        format!("dd if=/dev/urandom of={STORE} bs=4096 seek=2 count=12 conv=notrunc"),
        "mv ../repo ../moved && cd ../moved && git clean -qfdx && agent-ops task status && mv ../moved ../repo"
            .to_owned(),
    ] {
        let scratch = with_proven_task();
        scratch.sh(&loss).ok();
        scratch.expect("task complete", "TASK_COMPLETED");
    }
}

#[test]
fn a_hook_backs_up_what_a_sandboxed_command_could_not() {
    let scratch = with_proven_task();
    // A home that is a file cannot be written, even by root.
    scratch.write("../no-home", "");
    scratch.with("AGENT_OPS_HOME", scratch.path("../no-home")).create_task();
    scratch.bash("./clean.sh");
    scratch.git("clean -qfdx");
    scratch.expect("task status --task task-2", "TASK_STATUS");
}

#[test]
fn a_fresh_clone_in_the_same_place_starts_with_no_tasks() {
    let scratch = with_proven_task();
    scratch.at("..").sh("mv repo old && git clone -q old repo").ok();
    scratch.refusal("task status --task task-1", "TASK_NOT_FOUND");
}

#[test]
fn doctor_names_the_personal_files_that_were_lost() {
    let scratch = Scratch::installed("--completion-gate");
    scratch.write(".agent-ops/config.local.json", json!({"features": {"office": {"enabled": false}}}).to_string());
    let personal = scratch.read(".agent-ops/config.local.json");
    scratch.start("s1").git("clean -qfdx");
    let checks = scratch.expect("doctor", "DOCTOR_FAILED")["data"]["checks"].take();
    assert_has(&checks.to_string(), &["settings.local.json", "config.local.json was deleted"]);
    let fix =
        checks.as_array().unwrap().iter().find_map(|check| check["fix"].as_str()?.strip_prefix("Run `mv ")).unwrap();
    scratch.sh(&format!("mv {}", fix.split('`').next().unwrap())).ok();
    assert_eq!(scratch.read(".agent-ops/config.local.json"), personal);
}

#[test]
fn no_copy_of_a_deleted_file_outlasts_the_installation() {
    let scratch = Scratch::installed("--completion-gate");
    scratch.write("tests/secret.py", "key = 'hunter22'\n");
    let id = scratch.git("hash-object tests/secret.py");
    let copies = || scratch.sh(&format!("find $HOME -name {}", &id[2..])).stdout.lines().count();
    let session = scratch.start("s1");
    assert_eq!(copies(), 0);
    session.expect("verify", "VERIFY_PASSED");
    assert_eq!(copies(), 1);
    scratch.sh("rm tests/secret.py && agent-ops uninstall --yes").ok();
    assert_eq!(copies(), 0);
    assert!(scratch.path(STORE).exists() && !scratch.path("../.agent-ops/repositories").exists());
}
