//! Runs with a fake host, for the faults and the timings that the real ones cannot be made to show.

mod control;
mod profile;
mod refusals;
mod rounds;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has, eventually};

pub(crate) const START: &str = "run --goal-file ../goal.md --host claude";

/// A worker writes its key into the file of that key, and the last one needs the first one's work.
const WORK: &str = r#"
key=${AGENT_OPS_WORKER#*/}
say() { printf '{"type":"result","is_error":false,"result":"%s","usage":{"input_tokens":1000,"output_tokens":0}}\n' "$1"; }
echo '{"type":"system","subtype":"init","session_id":"s-'$key'"}'
[ ! -e "$fake/as-$key" ] || . "$fake/as-$key"
case $key in a) echo a >src/lib.rs ;; b) echo b >src/main.rs ;; c) cat src/lib.rs >README.md ;; esac
say Done"#;

pub(crate) fn plan(subtasks: &[(&str, &[&str])]) -> Value {
    let subtask = |(id, needs): &(&str, &[&str])| json!({"id": id, "title": format!("Part {id}"), "details": "", "criteria": ["It is there", "Tests pass"], "dependsOn": needs});
    let subtasks: Vec<_> = subtasks.iter().map(subtask).collect();
    json!({"question": null, "title": "The whole", "criteria": ["All is there", "Tests pass"], "subtasks": subtasks})
}

/// Stops the run when a test ends, well or badly.
pub(crate) struct Site(pub Scratch);

impl std::ops::Deref for Site {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.ops("run stop run-1");
    }
}

impl Site {
    pub(crate) fn new() -> Self {
        Self::on(&Scratch::installed("--profile run --completion-gate"))
    }

    pub(crate) fn on(installed: &Scratch) -> Self {
        let scratch = installed.reviewed_by(&["codex"]);
        scratch.write("../goal.md", "Do three things.\n");
        scratch.report("planned", &plan(&[("a", &[]), ("b", &[]), ("c", &["a"])]));
        scratch.fake("plan", "answer planned");
        scratch.fake("work", WORK);
        Self(scratch)
    }

    /// Waits for the run to need someone or to end, and returns its status.
    #[track_caller]
    pub(crate) fn settle(&self, code: &str) -> Value {
        self.expect("run status run-1 --wait", code)["data"].take()
    }

    fn status(&self) -> Value {
        self.expect("run status run-1", "RUN_STATUS")["data"].take()
    }

    #[track_caller]
    fn until(&self, holds: impl Fn(&Value) -> bool) {
        eventually(|| holds(&self.status()));
    }

    fn kill_supervisor(&self) {
        let (pid, _) = self.processes().into_iter().find(|(_, line)| line.contains("run supervise")).unwrap();
        self.sh(&format!("kill -9 {pid}")).ok();
        self.until(|status| status["code"] == "RUN_SUPERVISOR_DEAD");
    }

    /// The prompts of one subtask's worker, each with its arguments.
    fn turns_of(&self, key: &str) -> Vec<String> {
        let marks = [format!("Part {key} ("), format!("--resume s-{key}")];
        self.calls("work", "input").into_iter().filter(|input| marks.iter().any(|mark| input.contains(mark))).collect()
    }

    #[track_caller]
    fn assert_landed_once(&self) {
        assert_eq!(["src/lib.rs", "src/main.rs", "README.md"].map(|file| self.read(file)), ["a\n", "b\n", "a\n"]);
        assert_eq!(self.git("reflog main").lines().filter(|line| line.contains(": merge ")).count(), 1);
        assert_eq!([self.git("status --porcelain"), self.git("branch")], ["", "* main"]);
    }
}

#[test]
fn a_goal_lands_in_dependency_order_and_the_target_moves_once() {
    let site = Site::new();
    let started = site.expect(START, "RUN_STARTED");
    assert_eq!(started["data"]["id"], "run-1");
    let status = site.settle("RUN_COMPLETED");
    site.assert_landed_once();
    assert_eq!((&status["state"], &status["commit"]), (&json!("completed"), &json!(site.git("rev-parse main"))));
    assert_eq!(status["usage"], json!({"inputTokens": 3 * 1000 + 9 * 200, "outputTokens": 9 * 20}));
    for task in status["tasks"].as_array().unwrap() {
        let shown = ["status", "verify", "review", "passed"].map(|field| task[field].clone());
        assert_eq!(shown, [json!("complete"), json!("PASS"), json!("PASS"), json!(2)]);
    }
    assert_has(&site.calls("plan", "input")[0], &["Do three things.", "--tools Read,Grep,Glob"]);
    assert_has(site.calls("review", "input").last().unwrap(), &["c1: All is there", "src/lib.rs", "src/main.rs"]);
    let log = site.ops("run logs run-1 --follow").ok().stdout;
    assert_has(&log, &["task-4 (c): implementing", "task-1 (the whole): integrating", "The run is completed."]);
    assert_has(&site.ops("run status").ok().stdout, &["run-1", "completed", "The whole"]);
    site.expect("run resume run-1", "RUN_ENDED");
    assert_eq!(site.processes(), []);
}

#[test]
fn no_more_workers_write_at_once_than_were_asked_for() {
    let site = Site::new();
    site.report("planned", &plan(&[("a", &[]), ("b", &[]), ("d", &[])]));
    for key in ["a", "b", "d"] {
        site.fake(&format!("as-{key}"), &crate::support::reviewer::held("echo d >new.txt"));
    }
    site.ops(START).ok();
    site.await_fake("work-2/pid");
    let phases: Vec<_> = site.status()["tasks"].as_array().unwrap().iter().map(|task| task["phase"].clone()).collect();
    assert_eq!(phases, ["waiting", "implementing", "implementing", "waiting"]);
    site.expect("run resume run-1 --workers 3", "RUN_RESUMED");
    site.await_fake("work-3/pid");
}

#[test]
fn the_host_reviews_where_nobody_else_is_named_and_a_broken_display_record_fails_nothing() {
    let site = Site::new();
    site.configure(|config| config["reviewRoles"] = json!([]));
    site.commit_all();
    site.ops("run status").ok();
    site.write(".agent-ops/state/runs/task-2.json/in-the-way", "");
    site.expect(&format!("{START} --wait"), "RUN_COMPLETED");
    assert_eq!(site.calls("review", "target"), ["claude"; 8]);
}

#[test]
fn work_that_a_person_commits_meanwhile_is_kept() {
    let site = Site::new();
    site.fake("as-c", "(cd ../.. && echo mine >docs/guide.md && git commit -qam Mine)");
    site.expect(&format!("{START} --wait"), "RUN_COMPLETED");
    site.assert_landed_once();
    assert_eq!(site.read("docs/guide.md"), "mine\n");
}

#[test]
fn a_run_leaves_its_work_for_approval_with_the_session_that_started_it() {
    let site = Site::on(&Scratch::installed("--profile run --landing approval"));
    site.report("planned", &plan(&[("a", &[])]));
    let status = site.session("s1").expect(&format!("{START} --wait"), "RUN_COMPLETED")["data"].take();
    assert_has(status["message"].as_str().unwrap(), &["agent-ops worktree approve run-1"]);
    assert_eq!((site.read("src/lib.rs").as_str(), &status["commit"]), ("one\n", &Value::Null));
    assert_has(&site.ops("status").ok().stdout, &["$ agent-ops worktree approve run-1"]);

    site.expect("worktree reject run-1 --reason Why", "WORKTREE_SENT_BACK");
    site.session("s1").hook("claude", "UserPromptSubmit", json!({"prompt": "Go on"})).informs(&["run-1", "Why"]);
    site.expect("worktree approve run-1 --yes", "WORKTREE_FINISHED");
    assert_eq!(site.read("src/lib.rs"), "a\n");
}

#[test]
fn a_run_pushes_one_branch_and_none_of_a_persons_commits() {
    let site = Site::on(&Scratch::installed("--profile run --landing pull-request").shared());
    site.report("planned", &plan(&[("a", &[])]));
    site.sh("echo private >docs/guide.md && git commit -qam Private").ok();
    site.expect(&format!("{START} --wait"), "RUN_COMPLETED");
    let origin = site.at("../origin.git");
    assert_eq!(origin.git("branch"), "  agent-ops/the-whole\n* main");
    assert_eq!(origin.git("diff --name-only main agent-ops/the-whole"), "src/lib.rs");
    assert_eq!(site.read("src/lib.rs"), "one\n");
}

/// A git older than 2.46 cannot migrate to reftable, and keeps ref files.
#[test]
fn a_run_takes_no_name_whose_branch_is_there() {
    let site = Site::new();
    site.git("branch agent-ops/run-1");
    site.sh("rm -r .git/logs && git refs migrate --ref-format=reftable");
    let id = site.expect(&format!("{START} --wait"), "RUN_COMPLETED")["data"]["id"].take();
    assert_eq!(id, "run-2");
}
