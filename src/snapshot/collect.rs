//! Removes the objects that nothing refers to any more.
//!
//! An object stays if a recorded fingerprint leads to it, however old it is. A command that is still running has
//! recorded nothing yet, so what was written lately stays too, with all that it leads to. Git renews the time of an
//! object whenever it would write it again, and a remembered tree is believed for much less long than that grace lasts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::WalkDir;

use super::objects::{CACHES, OBJECTS, Snapshots};
use crate::error::Result;
use crate::fs;
use crate::model::Fingerprint;

/// No command goes this long between taking a snapshot and recording it.
const GRACE: Duration = Duration::from_hours(24);

impl Snapshots<'_> {
    /// Deletes every copy and every remembered hash in a state. Fingerprints can still be told apart afterwards.
    pub(crate) fn remove_all(state: &Path) -> Result<()> {
        fs::remove_tree(&state.join(CACHES))?;
        fs::remove_tree(&state.join(OBJECTS))
    }

    /// `recorded` is every fingerprint that a record holds.
    pub(crate) fn collect(&self, recorded: &[Fingerprint]) -> Result<()> {
        let (old, recent): (Vec<_>, Vec<_>) = self.object_files().into_iter().partition(|file| is_past_grace(file));
        if old.is_empty() {
            return Ok(());
        }
        let recorded_trees = recorded.iter().map(|content| content.tree().to_string());
        let roots = recorded_trees.chain(recent.iter().filter_map(|file| loose_id(file)));
        let Some(needed) = self.reachable_from(roots)? else { return Ok(()) };
        for file in &old {
            // A command may have used it again meanwhile.
            if !self.holds_any(file, &needed)? && is_past_grace(file) {
                remove_with_companions(file)?;
            }
        }
        Ok(())
    }

    /// Loose objects, what a killed git left of one, and the packs that a partial clone has fetched for us.
    fn object_files(&self) -> Vec<PathBuf> {
        let entries = WalkDir::new(self.state.join(OBJECTS)).into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
        files.filter(|file| file.extension().is_none() || is_pack(file)).collect()
    }

    /// `None` if git cannot say, as after damage to an object. Then nothing may go.
    fn reachable_from(&self, roots: impl Iterator<Item = String>) -> Result<Option<HashSet<String>>> {
        let roots: String = roots.filter(|id| is_object_id(id)).map(|id| id + "\n").collect();
        // Most files of a snapshot were hashed and never copied.
        let walk = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin"];
        let listed = self.git_offline()?.attempt_from(&walk, roots.as_bytes())?;
        Ok(listed.success().then(|| String::from_utf8_lossy(&listed.stdout).lines().map(str::to_owned).collect()))
    }

    fn holds_any(&self, file: &Path, needed: &HashSet<String>) -> Result<bool> {
        if !is_pack(file) {
            return Ok(loose_id(file).is_some_and(|id| needed.contains(&id)));
        }
        let Some(index) = fs::read(&file.with_extension("idx"), 1024 * fs::MIB)? else { return Ok(false) };
        let listed = self.git()?.attempt_from(&["show-index"], &index)?;
        let has_needed = String::from_utf8_lossy(&listed.stdout).split_whitespace().any(|word| needed.contains(word));
        Ok(has_needed || !listed.success())
    }
}

fn is_past_grace(file: &Path) -> bool {
    let written = file.metadata().and_then(|facts| facts.modified());
    written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > GRACE))
}

fn is_pack(file: &Path) -> bool {
    file.extension().is_some_and(|kind| kind == "pack")
}

/// A loose object's folder is named after the first two digits of its id, and its file after the rest.
fn loose_id(file: &Path) -> Option<String> {
    let start = file.parent()?.file_name()?.to_str()?;
    let rest = file.file_name()?.to_str()?;
    Some(format!("{start}{rest}"))
}

fn is_object_id(text: &str) -> bool {
    text.len() >= 40 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn remove_with_companions(file: &Path) -> Result<()> {
    if is_pack(file) {
        for companion in ["idx", "rev", "promisor"] {
            fs::remove(&file.with_extension(companion))?;
        }
    }
    fs::remove(file)
}
