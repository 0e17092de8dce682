//! Gives a copy the ignored files of a checkout, so that it needs no install, and in a way that keeps its runs from
//! writing to the checkout. Caches are not lent: the copy grows its own.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::{packages, virtual_env};
use crate::error::Result;
use crate::fs::{self, Stamp};
use crate::git::{path_list, paths_in};
use crate::ignored::{self, Ignored, Remade};
use crate::project;
use crate::verify::checks::{ChangedCheck, is_test_path, stem_of};
use crate::verify::leftovers::Deletions;
use crate::verify::lending::{copy_built, link, stays_inside};

/// Ignored files are copied up to this much in all, the smallest first. The others are linked.
const MAX_COPIED_BYTES: u64 = 256 * fs::MIB;
/// A build folder with one of these names its checkout, and would build and test that from anywhere.
const BOUND_TO_CHECKOUT: [&str; 2] = ["CMakeCache.txt", "meson-info"];
const PACKAGES: &str = "node_modules";

/// What the copy gets of the checkout's build output.
pub(super) enum BuildOutput<'a> {
    /// It was built from other code.
    Nothing,
    /// All but what was built from these checks, which the copy holds in another version.
    Without(&'a [&'a ChangedCheck]),
}

/// Paths are relative to the checkout.
pub(super) struct Borrowed<'a> {
    checkout: &'a Path,
    main: &'a Path,
    installed: Vec<PathBuf>,
    built: Vec<PathBuf>,
    /// The files within `built` whose source is deleted. The base's test of that source must not pass on them.
    leftovers: Vec<PathBuf>,
    /// All other files and repositories, the smallest first.
    local: Vec<PathBuf>,
}

impl<'a> Borrowed<'a> {
    pub(super) fn list(checkout: &'a Path, main: &'a Path, deletions: &Deletions<'_>) -> Result<Self> {
        let Ignored { unique, repositories, set_up, remade } =
            Ignored::with_submodules(&project::open_checkout(checkout)?)?;
        let of_kind = |kind| remade.iter().filter(move |(_, found)| *found == kind).map(|(name, _)| name.clone());
        let is_bound = |name: &PathBuf| BOUND_TO_CHECKOUT.iter().any(|mark| checkout.join(name).join(mark).exists());
        let mut local = [unique, repositories, set_up].concat();
        local.sort_by_cached_key(|name| Stamp::of(&checkout.join(name)).map(Stamp::size));
        let mut built: Vec<_> = of_kind(Remade::Built).filter(|name| !is_bound(name)).collect();
        built.extend(local.extract_if(.., |name| ignored::is_program(&checkout.join(name))));
        let leftovers = deletions.output_among(&built)?;
        Ok(Self { checkout, main, installed: of_kind(Remade::Installed).collect(), built, leftovers, local })
    }

    /// `notes` is a folder above the copy, in which what was lent is remembered.
    pub(super) fn lend_to(&self, top: &Path, notes: &Path, output: &BuildOutput<'_>) -> Result<()> {
        let built = if matches!(output, BuildOutput::Nothing) { &[] } else { &self.built[..] };
        take_back_others(top, &notes.join("lent"), &[&self.installed, built, &self.local].concat())?;
        self.lend_packages_above(notes)?;
        for name in &self.installed {
            self.lend_installed(name, top)?;
        }
        let mut room = MAX_COPIED_BYTES;
        let mut has_new_files = !built.is_empty();
        for name in &self.local {
            has_new_files |= lend_local(&self.checkout.join(name), &top.join(name), &mut room)?;
        }
        let BuildOutput::Without(checks) = output else { return Ok(()) };
        self.lend_built(top, checks)?;
        // A build that goes by file times must find the checks newer than what was made of their other version.
        let later = SystemTime::now() + Duration::from_millis(1);
        for check in checks.iter().filter(|_| has_new_files) {
            packages::set_modified(&top.join(&check.path), later);
        }
        Ok(())
    }

    /// Node looks in every folder above a file, so a worktree inside the main checkout has that one's packages too.
    fn lend_packages_above(&self, above: &Path) -> Result<()> {
        let source = self.main.join(PACKAGES);
        let place = above.join(PACKAGES);
        let is_inside = self.checkout != self.main && self.checkout.starts_with(self.main);
        if is_inside && source.exists() {
            packages::lend(&source, &place, self.main, above)
        } else {
            fs::remove_any(&place)
        }
    }

    fn lend_installed(&self, name: &Path, top: &Path) -> Result<()> {
        let source = self.checkout.join(name);
        let place = top.join(name);
        if source.join("pyvenv.cfg").exists() {
            return virtual_env::lend(&source, &place);
        }
        if source.join("conda-meta").exists() {
            // It works only where it was made.
            return fs::remove_any(&place).and_then(|()| link(&source, &place));
        }
        packages::lend(&source, &place, self.checkout, top)
    }

    fn lend_built(&self, top: &Path, checks: &[&ChangedCheck]) -> Result<()> {
        let stems: Vec<_> = checks.iter().map(|check| stem_of(&check.path)).collect();
        for name in &self.built {
            fs::remove_any(&top.join(name))?;
            copy_built(&self.checkout.join(name), &top.join(name))?;
            for file in WalkDir::new(top.join(name)).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
                let inside = file.path().strip_prefix(top).unwrap_or(file.path());
                if is_test_path(inside) && stems.contains(&stem_of(inside)) {
                    fs::remove(file.path())?;
                }
            }
        }
        self.leftovers.iter().try_for_each(|name| fs::remove(&top.join(name)))
    }
}

/// Removes what was lent last time and is not now, unless the content itself has that path by now.
fn take_back_others(top: &Path, record: &Path, lent: &[PathBuf]) -> Result<()> {
    let now: std::collections::HashSet<_> = lent.iter().collect();
    let mut gone = paths_in(&fs::read(record, 1024 * fs::MIB)?.unwrap_or_default());
    gone.retain(|name| !now.contains(name));
    for name in &gone {
        fs::remove_any(&top.join(name))?;
    }
    if !gone.is_empty() {
        // The content may have come to hold one of those paths.
        crate::git::Git::at(top).attempt(&["checkout-index", "--all", "--quiet"])?;
    }
    fs::write_cache(record, &path_list(lent));
    Ok(())
}

/// Returns whether a file was copied anew.
fn lend_local(source: &Path, place: &Path, room: &mut u64) -> Result<bool> {
    let Ok(facts) = source.symlink_metadata() else { return Ok(false) };
    if facts.is_file() && facts.len() <= *room && fs::is_readable(source) {
        *room -= facts.len();
        return packages::lend_file(source, &facts, place);
    }
    fs::remove_any(place)?;
    if stays_inside(source) { fs::copy_tree(source, place) } else { link(source, place) }.map(|()| false)
}
