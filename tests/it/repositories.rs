//! The many shapes of a git repository.

use serde_json::json;

use crate::support::{Hooked, Scratch, assert_has};

#[test]
fn a_git_directory_apart_from_its_checkout_has_one_state() {
    for layout in ["git init -q --separate-git-dir ../store", "mv .git ../store && ln -s ../store .git"] {
        for root in [".worktrees", "../outside"] {
            let scratch = Scratch::new();
            scratch
                .sh(&format!("{layout} && agent-ops init --yes --harness claude --worktree auto --completion-gate"))
                .ok();
            scratch.configure(|config| config["worktree"]["root"] = root.into());
            scratch.commit_all();
            let session = scratch.start("s1");
            session.ops("worktree add work").ok();
            let inside = session.at(format!("{root}/work"));
            assert_eq!(inside.write_tool("feature"), Hooked::Silent);
            inside.create_task();
            inside.sh("touch feature && agent-ops worktree commit -m x && agent-ops verify").ok();
            session.expect("worktree finish work", "WORKTREE_FINISHED");
            assert!(scratch.path("feature").exists());
            assert_eq!(scratch.sh("find $HOME -name store.db").stdout.lines().count(), 1, "{layout}");
        }
    }
}

#[test]
fn a_bare_clone_named_dot_git_is_no_checkout() {
    let scratch = Scratch::new();
    scratch.git("clone -q --bare . ../project/.git && git -C ../project worktree add -q main");
    let around = scratch.at("../project");
    assert_has(&around.refusal("init --yes --harness claude", "NOT_A_REPOSITORY"), &["bare", "git worktree"]);
    around.at("main").ops("init --yes --harness claude").ok();
    assert_eq!(around.sh("ls -A").stdout, ".git\nmain\n");
    around.at("main").expect("verify", "VERIFY_PASSED");
}

#[test]
fn a_pull_is_not_the_sessions_change_where_refs_are_no_files() {
    let scratch = Scratch::installed("--completion-gate");
    // Git has had this format since 2.45.
    if scratch.sh("git clone -q --ref-format=reftable . ../tables").exit != 0 {
        return;
    }
    scratch.at("../tables").ops("trust grant --yes").ok();
    let session = scratch.at("../tables").start("s1");
    scratch.write("README.md", "upstream");
    scratch.commit_all();
    session.git("pull -q");
    assert_eq!(session.stop(), Hooked::Silent);
    session.sh("git switch -qc side && touch a && git add a && git commit -qm x && git switch -q main").ok();
    session.stop().blocks(&["git switch side"]);
}

#[test]
fn a_partial_clone_has_its_base_checked_out_whole() {
    let scratch = Scratch::installed("");
    let suite = "cat docs/guide.md && for test in tests/*.sh; do [ ! -e $test ] || sh $test || exit; done";
    let verifier = json!({"id": "suite", "command": suite, "shell": true, "acknowledgeRisk": true});
    scratch.configure(|config| config["verification"]["commands"] = json!([verifier]));
    scratch.commit_all();
    scratch.write("docs/guide.md", "a later version\n");
    scratch.commit_all();
    scratch.git("config uploadpack.allowFilter true && git clone -q --filter=blob:none file://$PWD ../partial");
    let clone = scratch.at("../partial");
    clone.ops("trust grant --yes").ok();
    let red = r#"{"id": "new", "description": "It says two", "mustFailOnBase": true}"#;
    clone.ops(&format!("task create --title T --criterion '{red}' --criterion b")).ok();
    clone.write("src/lib.rs", "two\n");
    clone.write("tests/new.sh", "true");
    assert_has(&clone.ops("verify --base HEAD~").stdout, &["passes on the base too"]);
    clone.write("tests/new.sh", "grep -q two src/lib.rs");
    clone.expect("verify --base HEAD~", "VERIFY_PASSED");
}

#[test]
fn where_git_refuses_the_repository_reading_works_and_doctor_has_the_fix() {
    let scratch = Scratch::installed("--completion-gate --worktree auto").with("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    // Git has looked at the owner since 2.35.2.
    if scratch.sh("git status").exit == 0 {
        return;
    }
    assert_eq!(scratch.bash("ls -l && cat README.md | grep one"), Hooked::Silent);
    assert_eq!(scratch.tool("Read", json!({"file_path": scratch.path("README.md")})), Hooked::Silent);
    scratch.bash("python3 tool.py").denies(&["agent-ops doctor"]);
    assert_has(&scratch.expect("doctor", "DOCTOR_FAILED").to_string(), &["git config --global --add safe.directory"]);
}

#[test]
fn doctor_fails_on_a_git_that_is_too_old() {
    let scratch = Scratch::installed("");
    let real = scratch.sh("command -v git").stdout;
    scratch.write_script(
        "../old/git",
        &format!("[ $1 = --version ] && echo git version 2.25.1 || exec {} \"$@\"", real.trim()),
    );
    let scratch = scratch.with("PATH", format!("{}:{}", scratch.path("../old").display(), scratch.var("PATH")));
    assert_has(&scratch.expect("doctor", "DOCTOR_FAILED").to_string(), &["git 2.25", "2.34 or later"]);
}
