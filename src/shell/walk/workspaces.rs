//! Finds the packages that a package manager's options choose in a workspace.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::packages::{MANIFEST, Package};
use super::state::Walker;
use crate::shell::{Call, Word};
use crate::text::wildcard;

const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";
const MAX_MEMBERS: usize = 200;

impl Walker<'_> {
    pub(super) fn chosen_packages(&mut self, call: &Call) -> Vec<Package> {
        let selectors = selectors_of(call);
        let wants_root = call.program == "pnpm" && call.spells_one_of("-w --workspace-root");
        if selectors.is_empty() && !wants_root {
            return Vec::from_iter(self.nearest_package());
        }
        let Some((root, patterns)) = self.workspace() else { return Vec::new() };
        if selectors.is_empty() {
            return Vec::from_iter(self.package_in(&root));
        }
        let matching = patterns.iter().flat_map(|pattern| self.paths_matching(&root, pattern));
        let folders: Vec<_> = matching.filter(|folder| folder.join(MANIFEST).is_file()).take(MAX_MEMBERS).collect();
        let members = folders.iter().filter_map(|folder| self.package_in(folder));
        members.filter(|member| is_selected(member, &selectors, &root)).collect()
    }

    /// The top of the workspace around the working directory, and the patterns of its packages' folders.
    fn workspace(&mut self) -> Option<(PathBuf, Vec<String>)> {
        let here = self.local_path(&Word::here())?;
        here.ancestors().find_map(|folder| {
            let patterns = match self.text_of(&folder.join(PNPM_WORKSPACE)) {
                Some(settings) => listed_in_yaml(&settings),
                None => listed_in_manifest(&self.package_in(folder)?.manifest)?,
            };
            Some((folder.to_owned(), patterns))
        })
    }
}

/// Names or folders of packages, as patterns.
fn selectors_of(call: &Call) -> Vec<&str> {
    let operands: Vec<_> = call.operand_texts().collect();
    let options = if call.program == "npm" { ["-w", "--workspace"] } else { ["-F", "--filter"] };
    let named: Vec<_> = call.values(options).map(|word| word.text.as_str()).collect();
    match (call.program.as_str(), &operands[..]) {
        ("yarn", ["workspace", name, ..]) => vec![name],
        ("yarn", ["workspaces", ..]) => vec!["*"],
        // To npm's reader of options, `-ws` is `-w s`.
        ("npm", _) if call.has_spelled("--workspaces") || named == ["s"] => vec!["*"],
        ("pnpm", _) if named.is_empty() && call.spells_one_of("-r --recursive") => vec!["*"],
        _ => named,
    }
}

fn is_selected(package: &Package, selectors: &[&str], root: &Path) -> bool {
    let name = package.manifest["name"].as_str().unwrap_or_default();
    let folder = package.folder.strip_prefix(root).unwrap_or(&package.folder).to_string_lossy();
    let spellings = [name, name.rsplit('/').next().unwrap_or(name), &folder];
    let names_it = |selector: &str| {
        let pattern = selector.trim_start_matches("./").trim_end_matches("...").trim_end_matches('/');
        spellings.iter().any(|spelling| wildcard::matches(pattern, spelling))
    };
    let (unwanted, wanted): (Vec<&str>, Vec<&str>) = selectors.iter().partition(|selector| selector.starts_with('!'));
    (wanted.is_empty() || wanted.into_iter().any(names_it)) && !unwanted.iter().any(|selector| names_it(&selector[1..]))
}

/// Yarn also takes them under a key of their own.
fn listed_in_manifest(manifest: &Value) -> Option<Vec<String>> {
    let workspaces = &manifest["workspaces"];
    let patterns = workspaces.get("packages").unwrap_or(workspaces).as_array()?;
    Some(patterns.iter().filter_map(Value::as_str).map(str::to_owned).collect())
}

/// The items below `packages:`.
fn listed_in_yaml(settings: &str) -> Vec<String> {
    let below = settings.lines().skip_while(|line| !line.starts_with("packages:")).skip(1);
    let items = below
        .take_while(|line| !line.starts_with(char::is_alphabetic))
        .filter_map(|line| line.trim().strip_prefix('-'));
    items
        .filter_map(|item| item.split_whitespace().next())
        .map(|item| item.trim_matches(['"', '\'']).to_owned())
        .collect()
}
