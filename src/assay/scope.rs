//! Which files a selection looks at.

use std::collections::BTreeMap;
use std::path::Path;

use super::criteria::{Chosen, Family};
use super::{Base, Document, Unreadable};
use crate::error::{Result, bail};
use crate::git::Git;

const SHELVES: [&str; 2] = ["kb/notes", "kb/reference"];

pub(crate) enum Scope {
    /// Files and folders, as they were typed.
    Paths(Vec<String>),
    UserVerified,
    /// Every file that a chosen criterion applies to.
    Everything,
}

/// Why a file is in scope, from the weakest reason to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// Only an `applies_to` glob takes it.
    Source,
    /// It is a note if it has frontmatter.
    InFolder,
    Named,
}

/// Calls `visit` with each file in the order of their paths, and with whether it is a note, which any criterion may take.
/// Each is read once, and only one is in memory at a time.
pub(super) fn visit(
    base: &Base,
    scope: &Scope,
    chosen: &Chosen,
    warn: &dyn Fn(&str),
    mut visit: impl FnMut(&Document, bool) -> Result<()>,
) -> Result<()> {
    let (mut files, mut folders) = (BTreeMap::<String, Claim>::new(), Vec::new());
    let mut claim = |file: String, claim: Claim| {
        let known = files.entry(file).or_insert(claim);
        *known = claim.max(*known);
    };
    let sources = if matches!(scope, Scope::UserVerified) { Vec::new() } else { sources(base, chosen, warn)? };
    if let Scope::Paths(paths) = scope {
        for given in paths {
            let relative = base.relative(given)?;
            match base.root.join(&relative) {
                whole if whole.is_dir() => folders.push(relative),
                whole if whole.exists() => claim(relative, Claim::Named),
                _ => bail!(AssayInvalid, "The note {given} does not exist. Name a file or a folder that does."),
            }
        }
    }
    let takes_notes = chosen.types
        || chosen.collections
        || chosen.named.iter().any(|criterion| !matches!(criterion.family, Family::Source(..)));
    let shelves = SHELVES.into_iter().filter(|_| takes_notes && !matches!(scope, Scope::Paths(_)));
    for note in folders.iter().map(String::as_str).chain(shelves).flat_map(|folder| candidates(base, folder, warn)) {
        claim(note, Claim::InFolder);
    }
    let is_wanted = |file: &String| {
        matches!(scope, Scope::Everything) || folders.iter().any(|folder| Path::new(file).starts_with(folder))
    };
    sources.iter().filter(|file| is_wanted(file)).for_each(|file| claim(file.clone(), Claim::Source));

    for (file, claim) in files {
        let document = match base.read(&file) {
            Ok(document) => document,
            Err(Unreadable::Missing) => continue,
            Err(fault) => {
                warn(&format!("Skipped {file}: it {fault}."));
                continue;
            }
        };
        let is_note = claim == Claim::Named || (claim == Claim::InFolder && document.starts_frontmatter());
        let is_source = sources.binary_search(&file).is_ok();
        if (is_note || is_source) && (!matches!(scope, Scope::UserVerified) || document.is_set("user-verified")) {
            let holds = |folder: &String| {
                if is_source {
                    Path::new(&file).starts_with(folder)
                } else {
                    Path::new(&file).parent() == Some(Path::new(folder))
                }
            };
            folders.retain(|folder| !holds(folder));
            visit(&document, is_note)?;
        }
    }
    match folders.first() {
        Some(folder) => bail!(
            AssayInvalid,
            "The folder {folder} holds no note: no `.md` file directly in it begins with `---`. Name its files one by one."
        ),
        None => Ok(()),
    }
}

/// The files directly in a folder that may be notes.
fn candidates(base: &Base, folder: &str, warn: &dyn Fn(&str)) -> Vec<String> {
    let items = base
        .root
        .join(folder)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|item| item.file_type().is_ok_and(|kind| !kind.is_dir()));
    let files = items
        .map(|item| Path::new(folder).join(item.file_name()))
        .filter(|file| file.extension().is_some_and(|kind| kind == "md"));
    let is_note = |file: &String| {
        !file.ends_with("-index.md")
            && !Path::new(file).ends_with("index.md")
            && file.split('/').all(|part| part != "types")
    };
    files.filter_map(|file| named(&file, warn)).filter(is_note).collect()
}

fn named(file: &Path, warn: &dyn Fn(&str)) -> Option<String> {
    let name = file.to_str().map(str::to_owned);
    if name.is_none() {
        warn(&format!("Skipped {}: its name is not UTF-8.", file.display()));
    }
    name
}

/// The tracked files that some `applies_to` takes, sorted. A link could lead out of the repository, so none is.
fn sources(base: &Base, chosen: &Chosen, warn: &dyn Fn(&str)) -> Result<Vec<String>> {
    if !chosen.named.iter().any(|criterion| matches!(criterion.family, Family::Source(..))) {
        return Ok(Vec::new());
    }
    let mut tracked = Git::at(&base.root).paths(&["ls-files", "-z"])?;
    tracked.retain(|file| {
        chosen.named.iter().any(|criterion| criterion.covers_path(&file.to_string_lossy()))
            && base.root.join(file).symlink_metadata().is_ok_and(|found| found.is_file())
    });
    for criterion in chosen.named.iter().filter(|criterion| matches!(criterion.family, Family::Source(..))) {
        if !tracked.iter().any(|file| criterion.covers_path(&file.to_string_lossy())) {
            warn(&format!("Warning: the `applies_to` of {} matches no tracked file.", criterion.id));
        }
    }
    let mut files: Vec<_> = tracked.iter().filter_map(|file| named(file, warn)).collect();
    files.sort();
    Ok(files)
}
