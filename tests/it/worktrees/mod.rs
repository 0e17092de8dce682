mod apart;
mod approval;
mod committing;
mod confinement;
mod kills;
mod landing;
mod making;
mod merging;
mod pull_requests;
mod real_tools;
mod removal;
mod restoring;
mod setup;
mod starting;
mod trailers;

use std::os::unix::fs::symlink;
use std::thread;

use serde_json::json;

use crate::support::{Hooked, Scratch, assert_has};

fn isolated() -> Scratch {
    Scratch::installed("--worktree auto")
}

fn names(scratch: &Scratch) -> Vec<String> {
    scratch.sh("ls .worktrees").stdout.lines().map(str::to_owned).collect()
}

/// A session with a verified commit that writes `file`, ready to finish.
fn proven(scratch: &Scratch, name: &str, file: &str) -> Scratch {
    let session = scratch.session(name);
    session.expect(&format!("worktree add {name}"), "WORKTREE_READY");
    session.create_task();
    let inside = session.at(format!(".worktrees/{name}"));
    inside.write(file, name);
    inside.expect("worktree commit -m Work", "WORKTREE_COMMITTED");
    inside.expect("verify", "VERIFY_PASSED");
    session
}

/// Commits and verifies what a session has changed in its worktree.
fn prove(inside: &Scratch) {
    inside.expect("worktree commit -m More", "WORKTREE_COMMITTED");
    inside.expect("verify", "VERIFY_PASSED");
}

/// Runs the command that a message gives, by its first words.
#[track_caller]
fn follow(scratch: &Scratch, message: &str, start: &str) {
    let command = message.split('`').find(|part| part.starts_with(start));
    scratch.sh(command.unwrap_or_else(|| panic!("no `{start}` in: {message}"))).ok();
}

/// For a shell: the folders of all rescues.
const RESCUES: &str = "~/.agent-ops/repositories/*/rescued/*";

#[test]
fn a_write_to_the_main_checkout_is_sent_to_the_same_file_in_one_worktree() {
    let scratch = isolated().session("s1");
    scratch.write_tool("src/lib.rs").denies(&["WORKTREE_CREATED"]);
    let own = format!(".worktrees/{}", names(&scratch)[0]);
    symlink(scratch.path("src"), scratch.path(&format!("{own}/link"))).unwrap();
    let mapped = scratch.path(&format!("{own}/src/new/file.rs"));
    for spelling in
        ["src/new/file.rs".to_owned(), format!("{own}/../../src/new/file.rs"), format!("{own}/link/new/file.rs")]
    {
        scratch.write_tool(&spelling).denies(&["WORKTREE_CREATED", mapped.to_str().unwrap()]);
    }
    assert_eq!(names(&scratch).len(), 1);
    assert_eq!(
        [scratch.write_tool(&format!("{own}/src/lib.rs")), scratch.write_tool("../outside.txt")],
        [Hooked::Silent, Hooked::Silent]
    );
    assert_eq!(scratch.tool("Read", json!({"file_path": scratch.path("src/lib.rs")})), Hooked::Silent);
}

#[test]
fn every_path_of_a_patch_is_judged() {
    let scratch = isolated().session("s1");
    scratch.ops("worktree add mine").ok();
    scratch.session("s2").ops("worktree add theirs").ok();
    let patch = |last: &str| {
        let text = format!("*** Begin Patch\n*** Add File: a\n+x\n*** Update File: README.md\n{last}\n*** End Patch\n");
        scratch.at(".worktrees/mine").tool("apply_patch", json!({"command": text}))
    };
    assert_eq!(patch("*** Move to: docs/moved.md"), Hooked::Silent);
    patch("*** Move to: ../../moved.md").denies(&["WORKTREE_CREATED", ".worktrees/mine/moved.md"]);
    patch("*** Delete File: ../theirs/README.md").denies(&[
        "WORKTREE_OWNED_BY_OTHER_SESSION",
        "theirs/README.md",
        ".worktrees/mine",
    ]);
}

#[test]
fn racing_writes_make_one_worktree_for_each_session() {
    let scratch = isolated();
    thread::scope(|scope| {
        for n in 0..8 {
            let session = scratch.session(&format!("01a2abc7-5f09-70b0-ab3d-00000000000{}", n % 4));
            scope.spawn(move || session.write_tool("README.md").denies(&["WORKTREE_CREATED"]));
        }
    });
    assert_eq!(names(&scratch).len(), 4);
}

#[test]
fn the_folder_stays_out_of_git_in_a_clone_where_init_never_ran() {
    let scratch = isolated();
    scratch.git("clone -q . ../clone");
    let clone = scratch.at("../clone").with("HOME", scratch.home.join("teammate"));
    clone.write_tool("README.md").denies(&["WORKTREE_CREATED"]);
    assert_eq!(clone.git("status --porcelain -uall"), "");
}

#[test]
fn a_session_enters_only_its_own_worktree() {
    let scratch = isolated().session("s1");
    scratch.ops("worktree add mine").ok();
    scratch.session("s2").ops("worktree add theirs").ok();
    let permission =
        |input| scratch.hook("claude", "PermissionRequest", json!({"tool_name": "EnterWorktree", "tool_input": input}));
    assert_eq!(scratch.tool("EnterWorktree", json!({"path": ".worktrees/mine/"})), Hooked::Silent);
    assert_eq!(permission(json!({"path": ".worktrees/mine"})), Hooked::Approve);
    // As installed before the hook that makes worktrees existed.
    for file in [".claude/settings.json", ".claude/settings.local.json"] {
        scratch.edit_json(file, |settings| settings["hooks"]["WorktreeCreate"] = json!([]));
    }
    for input in [json!({"path": ".worktrees/theirs"}), json!({"path": "/tmp"}), json!({"name": "new"})] {
        scratch.tool("EnterWorktree", input.clone()).denies(&["WORKTREE_ENTER_DENIED", ".worktrees/mine"]);
        assert_eq!(permission(input), Hooked::Silent);
    }
    let other_tool = json!({"tool_name": "Write", "tool_input": {"file_path": ".worktrees/mine/a"}});
    assert_eq!(scratch.hook("claude", "PermissionRequest", other_tool), Hooked::Silent);
}

#[test]
fn where_no_worktree_can_be_made_the_refusal_says_why() {
    let scratch = isolated();
    scratch.git("checkout -q --detach");
    scratch.write_tool("README.md").denies(&["WORKTREE_REQUIRED", "no branch"]);
}

#[test]
fn setup_needs_trust_and_a_failure_can_be_retried() {
    let scratch = isolated().session("s1");
    scratch.edit_json(".agent-ops/config.json", |config| {
        config["worktree"]["setup"] = json!([{"command": "cp", "args": ["../../../seed", ".env"]}])
    });
    assert_has(&scratch.ops("worktree add mine").ok().stdout, &["setup did not run", "trust grant"]);
    scratch.ops("trust grant --yes").ok();
    assert_has(
        &scratch.refusal("worktree add mine", "WORKTREE_SETUP_FAILED"),
        &["seed", "agent-ops worktree add mine"],
    );
    scratch.write("../seed", "ready");
    scratch.expect("worktree add mine", "WORKTREE_READY");
    assert_eq!(scratch.read(".worktrees/mine/.env"), "ready");
}

#[test]
fn commit_refuses_what_is_not_the_callers_to_commit() {
    let scratch = isolated().session("s1");
    scratch.ops("worktree add mine").ok();
    scratch.git("worktree add -q ../by-hand");
    let (mine, commit) = (scratch.at(".worktrees/mine"), "worktree commit -m 'A $(message)'");
    assert_has(&scratch.refusal(commit, "WORKTREE_COMMIT_MAIN"), &[".worktrees/mine"]);
    scratch.at("../by-hand").refusal(commit, "WORKTREE_COMMIT_UNRECORDED");
    mine.refusal(commit, "WORKTREE_COMMIT_NOTHING");
    mine.write("new.txt", "x");
    mine.session("s2").refusal(commit, "WORKTREE_COMMIT_FOREIGN");
    mine.session("").refusal(commit, "WORKTREE_COMMIT_SESSION_REQUIRED");
    scratch.write_script(".git/hooks/pre-commit", "echo lint says no; exit 1");
    assert_has(&mine.refusal(commit, "WORKTREE_COMMIT_FAILED"), &["lint says no"]);
    scratch.write_script(".git/hooks/pre-commit", "true");
    mine.expect(commit, "WORKTREE_COMMITTED");
    assert_eq!(mine.git("log -1 --format=%s"), "A $(message)");
}

#[test]
fn finish_says_what_is_missing_and_then_lands_beside_a_persons_work() {
    let scratch = isolated().dirty().session("s1");
    let (mine, finish) = (scratch.at(".worktrees/mine"), "worktree finish mine");
    scratch.refusal(finish, "WORKTREE_NOT_FOUND");
    scratch.ops("worktree add mine").ok();
    scratch.refusal(finish, "WORKTREE_NOTHING_TO_MERGE");
    mine.write("new.txt", "x");
    scratch.refusal(finish, "WORKTREE_DIRTY");
    mine.ops("worktree commit -m New").ok();
    assert_has(&scratch.refusal(finish, "WORKTREE_TASK_INCOMPLETE"), &["task create"]);
    scratch.create_task();
    assert_has(&scratch.refusal(finish, "WORKTREE_TASK_INCOMPLETE"), &["agent-ops verify"]);
    scratch.ops("verify").ok();
    scratch.session("s2").refusal(finish, "WORKTREE_OWNED_BY_OTHER_SESSION");
    scratch.expect(finish, "WORKTREE_FINISHED");

    assert_eq!(scratch.git("show main:new.txt"), "x");
    assert_eq!(scratch.git("status --porcelain"), " M README.md\n M src/main.rs\n?? notes.txt");
    assert_eq!((names(&scratch).len(), scratch.git("branch")), (0, "* main".to_owned()));
}

#[test]
fn finish_never_overwrites_a_persons_uncommitted_work() {
    let scratch = isolated();
    let session = proven(&scratch, "a", "README.md");
    scratch.write("README.md", "mine\n");
    assert_has(&session.refusal("worktree finish a", "WORKTREE_LANDING_FAILED"), &["README.md"]);
    assert_eq!(scratch.read("README.md"), "mine\n");
}

#[test]
fn finish_lands_on_the_target_even_when_the_main_checkout_has_left_it() {
    let scratch = isolated();
    let session = proven(&scratch, "a", "a.txt");
    scratch.git("switch -qc elsewhere");
    session.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(scratch.git("show main:a.txt"), "a");
    assert!(!scratch.path("a.txt").exists());
}

#[test]
fn a_moved_target_means_a_rebase_and_new_proof() {
    let scratch = isolated();
    scratch.write("Makefile", "test:\n\t@test ! -e a.txt || test ! -e c.txt\n");
    scratch.commit_all();
    let [a, b, c, d] = [("a", "a.txt"), ("b", "b.txt"), ("c", "c.txt"), ("d", "a.txt")]
        .map(|(name, file)| proven(&scratch, name, file));
    a.expect("worktree finish a", "WORKTREE_FINISHED");
    assert_eq!(b.expect("worktree finish b", "WORKTREE_FINISHED")["data"]["rebased"], true);
    assert_has(&c.refusal("worktree finish c", "WORKTREE_TASK_INCOMPLETE"), &["no longer passes"]);
    let before = scratch.git("rev-parse agent-ops/d");
    assert_has(&d.refusal("worktree finish d", "WORKTREE_CONFLICT"), &["a.txt"]);
    assert_eq!(scratch.at(".worktrees/d").git("rev-parse HEAD"), before);
    assert_eq!(scratch.sh("ls *.txt").stdout, "a.txt\nb.txt\n");
}

#[test]
fn a_lost_store_strands_no_worktree() {
    let scratch = Scratch::installed("--worktree auto --completion-gate");
    let session = proven(&scratch, "a", "a.txt");
    scratch.sh("git clean -fdxq && rm -r ~/.agent-ops/repositories").ok();
    session.write_tool("README.md").denies(&["WORKTREE_CREATED", ".worktrees/a/README.md"]);
    scratch.session("b").write_tool(".worktrees/a/x").denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);
    session.stop().blocks(&[".worktrees/a", "no task"]);
    assert_eq!(scratch.git("status --porcelain"), "");
}

#[test]
fn a_task_that_has_not_begun_follows_its_owner_into_a_named_worktree() {
    let scratch = isolated().session("s1");
    scratch.create_task();
    scratch.ops("worktree add named").ok();
    assert_eq!(scratch.expect("task status", "TASK_STATUS")["data"]["record"]["worktree"], "named");
}

#[test]
fn ignored_files_that_the_include_file_names_are_copied() {
    let scratch = isolated().dirty();
    scratch.write(".worktreeinclude", ".env\nnotes.txt\n");
    scratch.ops("worktree add mine").ok();
    assert_eq!(scratch.at(".worktrees/mine").git("status --porcelain --ignored"), "!! .env");
}

#[test]
fn conflict_markers_are_not_committed() {
    let scratch = isolated();
    let inside = proven(&scratch, "a", "README.md").at(".worktrees/a");
    scratch.write("README.md", "theirs");
    scratch.commit_all();
    inside.sh("git merge main");
    assert_has(
        &inside.refusal("worktree commit -m Merge", "WORKTREE_COMMIT_FAILED"),
        &["README.md", "conflict markers"],
    );
    inside.write("README.md", "both");
    inside.expect("worktree commit -m Merge", "WORKTREE_COMMITTED");
}

#[test]
fn files_in_a_submodule_that_is_not_checked_out_are_not_lost() {
    let scratch = isolated();
    scratch.git("clone -q . ../library && git -c protocol.file.allow=always submodule add -q ../library vendor");
    scratch.commit_all();
    let session = proven(&scratch, "a", "a.txt");
    session.write_tool("vendor/README.md").denies(&["git submodule update --init"]);
    scratch.write(".worktrees/a/vendor/README.md", "edited");
    assert_has(&session.refusal("worktree finish a", "WORKTREE_DIRTY"), &["vendor", "would be lost"]);
}
