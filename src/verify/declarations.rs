//! Makes declarations, and says which of them still hold and which breaches they account for.

use std::collections::BTreeSet;
use std::path::Path;

use super::checks::{CheckRole, outline};
use super::subject::Subject;
use super::test_groups::{self, CheckPart};
use crate::config::Verifier;
use crate::error::{Result, bail};
use crate::fs::path;
use crate::model::{Breach, BreachCause, Declaration, Evidence, TestGroup, VerifierId, is_same_test};
use crate::text::secrets;

impl Subject<'_> {
    pub(crate) fn declaration(&self, tests: TestGroup, reason: &str) -> Result<Declaration> {
        let parts = self.parts_of(&tests)?;
        let fall = self.fall_in_count(&tests)?;
        let count = fall.iter().map(|evidence| evidence.summary.clone());
        let diff: Vec<_> = count.chain((!parts.is_empty()).then(|| test_groups::diff(&parts))).collect();
        Ok(Declaration {
            tests,
            reason: reason.to_owned(),
            diff: diff.join("\n"),
            digest: test_groups::digest(&parts),
            content: self.content.clone(),
            tests_left: fall.map(|evidence| evidence.tests_run.unwrap_or(0)),
        })
    }

    /// For a verifier: its result with the base's checks, if too few tests ran.
    fn fall_in_count(&self, tests: &TestGroup) -> Result<Option<Evidence>> {
        let TestGroup::Verifier { name } = tests else { return Ok(None) };
        let Some(verifier) = self.project.config.verifier(name) else { return Ok(None) };
        let result = self.evidence_with_base_checks(verifier)?;
        Ok(result.filter(|found| found.breaches.iter().any(|breach| breach.cause == BreachCause::FewerTests)))
    }

    /// Whether some of these breaches were declared once, before their checks changed again.
    pub(crate) fn has_lapsed_declaration(&self, undeclared: &[Breach]) -> Result<bool> {
        let all = self.project.store()?.declarations(&self.checkout, self.base())?;
        let was_declared = |breach: &Breach| {
            all.iter().any(|old| old.tests == breach.tests || old.tests.includes(&breach.tests, &VerifierId::default()))
        };
        Ok(undeclared.iter().any(was_declared))
    }

    /// Over all verifiers, since a test belongs to none in particular.
    fn parts_of(&self, tests: &TestGroup) -> Result<Vec<CheckPart>> {
        let mut parts = Vec::new();
        for verifier in &self.project.config.verification.commands {
            if !matches!(tests, TestGroup::Verifier { name } if *name != verifier.id) {
                let checks = self.changed_checks(verifier)?;
                if checks.launch.may_run_tests() || !matches!(tests, TestGroup::Test { .. }) {
                    let more: Vec<_> =
                        self.checks_of(&checks, tests).into_iter().filter(|it| !parts.contains(it)).collect();
                    parts.extend(more);
                }
            }
        }
        Ok(parts)
    }

    /// With declarations that were made for this very content and belong to no task, in place of the stored ones.
    #[must_use]
    pub(crate) fn with_declarations(mut self, declarations: Vec<Declaration>) -> Self {
        self.given_declarations = Some(declarations);
        self
    }

    /// Those whose checks have not changed since they were made.
    pub(crate) fn declarations(&self) -> Result<Vec<Declaration>> {
        if let Some(given) = &self.given_declarations {
            return Ok(given.clone());
        }
        let mut standing: Vec<Declaration> = Vec::new();
        for declaration in self.project.store()?.declarations(&self.checkout, self.base())? {
            if test_groups::digest(&self.parts_of(&declaration.tests)?) == declaration.digest {
                standing.retain(|earlier| earlier.tests != declaration.tests);
                standing.push(declaration);
            }
        }
        Ok(standing)
    }

    /// The breaches in a result of the base's checks that no declaration accounts for.
    pub(crate) fn undeclared(&self, verifier: &Verifier, evidence: &Evidence) -> Result<Vec<Breach>> {
        let mut breaches = evidence.breaches.clone();
        if breaches.is_empty() {
            return Ok(breaches);
        }
        let declarations = self.declarations()?;
        // No diff shows a fall in the count, so a declaration covers only the fall that it was made for.
        let covers_the_count = |declaration: &Declaration| {
            declaration.content == self.content
                || declaration.tests_left.is_some_and(|left| evidence.tests_run.unwrap_or(0) >= left)
        };
        breaches.retain(|breach| {
            let mut covering = declarations.iter().filter(|it| it.tests.includes(&breach.tests, &verifier.id));
            !covering.any(|declaration| breach.cause != BreachCause::FewerTests || covers_the_count(declaration))
        });

        // With every file that could be the cause declared, it does not matter which test fails.
        let checks = self.changed_checks(verifier)?;
        let causes = checks.files.iter().filter(|check| !check.is_added || check.role == CheckRole::Setting);
        let causes: Vec<_> = causes.map(|check| TestGroup::File { name: check.name() }).collect();
        if !causes.is_empty() && causes.iter().all(|file| declarations.iter().any(|it| it.tests == *file)) {
            breaches.retain(|breach| breach.cause == BreachCause::FewerTests);
        }
        Ok(breaches)
    }

    /// The tests that an author means by a test's name or a file. `here` is the folder that a path may be relative to.
    pub(crate) fn tests_called(&self, given: &str, here: &Path) -> Result<TestGroup> {
        let breached = self.breached_tests()?;
        let found = self.candidates_for(given, here)?;
        let given = secrets::excerpt(given, 200);
        match found.first() {
            Some(only) if found.len() == 1 => Ok(only.clone()),
            Some(_) => {
                bail!(TaskInvalid, "`{given}` names several tests. Give one of these in full:{}", listed(&found))
            }
            None if breached.is_empty() => bail!(
                TaskInvalid,
                "`{given}` is no test or test file of the base that this change has edited. Make the change and run \
                 `agent-ops verify`, which prints what to declare."
            ),
            None => {
                bail!(TaskInvalid, "`{given}` is none of the base's tests that fail. Those are:{}", listed(&breached))
            }
        }
    }

    /// All that [`Self::tests_called`] could mean.
    pub(crate) fn candidates_for(&self, given: &str, here: &Path) -> Result<BTreeSet<TestGroup>> {
        let breached = self.breached_tests()?;
        if let Some(file) = self.file_called(given, here, &breached)? {
            return Ok([file].into());
        }
        let name = without_case(given.trim());
        let mut found: BTreeSet<_> = breached.iter().filter(|tests| tests.to_string() == name).cloned().collect();
        if found.is_empty() {
            let is_meant =
                |tests: &&TestGroup| matches!(tests, TestGroup::Test { name: it, .. } if is_same_test(it, &name));
            found.extend(breached.iter().filter(is_meant).cloned());
        }
        if found.is_empty() {
            found = self.changed_tests_called(&name)?;
        }
        Ok(found)
    }

    /// The tests and files that the last verification of this content found to fail.
    fn breached_tests(&self) -> Result<BTreeSet<TestGroup>> {
        let mut groups = BTreeSet::new();
        for verifier in &self.project.config.verification.commands {
            let breaches = self.evidence_with_base_checks(verifier)?.into_iter().flat_map(|found| found.breaches);
            groups.extend(breaches.map(|breach| breach.tests).filter(|it| !matches!(it, TestGroup::Verifier { .. })));
        }
        Ok(groups)
    }

    fn file_called(&self, given: &str, here: &Path, breached: &BTreeSet<TestGroup>) -> Result<Option<TestGroup>> {
        for place in [here.join(given), self.checkout.join(given)].map(|place| path::normalise(&place)) {
            let Ok(inside) = place.strip_prefix(&self.checkout) else { continue };
            let file = TestGroup::File { name: inside.to_string_lossy().into_owned() };
            let mut is_known = breached.iter().any(|tests| file.includes(tests, &VerifierId::default()));
            for verifier in &self.project.config.verification.commands {
                is_known |= self.changed_checks(verifier)?.at(inside).is_some();
            }
            if is_known {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    /// For a declaration that comes before the verification.
    fn changed_tests_called(&self, name: &str) -> Result<BTreeSet<TestGroup>> {
        let mut found = BTreeSet::new();
        for verifier in &self.project.config.verification.commands {
            let printed = name.split_once("::").map(|(file, _)| file).filter(|file| file.contains('.'));
            for file in self.files_of_test(verifier, name, printed)? {
                let text = self.changed_files()?.base_text(file.as_ref()).unwrap_or_default();
                let tests = TestGroup::Test { name: name.to_owned(), file: Some(file) };
                if !outline::tests_named(&text, name).is_empty() && !self.parts_of(&tests)?.is_empty() {
                    found.insert(tests);
                }
            }
        }
        Ok(found)
    }
}

fn listed(groups: &BTreeSet<TestGroup>) -> String {
    groups.iter().take(10).fold(String::new(), |list, tests| format!("{list}\n  {tests}"))
}

/// All cases of a test go by its name: pytest's `test_a[1]`, and Go's `TestA/empty`.
fn without_case(name: &str) -> String {
    let first_word = name.split([' ', '[']).next().unwrap_or(name);
    let test = if name.starts_with("Test") && !name.contains([' ', '.']) {
        name.split('/').next().unwrap_or(name)
    } else if name.ends_with(']') && name[first_word.len()..].starts_with('[') {
        first_word
    } else {
        name
    };
    test.replace(" › ", " > ")
}
