//! What the files of each language and task runner suggest, before repeats are taken out.

use std::collections::BTreeMap;

use crate::config::{EvidenceKind, EvidenceRule, Verifier};

/// The `cwd` of what runs at the top of the checkout.
pub(super) const TOP: &str = ".";

#[derive(Default)]
pub(super) struct Proposals {
    pub tests: Vec<Verifier>,
    pub checks: Vec<Check>,
    /// Why a verifier that one might expect is not proposed.
    pub doubts: Vec<String>,
}

/// A verifier that runs no tests.
pub(super) struct Check {
    pub kind: CheckKind,
    pub verifier: Verifier,
    /// The word by which a script would run the same tool. A script of the project's has none.
    pub tool: Option<&'static str>,
}

/// In the order in which they run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CheckKind {
    Lint,
    Types,
    Build,
}

impl CheckKind {
    pub(super) const ALL: [Self; 3] = [Self::Lint, Self::Types, Self::Build];

    /// What projects call such a script or target, the most usual name first.
    pub(super) fn names(self) -> &'static [&'static str] {
        match self {
            Self::Lint => &["lint", "lint:check", "lint-check", "lint:ci", "clippy", "vet"],
            Self::Types => &["typecheck", "type-check", "check-types", "check:types", "type_check", "mypy", "tsc"],
            Self::Build => &["build"],
        }
    }
}

impl Proposals {
    pub(super) fn doubt(&mut self, why: impl Into<String>) {
        self.doubts.push(why.into());
    }

    pub(super) fn add_script(&mut self, kind: CheckKind, verifier: Verifier) {
        self.checks.push(Check { kind, verifier, tool: None });
    }

    pub(super) fn add_tool(&mut self, kind: CheckKind, tool: &'static str, verifier: Verifier) {
        self.checks.push(Check { kind, verifier, tool: Some(tool) });
    }
}

/// A verifier that must only exit with 0.
pub(super) fn verifier(name: &str, command_line: &str) -> Verifier {
    let mut args = words(command_line);
    Verifier {
        id: id_from(name).into(),
        command: args.remove(0),
        args,
        cwd: TOP.into(),
        env: BTreeMap::new(),
        required: true,
        timeout_ms: None,
        shell: false,
        acknowledge_risk: false,
        evidence: EvidenceRule { kind: EvidenceKind::ExitCode, minimum: None, path: None },
    }
}

/// A verifier that must also show a passed test.
pub(super) fn counting(name: &str, command_line: &str) -> Verifier {
    let evidence = EvidenceRule { kind: EvidenceKind::TestCount, minimum: Some(1), path: None };
    Verifier { evidence, ..verifier(name, command_line) }
}

/// The same verifier for one package of a workspace.
pub(super) fn in_folder(folder: &str, verifier: Verifier) -> Verifier {
    if folder == TOP {
        return verifier;
    }
    Verifier { id: id_from(&format!("{}-{folder}", verifier.id)).into(), cwd: folder.into(), ..verifier }
}

/// Folders such as `a_b` and `a-b` give the same id.
pub(super) fn number_repeated_ids<'a>(verifiers: impl Iterator<Item = &'a mut Verifier>) {
    let mut taken = Vec::new();
    for verifier in verifiers {
        let plain = verifier.id.clone();
        let mut number = 1;
        while taken.contains(&verifier.id) {
            number += 1;
            verifier.id = format!("{plain}-{number}").into();
        }
        taken.push(verifier.id.clone());
    }
}

fn id_from(name: &str) -> String {
    const MAX_LETTERS: usize = 100;
    let parts = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
    let mut id = parts.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    id.truncate(MAX_LETTERS);
    id
}

pub(super) fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}
