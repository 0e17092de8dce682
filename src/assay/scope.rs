//! Which files a selection looks at.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::KnowledgeBase;
use super::catalog::ChosenCriteria;
use super::document::{Document, UnreadableDocument};
use super::paths::is_markdown;
use crate::error::{Result, bail};
use crate::git::Git;

/// Where notes are looked for when none is named.
const NOTE_FOLDERS: [&str; 2] = ["kb/notes", "kb/reference"];

pub(crate) enum NoteScope {
    /// Files and folders, as they were typed.
    Paths(Vec<String>),
    UserVerified,
    /// Every file that a chosen criterion applies to.
    Everything,
}

/// Which criteria may take a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileRole {
    /// Any of them.
    Note,
    /// Only those whose `applies_to` names it.
    Source,
}

/// Why a file is in scope, from the weakest reason to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Inclusion {
    /// An `applies_to` glob takes it.
    Source,
    /// It is a note if it has frontmatter.
    InFolder,
    Named,
}

/// The files that a scope may hold, before any is read.
#[derive(Default)]
pub(super) struct ScopedFiles {
    files: BTreeMap<String, Inclusion>,
    /// The tracked files that some `applies_to` takes.
    sources: BTreeSet<String>,
    /// Each must turn out to hold a file.
    named_folders: Vec<String>,
    only_user_verified: bool,
}

impl ScopedFiles {
    pub(super) fn list(
        kb: &KnowledgeBase,
        scope: &NoteScope,
        chosen: &ChosenCriteria,
        warn: &dyn Fn(&str),
    ) -> Result<Self> {
        let mut scoped = Self::default();
        match scope {
            NoteScope::Paths(paths) => {
                scoped.sources = sources(kb, chosen, warn)?;
                scoped.include_paths(kb, paths, warn)?;
            }
            NoteScope::UserVerified => {
                scoped.only_user_verified = true;
                scoped.include_note_folders(kb, chosen, warn);
            }
            NoteScope::Everything => {
                scoped.sources = sources(kb, chosen, warn)?;
                scoped.include(scoped.sources.clone(), Inclusion::Source);
                scoped.include_note_folders(kb, chosen, warn);
            }
        }
        Ok(scoped)
    }

    fn include_paths(&mut self, kb: &KnowledgeBase, paths: &[String], warn: &dyn Fn(&str)) -> Result<()> {
        for given in paths {
            let relative = kb.relative(given)?;
            let whole = kb.root.join(&relative);
            if whole.is_dir() {
                let sources = self.sources.iter().filter(|file| Path::new(file).starts_with(&relative));
                self.include(sources.cloned().collect::<Vec<_>>(), Inclusion::Source);
                self.include(possible_notes(kb, &relative, warn), Inclusion::InFolder);
                self.named_folders.push(relative);
            } else if whole.exists() {
                self.include([relative], Inclusion::Named);
            } else {
                bail!(AssayInvalid, "The note {given} does not exist. Name a file or a folder that does.");
            }
        }
        Ok(())
    }

    fn include_note_folders(&mut self, kb: &KnowledgeBase, chosen: &ChosenCriteria, warn: &dyn Fn(&str)) {
        if chosen.takes_notes() {
            for folder in NOTE_FOLDERS {
                self.include(possible_notes(kb, folder, warn), Inclusion::InFolder);
            }
        }
    }

    fn include(&mut self, files: impl IntoIterator<Item = String>, reason: Inclusion) {
        for file in files {
            let strongest = self.files.entry(file).or_insert(reason);
            *strongest = reason.max(*strongest);
        }
    }

    /// Calls `visit` with each file in the order of their paths. Only one is in memory at a time.
    pub(super) fn read_each(
        &self,
        kb: &KnowledgeBase,
        warn: &dyn Fn(&str),
        mut visit: impl FnMut(&Document, FileRole) -> Result<()>,
    ) -> Result<()> {
        let mut empty_folders = self.named_folders.clone();
        for (file, &reason) in &self.files {
            let document = match kb.read(file) {
                Ok(document) => document,
                Err(UnreadableDocument::Missing) => continue,
                Err(fault) => {
                    warn(&format!("Skipped {file}: it {fault}."));
                    continue;
                }
            };
            if let Some(role) = self.role_of(&document, reason) {
                empty_folders.retain(|folder| !self.is_in(folder, file));
                visit(&document, role)?;
            }
        }
        if let Some(folder) = empty_folders.first() {
            bail!(
                AssayInvalid,
                "The folder {folder} holds no note: no `.md` file directly in it begins with `---`. Name its files one by one."
            );
        }
        Ok(())
    }

    /// `None` if its text shows that it is not in scope after all.
    fn role_of(&self, document: &Document, reason: Inclusion) -> Option<FileRole> {
        if self.only_user_verified && !document.is_set("user-verified") {
            return None;
        }
        match reason {
            Inclusion::Named => Some(FileRole::Note),
            Inclusion::InFolder if document.starts_frontmatter() => Some(FileRole::Note),
            _ => self.sources.contains(&document.path).then_some(FileRole::Source),
        }
    }

    /// A folder holds sources at any depth, but only the notes that are directly in it.
    fn is_in(&self, folder: &str, file: &str) -> bool {
        if self.sources.contains(file) {
            Path::new(file).starts_with(folder)
        } else {
            Path::new(file).parent() == Some(Path::new(folder))
        }
    }
}

/// The files directly in a folder that may be notes.
fn possible_notes(kb: &KnowledgeBase, folder: &str, warn: &dyn Fn(&str)) -> Vec<String> {
    let entries = kb.root.join(folder).read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir()))
        .map(|entry| Path::new(folder).join(entry.file_name()))
        .filter(|file| is_markdown(file))
        .filter_map(|file| utf8_name(&file, warn))
        .filter(|file| !is_index_or_type_spec(file))
        .collect()
}

fn is_index_or_type_spec(file: &str) -> bool {
    file.ends_with("-index.md") || Path::new(file).ends_with("index.md") || file.split('/').any(|part| part == "types")
}

fn utf8_name(file: &Path, warn: &dyn Fn(&str)) -> Option<String> {
    let name = file.to_str().map(str::to_owned);
    if name.is_none() {
        warn(&format!("Skipped {}: its name is not UTF-8.", file.display()));
    }
    name
}

/// The tracked files that some `applies_to` takes. A link could lead out of the repository, so none is.
fn sources(kb: &KnowledgeBase, chosen: &ChosenCriteria, warn: &dyn Fn(&str)) -> Result<BTreeSet<String>> {
    let criteria = chosen.for_sources().named;
    if criteria.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mut tracked = Git::at(&kb.root).paths(&["ls-files", "-z"])?;
    tracked.retain(|file| criteria.iter().any(|criterion| criterion.covers_path(file)));
    tracked.retain(|file| kb.root.join(file).symlink_metadata().is_ok_and(|found| found.is_file()));
    for criterion in &criteria {
        if !tracked.iter().any(|file| criterion.covers_path(file)) {
            warn(&format!("Warning: the `applies_to` of {} matches no tracked file.", criterion.id));
        }
    }
    Ok(tracked.iter().filter_map(|file| utf8_name(file, warn)).collect())
}
