use serde_json::json;

use crate::support::{Hooked, Scratch};

fn gated() -> Scratch {
    Scratch::installed("--completion-gate")
}

#[test]
fn a_session_that_changed_nothing_stops_freely_in_a_dirty_checkout() {
    let scratch = gated().dirty().start("s1");
    scratch.write("target/scratch", "ignored");
    assert_eq!(scratch.stop(), Hooked::Silent);
}

#[test]
fn each_block_names_the_next_command() {
    let scratch = gated().start("s1");
    scratch.write("src/lib.rs", "two\n");
    scratch.stop().blocks(&["COMPLETION_GATE_CHANGED", "agent-ops task create"]);
    scratch.create_task();
    scratch.stop().blocks(&["agent-ops verify --task task-1"]);
    scratch.ops("verify").ok();
    scratch.stop().blocks(&["agent-ops task complete"]);
    scratch.ops("task complete").ok();
    assert_eq!(scratch.stop(), Hooked::Silent);

    scratch.write("src/lib.rs", "three\n");
    scratch.stop().blocks(&["agent-ops verify"]);
}

#[test]
fn committing_a_change_does_not_hide_it_and_neither_does_resuming() {
    let scratch = gated().start("s1");
    scratch.write("src/lib.rs", "two\n");
    scratch.commit_all();
    assert_eq!(scratch.hook("claude", "SessionStart", json!({"source": "resume"})), Hooked::Silent);
    scratch.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
}

#[test]
fn without_a_start_event_the_first_tool_call_sets_the_baseline() {
    let scratch = gated().dirty().session("s1");
    assert_eq!(scratch.bash("ls"), Hooked::Silent);
    assert_eq!(scratch.stop(), Hooked::Silent);
    scratch.write("src/lib.rs", "two\n");
    scratch.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
}

#[test]
fn after_three_blocks_without_progress_the_user_is_told_whatever_the_flag_says() {
    for active in [false, true] {
        let scratch = gated().start("s1");
        let stop = || scratch.hook("codex", "Stop", json!({"stop_hook_active": active}));
        scratch.write("src/lib.rs", "two\n");
        for _ in 0..3 {
            stop().blocks(&["COMPLETION_GATE_CHANGED"]);
        }
        stop().tells(&["COMPLETION_GATE_RELEASED", "unverified"]);
        assert_eq!(stop(), Hooked::Silent);
    }
}

#[test]
fn the_gate_follows_a_session_into_its_worktree_and_ignores_what_others_land() {
    let scratch = Scratch::installed("--completion-gate --worktree auto");
    let (writer, reader) = (scratch.start("writer"), scratch.start("reader"));
    writer.ops("worktree add work").ok();
    assert_eq!(writer.stop(), Hooked::Silent);
    writer.write(".worktrees/work/new.txt", "x");
    writer.stop().blocks(&[".worktrees/work", "agent-ops task create"]);
    writer.create_task();
    writer.at(".worktrees/work").ops("worktree commit -m New").ok();
    writer.ops("verify").ok();
    writer.stop().tells(&["agent-ops worktree finish work"]);
    writer.ops("worktree finish work").ok();
    assert_eq!([writer.stop(), reader.stop()], [Hooked::Silent, Hooked::Silent]);
}

#[test]
fn in_worktree_mode_a_change_to_the_main_checkout_is_told_to_the_user_once() {
    let scratch = Scratch::installed("--completion-gate --worktree auto").start("s1");
    scratch.write("README.md", "two\n");
    scratch.stop().tells(&["main checkout changed"]);
    assert_eq!(scratch.stop(), Hooked::Silent);
}

#[test]
fn what_a_person_edits_between_turns_is_not_the_sessions_but_an_interrupted_turn_still_is() {
    let scratch = gated().start("s1");
    let prompt = || assert_eq!(scratch.hook("claude", "UserPromptSubmit", json!({"prompt": "Go on."})), Hooked::Silent);
    for edit in ["by a person", "by a person again"] {
        scratch.write("README.md", edit);
        prompt();
        assert_eq!(scratch.stop(), Hooked::Silent);
    }
    prompt();
    scratch.write("README.md", "by the agent");
    prompt();
    scratch.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
}

#[test]
fn a_block_says_when_only_a_person_can_help() {
    let scratch = gated().start("s1");
    scratch.write("README.md", "two");
    scratch.create_task();
    scratch
        .edit_json(".agent-ops/config.json", |config| config["verification"]["commands"][0]["args"] = json!(["other"]));
    scratch.stop().blocks(&["Ask the user to run `agent-ops trust grant`"]);
}

#[test]
fn a_pause_or_a_permit_lets_one_stop_through_and_proves_nothing() {
    for (command, told) in [
        ("task pause --reason 'Postgres or SQLite?'", "Postgres or SQLite?"),
        ("allow-stop --session s1", "person allowed"),
    ] {
        let scratch = gated().start("s1");
        scratch.write("README.md", "two");
        scratch.create_task();
        scratch.stop().blocks(&["agent-ops task pause", "agent-ops allow-stop --session s1"]);
        scratch.ops(command).ok();
        scratch.stop().tells(&[told, "unverified"]);
        scratch.hook("claude", "UserPromptSubmit", json!({"prompt": "SQLite."}));
        scratch.stop().blocks(&["agent-ops verify"]);
        scratch.refusal("task complete", "TASK_UNPROVEN");
        scratch.refusal("allow-stop --session other", "SESSION_NOT_FOUND");
    }
}

#[test]
fn seven_blocks_end_a_turn_even_where_each_block_comes_back_as_a_prompt() {
    let scratch = gated().start("s1");
    for n in 0..7 {
        scratch.write("README.md", n.to_string());
        let reason = scratch.stop().blocks(&[]);
        scratch.hook("gemini", "BeforeAgent", json!({"prompt": reason}));
    }
    scratch.write("README.md", "again");
    scratch.stop().tells(&["unverified"]);
}

#[test]
fn a_pull_or_a_branch_switch_is_not_the_sessions_change_but_an_edit_beside_it_is() {
    for flags in ["--worktree off", "--worktree auto"] {
        let scratch = Scratch::installed(&format!("--completion-gate {flags}"));
        scratch
            .sh("git switch -qc other && echo o > other.txt && git add . && git commit -qm o && git switch -q main")
            .ok();
        scratch
            .sh("git clone -q . ../upstream && cd ../upstream && echo u > up.txt && git add . && git commit -qm u")
            .ok();
        let scratch = scratch.dirty().start("s1");
        for command in ["pull -q --no-rebase ../upstream main", "switch -q other"] {
            scratch.git(command);
            assert_eq!(scratch.stop(), Hooked::Silent, "{command}");
        }
        scratch.git("switch -q main");
        scratch.write("README.md", "edited again");
        assert_ne!(scratch.stop(), Hooked::Silent);
    }
}

#[test]
fn what_another_session_completed_in_the_same_checkout_blocks_nobody() {
    let scratch = gated();
    let (reader, writer) = (scratch.start("reader"), scratch.start("writer"));
    writer.write("README.md", "two");
    writer.create_task();
    writer.sh("agent-ops verify && agent-ops task complete").ok();
    assert_eq!(reader.stop(), Hooked::Silent);
}

#[test]
fn while_our_verification_runs_the_turn_ends_only_where_the_agent_is_woken() {
    let scratch = gated();
    scratch.write_script("../slow", "touch ../started; until [ -e ../go ]; do sleep 0.05; done");
    scratch.configure(|config| {
        config["verification"]["commands"] = json!([{"id": "slow", "command": "../slow", "timeoutMs": 60000}])
    });
    let scratch = scratch.start("s1");
    scratch.write("README.md", "two");
    scratch.create_task();
    scratch
        .hook("claude", "Stop", json!({"background_tasks": [{"command": "npm run dev"}]}))
        .blocks(&["agent-ops verify"]);
    std::thread::scope(|scope| {
        scope.spawn(|| scratch.ops("verify").ok());
        scratch.sh("until [ -e ../started ]; do sleep 0.05; done").ok();
        let answers = [scratch.stop(), scratch.hook("codex", "Stop", json!({}))];
        scratch.write("../go", "");
        let [claude, codex] = answers;
        claude.tells(&["COMPLETION_GATE_PENDING"]);
        codex.blocks(&["still running", "Wait"]);
    });
}

#[test]
fn stop_verification_only_reports() {
    let scratch = Scratch::installed("");
    scratch.configure(|config| config["features"] = json!({"stopVerification": {"enabled": true}}));
    let scratch = scratch.start("s1");
    assert_eq!(scratch.stop(), Hooked::Silent);
    scratch.write("broken", "");
    scratch.stop().tells(&["FAIL make-test", "it is broken"]);
    scratch.sh("mv broken fine").ok();
    scratch.stop().tells(&["PASS make-test"]);
    scratch.create_task();
    scratch.refusal("task complete", "TASK_UNPROVEN");
}

#[test]
fn stop_verification_measures_from_what_a_pull_brought() {
    let scratch = Scratch::installed("");
    scratch.configure(|config| config["features"] = json!({"stopVerification": {"enabled": true}}));
    scratch.write("broken", "");
    scratch.commit_all();
    scratch.git("switch -qc fix && git rm -q broken && git commit -qm Fix && git switch -q main");
    let scratch = scratch.start("s1");
    scratch.git("merge -q --ff-only fix");
    assert_eq!(scratch.stop(), Hooked::Silent);
    scratch.write("broken", "");
    scratch.stop().tells(&["FAIL make-test"]);
}

#[test]
fn commands_learn_their_session_as_each_harness_allows() {
    let scratch = gated();
    scratch.write("../env", "export A=1\n");
    scratch.with("CLAUDE_ENV_FILE", scratch.path("../env")).start("it's $me");
    assert_eq!(scratch.sh(". ../env; echo \"$A $AGENT_OPS_SESSION_ID\"").stdout, "1 it's $me\n");

    let rewritten = |command: &str| {
        let call = json!({"session_id": "g1", "tool_name": "run_shell_command", "tool_input": {"command": command, "description": "Kept."}});
        crate::support::Run::of(
            scratch.command("agent-ops").args(["hook", "gemini", "BeforeTool"]),
            call.to_string().as_bytes(),
        )
        .stdout
    };
    crate::support::assert_has(
        &rewritten("agent-ops verify"),
        &["export AGENT_OPS_SESSION_ID=g1; agent-ops verify", "Kept."],
    );
    assert_eq!(rewritten("ls"), "");
}

#[test]
fn a_commit_on_a_branch_that_was_left_needs_proof_there() {
    let scratch = gated().dirty();
    scratch.git("init -q --bare ../origin && git remote add origin ../origin");
    let scratch = scratch.start("s1");
    scratch.sh("git switch -qc work && touch new && git add new && git commit -qm x && git switch -q main").ok();
    scratch.stop().blocks(&["COMPLETION_GATE_CHANGED", "git switch work"]);
    scratch.git("push -q origin work && git branch -qD work");
    scratch.stop().blocks(&["origin/work"]);

    scratch.git("switch -q work");
    scratch.create_task();
    scratch.sh("agent-ops verify && agent-ops task complete && git switch -q main").ok();
    assert_eq!(scratch.stop(), Hooked::Silent);
}

#[test]
fn a_pushed_commit_needs_proof_after_a_reset_and_a_deleted_trial_needs_none() {
    let scratch = gated();
    scratch.git("init -q --bare ../origin && git remote add origin ../origin");
    let scratch = scratch.start("s1");
    scratch.sh("git switch -qc trial && touch a && git add . && git commit -qm x && git switch -q main").ok();
    scratch.git("branch -qD trial");
    assert_eq!(scratch.stop(), Hooked::Silent);
    scratch
        .sh("touch broken && git add . && git commit -qm x && git push -q origin main && git reset -q --keep HEAD~")
        .ok();
    scratch.stop().blocks(&["origin/main"]);
}

#[test]
fn a_branch_left_behind_in_a_worktree_needs_proof_too() {
    let scratch = Scratch::installed("--completion-gate --worktree auto").start("s1");
    scratch.ops("worktree add work").ok();
    let inside = scratch.at(".worktrees/work");
    inside.sh("git switch -qc side && touch broken && git add . && git commit -qm x && git switch -q -").ok();
    scratch.stop().blocks(&["git switch side", ".worktrees/work"]);
}

#[test]
fn the_gate_says_so_when_its_config_has_gone_or_turns_it_off() {
    for change in ["git switch -q old", "echo '{}' > .agent-ops/config.json", "rm -rf .agent-ops"] {
        let scratch = gated();
        scratch.git("branch old HEAD~");
        let scratch = scratch.start("s1");
        scratch.sh(&format!("{change} && touch broken")).ok();
        scratch.stop().tells(&["config.json", "unverified"]);
    }
}

#[test]
fn the_gate_holds_when_its_state_is_deleted_or_emptied() {
    for loss in ["rm -rf .agent-ops/state", ": > .agent-ops/state/store.db", "git clean -qfdx -e broken"] {
        let scratch = gated().start("s1");
        scratch.sh(&format!("touch broken && {loss}")).ok();
        assert_eq!(scratch.bash("ls"), Hooked::Silent);
        scratch.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
    }
}

#[test]
fn the_gate_says_so_when_the_backup_is_gone_too() {
    for calls_again in [false, true] {
        let scratch = gated().start("s1");
        scratch.sh("touch broken && rm -rf .agent-ops/state ~/.agent-ops/repositories/*/backup/*.db").ok();
        if calls_again {
            assert_eq!(scratch.bash("touch more"), Hooked::Silent);
        }
        scratch.stop().tells(&["could not judge", "unverified"]);
    }
}

#[test]
fn what_a_background_command_writes_after_the_turn_is_the_sessions() {
    let scratch = gated().start("s1");
    assert_eq!(scratch.stop(), Hooked::Silent);
    scratch.write("README.md", "by the command");
    let notice = "<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n</task-notification>";
    scratch.hook("claude", "UserPromptSubmit", json!({"prompt": notice}));
    scratch.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
}

#[test]
fn a_branch_switch_passes_after_git_has_dropped_old_reflog_entries() {
    let scratch = gated();
    let long_ago = scratch.with("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    long_ago
        .sh("git reflog expire --expire=all --all; for n in 1 2 3 4 5 6; do git commit -q --allow-empty -m $n; done")
        .ok();
    long_ago.sh("git switch -qc other && touch other && git add . && git commit -qm other && git switch -q main").ok();
    let scratch = scratch.start("s1");
    scratch.git("switch -q other && git gc -q");
    assert_eq!(scratch.git("reflog | wc -l").trim(), "1");
    assert_eq!(scratch.stop(), Hooked::Silent);
}

#[test]
fn a_worktree_that_git_has_forgotten_is_told_to_the_user() {
    for root in [".worktrees", "../outside"] {
        let scratch = Scratch::installed("--completion-gate --worktree auto");
        scratch.configure(|config| config["worktree"]["root"] = root.into());
        scratch.commit_all();
        let scratch = scratch.start("s1");
        scratch.ops("worktree add work").ok();
        scratch
            .sh(&format!("touch {root}/work/broken; mv {root} ../away && git worktree prune && mv ../away {root}"))
            .ok();
        for place in [scratch.clone(), scratch.at(format!("{root}/work"))] {
            place.stop().tells(&["unverified", "agent-ops worktree resume work"]);
        }
        crate::support::assert_has(&scratch.ops("doctor").stdout, &["no longer knows", "worktree resume work"]);
    }
}

#[test]
fn a_worktree_merged_and_removed_by_hand_is_told_to_the_user() {
    let scratch = Scratch::installed("--completion-gate --worktree auto").start("s1");
    scratch.ops("worktree add work").ok();
    scratch.create_task();
    scratch.sh("cd .worktrees/work && touch broken && agent-ops worktree commit -m x").ok();
    scratch.git("merge -q agent-ops/work && git worktree remove .worktrees/work");
    scratch.stop().tells(&["task-1", "unverified", "agent-ops worktree add work"]);
}

#[test]
fn a_change_beside_a_background_command_is_told_to_the_user_once() {
    let scratch = gated().start("s1");
    let stop = json!({"background_tasks": [{"id": "b1", "type": "shell", "status": "running"}]});
    assert_eq!(scratch.hook("claude", "Stop", stop), Hooked::Silent);
    scratch.write("README.md", "by the command, or by the person");
    scratch.hook("claude", "UserPromptSubmit", json!({"prompt": "Go on."}));
    scratch.stop().tells(&["background", "unverified"]);
    assert_eq!(scratch.stop(), Hooked::Silent);
}

#[test]
fn work_in_a_worktree_that_was_made_by_hand_needs_proof() {
    for made_by_the_session in [false, true] {
        let scratch = gated();
        let make = "git worktree add -q ../side";
        if !made_by_the_session {
            scratch.sh(&format!("{make} && echo mine > ../side/README.md && sleep 0.05")).ok();
        }
        let scratch = scratch.start("s1");
        if made_by_the_session {
            scratch.sh(&format!("sleep 0.05 && {make} && touch ../side/early")).ok();
        }
        assert_eq!(scratch.bash("cd ../side && make test"), Hooked::Silent);
        if !made_by_the_session {
            assert_eq!(scratch.stop(), Hooked::Silent);
            scratch.write("../side/new", "");
        }
        scratch.stop().blocks(&["side", "has no task"]);
    }
}

#[test]
fn a_side_branch_is_remembered_behind_any_number_of_later_commits() {
    let scratch = gated().start("s1");
    scratch.sh("git switch -qc one && touch broken && git add . && git commit -qm x && git switch -qc trial main").ok();
    scratch.sh("for n in $(seq 30); do git commit -q --allow-empty -m $n; done; git switch -q main && git branch -qD trial").ok();
    scratch.stop().blocks(&["git switch one"]);
}

#[test]
fn a_fetch_and_a_rebase_are_not_the_sessions_change() {
    let upstream = gated();
    upstream.git("clone -q . ../clone");
    let session = upstream.at("../clone").start("s1");
    upstream.write("README.md", "upstream");
    upstream.commit_all();
    session.git("fetch -q && git rebase -q origin/main");
    assert_eq!(session.stop(), Hooked::Silent);
}
