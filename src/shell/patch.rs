//! The paths in an `apply_patch` document, the edit format of Codex and opencode.

use super::access::Access;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct PatchedFile<'a> {
    pub access: Access,
    pub path: &'a str,
    /// The lines that the patch adds to it.
    pub added: String,
    /// The lines that it takes out.
    pub removed: String,
    /// Whether it takes the place of a file that is there.
    pub overwrites: bool,
}

const ADD: &str = "*** Add File:";
const MOVE: &str = "*** Move to:";
const HEADERS: [(&str, Access); 4] = [
    (ADD, Access::Write),
    ("*** Update File:", Access::Write),
    (MOVE, Access::Write),
    ("*** Delete File:", Access::Delete),
];

pub(crate) fn changes(patch: &str) -> Vec<PatchedFile<'_>> {
    let mut changes: Vec<PatchedFile<'_>> = Vec::new();
    for line in patch.lines() {
        // The tool trims a header line before it reads it.
        let header =
            HEADERS.iter().find_map(|(header, access)| Some((*access, line.trim().strip_prefix(header)?.trim())));
        if let Some((access, path)) = header {
            changes.push(PatchedFile {
                access,
                path,
                added: String::new(),
                removed: String::new(),
                overwrites: may_replace_a_file(line),
            });
        } else if let (Some(added), Some(change)) = (line.strip_prefix('+'), changes.last_mut()) {
            change.added.extend([added, "\n"]);
        } else if let (Some(removed), Some(change)) = (line.strip_prefix('-'), changes.last_mut()) {
            change.removed.extend([removed, "\n"]);
        }
    }
    changes
}

/// Whether it adds or moves a file. Either takes the place of one that is there.
pub(crate) fn may_replace_a_file(patch: &str) -> bool {
    patch.lines().any(|line| [ADD, MOVE].iter().any(|header| line.trim().starts_with(header)))
}

/// The files that a unified diff changes, with git's prefixes removed.
pub(super) fn unified_paths(diff: &str) -> impl Iterator<Item = &str> {
    let headers = diff.lines().filter_map(|line| line.strip_prefix("--- a/").or_else(|| line.strip_prefix("+++ b/")));
    headers.filter_map(|name| name.split('\t').next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_is_found_and_added_lines_are_not_headers() {
        let patch = "*** Begin Patch\r\n*** Add File: a b\n+*** Delete File: no\n*** Update File: c\n  *** Move to: d\n*** Delete File: e\n";
        let found: Vec<_> = changes(patch).into_iter().map(|change| (change.access, change.path)).collect();
        assert_eq!(found, [(Access::Write, "a b"), (Access::Write, "c"), (Access::Write, "d"), (Access::Delete, "e")]);
    }
}
