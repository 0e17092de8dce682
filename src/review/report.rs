//! What a reviewer must answer, and what verdict that amounts to.

use std::collections::HashSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::schema;
use crate::model::Criterion;
use crate::text::{self, secrets};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Report")]
pub(crate) struct ReviewReport {
    pub summary: String,
    pub results: Vec<CriterionResult>,
    pub findings: Vec<ReviewFinding>,
    pub residual_risks: Vec<String>,
    pub changed_files_inspected: Vec<String>,
    pub supporting_files_inspected: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CriterionResult {
    pub criterion_id: String,
    pub status: ReviewVerdict,
    pub summary: String,
    #[schemars(length(min = 1))]
    pub evidence: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schemars(rename = "Verdict")]
pub(crate) enum ReviewVerdict {
    Pass,
    Fail,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Finding")]
pub(crate) struct ReviewFinding {
    pub severity: Severity,
    pub blocking: bool,
    pub title: String,
    pub details: String,
    pub locations: Vec<Location>,
    pub evidence: Vec<String>,
    pub recommendation: String,
    pub criterion_ids: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Critical,
    Important,
    Minor,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Location {
    pub path: String,
    pub line: Option<u32>,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.path),
            None => f.write_str(&self.path),
        }
    }
}

impl ReviewFinding {
    /// Its title and where it is.
    pub(crate) fn headline(&self) -> String {
        let places: Vec<_> = self.locations.iter().map(ToString::to_string).collect();
        if places.is_empty() { self.title.clone() } else { format!("{}: {}", places.join(", "), self.title) }
    }
}

impl ReviewReport {
    /// The schema that reviewers are given.
    pub(crate) fn schema() -> Value {
        schema::of::<Self>()
    }

    /// Checks an answer against the schema and redacts it. Keys that the schema lacks are dropped.
    pub(super) fn read(mut answer: Value) -> Result<Self, String> {
        // Some models give one piece of evidence without the list around it.
        for finding in answer.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(evidence) = finding.get_mut("evidence").filter(|evidence| evidence.is_string()) {
                *evidence = vec![evidence.take()].into();
            }
        }
        let report: Self = schema::read(answer, "its report")?;
        match report.results.iter().find(|result| result.evidence.is_empty()) {
            Some(bare) => Err(format!("its report judges `{}` without evidence", bare.criterion_id)),
            None => Ok(report),
        }
    }

    /// One real objection is enough to fail. To pass, the report must be whole; the error says what it lacks.
    pub(super) fn verdict(&self, criteria: &[Criterion], to_inspect: &[&str]) -> Result<ReviewVerdict, String> {
        let (known, strays): (Vec<_>, Vec<_>) = self
            .results
            .iter()
            .partition(|result| criteria.iter().any(|criterion| criterion.id == result.criterion_id));
        let has_failed_criterion = known.iter().any(|result| result.status == ReviewVerdict::Fail);
        if has_failed_criterion || self.findings.iter().any(|finding| finding.blocking) {
            return Ok(ReviewVerdict::Fail);
        }
        if let Some(stray) = strays.first() {
            return Err(format!("its report judges `{}`, which is no criterion", stray.criterion_id));
        }
        for criterion in criteria {
            self.require_one_result(&criterion.id)?;
        }
        self.require_inspected(to_inspect)?;
        Ok(ReviewVerdict::Pass)
    }

    fn require_one_result(&self, criterion: &str) -> Result<(), String> {
        let results: Vec<_> = self.results.iter().filter(|result| result.criterion_id == criterion).collect();
        match results[..] {
            [one] if one.evidence.iter().any(|cited| !cited.trim().is_empty()) => Ok(()),
            [_] => Err(format!("its report passes `{criterion}` without evidence")),
            _ => Err(format!("its report judges `{criterion}` {} times, not once", results.len())),
        }
    }

    fn require_inspected(&self, paths: &[&str]) -> Result<(), String> {
        let inspected: HashSet<_> =
            self.changed_files_inspected.iter().map(|path| path.trim_start_matches("./")).collect();
        let unread: Vec<_> = paths.iter().filter(|path| !inspected.contains(&*secrets::redact(path))).collect();
        match unread.first() {
            Some(first) => Err(format!("it did not inspect {} of the changed files, such as {first}", unread.len())),
            None => Ok(()),
        }
    }

    /// File tools take absolute paths, and a model may list what it gave them.
    pub(super) fn make_paths_relative(&mut self, top: &Path) {
        let locations = self.findings.iter_mut().flat_map(|finding| &mut finding.locations);
        let inspected = self.changed_files_inspected.iter_mut().chain(&mut self.supporting_files_inspected);
        for path in inspected.chain(locations.map(|location| &mut location.path)) {
            if let Ok(relative) = Path::new(path).strip_prefix(top) {
                *path = relative.display().to_string();
            }
        }
    }

    /// What failed, in a line each.
    pub(crate) fn objections(&self) -> Vec<String> {
        let failed = self.results.iter().filter(|result| result.status == ReviewVerdict::Fail);
        let blocking = self.findings.iter().filter(|finding| finding.blocking).map(ReviewFinding::headline);
        let lines =
            blocking.chain(failed.map(|result| format!("criterion {}: {}", result.criterion_id, result.summary)));
        lines.map(|line| text::clip(&line.replace('\n', " "), 300).into_owned()).collect()
    }
}
