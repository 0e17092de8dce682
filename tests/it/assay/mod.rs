mod contract;
mod finalizing;
pub(crate) mod kb;
pub(crate) mod running;
mod sources;

use serde_json::Value;

use crate::support::Scratch;

const ALL: &str = "--all-gates --note kb/notes --model-partition sonnet";

/// Three notes and five gates, with no installation.
fn base() -> Scratch {
    let scratch = Scratch::empty();
    kb::generate(&scratch.repo, 3, 5, 12, false);
    scratch
}

impl Scratch {
    #[track_caller]
    fn assay(&self, arguments: &str) -> Value {
        let run = self.ops(&format!("assay {arguments} --json"));
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}{}", run.stdout, run.stderr))
    }

    #[track_caller]
    fn stale(&self, selection: &str) -> Vec<Value> {
        self.assay(&format!("select {selection}"))["targets"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn jobs(&self, selection: &str) -> Vec<Value> {
        self.ops(&format!("assay select {selection} --json --output .agent-ops/out/targets.json")).ok();
        self.assay("create-jobs --input .agent-ops/out/targets.json --grouping note")["jobs"]
            .as_array()
            .unwrap()
            .clone()
    }

    #[track_caller]
    fn review_all(&self, selection: &str) {
        for job in self.jobs(selection) {
            kb::answer(&self.repo, &job);
            self.ops(&format!("assay finalize --review-job-id {}", job["review_job_id"])).ok();
        }
    }
}
