//! The lesser findings in the result files of current evidence.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::baselines::Versions;
use super::{Base, Document};
use crate::error::Result;
use crate::store::Store;
use crate::store::assay::{Baseline, Outcome};

#[derive(Serialize)]
pub(crate) struct Warned {
    pub note_path: String,
    pub warn_count: usize,
    pub warns: Vec<Warning>,
}

#[derive(Serialize)]
pub(crate) struct Warning {
    pub criterion_path: String,
    review_pair_id: Option<i64>,
    review_job_id: Option<i64>,
    result_path: String,
    review_text: String,
    pub text: String,
}

/// The notes with most findings first, and the criteria that have changed or gone since their reviews.
pub(crate) fn list(base: &Base, store: &Store, notes: &[String]) -> Result<(Vec<Warned>, BTreeSet<String>)> {
    let (mut versions, mut stale, mut newest) = (Versions::of(base), BTreeSet::new(), BTreeMap::new());
    let typed: Vec<_> = notes.iter().filter_map(|note| base.relative(note).ok()).collect();
    let wanted = |baseline: &Baseline| {
        baseline.outcome.is_some()
            && (notes.is_empty() || notes.iter().chain(&typed).any(|note| *note == baseline.key.note_path))
    };
    for baseline in store.assay_baselines()?.into_iter().filter(wanted) {
        if !versions.is(&baseline.key.criterion_path, &baseline.criterion_hash) {
            stale.insert(baseline.key.criterion_path);
            continue;
        }
        let Some(result) = result_file(base, &baseline) else { continue };
        let found = findings(result.body(), "warn", baseline.outcome == Some(Outcome::Warn));
        if found.is_empty() {
            continue;
        }
        let job = baseline.pair_id.map(|pair| store.job_of_pair(pair)).transpose()?.flatten();
        let warning = |text| Warning {
            criterion_path: baseline.key.criterion_path.clone(),
            review_pair_id: baseline.pair_id,
            review_job_id: job.map(|(id, _)| id),
            result_path: base.shown(&result.path),
            review_text: result.text.clone(),
            text,
        };
        let age = (job.and_then(|(_, completed)| completed).unwrap_or(baseline.accepted_at), baseline.pair_id);
        let key = (baseline.key.note_path.clone(), baseline.key.criterion_path.clone());
        if newest.get(&key).is_none_or(|(known, _)| *known < age) {
            newest.insert(key, (age, found.into_iter().map(warning).collect::<Vec<_>>()));
        }
    }
    let mut by_note = BTreeMap::<String, Vec<Warning>>::new();
    for ((note, _), (_, warns)) in newest {
        by_note.entry(note).or_default().extend(warns);
    }
    let mut all: Vec<_> =
        by_note.into_iter().map(|(note_path, warns)| Warned { note_path, warn_count: warns.len(), warns }).collect();
    all.sort_by_key(|note| std::cmp::Reverse(note.warn_count));
    Ok((all, stale))
}

pub(super) fn result_file(base: &Base, baseline: &Baseline) -> Option<Document> {
    Document::read(&base.main, baseline.result_path.as_ref()?).ok()
}

/// The lines under a `###` heading, up to the next heading of that rank or above.
fn section<'b>(body: &'b str, heading: &str) -> Vec<&'b str> {
    let rest = body.lines().skip_while(|line| {
        !line.trim().strip_prefix("###").is_some_and(|name| name.trim().eq_ignore_ascii_case(heading))
    });
    rest.skip(1).take_while(|line| !line.starts_with("### ") && !line.starts_with("## ")).collect()
}

/// The bullets of one severity. If there are none but `must_say`, the summary, the findings or the body stands in.
pub(super) fn findings(body: &str, severity: &str, must_say: bool) -> Vec<String> {
    let (lines, mut bullets) = (section(body, "Findings"), Vec::<(bool, String)>::new());
    for line in &lines {
        let bullet = line
            .trim_start()
            .strip_prefix('-')
            .and_then(|rest| rest.split_once(':'))
            .map(|(word, text)| (word.trim().to_lowercase(), text));
        match (
            bullet.filter(|(word, _)| ["pass", "info", "warn", "fail", "error"].contains(&&**word)),
            bullets.last_mut(),
        ) {
            (Some((word, text)), _) => bullets.push((word == severity, text.to_owned())),
            (None, Some((_, text))) => text.extend(["\n", line]),
            (None, None) => {}
        }
    }
    let found: Vec<_> = bullets
        .iter()
        .filter(|(wanted, text)| *wanted && !text.trim().is_empty())
        .map(|(_, text)| text.trim().to_owned())
        .collect();
    if !found.is_empty() || !must_say {
        return found;
    }
    let without_marker = body.trim_end().rsplit_once('\n').map_or(body, |(before, _)| before);
    let stand_ins = [section(body, "Summary").join("\n"), lines.join("\n"), without_marker.to_owned()];
    stand_ins.iter().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).take(1).collect()
}
