//! No removal loses work.

use serde_json::json;

use super::{RESCUES, isolated, names, proven};
use crate::support::{Hooked, Scratch, assert_has};

fn owners_leave(scratch: &Scratch) {
    scratch.sh("touch -d '1 hour ago' .agent-ops/state/sessions/*-seen").ok();
}

#[test]
fn work_that_exists_nowhere_else_stays_until_forced_and_can_then_be_got_back() {
    let scratch = isolated().session("s1");
    let commit = "echo work >work.txt && git add . && git commit -qm \"$PWD\"";
    let kinds = [
        ("untracked", "echo work >work.txt".to_owned()),
        ("unmerged", commit.to_owned()),
        ("detached", format!("git checkout -q --detach && {commit}")),
        ("left-behind", format!("{commit} && git checkout -q --detach HEAD~")),
        ("forgotten", format!("git checkout -q --detach && {commit} && git checkout -q -")),
        ("deleted", format!("{commit} && rm -r \"$PWD\"")),
    ];
    for (name, work) in &kinds {
        scratch.ops(&format!("worktree add {name}")).ok();
        scratch.at(format!(".worktrees/{name}")).sh(work).ok();
    }
    owners_leave(&scratch);
    assert_eq!(scratch.expect("worktree prune", "WORKTREE_PRUNED")["data"]["removed"], json!([]));
    for (name, _) in kinds {
        scratch.refusal(&format!("worktree remove {name}"), "WORKTREE_HOLDS_WORK");
        let said = scratch.ops(&format!("worktree remove {name} --force")).ok().stdout;
        scratch.sh(said.split('`').nth(3).unwrap()).ok();
        assert_eq!(scratch.git(&format!("show $(git branch --list 'rescued/{name}-2*'):work.txt")), "work");
    }
    assert_eq!(scratch.git("worktree list | wc -l && git branch --list 'agent-ops/*'").trim(), "1");
}

#[test]
fn nested_repositories_are_kept_or_saved_and_a_clean_clone_is_no_work() {
    let scratch = isolated().session("s1");
    scratch.git("clone -q . ../library && git -c protocol.file.allow=always submodule add -q ../library vendor");
    scratch.commit_all();
    let work = "echo work >work.txt && git add . && git commit -qm Work";
    let update = "git -c protocol.file.allow=always submodule -q update --init";
    for (name, folder, make) in [("ignored", "target/own", "git init -q target/own"), ("submodule", "vendor", update)] {
        scratch.ops(&format!("worktree add {name}")).ok();
        scratch.at(format!(".worktrees/{name}")).sh(&format!("{make} && cd {folder} && {work}")).ok();
        assert_has(&scratch.refusal(&format!("worktree remove {name}"), "WORKTREE_HOLDS_WORK"), &[folder]);
        let saved = scratch.expect(&format!("worktree remove {name} -f"), "WORKTREE_REMOVED")["data"]["saved"].take();
        assert_eq!(
            scratch.at(saved.as_str().unwrap()).at(folder).git("log -1 --format=%s && git status --porcelain"),
            "Work"
        );
    }
    scratch.ops("worktree add clean").ok();
    scratch.at(".worktrees/clean").sh(&format!("{update} && git clone -q ~/library target/dependency")).ok();
    scratch.expect("worktree remove clean", "WORKTREE_REMOVED");
}

#[test]
fn where_git_cannot_say_nothing_is_removed() {
    let scratch = isolated().session("s1");
    scratch.ops("worktree add a").ok();
    scratch.write(".git/worktrees/a/index", "damaged");
    owners_leave(&scratch);
    scratch.ops("worktree prune").ok();
    scratch.refusal("worktree remove a --force", "GIT_FAILED");
    assert_has(&scratch.ops("worktree list").ok().stdout, &["index"]);
    assert_eq!(names(&scratch), ["a"]);
}

#[test]
fn prune_takes_only_what_is_empty_and_has_no_owner() {
    let scratch = isolated();
    for name in ["idle", "ended", "active"] {
        scratch.session(name).ops(&format!("worktree add {name}")).ok();
    }
    scratch.ops("worktree add persons").ok();
    owners_leave(&scratch);
    scratch.session("active").bash("ls");
    scratch.session("ended").hook("codex", "SessionEnd", json!({}));
    assert_has(
        &scratch.session("any").ops("worktree prune").ok().stdout,
        &["Removed the worktree `idle`", "active: It is in use"],
    );
    assert_eq!(names(&scratch), ["active", "persons"]);
}

#[test]
fn ignored_files_that_are_work_are_saved_by_every_removal() {
    let scratch = isolated().dirty();
    scratch.write(".worktreeinclude", ".env\ndist/\n");
    for command in ["finish", "remove", "remove --force"] {
        let session = proven(&scratch, "a", &format!("{command}.txt"));
        let inside = session.at(".worktrees/a");
        assert_eq!(inside.write_tool("target/plan.md"), Hooked::Silent);
        for file in ["target/plan.md", "target/built", "target/CACHEDIR.TAG", ".env"] {
            inside.write(file, "work");
        }
        if command == "remove" {
            inside.git("branch elsewhere");
        }
        let said = session.ops(&format!("worktree {command} a")).ok().stdout;
        let saved = said.split_whitespace().find(|word| word.contains("/rescued/")).unwrap().trim_end_matches('.');
        assert_eq!(scratch.at(saved).sh("find . -type f | sort").stdout, "./.env\n./target/plan.md\n");
    }
    assert!(!scratch.git("status --porcelain").contains(".agent-ops"));
}

#[test]
fn an_edit_that_git_was_told_to_overlook_is_work() {
    let scratch = isolated().session("s1");
    scratch.ops("worktree add a").ok();
    scratch.at(".worktrees/a").sh("git update-index --skip-worktree README.md && echo work >README.md").ok();
    assert_has(&scratch.refusal("worktree remove a", "WORKTREE_HOLDS_WORK"), &["README.md"]);
    scratch.ops("worktree remove a --force").ok();
    assert_eq!(scratch.sh(&format!("cat {RESCUES}/README.md")).stdout, "work\n");
}

#[test]
fn an_ignored_file_that_nothing_remakes_is_saved_whoever_wrote_it_and_outlives_git_clean() {
    let scratch = isolated();
    scratch.write("package.json", "{}");
    scratch.write(".git/info/exclude", "tools/\n*.local\n");
    scratch.configure(|config| config["worktree"]["setup"] = json!([{"command": "touch", "args": ["made.local"]}]));
    scratch.commit_all();
    let session = proven(&scratch, "a", "a.txt");
    session.at(".worktrees/a").sh("mkdir tools node_modules && echo work | tee tools/gen.py node_modules/x.js").ok();
    let saved = session.expect("worktree finish a", "WORKTREE_FINISHED")["data"]["saved"].take();
    scratch.git("clean -ffdxq");
    assert_eq!(scratch.at(saved.as_str().unwrap()).sh("grep -r '' .; find . -empty").stdout, "./tools/gen.py:work\n");
}

#[test]
fn files_that_an_earlier_release_saved_move_out_of_the_checkout() {
    let scratch = isolated();
    scratch.write(".agent-ops/rescued/.gitignore", "*\n");
    scratch.write(".agent-ops/rescued/a-1/plan.md", "work");
    assert_has(&scratch.ops("worktree list").ok().stdout, &["/.agent-ops/repositories/"]);
    assert!(!scratch.path(".agent-ops/rescued").exists());
    assert_eq!(scratch.sh(&format!("cat {RESCUES}/plan.md")).stdout, "work");
}

#[test]
fn a_staged_version_is_saved_beside_the_later_edit() {
    let scratch = isolated().session("s1");
    for (name, then, versions) in
        [("edited", "echo later >README.md", "later\nstaged"), ("gone", "rm -r \"$PWD\"", "staged\none")]
    {
        scratch.ops(&format!("worktree add {name}")).ok();
        scratch.at(format!(".worktrees/{name}")).sh(&format!("echo staged >README.md && git add . && {then}")).ok();
        let removal = scratch.expect(&format!("worktree remove {name} --force"), "WORKTREE_REMOVED");
        let rescue = removal["data"]["rescueRef"].as_str().unwrap();
        assert_eq!(scratch.git(&format!("show {rescue}:README.md {rescue}~:README.md")), versions);
    }
}

#[test]
fn a_commit_left_on_a_detached_head_is_kept_however_refs_are_stored() {
    let scratch = isolated().session("s1");
    // Reftables came with git 2.45. An older git tests its ref files, with reflogs switched off.
    scratch
        .sh("git clone -q --ref-format=reftable . ../clone || git clone -q -c core.logAllRefUpdates=false . ../clone")
        .ok();
    let clone = scratch.at("../clone");
    clone.ops("worktree add a").ok();
    clone
        .at(".worktrees/a")
        .git("checkout -q --detach && git commit -q --allow-empty -m Kept && git checkout -q agent-ops/a");
    clone.refusal("worktree remove a", "WORKTREE_HOLDS_WORK");
    clone.ops("worktree remove a --force").ok();
    assert_eq!(clone.git("for-each-ref --format='%(subject)' refs/agent-ops"), "Kept");
}

#[test]
fn a_read_only_ignored_folder_goes_with_its_worktree() {
    let scratch = isolated().session("s1");
    scratch.write(".git/info/exclude", "closed/\n");
    scratch.ops("worktree add a").ok();
    let inside = scratch.at(".worktrees/a");
    inside.write("node_modules/x/index.js", "");
    inside.write("node_modules/.package-lock.json", "");
    inside.write("closed/notes", "work");
    inside.sh("chmod -R a-w node_modules && chmod 0 closed").ok();
    // Root gives up its right to overlook permissions.
    let unprivileged = "import ctypes, os, sys\n\
        if os.getuid() == 0: [ctypes.CDLL(None).prctl(24, right, 0, 0, 0) for right in (1, 2)]\n\
        os.execvp(sys.argv[1], sys.argv[1:])";
    scratch.sh(&format!("python3 -c '{unprivileged}' agent-ops worktree remove a")).ok();
    assert_eq!(scratch.sh(&format!("ls -A .worktrees; cat {RESCUES}/closed/notes")).stdout, ".gitignore\nwork");
}
