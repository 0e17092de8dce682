//! What a worktree holds that exists nowhere else. Git is asked now; if it cannot say, that is an error.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::Result;
use crate::fs;
use crate::git::{Git, Repo};
use crate::ignored::{self, Ignored, Remade};
use crate::model::{CommitId, Handover, HandoverState, ReflogMark, Worktree};
use crate::project::Project;
use crate::text;
use crate::worktree::error::{LandingError, LandingResult};
use crate::worktree::preconditions::require_folder;
use crate::worktree::record::{self, PathLog};

/// Paths are relative to the worktree.
#[derive(Default)]
pub(crate) struct UnsavedWork {
    pub uncommitted: bool,
    /// Its HEAD, its branch or a detached HEAD that it left, where no other branch, tag or remote leads to them.
    pub tips: Vec<CommitId>,
    /// What `git status` does not show in full: nested repositories with work of their own, files in submodules that
    /// are not checked out, and edits to files that git was told to assume unchanged.
    pub nested: Vec<PathBuf>,
    /// Ignored files that no build, install or copy from the main checkout would bring back.
    pub ignored: Vec<PathBuf>,
}

impl UnsavedWork {
    pub(super) fn of(project: &Project, worktree: &Worktree) -> Result<Self> {
        if !worktree.path.exists() {
            return Self::without_folder(project, worktree);
        }
        let repo = require_folder(project, worktree)?;
        let git = Git::at(&worktree.path);
        let mut work = Self {
            uncommitted: git.is_dirty()?,
            tips: lone_tips(project, worktree, Some(&git))?,
            nested: strays_in_submodules(&worktree.path)?,
            ignored: ignored_work(project, &repo)?,
        };
        work.nested.extend(hidden_edits(&worktree.path)?);
        work.add_nested_repositories(&worktree.path)?;
        Ok(work)
    }

    /// Its HEAD and what was staged are still in its git directory.
    fn without_folder(project: &Project, worktree: &Worktree) -> Result<Self> {
        let git = git_without_folder(project, worktree);
        let uncommitted = match &git {
            Some(git) if git.commit("HEAD")?.is_some() => {
                !git.bytes(&["diff-index", "--cached", "--name-only", "HEAD", "--"])?.is_empty()
            }
            _ => false,
        };
        Ok(Self { uncommitted, tips: lone_tips(project, worktree, git.as_ref())?, ..Self::default() })
    }

    /// Also those in ignored folders. A clean clone, such as a build tool makes, holds nothing.
    fn add_nested_repositories(&mut self, top: &Path) -> Result<()> {
        for repo in nested_repositories(top) {
            let git = Git::at(&repo.checkout);
            let name = repo.checkout.strip_prefix(top).unwrap_or(&repo.checkout);
            let is_remade = name
                .ancestors()
                .skip(1)
                .any(|folder| !folder.as_os_str().is_empty() && Remade::of(&top.join(folder)).is_some());
            if git.is_dirty()? || is_unpublished(&git, "--all")? {
                self.nested.push(name.to_owned());
            } else if !is_remade {
                self.ignored.extend(Ignored::of(&repo)?.unique.iter().map(|file| name.join(file)));
            }
        }
        Ok(())
    }

    /// What a removal would destroy, in words. Ignored files are not among it, since they are always saved.
    pub(super) fn at_risk(&self) -> Option<String> {
        let mut kinds = Vec::new();
        if self.uncommitted {
            kinds.push("uncommitted changes or untracked files".to_owned());
        }
        if !self.tips.is_empty() {
            kinds.push("commits that are on no other branch".to_owned());
        }
        kinds.extend(
            self.nested.iter().map(|path| format!("work in {} that git does not show", text::quote_path(path))),
        );
        (!kinds.is_empty()).then(|| kinds.join(", "))
    }
}

/// Git does not look inside a submodule that is not checked out, so it would not miss what is written there.
fn strays_in_submodules(top: &Path) -> Result<Vec<PathBuf>> {
    let mut submodules = Git::at(top).gitlinks()?;
    submodules.retain(|name| {
        let folder = top.join(name);
        !folder.join(".git").exists() && folder.read_dir().is_ok_and(|mut items| items.next().is_some())
    });
    Ok(submodules)
}

pub(crate) fn is_unpublished(git: &Git, commits: &str) -> Result<bool> {
    Ok(!git.text(&["rev-list", "-1", commits, "--not", "--remotes", "--tags"])?.is_empty())
}

/// The edited files among those marked `assume-unchanged` or `skip-worktree`.
fn hidden_edits(top: &Path) -> Result<Vec<PathBuf>> {
    let git = Git::at(top);
    let listing = git.bytes(&["ls-files", "-z", "-v", "--stage"])?;
    let mut marked: Vec<_> = listing.split(|&byte| byte == 0).filter_map(MarkedFile::read).collect();
    marked.retain(|file| top.join(file.name).symlink_metadata().is_ok_and(|found| found.is_file()));
    let mut edited = Vec::new();
    for batch in marked.chunks(500) {
        let mut command = vec![Path::new("hash-object"), Path::new("--")];
        command.extend(batch.iter().map(|file| file.name));
        for (file, blob) in batch.iter().zip(git.text(&command)?.lines()) {
            if file.indexed_blob != blob.as_bytes() {
                edited.push(file.name.to_owned());
            }
        }
    }
    Ok(edited)
}

/// A file that git was told not to look at.
struct MarkedFile<'a> {
    name: &'a Path,
    indexed_blob: &'a [u8],
}

impl<'a> MarkedFile<'a> {
    /// Reads `TAG MODE BLOB STAGE`, a tab and the name.
    fn read(entry: &'a [u8]) -> Option<Self> {
        if !b"hsS".contains(entry.first()?) {
            return None;
        }
        let mut parts = entry.splitn(2, |&byte| byte == b'\t');
        let indexed_blob = parts.next()?.split(|&byte| byte == b' ').nth(2)?;
        Some(Self { name: Path::new(OsStr::from_bytes(parts.next()?)), indexed_blob })
    }
}

fn nested_repositories(top: &Path) -> Vec<Repo> {
    let mut found = Vec::new();
    let mut entries = WalkDir::new(top).min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        let Some(entry) = entry.ok().filter(|entry| entry.file_name() == ".git") else { continue };
        if entry.file_type().is_dir() {
            entries.skip_current_dir();
        }
        found.extend(entry.path().parent().filter(|dir| *dir != top).and_then(Repo::at));
    }
    found
}

/// Git for a worktree's HEAD and index alone.
pub(super) fn git_without_folder(project: &Project, worktree: &Worktree) -> Option<Git> {
    record::git_dir_of(project, &worktree.name).map(|git_dir| Git::at(&git_dir).with("GIT_DIR", git_dir))
}

/// `own` speaks for the worktree's HEAD.
fn lone_tips(project: &Project, worktree: &Worktree, own: Option<&Git>) -> Result<Vec<CommitId>> {
    let main = Git::at(project.repo.root());
    let mut candidates = Vec::new();
    if let Some(git) = own {
        candidates.extend(git.commit("HEAD")?);
        let moves = git.head_moves_since(&ReflogMark::default())?;
        candidates.extend(moves.iter().filter_map(|step| left_detached(&step.reason)).map(CommitId::from));
    }
    candidates.extend(main.branch_tip(&worktree.branch)?);
    let own_branch = format!("--exclude={}", worktree.branch);
    let mut tips = Vec::new();
    for tip in candidates {
        let mut elsewhere = vec!["--not", &own_branch, "--branches", "--tags", "--remotes"];
        // A squash leaves none of the commits on the target, which has their change all the same.
        if let Some(Handover { commit, state: HandoverState::Merged { .. } }) = &worktree.delivery.handover {
            elsewhere.push(commit);
        }
        let alone = main.text(&[&["rev-list", "-1", "--ignore-missing", &tip][..], &elsewhere].concat())?;
        if !alone.is_empty() && !tips.contains(&tip) {
            tips.push(tip);
        }
    }
    Ok(tips)
}

/// The detached HEAD that a move in the reflog left behind.
fn left_detached(reason: &str) -> Option<&str> {
    let (from, _) = reason.strip_prefix("checkout: moving from ")?.split_once(" to ")?;
    (from.len() >= 40 && from.bytes().all(|c| c.is_ascii_hexdigit())).then_some(from)
}

pub(crate) fn ignored_work(project: &Project, repo: &Repo) -> Result<Vec<PathBuf>> {
    let mut all: BTreeSet<_> = Ignored::of(repo)?.unique.into_iter().collect();
    // Even in a folder of build output, what a file tool wrote is no build's.
    all.extend(ignored_and_written(repo)?);
    for name in ignored::included(repo)? {
        if is_same_file(&repo.checkout.join(&name), &project.repo.root().join(&name)) {
            all.remove(&name);
        } else {
            all.insert(name);
        }
    }
    Ok(all.into_iter().collect())
}

fn ignored_and_written(repo: &Repo) -> Result<Vec<PathBuf>> {
    let git = Git::at(&repo.checkout);
    let gitlinks = git.gitlinks()?;
    let mut written: Vec<_> = PathLog::Written.read(repo)?.into_iter().collect();
    // Git will not speak for a path in another repository, or beyond a link.
    written.retain(|name| {
        let file = repo.checkout.join(name);
        file.is_file()
            && fs::path::real(&file) == file
            && Repo::discover(&file).is_some_and(|found| found.checkout == repo.checkout)
            && gitlinks.iter().all(|link| !name.starts_with(link))
    });
    git.ignored_among(&written)
}

/// What cannot be compared may be work.
fn is_same_file(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(|file| fs::read(file, 256 * fs::MIB).ok().flatten());
    one.is_some() && one == other
}

/// No commit of the worktree's own can take those changes.
fn dirty_submodule(top: &Path) -> Result<Option<PathBuf>> {
    for folder in Git::at(top).gitlinks()?.iter().map(|name| top.join(name)) {
        if Repo::at(&folder).is_some() && Git::at(&folder).is_dirty()? {
            return Ok(Some(folder));
        }
    }
    Ok(None)
}

/// Refuses a worktree that holds more than its commits do.
pub(crate) fn require_clean(project: &Project, worktree: &Worktree) -> LandingResult<()> {
    let repo = require_folder(project, worktree)?;
    let place = text::quote_path(&worktree.path);
    if repo.unfinished_command().is_some() || Git::at(&worktree.path).is_dirty()? {
        if let Some(submodule) = dirty_submodule(&worktree.path)? {
            return Err(LandingError::dirty(format!(
                "The submodule in {} has uncommitted changes. Commit and push them there, or take them back.",
                text::quote_path(&submodule)
            )));
        }
        return Err(LandingError::dirty(format!(
            "The worktree has uncommitted changes. In {place}, run `agent-ops worktree commit -m \"MESSAGE\"`."
        )));
    }
    if let Some(file) = hidden_edits(&worktree.path)?.first() {
        return Err(LandingError::dirty(format!(
            "{0} is edited, but git was told not to look. In {place}, run `git update-index --no-assume-unchanged {0}` and \
             `git update-index --no-skip-worktree {0}`, then commit it or undo the edit.",
            text::quote_path(file)
        )));
    }
    if let Some(folder) = strays_in_submodules(&worktree.path)?.first() {
        return Err(LandingError::dirty(format!(
            "{} is a submodule that is not checked out, yet holds files that would be lost. Move them aside, run `git submodule \
             update --init` in {place}, and commit them inside it.",
            text::quote_path(&worktree.path.join(folder))
        )));
    }
    Ok(())
}
