//! Proposes verifiers for a Python project, or for the packages of a uv workspace.

use serde_json::Value;

use super::members;
use super::proposals::{CheckKind, Proposals, counting, in_folder, verifier};
use super::top_folder::TopFolder;

const CONFIGS: [&str; 6] =
    ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt", "uv.lock"];
const TEST_FILES: [&str; 2] = ["test_*.py", "*_test.py"];

struct Tool {
    name: &'static str,
    kind: CheckKind,
    command_line: &'static str,
    /// Its own config files.
    files: &'static [&'static str],
    /// The starts of its sections in a shared config file.
    sections: &'static [&'static str],
}

const TOOLS: [Tool; 4] = [
    Tool {
        name: "ruff",
        kind: CheckKind::Lint,
        // Its config may turn fixing on.
        command_line: "ruff check --no-fix",
        files: &["ruff.toml", ".ruff.toml"],
        sections: &["[tool.ruff"],
    },
    Tool {
        name: "flake8",
        kind: CheckKind::Lint,
        command_line: "flake8",
        files: &[".flake8"],
        sections: &["[flake8]"],
    },
    Tool {
        name: "mypy",
        kind: CheckKind::Types,
        command_line: "mypy",
        files: &["mypy.ini", ".mypy.ini"],
        sections: &["[tool.mypy", "[mypy]"],
    },
    Tool {
        name: "pyright",
        kind: CheckKind::Types,
        command_line: "pyright",
        files: &["pyrightconfig.json"],
        sections: &["[tool.pyright"],
    },
];

pub(super) fn propose(top: TopFolder<'_>, proposals: &mut Proposals) {
    let members = workspace_members(top);
    let uv_run =
        if members.is_empty() { top.has("uv.lock").then_some("uv run") } else { Some("uv run --all-packages") };
    if uses_pytest(top, &members) {
        propose_pytest(top, &members, &format!("{} pytest", uv_run.unwrap_or("python3 -m")), proposals);
    } else if top.has_any(&CONFIGS) {
        proposals.doubt("This Python project shows no sign of pytest, so no tests are proposed for it.");
    }
    for tool in TOOLS.iter().filter(|tool| tool.is_configured(top)) {
        let launcher = uv_run.map(|uv_run| format!("{uv_run} ")).unwrap_or_default();
        let mut check = verifier(tool.name, &format!("{launcher}{}", tool.command_line));
        if tool.name == "mypy" && !names_mypy_targets(top) {
            check.args.push(".".into());
        }
        proposals.add_tool(tool.kind, tool.name, check);
    }
}

/// The folders of a uv workspace's packages, without the top one.
pub(super) fn workspace_members(top: TopFolder<'_>) -> Vec<String> {
    let project = pyproject(top);
    let workspace = &project["tool"]["uv"]["workspace"];
    let mut patterns = members::strings(&workspace["members"]);
    patterns.extend(members::strings(&workspace["exclude"]).iter().map(|pattern| format!("!{pattern}")));
    members::matching(top, &patterns, "pyproject.toml")
}

fn pyproject(top: TopFolder<'_>) -> Value {
    top.read("pyproject.toml").and_then(|text| toml_edit::de::from_str(&text).ok()).unwrap_or_default()
}

fn uses_pytest(top: TopFolder<'_>, members: &[String]) -> bool {
    top.has_any(&["pytest.ini", "conftest.py", "tests/conftest.py"])
        || top.mentions(&CONFIGS, "pytest")
        || members.iter().any(|member| top.mentions(&[&format!("{member}/pyproject.toml")], "pytest"))
}

/// Each package is tested by itself: it may have its own settings, and pytest refuses two test files of one name.
fn propose_pytest(top: TopFolder<'_>, members: &[String], command_line: &str, proposals: &mut Proposals) {
    let mut test_files = if members.is_empty() { Vec::new() } else { top.files_named(&TEST_FILES) };
    let mut at_top = counting("pytest", command_line);
    let mut of_members = Vec::new();
    for member in members {
        if test_files.extract_if(.., |file| file.starts_with(member)).count() > 0 {
            of_members.push(in_folder(member, counting("pytest", command_line)));
            at_top.args.push(format!("--ignore={member}"));
        }
    }
    if of_members.is_empty() || !test_files.is_empty() {
        proposals.tests.push(at_top);
    }
    proposals.tests.extend(of_members);
}

/// A path on the command line would replace those of the config.
fn names_mypy_targets(top: TopFolder<'_>) -> bool {
    const KEYS: [&str; 3] = ["files", "packages", "modules"];
    let project = pyproject(top);
    let ini_files = ["mypy.ini", ".mypy.ini", "setup.cfg"].iter().filter_map(|name| top.read(name));
    let ini: String = ini_files.collect();
    let section =
        ini.lines().skip_while(|line| line.trim() != "[mypy]").skip(1).take_while(|line| !line.starts_with('['));
    let mut ini_keys = section.filter_map(|line| Some(line.split_once('=')?.0.trim()));
    ini_keys.any(|key| KEYS.contains(&key)) || KEYS.iter().any(|key| !project["tool"]["mypy"][key].is_null())
}

impl Tool {
    fn is_configured(&self, top: TopFolder<'_>) -> bool {
        top.has_any(self.files) || self.sections.iter().any(|section| top.mentions(&CONFIGS, section))
    }
}
