//! What a Node project's `package.json` says of its scripts and its packages.

use serde_json::Value;

use super::members;
use super::proposals::CheckKind;
use super::top_folder::TopFolder;
use crate::text::json;

/// Runners that look for tests in every folder below their own, hidden or not.
const SEARCHING_RUNNERS: [&str; 3] = ["jest", "vitest", "node --test"];

pub(super) struct PackageJson(pub Value);

impl PackageJson {
    pub(super) fn in_folder(top: TopFolder<'_>, folder: &str) -> Option<Self> {
        json::parse(&top.read_in(folder, "package.json")?).ok().map(Self)
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.0["name"].as_str()
    }

    pub(super) fn script(&self, name: &str) -> Option<&str> {
        self.0["scripts"][name].as_str()
    }

    pub(super) fn script_names(&self) -> impl Iterator<Item = &str> {
        self.0["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys()).map(String::as_str)
    }

    /// The names of its scripts of one kind.
    pub(super) fn scripts_of(&self, kind: CheckKind) -> impl Iterator<Item = &'static str> {
        kind.names().iter().copied().filter(|name| self.script(name).is_some())
    }

    /// What `npm init` writes always fails, and is none.
    pub(super) fn test_script(&self) -> Option<&str> {
        self.script("test").filter(|script| !script.contains("no test specified"))
    }

    /// Yarn also takes them under a key of their own.
    pub(super) fn workspace_patterns(&self) -> Vec<String> {
        let workspaces = &self.0["workspaces"];
        members::strings(workspaces.get("packages").unwrap_or(workspaces))
    }

    /// The package manager that it asks for, without its version.
    pub(super) fn declared_manager(&self) -> Option<&str> {
        self.0["packageManager"].as_str()?.split('@').next()
    }

    /// Whether an install would put anything in `node_modules`.
    pub(super) fn has_packages(&self) -> bool {
        ["dependencies", "devDependencies", "workspaces"].iter().any(|key| !self.0[key].is_null())
    }

    /// Unlike [`Self::has_packages`], it is false of an empty list, for which an install may make no folder.
    pub(super) fn lists_a_dependency(&self) -> bool {
        let mut lists = ["dependencies", "devDependencies"].into_iter().filter_map(|key| self.0[key].as_object());
        lists.any(|list| !list.is_empty())
    }

    /// A runner in use that would find the tests of a worktree inside the repository.
    pub(super) fn searching_runner(&self) -> Option<&'static str> {
        let scripts = self.0["scripts"].to_string();
        SEARCHING_RUNNERS.into_iter().find(|runner| scripts.contains(runner) || self.depends_on(runner))
    }

    pub(super) fn depends_on(&self, package: &str) -> bool {
        ["devDependencies", "dependencies"].iter().any(|list| !self.0[list][package].is_null())
    }
}

pub(super) fn watches_for_changes(script: &str) -> bool {
    script.split_whitespace().any(|word| matches!(word, "--watch" | "--watchAll" | "watch"))
}

/// Whether a script runs a runner whose summary we read, and leaves that summary as it is.
pub(super) fn prints_test_count(script: &str) -> bool {
    let changes_summary = ["reporter", " -R ", ">"].iter().any(|sign| script.contains(sign));
    script.split(['&', ';', '|']).any(is_known_runner) && !changes_summary
}

fn is_known_runner(command: &str) -> bool {
    let words = command.split_whitespace();
    let words: Vec<_> = words.skip_while(|word| word.contains('=') || ["npx", "cross-env"].contains(word)).collect();
    match words[..] {
        ["jest" | "vitest" | "mocha", ..] | ["react-scripts", "test", ..] => true,
        ["node", ..] => words.contains(&"--test"),
        _ => false,
    }
}
