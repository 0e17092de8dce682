//! The problems that `check` found as SARIF 2.1.0, within the limits of GitHub's code scanning.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::check::{CheckedPairs, PairProblem};
use crate::text;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const MAX_RESULTS: usize = 25_000;
/// In UTF-16 units, the strictest way to count characters.
const MAX_TEXT_LENGTH: usize = 1024;
const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

impl CheckedPairs {
    /// Failures come first, so that the limit cuts off stale pairs.
    pub(crate) fn sarif(&self) -> Value {
        let mut problems: Vec<_> = self.problems.iter().collect();
        problems.sort_by_key(|problem| !problem.is_failure());
        problems.truncate(MAX_RESULTS);
        let criteria: BTreeMap<_, _> = problems.iter().map(|each| (&each.criterion_id, &each.criterion_path)).collect();
        let rules: Vec<_> = criteria.into_iter().map(|(id, path)| rule(id, path, &self.descriptions[id])).collect();

        let mut run = json!({
            "tool": {"driver": {"name": "agent-ops", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": problems.into_iter().map(result).collect::<Vec<_>>(),
        });
        if self.problems.len() > MAX_RESULTS {
            let left_out = self.problems.len() - MAX_RESULTS;
            let note = message(&format!("{left_out} more results are left out. `agent-ops assay check` lists all."));
            let notes = json!([{"level": "warning", "message": note}]);
            run["invocations"] = json!([{"executionSuccessful": true, "toolExecutionNotifications": notes}]);
        }
        json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})
    }
}

fn rule(id: &str, path: &str, description: &str) -> Value {
    let description = if description.trim().is_empty() { id } else { description };
    let help = format!("The criterion is in {path}. Mend the file if it failed, and run `agent-ops assay run --yes`.");
    json!({
        "id": id,
        "shortDescription": message(description.trim().lines().next().unwrap_or(id)),
        "fullDescription": message(description),
        "help": message(&help),
    })
}

fn result(problem: &PairProblem) -> Value {
    let PairProblem { note_path, criterion_id, reason, .. } = problem;
    let file = json!({"uri": utf8_percent_encode(note_path, ESCAPED_IN_URI).to_string()});
    let region = json!({"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1});
    json!({
        "ruleId": criterion_id,
        "level": if problem.is_failure() { "error" } else { "warning" },
        "message": message(&format!("{} ({reason})", problem.message)),
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
        // The alert is about the pair, and stays the same one whatever becomes of the first line.
        "partialFingerprints": {"primaryLocationLineHash": text::short_hash(format!("{note_path}\n{criterion_id}"), 32)},
    })
}

/// Braces would be placeholders, and brackets would make a link of what a model wrote.
fn message(plain: &str) -> Value {
    let mut text = String::new();
    let mut length = 0;
    for letter in plain.chars() {
        let escape = match letter {
            '{' | '}' => Some(letter),
            '[' | ']' | '\\' => Some('\\'),
            _ => None,
        };
        length += letter.len_utf16() + usize::from(escape.is_some());
        if length >= MAX_TEXT_LENGTH {
            text.push('…');
            break;
        }
        text.extend(escape.into_iter().chain([letter]));
    }
    json!({"text": text})
}
