//! Finds what a checkout has that git will not carry into a fresh clone, and that the work brought about.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::env::FOLDER;
use crate::error::Result;
use crate::fs::{self, path};
use crate::git::{Git, Repo};
use crate::harness::Harness;
use crate::ignored::{self, Ignored, Remade};
use crate::model::Fingerprint;
use crate::snapshot::Snapshots;

/// Editors write these by themselves, and no test reads them.
const EDITOR_FOLDERS: [&str; 3] = [".idea", ".vscode", ".vs"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Ignored,
    EmptyFolder,
    /// Under `core.fileMode=false`.
    ExecuteBit,
    /// By a filter, or for its line endings.
    Converted,
}

/// Paths are relative to the checkout.
#[derive(Default)]
pub(super) struct Uncarried {
    /// Tests may not depend on these.
    pub suspects: Vec<(Cause, PathBuf)>,
    /// Ignored files that tests may depend on: they were there before, setup made them, or `.worktreeinclude` names them.
    pub given: Vec<PathBuf>,
    pub remade: Vec<(PathBuf, Remade)>,
}

/// One piece of work in one checkout.
pub(super) struct Scope<'a> {
    pub repo: &'a Repo,
    pub snapshots: &'a Snapshots<'a>,
    pub content: &'a Fingerprint,
    /// What the work changed in that content.
    pub changed: &'a [PathBuf],
    /// What was made before this is not the work's.
    pub began: SystemTime,
}

impl Scope<'_> {
    pub(super) fn uncarried(&self) -> Result<Uncarried> {
        let Ignored { unique, set_up, remade } = Ignored::of(self.repo)?;
        let (mut new, mut given): (Vec<_>, Vec<_>) = unique.into_iter().partition(|name| self.is_the_works(name));
        if !new.is_empty() {
            let included: BTreeSet<_> = ignored::included(self.repo)?.into_iter().collect();
            given.extend(new.extract_if(.., |name| included.contains(name)));
        }
        given.extend(set_up);

        let mut suspects: Vec<_> = new.into_iter().map(|name| (Cause::Ignored, name)).collect();
        let (new_folders, old_folders): (Vec<_>, Vec<_>) =
            ignored::empty_folders(self.repo)?.into_iter().partition(|name| self.is_the_works(name));
        suspects.extend(new_folders.into_iter().map(|name| (Cause::EmptyFolder, name)));
        given.extend(old_folders);
        suspects.extend(self.altered_by_git()?);
        Ok(Uncarried { suspects, given, remade })
    }

    /// The first new link that names a place in this checkout by its absolute path, which a clone has no such place at.
    pub(super) fn absolute_link(&self) -> Option<&PathBuf> {
        let top = &self.repo.checkout;
        self.changed.iter().find(|name| {
            let target = top.join(name).read_link();
            target.is_ok_and(|target| target.is_absolute() && path::real(&target).starts_with(top))
        })
    }

    fn is_the_works(&self, name: &Path) -> bool {
        let born = self.repo.checkout.join(name).symlink_metadata().and_then(|file| file.created().or(file.modified()));
        born.is_ok_and(|born| born >= self.began) && !is_tooling(name)
    }

    /// The files that a checkout of the content would write otherwise than they are here.
    fn altered_by_git(&self) -> Result<Vec<(Cause, PathBuf)>> {
        let top = &self.repo.checkout;
        let git = Git::at(top).configured(&["core.fileMode=true"]);
        // Git lists a file whose mode or size has changed, even if it would stage nothing of that.
        let mut touched = git.paths(&["diff-files", "-z", "--name-only", "--diff-filter=M"])?;
        touched.retain(|name| fs::Stamp::of(&top.join(name)).is_some_and(|stamp| stamp.changed_at() >= self.began));
        touched.extend(self.changed.iter().cloned());
        touched.retain(|name| fs::Stamp::of(&top.join(name)).is_some_and(fs::Stamp::is_file));
        if !Git::at(top).may_alter_all_files()? {
            touched = git.converted_among(&touched)?;
        }
        if touched.is_empty() {
            return Ok(Vec::new());
        }
        let scratch = fs::scratch_dir("clean")?;
        let written = self.snapshots.check_out_files(self.content, &touched, scratch.path())?;
        Ok(written
            .into_iter()
            .filter_map(|name| Some((alteration(&top.join(&name), &scratch.path().join(&name))?, name)))
            .collect())
    }
}

fn alteration(here: &Path, checked_out: &Path) -> Option<Cause> {
    if std::fs::read(here).ok()? != std::fs::read(checked_out).ok()? {
        return Some(Cause::Converted);
    }
    (is_executable(here) && !is_executable(checked_out)).then_some(Cause::ExecuteBit)
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
}

/// Logs, and what editors, harnesses and their sandboxes keep in a checkout.
fn is_tooling(name: &Path) -> bool {
    let hook_files = Harness::all().into_iter().flat_map(|harness| &harness.hook_files);
    let harness_folders = hook_files.filter_map(|file| file.split('/').next());
    let mut folders = harness_folders.chain(EDITOR_FOLDERS).chain([FOLDER]);
    name.extension().is_some_and(|kind| kind == "log") || folders.any(|folder| name.starts_with(folder))
}

impl Cause {
    /// What is wrong with a path, and what mends it.
    pub(super) fn explain(self, paths: &str) -> String {
        match self {
            Self::Ignored => format!(
                "git ignores {paths}: change the pattern that `git check-ignore -v` shows, or, for a local file such as \
                 .env, have the user name it in .worktreeinclude"
            ),
            Self::EmptyFolder => format!("git keeps no empty folder such as {paths}: put a file in it"),
            Self::ExecuteBit => format!("git does not see the execute bit of {paths}: run `git add --chmod=+x` on it"),
            Self::Converted => {
                format!("git would check out {paths} with other bytes: see `git check-attr --all` and `core.autocrlf`")
            }
        }
    }
}
