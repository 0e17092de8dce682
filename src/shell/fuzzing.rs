//! What must hold for any input. The targets in `fuzz/` call these.

use crate::shell::Access;
use crate::shell::patch::{PatchedFile, changes, unified_paths};

/// `apply_patch` documents and unified diffs.
pub fn patches(patch: &str) {
    let mut found = changes(patch);
    for path in found.iter().map(|change| change.path).chain(unified_paths(patch)) {
        assert!(patch.contains(path) && !path.contains('\n'));
    }

    // Nothing hides the header that follows it.
    let longer = format!("{patch}\n*** Delete File: last\n");
    found.push(PatchedFile { access: Access::Delete, path: "last", added: String::new(), overwrites: false });
    assert_eq!(heads(&changes(&longer)), heads(&found));

    // As a file's content, it is only text.
    let added: String = patch.replace('\r', "").lines().flat_map(|line| [line, "\n"]).collect();
    let quoted: String = added.lines().flat_map(|line| ["+", line, "\n"]).collect();
    assert_eq!(
        changes(&format!("*** Add File: a\n{quoted}")),
        [PatchedFile { access: Access::Write, path: "a", added, overwrites: true }]
    );
}

fn heads<'a>(files: &[PatchedFile<'a>]) -> Vec<(Access, &'a str)> {
    files.iter().map(|file| (file.access, file.path)).collect()
}
