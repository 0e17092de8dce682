//! The files at the top of a checkout. One that cannot be read counts as absent.

use std::path::Path;

use crate::{fs, text};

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

    pub(super) fn mentions(self, files: &[&str], word: &str) -> bool {
        files.iter().filter_map(|name| self.read(name)).any(|text| text.contains(word))
    }
}
