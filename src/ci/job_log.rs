//! What goes to a job's log, where GitHub's runner takes some lines for commands.

use super::{Verdict, base_config, summary};
use crate::advice;
use crate::model::{TestGroup, WeakeningKind};
use crate::text::{self, secrets};

/// GitHub shows no more for one job.
const MAX_ANNOTATIONS: usize = 50;
const MAX_MESSAGE_BYTES: usize = 2000;

/// The text without secrets, and with no line that the runner would obey.
pub(crate) fn inert(words: &str) -> String {
    let words = without_old_commands(&text::printable(&secrets::redact(words)));
    words.split_inclusive('\n').flat_map(|line| [if may_be_command(line) { "| " } else { "" }, line]).collect()
}

/// The runner finds the older form, `##[name]`, anywhere in a line.
pub(crate) fn without_old_commands(words: &str) -> String {
    words.replace("##[", "## [")
}

/// Spaces and invisible characters do not hide the `::` that starts one.
fn may_be_command(line: &str) -> bool {
    line.chars().filter(char::is_ascii_graphic).take(2).eq([':', ':'])
}

/// The workflow commands that mark files in a pull request, a line each, the gravest first.
pub(crate) fn annotations(verdict: &Verdict) -> String {
    let mut lines = Vec::new();
    for breach in summary::undeclared(verdict) {
        let failure = advice::breaches(std::slice::from_ref(breach));
        let message = format!(
            "With the base's checks, {failure}. If that is meant, add to a commit message: {}",
            summary::trailer_for(breach)
        );
        lines.push(annotation("error", "Changed test, not declared", file_of(&breach.tests), &message));
    }
    if verdict.config_edited {
        lines.push(annotation("warning", "Config edited", Some(&base_config::path()), summary::CONFIG_EDITED));
    }
    for declaration in &verdict.test_notes.changed_tests {
        let message = format!("{}: {}", declaration.tests, declaration.reason);
        lines.push(annotation("warning", "Changed test", file_of(&declaration.tests), &message));
    }
    for unused in &verdict.unused_trailers {
        let message = format!("{} {}", unused.text, summary::fault_of(unused));
        lines.push(annotation("warning", "Trailer not used", None, &message));
    }
    for weakening in &verdict.test_notes.weakened {
        let file = (weakening.kind != WeakeningKind::FewerTests).then_some(weakening.subject.as_str());
        lines.push(annotation("warning", "Weakened check", file, &weakening.to_string()));
    }
    lines.truncate(MAX_ANNOTATIONS);
    lines.concat()
}

fn file_of(tests: &TestGroup) -> Option<&str> {
    match tests {
        TestGroup::Test { file, .. } => file.as_deref(),
        TestGroup::File { name } => Some(name),
        TestGroup::Verifier { .. } => None,
    }
}

fn annotation(level: &str, title: &str, file: Option<&str>, message: &str) -> String {
    let file = file.map(|file| format!("file={},", property(file))).unwrap_or_default();
    format!("::{level} {file}title={}::{}\n", property(title), data(message))
}

fn data(words: &str) -> String {
    let words = without_old_commands(&text::clip(&secrets::redact(words), MAX_MESSAGE_BYTES));
    words.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(words: &str) -> String {
    data(words).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_is_left_that_the_runner_would_obey() {
        let output = "::error::a\n \u{200b}::add-mask::b\nc\r::d\ne ##[error]f\ng::h";
        assert_eq!(inert(output), "| ::error::a\n|  \u{200b}::add-mask::b\nc\\r::d\ne ## [error]f\ng::h");
    }

    #[test]
    fn text_cannot_end_a_property_or_an_annotation() {
        let line = annotation("error", "T", Some("a,b::c\n"), "100%0A\r\n::stop-commands::x");
        assert_eq!(line, "::error file=a%2Cb%3A%3Ac%0A,title=T::100%250A%0D%0A::stop-commands::x\n");
    }
}
