//! The changed checks among Rust's source files, between which tests may have moved.

use std::path::{Path, PathBuf};

use super::check::{ChangedCheck, CheckRole};
use super::files::ChangedFiles;
use super::rust_tests::{self, TestItem};
use super::sections::Splice;
use super::{doctests, outline};
use crate::snapshot::{FileVersions, Replacement};

/// A new file is an old one under another name if they share this much of their lines.
const MIN_SHARED_PERCENT: usize = 50;

/// One file with the base's text that its checks come from, which may lie under an earlier name.
struct Source<'a> {
    file: &'a FileVersions,
    old: &'a str,
}

pub(super) fn changed_checks(changed: &[&FileVersions], files: &ChangedFiles) -> Vec<ChangedCheck> {
    let (for_tests, code): (Vec<&FileVersions>, Vec<_>) = changed.iter().partition(|file| is_test_module(file, files));
    let mut checks: Vec<_> = for_tests.into_iter().map(whole_module).collect();

    let sources = follow_renames(&code);
    let splices: Vec<_> = sources.iter().map(|source| rust_tests::splice(source.old, source.file.new_text())).collect();
    let unchanged_examples = doctests::Unchanged::in_rust(code.iter().copied());
    let are_tests_kept = have_only_moved(&splices);
    for (Source { file, old }, of_tests) in sources.into_iter().zip(splices) {
        let mut splice = Splice::of_nothing(file.new_text());
        splice.and(of_tests.filter(|_| !are_tests_kept));
        splice.and(Some(doctests::splice_rust(old, &splice.restored, &unchanged_examples)));
        checks.extend(ChangedCheck::part(file, splice));
    }
    checks
}

fn whole_module(file: &FileVersions) -> ChangedCheck {
    let mut check = ChangedCheck::whole(file, CheckRole::of(file.old_text(), file.new_text(), CheckRole::Support));
    if let Some(new) = file.new.as_ref().filter(|_| file.old.is_none()) {
        // Its parent may still declare it.
        check.restored = Some(Replacement::Text { text: String::new(), mode: new.entry.mode.clone() });
    }
    check
}

/// Whether the file, or a module above it, is compiled for tests alone. For a file that the base has, the base decides.
fn is_test_module(file: &FileVersions, files: &ChangedFiles) -> bool {
    let text_of = |path: &Path| if file.old.is_some() { files.base_text(path) } else { files.new_text(path) };
    if text_of(&file.path).is_some_and(|text| text.lines().any(|line| line.trim() == "#![cfg(test)]")) {
        return true;
    }
    let own = file.path.with_extension("");
    let mut modules = own.ancestors().take_while(|module| !module.ends_with("src"));
    modules.any(|module| {
        let name = module.file_name().unwrap_or_default().to_string_lossy();
        parents_of(module)
            .iter()
            .filter_map(|parent| text_of(parent))
            .any(|it| rust_tests::declares_test_module(&it, &name))
    })
}

fn parents_of(module: &Path) -> Vec<PathBuf> {
    let Some(folder) = module.parent() else { return Vec::new() };
    let mut parents = ["mod.rs", "lib.rs", "main.rs"].map(|name| folder.join(name)).to_vec();
    parents.push(folder.with_extension("rs"));
    parents
}

/// A file that was renamed hands its checks on to its successor.
fn follow_renames<'a>(files: &[&'a FileVersions]) -> Vec<Source<'a>> {
    let (gone, present): (Vec<&FileVersions>, Vec<_>) = files.iter().partition(|file| file.new.is_none());
    let mut sources: Vec<_> = present.into_iter().map(|file| Source { file, old: file.old_text() }).collect();
    for file in gone {
        let old = file.old_text();
        let added = sources.iter_mut().filter(|source| source.file.old.is_none() && source.old.is_empty());
        let candidates = added.map(|source| (likeness(old, source.file.new_text()), source));
        match candidates.max_by_key(|(likeness, _)| *likeness) {
            Some((likeness, successor)) if likeness >= MIN_SHARED_PERCENT => successor.old = old,
            _ => sources.push(Source { file, old }),
        }
    }
    sources
}

/// The percentage of the old lines, or else of the old tests' titles, that the new text has.
fn likeness(old: &str, new: &str) -> usize {
    let lines: Vec<_> = old.lines().map(str::trim).filter(|line| line.len() > 3).collect();
    let titles: Vec<_> = outline::tests_in(old).iter().map(|test| format!("fn {}(", test.title)).collect();
    let shared_lines = lines.iter().filter(|line| new.contains(**line)).count();
    let shared_titles = titles.iter().filter(|title| new.contains(*title)).count();
    (shared_lines * 100 / lines.len().max(1)).max(shared_titles * 100 / titles.len().max(1))
}

/// Whether tests went to another file with their code, and all test code is otherwise as it was, but for new tests.
/// The old tests would not find private code in its new place, and the moved ones say the same.
fn have_only_moved(splices: &[Option<Splice>]) -> bool {
    let mut lost = Vec::new();
    let mut gained = Vec::new();
    for splice in splices.iter().flatten().filter(|splice| splice.differs()) {
        let old = rust_tests::items_of(&splice.old_checks);
        let new = rust_tests::items_of(&splice.new_checks);
        lost.extend(only_in(&old, &new));
        gained.extend(only_in(&new, &old));
    }
    lost.iter().any(|item| item.is_test)
        && lost.iter().all(|item| gained.contains(item))
        && gained.iter().all(|item| item.is_test || lost.contains(item))
}

fn only_in(items: &[TestItem], others: &[TestItem]) -> Vec<TestItem> {
    items.iter().filter(|item| !others.contains(item)).cloned().collect()
}
