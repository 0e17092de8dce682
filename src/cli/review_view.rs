//! Renders reviewers' reports for the terminal.

use super::terminal;
use crate::model::{Review, ReviewSession};
use crate::review::{ReviewFinding, ReviewReport, ReviewVerdict};
use crate::text::json;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// Blocking findings in full, and a line for each of the others.
    Objections,
    Everything,
}

/// A heading with the first few of many paths.
pub(super) fn some(heading: &str, paths: &[String]) -> String {
    const SHOWN: usize = 10;
    let more = (paths.len() > SHOWN).then(|| format!("and {} more", paths.len() - SHOWN));
    terminal::section(heading, &paths.iter().take(SHOWN).cloned().chain(more).collect::<Vec<_>>())
}

pub(super) fn sessions(review: &Review, reports: &[Option<ReviewReport>], detail: Detail) -> String {
    let each = review.sessions.iter().zip(reports).map(|(session, report)| match report {
        Some(report) => one(session, report, detail),
        None => {
            format!("{}: its report {} is missing or damaged, so it attests nothing.\n", session.target, session.report)
        }
    });
    each.collect::<String>() + &some("Not inspected, being binary or in another repository:", &review.not_inspected)
}

/// A model's lines must not pass for ours.
fn indented(text: &str) -> String {
    text.trim().replace('\n', "\n      ")
}

fn one(ReviewSession { target, usage, .. }: &ReviewSession, report: &ReviewReport, detail: Detail) -> String {
    let mut text = format!(
        "{target} ({} tokens in, {} out): {}\n",
        usage.input_tokens,
        usage.output_tokens,
        indented(&report.summary)
    );
    for result in
        report.results.iter().filter(|result| detail == Detail::Everything || result.status == ReviewVerdict::Fail)
    {
        let status = if result.status == ReviewVerdict::Pass { "passed" } else { "failed" };
        text += &format!("  {} {status}: {}\n", indented(&result.criterion_id), indented(&result.summary));
    }
    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by_key(|finding| (!finding.blocking, finding.severity));
    for finding @ ReviewFinding { severity, blocking, details, recommendation, .. } in findings {
        let weight = format!("{}{}", json::word(severity), if *blocking { ", blocking" } else { "" });
        text += &format!("  {} [{weight}]\n", indented(&finding.headline()));
        if *blocking || detail == Detail::Everything {
            text += &format!("      {}\n      To mend: {}\n", indented(details), indented(recommendation));
        }
    }
    let risks = report.residual_risks.iter().filter(|_| detail == Detail::Everything);
    risks.fold(text, |text, risk| text + &format!("  Risk: {}\n", indented(risk)))
}
