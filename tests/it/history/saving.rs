//! What is saved, where it lies, and what it survives.

use serde_json::json;

use super::{NOTES, OPAQUE, SECRET, project};
use crate::support::{Hooked, Scratch, assert_has};

#[test]
fn a_script_deletes_notes_and_a_secret_and_one_command_brings_them_back() {
    let person = project("");
    person.chmod(".env", 0o600);
    let before = person.state();
    person.start("agent").runs_a_script("rm notes.txt .env && echo made >made.txt");
    assert_eq!(person.deeds(), ["deleted .env, deleted notes.txt, created made.txt"]);
    assert_has(&person.ops("history").ok().stdout, &["claude agent", OPAQUE, "deleted .env, notes.txt"]);

    let undone = person.undo("");
    assert_eq!((&undone["restored"], &undone["removed"]), (&json!([".env", "notes.txt"]), &json!(["made.txt"])));
    assert_eq!(person.state(), before);
}

#[test]
fn a_staged_version_comes_back_after_git_has_thrown_it_away() {
    let person = project("");
    person.sh("echo staged >README.md && git add README.md && echo unstaged >README.md").ok();
    let before = person.state();
    person.start("agent").runs_a_script("git reset -q --hard && git gc -q --prune=now");
    person.undo("");
    assert_eq!(person.state(), before);
    assert_eq!(person.git("show :README.md"), "staged");
}

#[test]
fn branches_head_and_the_stash_come_back() {
    let person = project("");
    person.sh("git branch side && for n in 1 2; do echo $n >README.md; git stash -q; done").ok();
    let before = person.state();
    let damage = "git stash drop -q 'stash@{1}' && git branch -qD side && git checkout -qb other && git rm -q Makefile \
        && git commit -qm Less && git branch -qD main";
    person.start("agent").runs_a_script(damage);
    person.undo("");
    assert_eq!(person.state(), before);
}

#[test]
fn a_file_whose_changes_git_overlooks_is_saved() {
    let person = project("");
    person.sh("git update-index --skip-worktree README.md && echo mine >README.md").ok();
    person.start("agent").runs_a_script("echo theirs >README.md");
    person.undo("");
    assert_eq!(person.read("README.md"), "mine\n");
}

#[test]
fn a_submodules_work_and_a_nested_repository_come_back() {
    let person = project("");
    let setup = "git init -q ../lib && git -C ../lib commit -q --allow-empty -m One \
        && git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm Lib && echo draft >lib/draft \
        && git init -q nested && echo own >nested/file && git -C nested add file && git -C nested commit -qm Own";
    person.sh(setup).ok();
    person.start("agent").runs_a_script("rm -rf lib/draft nested");
    person.undo("");
    assert_eq!(person.read("lib/draft"), "draft\n");
    assert_eq!(person.git("-C nested show HEAD:file"), "own");
}

#[test]
fn what_a_build_remakes_is_not_saved_and_a_project_can_add_to_that() {
    let person = project("");
    person.configure(|config| config["features"]["history"] = json!({"remade": ["generated/"]}));
    person.write("package.json", "{}");
    person.write("node_modules/left-pad/index.js", "an installed package\n");
    person.write("generated/client.ts", "a generated client\n");
    person.start("agent").runs_a_script("rm -r node_modules generated");
    assert_eq!(person.deeds(), [""; 0]);
    assert!(person.history_holds(NOTES));
    assert!(!person.history_holds("an installed package") && !person.history_holds("a generated client"));
}

#[test]
fn a_file_outside_the_repository_is_saved_when_the_call_names_it() {
    let person = project("");
    person.write("../diary.txt", NOTES);
    person.start("agent").runs("echo gone > ../diary.txt");
    person.undo("");
    assert_eq!(person.read("../diary.txt"), NOTES);
}

#[test]
fn in_user_scope_it_works_with_and_without_a_repository() {
    let person = Scratch::new();
    person.ops("init --yes --scope user --harness claude --profile guardrails").ok();
    for place in [person.clone(), person.at("../plain")] {
        place.write("notes.txt", NOTES);
        place.start("agent").overwrites("notes.txt", "Less.\n");
        place.undo("");
        assert_eq!(place.read("notes.txt"), NOTES);
    }
}

#[test]
fn the_copies_are_private_stored_once_and_not_in_the_repository() {
    let person = project("");
    person.write("copy.txt", NOTES);
    let git_folder = "find .git -type f -exec cksum {} + | sort";
    let before = person.sh(git_folder).ok().stdout;
    person.start("agent").runs_a_script("rm notes.txt copy.txt");
    assert_eq!(person.sh(git_folder).ok().stdout, before);
    assert_eq!(person.sh("grep -rl 'typed by hand' ~ | wc -l").stdout.trim(), "1");
    assert_eq!(person.sh("find ~/.agent-ops/history -perm /077").stdout, "");
}

#[test]
fn it_survives_a_git_clean_and_a_move_of_the_repository() {
    let person = project("");
    person.start("agent").runs_a_script("git clean -qffdx");
    person.sh("mv ~/repo ~/moved").ok();
    let moved = person.at(person.home.join("moved"));
    moved.undo("");
    assert_eq!((moved.read("notes.txt"), moved.read(".env")), (NOTES.into(), SECRET.into()));
}

#[test]
fn it_survives_the_removal_of_a_worktree() {
    let person = project("");
    person.git("worktree add -q ../side");
    let side = person.at(person.home.join("side"));
    side.write("draft.txt", NOTES);
    side.start("agent").runs_a_script("rm draft.txt");
    assert_eq!(person.refusal("undo --yes", "STEP_NOT_FOUND").matches("other checkouts").count(), 1);
    person.git("worktree remove --force ../side");
    person.undo("1");
    assert_eq!(person.read("../side/draft.txt"), NOTES);
}

#[test]
fn it_survives_the_loss_of_git_and_of_our_config() {
    let person = project("");
    person.start("agent").begins(OPAQUE, "rm -rf .git .agent-ops notes.txt");
    person.undo("");
    assert_eq!(person.read("notes.txt"), NOTES);
}

#[test]
fn it_can_be_switched_off_and_needs_the_guard() {
    let off = project("");
    off.configure(|config| config["features"]["history"] = json!({"enabled": false}));
    for person in [off, Scratch::installed("--profile core --completion-gate")] {
        person.write("notes.txt", NOTES);
        person.start("agent").runs_a_script("rm notes.txt");
        assert!(!person.exists("../.agent-ops/history"));
        assert_has(&person.ops("history").ok().stdout, &["No history is kept here"]);
    }
}

#[test]
fn a_call_that_only_reads_saves_nothing() {
    let person = project("");
    assert_eq!(person.start("agent").bash("git status && grep -n one README.md | head"), Hooked::Silent);
    assert!(!person.history_holds(NOTES));
}

#[test]
fn doctor_shows_the_size_and_uninstall_keeps_it() {
    let person = project("");
    person.start("agent").runs_a_script("rm notes.txt");
    assert_has(&person.ops("doctor").stdout, &["The history takes", "of at most 2"]);
    assert_has(&person.ops("uninstall --yes").ok().stdout, &["The history stays", "`agent-ops history forget --all`"]);
    assert!(person.history_holds(NOTES));
    person.undo("");
    assert_eq!(person.read("notes.txt"), NOTES);
    person.expect("history forget --all", "HISTORY_FORGOTTEN");
    assert!(!person.history_holds(NOTES));
}

#[test]
fn an_installation_without_the_new_entries_saves_already_and_update_adds_them() {
    let person = project("");
    person.configure(|config| config["features"]["history"] = json!({"enabled": false}));
    person.ops("update --yes").ok();
    assert!(person.json(".claude/settings.json")["hooks"]["PostToolUse"].is_null());
    person.configure(|config| config["features"]["history"] = json!({}));
    assert_has(&person.ops("doctor").stdout, &["has no entry for", "PostToolUse", "Stop", "agent-ops update"]);

    person.session("agent").begins(OPAQUE, "rm notes.txt");
    person.undo("");
    assert_eq!(person.read("notes.txt"), NOTES);

    person.ops("update --yes").ok();
    let settings = person.json(".claude/settings.json");
    assert!(["PostToolUse", "PostToolUseFailure", "Stop"].iter().all(|event| settings["hooks"][event].is_array()));
    assert_has(&person.read(".claude/settings.local.json"), &["agent-ops undo"]);
    assert_has(&person.sh("cat AGENTS.md CLAUDE.md .agent-ops/*.md").stdout, &["agent-ops undo --yes"]);
    assert!(!person.ops("doctor").stdout.contains("has no entry for"));
}

#[test]
fn a_folder_with_a_builds_name_is_saved_unless_git_ignores_it() {
    let person = project("");
    person.write("web/package.json", r#"{"scripts": {"build": "tsc"}}"#);
    person.write("web/dist/app.js", "built and ignored\n");
    person.write("web/.next/page.md", NOTES);
    person.start("agent").runs_a_script("rm -r web");
    person.undo("");
    assert_eq!((person.read("web/.next/page.md"), person.exists("web/dist")), (NOTES.into(), false));
}

#[test]
fn the_ignored_files_of_a_worktree_that_git_removes_come_back() {
    let person = project("");
    person.git("worktree add -q ../side");
    person.write("../side/.env", SECRET);
    let agent = person.start("agent");
    agent.runs("git worktree remove ../side");
    agent.stop().tells(&["side/.env"]);
    person.undo("");
    assert_eq!(person.read("../side/.env"), SECRET);
}

#[test]
fn an_outside_file_that_is_given_to_a_script_is_saved() {
    let person = project("");
    person.write("../table.csv", NOTES);
    person.start("agent").begins("python3 clean.py --out=../table.csv", ": >../table.csv");
    person.undo("");
    assert_eq!(person.read("../table.csv"), NOTES);
}

#[test]
fn what_a_filter_keeps_from_git_is_saved() {
    let person = project("");
    person.git("config filter.strip.clean 'grep -v ^out'");
    person.write(".gitattributes", "*.ipynb filter=strip\n");
    person.write("study.ipynb", "code\nout: a night's results\n");
    person.git("add .gitattributes study.ipynb && git commit -qm Study");
    let before = person.state();
    person.start("agent").runs_a_script("rm study.ipynb; echo code >new.ipynb; git add new.ipynb");
    person.undo("");
    assert_eq!(person.state(), before);
}
