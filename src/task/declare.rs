//! Records that a task is meant to change what some tests expect.

use super::draft::prose;
use super::lookup::require_live;
use crate::error::{Result, bail};
use crate::model::{Declaration, TaskRecord, TestGroup, VerifierId};
use crate::project::Project;
use crate::verify::Subject;

/// What an author names.
#[derive(Default)]
pub(crate) struct DeclaredNames {
    /// Tests, and files of tests.
    pub tests: Vec<String>,
    pub verifiers: Vec<VerifierId>,
}

/// All of them are recorded, or none.
pub(crate) fn declare(
    project: &Project,
    record: &TaskRecord,
    names: &DeclaredNames,
    reason: &str,
) -> Result<Vec<Declaration>> {
    require_live(record)?;
    let reason = prose("The reason", reason)?;
    let subject = Subject::of_task(project, record)?;
    let here = crate::env::current_dir()?;
    let mut groups = Vec::new();
    for name in &names.tests {
        groups.push(subject.tests_called(name, &here)?);
    }
    for id in &names.verifiers {
        groups.push(whole_verifier(project, id)?);
    }
    groups.sort();
    groups.dedup();

    let declarations: Vec<_> =
        groups.into_iter().map(|tests| subject.declaration(tests, &reason)).collect::<Result<_>>()?;
    let store = project.store()?;
    store
        .transaction(|| declarations.iter().try_for_each(|declaration| store.declare(&record.task.id, declaration)))?;
    Ok(declarations)
}

fn whole_verifier(project: &Project, id: &VerifierId) -> Result<TestGroup> {
    if project.config.verifier(id).is_none() {
        let known: Vec<_> = project.config.verification.commands.iter().map(|verifier| verifier.id.as_str()).collect();
        bail!(TaskInvalid, "No verifier has the id `{id}`. The config has: {}.", known.join(", "));
    }
    Ok(TestGroup::Verifier { name: id.clone() })
}
