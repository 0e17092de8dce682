//! A person's permission for one exact call, in one directory, once.
//!
//! Permits are in the home folder, which a sandboxed agent cannot write.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use crate::debug_log::debug;
use crate::env;
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::text;

pub(crate) const LIFETIME: SignedDuration = SignedDuration::from_mins(10);
const CODE_LENGTH: usize = 8;

/// Identifies a call in a directory.
pub(crate) fn digest(call: &str, dir: &Path) -> String {
    text::sha256([dir.as_os_str().as_encoded_bytes(), b"\0", call.as_bytes()].concat())
}

/// The part of a digest that a person types.
pub(crate) fn code(digest: &str) -> &str {
    digest.get(..CODE_LENGTH).unwrap_or(digest)
}

fn path(digest: &str) -> Result<PathBuf> {
    // Hashed again, because the digest may have come from a log that anyone could edit.
    Ok(env::user_dir()?.join("permits").join(text::sha256(digest)))
}

/// Returns when the permit expires.
pub(crate) fn grant(digest: &str) -> Result<Timestamp> {
    let expires = Timestamp::now().saturating_add(LIFETIME).unwrap_or(Timestamp::MIN);
    fs::write(&path(digest)?, expires.to_string().as_bytes(), Mode::Private)?;
    Ok(expires)
}

/// Whether a permit waits to be used.
pub(crate) fn is_granted(digest: &str) -> bool {
    expiry(digest).is_some_and(|expires| Timestamp::now() < expires)
}

fn expiry(digest: &str) -> Option<Timestamp> {
    let text = fs::read_text(&path(digest).ok()?, fs::MIB).ok()??;
    text.parse().ok()
}

/// Uses a permit up, and says whether there was one. Of two hooks that race for it, only one can remove the file.
pub(crate) fn redeem(digest: &str) -> bool {
    let is_valid = is_granted(digest);
    let is_removed = path(digest).is_ok_and(|path| std::fs::remove_file(path).is_ok());
    match (is_removed, is_valid) {
        (true, true) => debug!("permit: {} is spent on this call", code(digest)),
        (true, false) => debug!("permit: {} has expired", code(digest)),
        (false, _) => debug!("permit: none is granted for {}", code(digest)),
    }
    is_removed && is_valid
}
