//! 64 processes at once on one repository. Every answer is checked, and afterwards every record.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Hooked, Scratch};

const FOR: Duration = Duration::from_mins(1);

type Round = fn(&Scratch, &str, usize);

fn hooks(session: &Scratch, _: &str, _: usize) {
    assert_eq!(session.bash("cargo test 2>&1 | tail"), Hooked::Silent);
    session.bash("git push --force origin main").denies(&["force"]);
    session.write_tool(".worktrees/taken/src/lib.rs").denies(&["WORKTREE_OWNED_BY_OTHER_SESSION"]);
    // Agents think between calls. Without that, these would starve the rest of the two cores.
    thread::sleep(Duration::from_secs(1));
}

fn tasks(session: &Scratch, _: &str, _: usize) {
    let id = session.create_task()["record"]["task"]["id"].take();
    assert_eq!(session.expect("task status", "TASK_STATUS")["data"]["record"]["task"]["id"], id);
}

fn verifications(session: &Scratch, name: &str, round: usize) {
    if round == 0 {
        session.ops(&format!("worktree add {name}")).ok();
        session.create_task();
    }
    let inside = session.at(format!(".worktrees/{name}"));
    inside.write("broken", format!("{name} {round}"));
    inside.expect("verify", "VERIFY_FAILED");
    inside.stop().blocks(&["COMPLETION_GATE_CHANGED"]);
    inside.sh("mv broken mended").ok();
    inside.expect("verify", "VERIFY_PASSED");
    inside.expect("task complete", "TASK_COMPLETED");
    inside.stop().tells(&["Work waits"]);
    session.create_task();
}

fn landings(session: &Scratch, name: &str, round: usize) {
    let name = format!("{name}-{round}");
    session.expect(&format!("worktree add {name}"), "WORKTREE_READY");
    let inside = session.at(format!(".worktrees/{name}"));
    inside.create_task();
    inside.write(&format!("landed/{name}"), &name);
    inside.expect(&format!("worktree commit -m {name}"), "WORKTREE_COMMITTED");
    inside.expect("verify", "VERIFY_PASSED");
    session.expect(&format!("worktree finish {name}"), "WORKTREE_FINISHED");
}

#[test]
#[ignore = "takes a minute: run scripts/stress"]
fn nothing_is_lost_locked_or_misjudged() {
    let scratch = Scratch::installed("--worktree auto --completion-gate");
    scratch.session("owner").ops("worktree add taken").ok();
    let crews: [(&str, usize, Round); 4] =
        [("hooks", 28, hooks), ("tasks", 16, tasks), ("verifies", 12, verifications), ("lands", 8, landings)];
    let started = Instant::now();
    let work = |name: String, round: Round| {
        let session = scratch.start(&name);
        (0..usize::MAX).take_while(|_| started.elapsed() < FOR).map(|count| round(&session, &name, count)).count()
    };
    let [refused, created, verified, landed] = thread::scope(|scope| {
        let start =
            |(kind, count, round)| (0..count).map(|n| scope.spawn(move || work(format!("{kind}{n}"), round))).collect();
        crews.map(start).map(|crew: Vec<_>| crew.into_iter().map(|member| member.join().unwrap()).sum::<usize>())
    });
    eprintln!("{} hook calls, {created} tasks, {} verifications, {landed} landings", refused * 3, verified * 2);

    let count = |list: &Value| list.as_array().unwrap().len();
    let records = scratch.at_a_terminal("agent-ops task status --json").ok().stdout;
    assert_eq!(
        count(&serde_json::from_str::<Value>(&records).unwrap()["data"]["records"]),
        created + 12 + verified + landed
    );
    assert_eq!(scratch.sh("cat .agent-ops/state/policy.log* | grep -c 'git push'").stdout.trim(), refused.to_string());
    assert_eq!(scratch.git("ls-files landed").lines().count(), landed);
    assert_eq!(scratch.git("log --oneline --grep ^lands").lines().count(), landed);
    assert_eq!(scratch.git("status --porcelain"), "");
    assert!(landed >= 8);
    scratch.sh("git fsck && agent-ops doctor --json | grep -q 'The store is sound'").ok();
}
