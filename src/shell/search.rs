//! A search through folders, by `grep -r`, `rg` or a harness's own tool: which files it opens, and which lines it prints.

use super::braces;
use super::word::Word;

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent option of the search")]
pub(crate) struct Search {
    /// Absolute, unless they start with unknown text.
    pub(crate) roots: Vec<Word>,
    /// Regular expressions for the lines that it prints. Empty where they are unknown, or it prints only names.
    pub(crate) lines: Vec<String>,
    /// Whether it prints lines beside those that match, or in their place.
    pub(crate) prints_others: bool,
    pub(crate) inverts: bool,
    /// If there are any, it opens just the files that match one, hidden and ignored ones too.
    pub(crate) includes: Vec<String>,
    /// Files and folders that it leaves out.
    pub(crate) excludes: Vec<String>,
    pub(crate) opens_hidden: bool,
    pub(crate) opens_ignored: bool,
}

impl Search {
    /// Adds a glob as ripgrep reads it: braces give choices, and a leading `!` leaves files out.
    pub(crate) fn add_glob(&mut self, glob: &str) {
        /// Past this many, braces could multiply a long line beyond any memory.
        const MAX_EXPANDED: usize = 1024;
        let (globs, glob) = match glob.strip_prefix('!') {
            Some(excluded) => (&mut self.excludes, excluded),
            None => (&mut self.includes, glob),
        };
        globs.extend(if globs.len() < MAX_EXPANDED { braces::choices(glob) } else { vec![glob.to_owned()] });
    }

    pub(crate) fn add_pattern(&mut self, regex: &str, ignores_case: bool) {
        self.lines.push(if ignores_case { format!("(?i){regex}") } else { regex.to_owned() });
    }
}
