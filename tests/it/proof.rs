//! Proof is of what git will carry, whatever git was told not to look at.

use serde_json::{Value, json};

use crate::support::{Hooked, Scratch, assert_has};

/// An installation whose only verifier is this shell line.
fn verified_by(flags: &str, line: &str) -> Scratch {
    let scratch = Scratch::installed(flags);
    let verifier = json!({"id": "suite", "command": line, "shell": true, "acknowledgeRisk": true});
    scratch.configure(|config| config["verification"]["commands"] = json!([verifier]));
    scratch.commit_all();
    scratch
}

fn fingerprint(scratch: &Scratch) -> Value {
    scratch.expect("verify", "VERIFY_PASSED")["data"]["fingerprint"].take()
}

#[test]
fn an_edit_voids_the_proof_whatever_git_was_told() {
    for hiding in [
        "git update-index --assume-unchanged README.md",
        "git update-index --skip-worktree README.md",
        "git config core.ignoreStat true && git rm -q --cached README.md && git add README.md",
        "printf '#!/bin/sh\\nprintf \"token\\\\0\"' > ../monitor && chmod +x ../monitor && git config core.fsmonitor ../monitor \
         && touch -t 202001010000 README.md && git status && git status",
    ] {
        for edit in ["echo two > README.md", "rm README.md"] {
            let scratch = Scratch::installed("").start("s1");
            scratch.sh(hiding).ok();
            scratch.create_task();
            scratch.expect("verify", "VERIFY_PASSED");
            scratch.sh(edit).ok();
            scratch.refusal("task complete", "TASK_UNPROVEN");
        }
    }
}

#[test]
fn a_fingerprint_is_the_tree_that_git_would_commit() {
    let scratch = Scratch::installed("");
    for change in [
        "printf 'a\\r\\n' > dos.txt && git add . && git commit -qm x && git config core.autocrlf true",
        "printf 'b\\r\\n' | tee -a dos.txt > new.txt",
        "rm README.md && mkdir README.md && touch README.md/inside",
        "rm -r docs && echo file > docs && ln -s nowhere link && chmod +x Makefile",
        "touch .env intended && git add -f .env && git add -N intended",
        "git rm -q --cached .env",
        "echo staged > src/lib.rs && git add src && echo later > src/lib.rs",
        "git init -q nested && git -C nested commit -q --allow-empty -m x",
    ] {
        scratch.sh(change).ok();
        let taken = fingerprint(&scratch);
        scratch.git("add -A && git commit -q --allow-empty -m x");
        assert_eq!(taken, scratch.git("rev-parse HEAD^{tree}"), "{change}");
    }
}

#[test]
fn a_commit_in_a_submodule_that_git_ignores_voids_the_proof() {
    let scratch = Scratch::installed("").start("s1");
    scratch.git("clone -q . ../library && git -c protocol.file.allow=always submodule -q add ../library library");
    scratch.git("config -f .gitmodules submodule.library.ignore all");
    scratch.commit_all();
    scratch.create_task();
    scratch.expect("verify", "VERIFY_PASSED");
    scratch.sh("cd library && touch broken && git add . && git commit -qm x").ok();
    scratch.refusal("task complete", "TASK_UNPROVEN");
}

#[test]
fn attributes_hide_no_weakened_check() {
    let scratch = Scratch::installed("");
    scratch.write(".gitattributes", "*.py -diff\n");
    scratch.write("tests/a.py", "def test_one(): pass\n");
    scratch.commit_all();
    scratch.write("tests/a.py", "@pytest.mark.skip\ndef test_one(): pass\n");
    assert_eq!(scratch.expect("verify", "VERIFY_PASSED")["data"]["weakened"][0]["kind"], "new-skip");
}

/// A setting, a change, the test that passes only thanks to it, and the path that must be named.
const UNCARRIED: &[[&str; 4]] = &[
    ["echo lib/ >> .gitignore", "mkdir lib && echo true > lib/util.sh", "sh lib/util.sh", "lib/util.sh"],
    ["true", "mkdir src/dist && echo true > src/dist/a.sh", "sh src/dist/a.sh", "src/dist/a.sh"],
    ["echo build/ >> .gitignore", "mkdir build && echo true > build/h.sh", ". build/h.sh", "build/h.sh"],
    ["echo '*.obj' >> .gitignore", "echo v 0 0 0 > cube.obj", "cat cube.obj", "cube.obj"],
    ["true", "mkdir -p fix/node_modules && touch fix/node_modules/a.js", "cat fix/node_modules/a.js", "a.js"],
    ["echo '*.log' >> .gitignore", "echo line > sample.log", "cat sample.log", "sample.log"],
    ["echo third/ >> .gitignore", "git clone -q . third/lib", "cat third/lib/README.md", "third/lib"],
    [
        "touch ../outside",
        "ln -s $(python3 -c 'import os; print(os.path.relpath(os.path.expanduser(\"~/outside\")))') out",
        "cat out",
        "link out",
    ],
    ["true", "echo mine > .env", "cat .env", ".env"],
    ["true", "mkdir -p data/empty", "test -d data/empty", "data/empty"],
    ["true", "ln -s $PWD/README.md alias", "cat alias", "alias"],
    ["git config core.fileMode false", "echo true > run.sh && chmod +x run.sh", "./run.sh", "run.sh"],
    ["git config core.fileMode false", "chmod +x README.md", "test -x README.md", "README.md"],
    ["echo '*.sh eol=crlf' > .gitattributes", "echo true > run.sh", "sh run.sh", "run.sh"],
];

#[test]
fn what_passes_only_thanks_to_what_git_will_not_carry_does_not_land() {
    for [setting, change, test, path] in UNCARRIED {
        let scratch = verified_by("--worktree auto", test);
        scratch.sh(&format!("{setting} && git add . && git commit -q --allow-empty -m x")).ok();
        let session = scratch.start("s1");
        session.ops("worktree add work").ok();
        session.create_task();
        let inside = session.at(".worktrees/work");
        inside.sh(&format!("{change} && touch feature && agent-ops worktree commit -m x && {test}")).ok();
        inside.expect("verify", "VERIFY_FAILED");
        assert_has(&session.refusal("worktree finish work", "WORKTREE_TASK_INCOMPLETE"), &[path]);
    }
}

#[test]
fn in_a_plain_checkout_it_keeps_the_task_unproven_unless_it_was_there_before() {
    for [setting, change, test, path] in UNCARRIED {
        let scratch = verified_by("", test);
        scratch.sh(&format!("{setting} && git add . && git commit -q --allow-empty -m x")).ok();
        let session = scratch.start("s1");
        session.sh(&format!("sleep 0.05 && {change}")).ok();
        session.create_task();
        session.expect("verify", "VERIFY_FAILED");
        assert_has(&session.refusal("task complete", "TASK_UNPROVEN"), &[path]);
    }
}

#[test]
fn the_persons_settings_and_data_stay_theirs_but_an_edit_makes_ignored_code_the_works() {
    let scratch = verified_by("", "grep -q mine .env web/.env lib/data.db && . lib/h.sh && cat third/README.md");
    scratch.sh("printf 'lib/\\nthird/\\n' >> .gitignore && git clone -q . third && mkdir lib web").ok();
    scratch.sh("echo mine | tee .env web/.env lib/data.db && echo true > lib/h.sh").ok();
    let session = scratch.start("s1");
    session.create_task();
    session.sh("sleep 0.05 && sed -i.bak s/mine/mine2/ .env web/.env && rm .env.bak web/.env.bak").ok();
    session.sh("echo row >> lib/data.db").ok();
    scratch.start("s2");
    session.expect("verify", "VERIFY_PASSED");

    session.sh("echo 'f() { true; }' >> lib/h.sh && touch feature").ok();
    session.expect("verify", "VERIFY_FAILED");
    assert_has(&session.refusal("task complete", "TASK_UNPROVEN"), &["lib/h.sh"]);
}

#[test]
fn an_ignored_file_in_a_submodule_is_not_carried_either() {
    let scratch = verified_by("", "cat library/README.md library/dist/made.txt");
    scratch.git("clone -q . ../library && git -c protocol.file.allow=always submodule -q add ../library library");
    scratch.commit_all();
    let session = scratch.start("s1");
    session.create_task();
    session.sh("sleep 0.05 && mkdir library/dist && touch library/dist/made.txt").ok();
    session.expect("verify", "VERIFY_FAILED");
    assert_has(&session.refusal("task complete", "TASK_UNPROVEN"), &["library/dist/made.txt"]);
}

#[test]
fn a_later_session_or_task_does_not_make_a_sessions_file_the_persons() {
    let scratch = verified_by("", "sh dist/x.sh");
    let first = scratch.start("s1");
    first.sh("sleep 0.05 && mkdir dist && echo true > dist/x.sh && sleep 0.05").ok();
    let second = scratch.start("s2");
    first.expect("verify", "VERIFY_FAILED");

    first.create_task();
    first.ops("task archive").ok();
    first.hook("codex", "SessionEnd", json!({}));
    second.create_task();
    second.expect("verify", "VERIFY_FAILED");
}

#[test]
fn what_the_person_makes_between_sessions_is_theirs() {
    let scratch = verified_by("", "sh dist/x.sh");
    let first = scratch.start("s1");
    first.bash("ls");
    first.hook("codex", "SessionEnd", json!({}));
    scratch.sh("sleep 0.05 && mkdir dist && echo true > dist/x.sh").ok();
    scratch.start("s2").expect("verify", "VERIFY_PASSED");
}

#[test]
fn the_copy_is_on_a_branch_of_the_same_name() {
    let scratch = verified_by("", "test $(git symbolic-ref --short HEAD) = topic/a");
    scratch.git("switch -qc topic/a");
    let session = scratch.start("s1");
    session.sh("sleep 0.05 && mkdir dist && touch dist/notes.md").ok();
    session.expect("verify", "VERIFY_PASSED");
}

#[test]
fn build_output_from_before_an_edit_proves_nothing_where_setup_builds_it() {
    let build = "mkdir -p dist && cp app.sh dist";
    let scratch = verified_by("", "sh dist/app.sh");
    scratch.write("package.json", json!({"scripts": {"build": build}}).to_string());
    scratch.write("app.sh", "true");
    scratch.configure(|config| config["worktree"]["setup"] = json!([{"command": "sh", "args": ["-c", build]}]));
    scratch.commit_all();
    let session = scratch.start("s1");
    session.sh(&format!("{build} && sleep 0.05 && echo false > app.sh")).ok();
    assert_has(&session.expect("verify", "VERIFY_FAILED").to_string(), &["dist, built before the last edit"]);
    session.write("app.sh", "true; true");
    session.expect("verify", "VERIFY_PASSED");
}

#[test]
fn what_only_has_the_name_of_build_output_is_committed_or_saved() {
    let scratch = Scratch::installed("--worktree auto");
    scratch.write("package.json", "{}");
    scratch.sh("echo '*.a' >> .gitignore").ok();
    scratch.commit_all();
    let session = scratch.start("s1");
    session.ops("worktree add work").ok();
    session.create_task();
    let inside = session.at(".worktrees/work");
    for file in ["deps/a.js", "target/notes.md", "notes.a", "node_modules/x/index.js"] {
        inside.write(file, "work");
    }
    inside.sh("agent-ops worktree commit -m x && agent-ops verify").ok();
    let saved = session.expect("worktree finish work", "WORKTREE_FINISHED")["data"]["saved"].take();
    assert_eq!(scratch.read("deps/a.js"), "work");
    assert_eq!(
        scratch.at(saved.as_str().unwrap()).sh("find . -type f | sort").stdout,
        "./notes.a\n./target/notes.md\n"
    );
}

#[test]
fn objects_stay_for_as_long_as_a_record_refers_to_them() {
    let scratch = Scratch::installed("--completion-gate");
    scratch.write("src/baseline.rs", "x");
    let session = scratch.start("s1");
    session.create_task();
    session.sh("mv src/baseline.rs src/completed.rs && agent-ops verify && agent-ops task complete").ok();
    let completed = fingerprint(&session);
    session.write("src/forgotten.rs", "y");
    let forgotten = fingerprint(&scratch.start("s2"));
    let store = rusqlite::Connection::open(scratch.path(".agent-ops/state/store.db")).unwrap();
    store.execute_batch("DELETE FROM evidence; DELETE FROM sessions WHERE id = 's2'").unwrap();
    let baseline: String =
        store.query_row("SELECT baseline ->> 'content' FROM sessions", [], |row| row.get(0)).unwrap();

    scratch.sh("git clean -fq src && find .agent-ops/state -type f -exec touch -t 202001010000 {} +").ok();
    scratch.start("s3");
    let ours = scratch.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", scratch.path(".agent-ops/state/objects"));
    assert_has(&ours.git(&format!("ls-tree -r {baseline}")), &["src/baseline.rs"]);
    assert_eq!(ours.git(&format!("show {}:src/completed.rs", completed.as_str().unwrap())), "x");
    assert_ne!(ours.sh(&format!("git cat-file -e {forgotten}")).exit, 0);
}

#[test]
fn dependencies_build_output_and_included_files_may_be_relied_on() {
    let test = "echo >> ~/runs; cat node_modules/x/index.js dist/app.js .env";
    let scratch = verified_by("", test);
    scratch.write(".worktreeinclude", ".env\n");
    scratch.write("package.json", r#"{"scripts": {"build": "tsc"}}"#);
    scratch.write("Cargo.toml", "");
    scratch.sh("echo notes/ >> .gitignore").ok();
    let session = scratch.start("s1").dirty();
    session.create_task();
    session.expect("verify", "VERIFY_PASSED");
    assert_eq!(session.read("../runs").len(), 1);

    // An ignored file that the tests do not need costs one more run, and no more than that.
    session.write("notes/plan.md", "a plan");
    session.expect("verify --force", "VERIFY_PASSED");
    assert_eq!(session.read("../runs").len(), 3);
}

#[test]
fn a_task_whose_worktree_was_removed_is_discarded_until_it_is_attached_again() {
    let scratch = Scratch::installed("--worktree auto");
    let session = scratch.start("s1");
    session.ops("worktree add work").ok();
    session.create_task();
    session.write(".worktrees/work/feature", "x");
    scratch.at_a_terminal("agent-ops worktree remove work --force").ok();
    session.ops("verify");
    assert_has(&session.refusal("task complete", "TASK_NOT_ACTIVE"), &["discarded", "task attach --task task-1"]);
    assert_eq!(session.expect("task status", "TASK_STATUS")["data"]["record"]["status"], "discarded");
    let record = session.expect("task attach --task task-1", "TASK_ATTACHED")["data"]["record"].take();
    assert!(record["status"] == "active" && record["worktree"].is_string(), "{record}");
}

#[test]
fn a_criterion_in_plain_words_is_not_called_proven() {
    let scratch = Scratch::installed("").start("s1");
    let named = r#"{"id": "unit", "description": "Tests pass", "verifierIds": ["make-test"]}"#;
    scratch.ops(&format!("task create --title T --criterion 'It loads in Safari' --criterion '{named}'")).ok();
    let shown = scratch.sh("agent-ops verify && agent-ops task status").ok().stdout;
    assert_has(&shown, &["Safari [verifiers passed; criterion not checked]", "Tests pass [its verifiers passed]"]);
}

#[test]
fn a_file_that_cannot_be_read_stops_nothing() {
    let scratch = Scratch::installed("--completion-gate");
    // With an old time, since a file that can be read would then be dated now.
    scratch.sh("echo x >locked.py && touch -t 202001011200 locked.py && chmod 0 locked.py").ok();
    let session = scratch.without_root().start("s1");
    assert_eq!([session.bash("touch a"), session.stop()], [Hooked::Silent, Hooked::Silent]);
    session.sh("touch a").ok();
    session.create_task();
    session.sh("agent-ops verify && agent-ops task complete").ok();
}

#[test]
fn no_large_file_is_copied_and_no_file_is_read_twice() {
    let scratch = Scratch::installed("--completion-gate");
    scratch.write(".gitattributes", "*.bin filter=count\n");
    scratch.git("config filter.count.clean 'echo >> ~/reads; cat'");
    scratch.sh("mkdir tests && head -c 20000000 /dev/urandom > tests/large.bin && sleep 0.05").ok();
    let session = scratch.start("s1");
    let reads_at_start = scratch.read("../reads");
    session.write("README.md", "two");
    session.stop().blocks(&[]);
    scratch.start("s2").expect("verify", "VERIFY_PASSED");
    assert_eq!(scratch.read("../reads"), reads_at_start);
    assert_eq!(scratch.sh("find $HOME -type f -size +1000k").stdout.lines().count(), 1);

    let before = fingerprint(&session);
    scratch.sh("printf changed | dd of=tests/large.bin conv=notrunc").ok();
    assert_ne!(fingerprint(&session), before);
}
