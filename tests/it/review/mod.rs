mod batch;
mod outages;
mod prompt;
mod proof;
mod verdicts;

use serde_json::Value;

use crate::support::Scratch;

const REVIEW: &str = "review --task task-1 --yes";

/// A session with a verified change to `src/lib.rs`.
fn verified(targets: &[&str]) -> Scratch {
    let agent = Scratch::installed("--completion-gate").reviewed_by(targets).start("s1");
    agent.create_task();
    agent.change("src/lib.rs", "two\n");
    agent
}

impl Scratch {
    #[track_caller]
    fn change(&self, file: &str, content: &str) {
        self.write(file, content);
        self.expect("verify", "VERIFY_PASSED");
    }

    /// The data of a review that must end as `NOT_RUN` for this reason.
    #[track_caller]
    fn not_run(&self, command: &str, reason: &str) -> Value {
        let data = self.expect(command, "REVIEW_NOT_RUN")["data"].take();
        assert_eq!((data["status"].as_str(), data["reason"].as_str()), (Some("NOT_RUN"), Some(reason)), "{data:#}");
        data
    }
}
