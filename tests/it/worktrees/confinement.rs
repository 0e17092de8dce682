//! Shell writes, subagents, shared git state and the harness's own worktree events.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{isolated, names, proven};
use crate::support::{Hooked, Run, Scratch, assert_has};

/// Session `s1`, standing in its worktree `mine`, beside `theirs`.
fn neighbours(scratch: &Scratch) -> Scratch {
    scratch.session("s2").ops("worktree add theirs").ok();
    scratch.session("s1").ops("worktree add mine").ok();
    scratch.session("s1").at(".worktrees/mine")
}

#[test]
fn shell_writes_match_their_labels() {
    let mine = neighbours(&Scratch::installed("--profile core --worktree auto"));
    let [main, own, other] =
        ["", "/.worktrees/mine", "/.worktrees/theirs"].map(|below| format!("{}{below}", mine.repo.display()));
    let cases = [include_str!("../../data/writes.jsonl"), include_str!("../../data/more-writes.jsonl")].concat();
    let differs = |case: &Value| {
        let command =
            case["command"].as_str().unwrap().replace("{MAIN}", &main).replace("{WT}", &own).replace("{OTHER}", &other);
        // A case that the guard is known to get wrong says so.
        ((mine.bash(&command) != Hooked::Silent) == (case["expect"] == "deny")) == (case["differs"] == true)
    };
    let wrong: Vec<Value> = cases.lines().map(|line| serde_json::from_str(line).unwrap()).filter(differs).collect();
    assert!(wrong.is_empty(), "{:#}", json!(wrong));
}

#[test]
fn a_shell_write_in_the_main_checkout_is_sent_to_a_worktree_and_reading_is_free() {
    let scratch = isolated().session("s1");
    for free in
        ["cargo test && git log -3", "npm test", "agent-ops verify --output .agent-ops/out/v.json", "echo x > \"$LOG\""]
    {
        assert_eq!(scratch.bash(free), Hooked::Silent, "{free}");
    }
    assert!(names(&scratch).is_empty());
    let refusal = scratch.bash("ls; sed -i '' 's|../../a|b|' src/lib.rs").denies(&["WORKTREE_CREATED", "`sed -i"]);
    assert_has(&refusal, &[&format!(".worktrees/{}/src/lib.rs", names(&scratch)[0])]);
    scratch.bash("agent-ops verify --output target/v.json").denies(&["WORKTREE_CREATED"]);
}

#[test]
fn a_link_may_be_removed_but_not_written_through() {
    let mine = neighbours(&isolated());
    symlink(mine.repo.join("docs"), mine.path("link")).unwrap();
    assert_eq!(mine.bash("rm link"), Hooked::Silent);
    for command in ["touch link/new.md", "rm -r link/", "rm link/*.md"] {
        mine.bash(command).denies(&["WORKTREE_CREATED"]);
    }
    mine.bash("rm ../../.git/worktrees/theirs/index.lock").denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);
}

#[test]
fn what_worktrees_share_is_guarded_while_others_are_at_work() {
    let scratch = Scratch::installed("--profile core --worktree auto");
    let mine = neighbours(&scratch);
    for command in ["git stash pop", "git stash drop stash@{1}", "git -C ../.. stash clear"] {
        mine.bash(command).denies(&["WORKTREE_SHARED_STATE", "WIP commit"]);
    }
    let theirs =
        ["branch -D", "branch -f", "branch -m", "checkout -B", "switch -C", "push . --delete", "update-ref -d"];
    for command in theirs.map(|start| format!("git {start} agent-ops/theirs")).iter().map(String::as_str).chain([
        "git push . HEAD:refs/heads/agent-ops/theirs",
        "git worktree remove theirs",
        "git worktree move ../theirs /tmp/elsewhere",
        "mv ../../.worktrees /tmp/elsewhere",
    ]) {
        mine.bash(command).denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);
    }
    mine.bash("git update-ref refs/heads/main HEAD").denies(&["WORKTREE_SHARED_STATE", "worktree finish"]);
    for free in [
        "git stash",
        "git stash apply 1a2b3c",
        "git branch copy agent-ops/theirs",
        "git push origin HEAD:main",
        "cd /tmp && git stash pop",
    ] {
        assert_eq!(mine.bash(free), Hooked::Silent, "{free}");
    }
    scratch.session("s2").expect("worktree remove theirs", "WORKTREE_REMOVED");
    assert_eq!(mine.bash("git stash pop"), Hooked::Silent);
}

#[test]
fn the_config_hooks_and_tags_that_every_checkout_shares_are_not_changed() {
    let scratch = Scratch::installed("--profile core --worktree auto").session("s1");
    scratch.ops("worktree add mine").ok();
    let mine = scratch.at(".worktrees/mine");
    for command in [
        "git config user.email a@example.com",
        "git config set --local core.autocrlf true",
        "git config --unset user.name",
        "git config --global user.name A",
        "git config -f ../../.git/config user.name A",
        "git remote set-url origin https://example.com/a.git",
        "git remote remove origin",
        "git tag -d v1",
        "cp lint.sh ../../.git/hooks/pre-commit",
        "echo x >> \"$(git rev-parse --git-common-dir)/info/exclude\"",
        "echo x > \"$(git rev-parse --git-path hooks)/pre-push\"",
    ] {
        mine.bash(command).denies(&["WORKTREE_SHARED_STATE"]);
    }
    mine.write_tool("../../.git/hooks/pre-commit").denies(&["WORKTREE_SHARED_STATE"]);
    for free in [
        "git config user.email",
        "git config get user.email",
        "git config --get-regexp alias co",
        "git config --list --show-origin",
        "git config --worktree user.name A",
        "git config -f .gitmodules submodule.a.branch main",
        "git config branch.agent-ops/mine.description Mine",
        "git -c user.name=A commit -m x",
        "git remote -v && git remote get-url origin && git tag v2",
        "git init sample && cd sample && git config user.name A && git remote add origin ../x",
        "cd $(mktemp -d) && git init && git config user.name A",
    ] {
        assert_eq!(mine.bash(free), Hooked::Silent, "{free}");
    }
}

#[test]
fn writes_as_macos_zsh_sed_and_powershell_spell_them_are_confined() {
    let mine = neighbours(&Scratch::installed("--profile core --worktree auto"));
    for command in [
        "sed -I '' s/a/b/ @README.md",
        "ditto src @docs",
        "grm @README.md",
        "gcp README.md @docs/",
        "echo x >! @README.md",
        "echo x >!@README.md",
        "echo x >>! @README.md",
        "echo x >>| @README.md",
        "echo x &>! @README.md",
        "script -q @log.txt true",
        "sed -n '/w /w @out.txt' README.md",
        "sed -e 's/a/b/gw @out.txt' README.md",
        "pwsh -c 'Set-Content @README.md x'",
    ] {
        let reply = mine.bash(&command.replace('@', "../../"));
        assert!(matches!(&reply, Hooked::Deny(reason) if reason.contains("WORKTREE_CREATED")), "{command}: {reply:?}");
        assert_eq!(mine.bash(&command.replace('@', "")), Hooked::Silent, "{command}");
    }
    for free in ["sed 's/w ..\\/..\\/a/w/' README.md", "sed '1a w ../../a' README.md"] {
        assert_eq!(mine.bash(free), Hooked::Silent, "{free}");
    }
    mine.bash("rm ../../../REPO/README.md").denies(&["WORKTREE_CREATED"]);
    mine.bash("rm -r ../THEIRS/src").denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);
}

fn write_as(scratch: &Scratch, agent: &str, file: &str) -> Hooked {
    let input = json!({"file_path": scratch.path(file), "content": "x"});
    scratch.hook("claude", "PreToolUse", json!({"agent_id": agent, "tool_name": "Write", "tool_input": input}))
}

#[test]
fn a_subagent_shares_its_sessions_worktree() {
    let scratch = isolated().session("s1");
    scratch.ops("worktree add mine").ok();
    assert_eq!(write_as(&scratch, "a1", ".worktrees/mine/a.txt"), Hooked::Silent);
    write_as(&scratch, "a1", "a.txt").denies(&["WORKTREE_CREATED", ".worktrees/mine/a.txt"]);
    assert_eq!(names(&scratch), ["mine"]);
}

#[test]
fn without_one_it_gets_its_own_which_only_its_session_shares_and_must_land() {
    let scratch = Scratch::installed("--worktree auto --completion-gate").start("s1");
    write_as(&scratch, "a1", "a.txt").denies(&["WORKTREE_CREATED"]);
    let name = names(&scratch).remove(0);
    let file = format!(".worktrees/{name}/a.txt");
    assert_eq!([write_as(&scratch, "a1", &file), scratch.write_tool(&file)], [Hooked::Silent, Hooked::Silent]);
    write_as(&scratch, "a2", &file).denies(&["WORKTREE_OWNED_BY_OTHER_SESSION", "subagent a1"]);
    assert!(!write_as(&scratch, "a2", "a.txt").denies(&["WORKTREE_CREATED"]).contains(&name));
    assert!(!scratch.write_tool("a.txt").denies(&["WORKTREE_CREATED"]).contains("subagent-"));

    scratch.write(&file, "x");
    scratch.stop().blocks(&["no task", &format!("--worktree {name}")]);
    scratch.ops(&format!("task create --worktree {name} --title A --criterion a --criterion b")).ok();
    scratch.expect(&format!("worktree commit -m A --worktree {name}"), "WORKTREE_COMMITTED");
    scratch.expect("verify", "VERIFY_PASSED");
    scratch.expect(&format!("worktree finish {name}"), "WORKTREE_FINISHED");
    assert_eq!(scratch.stop(), Hooked::Silent);
}

fn worktree_event(scratch: &Scratch, event: &str, mut payload: Value) -> Run {
    (payload["session_id"], payload["cwd"]) = (scratch.var("AGENT_OPS_SESSION_ID").into(), json!(scratch.dir));
    Run::of(scratch.command("agent-ops").args(["hook", "claude", event]), payload.to_string().as_bytes())
}

#[test]
fn the_harness_gets_our_worktrees_and_cannot_discard_work() {
    let scratch = isolated().session("s1");
    let create = |scratch: &Scratch, name: &str| worktree_event(scratch, "WorktreeCreate", json!({"name": name}));
    let remove = |name: &str| worktree_event(&scratch, "WorktreeRemove", json!({"worktree_path": scratch.path(name)}));
    assert_eq!(scratch.tool("EnterWorktree", json!({"name": "demo"})), Hooked::Silent);
    assert_eq!(create(&scratch, "demo").ok().stdout, format!("{}/.worktrees/demo\n", scratch.repo.display()));
    assert_has(&create(&scratch, "../Fix/Login_Bug").ok().stdout, &["/.worktrees/fix-login-bug-"]);
    let taken = create(&scratch.session("s2"), "demo");
    assert!(taken.exit == 1 && taken.stdout.is_empty() && taken.stderr.starts_with("WORKTREE_OWNER_ACTIVE"));

    create(&scratch, "agent-a1").ok();
    assert_eq!(write_as(&scratch, "a1", ".worktrees/agent-a1/x"), Hooked::Silent);
    write_as(&scratch, "a2", ".worktrees/agent-a1/x").denies(&["subagent a1"]);

    scratch.write(".worktrees/demo/new.txt", "work");
    assert_has(&remove(".worktrees/demo").stderr, &["WORKTREE_HOLDS_WORK"]);
    remove(".worktrees/agent-a1").ok();
    assert_eq!(names(&scratch).len(), 2);
}

#[test]
fn the_root_can_be_outside_the_repository_but_not_among_its_files() {
    let scratch = isolated();
    scratch.configure(|config| config["worktree"]["root"] = "src".into());
    assert_has(&scratch.refusal("worktree add a", "CONFIG_INVALID"), &["worktree.root"]);
    scratch.configure(|config| config["worktree"]["root"] = "../trees".into());
    scratch.commit_all();
    let session = scratch.session("s1");
    session.write_tool("README.md").denies(&["WORKTREE_CREATED", "/home/trees/session-"]);
    let own = session.at(session.create_task()["worktree"]["path"].as_str().unwrap());
    own.session("s2").bash("touch x").denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);
    own.write("new.txt", "x");
    own.sh("agent-ops worktree commit -m New && agent-ops verify").ok();
    session.expect(&format!("worktree finish {}", own.dir.file_name().unwrap().display()), "WORKTREE_FINISHED");
    assert_eq!(scratch.sh("ls -A ../trees; git status --porcelain").stdout, "");
}

#[test]
fn a_worktree_is_handed_on_once_its_owner_is_gone() {
    let scratch = Scratch::installed("--worktree auto --completion-gate");
    let (old, new) = (proven(&scratch, "a", "a.txt"), scratch.start("new"));
    scratch.write(".worktrees/a/unproven.txt", "x");
    new.write_tool(".worktrees/a/x").denies(&["agent-ops worktree resume a"]);
    assert_has(&new.refusal("worktree resume a", "WORKTREE_OWNER_ACTIVE"), &["--force --session new"]);
    new.with("CLAUDE_CODE_SESSION_ID", "new").refusal("worktree resume a --force", "PERSON_REQUIRED");
    assert_eq!(old.hook("claude", "SessionEnd", json!({})), Hooked::Silent);
    new.expect("worktree resume a", "WORKTREE_RESUMED");
    new.stop().blocks(&["task-1", ".worktrees/a"]);
    old.write_tool(".worktrees/a/x").denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);

    scratch.sh("touch -d '31 minutes ago' .agent-ops/state/sessions/*-seen").ok();
    scratch.session("third").expect("worktree resume a", "WORKTREE_RESUMED");
    assert_eq!(scratch.session("third").expect("task status", "TASK_STATUS")["data"]["record"]["task"]["id"], "task-1");
}

#[test]
fn a_worktree_that_another_tool_made_is_adopted_and_never_pruned() {
    let scratch = isolated().session("s1");
    scratch.git("worktree add -q .worktrees/old -b theirs/old && cd .worktrees/old && touch old.txt && git add . && git commit -qm Old");
    scratch.git("worktree add -q .worktrees/empty");
    scratch.ops("worktree prune").ok();
    assert_has(&scratch.ops("worktree list").stdout, &["resume old", "resume empty"]);
    scratch.write_tool(".worktrees/old/x").denies(&["agent-ops worktree resume old"]);
    scratch.expect("worktree resume old", "WORKTREE_RESUMED");
    scratch.create_task();
    scratch.expect("verify", "VERIFY_PASSED");
    scratch.expect("worktree finish old", "WORKTREE_FINISHED");
    assert!(scratch.path("old.txt").exists());
}

#[test]
fn no_writer_borrows_anothers_name_or_a_persons_worktree() {
    let scratch = isolated();
    scratch.git("worktree add -q ../persons");
    let mine = neighbours(&scratch);
    mine.bash("agent-ops worktree finish theirs --session s2").denies(&["names another session"]);
    assert_eq!(mine.bash("agent-ops worktree commit -m x --session s1"), Hooked::Silent);
    mine.write_tool("../../../persons/README.md").denies(&["someone else made"]);
    assert_eq!(scratch.at("../persons").session("s3").write_tool("README.md"), Hooked::Silent);

    worktree_event(&scratch.session("s1"), "WorktreeCreate", json!({"name": "agent-a1"})).ok();
    let call =
        json!({"agent_id": "a2", "tool_name": "Bash", "tool_input": {"command": "agent-ops worktree remove agent-a1"}});
    mine.hook("claude", "PreToolUse", call).denies(&["subagent a1"]);
}
