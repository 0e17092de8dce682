//! What a Node project's `package.json` says of its tests and its packages.

use serde_json::Value;

/// Runners that look for tests in every folder below their own, hidden or not.
const SEARCHING_RUNNERS: [&str; 3] = ["jest", "vitest", "node --test"];

pub(super) struct PackageJson(pub Value);

impl PackageJson {
    pub(super) fn test_script(&self) -> Option<&str> {
        self.0["scripts"]["test"].as_str()
    }

    /// The package manager that it asks for, without its version.
    pub(super) fn declared_manager(&self) -> Option<&str> {
        self.0["packageManager"].as_str()?.split('@').next()
    }

    /// Whether an install would put anything in `node_modules`.
    pub(super) fn has_packages(&self) -> bool {
        ["dependencies", "devDependencies", "workspaces"].iter().any(|key| !self.0[key].is_null())
    }

    /// A runner in use that would find the tests of a worktree inside the repository.
    pub(super) fn searching_runner(&self) -> Option<&'static str> {
        let scripts = self.0["scripts"].to_string();
        SEARCHING_RUNNERS.into_iter().find(|runner| scripts.contains(runner) || self.depends_on(runner))
    }

    fn depends_on(&self, package: &str) -> bool {
        ["devDependencies", "dependencies"].iter().any(|list| !self.0[list][package].is_null())
    }
}

pub(super) fn watches_for_changes(script: &str) -> bool {
    script.split_whitespace().any(|word| matches!(word, "--watch" | "--watchAll" | "watch"))
}

/// Whether a script runs a runner whose summary we read, and leaves that summary as it is.
pub(super) fn prints_test_count(script: &str) -> bool {
    script.split(['&', ';', '|']).any(is_known_runner) && !script.contains("reporter") && !script.contains('>')
}

fn is_known_runner(command: &str) -> bool {
    let words = command.split_whitespace();
    let words: Vec<_> = words.skip_while(|word| word.contains('=') || ["npx", "cross-env"].contains(word)).collect();
    match words[..] {
        ["jest" | "vitest", ..] | ["react-scripts", "test", ..] => true,
        ["node", ..] => words.contains(&"--test"),
        _ => false,
    }
}
