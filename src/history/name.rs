//! How the history names a path, so that its records outlive a move of the repository.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// JSON holds only text, and a file's name is any bytes.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// A path relative to the main checkout if it lies in there, and otherwise an absolute one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name(PathBuf);

impl Name {
    /// A path that is stored just as it is, such as the text of a link.
    pub(super) fn verbatim(path: PathBuf) -> Self {
        Self(path)
    }

    pub(super) fn below(root: &Path, path: &Path) -> Self {
        Self(path.strip_prefix(root).unwrap_or(path).to_owned())
    }

    pub(super) fn as_path(&self) -> &Path {
        &self.0
    }

    pub(super) fn join(&self, inside: impl AsRef<Path>) -> Self {
        Self(self.0.join(inside))
    }

    /// Whether `other` is this path, or lies beneath it.
    pub(super) fn contains(&self, other: &Self) -> bool {
        self.0.is_absolute() == other.0.is_absolute() && other.0.starts_with(&self.0)
    }

    /// The part that follows `folder`.
    pub(super) fn inside(&self, folder: &Self) -> &Path {
        self.0.strip_prefix(&folder.0).unwrap_or(&self.0)
    }

    /// The folders above it, nearest first.
    pub(super) fn parents(&self) -> impl Iterator<Item = Self> {
        self.0.ancestors().skip(1).map(|parent| Self(parent.to_owned()))
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&percent_encode(self.0.as_os_str().as_encoded_bytes(), ESCAPED))
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Ok(Self(OsString::from_vec(percent_decode_str(&text).collect()).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_json() {
        let name = Name(OsString::from_vec(b"caf\xe9/100%41\n\xc3\xa9".to_vec()).into());
        let json = serde_json::to_string(&name).unwrap();
        assert_eq!(serde_json::from_str::<Name>(&json).unwrap(), name);
    }

    #[test]
    fn the_main_checkout_does_not_contain_what_is_outside_it() {
        let root = Path::new("/repo");
        let top = Name::below(root, root);
        assert!(top.contains(&Name::below(root, Path::new("/repo/a"))));
        assert!(!top.contains(&Name::below(root, Path::new("/repository/a"))));
    }
}
