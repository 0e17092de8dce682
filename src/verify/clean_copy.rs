//! Makes sure that a pass does not rest on what git will not carry.
//!
//! Most work has nothing of that kind, and costs no second run. Otherwise the verifier runs again in a scratch copy that
//! lacks it. If it fails there, a copy that has it shows whether that was the cause, or merely the copy's other place.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::uncarried::{Cause, Scope, Uncarried};
use crate::error::{Error, Result};
use crate::fs::{self, Mode, Stamp};
use crate::git::Git;
use crate::ignored::Remade;
use crate::model::{Evidence, VerifyStatus};
use crate::text;

/// A larger ignored file is linked.
const MAX_COPIED_BYTES: u64 = 16 * fs::MIB;
const MAX_NAMED: usize = 8;

/// The result that stands for a run which passed in the checkout. `run` runs the same verifier in another folder.
pub(super) fn confirm(
    scope: &Scope<'_>,
    uncarried: &Uncarried,
    passed: Evidence,
    run: &dyn Fn(&Path) -> Result<Evidence>,
) -> Result<Evidence> {
    if let Some(link) = scope.absolute_link() {
        let summary = format!(
            "it passes here, but {} is a link to an absolute path in this checkout, which no clone has: make it relative",
            text::quote_path(link)
        );
        return Ok(Evidence { status: VerifyStatus::Fail, summary, ..passed });
    }
    if uncarried.suspects.is_empty() {
        return Ok(passed);
    }
    let without = run(&CleanCopy::of(scope, uncarried)?.top)?;
    if without.status == VerifyStatus::Pass {
        return Ok(passed);
    }
    let control = CleanCopy::of(scope, uncarried)?;
    for (_, name) in &uncarried.suspects {
        control.bring(&scope.repo.checkout, name)?;
    }
    let causes = explain(&uncarried.suspects, &without.output);
    Ok(if run(&control.top)?.status == VerifyStatus::Pass {
        let summary = format!("it passes here, but would fail in a fresh clone, because {causes}");
        Evidence { status: VerifyStatus::Fail, summary, ..without }
    } else {
        let summary = format!(
            "it passes here but in no copy of this checkout, so it may depend on what git will not carry; {causes}. \
             What the tests do not need can be moved out of the checkout"
        );
        Evidence { status: VerifyStatus::Unknown, summary, ..without }
    })
}

/// Those that the failure mentions come first.
fn explain(suspects: &[(Cause, PathBuf)], output: &str) -> String {
    let mut named: Vec<_> = suspects.iter().collect();
    named.sort_by_key(|(_, name)| !name.file_stem().is_some_and(|stem| output.contains(&*stem.to_string_lossy())));
    named.truncate(MAX_NAMED);
    named.sort_by_key(|(cause, _)| *cause);
    let mut parts = Vec::new();
    for same_cause in named.chunk_by(|one, other| one.0 == other.0) {
        let paths: Vec<_> = same_cause.iter().map(|(_, name)| text::quote_path(name)).collect();
        parts.push(same_cause[0].0.explain(&paths.join(", ")));
    }
    parts.extend(
        (suspects.len() > MAX_NAMED).then(|| format!("there are {} more such paths", suspects.len() - MAX_NAMED)),
    );
    parts.join("; ")
}

/// The content as git carries it, with the dependencies and local files that tests may rely on.
struct CleanCopy {
    top: PathBuf,
    _scratch: tempfile::TempDir,
}

impl CleanCopy {
    fn of(scope: &Scope<'_>, uncarried: &Uncarried) -> Result<Self> {
        let checkout = &scope.repo.checkout;
        let scratch = fs::scratch_dir("clean")?;
        let copy =
            Self { top: scratch.path().join(checkout.file_name().unwrap_or("checkout".as_ref())), _scratch: scratch };
        fs::create_dirs(&copy.top, Mode::Private)?;
        copy.link_neighbours(checkout);
        scope.snapshots.check_out(scope.content, Git::at(checkout).commit("HEAD")?.as_ref(), &copy.top)?;
        for name in &uncarried.given {
            copy.bring(checkout, name)?;
        }
        for (name, kind) in &uncarried.remade {
            match kind {
                Remade::Installed => link_installed(&checkout.join(name), &copy.top.join(name))?,
                Remade::Built => fs::copy_tree(&checkout.join(name), &copy.top.join(name))?,
                Remade::Cached => {}
            }
        }
        Ok(copy)
    }

    /// So that a dependency at `../dep` is found. One that cannot be linked only makes the copy less telling.
    fn link_neighbours(&self, checkout: &Path) {
        let neighbours = checkout.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        for neighbour in neighbours.filter(|each| each.path() != checkout) {
            let _ = symlink(neighbour.path(), self.top.with_file_name(neighbour.file_name()));
        }
    }

    /// Puts one file, link or empty folder of the checkout into the copy.
    fn bring(&self, checkout: &Path, name: &Path) -> Result<()> {
        let (source, place) = (checkout.join(name), self.top.join(name));
        let Some(stamp) = Stamp::of(&source) else { return Ok(()) };
        if stamp.is_dir() {
            return fs::create_dirs(&place, Mode::Shared);
        }
        fs::remove(&place)?;
        if stamp.size() > MAX_COPIED_BYTES || !fs::is_readable(&source) {
            link(&source, &place)
        } else {
            fs::copy_tree(&source, &place)
        }
    }
}

/// Links a folder of dependencies. In `node_modules` each package is linked by itself, so that a workspace's own packages,
/// which are relative links, lead into the copy.
fn link_installed(source: &Path, place: &Path) -> Result<()> {
    let name = source.file_name().unwrap_or_default().as_encoded_bytes();
    if source.is_symlink() {
        return fs::copy_tree(source, place);
    }
    if !source.is_dir() || !(name == b"node_modules" || name.starts_with(b"@")) {
        return link(source, place);
    }
    for item in source.read_dir().map_err(Error::io("read", source))?.flatten() {
        link_installed(&item.path(), &place.join(item.file_name()))?;
    }
    Ok(())
}

fn link(source: &Path, place: &Path) -> Result<()> {
    fs::create_dirs(place.parent().unwrap_or(place), Mode::Shared)?;
    symlink(source, place).map_err(Error::io("link", place))
}
