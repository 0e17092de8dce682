//! What the integration tests need from the inside. All else they learn from the built binary.

use std::path::Path;

use crate::git::Repo;
use crate::outcome::ResultCode;
pub use crate::policy::rule::Verdict;
use crate::policy::{Policy, Rules, Scene};
pub use crate::text::json::parse as parse_json;
pub use crate::text::{printable, quote, sha256, short_hash};

pub fn command_line() -> clap::Command {
    crate::cli::definition()
}

/// Each code with its exit status and its meaning.
pub fn codes() -> Vec<(&'static str, u8, &'static str)> {
    ResultCode::all().map(|code| (code.as_str(), code.exit_status(), code.meaning())).collect()
}

/// The built-in rules, for tests that judge too many commands to start a hook for each.
pub struct BuiltInRules(Policy);

/// What the rules say of one command.
pub struct Ruling {
    pub verdict: Verdict,
    pub rule_ids: Vec<String>,
    pub is_past_a_limit: bool,
}

impl Default for BuiltInRules {
    fn default() -> Self {
        Self(Policy::new(Rules::load(None, None).expect("without rule files, nothing can fail"), &[]))
    }
}

impl BuiltInRules {
    pub fn judge(&self, command: &str, dir: &Path, home: &Path) -> Ruling {
        let scene = Scene::new(dir, home, Repo::discover(dir));
        let judgement = self.0.judge(&self.0.analyse(command, &scene), &scene);
        Ruling {
            verdict: judgement.verdict(),
            rule_ids: judgement.findings.iter().map(|finding| finding.entry.id().to_owned()).collect(),
            is_past_a_limit: judgement.limit.is_some(),
        }
    }

    /// A line for each rule that lacks examples, and for each example that does not hold in this folder.
    pub fn faulty_examples(&self, dir: &Path, home: &Path) -> Vec<String> {
        let scene = Scene::new(dir, home, Repo::discover(dir));
        let mut faults = Vec::new();
        for entry in &self.0.rules.entries {
            let examples = entry.examples();
            if examples.matching.is_empty() || examples.pass.is_empty() {
                faults.push(format!("{} needs examples of both kinds", entry.id()));
            }
            faults
                .extend(self.0.failed_examples(entry, &scene).iter().map(|failed| format!("{}: {failed}", entry.id())));
        }
        faults
    }

    /// What each rule advises in place of what it stops.
    pub fn alternatives(&self) -> Vec<&str> {
        self.0.rules.entries.iter().map(|entry| entry.rule().alternative.as_str()).collect()
    }
}
