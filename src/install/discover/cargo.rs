//! Proposes verifiers for a Rust project.

use super::proposals::{CheckKind, Proposals, counting, verifier};
use super::top_folder::TopFolder;

pub(super) fn propose(top: TopFolder<'_>, proposals: &mut Proposals) {
    let Some(manifest) = top.read("Cargo.toml") else { return };
    let is_workspace = manifest.lines().any(|line| line.trim() == "[workspace]");
    let packages = if is_workspace { " --workspace" } else { "" };
    proposals.tests.push(counting("cargo-test", &format!("cargo test{packages}")));

    let in_ci = top.ci_lines_with("cargo clippy");
    let has_lints = ["[lints", "[workspace.lints"].iter().any(|table| manifest.contains(table));
    if has_lints || top.has_any(&["clippy.toml", ".clippy.toml"]) || !in_ci.is_empty() {
        // Whether a warning is a failure is the project's choice.
        let is_strict = in_ci.iter().any(|line| line.contains("warnings"));
        let strictness = if is_strict { " -- -D warnings" } else { "" };
        let clippy = verifier("cargo-clippy", &format!("cargo clippy{packages} --all-targets{strictness}"));
        proposals.add_tool(CheckKind::Lint, "clippy", clippy);
    }
}
