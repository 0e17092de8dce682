//! The file that holds one pair's review: writing it, and reading its findings back.

use serde_json::Value;

use super::document::Document;
use super::job_json::timestamp;
use super::{KnowledgeBase, paths};
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::model::{AssayJob, AssayPair, PairBaseline, PairOutcome};
use crate::text::secrets;

/// The words with which a finding's bullet may start.
const SEVERITIES: [&str; 5] = ["pass", "info", "warn", "fail", "error"];

/// Returns its path, relative to the main checkout.
pub(super) fn write(kb: &KnowledgeBase, job: &AssayJob, pair: &AssayPair, review: &str) -> Result<String> {
    let path = paths::result_of(job, pair);
    let text = frontmatter(job, pair) + &secrets::redact(review);
    fs::write(&kb.main.join(&path), text.as_bytes(), Mode::Shared)?;
    Ok(path)
}

fn frontmatter(job: &AssayJob, pair: &AssayPair) -> String {
    let fields = [
        ("note_path", Some(pair.note_path.as_str())),
        ("criterion_path", Some(&pair.criterion_path)),
        ("model_partition", Some(&job.partition)),
        ("runner", job.provenance.runner.as_deref()),
        ("runner_model", job.provenance.model.as_deref()),
        ("runner_effort", job.provenance.effort.as_deref()),
        ("result_kind", Some(pair.kind.as_str())),
        ("outcome", pair.outcome.map(PairOutcome::as_str)),
    ];
    let mut text = format!("---\nreview_job_id: {}\nreview_pair_id: {}\n", job.id, pair.id);
    for (name, value) in fields {
        text += &format!("{name}: {}\n", value.map_or("null".into(), yaml_scalar));
    }
    text + &format!("completed_at: '{}'\n---\n", timestamp(job.completed_at.unwrap_or_default()))
}

/// Bare where no YAML reader could take it for anything but this string. A JSON string is YAML too.
fn yaml_scalar(text: &str) -> String {
    let is_keyword = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"].contains(&&*text.to_lowercase());
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain && !is_keyword { text.to_owned() } else { Value::from(text).to_string() }
}

/// The review behind a baseline, if its file is here.
pub(super) fn read(kb: &KnowledgeBase, baseline: &PairBaseline) -> Option<Document> {
    Document::read(&kb.main, baseline.result_path.as_ref()?).ok()
}

/// A review's findings of one severity. If that is its `outcome` and no bullet says why, its prose stands in.
pub(super) fn findings(review: &Document, severity: PairOutcome, outcome: Option<PairOutcome>) -> Vec<String> {
    let found: Vec<_> = bullets(review.body())
        .iter()
        .filter(|bullet| bullet.severity == severity.as_str())
        .filter_map(|bullet| unless_blank(&bullet.text))
        .collect();
    if found.is_empty() && outcome == Some(severity) { gist(review.body()).into_iter().collect() } else { found }
}

/// As in `- warn: TEXT`, with the lines that follow it.
struct FindingBullet {
    severity: String,
    text: String,
}

impl FindingBullet {
    fn starting_at(line: &str) -> Option<Self> {
        let (word, text) = line.trim_start().strip_prefix('-')?.split_once(':')?;
        let severity = word.trim().to_lowercase();
        SEVERITIES.contains(&severity.as_str()).then(|| Self { severity, text: text.to_owned() })
    }
}

fn bullets(body: &str) -> Vec<FindingBullet> {
    let mut bullets = Vec::new();
    for line in section(body, "Findings") {
        if let Some(bullet) = FindingBullet::starting_at(line) {
            bullets.push(bullet);
        } else if let Some(last) = bullets.last_mut() {
            last.text.extend(["\n", line]);
        }
    }
    bullets
}

/// The summary, or else the findings as they are, or else all but the marker.
fn gist(body: &str) -> Option<String> {
    let without_marker = body.trim_end().rsplit_once('\n').map_or(body, |(before, _)| before);
    unless_blank(&section(body, "Summary").join("\n"))
        .or_else(|| unless_blank(&section(body, "Findings").join("\n")))
        .or_else(|| unless_blank(without_marker))
}

/// The lines under a `###` heading, up to the next heading of that rank or above.
fn section<'b>(body: &'b str, heading: &str) -> Vec<&'b str> {
    let rest = body.lines().skip_while(|line| !is_heading(line, heading)).skip(1);
    rest.take_while(|line| !line.starts_with("### ") && !line.starts_with("## ")).collect()
}

fn is_heading(line: &str, heading: &str) -> bool {
    line.trim().strip_prefix("###").is_some_and(|name| name.trim().eq_ignore_ascii_case(heading))
}

fn unless_blank(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| text.to_owned())
}
