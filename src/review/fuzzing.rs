//! The way in for `fuzz/`.

use super::{Report, Verdict};
use crate::store::Criterion;

pub fn judge(answer: serde_json::Value, criteria: &[Criterion], changed: &[&str]) -> Result<(Report, Verdict), String> {
    let report = Report::read(answer)?;
    let verdict = report.verdict(criteria, changed)?;
    Ok((report, verdict))
}
