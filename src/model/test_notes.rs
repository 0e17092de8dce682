//! What a change does to the project's tests, and what its author says of that.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Fingerprint, VerifierId};

/// What stands between the parts of a test's name, as runners print it.
const NAME_SEPARATORS: [&str; 3] = ["::", " > ", "."];

/// Some of the base's tests: those that a failure or a declaration is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum TestGroup {
    /// One test, with all its cases. The file is absent if it could not be found.
    Test {
        name: String,
        file: Option<String>,
    },
    File {
        name: String,
    },
    /// All that a verifier runs.
    Verifier {
        name: VerifierId,
    },
}

impl TestGroup {
    /// Whether every test of `other` is one of these. `other` was found by running `verifier`.
    pub(crate) fn includes(&self, other: &Self, verifier: &VerifierId) -> bool {
        match (self, other) {
            (Self::Verifier { name }, _) => name == verifier,
            (Self::File { name }, Self::File { name: file } | Self::Test { file: Some(file), .. }) => name == file,
            (Self::Test { name, file }, Self::Test { name: other_name, file: other_file }) => {
                file == other_file && is_same_test(name, other_name)
            }
            (Self::File { .. } | Self::Test { .. }, _) => false,
        }
    }
}

/// Either name may leave out the file, module or suite with which the other begins.
pub(crate) fn is_same_test(one: &str, other: &str) -> bool {
    one == other || is_short_for(one, other) || is_short_for(other, one)
}

fn is_short_for(short: &str, long: &str) -> bool {
    long.strip_suffix(short).is_some_and(|start| NAME_SEPARATORS.iter().any(|separator| start.ends_with(separator)))
}

impl fmt::Display for TestGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Test { name, file: Some(file) } if !name.starts_with(file) => write!(f, "{name} in {file}"),
            Self::Test { name, .. } | Self::File { name } => f.write_str(name),
            Self::Verifier { name } => write!(f, "the checks of `{name}`"),
        }
    }
}

/// One way in which the new code does not satisfy the base's checks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Breach {
    #[serde(flatten)]
    pub tests: TestGroup,
    pub cause: BreachCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum BreachCause {
    Fails,
    /// It does not compile or load, or the run ended before it.
    DoesNotRun,
    /// Fewer tests ran than on the base.
    FewerTests,
}

/// An author's word that a change is meant to alter what some tests expect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Declaration {
    #[serde(flatten)]
    pub tests: TestGroup,
    pub reason: String,
    /// What the change does to their checks, redacted and bounded.
    pub diff: String,
    /// Of the whole diff. The declaration holds for as long as this stays the same.
    pub digest: String,
    /// The content for which it was made.
    pub content: Fingerprint,
    /// For a verifier: how many of the base's tests still ran then, if that was fewer than on the base.
    pub tests_left: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WeakeningKind {
    DeletedTest,
    NewSkip,
    FewerTests,
    EditedTestScript,
}

/// A way in which later changes will be checked less. It hides no failure today.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Weakening {
    pub kind: WeakeningKind,
    /// A file, or for a count, a verifier.
    pub subject: String,
    pub detail: String,
}

impl fmt::Display for Weakening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.detail)
    }
}

/// All that a person must hear about the tests of one change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TestNotes {
    pub changed_tests: Vec<Declaration>,
    pub weakened: Vec<Weakening>,
    /// The verifiers that failed and then passed on the same content.
    pub flaky: Vec<VerifierId>,
}

impl TestNotes {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The notes of several tasks, each said once.
    pub(crate) fn merged<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut merged = Self::default();
        for notes in all {
            add_new(&mut merged.changed_tests, &notes.changed_tests);
            add_new(&mut merged.weakened, &notes.weakened);
            add_new(&mut merged.flaky, &notes.flaky);
        }
        merged
    }
}

fn add_new<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
