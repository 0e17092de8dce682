//! Follows npm, pnpm, Yarn and Bun into the scripts of a `package.json`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::state::Walker;
use crate::shell::script::ScriptPart;
use crate::shell::{Call, Word};
use crate::text::{self, wildcard};

pub(super) const MANIFEST: &str = "package.json";
/// What an install runs of the project's own scripts.
const AFTER_INSTALL: [&str; 2] = ["install", "prepare"];
/// A script of one of these names needs `run` before it.
const OWN_COMMANDS: &str = "add|audit|bin|cache|config|create|dedupe|dlx|exec|help|import|info|init|link|list|login|ls|\
    outdated|pack|patch|prune|publish|rebuild|remove|rm|uninstall|unlink|up|update|upgrade|version|why|x";

pub(super) struct Package {
    pub folder: PathBuf,
    pub manifest: Value,
}

impl Package {
    fn script(&self, name: &str) -> Option<&str> {
        self.manifest["scripts"][name].as_str()
    }
}

/// The scripts that a command asks for.
struct Request<'c> {
    names: Vec<&'c str>,
    arguments: Vec<Word>,
}

impl Walker<'_> {
    /// Returns whether the call runs a script of a package.
    pub(super) fn run_package_scripts(&mut self, call: &Call) -> bool {
        match call.program.as_str() {
            "npm" | "pnpm" | "yarn" | "bun" if !call.has_spelled("--help") => self.run_package_manager(call),
            "node" if call.has_spelled("--run") => self.run_with_node(call),
            "run-s" | "run-p" | "npm-run-all" => self.run_matching_scripts(call.operand_texts()),
            "concurrently" => self.run_matching_scripts(call.operand_texts().filter_map(|it| it.strip_prefix("npm:"))),
            _ => false,
        }
    }

    fn run_package_manager(&mut self, call: &Call) -> bool {
        let Some(request) = request_of(call) else { return false };
        // A script starts its own package manager again by this name.
        self.export("npm_execpath", Word::literal(&call.program));
        let mut has_run = false;
        for package in self.chosen_packages(call) {
            for name in &request.names {
                has_run |= if call.has("--ignore-scripts") {
                    self.run_entry(&package, name, &request.arguments)
                } else if package.script(name).is_some() || request.names == AFTER_INSTALL {
                    self.run_with_pre_and_post(&package, name, &request.arguments)
                } else {
                    false
                };
            }
        }
        has_run
    }

    /// `node --run NAME`, which leaves out the `pre` and `post` scripts.
    fn run_with_node(&mut self, call: &Call) -> bool {
        let Some(name) = call.values(["--run"]).next() else { return false };
        self.nearest_package().is_some_and(|package| self.run_entry(&package, &name.text, call.wrapped()))
    }

    fn run_matching_scripts<'p>(&mut self, patterns: impl Iterator<Item = &'p str>) -> bool {
        let Some(package) = self.nearest_package() else { return false };
        let mut has_run = false;
        for pattern in patterns.filter_map(|pattern| pattern.split(' ').next()) {
            let names = package.manifest["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys());
            for name in names.filter(|name| names_script(pattern, name)) {
                has_run |= self.run_with_pre_and_post(&package, name, &[]);
            }
        }
        has_run
    }

    /// Returns whether the script itself is there.
    fn run_with_pre_and_post(&mut self, package: &Package, name: &str, arguments: &[Word]) -> bool {
        self.run_entry(package, &format!("pre{name}"), &[]);
        let is_there = self.run_entry(package, name, arguments);
        self.run_entry(package, &format!("post{name}"), &[]);
        is_there
    }

    fn run_entry(&mut self, package: &Package, name: &str, arguments: &[Word]) -> bool {
        let Some(script) = package.script(name) else { return false };
        let code = arguments.iter().fold(script.to_owned(), |code, word| format!("{code} {}", as_argument(word)));
        self.isolated(|walker| {
            walker.move_to(&Word::of_path(&package.folder));
            for (key, value) in package.manifest["config"].as_object().into_iter().flatten() {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                walker.export(&format!("npm_package_config_{key}"), Word::literal(text));
            }
            walker.set_positional(&[]);
            walker.exit_on_error(false);
            let part = ScriptPart::Named(name.to_owned());
            walker.run_in_new_shell(package.folder.join(MANIFEST), part, code, &Word::unknown())
        });
        true
    }

    pub(super) fn nearest_package(&mut self) -> Option<Package> {
        let here = self.local_path(&Word::here())?;
        let folder = here.ancestors().find(|folder| self.will_exist(&folder.join(MANIFEST)))?;
        self.package_in(folder)
    }

    pub(super) fn package_in(&mut self, folder: &Path) -> Option<Package> {
        let text = self.may_open_a_file().then(|| self.text_of(&folder.join(MANIFEST)))??;
        self.script_budget.spend(text.len() / 64);
        Some(Package { folder: folder.to_owned(), manifest: serde_json::from_str(&text).ok()? })
    }
}

fn request_of(call: &Call) -> Option<Request<'_>> {
    let operands: Vec<_> = call.operand_texts().collect();
    let command = match (call.program.as_str(), &operands[..]) {
        ("yarn", ["workspace", _, rest @ ..] | ["workspaces", "foreach", rest @ ..] | ["workspaces", rest @ ..]) => {
            rest
        }
        (_, all) => all,
    };
    let name = match (call.program.as_str(), command) {
        (_, ["run" | "run-script", name, ..]) => *name,
        (_, ["install" | "i" | "ci"]) | ("yarn", []) => {
            let installs = !call.is_inert() && !call.has_one_of("--ignore-scripts -g --global -v --version");
            return installs.then(|| Request { names: AFTER_INSTALL.into(), arguments: Vec::new() });
        }
        ("bun", ["test" | "build", ..]) | (_, ["install" | "i" | "run", ..]) => return None,
        ("npm" | "pnpm", ["t" | "tst", ..]) => "test",
        (_, [name @ ("test" | "start" | "stop" | "restart"), ..]) => *name,
        ("pnpm" | "yarn" | "bun", [name, ..]) if !wildcard::one_of(OWN_COMMANDS, name) => *name,
        _ => return None,
    };
    Some(Request { names: vec![name], arguments: arguments_after(name, call) })
}

/// npm keeps the options before `--` for itself.
fn arguments_after(name: &str, call: &Call) -> Vec<Word> {
    let is_name = |word: &Word| word.text == name || (name == "test" && matches!(&*word.text, "t" | "tst"));
    let words: Vec<_> =
        if call.program == "npm" { call.operand_words().collect() } else { call.arguments.iter().collect() };
    words.into_iter().skip_while(|word| !is_name(word)).skip(1).filter(|word| word.text != "--").cloned().collect()
}

/// The calling shell has expanded a pattern, so it stays one.
fn as_argument(word: &Word) -> String {
    if word.glob { word.text.clone() } else { text::quote(&word.text).into_owned() }
}

/// A single `*` stops at a colon, so `test:*` leaves out `test:db:reset`.
fn names_script(pattern: &str, name: &str) -> bool {
    wildcard::matches(pattern, name)
        && (pattern.contains("**") || pattern.split(':').count() == name.split(':').count())
}
