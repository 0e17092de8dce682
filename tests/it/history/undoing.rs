//! An undo destroys nothing itself.

use serde_json::json;

use super::{NOTES, OPAQUE, SECRET, project};
use crate::support::{Scratch, assert_has};

#[test]
fn it_shows_its_plan_and_asks() {
    let person = project("");
    person.start("agent").runs_a_script("rm notes.txt; touch made");
    let damaged = person.state();
    assert_has(&person.ops("undo --dry-run").ok().stdout, &["restore notes.txt", "remove made", "Nothing was changed"]);
    assert_ne!(person.ops("undo").exit, 0);
    assert_eq!(person.state(), damaged);
    let asked = person.sh("echo y | script -qec 'agent-ops undo' /dev/null").ok();
    assert_has(&asked.stdout, &["restore notes.txt", "Go ahead?"]);
    assert_eq!(person.read("notes.txt"), NOTES);
}

#[test]
fn it_works_although_no_hook_has_run_since_the_step_began() {
    let person = project("");
    person.start("agent").begins(OPAQUE, "rm notes.txt");
    person.undo("");
    assert_eq!(person.read("notes.txt"), NOTES);
}

#[test]
fn a_path_that_has_changed_since_is_left_alone_until_a_person_names_it() {
    let person = project("");
    let agent = person.start("agent");
    agent.runs_a_script("echo theirs >notes.txt; rm .env; mkdir new; touch new/made");
    person.write("notes.txt", "Typed again.\n");
    person.write("new/mine", "");

    let undone = person.undo("");
    assert_eq!(undone["leftAlone"][1], json!({"what": "new", "reason": "other files are in it"}));
    assert_eq!(undone["leftAlone"][0], json!({"what": "notes.txt", "reason": "it has changed since"}));
    assert_eq!((person.read(".env"), person.read("notes.txt")), (SECRET.into(), "Typed again.\n".into()));
    assert_eq!(["new/made", "new/mine"].map(|name| person.exists(name)), [false, true]);

    agent.refusal("undo 1 --path notes.txt --yes", "UNDO_NOTHING_RESTORED");
    person.undo("1 --path notes.txt");
    assert_eq!(person.read("notes.txt"), NOTES);
    person.undo("");
    assert_eq!(person.read("notes.txt"), "Typed again.\n");
}

#[test]
fn to_takes_back_a_step_and_all_after_it() {
    let person = project("");
    let agent = person.start("agent");
    agent.overwrites("notes.txt", "first\n");
    let after_the_first = person.state();
    agent.overwrites("notes.txt", "second\n");
    agent.runs("mv notes.txt docs/notes.txt");
    agent.runs("git add docs && git commit -qm Notes");
    assert_eq!(person.undo("--to 2")["undoes"], json!([2, 3, 4]));
    assert_eq!(person.state(), after_the_first);
}

#[test]
fn a_branch_that_has_moved_since_is_left_alone() {
    let person = project("");
    person.start("agent").runs_a_script("echo two >README.md && git commit -qam Theirs && rm notes.txt");
    person.git("commit -q --allow-empty -m Mine");
    let undone = person.undo("");
    assert_has(&undone["leftAlone"].to_string(), &["the branch main", "it has moved since"]);
    assert_eq!((person.git("log -1 --format=%s"), person.read("notes.txt")), ("Mine".into(), NOTES.into()));
}

#[test]
fn nothing_is_written_through_a_link_that_took_a_folders_place() {
    let person = project("");
    person.write("drafts/one.md", NOTES);
    person.write("../elsewhere/other.md", "");
    person.start("agent").runs_a_script("rm drafts/one.md");
    person.sh("rmdir drafts && ln -s ../elsewhere drafts").ok();
    let answer = person.expect("undo --yes", "UNDO_NOTHING_RESTORED");
    assert_has(&answer["data"]["leftAlone"].to_string(), &["drafts/one.md"]);
    assert!(!person.exists("../elsewhere/one.md"));
}

#[test]
fn what_it_cannot_save_it_does_not_replace() {
    let person = project("");
    person.configure(|config| config["features"]["history"] = json!({"maxFileBytes": 1000}));
    person.start("agent").runs_a_script("head -c 2000 /dev/zero >notes.txt");
    let answer = person.expect("undo --yes --path notes.txt", "UNDO_NOTHING_RESTORED");
    assert_eq!(answer["data"]["leftAlone"][0]["reason"], "what it holds now could not be saved");
    assert_eq!(person.read("notes.txt").len(), 2000);
}

#[test]
fn a_damaged_copy_is_not_restored() {
    let person = project("");
    person.start("agent").runs_a_script("echo theirs >notes.txt; rm .env");
    person.sh("grep -rl 'typed by hand' ~/.agent-ops | xargs sed -i s/hand/foot/").ok();
    assert_eq!(person.undo("")["leftAlone"], json!([{"what": "notes.txt", "reason": "its copy is no longer kept"}]));
    assert_eq!((person.read("notes.txt"), person.read(".env")), ("theirs\n".into(), SECRET.into()));
}

#[test]
fn a_merge_that_stopped_at_a_conflict_is_taken_back_whole() {
    let person = project("");
    let diverge = "git checkout -qb side && echo side >README.md && git commit -qam Side && git checkout -q main \
        && echo main >README.md && git commit -qam Main";
    person.sh(diverge).ok();
    let before = person.state();
    person.start("agent").runs_a_script("! git merge side");
    person.undo("");
    assert_eq!(person.state(), before);
    assert!(!person.exists(".git/MERGE_HEAD"));
}

#[test]
fn odd_names_come_back() {
    let person = project("");
    person
        .sh(r#"for name in '-rf' 'two
lines' "$(printf 'caf\351')" '*' '100%41'; do echo "$name" >"./$name"; done"#)
        .ok();
    let before = person.state();
    person.start("agent").runs_a_script("git clean -qf");
    person.undo("");
    assert_eq!(person.state(), before);
}

#[test]
fn head_stays_on_a_branch_that_a_person_has_committed_to_since() {
    let person = project("");
    person.git("branch side");
    person.start("agent").runs("git checkout -q side");
    person.sh("echo mine >README.md && git commit -qam Mine").ok();
    let before = person.state();
    let answer = person.expect("undo --yes", "UNDO_NOTHING_RESTORED");
    assert_eq!(answer["data"]["leftAlone"], json!([{"what": "HEAD", "reason": "commits were made since"}]));
    assert_eq!(person.state(), before);
}

#[test]
fn a_read_only_folder_is_no_obstacle_and_keeps_its_mode() {
    let person = Scratch::new().without_root();
    person.ops("init --yes --harness claude --profile guardrails").ok();
    person.sh("mkdir kept locked && echo mine | tee kept/file locked/file && chmod 555 kept").ok();
    let before = person.state();
    person.start("agent").runs_a_script("echo theirs >kept/file && rm locked/file && chmod 555 locked");
    person.undo("");
    assert_eq!(person.state(), before);
    person.chmod("kept", 0o755);
}
