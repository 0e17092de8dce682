//! Finds a test's file, and the part of a change that is about some tests.

use std::path::{Path, PathBuf};

use similar::{ChangeTag, TextDiff};

use super::checks::{ChangedCheck, ChangedChecks, CheckRole, is_test_path, outline};
use super::subject::Subject;
use crate::config::Verifier;
use crate::error::Result;
use crate::fs::path;
use crate::git::Git;
use crate::model::TestGroup;
use crate::text::{self, secrets};

const MAX_DIFF_BYTES: usize = 8 * 1024;
/// Past this, a diff is still right, and may be longer than it need be.
const MAX_DIFF_LINES: usize = 20_000;

/// Both versions of some text in one file.
#[derive(PartialEq)]
pub(super) struct CheckPart {
    pub path: PathBuf,
    old: String,
    new: String,
}

impl CheckPart {
    fn whole(check: &ChangedCheck) -> Self {
        Self { path: check.path.clone(), old: check.old.clone(), new: check.new.clone() }
    }

    fn around_tests(check: &ChangedCheck) -> Self {
        Self {
            path: check.path.clone(),
            old: outline::around_tests(&check.old),
            new: outline::around_tests(&check.new),
        }
    }

    /// They change with any new test in the file.
    fn without_imports(self) -> Self {
        let is_import = |line: &str| {
            ["import ", "from ", "use "].iter().any(|word| line.trim_start().starts_with(word))
                || line.contains("require(")
        };
        let [old, new] =
            [&self.old, &self.new].map(|text| text.split_inclusive('\n').filter(|line| !is_import(line)).collect());
        Self { path: self.path, old, new }
    }

    /// `None` if the base's version has no test by that name.
    fn test(check: &ChangedCheck, name: &str) -> Option<Self> {
        let text_of = |version| outline::tests_named(version, name).iter().map(|test| test.text).collect::<String>();
        let part = Self { path: check.path.clone(), old: text_of(&check.old), new: text_of(&check.new) };
        (!part.old.is_empty()).then_some(part)
    }

    fn is_large(&self) -> bool {
        self.old.lines().count() + self.new.lines().count() > MAX_DIFF_LINES
    }

    /// The lines that went and came, without those around them, which a rebase may change.
    fn changed_lines(&self) -> String {
        if self.is_large() {
            return format!("-{}\n+{}\n", self.old, self.new);
        }
        let diff = TextDiff::from_lines(&self.old, &self.new);
        let changed = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
        changed.map(|change| change.tag().to_string() + change.value()).collect()
    }

    fn patch(&self) -> String {
        let hunks = if self.is_large() {
            "(too long to show)\n".into()
        } else {
            let diff = TextDiff::from_lines(&self.old, &self.new);
            diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string()
        };
        // The line numbers would be those of the part, and not of the file.
        let redacted = secrets::redact_patch(&self.path, &hunks);
        let lines = redacted.lines().enumerate().filter_map(|(n, line)| match line.starts_with("@@") {
            true if n == 0 => None,
            true => Some("…"),
            false => Some(line),
        });
        format!("--- {}\n{}\n", self.path.display(), lines.collect::<Vec<_>>().join("\n"))
    }
}

/// It changes exactly when the change to these parts does.
pub(super) fn digest(parts: &[CheckPart]) -> String {
    let changes = parts.iter().map(|part| format!("{}\0{}\0", part.path.display(), part.changed_lines()));
    text::sha256(changes.collect::<String>())
}

/// For people: redacted and bounded.
pub(super) fn diff(parts: &[CheckPart]) -> String {
    let whole: String = parts.iter().map(CheckPart::patch).collect();
    text::printable(&text::clip(whole.trim_end(), MAX_DIFF_BYTES)).into_owned()
}

impl Subject<'_> {
    /// The file that a runner means by a path, relative to the checkout.
    pub(super) fn file_printed_by(&self, verifier: &Verifier, printed: &str) -> Option<String> {
        let found = self.changed_files().ok()?.find(printed, &path::normalise(verifier.cwd.as_ref()))?;
        Some(found.to_string_lossy().into_owned())
    }

    /// The files in which the base has a test of this name. Changed ones hide the others.
    pub(super) fn files_of_test(&self, verifier: &Verifier, name: &str, printed: Option<&str>) -> Result<Vec<String>> {
        if let Some(file) = printed.and_then(|printed| self.file_printed_by(verifier, printed)) {
            return Ok(vec![file]);
        }
        let checks = self.changed_checks(verifier)?;
        let mut holders: Vec<_> = checks.files.iter().filter(|check| has_test(&check.old, name)).collect();
        if holders.iter().any(|check| is_named_in(&check.path, name)) {
            holders.retain(|check| is_named_in(&check.path, name));
        }
        if holders.is_empty() {
            return self.unchanged_file_of_test(name).map(Vec::from_iter);
        }
        Ok(holders.into_iter().map(ChangedCheck::name).collect())
    }

    /// `None` unless exactly one has it.
    fn unchanged_file_of_test(&self, name: &str) -> Result<Option<String>> {
        let files = self.changed_files()?;
        let last_word =
            name.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').find(|it| !it.is_empty());
        let search = ["grep", "-z", "-l", "-I", "-F", "-w", "-e", last_word.unwrap_or(name)];
        let mut found = crate::git::paths_in(&Git::at(&self.checkout).attempt(&search)?.stdout);
        found.retain(|file| is_test_path(file) || file.extension().is_some_and(|kind| kind == "rs"));
        found.retain(|file| files.base_text(file).is_some_and(|text| has_test(&text, name)));
        Ok(found.pop().filter(|_| found.is_empty()).map(|file| file.to_string_lossy().into_owned()))
    }

    /// What the change does to the checks of some tests: to their own text, and to what they use.
    pub(super) fn checks_of(&self, checks: &ChangedChecks, tests: &TestGroup) -> Vec<CheckPart> {
        let mut parts = match tests {
            TestGroup::Verifier { .. } => return checks.files.iter().map(CheckPart::whole).collect(),
            TestGroup::File { name } => self.checks_in_file(checks, name.as_ref(), None),
            TestGroup::Test { name, file: Some(file) } => self.checks_in_file(checks, file.as_ref(), Some(name)),
            TestGroup::Test { file: None, .. } => Vec::new(),
        };
        parts.retain(|part| part.old != part.new);
        if parts.is_empty() {
            // Whatever the tests use, nothing shows it by name.
            let shared = checks.files.iter().filter(|check| check.role != CheckRole::Setting);
            let is_placed = !matches!(tests, TestGroup::Test { file: None, .. });
            parts.extend(shared.filter(|check| !check.is_added || check.role == CheckRole::Support).map(|check| {
                if is_placed && check.role == CheckRole::Tests {
                    CheckPart::around_tests(check)
                } else {
                    CheckPart::whole(check)
                }
            }));
        }
        let settings = checks.files.iter().filter(|check| check.role == CheckRole::Setting).map(CheckPart::whole);
        let settings: Vec<_> = settings.filter(|setting| !parts.contains(setting)).collect();
        parts.extend(settings);
        parts.retain(|part| part.old != part.new);
        parts
    }

    /// Of one test in a file, or of all.
    fn checks_in_file(&self, checks: &ChangedChecks, file: &Path, test: Option<&str>) -> Vec<CheckPart> {
        let mut parts = Vec::new();
        match checks.at(file) {
            Some(check) => match test.and_then(|name| CheckPart::test(check, name)) {
                Some(own) => parts.extend([own, CheckPart::around_tests(check).without_imports()]),
                None => parts.push(CheckPart::whole(check)),
            },
            None => parts.extend(self.unchanged_text(file, test)),
        }
        let words: String = parts.iter().flat_map(|part| [&*part.old, &*part.new]).chain(test).collect();
        let support = checks.files.iter().filter(|other| other.role == CheckRole::Support && other.path != file);
        parts.extend(support.filter(|other| other.serves(file, &words)).map(CheckPart::whole));
        parts
    }

    fn unchanged_text(&self, file: &Path, test: Option<&str>) -> Option<CheckPart> {
        let whole = self.changed_files().ok()?.base_text(file)?;
        let own = test.map(|name| outline::tests_named(&whole, name)).filter(|own| !own.is_empty());
        let same = own.map_or(whole.clone(), |own| outline::around_tests(&whole) + own[0].text);
        Some(CheckPart { path: file.to_owned(), old: same.clone(), new: same })
    }
}

fn has_test(text: &str, name: &str) -> bool {
    !outline::tests_named(text, name).is_empty()
}

/// Whether a test's full name has the file's as a part, as a module's name.
fn is_named_in(file: &Path, name: &str) -> bool {
    let stem = super::checks::stem_of(file);
    name.split([':', '.', '/']).any(|part| part == stem)
}
