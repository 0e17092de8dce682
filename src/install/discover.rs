//! Proposes verifiers and worktree setup from the files at the top of a checkout. When unsure, it says so and picks nothing.

mod worktree_root;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use self::worktree_root::OutsideRoot;
use crate::config::{EvidenceKind, EvidenceRule, SetupCommand, Verifier};
use crate::fs;
use crate::text::{self, json};
use crate::verify;

#[derive(Default)]
pub(super) struct Found {
    pub verifiers: Vec<Verifier>,
    pub setup: Option<SetupCommand>,
    pub outside_root: Option<OutsideRoot>,
    pub verifier_doubts: Vec<String>,
    pub worktree_warnings: Vec<String>,
}

/// A package manager, its lock files, and its install that changes none of them.
const MANAGERS: [(&str, &[&str], &str); 5] = [
    ("npm", &["package-lock.json", "npm-shrinkwrap.json"], "ci"),
    ("pnpm", &["pnpm-lock.yaml"], "install --frozen-lockfile"),
    ("yarn", &["yarn.lock"], "install --frozen-lockfile"),
    ("bun", &["bun.lock", "bun.lockb"], "install --frozen-lockfile"),
    ("uv", &["uv.lock"], "sync --frozen"),
];

struct Checkout<'a>(&'a Path);

impl Checkout<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read(&self.0.join(name), 16 * fs::MIB)
            .ok()?
            .map(|bytes| text::without_bom(&String::from_utf8_lossy(&bytes)).to_owned())
    }

    fn mentions(&self, files: &[&str], word: &str) -> bool {
        files.iter().filter_map(|name| self.read(name)).any(|text| text.contains(word))
    }
}

pub(super) fn uses_lint_staged(root: &Path) -> bool {
    let configures = |name: &str| name.starts_with(".lintstagedrc") || name.starts_with("lint-staged.config.");
    Checkout(root).mentions(&["package.json"], "\"lint-staged\"")
        || root.read_dir().into_iter().flatten().flatten().any(|file| configures(&file.file_name().to_string_lossy()))
}

pub(super) fn discover(root: &Path) -> Found {
    let top = Checkout(root);
    let mut found = Found { outside_root: worktree_root::needed(&top), ..Found::default() };
    let locked: Vec<_> = MANAGERS.iter().filter(|(_, locks, _)| locks.iter().any(|lock| top.has(lock))).collect();
    let names: Vec<_> = locked.iter().map(|(name, ..)| *name).collect();
    if let Some(manifest) = top.read("Cargo.toml") {
        let workspace = manifest.lines().any(|line| line.trim() == "[workspace]");
        found.propose(
            "cargo-test",
            if workspace { "cargo test --workspace" } else { "cargo test" },
            EvidenceKind::TestCount,
        );
    }
    match top.read("package.json").map(|text| json::parse(&text)) {
        Some(Ok(package)) => found.node(&package, &names),
        Some(Err(fault)) => found
            .verifier_doubts
            .push(format!("package.json does not parse ({fault}), so no verifier is proposed from it.")),
        None => {}
    }
    found.python(&top, names.contains(&"uv"));
    if top.has("go.mod") {
        // Without `-v`, a package whose tests were all skipped looks like one that passed.
        found.propose("go-test", "go test -v ./...", EvidenceKind::TestCount);
    }
    if ["GNUmakefile", "makefile", "Makefile"]
        .into_iter()
        .find_map(|name| top.read(name))
        .is_some_and(|makefile| verify::has_test_target(&makefile))
    {
        found.propose("make-test", "make test", EvidenceKind::ExitCode);
    }

    match locked[..] {
        [] => found.setup = install_without_lock_file(&top),
        [&(name, _, install)] => {
            let install = if name == "yarn" && top.has(".yarnrc.yml") { "install --immutable" } else { install };
            found.setup = Some(SetupCommand { command: name.into(), args: words(install), timeout_ms: None });
        }
        _ => found.worktree_warnings.push(format!(
            "There are lock files of {}, so no setup is proposed. Set `worktree.setup` yourself.",
            names.join(" and ")
        )),
    }
    if top.has(".env") && !top.has(".worktreeinclude") {
        found.worktree_warnings.push(
            "There is a .env and no .worktreeinclude, so worktrees will lack it. Name it in a .worktreeinclude file."
                .into(),
        );
    }
    found
}

/// A worktree needs packages of its own, and a lock file that appeared there would be a change.
fn install_without_lock_file(top: &Checkout<'_>) -> Option<SetupCommand> {
    let package = json::parse(&top.read("package.json")?).ok()?;
    let has_packages = ["dependencies", "devDependencies", "workspaces"].iter().any(|key| !package[key].is_null());
    let (command, args) = match package["packageManager"].as_str().and_then(|named| named.split('@').next()) {
        None | Some("npm") => ("npm", "install --no-package-lock"),
        Some("pnpm") => ("pnpm", "install --no-lockfile"),
        Some(_) => return None,
    };
    let is_needed = has_packages && package["scripts"]["test"].is_string();
    is_needed.then(|| SetupCommand { command: command.into(), args: words(args), timeout_ms: None })
}

/// Whether a command in a script is a runner whose summary we read.
fn prints_test_count(script: &str) -> bool {
    let mut commands = script.split(['&', ';', '|']).map(|command| {
        let words = command.split_whitespace();
        words.skip_while(|word| word.contains('=') || ["npx", "cross-env"].contains(word)).collect::<Vec<_>>()
    });
    let has_runner = commands.any(|words| match words[..] {
        ["jest" | "vitest", ..] | ["react-scripts", "test", ..] => true,
        ["node", ..] => words.contains(&"--test"),
        _ => false,
    });
    has_runner && !script.contains("reporter") && !script.contains('>')
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}

impl Found {
    fn propose(&mut self, id: &str, line: &str, kind: EvidenceKind) {
        let mut args = words(line);
        self.verifiers.push(Verifier {
            id: id.into(),
            command: args.remove(0),
            args,
            cwd: ".".into(),
            env: BTreeMap::new(),
            required: true,
            timeout_ms: None,
            shell: false,
            acknowledge_risk: false,
            evidence: EvidenceRule { kind, minimum: (kind == EvidenceKind::TestCount).then_some(1), path: None },
        });
    }

    fn node(&mut self, package: &Value, locked: &[&str]) {
        // What `npm init` writes always fails, and a watcher never ends.
        let Some(script) = package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))
        else {
            return;
        };
        if script.split_whitespace().any(|word| matches!(word, "--watch" | "--watchAll" | "watch")) {
            return self
                .verifier_doubts
                .push("The `test` script watches for changes and would never end, so it is not proposed.".into());
        }
        let declared = package["packageManager"].as_str().and_then(|named| named.split('@').next());
        let locked: Vec<_> = locked.iter().copied().filter(|name| *name != "uv").collect();
        let manager = match (declared.filter(|name| MANAGERS.iter().any(|(known, ..)| known == name)), &locked[..]) {
            (Some(name), _) | (None, &[name]) => name,
            (None, []) => "npm",
            (None, several) => {
                return self.verifier_doubts.push(format!(
                    "There are lock files of {}, so it is unclear which runs the tests.",
                    several.join(" and ")
                ));
            }
        };
        let counted = prints_test_count(script);
        // `bun test` is bun's own runner, and ignores the script.
        let line = if manager == "bun" { "bun run test".into() } else { format!("{manager} test") };
        self.propose(
            &format!("{manager}-test"),
            &line,
            if counted { EvidenceKind::TestCount } else { EvidenceKind::ExitCode },
        );
    }

    fn python(&mut self, top: &Checkout<'_>, uv: bool) {
        let configs = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt", "uv.lock"];
        if ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|name| top.has(name))
            || top.mentions(&configs, "pytest")
        {
            self.propose("pytest", if uv { "uv run pytest" } else { "python3 -m pytest" }, EvidenceKind::TestCount);
        } else if configs.iter().any(|name| top.has(name)) {
            self.verifier_doubts
                .push("This Python project shows no sign of pytest, so no verifier is proposed for it.".into());
        }
    }
}
