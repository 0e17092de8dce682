//! Each command that writes, with what it starts from and what it must have done. The tests of runs kill the supervisor.

use serde_json::json;

use crate::run::{START, Site, plan};
use crate::support::Scratch;

pub(crate) struct Case {
    /// The words after `agent-ops`, for a shell.
    pub command: String,
    /// A script that passes once the command has done its work, and if nothing was lost.
    pub done: String,
    pub uses_store: bool,
    /// A script to run on each fresh copy of the home. A copied repository has a history of its own.
    pub lead_in: String,
}

const TWO: &str = "--criterion a --criterion b";
const PARTITION: &str = "--model-partition sonnet";
const SOUND: &str = "agent-ops doctor";
const COMMITTED: &str = "cd .worktrees/w && agent-ops worktree commit -m Work";

pub(crate) fn prepared(name: &str) -> (Scratch, Case) {
    match name.split('_').next().unwrap() {
        "init" | "update" | "uninstall" | "trust" => installing(name),
        "assay" => assaying(name),
        "team" => handing_over(name),
        "run" => running(name),
        "history" | "undo" => undoing(name),
        _ => working(name),
    }
}

fn installing(name: &str) -> (Scratch, Case) {
    const OWN: &str = "{\"model\": \"mine\"}\n";
    let scratch = Scratch::new();
    scratch.write(".claude/settings.json", OWN);
    scratch.commit_all();
    let init = "init --yes --harness claude --completion-gate";
    let (before, command, done) = match name {
        "init" => ("--version", init, SOUND),
        "update" => (init, "update --yes --worktree auto", "agent-ops doctor && grep auto .agent-ops/config.json"),
        "uninstall" => (init, "uninstall --yes", "git diff --exit-code && test ! -e .agent-ops/config.json"),
        "trust_grant" => (&*format!("{init} && agent-ops trust revoke --yes"), "trust grant --yes", SOUND),
        _ => (init, "trust revoke --yes", "agent-ops trust status --json | grep '\"trusted\":false'"),
    };
    scratch.sh(&format!("agent-ops {before}")).ok();
    let done = format!("grep mine .claude/settings.json && {done}");
    (scratch, Case { command: command.into(), done, uses_store: false, lead_in: String::new() })
}

/// Session `s1` has `task-1`, and a new file in the worktree `w`.
fn working(name: &str) -> (Scratch, Case) {
    let scratch = Scratch::installed("--worktree auto --completion-gate");
    let scratch = if ["review", "batch"].contains(&name) { scratch.reviewed_by(&["codex"]) } else { scratch };
    let session = scratch.start("s1");
    session
        .sh(&format!(
            "agent-ops worktree add w && agent-ops task create --title Kept {TWO} && echo work >.worktrees/w/new.txt"
        ))
        .ok();
    let write =
        json!({"session_id": "s2", "tool_name": "Write", "tool_input": {"file_path": scratch.path("src/lib.rs")}});
    scratch.write("../write.json", write.to_string());
    let reset = json!({"session_id": "s1", "tool_name": "Bash", "tool_input": {"command": "git reset --hard"}});
    scratch.write("../reset.json", reset.to_string());

    let (verified, moved_on) = ("agent-ops verify", "echo two >README.md && git commit -qam Moved");
    let (before, command, done) = match name {
        "allow_once" => (
            "agent-ops hook claude PreToolUse <../reset.json | grep -o 'allow-once [0-9a-z]*' | cut -d ' ' -f 2 >../code".into(),
            "allow-once \"$(read -r code <../code; echo $code)\"".into(),
            "! agent-ops hook claude PreToolUse <../reset.json | grep destructive-reset",
        ),
        "allow_stop" => (":".into(), "allow-stop --session s1".into(), "echo '{\"session_id\": \"s1\"}' | agent-ops hook claude Stop | grep allowed"),
        "first_write" => (":".into(), "hook claude PreToolUse <../write.json".into(), "test $(ls .worktrees/*/src/lib.rs | wc -l) = 2"),
        "task_create" => (":".into(), format!("task create --session s2 --title New {TWO}"), "agent-ops task status --session s2 | grep New"),
        "task_attach" => (":".into(), "task attach --task task-1".into(), "agent-ops task status | grep Kept"),
        "task_pause" => (":".into(), "task pause --reason Which".into(), "agent-ops status | grep Which"),
        "task_declare" => (":".into(), "task declare --verifier make-test --reason Meant".into(), "agent-ops task status | grep Meant"),
        "verify_checks" => ("mkdir .worktrees/w/tests && touch .worktrees/w/tests/new".into(), "verify".into(), "agent-ops task complete"),
        "task_waive" => (":".into(), "task waive --reason Offline".into(), "agent-ops task status | grep Offline"),
        "task_complete" => (verified.into(), "task complete --task task-1".into(), "agent-ops task status --task task-1 --json | grep '\"complete\"'"),
        "task_archive" => (":".into(), "task archive --task task-1".into(), "agent-ops task status --task task-1 --json | grep archived"),
        "verify" => (":".into(), "verify".into(), "agent-ops task complete"),
        "review" => (verified.into(), "review --yes".into(), "agent-ops task complete"),
        "batch" => (format!("agent-ops task create --parent task-1 --title Part {TWO} && {COMMITTED}"), "batch --parent task-1 --yes".into(), "agent-ops task complete --task task-2"),
        "worktree_add" => (":".into(), "worktree add other".into(), "git -C .worktrees/other diff --exit-code HEAD && test -f .worktrees/other/README.md"),
        "worktree_resume" => (":".into(), "worktree resume w --force --session s2".into(), "agent-ops task status --session s2 | grep Kept"),
        "worktree_commit" => (":".into(), "worktree commit --worktree w -m Work".into(), "git -C .worktrees/w show HEAD:new.txt"),
        "worktree_sync" => (format!("{moved_on} && {COMMITTED}"), "worktree sync".into(), "grep two .worktrees/w/README.md"),
        "worktree_finish" => (
            format!("{moved_on} && {COMMITTED} && {verified}"),
            "worktree finish w".into(),
            "grep work new.txt && test ! -e .worktrees/w && git diff --exit-code HEAD && test $(git log --oneline --grep Work | wc -l) = 1",
        ),
        "worktree_remove" => (
            ":".into(),
            "worktree remove w --force".into(),
            "test ! -e .worktrees/w && git grep work $(git for-each-ref --format='%(refname)' refs/agent-ops) -- new.txt",
        ),
        "worktree_prune" => (
            "agent-ops worktree add idle --session gone && touch -d yesterday .agent-ops/state/sessions/*".into(),
            "worktree prune".into(),
            "test ! -e .worktrees/idle",
        ),
        _ => unreachable!("{name}"),
    };
    session.sh(&before).ok();
    let keeps_worktree = !["worktree_finish", "worktree_remove"].contains(&name);
    let kept = if keeps_worktree { "grep work .worktrees/w/new.txt && " } else { "" };
    let done = format!("{kept}agent-ops task status --task task-1 | grep Kept && {done} && {SOUND}");
    (session, Case { command, done, uses_store: true, lead_in: String::new() })
}

/// As [`working`], with a remote and another way to land.
fn handing_over(name: &str) -> (Scratch, Case) {
    const PROVEN: &str = "(cd .worktrees/w && agent-ops worktree commit -m Work) && agent-ops verify";
    const FINISH: &str = "agent-ops worktree finish w";
    const MOVED: &str = "echo two >README.md && git commit -qam Moved";
    const LANDED: &str = "grep work new.txt && test ! -e .worktrees/w && git diff --exit-code HEAD";
    const DRAFT: &str = "echo draft >draft.txt && echo mine >src/lib.rs && git rm -q docs/guide.md";
    let way = match name {
        "team_approve" | "team_reject" | "team_done_again" => "approval",
        "team_push" | "team_prune" | "team_from" => "pull-request",
        _ => "merge",
    };
    let scratch = Scratch::installed(&format!("--worktree auto --landing {way}")).shared();
    let session = scratch.start("s1");
    let begun = format!("agent-ops task create --worktree w --title Kept {TWO} && echo work >.worktrees/w/new.txt");
    session.sh(&format!("agent-ops worktree add w && {begun}")).ok();
    let (before, command, done): (String, _, String) = match name {
        "team_approve" => (format!("{PROVEN} && {FINISH} && {MOVED}"), "worktree approve w --yes", LANDED.into()),
        "team_reject" => (
            format!("{PROVEN} && {FINISH}"),
            "worktree reject w --reason Because",
            "agent-ops task status | grep Because && grep work .worktrees/w/new.txt".into(),
        ),
        "team_done_again" => (
            "touch .worktrees/w/broken && ! agent-ops done && rm .worktrees/w/broken".into(),
            "done",
            "test $(git rev-list --count main..agent-ops/w) = 1 && git show agent-ops/w:new.txt".into(),
        ),
        "team_push" => (
            PROVEN.into(),
            "worktree finish w",
            "cd ../origin.git && test $(git branch | wc -l) = 2 && git show agent-ops/kept:new.txt".into(),
        ),
        "team_prune" => (
            format!(
                "{PROVEN} && {FINISH} && cd ../mate && git fetch -q && git merge -q --squash origin/agent-ops/kept \
                 && git commit -qm Squashed && git push -q origin main :agent-ops/kept"
            ),
            "worktree prune",
            "test ! -e .worktrees/w && agent-ops task status --task task-1 | grep complete".into(),
        ),
        "team_from" => (
            format!("cd ../mate && {MOVED} && git push -q origin HEAD:theirs"),
            "worktree add other --from theirs",
            "grep two .worktrees/other/README.md".into(),
        ),
        "team_copy" => (
            DRAFT.into(),
            "worktree add w --with-changes",
            "grep work .worktrees/w/new.txt && for top in . .worktrees/w; do \
             grep draft $top/draft.txt && grep mine $top/src/lib.rs && test ! -e $top/docs/guide.md || exit; done"
                .into(),
        ),
        _ => (
            format!(
                "{DRAFT} && agent-ops worktree add w --with-changes && echo more >>.worktrees/w/draft.txt && {PROVEN}"
            ),
            "worktree finish w",
            format!("{LANDED} && grep more draft.txt && grep mine src/lib.rs && test ! -e docs/guide.md"),
        ),
    };
    session.sh(&before).ok();
    (
        session,
        Case {
            command: command.into(),
            done: format!("{done} && cd ~/repo && {SOUND}"),
            uses_store: false,
            lead_in: String::new(),
        },
    )
}

fn assaying(name: &str) -> (Scratch, Case) {
    let scratch = Scratch::installed("");
    scratch.write(
        ".agent-ops/criteria/code/errors.md",
        "---\ndescription: Errors help.\napplies_to: [src/lib.rs]\n---\nName the cause.\n",
    );
    scratch.commit_all();
    scratch.sh(&format!("agent-ops assay select code {PARTITION} --json >../pairs.json")).ok();
    let create = "assay create-jobs --input ../pairs.json --grouping note";
    if name != "assay_create_jobs" {
        let jobs: serde_json::Value = serde_json::from_str(&scratch.ops(create).ok().stdout).unwrap();
        crate::assay::kb::answer(&scratch.repo, &jobs["jobs"][0]);
    }
    let (finalize, fresh) = ("assay finalize --review-job-id 1", "agent-ops assay check");
    let (before, command, done) = match name {
        "assay_create_jobs" => (":".into(), create.into(), "agent-ops assay jobs --status queued | grep sonnet"),
        "assay_finalize" => (":".into(), finalize.into(), fresh),
        "assay_ack" => (
            format!("agent-ops {finalize} && echo two >src/lib.rs"),
            format!("assay ack {PARTITION} src/lib.rs code/errors"),
            fresh,
        ),
        _ => (
            format!("agent-ops {finalize} && agent-ops assay export ../reviews.jsonl && rm .agent-ops/state/store.db"),
            "assay import ../reviews.jsonl".into(),
            fresh,
        ),
    };
    scratch.sh(&before).ok();
    (
        scratch,
        Case {
            command,
            done: format!("{done} && agent-ops assay healthcheck"),
            uses_store: false,
            lead_in: String::new(),
        },
    )
}

/// A goal of one subtask. Unless it is to be started, its worker has asked a question.
fn running(name: &str) -> (Scratch, Case) {
    let scratch = Site::new().0.clone();
    scratch.report("planned", &plan(&[("a", &[])]));
    if name != "run_start" {
        scratch.fake("as-a", "rm \"$fake/as-a\"; say 'QUESTION: Which?'; exit");
        scratch.expect(&format!("{START} --wait"), "RUN_AWAITING_INPUT");
    }
    let landed = "grep -x a src/lib.rs && git diff --exit-code HEAD";
    let (command, done) = match name {
        "run_start" => {
            (format!("{START} --wait"), format!("{{ agent-ops run resume run-1 --wait || :; }} && {landed}"))
        }
        "run_respond" => (
            "run respond run-1 --answer This --wait".into(),
            format!(
                "{{ agent-ops run resume run-1 --wait || :; }} && agent-ops run logs run-1 | grep This && {landed}"
            ),
        ),
        _ => ("run stop run-1".into(), "agent-ops run status run-1 | grep RUN_STOPPED".into()),
    };
    // The file that each trial keeps in the checkout would make it dirty.
    scratch.sh("echo notes.txt >>.git/info/exclude").ok();
    (scratch, Case { command, done, uses_store: false, lead_in: String::new() })
}

/// A script of session `s1` destroys a draft, a secret, a staged version and a branch.
fn undoing(name: &str) -> (Scratch, Case) {
    const BEGIN: &str = "hook claude PreToolUse <../call.json";
    const END: &str = "hook claude PostToolUse <../call.json";
    const DAMAGE: &str = "rm -r drafts && echo other >.env && git reset -q --hard && git branch -D side && touch made";
    const WHOLE: &str = "grep draft drafts/one && grep secret .env && git show :README.md | grep staged \
        && git rev-parse side && test ! -e made";
    let scratch = Scratch::installed("--profile guardrails");
    let call =
        json!({"session_id": "s1", "tool_use_id": "1", "tool_name": "Bash", "tool_input": {"command": "./tidy"}});
    scratch.write("../call.json", call.to_string());
    let own_work = "mkdir drafts && echo draft >drafts/one && echo secret >.env && echo staged >README.md \
        && git add README.md && git branch side";
    scratch.sh(own_work).ok();

    let damaged = format!("agent-ops {BEGIN} && {DAMAGE}");
    let recorded = format!("{damaged} && agent-ops {END}");
    let restored = format!("agent-ops undo --to 1 --yes && {WHOLE}");
    let (before, command, done) = match name {
        "history_before_a_call" => (":", BEGIN, format!("{DAMAGE} && {restored}")),
        "history_after_a_call" => (&*damaged, END, restored),
        "history_forget" => (
            &*recorded,
            "history forget .env",
            "! grep -rx secret ~/.agent-ops && agent-ops undo --yes && grep draft drafts/one".into(),
        ),
        _ => (&*recorded, "undo 1 --yes", format!("{WHOLE} && test -z \"$(find . -name '.agent-ops-*')\"")),
    };
    // A mark in the real temporary folder would outlive the trial.
    let scratch = scratch.with("TMPDIR", &scratch.home);
    (scratch, Case { command: command.into(), done, uses_store: false, lead_in: before.into() })
}
