//! What git does beyond its rules: aliases, patches, the checkouts that it changes, and repositories that the line made.

use std::path::Path;

use super::state::Walker;
use crate::shell::word::{WORKING_DIFF, is_known};
use crate::shell::{Access, Call, Word, patch};

impl Walker<'_> {
    pub(super) fn git(&mut self, call: &Call, input: &Word) {
        if let Some(path) = updated_path(call) {
            self.update(&path);
        }
        self.git_expiry(call);
        match call.first_operand_text() {
            Some("apply") if !call.has("--check") => self.apply_diff(call, input),
            Some("grep") => self.search(call),
            _ => self.git_alias(call, input),
        }
    }

    /// Notes a repository that a git call makes, and says whether the call only works on such a one.
    pub(super) fn works_on_own_repository(&mut self, call: &Call) -> bool {
        const REMEMBERED: usize = 16;
        if call.program != "git" || self.frame.remote || is_redirected(call) {
            return false;
        }
        let here = call.directories().fold(self.dir(), |dir, next| next.resolved(&dir));
        if self.is_in_script() {
            self.note_clone(call, &here);
            if self.may_spare_users_repository(call, &here) {
                return true;
            }
        }
        let made = match call.operand_texts().collect::<Vec<_>>()[..] {
            ["init"] => here.tidied(),
            ["init", path] | ["clone", _, path] | ["worktree", "add", path, ..] => {
                Word::literal(path).resolved(&here).tidied()
            }
            ["worktree", "remove", path] => return self.is_in_own_repository(&Word::literal(path).resolved(&here)),
            // These reach beyond one checkout.
            [
                "push" | "stash" | "branch" | "reflog" | "gc" | "prune" | "update-ref" | "worktree" | "config"
                | "filter-branch",
                ..,
            ] => return false,
            _ => return self.is_in_own_repository(&here),
        };
        let is_new = is_known(&made.text) && !here.glob && !Path::new(&made.text).exists();
        if is_new && self.own_repositories.len() < REMEMBERED {
            self.own_repositories.push(made.text);
        }
        false
    }

    fn is_in_own_repository(&self, path: &Word) -> bool {
        let path = path.tidied();
        self.own_repositories.iter().any(|own| Path::new(&path.text).starts_with(own))
    }

    pub(super) fn apply_diff(&mut self, call: &Call, diff: &Word) {
        if diff.text == WORKING_DIFF && call.has_one_of("-R --reverse") && !call.has("--cached") {
            self.access_to_depth(Access::Revert, &Word::here(), true);
        }
        for path in patch::unified_paths(&diff.text) {
            self.access(Access::Write, &Word::literal(path));
        }
    }

    /// `git -c alias.x='reset --hard' x` runs its definition.
    fn git_alias(&mut self, call: &Call, input: &Word) {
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

/// Git installs each subcommand as a program too: `git-reset --hard` is `git reset --hard`.
pub(super) fn undashed_git(program: String, mut words: Vec<Word>) -> (String, Vec<Word>) {
    const SUBCOMMANDS: &str = "add branch checkout checkout-index clean commit config filter-branch gc merge mv prune push \
        read-tree rebase reflog repack reset restore rm stash switch update-ref worktree";
    let subcommand = program.strip_prefix("git-").filter(|name| SUBCOMMANDS.split(' ').any(|known| known == *name));
    let Some(subcommand) = subcommand else { return (program, words) };
    words.insert(0, Word::literal(subcommand));
    ("git".into(), words)
}

/// The checkout that a git command changes, or the file or checkout that it makes.
fn updated_path(call: &Call) -> Option<Word> {
    let words: Vec<_> = call.operand_texts().collect();
    match words[..] {
        ["stash", "list" | "show" | "create" | "store" | "drop" | "clear", ..]
        | ["bisect" | "submodule" | "sparse-checkout"]
        | ["bisect", "log" | "view" | "visualize" | "terms", ..]
        | ["submodule", "status" | "summary" | "foreach", ..]
        | ["sparse-checkout", "list" | "check-rules", ..] => None,
        ["apply", ..] if call.has_one_of("--check --stat --numstat --summary") && !call.has_one_of("--apply") => None,
        ["apply", ..] => last_value(call, &["--directory"]).or(Some(checkout(call))),
        [
            "add" | "am" | "bisect" | "checkout" | "cherry-pick" | "clean" | "commit" | "filter-branch" | "filter-repo"
            | "merge" | "mergetool" | "mv" | "pull" | "read-tree" | "rebase" | "reset" | "restore" | "revert" | "rm"
            | "sparse-checkout" | "stage" | "stash" | "submodule" | "subtree" | "switch" | "update-index",
            ..,
        ]
        | ["lfs", "pull" | "checkout" | "migrate", ..]
        | ["lfs", "track" | "untrack", _, ..]
        | ["symbolic-ref" | "update-ref", "HEAD", _, ..] => Some(checkout(call)),
        ["branch", _] if call.has_one_of("-m -M --move") => Some(checkout(call)),
        ["checkout-index", ..] => last_value(call, &["--prefix"]).or(Some(checkout(call))),
        ["format-patch", ..] if !call.has_one_of("--stdout") => {
            last_value(call, &["-o", "--output-directory", "--output"]).or(Some(Word::here()))
        }
        ["archive", ..] => last_value(call, &["-o", "--output"]),
        ["diff" | "log" | "show", ..] => last_value(call, &["--output"]).filter(|_| call.has_spelled("--output")),
        ["merge-file", ..] if !call.has_one_of("-p --stdout") => call.operand(1).cloned(),
        ["init", ..] => call.operand(1).cloned().or(Some(Word::here())),
        ["clone", ..] => call.operand(2).cloned().or(Some(Word::here())),
        ["config", ..] if changes_git_config(call) => last_value(call, &["-f", "--file"]),
        ["bundle", "create", ..] => call.operand(2).cloned(),
        ["worktree", "move", ..] => call.operand(3).cloned(),
        _ => None,
    }
}

/// Of the first of these options that is given.
fn last_value(call: &Call, options: &[&str]) -> Option<Word> {
    options.iter().find_map(|name| call.possible_values(name).last()).cloned()
}

/// Whether a `git config` call writes, where it could also read or list.
pub(crate) fn changes_git_config(call: &Call) -> bool {
    let words: Vec<_> = call.operand_texts().collect();
    match words[..] {
        ["config", "get" | "list", ..] => false,
        ["config", ..]
            if call
                .spells_one_of("--get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool -l --list") =>
        {
            false
        }
        ["config", "edit"] | ["config", _, _, ..] => true,
        ["config", ..] => call.spells_one_of("--unset --unset-all --remove-section -e --edit"),
        _ => false,
    }
}

/// Whether it is pointed at another repository than that of its directory.
fn is_redirected(call: &Call) -> bool {
    call.has_one_of("--git-dir --work-tree")
        || call.variable("GIT_DIR").is_some()
        || call.variable("GIT_WORK_TREE").is_some()
}

/// The checkout that a git command works on.
fn checkout(call: &Call) -> Word {
    if let Some(work_tree) = option_or_variable(call, "--work-tree", "GIT_WORK_TREE") {
        return work_tree;
    }
    let Some(git_dir) = option_or_variable(call, "--git-dir", "GIT_DIR") else { return Word::here() };
    match git_dir.text.trim_end_matches('/') {
        ".git" => git_dir.with_text("."),
        dir => git_dir.with_text(dir.strip_suffix("/.git").unwrap_or(dir)),
    }
}

fn option_or_variable(call: &Call, option: &str, variable: &str) -> Option<Word> {
    call.values([option]).last().cloned().or_else(|| call.variable(variable).map(Word::literal))
}
