//! Proposes verifiers and worktree setup from the files at the top of a checkout. When unsure, it says so and picks nothing.

mod package_json;
mod top_folder;
mod worktree_root;

use std::collections::BTreeMap;
use std::path::Path;

use self::package_json::PackageJson;
use self::top_folder::TopFolder;
use self::worktree_root::{OutsideReason, OutsideRoot};
use crate::config::{EvidenceKind, EvidenceRule, SetupCommand, Verifier};
use crate::text::json;
use crate::verify;

#[derive(Default)]
pub(super) struct Discovery {
    pub verifiers: Vec<Verifier>,
    pub setup: Option<SetupCommand>,
    outside_root: Option<OutsideRoot>,
    /// Why a verifier that one might expect is not proposed.
    pub verifier_doubts: Vec<String>,
    pub worktree_warnings: Vec<String>,
}

struct PackageManager {
    name: &'static str,
    lock_files: &'static [&'static str],
    /// The arguments of its install that changes no lock file.
    frozen_install: &'static str,
}

const NODE_MANAGERS: &[PackageManager] = &[
    PackageManager { name: "npm", lock_files: &["package-lock.json", "npm-shrinkwrap.json"], frozen_install: "ci" },
    PackageManager { name: "pnpm", lock_files: &["pnpm-lock.yaml"], frozen_install: "install --frozen-lockfile" },
    PackageManager { name: "yarn", lock_files: &["yarn.lock"], frozen_install: "install --frozen-lockfile" },
    PackageManager { name: "bun", lock_files: &["bun.lock", "bun.lockb"], frozen_install: "install --frozen-lockfile" },
];
const UV: &PackageManager = &PackageManager { name: "uv", lock_files: &["uv.lock"], frozen_install: "sync --frozen" };

pub(super) fn discover(checkout: &Path) -> Discovery {
    let top = TopFolder { path: checkout };
    let mut discovery = Discovery::default();
    let package = discovery.read_package_json(top);

    discovery.propose_cargo(top);
    if let Some(package) = &package {
        discovery.propose_node(top, package);
    }
    discovery.propose_python(top);
    discovery.propose_go(top);
    discovery.propose_make(top);

    discovery.propose_setup(top, package.as_ref());
    discovery.propose_root(top, package.as_ref());
    if top.has(".env") && !top.has(".worktreeinclude") {
        discovery.worktree_warnings.push(
            "There is a .env and no .worktreeinclude, so worktrees will lack it. Name it in a .worktreeinclude file."
                .into(),
        );
    }
    discovery
}

pub(super) fn uses_lint_staged(checkout: &Path) -> bool {
    let mut files = checkout.read_dir().into_iter().flatten().flatten();
    TopFolder { path: checkout }.mentions(&["package.json"], "\"lint-staged\"")
        || files.any(|file| configures_lint_staged(&file.file_name().to_string_lossy()))
}

fn configures_lint_staged(name: &str) -> bool {
    name.starts_with(".lintstagedrc") || name.starts_with("lint-staged.config.")
}

impl Discovery {
    /// The root that worktrees need under the config's `setup`. A step that the user wrote may well install the packages.
    pub(super) fn outside_root(&self, setup: &[SetupCommand]) -> Option<&OutsideRoot> {
        let outside = self.outside_root.as_ref()?;
        let has_users_step = setup.iter().any(|step| Some(step) != self.setup.as_ref());
        let is_cured = has_users_step && matches!(outside.reason, OutsideReason::BorrowedPackages);
        (!is_cured).then_some(outside)
    }

    fn read_package_json(&mut self, top: TopFolder<'_>) -> Option<PackageJson> {
        match json::parse(&top.read("package.json")?) {
            Ok(value) => Some(PackageJson(value)),
            Err(fault) => {
                self.doubt(format!("package.json does not parse ({fault}), so no verifier is proposed from it."));
                None
            }
        }
    }

    fn doubt(&mut self, why: impl Into<String>) {
        self.verifier_doubts.push(why.into());
    }

    fn propose(&mut self, id: &str, command_line: &str, kind: EvidenceKind) {
        let mut args = words(command_line);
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

    fn propose_cargo(&mut self, top: TopFolder<'_>) {
        let Some(manifest) = top.read("Cargo.toml") else { return };
        let is_workspace = manifest.lines().any(|line| line.trim() == "[workspace]");
        let command_line = if is_workspace { "cargo test --workspace" } else { "cargo test" };
        self.propose("cargo-test", command_line, EvidenceKind::TestCount);
    }

    fn propose_node(&mut self, top: TopFolder<'_>, package: &PackageJson) {
        // What `npm init` writes always fails.
        let Some(script) = package.test_script().filter(|script| !script.contains("no test specified")) else { return };
        if package_json::watches_for_changes(script) {
            return self.doubt("The `test` script watches for changes and would never end, so it is not proposed.");
        }
        let declared = package.declared_manager().filter(|name| is_node_manager(name));
        let manager = match (declared, &locked_node_managers(top)[..]) {
            (Some(name), _) => name,
            (None, []) => "npm",
            (None, [only]) => only.name,
            (None, several) => {
                let names = names(several);
                return self.doubt(format!("There are lock files of {names}, so it is unclear which runs the tests."));
            }
        };
        // `bun test` is bun's own runner, and ignores the script.
        let command_line = if manager == "bun" { "bun run test".into() } else { format!("{manager} test") };
        let kind =
            if package_json::prints_test_count(script) { EvidenceKind::TestCount } else { EvidenceKind::ExitCode };
        self.propose(&format!("{manager}-test"), &command_line, kind);
    }

    fn propose_python(&mut self, top: TopFolder<'_>) {
        let configs = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt", "uv.lock"];
        if top.has_any(&["pytest.ini", "conftest.py", "tests/conftest.py"]) || top.mentions(&configs, "pytest") {
            let command_line = if top.has_any(UV.lock_files) { "uv run pytest" } else { "python3 -m pytest" };
            self.propose("pytest", command_line, EvidenceKind::TestCount);
        } else if top.has_any(&configs) {
            self.doubt("This Python project shows no sign of pytest, so no verifier is proposed for it.");
        }
    }

    fn propose_go(&mut self, top: TopFolder<'_>) {
        if top.has("go.mod") {
            // Without `-v`, a package whose tests were all skipped looks like one that passed.
            self.propose("go-test", "go test -v ./...", EvidenceKind::TestCount);
        }
    }

    fn propose_make(&mut self, top: TopFolder<'_>) {
        let makefile = ["GNUmakefile", "makefile", "Makefile"].into_iter().find_map(|name| top.read(name));
        if makefile.is_some_and(|makefile| verify::has_test_target(&makefile)) {
            self.propose("make-test", "make test", EvidenceKind::ExitCode);
        }
    }

    fn propose_setup(&mut self, top: TopFolder<'_>, package: Option<&PackageJson>) {
        let mut locked = locked_node_managers(top);
        locked.extend(top.has_any(UV.lock_files).then_some(UV));
        match locked[..] {
            [] => self.setup = package.and_then(install_without_lock_file),
            [only] if only.name == "yarn" && top.has(".yarnrc.yml") => {
                self.setup = Some(setup_command("yarn", "install --immutable"));
            }
            [only] => self.setup = Some(setup_command(only.name, only.frozen_install)),
            _ => self.worktree_warnings.push(format!(
                "There are lock files of {}, so no setup is proposed. Set `worktree.setup` yourself.",
                names(&locked)
            )),
        }
    }

    fn propose_root(&mut self, top: TopFolder<'_>, package: Option<&PackageJson>) {
        let installs_packages = self.setup.as_ref().is_some_and(|step| is_node_manager(&step.command));
        let node_reason = package.and_then(|package| match package.searching_runner() {
            Some(runner) => Some(OutsideReason::SearchingRunner(runner)),
            None => (needs_packages(top, package) && !installs_packages).then_some(OutsideReason::BorrowedPackages),
        });
        self.outside_root = worktree_root::needed(top, node_reason);
    }
}

fn is_node_manager(name: &str) -> bool {
    NODE_MANAGERS.iter().any(|manager| manager.name == name)
}

fn locked_node_managers(top: TopFolder<'_>) -> Vec<&'static PackageManager> {
    NODE_MANAGERS.iter().filter(|manager| top.has_any(manager.lock_files)).collect()
}

fn names(managers: &[&PackageManager]) -> String {
    managers.iter().map(|manager| manager.name).collect::<Vec<_>>().join(" and ")
}

/// Without tests or a lock file, a `package.json` is likely to name only tools.
fn needs_packages(top: TopFolder<'_>, package: &PackageJson) -> bool {
    package.has_packages() && (package.test_script().is_some() || !locked_node_managers(top).is_empty())
}

/// A worktree needs packages of its own, and a lock file that appeared there would be a change.
fn install_without_lock_file(package: &PackageJson) -> Option<SetupCommand> {
    if !package.has_packages() || package.test_script().is_none() {
        return None;
    }
    match package.declared_manager() {
        None | Some("npm") => Some(setup_command("npm", "install --no-package-lock")),
        Some("pnpm") => Some(setup_command("pnpm", "install --no-lockfile")),
        Some(_) => None,
    }
}

fn setup_command(program: &str, args: &str) -> SetupCommand {
    SetupCommand { command: program.into(), args: words(args), timeout_ms: None }
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}
