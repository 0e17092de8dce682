//! A value as far as it can be known without running anything.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use super::limits::MAX_COMMAND_BYTES;
use crate::fs::path;
use crate::text::wildcard;

/// Stands for text that cannot be known. It is a private-use character so that it survives being
/// pasted into a nested command line and parsed again.
pub(super) const UNKNOWN: char = '\u{f8f0}';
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
        !is_known(part) || (self.glob && wildcard::is_pattern(part))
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

    pub(super) fn of_path(path: &Path) -> Self {
        Self::literal(path.to_string_lossy())
    }

    /// The working directory, as a relative path.
    pub(super) fn here() -> Self {
        Self::literal(".")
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

    /// The outputs of several commands as one stream. Unknown output ends its line.
    pub(super) fn concatenate(outputs: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::default();
        for output in outputs {
            if all.text.len() > MAX_COMMAND_BYTES {
                all = all.transformed();
            }
            let is_listing_or_unknown = all.glob || all.text.ends_with(UNKNOWN);
            let is_mid_line = !all.text.is_empty() && !all.text.ends_with('\n');
            if is_listing_or_unknown && is_mid_line && !output.text.is_empty() {
                all.text.push('\n');
            }
            all.text.push_str(&output.text);
            all.glob |= output.glob;
        }
        all
    }

    /// Whether the shell splits this value at `letter`. A listing has one item on each line.
    pub(super) fn splits_at(&self, letter: char) -> bool {
        letter == '\n' || (!self.glob && letter.is_ascii_whitespace())
    }

    /// The items that `xargs` or `read` takes from this input.
    pub(super) fn items(&self) -> Vec<Self> {
        let items = self.text.split(|letter| self.splits_at(letter));
        items.filter(|item| !item.is_empty()).map(|item| self.with_text(item)).collect()
    }

    /// Splits `NAME=value` or `--name=value`. A word without `=` is all name.
    pub(super) fn name_and_value(&self) -> (&str, Option<Self>) {
        match self.text.split_once('=') {
            Some((name, value)) => (name, Some(self.with_text(value))),
            None => (&self.text, None),
        }
    }

    /// An absolute path without `.` and `..`, as `cd` and `realpath` give it.
    pub(super) fn tidied(&self) -> Self {
        if !is_known(&self.text) {
            return self.clone();
        }
        self.with_text(path::normalise(Path::new(&self.text)).to_string_lossy())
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
pub(super) fn shown(text: &str) -> Cow<'_, str> {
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
