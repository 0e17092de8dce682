//! What a reviewer must answer, and what verdict that amounts to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::schema;
use crate::model::Criterion;
use crate::text::{self, secrets};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    pub summary: String,
    pub results: Vec<CriterionResult>,
    pub findings: Vec<Finding>,
    pub residual_risks: Vec<String>,
    pub changed_files_inspected: Vec<String>,
    pub supporting_files_inspected: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CriterionResult {
    pub criterion_id: String,
    pub status: Verdict,
    pub summary: String,
    #[schemars(length(min = 1))]
    pub evidence: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Verdict {
    Pass,
    Fail,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Finding {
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

impl Finding {
    /// Its title and where it is.
    pub(crate) fn headline(&self) -> String {
        let places: Vec<_> = self.locations.iter().map(ToString::to_string).collect();
        if places.is_empty() { self.title.clone() } else { format!("{}: {}", places.join(", "), self.title) }
    }
}

impl Report {
    /// The schema that reviewers are given.
    pub(crate) fn schema() -> Value {
        schema::of::<Self>()
    }

    /// Checks an answer against the schema and redacts it. Keys that the schema lacks are dropped.
    pub(super) fn read(mut answer: Value) -> Result<Self, String> {
        let findings = answer.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten();
        for evidence in
            findings.filter_map(|finding| finding.get_mut("evidence")).filter(|evidence| evidence.is_string())
        {
            *evidence = vec![evidence.take()].into();
        }
        schema::read(answer, "its report")
    }

    /// One real objection is enough to fail. To pass, the report must be whole; the error says what it lacks.
    pub(super) fn verdict(&self, criteria: &[Criterion], to_inspect: &[&str]) -> Result<Verdict, String> {
        let is_known = |result: &CriterionResult| criteria.iter().any(|criterion| criterion.id == result.criterion_id);
        let failed = self.results.iter().any(|result| result.status == Verdict::Fail && is_known(result));
        if failed || self.findings.iter().any(|finding| finding.blocking) {
            return Ok(Verdict::Fail);
        }
        if let Some(stray) = self.results.iter().find(|result| !is_known(result)) {
            return Err(format!("its report judges `{}`, which is no criterion", stray.criterion_id));
        }
        for Criterion { id, .. } in criteria {
            match self.results.iter().filter(|result| result.criterion_id == *id).collect::<Vec<_>>()[..] {
                [one] if one.evidence.iter().any(|cited| !cited.trim().is_empty()) => {}
                [_] => return Err(format!("its report passes `{id}` without evidence")),
                ref all => return Err(format!("its report judges `{id}` {} times, not once", all.len())),
            }
        }
        let inspected: std::collections::HashSet<_> =
            self.changed_files_inspected.iter().map(|path| path.trim_start_matches("./")).collect();
        match to_inspect.iter().filter(|path| !inspected.contains(&*secrets::redact(path))).collect::<Vec<_>>()[..] {
            [] => Ok(Verdict::Pass),
            ref unread => {
                Err(format!("it did not inspect {} of the changed files, such as {}", unread.len(), unread[0]))
            }
        }
    }

    /// What failed, in a line each.
    pub(crate) fn objections(&self) -> Vec<String> {
        let failed = self.results.iter().filter(|result| result.status == Verdict::Fail);
        let blocking = self.findings.iter().filter(|finding| finding.blocking).map(Finding::headline);
        let lines =
            blocking.chain(failed.map(|result| format!("criterion {}: {}", result.criterion_id, result.summary)));
        lines.map(|line| text::clip(&line.replace('\n', " "), 300).into_owned()).collect()
    }
}
