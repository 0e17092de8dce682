//! How a copy gets a checkout's installed dependencies and build output.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::error::{Error, Result};
use crate::fs::{self, Mode};
use crate::text::wildcard;

/// Tools keep these in `node_modules`. A copy makes its own.
pub(super) fn is_cache(name: &OsStr) -> bool {
    wildcard::one_of(".cache|.vite*|.tmp", &name.to_string_lossy())
}

/// Links a folder of dependencies. In `node_modules` each package is linked by itself, so that a workspace's own packages
/// lead into the copy. `checkout` and `copy` are the tops of the two.
pub(super) fn link_installed(source: &Path, place: &Path, checkout: &Path, copy: &Path) -> Result<()> {
    if let Ok(target) = source.read_link() {
        return link(&target.strip_prefix(checkout).map_or(target.clone(), |inside| copy.join(inside)), place);
    }
    let name = source.file_name().unwrap_or_default().to_string_lossy();
    if !source.is_dir() || !wildcard::one_of("node_modules|@*|.bin", &name) {
        return link(source, place);
    }
    for item in source.read_dir().map_err(Error::io("read", source))?.flatten() {
        if !is_cache(&item.file_name()) {
            link_installed(&item.path(), &place.join(item.file_name()), checkout, copy)?;
        }
    }
    Ok(())
}

pub(super) fn link(target: &Path, place: &Path) -> Result<()> {
    fs::create_dirs(place.parent().unwrap_or(place), Mode::Shared)?;
    symlink(target, place).map_err(Error::io("link", place))
}

/// Where build output is a link to a folder elsewhere, that folder is copied. Through the link, whatever the copy builds or
/// removes would reach the original.
pub(super) fn copy_built(source: &Path, place: &Path) -> Result<()> {
    let leads_elsewhere = source.is_symlink() && source.is_dir() && !stays_inside(source);
    if leads_elsewhere { fs::copy_tree(&fs::path::real(source), place) } else { fs::copy_tree(source, place) }
}

/// Whether it is a link that leads down from its own folder, and so means the same in a copy.
pub(super) fn stays_inside(link: &Path) -> bool {
    link.read_link()
        .is_ok_and(|target| target.is_relative() && !target.as_os_str().as_encoded_bytes().starts_with(b".."))
}
