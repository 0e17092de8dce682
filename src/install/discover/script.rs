//! What a verifier would run in the end, found by following its targets, package scripts and shell scripts.

use std::collections::BTreeSet;
use std::path::Path;

use super::command::{ScriptCommand, SideEffect};
use super::package_json::PackageJson;
use super::proposals::TOP;
use super::top_folder::TopFolder;
use crate::config::Verifier;
use crate::fs::path;
use crate::recipes::{Book, Dialect, Invocation};
use crate::text::wildcard;

/// Programs whose arguments name scripts of a `package.json`.
const SCRIPT_RUNNERS: [&str; 11] =
    ["npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "concurrently", "turbo", "lerna", "nx"];
/// With one of these words, the scripts are those of a workspace's packages.
const ACROSS_PACKAGES: &str =
    "turbo lerna nx workspaces workspace --workspaces --workspace -ws -r --recursive --filter";
/// No project's scripts lead further, and the stack must hold.
const MAX_FOLLOWED: usize = 500;

#[derive(Default)]
pub(super) struct Script {
    /// The commands that lead to no other script, each with its folder.
    work: Vec<(String, ScriptCommand)>,
    /// The first that is found, also among the commands that only lead on.
    pub side_effect: Option<SideEffect>,
}

impl Script {
    /// `members` are the folders of a Node workspace's packages.
    pub(super) fn of(verifier: &Verifier, top: TopFolder<'_>, members: &[String]) -> Self {
        let mut reader = ScriptReader { top, members, followed: BTreeSet::new(), script: Self::default() };
        reader.read_line(&verifier.cwd, &verifier.command_line());
        reader.script
    }

    pub(super) fn runs(&self, tool: &str) -> bool {
        self.work.iter().any(|(_, command)| command.has_any(tool))
    }

    /// Whether these do all that it does. That is so of one that does nothing.
    pub(super) fn is_covered_by(&self, others: &[Self]) -> bool {
        self.work.iter().all(|(folder, command)| others.iter().any(|other| other.does(folder, command)))
    }

    fn does(&self, folder: &str, command: &ScriptCommand) -> bool {
        self.work.iter().any(|(own_folder, own)| own_folder == folder && own.is_same_check_as(command))
    }
}

struct ScriptReader<'a> {
    top: TopFolder<'a>,
    members: &'a [String],
    /// Each script's folder, runner and name. Scripts may call each other in a circle.
    followed: BTreeSet<[String; 3]>,
    script: Script,
}

impl ScriptReader<'_> {
    fn read_lines(&mut self, folder: &str, text: &str) {
        for line in text.replace("\\\n", " ").lines() {
            self.read_line(folder, line);
        }
    }

    fn read_line(&mut self, folder: &str, line: &str) {
        let mut folder = folder.to_owned();
        for command in ScriptCommand::all_in(line) {
            if let Some(other) = command.value_of("cd") {
                folder = joined(&folder, other);
                continue;
            }
            self.script.side_effect = self.script.side_effect.or(command.side_effect());
            if !self.follow(&folder, &command) {
                self.script.work.push((folder.clone(), command));
            }
        }
    }

    /// Returns whether the command leads to a script that could be read.
    fn follow(&mut self, folder: &str, command: &ScriptCommand) -> bool {
        let named_folder = command.value_of("-C --prefix --cwd --dir").map(|other| joined(folder, other));
        let start = named_folder.as_deref().unwrap_or(folder);
        if let Some(runner) = Dialect::of_program(command.program()) {
            self.follow_targets(start, runner, command)
        } else if SCRIPT_RUNNERS.contains(&command.program()) {
            self.follow_packages(start, command)
        } else {
            self.follow_shell_script(folder, command)
        }
    }

    fn follow_targets(&mut self, folder: &str, runner: Dialect, command: &ScriptCommand) -> bool {
        let recipes = self.top.recipes(runner, folder);
        let targets: Vec<_> = command.args().iter().filter(|word| recipes.has(word)).collect();
        for target in &targets {
            self.read_target(folder, runner, &recipes, &Invocation::of(target));
        }
        !targets.is_empty()
    }

    fn read_target(&mut self, folder: &str, runner: Dialect, recipes: &Book, invocation: &Invocation) {
        let target = &invocation.target;
        if !self.is_first_visit(folder, runner.program(), target) {
            return;
        }
        let Some(job) = recipes.job(invocation) else {
            // Unless it is a source file, a pattern or a built-in rule makes it.
            if !self.top.has(&joined(folder, target)) {
                let words = vec![runner.program().to_owned(), target.to_owned()];
                self.script.work.push((folder.to_owned(), ScriptCommand { words }));
            }
            return;
        };
        for needed in &job.needs {
            self.read_target(folder, runner, recipes, needed);
        }
        for line in &job.lines {
            self.read_lines(folder, &line.text);
        }
    }

    fn follow_packages(&mut self, folder: &str, command: &ScriptCommand) -> bool {
        let is_across = command.has_any(ACROSS_PACKAGES) || command.args().iter().any(|word| selects_package(word));
        let folders = if is_across { self.members.to_vec() } else { vec![folder.to_owned()] };
        let mut has_found = false;
        for folder in &folders {
            has_found |= self.follow_package(folder, command);
        }
        has_found
    }

    fn follow_package(&mut self, folder: &str, command: &ScriptCommand) -> bool {
        let Some(package) = PackageJson::in_folder(self.top, folder) else { return false };
        let patterns: Vec<_> = command.args().iter().map(|word| word.trim_start_matches("npm:")).collect();
        let named: Vec<_> = package.script_names().filter(|name| wildcard::any(&patterns, name)).collect();
        for name in named.iter().flat_map(|name| [format!("pre{name}"), (*name).to_owned(), format!("post{name}")]) {
            if let Some(line) = package.script(&name)
                && self.is_first_visit(folder, "npm", &name)
            {
                self.read_line(folder, line);
            }
        }
        !named.is_empty()
    }

    fn follow_shell_script(&mut self, folder: &str, command: &ScriptCommand) -> bool {
        let by_shell = command.args().first().filter(|_| ["sh", "bash"].contains(&command.program()));
        let file = by_shell.unwrap_or(&command.words[0]);
        let Some(text) = self.top.read_in(folder, file) else { return false };
        let has_shell_header = text.starts_with("#!") && text.lines().next().is_some_and(|line| line.ends_with("sh"));
        // A package's launcher says less than its name does.
        if (by_shell.is_none() && !has_shell_header) || file.contains("node_modules/") {
            return false;
        }
        if self.is_first_visit(folder, "sh", file) {
            self.read_lines(folder, &text);
        }
        true
    }

    fn is_first_visit(&mut self, folder: &str, runner: &str, name: &str) -> bool {
        self.followed.len() < MAX_FOLLOWED && self.followed.insert([folder, runner, name].map(str::to_owned))
    }
}

fn selects_package(word: &str) -> bool {
    word == "-w" || word.starts_with("--workspace=") || word.starts_with("--filter=")
}

fn joined(folder: &str, other: &str) -> String {
    let joined = path::normalise(&Path::new(folder).join(other)).to_string_lossy().into_owned();
    if joined.is_empty() { TOP.into() } else { joined }
}
