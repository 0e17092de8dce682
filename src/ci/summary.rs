//! A verdict as Markdown. All text from the change goes in as code, where it makes no mention, link or markup.

use std::collections::BTreeSet;

use super::trailers::{TrailerFault, UnusedTrailer};
use super::{Verdict, base_config};
use crate::advice;
use crate::error::Error;
use crate::model::{Breach, Declaration, Trailer, VerifyStatus};
use crate::text::{self, markdown, secrets};
use crate::verify::VerifierResult;

pub(super) const CONFIG_EDITED: &str =
    "This change edits the config. It was judged by the base's, and its own will judge later changes.";

/// GitHub drops a summary of more than 1 MiB.
const MAX_SECTION_BYTES: usize = 150_000;
const MAX_SPAN_BYTES: usize = 1000;
const MAX_BLOCK_BYTES: usize = 16_000;
const MAX_NAMED_TESTS: usize = 30;

pub(crate) fn of_verdict(verdict: &Verdict, base_name: &str) -> String {
    let Verdict { verification, range, test_notes, unused_trailers, .. } = verdict;
    let mut page = format!(
        "## agent-ops: {}\n\nCommit `{:.12}`, with the config of {} (`{:.12}`) and the checks of the merge base (`{:.12}`).\n\n",
        verification.status.as_str(),
        range.head,
        code(base_name),
        range.base,
        range.merge_base
    );
    if range.is_empty() {
        page += "**The base already has this commit, so no change was judged.**\n\n";
    }
    if verdict.config_edited {
        page += &format!("**{CONFIG_EDITED}** Read the diff of `{}`.\n\n", base_config::path());
    }
    match &verification.reason {
        Some(reason) => page += &format!("{}\n", block("text", reason)),
        None if verification.results.is_empty() => page += "The changed paths need no verifier.\n\n",
        None => {}
    }
    page += &section("Verifiers", verification.results.iter().map(result));
    page += &undeclared_section(&undeclared(verdict));
    page += &section("Changed tests", test_notes.changed_tests.iter().map(changed_test));
    page += &section("Trailers that declare nothing", unused_trailers.iter().map(unused_trailer));
    page + &section("Notes", advice::other_test_notes(test_notes).iter().map(|note| format!("- {}\n", code(note))))
}

/// For a check that could not begin.
pub(crate) fn of_error(error: &Error) -> String {
    format!("## agent-ops: {}\n\n{}", error.code, block("text", &error.message))
}

/// Of all verifiers, each once.
pub(super) fn undeclared(verdict: &Verdict) -> BTreeSet<&Breach> {
    verdict.verification.results.iter().flat_map(|result| &result.undeclared).collect()
}

pub(super) fn trailer_for(breach: &Breach) -> Trailer {
    Trailer::about(&breach.tests, "WHY")
}

/// To follow the trailer's text.
pub(super) fn fault_of(UnusedTrailer { commit, fault, .. }: &UnusedTrailer) -> String {
    let fault = match fault {
        TrailerFault::Malformed => "is malformed. Write `Changed-Test: NAME -- REASON`.",
        TrailerFault::NamesNothing => "names no verifier, and no test or test file that this change edits or breaks.",
        TrailerFault::NamesSeveral { .. } => "names several tests. Give one in full.",
    };
    format!("in commit {commit:.12} {fault}")
}

/// Entries that do not fit are counted, and none is cut in two.
fn section(heading: &str, entries: impl Iterator<Item = String>) -> String {
    let mut body = String::new();
    let mut left_out = 0;
    for entry in entries {
        if body.len() + entry.len() <= MAX_SECTION_BYTES {
            body += &entry;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        body += &format!("- And {left_out} more, which `--json` lists.\n");
    }
    if body.is_empty() { body } else { format!("### {heading}\n\n{body}\n") }
}

fn result(VerifierResult { evidence, .. }: &VerifierResult) -> String {
    let mut entry = format!(
        "- **{}** {}{}: {}\n",
        evidence.status.as_str(),
        code(&evidence.verifier_id),
        advice::run_on(evidence),
        code(&evidence.summary)
    );
    if evidence.status == VerifyStatus::Pass {
        return entry;
    }
    entry.extend(
        evidence.failing_tests.iter().take(MAX_NAMED_TESTS).map(|name| format!("  - Failed: {}\n", code(name))),
    );
    if evidence.failing_tests.len() > MAX_NAMED_TESTS {
        entry += &format!("  - {} more tests failed.\n", evidence.failing_tests.len() - MAX_NAMED_TESTS);
    }
    entry + &block("text", &evidence.output)
}

fn undeclared_section(breaches: &BTreeSet<&Breach>) -> String {
    if breaches.is_empty() {
        return String::new();
    }
    let entries = breaches.iter().map(|&it| format!("- {}\n", code(&advice::breaches(std::slice::from_ref(it)))));
    let trailers: BTreeSet<_> = breaches.iter().map(|breach| format!("{}\n", trailer_for(breach))).collect();
    format!(
        "{}Mend the code, so that the base's tests pass. If the change is meant to alter what they expect, say why in the \
         message of any of its commits:\n\n{}\n",
        section("Changed tests that are not declared", entries),
        block("text", &trailers.into_iter().collect::<String>())
    )
}

fn changed_test(Declaration { tests, reason, diff, .. }: &Declaration) -> String {
    format!("- {}: {}\n{}", code(&tests.to_string()), code(reason), block("diff", diff))
}

fn unused_trailer(unused: &UnusedTrailer) -> String {
    let mut entry = format!("- {} {}\n", code(&unused.text), fault_of(unused));
    if let TrailerFault::NamesSeveral { candidates } = &unused.fault {
        entry
            .extend(candidates.iter().take(MAX_NAMED_TESTS).map(|tests| format!("  - {}\n", code(&tests.to_string()))));
    }
    entry
}

fn code(words: &str) -> String {
    let line = secrets::redact(words).split_whitespace().collect::<Vec<_>>().join(" ");
    markdown::code_span(&text::printable(&text::clip(&line, MAX_SPAN_BYTES)))
}

/// Nothing, for no text.
fn block(language: &str, lines: &str) -> String {
    if lines.trim().is_empty() {
        return String::new();
    }
    markdown::code_block(language, &text::printable(&text::clip(&secrets::redact(lines), MAX_BLOCK_BYTES)))
}
