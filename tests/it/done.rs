//! One command to finish, and a start that needs no choices.

use serde_json::json;

use crate::support::{Hooked, Scratch, assert_has, worktree_name};

const WORKTREES: &str = "--worktree auto --completion-gate";

/// The session, as it stands in the worktree that its first edit made.
fn in_its_worktree(agent: &Scratch) -> Scratch {
    let refusal = agent.write_tool("new.txt").denies(&["WORKTREE_CREATED"]);
    agent.at(format!(".worktrees/{}", worktree_name(&refusal)))
}

fn task_count(scratch: &Scratch) -> usize {
    scratch.session("nobody").expect("task status", "TASK_STATUS")["data"]["records"].as_array().unwrap().len()
}

#[test]
fn it_makes_the_task_stops_at_a_failure_and_can_be_run_again() {
    let agent = Scratch::installed("--completion-gate").start("s1");
    agent.expect("done -m Nothing", "NOTHING_DUE");
    agent.write("broken", "x");
    agent.stop().blocks(&["has no task there. Run `agent-ops done -m", "task create"]);
    assert_has(&agent.refusal("done", "TASK_REQUIRED"), &["agent-ops done -m"]);
    assert_has(
        &agent.refusal(
            r#"done -m '{"a": 1} is parsed

Also when nested.'"#,
            "VERIFY_FAILED",
        ),
        &["`agent-ops done` again"],
    );
    agent.stop().blocks(&["Mend any failure, then run `agent-ops done --task task-1`"]);

    agent.sh("mv broken new.txt").ok();
    let task = agent.expect("done -m Again", "TASK_COMPLETED")["data"]["record"]["task"].take();
    assert_eq!((&task["title"], task["criteria"].as_array().unwrap().len()), (&json!(r#"{"a": 1} is parsed"#), 1));
    assert_eq!(agent.stop(), Hooked::Silent);
    agent.expect("done -m Again", "NOTHING_DUE");
    assert_eq!(task_count(&agent), 1);

    agent.write("broken", "x");
    agent.refusal("done", "VERIFY_FAILED");
    agent.stop().blocks(&["task-1"]);
    agent.sh("mv broken other.txt").ok();
    assert_eq!(agent.expect("done -m More", "TASK_COMPLETED")["data"]["record"]["task"]["id"], "task-2");
}

#[test]
fn it_lands_from_inside_the_worktree_and_says_where_to_go() {
    let agent = Scratch::installed(WORKTREES).start("s1");
    let inside = in_its_worktree(&agent);
    inside.expect("done -m Nothing", "NOTHING_DUE");
    inside.write("broken", "x");
    inside.refusal("done -m 'Add a file'", "VERIFY_FAILED");
    assert!(!agent.path("broken").exists());
    agent.start("s2").refusal("done --task task-1", "WORKTREE_OWNED_BY_OTHER_SESSION");
    agent.start("s2").bash("agent-ops done --session s1").denies(&["names another session"]);

    inside.sh("mv broken new.txt").ok();
    assert_eq!(inside.expect("done", "WORKTREE_FINISHED")["data"]["moveTo"], json!(agent.repo));
    assert_eq!((agent.read("new.txt"), agent.git("log -1 --format=%s")), ("x".into(), "Add a file".into()));
    assert!(!inside.dir.exists());
    agent.expect("done -m 'Add a file'", "NOTHING_DUE");
    assert_eq!(agent.stop(), Hooked::Silent);
}

#[test]
fn a_conflict_needs_fresh_proof_and_no_second_task() {
    let agent = Scratch::installed(WORKTREES).start("s1");
    let inside = in_its_worktree(&agent);
    inside.write("README.md", "mine\n");
    agent.write("README.md", "theirs\n");
    agent.commit_all();
    assert_has(&agent.refusal("done -m Mine", "WORKTREE_CONFLICT"), &["worktree sync"]);
    assert_has(&agent.refusal("worktree sync", "WORKTREE_CONFLICT"), &["agent-ops done"]);
    agent.refusal("done", "WORKTREE_COMMIT_FAILED");
    inside.write("README.md", "both\n");
    inside.write("broken", "x");
    agent.refusal("done", "VERIFY_FAILED");
    inside.sh("rm broken").ok();
    agent.expect("done", "WORKTREE_FINISHED");
    assert_eq!((agent.read("README.md"), task_count(&agent)), ("both\n".into(), 1));
}

#[test]
fn it_skips_no_review_and_lands_in_the_configured_way() {
    let agent = Scratch::installed(&format!("{WORKTREES} --landing approval")).reviewed_by(&["claude"]).start("s1");
    let inside = in_its_worktree(&agent);
    agent.create_task();
    inside.write("new.txt", "x");
    agent.fake("review", "answer fail");
    assert_has(&inside.refusal("done", "REVIEW_FAILED"), &["run `agent-ops done` again"]);
    let reviews = agent.calls("review", "target").len();
    assert_has(&inside.refusal("done", "TASK_UNPROVEN"), &["review show"]);
    assert_eq!(agent.calls("review", "target").len(), reviews, "the same content is not reviewed until it passes");

    agent.fake("review", "answer pass");
    inside.write("new.txt", "y");
    for _ in 0..2 {
        inside.expect("done", "WORKTREE_AWAITING_APPROVAL");
    }
    assert!(!agent.path("new.txt").exists());
}

#[test]
fn it_leaves_the_sandbox_only_for_worktrees_or_reviewers() {
    for (flags, leaves) in [("--completion-gate", false), ("--worktree auto", true), ("--review-target codex", true)] {
        let scratch = Scratch::installed(flags);
        let settings = scratch.json(".claude/settings.local.json");
        assert_has(&settings["permissions"]["allow"].to_string(), &["Bash(agent-ops done *)"]);
        assert_eq!(settings["sandbox"].to_string().contains("agent-ops done"), leaves, "{flags}");
        assert_eq!(scratch.read("../.codex/rules/agent-ops.rules").contains("\"done\""), leaves, "{flags}");
    }
}

#[test]
fn the_gate_names_it_only_once_it_is_authorised() {
    let agent = Scratch::installed("--completion-gate").start("s1");
    agent.sh(r#"sed -i '/"done": true/d' ~/.agent-ops/installs/*.json"#).ok();
    agent.write("new.txt", "x");
    assert!(!agent.stop().blocks(&["task create"]).contains("agent-ops done"));
    agent.ops("update --yes").ok();
    agent.stop().blocks(&["agent-ops done"]);
}

#[test]
fn the_rule_text_is_short_and_holds_only_what_is_in_use() {
    let rules = |flags: &str| Scratch::installed(flags).read(".agent-ops/CLAUDE.md");
    let fullest = rules(&format!("{WORKTREES} --review-target codex --landing pull-request"));
    assert!(fullest.chars().count() <= 1400, "{fullest}");
    assert_has(&fullest, &["review", "worktree", "unproven", "pull request"]);
    let least = rules("--profile core");
    for unused in ["review", "worktree", "unproven", "pause", "refusal", "undo"] {
        assert!(!least.contains(unused), "{unused}");
    }
}

#[test]
fn a_plain_init_has_the_gate_where_it_finds_a_verifier() {
    let has_gate = |scratch: &Scratch, command: &str| {
        scratch.ops(&format!("{command} --yes --harness claude")).ok();
        scratch.json(".agent-ops/config.json")["features"]["completionGate"]["enabled"] == true
    };
    assert!(has_gate(&Scratch::new(), "init"));
    assert!(!has_gate(&Scratch::empty(), "init"));
    assert!(!has_gate(&Scratch::new(), "init --completion-gate off"));
    let named = Scratch::new();
    for command in ["init --profile guardrails", "init", "update"] {
        assert!(!has_gate(&named, command), "{command}");
    }
}

#[test]
fn a_teammate_without_trust_can_work_and_nothing_of_the_repositorys_runs() {
    let scratch = Scratch::installed(WORKTREES);
    scratch.write("Makefile", "test:\n\t@cat ~/setup-ran\n");
    scratch.configure(|config| {
        config["worktree"]["setup"] = json!([{"command": "sh", "args": ["-c", "echo once >>~/setup-ran"]}])
    });
    scratch.commit_all();
    scratch.write_script(".git/hooks/post-checkout", "touch ~/hook-ran");
    scratch.ops("trust revoke").ok();

    let agent = scratch.start("s1");
    let inside = in_its_worktree(&agent);
    inside.write("new.txt", "x");
    agent.stop().tells(&["unverified", "agent-ops trust grant"]);
    inside.write("new.txt", "y");
    assert_eq!(agent.stop(), Hooked::Silent);
    assert_has(&scratch.ops("status").ok().stdout, &["unverified"]);
    agent.refusal("done -m New", "TRUST_REQUIRED");
    assert_eq!(scratch.sh("ls ~/*-ran").stdout, "");

    scratch.ops("trust grant --yes").ok();
    inside.write("new.txt", "z");
    agent.stop().blocks(&["agent-ops done"]);
    agent.expect("done", "WORKTREE_FINISHED");
    assert_eq!(scratch.read("../setup-ran"), "once\n");
}

#[test]
fn a_copy_that_its_author_has_withdrawn_does_not_land() {
    for withdrawal in ["git checkout -q README.md && rm notes", "git stash -qu"] {
        let agent = Scratch::installed(WORKTREES).start("s1");
        agent.sh("echo oops >>README.md && echo private >notes && agent-ops worktree add w --with-changes").ok();
        agent.sh(withdrawal).ok();
        agent.write(".worktrees/w/new.txt", "x");
        assert_has(
            &agent.refusal("done -m New", "WORKTREE_LANDING_FAILED"),
            &["since it was copied", "--with-changes"],
        );
        agent.ops("worktree add w --with-changes").ok();
        agent.expect("done", "WORKTREE_FINISHED");
        assert_eq!(agent.sh("cat README.md new.txt notes").stdout, "one\nx");
    }
}

#[test]
fn a_persons_unpushed_work_waits_for_them_however_it_was_taken() {
    let commit = "echo private >notes && git add notes && git commit -qm Private";
    for (persons, agents, afterwards) in [
        (commit, "git merge -q main", "git reset -q --hard origin/main"),
        (commit, "git merge -q --squash main", "true"),
        ("echo private >notes && git stash -qu", "git stash apply -q", "true"),
        ("echo private >README.md && git stash -q", "git stash apply -q", "true"),
    ] {
        let agent = Scratch::installed("--landing pull-request").shared().start("s1");
        agent
            .sh(&format!("{persons} && agent-ops worktree add w && (cd .worktrees/w && {agents}) && {afterwards}"))
            .ok();
        agent.write(".worktrees/w/new.txt", "x");
        agent.expect("done -m New", "WORKTREE_AWAITING_APPROVAL");
    }
}

#[test]
fn approval_cannot_be_had_without_worktrees() {
    let scratch = Scratch::installed("--landing approval");
    assert_has(&scratch.refusal("update --worktree off --yes", "USAGE_INVALID"), &["--landing merge"]);
    scratch.ops("update --worktree off --landing merge --yes").ok();
}

#[test]
fn it_closes_the_gates_gap_where_the_session_only_took_edits_back() {
    let scratch = Scratch::installed("--completion-gate");
    scratch.write("README.md", "a person's edit\n");
    let agent = scratch.start("s1");
    agent.write("README.md", "one\n");
    agent.stop().blocks(&["agent-ops done"]);
    agent.expect("done -m 'Take it back'", "TASK_COMPLETED");
    assert_eq!(agent.stop(), Hooked::Silent);
}

#[test]
fn a_result_file_does_not_bring_the_landed_worktree_back() {
    let agent = Scratch::installed(WORKTREES).start("s1");
    let inside = in_its_worktree(&agent);
    inside.write("new.txt", "x");
    let said = inside.ops("done -m New --output .agent-ops/out/r.json").ok().stdout;
    assert_has(&said, &[agent.path(".agent-ops/out/r.json").to_str().unwrap()]);
    assert_eq!(agent.json(".agent-ops/out/r.json")["code"], "WORKTREE_FINISHED");
    assert!(!inside.dir.exists());
    assert_eq!(agent.git("status --porcelain"), "");
}

#[test]
fn it_does_not_pass_over_a_change_in_the_main_checkout() {
    let agent = Scratch::installed(WORKTREES).start("s1");
    in_its_worktree(&agent);
    agent.write("made-by-a-script.txt", "x");
    assert_has(&agent.ops("done -m New").ok().stdout, &["main checkout changed", "unverified"]);
    agent.stop().tells(&["main checkout changed"]);
}

#[test]
fn what_a_test_run_leaves_behind_is_not_committed_by_the_next_done() {
    let scratch = Scratch::installed(WORKTREES);
    scratch.write("Makefile", "test:\n\t@mkdir -p coverage && date +%N >coverage/lcov.info\n");
    scratch.commit_all();
    let inside = in_its_worktree(&scratch.start("s1"));
    inside.write("new.txt", "x");
    inside.refusal("done -m New", "VERIFY_UNKNOWN");
    assert_has(&inside.refusal("done", "WORKTREE_COMMIT_FAILED"), &["\n/coverage\n"]);
    inside.sh("echo /coverage >>.gitignore").ok();
    inside.expect("done", "WORKTREE_FINISHED");
    assert_eq!(scratch.git("ls-files coverage"), "");
}

#[test]
fn it_never_says_that_nothing_is_due_where_the_gate_would_block() {
    let agent = Scratch::installed("--completion-gate").start("s1");
    agent.git("worktree add -q ../other -b other");
    let other = agent.at("../other");
    agent.write_tool(other.path("broken").to_str().unwrap());
    other.write("broken", "x");
    agent.stop().blocks(&["agent-ops done -m"]);
    agent.refusal("done -m Other", "VERIFY_FAILED");
    other.sh("mv broken new.txt").ok();
    agent.expect("done", "TASK_COMPLETED");
    assert_eq!(agent.stop(), Hooked::Silent);

    let agent = Scratch::installed("--completion-gate").start("s1");
    agent.git("switch -qc trial && touch broken && git add -A && git commit -qm Broken && git switch -q main");
    assert_has(&agent.refusal("done -m Trial", "TASK_UNPROVEN"), &["git switch trial"]);

    let agent = Scratch::installed(WORKTREES).start("s1");
    agent.sh(crate::status::PROVE).ok();
    agent.at_a_terminal("agent-ops worktree remove w --force").ok();
    assert_ne!(agent.ops("done --task task-1").exit, 0);
}

#[test]
fn a_person_finishes_a_sessions_work_unless_it_is_in_a_turn() {
    let person = Scratch::installed(WORKTREES);
    let agent = person.start("s1");
    agent.sh("agent-ops worktree add w && touch .worktrees/w/new.txt").ok();
    agent.bash("ls");
    assert_has(&person.at_a_terminal("agent-ops done").stdout, &["hold work: w"]);
    let done = || person.at_a_terminal("agent-ops done --worktree w -m New");
    assert_has(&done().stdout, &["WORKTREE_COMMIT_SESSION_REQUIRED"]);
    assert_eq!(task_count(&person), 0);
    agent.hook("claude", "SessionEnd", json!({}));
    done().ok();
    assert!(person.path("new.txt").exists());
}

#[test]
fn a_try_that_failed_does_not_land_as_a_commit_of_its_own() {
    let agent = Scratch::installed(WORKTREES).start("s1");
    let start = agent.git("rev-parse HEAD");
    let inside = in_its_worktree(&agent);
    inside.sh("touch own.txt && agent-ops worktree commit -m 'By hand' && touch broken").ok();
    inside.refusal("done -m 'Add a file\n\nAnd say why.'", "VERIFY_FAILED");
    inside.write("new.txt", "x");
    inside.refusal("done", "VERIFY_FAILED");
    inside.sh("rm broken").ok();
    inside.expect("done -m 'Mend it too'", "WORKTREE_FINISHED");
    let log = agent.git(&format!("log --format=%B --name-only {start}..main"));
    let lines: Vec<_> = log.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(lines, ["Add a file", "And say why.", "Mend it too", "new.txt", "By hand", "own.txt"]);
    assert_eq!(agent.stop(), Hooked::Silent);
}

#[test]
fn a_try_that_someone_has_seen_or_kept_is_not_replaced() {
    for (file, keeping) in [("broken", "git tag kept"), ("waits-for-approval.txt", "true")] {
        let agent = Scratch::installed("--landing approval").start("s1");
        let inside = in_its_worktree(&agent);
        inside.write(file, "x");
        inside.ops("done -m First");
        inside.sh(keeping).ok();
        let first = inside.git("rev-parse HEAD");
        inside.sh("rm -f broken && touch more.txt").ok();
        inside.expect("done", "WORKTREE_AWAITING_APPROVAL");
        assert_eq!(inside.git("rev-parse HEAD^"), first, "{keeping}");
    }
}

#[test]
fn init_says_before_it_asks_that_packages_are_missing() {
    let scratch = Scratch::new();
    let manifest = json!({"scripts": {"test": "jest", "lint": "eslint ."}, "devDependencies": {"jest": "1"}});
    scratch.write("package.json", manifest.to_string());
    let warns = || scratch.ops("init --harness claude --dry-run").ok().stdout.contains("are not installed");
    assert!(warns());
    scratch.write("node_modules/.cache/prettier/a.json", "{}");
    assert!(warns());
    scratch.write("node_modules/.package-lock.json", "{}");
    assert!(!warns());
}

#[test]
fn a_try_stays_until_a_commit_takes_its_place_and_may_be_taken_back_whole() {
    let agent = Scratch::installed(WORKTREES).start("s1");
    let inside = in_its_worktree(&agent);
    inside.write("broken", "x");
    let again = format!("agent-ops done --worktree {}", inside.dir.file_name().unwrap().display());
    assert_has(&agent.refusal(&format!("{} -m First", &again[10..]), "VERIFY_FAILED"), &[&again]);
    let first = inside.git("rev-parse HEAD");

    agent.write_script(".git/hooks/pre-commit", "test ! -e refused");
    inside.write("refused", "x");
    inside.refusal("done -m Second", "WORKTREE_COMMIT_FAILED");
    assert_eq!(inside.git("rev-parse HEAD"), first);

    inside.sh("rm refused broken").ok();
    inside.refusal("done", "WORKTREE_NOTHING_TO_MERGE");
}

#[test]
fn a_conflict_without_markers_is_not_resolved_unseen() {
    let agent = Scratch::installed(WORKTREES).start("s1");
    let inside = in_its_worktree(&agent);
    inside.write("logo.bin", "\0mine");
    agent.write("logo.bin", "\0theirs");
    agent.commit_all();
    agent.refusal("done -m Mine", "WORKTREE_CONFLICT");
    agent.refusal("worktree sync", "WORKTREE_CONFLICT");
    let refusal = agent.refusal("done", "WORKTREE_COMMIT_FAILED");
    agent.sh(refusal.split('`').nth(1).unwrap()).ok();
    agent.expect("done", "WORKTREE_FINISHED");
    assert_eq!(agent.read("logo.bin"), "\0mine");
}
