//! The words for breaches of the base's checks, and for what a person must hear about a change's tests.

use std::collections::BTreeSet;

use crate::model::{Breach, BreachCause, Declaration, TaskId, TestGroup, TestNotes};
use crate::text::{self, secrets};

const MAX_NAMED: usize = 10;
/// With more failing tests than this in one file, the command names the file.
const MAX_TESTS_OF_A_FILE: usize = 8;
/// For a screen. `task export` has all of a diff that is kept.
const MAX_DIFF_LINES: usize = 14;

/// A clause for each, to follow a colon.
pub(crate) fn breaches(all: &[Breach]) -> String {
    let mut clauses: Vec<_> = all.iter().take(MAX_NAMED).map(breach).collect();
    if all.len() > MAX_NAMED {
        clauses.push(format!("and {} more", all.len() - MAX_NAMED));
    }
    clauses.join("; ")
}

fn breach(Breach { tests, cause }: &Breach) -> String {
    match (tests, cause) {
        (_, BreachCause::FewerTests) => "fewer tests run than on the base".into(),
        (TestGroup::Verifier { .. }, BreachCause::Fails) => "the run fails, and names no test".into(),
        (TestGroup::Verifier { .. }, BreachCause::DoesNotRun) => "the run does not end".into(),
        (_, BreachCause::Fails) => secrets::excerpt(&format!("{tests} fails"), 300),
        (_, BreachCause::DoesNotRun) => format!("{tests} does not run"),
    }
}

/// The command that declares these, and nothing that it need not. Without a task, it means the caller's.
pub(super) fn declare(task: Option<&TaskId>, breaches: &[Breach]) -> String {
    let groups: BTreeSet<_> = breaches.iter().map(|breach| widened(&breach.tests, breaches)).collect();
    let mut command = "agent-ops task declare".to_owned();
    command.extend(task.map(|task| format!(" --task {task}")));
    for group in &groups {
        command += &match group {
            TestGroup::Verifier { name } => format!(" --verifier {name}"),
            TestGroup::Test { name, .. } if is_alone_in_its_name(name, &groups) => {
                format!(" --test {}", text::quote(name))
            }
            TestGroup::Test { .. } | TestGroup::File { .. } => format!(" --test {}", text::quote(&group.to_string())),
        };
    }
    command + " --reason \"WHY\""
}

/// The whole file, where another verifier needs that anyway or the names would be many.
fn widened(tests: &TestGroup, all: &[Breach]) -> TestGroup {
    let TestGroup::Test { file: Some(name), .. } = tests else { return tests.clone() };
    let file = TestGroup::File { name: name.clone() };
    let in_file =
        all.iter().filter(|other| matches!(&other.tests, TestGroup::Test { file: Some(it), .. } if it == name));
    if in_file.count() > MAX_TESTS_OF_A_FILE || all.iter().any(|other| other.tests == file) {
        file
    } else {
        tests.clone()
    }
}

fn is_alone_in_its_name(name: &str, groups: &BTreeSet<TestGroup>) -> bool {
    let is_namesake =
        |group: &&TestGroup| matches!(group, TestGroup::Test { name: it, .. } if crate::model::is_same_test(it, name));
    groups.iter().filter(is_namesake).count() == 1
}

/// What an agent is told to do about them.
pub(crate) fn mend_or_declare(task: Option<&TaskId>, breaches: &[Breach]) -> String {
    format!(
        "Mend the code first, so that the base's tests pass. Only if the task is meant to change what they expect, say so, \
         and the user will see it: `{}`.",
        declare(task, breaches)
    )
}

/// "proven", or "proven, with 2 changed tests".
pub(crate) fn proven(notes: &TestNotes) -> String {
    match notes.changed_tests.len() {
        0 => "proven".into(),
        1 => "proven, with 1 changed test".into(),
        count => format!("proven, with {count} changed tests"),
    }
}

/// A line for each note, and below a changed test the start of its diff.
pub(crate) fn test_notes(notes: &TestNotes) -> Vec<String> {
    let changed = notes.changed_tests.iter().flat_map(changed_test);
    changed.chain(other_test_notes(notes)).collect()
}

/// As [`test_notes`], without the changed tests.
pub(crate) fn other_test_notes(notes: &TestNotes) -> Vec<String> {
    let mut lines: Vec<_> =
        notes.weakened.iter().take(MAX_NAMED).map(|found| format!("Weakened check in {found}.")).collect();
    if notes.weakened.len() > MAX_NAMED {
        lines.push(format!("{} more checks are weakened.", notes.weakened.len() - MAX_NAMED));
    }
    let flaky = notes.flaky.iter().map(|id| format!("`{id}` is flaky: it failed and then passed on the same content."));
    lines.extend(flaky);
    lines
}

/// For work that is accepted. It is empty if there is nothing to tell.
pub(crate) fn tests_of_proven_work(notes: &TestNotes) -> String {
    let heading = (!notes.changed_tests.is_empty()).then(|| format!("The work is {}.", proven(notes)));
    heading.into_iter().chain(test_notes(notes)).collect::<Vec<_>>().join("\n")
}

fn changed_test(Declaration { tests, reason, diff, .. }: &Declaration) -> Vec<String> {
    let mut lines = vec![format!("Changed test {tests}: {}", text::clip(&reason.replace('\n', " "), 500))];
    lines.extend(diff.lines().take(MAX_DIFF_LINES).map(|line| format!("    {}", text::clip(line, 200))));
    if diff.lines().count() > MAX_DIFF_LINES {
        lines.push("    … `agent-ops task export` has more.".into());
    }
    lines
}
