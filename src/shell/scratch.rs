//! What a command line does to things that it made itself, or in a way that shows nothing, is no loss and no leak.

use std::path::Path;

use super::Call;
use super::outputs::tidy;
use super::walk::Walker;
use super::word::{Word, is_known};

impl Walker<'_> {
    /// Notes a repository that a git call makes, and says whether the call only works on such a one.
    pub(super) fn works_on_own_repository(&mut self, call: &Call) -> bool {
        let redirected = call.has("--git-dir")
            || call.has("--work-tree")
            || call
                .environment
                .iter()
                .any(|entry| entry.starts_with("GIT_DIR=") || entry.starts_with("GIT_WORK_TREE="));
        if call.program != "git" || redirected || self.frame.remote {
            return false;
        }
        let here = call.directories().fold(self.dir(), |dir, next| next.resolved(&dir));
        let place = |word: &Word| tidy(&word.resolved(&here)).text;
        let operands: Vec<_> = call.operands.iter().map(|operand| &operand.word).collect();
        let is_own = |path: &str| self.own_repositories.iter().any(|own| Path::new(path).starts_with(own));
        let made = match operands.iter().map(|word| word.text.as_str()).collect::<Vec<_>>()[..] {
            ["init"] => tidy(&here).text,
            ["init", _] => place(operands[1]),
            ["clone", _, _] | ["worktree", "add", _, ..] => place(operands[2]),
            ["worktree", "remove", _] => return is_own(&place(operands[2])),
            // These reach beyond one checkout.
            [
                "push" | "stash" | "branch" | "reflog" | "gc" | "prune" | "update-ref" | "worktree" | "config"
                | "filter-branch",
                ..,
            ] => return false,
            _ => return is_own(&tidy(&here).text),
        };
        if self.own_repositories.len() < 16 && is_known(&made) && !here.glob && !Path::new(&made).exists() {
            self.own_repositories.push(made);
        }
        false
    }
}

/// The usual ways to list the names in a file of `NAME=value` lines without their values.
pub(super) fn shows_only_names(call: &Call) -> bool {
    let given = |option: &str, wanted: &str| call.values([option]).last().is_some_and(|value| value.text == wanted);
    let script =
        call.values(["-e"]).next().or(call.operands.first().map(|operand| &operand.word)).map_or("", |word| &word.text);
    match call.program.as_str() {
        "cut" => given("-d", "=") && given("-f", "1"),
        "awk" => given("-F", "=") && script.replace(' ', "").ends_with("{print$1}"),
        "sed" => script.starts_with("s/=.*/") && !script.contains(['&', '\\']),
        "grep" => {
            call.has("-o")
                && matches!(
                    script.trim_end_matches('='),
                    "^[^=]*" | "^[^=]+" | "^[A-Z_]*" | "^[A-Z_]+" | "^[A-Z0-9_]*" | "^[A-Z0-9_]+"
                )
        }
        _ => false,
    }
}
