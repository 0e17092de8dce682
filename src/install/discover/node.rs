//! Proposes the scripts of a Node project, and of its workspace's packages where the top one has no such script.

use yaml_rust2::YamlLoader;

use super::managers::{self, is_node_manager, locked_node_managers};
use super::members;
use super::package_json::{self, PackageJson};
use super::proposals::{CheckKind, Proposals, TOP, counting, in_folder, verifier};
use super::top_folder::TopFolder;
use crate::text::json;

const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

pub(super) struct NodeProject {
    pub root: Package,
    /// Each comes after those that it depends on, so that they are built first.
    members: Vec<Package>,
}

pub(super) struct Package {
    folder: String,
    pub manifest: PackageJson,
}

impl NodeProject {
    pub(super) fn read(top: TopFolder<'_>, proposals: &mut Proposals) -> Option<Self> {
        // A pnpm workspace needs no manifest at its top.
        let text = top.read("package.json").or_else(|| top.has(PNPM_WORKSPACE).then(|| "{}".into()))?;
        let root = Package::parse(TOP, "package.json", &text, proposals)?;
        let patterns = pnpm_patterns(top).unwrap_or_else(|| root.manifest.workspace_patterns());
        let mut members = Vec::new();
        for folder in members::matching(top, &patterns, "package.json") {
            let file = format!("{folder}/package.json");
            members.extend(top.read(&file).and_then(|text| Package::parse(&folder, &file, &text, proposals)));
        }
        Some(Self { root, members: dependencies_first(members) })
    }

    pub(super) fn member_folders(&self) -> Vec<String> {
        self.members.iter().map(|member| member.folder.clone()).collect()
    }

    /// Whether an install would put anything in `node_modules`.
    pub(super) fn has_packages(&self) -> bool {
        self.root.manifest.has_packages() || !self.members.is_empty()
    }

    /// Whether it has a script that a verifier might run.
    pub(super) fn has_verifying_script(&self) -> bool {
        let check_names = CheckKind::ALL.into_iter().flat_map(CheckKind::names);
        check_names.chain(&["test"]).any(|name| self.packages().any(|package| package.manifest.script(name).is_some()))
    }

    /// The package manager that the project asks for by other means than a lock file.
    pub(super) fn declared_manager(&self, top: TopFolder<'_>) -> Option<&str> {
        self.root.manifest.declared_manager().or_else(|| top.has(PNPM_WORKSPACE).then_some("pnpm"))
    }

    pub(super) fn propose(&self, top: TopFolder<'_>, proposals: &mut Proposals) {
        self.propose_typescript(top, proposals);
        if !self.has_verifying_script() {
            return;
        }
        let Some(manager) = self.manager(top, proposals) else { return };
        for package in self.root_or_members(|manifest| manifest.test_script().is_some()) {
            package.propose_test(manager, proposals);
        }
        for kind in CheckKind::ALL {
            for package in self.root_or_members(|manifest| manifest.scripts_of(kind).next().is_some()) {
                package.propose_checks(manager, kind, proposals);
            }
        }
    }

    fn packages(&self) -> impl Iterator<Item = &Package> {
        [&self.root].into_iter().chain(&self.members)
    }

    /// A script at the top stands for the whole workspace.
    fn root_or_members(&self, has_script: impl Fn(&PackageJson) -> bool) -> &[Package] {
        if has_script(&self.root.manifest) { std::slice::from_ref(&self.root) } else { &self.members }
    }

    fn manager(&self, top: TopFolder<'_>, proposals: &mut Proposals) -> Option<&str> {
        let declared = self.declared_manager(top).filter(|name| is_node_manager(name));
        match (declared, &locked_node_managers(top)[..]) {
            (Some(name), _) => Some(name),
            (None, []) => Some("npm"),
            (None, [only]) => Some(only.name),
            (None, several) => {
                let names = managers::names(several);
                proposals.doubt(format!("There are lock files of {names}, so it is unclear which runs the scripts."));
                None
            }
        }
    }

    /// For a project that has the compiler and no script for it.
    fn propose_typescript(&self, top: TopFolder<'_>, proposals: &mut Proposals) {
        let has_script = self.packages().any(|package| package.manifest.scripts_of(CheckKind::Types).next().is_some());
        // A config that refers to others checks nothing by itself.
        let has_config = top.read("tsconfig.json").is_some_and(|config| !config.contains("\"references\""));
        if has_config && !has_script && self.root.manifest.depends_on("typescript") {
            // `npx` would fetch a package of that name if none were installed.
            proposals.add_tool(CheckKind::Types, "tsc vue-tsc", verifier("tsc", "node_modules/.bin/tsc --noEmit"));
        }
    }
}

impl Package {
    fn parse(folder: &str, file: &str, text: &str, proposals: &mut Proposals) -> Option<Self> {
        match json::parse(text) {
            Ok(value) => Some(Self { folder: folder.to_owned(), manifest: PackageJson(value) }),
            Err(fault) => {
                proposals.doubt(format!("{file} does not parse ({fault}), so no verifier is proposed from it."));
                None
            }
        }
    }

    fn propose_test(&self, manager: &str, proposals: &mut Proposals) {
        let Some(script) = self.manifest.test_script() else { return };
        if package_json::watches_for_changes(script) {
            let owner = if self.folder == TOP { String::new() } else { format!(" of {}", self.folder) };
            return proposals.doubt(format!(
                "The `test` script{owner} watches for changes and would never end, so it is not proposed."
            ));
        }
        let name = format!("{manager}-test");
        // `bun test` is bun's own runner, and ignores the script.
        let command_line = if manager == "bun" { "bun run test".into() } else { format!("{manager} test") };
        let make = if package_json::prints_test_count(script) { counting } else { verifier };
        proposals.tests.push(in_folder(&self.folder, make(&name, &command_line)));
    }

    fn propose_checks(&self, manager: &str, kind: CheckKind, proposals: &mut Proposals) {
        for script in self.manifest.scripts_of(kind) {
            let check = verifier(&format!("{manager}-{script}"), &format!("{manager} run {script}"));
            proposals.add_script(kind, in_folder(&self.folder, check));
        }
    }

    fn depends_on(&self, other: &Self) -> bool {
        other.manifest.name().is_some_and(|name| self.manifest.depends_on(name))
    }
}

fn pnpm_patterns(top: TopFolder<'_>) -> Option<Vec<String>> {
    let documents = YamlLoader::load_from_str(&top.read(PNPM_WORKSPACE)?).ok()?;
    let patterns = documents.first()?["packages"].as_vec()?;
    Some(patterns.iter().filter_map(|pattern| pattern.as_str()).map(str::to_owned).collect())
}

/// Packages that depend on each other in a circle keep their order.
fn dependencies_first(mut waiting: Vec<Package>) -> Vec<Package> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let ready = waiting.iter().position(|package| !waiting.iter().any(|other| package.depends_on(other)));
        ordered.push(waiting.remove(ready.unwrap_or(0)));
    }
    ordered
}
