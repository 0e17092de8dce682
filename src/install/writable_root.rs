//! Opens a worktree folder outside the repository to a sandbox that takes its writable folders from a TOML file.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toml_edit::DocumentMut;

use super::block::{self, Comments, MarkedBlock};
use super::managed::MAX_FILE_BYTES;
use super::site::Site;
use crate::config::Config;
use crate::error::Result;
use crate::fs;
use crate::git::Git;
use crate::harness::Harness;

/// In the checkout. The harness has one of the same name in its own folder.
pub(super) const FILE: &str = ".codex/config.toml";
const TABLE: &str = "sandbox_workspace_write";
const KEY: &str = "writable_roots";

/// The folder for worktrees, if there are to be any and it lies outside the repository.
pub(super) fn outside_root(site: &Site, config: &Config) -> Option<PathBuf> {
    let main = site.checkout().filter(|_| config.isolates())?;
    config.worktree.chosen_root(main).filter(|root| !root.starts_with(main))
}

pub(super) fn reads_file(harness: &Harness) -> bool {
    harness.hook_files.iter().any(|name| name == FILE)
}

/// Our block holds a path of this machine, so git must not track the file. And TOML allows a table only once.
pub(super) fn file_can_take_block(checkout: &Path) -> Result<bool> {
    if Git::at(checkout).attempt(&["ls-files", "--error-unmatch", "--", FILE])?.success() {
        return Ok(false);
    }
    let text = fs::read_text(&checkout.join(FILE), MAX_FILE_BYTES)?.unwrap_or_default();
    let theirs = block::outside(&text, Comments::Hash).parse::<DocumentMut>();
    Ok(theirs.is_ok_and(|theirs| !theirs.contains_key(TABLE)))
}

/// The project's list replaces the user's, so it repeats that.
pub(super) fn block(harness: &'static Harness, root: &Path) -> Result<MarkedBlock> {
    let mut roots = users_roots(&harness.home_dir()?.join("config.toml")).unwrap_or_default();
    roots.push(root.to_string_lossy().into_owned());
    Ok(MarkedBlock { id: "worktree-root".into(), body: format!("[{TABLE}]\n{KEY} = {}", Value::from(roots)) })
}

fn users_roots(file: &Path) -> Option<Vec<String>> {
    let config: DocumentMut = fs::read_text(file, MAX_FILE_BYTES).ok()??.parse().ok()?;
    let roots = config.get(TABLE)?.get(KEY)?.as_array()?.iter().filter_map(toml_edit::Value::as_str);
    // A relative one starts at the folder of its file.
    let placed = roots.map(|root| if root.starts_with('~') { root.into() } else { file.with_file_name(root) });
    Some(placed.map(|root: PathBuf| root.to_string_lossy().into_owned()).collect())
}
