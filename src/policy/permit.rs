//! A person's permission for one exact call, in one directory, once.
//!
//! Permits are in the home folder, which a sandboxed agent cannot write.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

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
    let expires = path(digest).ok().and_then(|path| fs::read_text(&path, fs::MIB).ok().flatten());
    expires.and_then(|expires| expires.parse().ok()).is_some_and(|expires: Timestamp| Timestamp::now() < expires)
}

/// Uses a permit up. Of two hooks that race for it, only one can remove the file.
pub(crate) fn redeem(digest: &str) -> bool {
    let is_valid = is_granted(digest);
    path(digest).is_ok_and(|path| std::fs::remove_file(path).is_ok()) && is_valid
}
