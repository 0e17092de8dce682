//! One changed file that is a check, or holds some.

use std::path::{Path, PathBuf};

use super::names::{has_word, is_source, module_name, stem_of};
use super::outline;
use super::sections::Splice;
use crate::snapshot::{FileVersion, FileVersions, Replacement};

pub(in crate::verify) struct ChangedCheck {
    pub path: PathBuf,
    pub role: CheckRole,
    /// The checks in it, as text. A version that is absent is empty, and one that is no text is named by its hash.
    pub old: String,
    pub new: String,
    /// The base has no check here.
    pub is_added: bool,
    /// What to put at its path for the run with the base's checks. `None` if the tests were inside a file that is gone.
    pub restored: Option<Replacement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::verify) enum CheckRole {
    Tests,
    /// A helper, a fixture or a snapshot, which matters only to the tests that use it.
    Support,
    /// It starts or sets up the runner, and so matters to every test.
    Setting,
}

impl CheckRole {
    pub(super) fn of(old: &str, new: &str, without_tests: Self) -> Self {
        let holds_tests = [old, new].iter().any(|text| !outline::tests_in(text).is_empty());
        if holds_tests { Self::Tests } else { without_tests }
    }
}

impl ChangedCheck {
    pub(in crate::verify) fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// Whether a test's text names this file, or the file is named after the test's own.
    pub(in crate::verify) fn serves(&self, test_file: &Path, text: &str) -> bool {
        let name = module_name(&self.path);
        has_word(text, &name) || name == stem_of(test_file)
    }

    /// Whether every line of the base's is still there.
    pub(in crate::verify) fn only_gains(&self) -> bool {
        let mut new_lines = self.new.lines();
        self.old.lines().all(|old_line| new_lines.any(|line| line == old_line))
    }

    pub(super) fn whole(file: &FileVersions, role: CheckRole) -> Self {
        let restored = file.old.as_ref().map_or(Replacement::Absent, |old| Replacement::Entry(old.entry.clone()));
        Self {
            path: file.path.clone(),
            role,
            old: shown(file.old.as_ref()),
            new: shown(file.new.as_ref()),
            is_added: file.old.is_none(),
            restored: Some(restored),
        }
    }

    /// `None` if the checks in the file are as they were.
    pub(super) fn part(file: &FileVersions, splice: Splice) -> Option<Self> {
        if !splice.differs() {
            return None;
        }
        let holds_tests = is_source(&file.path)
            && ![".config.", ".babelrc"].iter().any(|sign| file.path.to_string_lossy().contains(sign));
        let restored = match (&file.new, &file.old) {
            (None, _) if holds_tests => None,
            (_, None) if splice.restored.is_empty() && !holds_tests => Some(Replacement::Absent),
            (new, old) => {
                let mode = new.as_ref().or(old.as_ref())?.entry.mode.clone();
                Some(Replacement::Text { text: splice.restored, mode })
            }
        };
        Some(Self {
            path: file.path.clone(),
            role: if holds_tests { CheckRole::Tests } else { CheckRole::Setting },
            is_added: splice.old_checks.is_empty(),
            old: splice.old_checks,
            new: splice.new_checks,
            restored,
        })
    }
}

fn shown(version: Option<&FileVersion>) -> String {
    let Some(FileVersion { entry, text }) = version else { return String::new() };
    text.clone().unwrap_or_else(|| format!("(not shown: {:.12})\n", entry.id))
}
