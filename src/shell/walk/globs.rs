//! Finds the files that a pattern stands for, where each of them is run or opened.

use std::path::{Path, PathBuf};

use super::state::Walker;
use crate::shell::{Word, is_known};
use crate::text::wildcard;

/// For each name of a pattern.
const MAX_MATCHES: usize = 200;

impl Walker<'_> {
    /// Runs `work` on a file or, as in `for f in *.sh; do sh $f; done`, on each one that a pattern matches.
    pub(super) fn for_each_file(&mut self, name: &Word, mut work: impl FnMut(&mut Self, &Word) -> Word) -> Word {
        if !name.glob {
            return work(self, name);
        }
        let whole = name.resolved(&self.dir());
        if self.frame.remote || !is_known(&whole.text) {
            return Word::unknown();
        }
        let mut files = self.paths_matching(Path::new("/"), &whole.text);
        files.retain(|file| file.is_file());
        Word::concatenate(files.iter().map(|file| work(self, &Word::of_path(file)))).transformed()
    }

    /// Sorted. It lists folders only while the scripts' budget lasts.
    pub(super) fn paths_matching(&mut self, root: &Path, pattern: &str) -> Vec<PathBuf> {
        let mut paths = vec![root.to_owned()];
        for name in pattern.split('/').filter(|name| !matches!(*name, "" | ".")) {
            paths = match name {
                "**" => self.with_folders_below(paths),
                _ if wildcard::is_pattern(name) => {
                    paths.iter().flat_map(|folder| self.entries_matching(folder, name)).take(MAX_MATCHES).collect()
                }
                _ => paths.iter().map(|folder| folder.join(name)).collect(),
            };
        }
        paths.sort();
        paths
    }

    /// The nearest come first.
    fn with_folders_below(&mut self, mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut next = 0;
        while next < folders.len() && folders.len() < MAX_MATCHES {
            let entries = self.entries_matching(&folders[next], "*").into_iter();
            folders.extend(entries.filter(|entry| !entry.ends_with("node_modules") && entry.is_dir()));
            next += 1;
        }
        folders
    }

    /// As in a shell, a pattern reaches a dotfile only if it starts with a dot itself.
    fn entries_matching(&mut self, folder: &Path, pattern: &str) -> Vec<PathBuf> {
        if !self.may_open_a_file() {
            return Vec::new();
        }
        let entries = folder.read_dir().into_iter().flatten().flatten().filter(|entry| {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            wildcard::matches(pattern, &name) && (pattern.starts_with('.') || !name.starts_with('.'))
        });
        entries.take(MAX_MATCHES).map(|entry| entry.path()).collect()
    }
}
