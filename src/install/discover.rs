//! Proposes verifiers from the files at the top of a checkout.

use std::path::Path;

use crate::config::{EvidenceKind, EvidenceRule, Verifier};
use crate::fs;
use crate::text::json;

#[derive(Default)]
pub(super) struct Found {
    pub verifiers: Vec<Verifier>,
}

fn verifier(id: &str, command: &str, kind: EvidenceKind) -> Verifier {
    let mut words = command.split(' ').map(str::to_owned);
    Verifier {
        id: id.to_owned(),
        command: words.next().unwrap_or_default(),
        args: words.collect(),
        cwd: ".".into(),
        required: true,
        timeout_ms: None,
        shell: false,
        acknowledge_risk: false,
        evidence: EvidenceRule { kind, minimum: (kind == EvidenceKind::TestCount).then_some(1), path: None },
    }
}

/// `notes` gains what the user should know about the proposal.
pub(super) fn discover(root: &Path, notes: &mut Vec<String>) -> Found {
    let read = |name: &str| fs::read_text(&root.join(name), 16 * fs::MIB).ok().flatten();
    let mut found = Found::default();
    if let Some(manifest) = read("Cargo.toml") {
        let workspace = manifest.lines().any(|line| line.trim() == "[workspace]");
        found.verifiers.push(verifier(
            "cargo-test",
            if workspace { "cargo test --workspace" } else { "cargo test" },
            EvidenceKind::TestCount,
        ));
    }
    match read("package.json").map(|text| json::parse(&text)) {
        Some(Ok(package)) => found.verifiers.extend(package["scripts"]["test"].as_str().and_then(node_test)),
        Some(Err(fault)) => {
            notes.push(format!("package.json does not parse ({fault}), so no verifier is proposed from it."))
        }
        None => {}
    }
    if ["GNUmakefile", "makefile", "Makefile"]
        .into_iter()
        .find_map(read)
        .is_some_and(|makefile| has_test_target(&makefile))
    {
        found.verifiers.push(verifier("make-test", "make test", EvidenceKind::ExitCode));
    }
    found
}

fn node_test(script: &str) -> Option<Verifier> {
    let counted = ["jest", "vitest", "node --test"].iter().any(|runner| script.starts_with(runner))
        && !script.contains("reporter");
    // What `npm init` writes always fails.
    (!script.contains("no test specified")).then(|| {
        verifier("npm-test", "npm test", if counted { EvidenceKind::TestCount } else { EvidenceKind::ExitCode })
    })
}

fn has_test_target(makefile: &str) -> bool {
    let rules = crate::text::without_bom(makefile)
        .lines()
        .filter(|line| !line.starts_with(['\t', '#']))
        .filter_map(|line| line.split_once(':'));
    rules
        .filter(|(targets, rest)| !targets.contains('=') && !rest.starts_with('='))
        .any(|(targets, _)| targets.split_whitespace().any(|name| name == "test"))
}
