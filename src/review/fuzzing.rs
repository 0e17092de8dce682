//! What must hold for any input. The targets in `fuzz/` call these.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use serde_json::{Value, json};

use super::report::{ReviewReport, ReviewVerdict};
use crate::agent::fuzzing::readings;
use crate::model::Criterion;
use crate::process::{Ending, Finished};

fn judge(
    answer: serde_json::Value,
    criteria: &[Criterion],
    changed: &[&str],
) -> Result<(ReviewReport, ReviewVerdict), String> {
    let report = ReviewReport::read(answer)?;
    let verdict = report.verdict(criteria, changed)?;
    Ok((report, verdict))
}

fn check_report(answer: &Value) {
    assert!(answer.is_object());
    let criterion = serde_json::from_value(json!({"id": "c1", "description": "It works."})).unwrap();
    let Ok((report, verdict)) = judge(answer.clone(), &[criterion], &["a.rs"]) else { return };
    assert_eq!(
        verdict == ReviewVerdict::Pass,
        report.objections().is_empty(),
        "a failure, and only that, has a reason"
    );
    if verdict == ReviewVerdict::Pass {
        assert!(answer["results"][0]["criterionId"] == "c1" && answer["results"][0]["status"] == "PASS");
        assert!(answer["findings"].as_array().unwrap().iter().all(|finding| finding["blocking"] == false));
    }
}

/// What a reviewing harness prints, from its bytes to a verdict. NULs part stdout, stderr and the answer file.
pub fn reviewers(bytes: &[u8]) {
    let mut parts = bytes.splitn(3, |&byte| byte == 0);
    let [stdout, stderr, saved] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let mut objects = Vec::new();
    for code in [0, 41] {
        let ending = Ending::Exited(ExitStatus::from_raw(code << 8));
        let finished = Finished { ending, stdout: stdout.into(), stderr: stderr.into(), duration: Duration::ZERO };
        for answer in readings(&finished, &String::from_utf8_lossy(saved)).into_iter().flatten() {
            assert!(code == 0 && !answer.text.trim().is_empty(), "a failure or silence is no answer");
            objects.extend(answer.object());
        }
    }
    objects.dedup();
    objects.iter().for_each(check_report);
}
