//! The files of a checkout, named from its top. One that cannot be read counts as absent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::git::Git;
use crate::recipes::{Book, Dialect, Surroundings};
use crate::{fs, text};

const WORKFLOWS: &str = ".github/workflows";
const OTHER_CI_FILES: [&str; 2] = [".gitlab-ci.yml", ".circleci/config.yml"];

#[derive(Clone, Copy)]
pub(super) struct TopFolder<'a> {
    pub path: &'a Path,
}

impl TopFolder<'_> {
    pub(super) fn has(self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    pub(super) fn has_any(self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    pub(super) fn read(self, name: &str) -> Option<String> {
        let bytes = fs::read(&self.path.join(name), 16 * fs::MIB).ok()??;
        Some(text::without_bom(&String::from_utf8_lossy(&bytes)).to_owned())
    }

    pub(super) fn read_in(self, folder: &str, name: &str) -> Option<String> {
        self.read(Path::new(folder).join(name).to_str()?)
    }

    /// The targets of a folder's Makefile or justfile. Without one, the book is empty.
    pub(super) fn recipes(self, dialect: Dialect, folder: &str) -> Book {
        let file = dialect.file_names().into_iter().find(|name| self.path.join(folder).join(name).is_file());
        let surroundings = Surroundings {
            folder: ".",
            read: &|name| self.read_in(folder, name),
            environment: BTreeMap::new(),
            overrides: BTreeMap::new(),
        };
        Book::read(dialect, file.as_slice(), &surroundings)
    }

    /// Those at any depth that git does not ignore, in order. The names may be patterns.
    pub(super) fn files_named(self, names: &[&str]) -> Vec<PathBuf> {
        let mut files = Git::at(self.path).unignored_named(names).unwrap_or_default();
        files.retain(|file| self.path.join(file).exists());
        files.sort();
        files.dedup();
        files
    }

    /// The lines of the project's CI that run a command.
    pub(super) fn ci_lines_with(self, command: &str) -> Vec<String> {
        let workflows = self.path.join(WORKFLOWS).read_dir().into_iter().flatten().flatten();
        let mut texts: Vec<_> =
            workflows.filter_map(|file| self.read_in(WORKFLOWS, file.file_name().to_str()?)).collect();
        texts.extend(OTHER_CI_FILES.iter().filter_map(|name| self.read(name)));
        let lines = texts.iter().flat_map(|text| text.lines()).map(str::trim);
        lines.filter(|line| line.contains(command) && !line.starts_with('#')).map(str::to_owned).collect()
    }

    pub(super) fn mentions(self, files: &[&str], word: &str) -> bool {
        files.iter().filter_map(|name| self.read(name)).any(|text| text.contains(word))
    }
}
