//! What git does beyond its rules: aliases, patches, the checkouts that it changes, and repositories that the line made.

use std::path::Path;

use super::effect::Access;
use super::outputs::tidy;
use super::walk::Walker;
use super::word::{WORKING_DIFF, Word, is_known};
use super::{Call, patch};

impl Walker<'_> {
    /// What a git command changes in a checkout, and the files and checkouts that it makes.
    pub(super) fn git_updates(&mut self, call: &Call) {
        let words: Vec<_> = call.operands.iter().map(|operand| operand.word.text.as_str()).collect();
        let any = |flags: &str| flags.split(' ').any(|flag| call.has(flag));
        let option = |names: &[&str]| names.iter().find_map(|name| call.possible_values(name).last()).cloned();
        let operand = |n: usize| call.operands.get(n).map(|operand| operand.word.clone());
        let checkout = checkout(call);
        let changed = match words[..] {
            ["stash", "list" | "show" | "create" | "store" | "drop" | "clear", ..]
            | ["bisect" | "submodule" | "sparse-checkout"]
            | ["bisect", "log" | "view" | "visualize" | "terms", ..]
            | ["submodule", "status" | "summary" | "foreach", ..]
            | ["sparse-checkout", "list" | "check-rules", ..] => None,
            ["apply", ..] if any("--check --stat --numstat --summary") && !any("--apply") => None,
            ["apply", ..] => option(&["--directory"]).or(Some(checkout)),
            [
                "add" | "am" | "bisect" | "checkout" | "cherry-pick" | "clean" | "commit" | "filter-branch"
                | "filter-repo" | "merge" | "mergetool" | "mv" | "pull" | "read-tree" | "rebase" | "reset" | "restore"
                | "revert" | "rm" | "sparse-checkout" | "stage" | "stash" | "submodule" | "subtree" | "switch"
                | "update-index",
                ..,
            ]
            | ["lfs", "pull" | "checkout" | "migrate", ..]
            | ["lfs", "track" | "untrack", _, ..]
            | ["symbolic-ref" | "update-ref", "HEAD", _, ..] => Some(checkout),
            ["branch", _] if any("-m -M --move") => Some(checkout),
            ["checkout-index", ..] => option(&["--prefix"]).or(Some(checkout)),
            ["format-patch", ..] if !any("--stdout") => {
                option(&["-o", "--output-directory", "--output"]).or(Some(Word::literal(".")))
            }
            ["archive", ..] => option(&["-o", "--output"]),
            ["diff" | "log" | "show", ..] => option(&["--output"]).filter(|_| call.has_spelled("--output")),
            ["merge-file", ..] if !any("-p --stdout") => operand(1),
            ["init" | "clone", ..] => operand(if words[0] == "init" { 1 } else { 2 }).or(Some(Word::literal("."))),
            ["config", ..] if changes_git_config(call) => option(&["-f", "--file"]),
            ["bundle", "create", ..] => operand(2),
            ["worktree", "move", ..] => operand(3),
            _ => None,
        };
        if let Some(path) = changed {
            self.update(&path);
        }
    }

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

    pub(super) fn apply_diff(&mut self, call: &Call, diff: &Word) {
        if diff.text == WORKING_DIFF && (call.has("-R") || call.has("--reverse")) && !call.has("--cached") {
            self.access(Access::Revert, &Word::literal("."), true);
        }
        for path in patch::unified_paths(&diff.text) {
            self.access(Access::Write, &Word::literal(path), false);
        }
    }

    /// `git -c alias.x='reset --hard' x` runs its definition.
    pub(super) fn git_alias(&mut self, call: &Call, input: &Word) {
        let Some(name) = call.operands.first() else { return };
        let prefix = format!("alias.{}=", name.word.text);
        if let Some(definition) = call.values(["-c"]).find_map(|setting| setting.text.strip_prefix(&prefix)) {
            let start = definition.strip_prefix('!').map_or_else(|| format!("git {definition}"), str::to_owned);
            let rest: Vec<_> = call.arguments.iter().skip_while(|word| **word != name.word).skip(1).cloned().collect();
            self.set_positional(&rest);
            self.script(&Word::literal(format!("{start} \"$@\"")), input);
        }
    }
}

/// Whether a `git config` call writes, where it could also read or list.
pub(crate) fn changes_git_config(call: &Call) -> bool {
    let any = |flags: &str| flags.split(' ').any(|flag| call.has_spelled(flag));
    let words: Vec<_> = call.operands.iter().map(|operand| operand.word.text.as_str()).collect();
    match words[..] {
        ["config", "get" | "list", ..] => false,
        ["config", ..] if any("--get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool -l --list") => {
            false
        }
        ["config", "edit"] | ["config", _, _, ..] => true,
        ["config", ..] => any("--unset --unset-all --remove-section -e --edit"),
        _ => false,
    }
}

/// The checkout that a git command works on.
fn checkout(call: &Call) -> Word {
    let given = |option: &str, variable: &str| {
        let exported = || call.environment.iter().find_map(|entry| entry.strip_prefix(variable)).map(Word::literal);
        call.values([option]).last().cloned().or_else(exported)
    };
    let owner = || {
        let git_dir = given("--git-dir", "GIT_DIR=")?;
        let dir = git_dir.text.trim_end_matches('/');
        Some(git_dir.with_text(dir.strip_suffix("/.git").unwrap_or(if dir == ".git" { "." } else { dir })))
    };
    given("--work-tree", "GIT_WORK_TREE=").or_else(owner).unwrap_or_else(|| Word::literal("."))
}
