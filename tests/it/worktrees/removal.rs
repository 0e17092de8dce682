//! No removal loses work.

use serde_json::json;

use super::{isolated, names, proven};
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
        scratch.sh(&said.split('`').nth(3).unwrap().replace("NAME", name)).ok();
        assert_eq!(scratch.git(&format!("show {name}:work.txt")), "work");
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
        for file in ["target/plan.md", "target/built", ".env"] {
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
    assert_eq!(scratch.sh("cat .agent-ops/rescued/*/README.md").stdout, "work\n");
}
