//! Finds the packages of a workspace by the patterns in its manifest.

use globset::GlobBuilder;
use serde_json::Value;

use super::top_folder::TopFolder;

/// The folders below the top that hold `manifest` and match a pattern. One that starts with `!` takes folders out.
pub(super) fn matching(top: TopFolder<'_>, patterns: &[String], manifest: &str) -> Vec<String> {
    if patterns.is_empty() {
        return Vec::new();
    }
    let manifests = top.files_named(&[manifest]);
    let folders = manifests.iter().filter_map(|file| file.parent()?.to_str());
    folders.filter(|folder| !folder.is_empty() && is_member(folder, patterns)).map(str::to_owned).collect()
}

pub(super) fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn is_member(folder: &str, patterns: &[String]) -> bool {
    let mut exclusions = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!'));
    let is_excluded = exclusions.any(|pattern| matches(pattern, folder) || matches(pattern, &format!("{folder}/")));
    let is_installed = folder.split('/').any(|name| name == "node_modules");
    !is_excluded && !is_installed && patterns.iter().any(|pattern| matches(pattern, folder))
}

fn matches(pattern: &str, folder: &str) -> bool {
    let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_end_matches('/')).literal_separator(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(folder))
}
