//! Node looks for packages in every folder above a file. In the main checkout's `node_modules`, the packages of a
//! workspace are links to the main checkout's source, and a worktree's tests would pass on that.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::place::Place;
use crate::error::{Error, Result};
use crate::fs::{self, Mode, path};

const PACKAGES: &str = "node_modules";

/// Gives a worktree links to its own packages. Returns the reason if it cannot have them.
pub(super) fn isolate(place: &Place<'_>) -> Result<Option<String>> {
    let own = place.checkout.join(PACKAGES);
    if own.is_symlink() {
        let borrowed = source_links(&path::real(&own), place).into_iter().next();
        return Ok(borrowed.map(|link| {
            format!(
                "did not run: {PACKAGES} is a link, through which `{}` is the main checkout's code. Remove the link, and install the packages in this worktree",
                link.package.display()
            )
        }));
    }
    if !place.checkout.starts_with(place.main()) {
        return Ok(None);
    }
    for SourceLink { package, source } in source_links(&place.main().join(PACKAGES), place) {
        let link = own.join(package);
        if link.symlink_metadata().is_ok() || !place.checkout.join(&source).exists() {
            continue;
        }
        fs::create_ignored_dir(&own, Mode::Shared)?;
        fs::create_dirs(link.parent().unwrap_or(&own), Mode::Shared)?;
        std::os::unix::fs::symlink(place.checkout.join(source), &link).map_err(Error::io("link", &link))?;
    }
    Ok(None)
}

struct SourceLink {
    /// Such as `core` or `@shop/core`.
    package: PathBuf,
    /// Relative to the main checkout.
    source: PathBuf,
}

/// The packages in a `node_modules` that are links to the main checkout's source.
fn source_links(packages: &Path, place: &Place<'_>) -> Vec<SourceLink> {
    let entries = WalkDir::new(packages).min_depth(1).max_depth(2).into_iter().filter_entry(is_link_or_scope);
    let links = entries.flatten().filter(DirEntry::path_is_symlink);
    links.filter_map(|link| source_link(link.path(), packages, place)).collect()
}

fn is_link_or_scope(entry: &DirEntry) -> bool {
    entry.path_is_symlink() || entry.file_name().as_encoded_bytes().starts_with(b"@")
}

fn source_link(link: &Path, packages: &Path, place: &Place<'_>) -> Option<SourceLink> {
    let target = path::real(link);
    let source = target.strip_prefix(place.main()).ok()?;
    let package = link.strip_prefix(packages).ok()?;
    let is_source = !target.starts_with(place.checkout) && source.iter().all(|name| name != PACKAGES);
    is_source.then(|| SourceLink { package: package.to_owned(), source: source.to_owned() })
}
