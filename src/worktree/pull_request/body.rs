//! The title and the body of a pull request.
//!
//! Our part lies between two marker lines, and the rest is the team's. All text from an agent or a program goes in as
//! code, where GitHub makes no mention, link, image or closing keyword of it, and where it can never be a marker line.

use std::path::Path;

use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, Declaration, Review, Task, TaskRecord, TestNotes, VerifyStatus};
use crate::text::{self, secrets};
use crate::worktree::landing::proposal::{Proposal, VerifierRun};
use crate::{advice, env};

const BEGIN: &str = "<!-- agent-ops:begin -->";
const END: &str = "<!-- agent-ops:end -->";
/// GitHub takes 65,536 characters in all.
const MAX_SECTION_BYTES: usize = 9000;
const MAX_TITLE_BYTES: usize = 240;
const MAX_SPAN_BYTES: usize = 1000;
const TEMPLATE_FOLDERS: [&str; 3] = [".github/", "./", "docs/"];
const TEMPLATE_NAMES: [&str; 3] = ["pull_request_template.md", "pull_request_template.txt", "pull_request_template"];

/// A title cannot hold code, so a word joiner keeps each `@` from starting a mention.
pub(super) fn title(task: &Task) -> String {
    text::clip(&public_line(&task.title), MAX_TITLE_BYTES).replace('@', "@\u{2060}")
}

/// The repository's template as the target has it, or nothing.
pub(super) fn template(git: &Git, tip: &CommitId) -> Result<String> {
    for folder in TEMPLATE_FOLDERS {
        for file in git.paths(&["ls-tree", "-z", "--name-only", tip, "--", folder])? {
            if is_template(&file) && git.entry(tip, &file)?.is_some() {
                let bytes = git.bytes(&["cat-file", "blob", &format!("{tip}:{}", file.display())])?;
                return Ok(text::without_bom(&String::from_utf8_lossy(&bytes)).to_owned());
            }
        }
    }
    Ok(String::new())
}

fn is_template(file: &Path) -> bool {
    file.file_name().is_some_and(|name| TEMPLATE_NAMES.iter().any(|known| name.eq_ignore_ascii_case(known)))
}

/// `body` with `ours` in place of our earlier part, or else at its end.
pub(super) fn with_our_part(body: &str, ours: &str) -> String {
    let mut begin = None;
    let mut span = None;
    let mut at = 0;
    for line in body.split_inclusive('\n') {
        match line.trim_end() {
            BEGIN => begin = Some(at),
            END => span = begin.take().map(|start| start..at + END.len()).or(span),
            _ => {}
        }
        at += line.len();
    }
    match span {
        Some(span) => format!("{}{ours}{}", &body[..span.start], &body[span.end..]),
        None if body.trim().is_empty() => format!("{ours}\n"),
        None => format!("{}\n\n{ours}\n", body.trim_end()),
    }
}

pub(super) fn our_part(proposal: &Proposal) -> String {
    let Proposal { commit, tasks, evidence, reviews, test_notes, waivers, .. } = proposal;
    let sections = [
        section("Criteria", tasks.iter().map(criteria).collect()),
        section("Waived, not proven", waivers.iter().map(|reason| format!("- {}", code(reason))).collect()),
        section(&format!("Run on {commit}"), or_else(evidence.iter().map(run).collect(), "No verifier has run.")),
        section("Reviews", or_else(reviews.iter().map(review).collect(), "No model has reviewed it.")),
        section("Changed tests", changed_tests(test_notes)),
    ];
    let origin = "_agent-ops wrote this part from what ran on the author's machine, and rewrites it with each push._";
    format!("{BEGIN}\n{}{origin}\n{END}", sections.concat())
}

/// Entries that do not fit are counted, and none is cut in two.
fn section(heading: &str, mut entries: Vec<String>) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let count = entries.len();
    let mut size = 0;
    entries.retain(|entry| {
        size += entry.len();
        size <= MAX_SECTION_BYTES
    });
    if entries.len() < count {
        entries.push(format!("- And {} more.", count - entries.len()));
    }
    format!("### {heading}\n\n{}\n\n", entries.join("\n"))
}

fn or_else(entries: Vec<String>, none: &str) -> Vec<String> {
    if entries.is_empty() { vec![none.to_owned()] } else { entries }
}

fn criteria(TaskRecord { task, .. }: &TaskRecord) -> String {
    let lines = task.criteria.iter().map(|criterion| format!("\n  - {}", code(&criterion.description)));
    format!("- {}{}", code(&task.title), lines.collect::<String>())
}

fn run(VerifierRun { command, evidence }: &VerifierRun) -> String {
    let result = match evidence.status {
        VerifyStatus::Pass if evidence.on_base => "failed, as it must",
        VerifyStatus::Pass => "passed",
        VerifyStatus::Fail if evidence.on_base => "did not fail",
        VerifyStatus::Fail => "failed",
        VerifyStatus::Unknown => "had no result",
    };
    format!("- {}{} {result}: {}", code(command), advice::run_on(evidence), code(&evidence.summary))
}

fn review(review: &Review) -> String {
    format!("- {}", code(&advice::passed_review(review)))
}

fn changed_tests(notes: &TestNotes) -> Vec<String> {
    let changed = notes.changed_tests.iter().map(changed_test);
    changed.chain(advice::other_test_notes(notes).iter().map(|note| format!("- {}", code(note)))).collect()
}

fn changed_test(Declaration { tests, reason, .. }: &Declaration) -> String {
    format!("- {}: {}", code(&tests.to_string()), code(reason))
}

/// A span of code that nothing in `words` can end.
fn code(words: &str) -> String {
    text::markdown::code_span(&text::clip(&public_line(words), MAX_SPAN_BYTES))
}

/// Without secrets, and without the path of the author's home.
fn public_line(words: &str) -> String {
    let mut line = secrets::redact(words).into_owned();
    if let Some(home) = env::home().ok().filter(|home| home.parent().is_some()) {
        line = line.replace(&format!("{}/", home.display()), "~/");
    }
    text::printable(&text::one_line(&line)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_span() {
        assert_eq!(code("ping @all"), "`ping @all`");
        assert_eq!(code(&format!("a`` @b\r\n\n{END}\n`")), format!("``` a`` @b {END} ` ```"));
    }

    #[test]
    fn only_our_part_is_replaced() {
        let ours = format!("{BEGIN}\nnew\n{END}");
        let edited = format!("Theirs \r\n{BEGIN}\r\n- `{END}`\r\n{END}\r\nBelow");
        assert_eq!(with_our_part(&edited, &ours), format!("Theirs \r\n{ours}\r\nBelow"));

        // With the end marker deleted, nothing tells where their text begins.
        let damaged = format!("{BEGIN}\nold\nTheirs");
        let mended = with_our_part(&damaged, &ours);
        assert_eq!(mended, format!("{damaged}\n\n{ours}\n"));
        assert_eq!(with_our_part(&mended, &ours), mended);
    }
}
