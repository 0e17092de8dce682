//! A file that is wholly ours. It is replaced or removed only while it is as we wrote it.

use super::formatting::{content_hash, has_hash, substance_hash};
use super::records::FileRecord;

/// Starts a file that several installations share. None of them has its hash, so it ends with its own.
const MANAGED_MARK: &str = "# agent-ops managed:";
const SEAL: &str = "# If you edit this file, agent-ops leaves it alone. sha256: ";

/// Someone else wrote or edited the file.
pub(super) struct NotOurs;

/// The text with its seal, if it needs one.
pub(super) fn sealed(text: String) -> String {
    if text.starts_with(MANAGED_MARK) { format!("{text}{SEAL}{}\n", content_hash(&text)) } else { text }
}

pub(super) fn lacks_seal(text: &str) -> bool {
    text.starts_with(MANAGED_MARK) && !text.contains(SEAL)
}

fn has_unbroken_seal(found: &str) -> bool {
    found.starts_with(MANAGED_MARK)
        && found.split_once(SEAL).is_some_and(|(text, hash)| hash.trim_end() == content_hash(text))
}

/// What the file should hold; `None` for no file.
pub(super) fn reconcile<'t>(
    found: Option<&'t str>,
    wanted: Option<&'t str>,
    record: &mut Option<FileRecord>,
) -> Result<Option<&'t str>, NotOurs> {
    let wanted_hash = wanted.map(substance_hash);
    let written_hash = record.as_ref().and_then(|record| record.hash.as_deref()).unwrap_or_default();
    let after = match found {
        None => wanted,
        // One that is exactly as an earlier release wrote it is brought into today's layout.
        Some(found) if written_hash == content_hash(found) => {
            if wanted.map(content_hash).as_deref() == Some(written_hash) { Some(found) } else { wanted }
        }
        Some(found) if wanted_hash == Some(substance_hash(found)) => Some(found),
        Some(found) if has_unbroken_seal(found) || has_hash(found, written_hash) => wanted,
        Some(_) => return Err(NotOurs),
    };
    *record = Some(FileRecord { hash: wanted_hash, ..FileRecord::default() });
    Ok(after)
}
