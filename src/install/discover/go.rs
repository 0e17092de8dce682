//! Proposes verifiers for a Go module, or for the modules of a `go.work`.

use std::path::Path;

use super::proposals::{CheckKind, Proposals, counting, verifier};
use super::top_folder::TopFolder;
use crate::config::Verifier;
use crate::git::Git;

const GOLANGCI_CONFIGS: [&str; 4] = [".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"];

pub(super) fn propose(top: TopFolder<'_>, proposals: &mut Proposals) {
    let packages = package_patterns(top);
    if packages.is_empty() {
        return;
    }
    // Without `-v`, a package whose tests were all skipped looks like one that passed.
    proposals.tests.push(over(&packages, counting("go-test", "go test -v")));

    if top.has_any(&GOLANGCI_CONFIGS) {
        // Its config may turn fixing on. It runs `go vet` too.
        let lint = verifier("golangci-lint", "golangci-lint run --fix=false");
        proposals.add_tool(CheckKind::Lint, "golangci-lint", over(&packages, lint));
    } else if !top.ci_lines_with("go vet").is_empty() {
        proposals.add_tool(CheckKind::Lint, "vet", over(&packages, verifier("go-vet", "go vet")));
    }
}

pub(super) fn has_personal_workspace(top: TopFolder<'_>) -> bool {
    top.has("go.work") && Git::at(top.path).is_ignored(Path::new("go.work")).unwrap_or(false)
}

fn over(packages: &[String], mut verifier: Verifier) -> Verifier {
    verifier.args.extend_from_slice(packages);
    verifier
}

/// `./...` stops at the border of a module, so each is named.
fn package_patterns(top: TopFolder<'_>) -> Vec<String> {
    // The config is shared, so it cannot rest on a file that teammates lack.
    let workspace = top.read("go.work").filter(|_| !has_personal_workspace(top)).unwrap_or_default();
    let mut modules = used_folders(&workspace);
    modules.retain(|folder| is_module_of_checkout(top, folder));
    if modules.is_empty() && top.has("go.mod") {
        modules.push(".");
    }
    modules.into_iter().map(pattern).collect()
}

fn used_folders(workspace: &str) -> Vec<&str> {
    let mut folders = Vec::new();
    let mut is_in_list = false;
    for line in workspace.lines().map(|line| line.split("//").next().unwrap_or_default().trim()) {
        let entry = if is_in_list { Some(line) } else { line.strip_prefix("use") };
        let Some(entry) = entry.map(str::trim) else { continue };
        is_in_list = (is_in_list || entry.starts_with('(')) && !entry.ends_with(')');
        folders.push(entry.trim_matches(['(', ')', '"', '`', ' ']));
    }
    folders
}

fn is_module_of_checkout(top: TopFolder<'_>, folder: &str) -> bool {
    let is_outside = folder.starts_with('/') || folder.split('/').any(|name| name == "..");
    !folder.is_empty() && !is_outside && top.has(&format!("{folder}/go.mod"))
}

fn pattern(module: &str) -> String {
    match module.trim_start_matches("./").trim_end_matches('/') {
        "" | "." => "./...".into(),
        folder => format!("./{folder}/..."),
    }
}
