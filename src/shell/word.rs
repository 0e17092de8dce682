//! A value as far as it can be known without running anything.

use std::borrow::Cow;
use std::fmt;

/// Stands for text that cannot be known. It is a private-use character so that it survives being
/// pasted into a nested command line and parsed again.
pub(crate) const UNKNOWN: char = '\u{f8f0}';
/// Stands for text that came from the network.
pub(super) const DOWNLOADED: char = '\u{f8f1}';
/// Unknown text that is a version of a file from git's history.
pub(super) const STORED_VERSION: &str = "\u{f8f0}git";
/// Unknown text that is the diff of the uncommitted changes.
pub(super) const WORKING_DIFF: &str = "\u{f8f0}diff";
/// Separates the items of an array, and marks where a word splits.
pub(super) const SEPARATOR: char = '\u{f8f2}';

/// An argument, a variable's value, or the content of a pipe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word {
    pub text: String,
    /// Whether `text` is a pattern that stands for the paths it matches.
    pub glob: bool,
}

impl Word {
    /// Whether a part of this word could be more than one thing: it is unknown, or a pattern.
    pub(crate) fn leaves_open(&self, part: &str) -> bool {
        !is_known(part) || (self.glob && crate::text::wildcard::is_pattern(part))
    }

    pub(crate) fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), glob: false }
    }

    /// Roughly the memory that it holds, with what the allocator adds.
    pub(super) fn weight(&self) -> usize {
        size_of::<Self>() + self.text.len() + 16
    }

    pub(super) fn pattern(text: impl Into<String>) -> Self {
        Self { text: text.into(), glob: true }
    }

    pub(super) fn unknown() -> Self {
        Self::literal(UNKNOWN)
    }

    pub(super) fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), glob: self.glob }
    }

    /// What a program that we do not understand makes of this input: unknown, and still from the network.
    pub(super) fn transformed(&self) -> Self {
        Self::literal(if self.text.contains(DOWNLOADED) { DOWNLOADED } else { UNKNOWN })
    }

    pub(super) fn join(words: &[Self], separator: &str) -> Self {
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        Self { text: texts.join(separator), glob: words.iter().any(|word| word.glob) }
    }

    /// The items that `xargs` or `read` takes from this input. A listing has one on each line.
    pub(super) fn items(&self) -> Vec<Self> {
        let splits = |c: char| c == '\n' || (!self.glob && c.is_ascii_whitespace());
        self.text.split(splits).filter(|item| !item.is_empty()).map(|item| self.with_text(item)).collect()
    }

    /// This path as seen from `dir`.
    pub(super) fn resolved(&self, dir: &Self) -> Self {
        if self.text.starts_with(['/', UNKNOWN, DOWNLOADED]) {
            return self.clone();
        }
        Self { text: format!("{}/{}", dir.text.trim_end_matches('/'), self.text), glob: self.glob || dir.glob }
    }

    pub(super) fn file_name(&self) -> &str {
        self.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }
}

pub(crate) fn is_known(text: &str) -> bool {
    text.is_ascii() || !text.contains([UNKNOWN, DOWNLOADED])
}

/// `text` with the markers spelled out.
pub(crate) fn shown(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.replace(UNKNOWN, "<unknown>").replace(DOWNLOADED, "<download>").replace(SEPARATOR, " "))
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&self.text))
    }
}
