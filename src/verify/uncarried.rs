//! Finds what a checkout has that git will not carry into a fresh clone, and tells the work's from the person's.
//!
//! A path is the work's if it was made during the work. Source code is also the work's if it was edited then, while a
//! database or a log stays the person's however it is written to. So does a file such as `.env` that was there before.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use super::work_time::WorkTime;
use crate::config::Verifier;
use crate::env::FOLDER;
use crate::error::Result;
use crate::fs::{self, Stamp, path};
use crate::git::{Git, Repo};
use crate::harness::Harness;
use crate::ignored::local_settings::{SettingsSeen, birth_of, is_local_setting};
use crate::ignored::{self, Ignored, Remade};
use crate::model::Fingerprint;
use crate::project::Project;

/// Editors write these by themselves, and no test reads them.
const EDITOR_FOLDERS: [&str; 3] = [".idea", ".vscode", ".vs"];

/// The endings of the files that people write code in.
const SOURCE_EXTENSIONS: &str = "bash c cc cjs clj cmake cpp cs css cts dart erl ex exs fish go groovy h hpp hs html \
    java jl js jsx kt kts lua m mjs mk ml mts php pl pm proto ps1 py r rb rs scala scss sh sql svelte swift ts tsx vue \
    zig zsh";

/// Why a fresh clone will not have a path as it is here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Ignored,
    IgnoredRepository,
    EmptyFolder,
    /// The link is carried, but not what it leads to.
    LinkOut,
    /// Under `core.fileMode=false`.
    ExecuteBit,
    /// By a filter, or for its line endings.
    Converted,
}

/// A path that the work brought about, and that tests may not depend on.
pub(super) struct Suspect {
    pub name: PathBuf,
    pub cause: Cause,
}

/// Paths are relative to the checkout.
#[derive(Default)]
pub(super) struct Uncarried {
    pub suspects: Vec<Suspect>,
    /// What tests may depend on because it is the person's, or `.worktreeinclude` names it.
    pub given: Vec<PathBuf>,
    /// What the worktree's setup made.
    pub set_up: Vec<PathBuf>,
    pub installed: Vec<PathBuf>,
    pub built: Vec<PathBuf>,
}

impl Uncarried {
    fn add(&mut self, name: PathBuf, cause: Cause, is_the_works: bool) {
        if is_the_works && !is_tooling(&name) {
            self.suspects.push(Suspect { name, cause });
        } else {
            self.given.push(name);
        }
    }

    fn add_remade(&mut self, name: PathBuf, remade: Remade) {
        match remade {
            Remade::Installed => self.installed.push(name),
            Remade::Built => self.built.push(name),
            Remade::Cached => {}
        }
    }

    fn give_included(&mut self, repo: &Repo) -> Result<()> {
        if !self.suspects.is_empty() {
            let included: BTreeSet<_> = ignored::included(repo)?.into_iter().collect();
            let named = self.suspects.extract_if(.., |suspect| included.contains(&suspect.name));
            self.given.extend(named.map(|suspect| suspect.name));
        }
        Ok(())
    }
}

/// One piece of work in one checkout.
pub(super) struct Work<'a> {
    pub project: &'a Project,
    pub repo: Repo,
    pub content: &'a Fingerprint,
    /// What the work changed in that content.
    pub changed: Vec<PathBuf>,
    pub time: WorkTime,
}

impl Work<'_> {
    pub(super) fn uncarried(&self, verifier: &Verifier) -> Result<Uncarried> {
        let mut uncarried = self.ignored_paths()?;
        uncarried.give_included(&self.repo)?;
        for name in ignored::empty_folders(&self.repo)? {
            let is_the_works = self.made(&name);
            uncarried.add(name, Cause::EmptyFolder, is_the_works);
        }
        uncarried.suspects.extend(self.links_out());
        uncarried.suspects.extend(self.altered_by_git()?);
        if let Some(report) = &verifier.evidence.path {
            // The verifier must write that afresh.
            let report = path::normalise(&Path::new(&verifier.cwd).join(report));
            uncarried.suspects.retain(|suspect| !suspect.name.starts_with(&report));
        }
        Ok(uncarried)
    }

    /// The first new link that names a place in this checkout or the main one by its absolute path, which no clone has.
    pub(super) fn absolute_link(&self) -> Option<&PathBuf> {
        self.changed.iter().find(|name| {
            let Ok(target) = self.place_of(name).read_link() else { return false };
            let real = path::real(&target);
            target.is_absolute() && (real.starts_with(&self.repo.checkout) || real.starts_with(self.repo.root()))
        })
    }

    /// Those of some built paths in which nothing was written since the work last changed source code.
    pub(super) fn stale_among<'p>(&self, built: &'p [PathBuf]) -> Vec<&'p PathBuf> {
        let sources = self.changed.iter().map(|name| self.place_of(name)).filter(|file| is_source(file));
        let Some(last_edit) = sources.filter_map(|file| fs::written_at(&file)).max() else { return Vec::new() };
        built.iter().filter(|name| !was_written_since(&self.place_of(name), last_edit)).collect()
    }

    pub(super) fn place_of(&self, name: &Path) -> PathBuf {
        self.repo.checkout.join(name)
    }

    fn ignored_paths(&self) -> Result<Uncarried> {
        let Ignored { unique, repositories, set_up, remade } = Ignored::with_submodules(&self.repo)?;
        let settings = SettingsSeen::load(&self.project.state_dir(), &self.repo.checkout);
        let mut uncarried = Uncarried { set_up, ..Uncarried::default() };
        for name in unique {
            let is_the_works = self.owns_file(&name, &settings);
            uncarried.add(name, Cause::Ignored, is_the_works);
        }
        for name in repositories {
            let is_the_works = self.owns_repository(&name);
            uncarried.add(name, Cause::IgnoredRepository, is_the_works);
        }
        for (name, remade) in remade {
            uncarried.add_remade(name, remade);
        }
        Ok(uncarried)
    }

    fn owns_file(&self, name: &Path, settings: &SettingsSeen) -> bool {
        // Cargo writes it in any clone, and it says only which dependencies are installed.
        if name.ends_with("Cargo.lock") {
            return false;
        }
        if is_local_setting(name) {
            return self.time.is_all_time() || settings.is_new_since(&self.place_of(name), self.time.began);
        }
        self.made(name) || self.edited_source(name)
    }

    fn owns_repository(&self, name: &Path) -> bool {
        if self.made(name) {
            return true;
        }
        // The person's own may be in any state, even one in which git cannot list it.
        let Ok(status) = Git::at(&self.place_of(name)).status() else { return false };
        status.uncommitted.iter().any(|file| self.edited_source(&name.join(file)))
    }

    pub(super) fn made(&self, name: &Path) -> bool {
        birth_of(&self.place_of(name)).is_some_and(|birth| self.time.includes(birth))
    }

    fn edited_source(&self, name: &Path) -> bool {
        let file = self.place_of(name);
        is_source(&file) && fs::written_at(&file).is_some_and(|time| self.time.includes(time))
    }

    /// The new relative links that leave the checkout.
    fn links_out(&self) -> impl Iterator<Item = Suspect> {
        let links = self.changed.iter().filter(|name| {
            self.place_of(name).read_link().is_ok_and(|target| climbs_out(&name.with_file_name("").join(target)))
        });
        links.map(|name| Suspect { name: name.clone(), cause: Cause::LinkOut })
    }

    /// The files that a checkout of the content would write otherwise than they are here.
    fn altered_by_git(&self) -> Result<Vec<Suspect>> {
        let candidates = self.touched_files_that_git_may_alter()?;
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let scratch = fs::scratch_dir("clean")?;
        let written = self.project.snapshots_of(&self.repo.checkout, |snapshots| {
            snapshots.check_out_files(self.content, &candidates, scratch.path())
        })?;
        let mut altered = Vec::new();
        for name in written {
            if let Some(cause) = alteration(&self.place_of(&name), &scratch.path().join(&name)) {
                altered.push(Suspect { name, cause });
            }
        }
        Ok(altered)
    }

    fn touched_files_that_git_may_alter(&self) -> Result<Vec<PathBuf>> {
        let git = Git::at(&self.repo.checkout);
        // Git lists a file whose mode or size has changed, even if it would stage nothing of that.
        let seeing_modes = git.clone().configured(&["core.fileMode=true"]);
        let mut touched = seeing_modes.paths(&["diff-files", "-z", "--name-only", "--diff-filter=M"])?;
        touched
            .retain(|name| Stamp::of(&self.place_of(name)).is_some_and(|file| self.time.includes(file.changed_at())));
        touched.extend(self.changed.iter().cloned());
        touched.retain(|name| Stamp::of(&self.place_of(name)).is_some_and(Stamp::is_file));
        if git.may_alter_all_files()? { Ok(touched) } else { git.converted_among(&touched) }
    }
}

/// Whether a relative path passes above the folder that it starts in, even if it then comes back.
fn climbs_out(path: &Path) -> bool {
    let mut depth = 0_usize;
    for part in path.components() {
        match part {
            Component::Normal(_) => depth += 1,
            Component::ParentDir if depth == 0 => return true,
            Component::ParentDir => depth -= 1,
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return false,
        }
    }
    false
}

fn was_written_since(path: &Path, time: SystemTime) -> bool {
    files_in(path).any(|file| fs::written_at(&file) > Some(time))
}

/// All but the folders, at any depth. A file gives itself.
pub(super) fn files_in(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(path).into_iter().flatten();
    entries.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}

pub(super) fn is_source(file: &Path) -> bool {
    match file.extension() {
        Some(extension) => SOURCE_EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known)),
        None => file.is_file() && is_executable(file),
    }
}

fn alteration(here: &Path, checked_out: &Path) -> Option<Cause> {
    if std::fs::read(here).ok()? != std::fs::read(checked_out).ok()? {
        return Some(Cause::Converted);
    }
    (is_executable(here) && !is_executable(checked_out)).then_some(Cause::ExecuteBit)
}

pub(super) fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
}

/// What editors, harnesses and their sandboxes keep in a checkout.
fn is_tooling(name: &Path) -> bool {
    let harness_folders = Harness::all().into_iter().flat_map(Harness::own_places);
    harness_folders.chain(EDITOR_FOLDERS).chain([FOLDER]).any(|folder| name.starts_with(folder))
}

impl Cause {
    /// What is wrong with a path, and what mends it.
    pub(super) fn explain(self, paths: &str) -> String {
        match self {
            Self::Ignored => format!(
                "git ignores {paths}: change the pattern that `git check-ignore -v` shows, or, for a local file such as \
                 .env, have the user name it in .worktreeinclude"
            ),
            Self::IgnoredRepository => format!(
                "git ignores the repository in {paths}: make it a submodule, or have the user fetch it in `worktree.setup`"
            ),
            Self::EmptyFolder => format!("git keeps no empty folder such as {paths}: put a file in it"),
            Self::LinkOut => format!("the link {paths} leads out of the checkout: link to a file that git carries"),
            Self::ExecuteBit => format!("git does not see the execute bit of {paths}: run `git add --chmod=+x` on it"),
            Self::Converted => {
                format!("git would check out {paths} with other bytes: see `git check-attr --all` and `core.autocrlf`")
            }
        }
    }
}
