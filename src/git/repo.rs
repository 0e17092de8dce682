//! Finds a repository by reading `.git` and `commondir`: starting `git` would double the hook's time.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::fs::{self, path};

/// One checkout, and the repository that it belongs to. Every path is real.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repo {
    /// The top of this checkout.
    pub checkout: PathBuf,
    /// This checkout's git directory.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share: the repository's identity.
    pub common_dir: PathBuf,
    /// The top of the main checkout; a bare repository has none.
    pub main: Option<PathBuf>,
}

impl Repo {
    /// The innermost checkout that holds `start`, which need not exist.
    pub fn discover(start: &Path) -> Option<Self> {
        path::real(start).ancestors().find_map(Self::at)
    }

    /// The checkout whose top is the real path `dir`.
    pub fn at(dir: &Path) -> Option<Self> {
        let dot_git = dir.join(".git");
        let checkout = dir.to_owned();
        if dot_git.metadata().ok()?.is_dir() {
            // Sandboxes leave empty `.git` folders behind as mount points.
            let git_dir = dot_git.join("HEAD").exists().then_some(dot_git)?;
            return Some(Self { main: Some(checkout.clone()), checkout, common_dir: git_dir.clone(), git_dir });
        }
        let git_dir = pointer(&dot_git, dir, "gitdir: ")?;
        let Some(common_dir) = pointer(&git_dir.join("commondir"), &git_dir, "") else {
            let main = (core_setting(&git_dir, "bare").as_deref() != Some("true")).then(|| checkout.clone());
            return Some(Self { checkout, common_dir: git_dir.clone(), git_dir, main });
        };
        Some(Self { checkout, git_dir, main: main_checkout(&common_dir), common_dir })
    }

    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Whether a local branch of this name is on disk, loose or packed.
    pub fn has_branch(&self, name: &str) -> bool {
        let packed = || fs::read_text(&self.common_dir.join("packed-refs"), 64 * fs::MIB).ok().flatten();
        self.common_dir.join("refs/heads").join(name).is_file()
            || packed().is_some_and(|refs| refs.contains(&format!(" refs/heads/{name}\n")))
    }

    /// The git command that has stopped half-way in this checkout.
    pub fn unfinished_command(&self) -> Option<&'static str> {
        let signs = [("rebase-merge", "rebase"), ("rebase-apply", "rebase"), ("MERGE_HEAD", "merge")];
        signs.into_iter().find(|(name, _)| self.git_dir.join(name).exists()).map(|(_, command)| command)
    }

    /// Whether any checkout is rebasing a branch, whose HEAD is then detached from it.
    pub fn is_rebasing(&self, reference: &str) -> bool {
        let linked =
            self.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten().map(|item| item.path());
        let mut files = linked
            .chain([self.common_dir.clone()])
            .flat_map(|dir| ["rebase-merge", "rebase-apply"].map(|kind| dir.join(kind).join("head-name")));
        files.any(|file| fs::read_text(&file, fs::MIB).ok().flatten().is_some_and(|name| name.trim_end() == reference))
    }

    /// Where the log of this checkout's HEAD ends.
    pub fn reflog_length(&self) -> u64 {
        self.git_dir.join("logs/HEAD").metadata().map_or(0, |log| log.len())
    }

    /// Each move of HEAD since the log had that length: the new commit, and a reason such as `pull: Fast-forward`.
    pub fn head_moves_since(&self, length: u64) -> Vec<(String, String)> {
        let log = fs::read(&self.git_dir.join("logs/HEAD"), 64 * fs::MIB).ok().flatten().unwrap_or_default();
        let added = usize::try_from(length).ok().and_then(|start| log.get(start..)).unwrap_or_default();
        let read = |entry: &str| {
            let (commit, reason) = (entry.split(' ').nth(1), entry.split('\t').nth(1));
            (commit.unwrap_or_default().to_owned(), reason.unwrap_or_default().to_owned())
        };
        String::from_utf8_lossy(added).lines().map(read).collect()
    }

    /// The main checkout, or this one where there is none.
    pub fn root(&self) -> &Path {
        self.main.as_deref().unwrap_or(&self.checkout)
    }
}

/// The path that a one-line file names, relative to `base`.
fn pointer(file: &Path, base: &Path, prefix: &str) -> Option<PathBuf> {
    let bytes = fs::read(file, fs::MIB).ok()??;
    let target = bytes.strip_prefix(prefix.as_bytes())?.trim_ascii_end();
    Some(path::real(&base.join(OsStr::from_bytes(target))))
}

fn main_checkout(common_dir: &Path) -> Option<PathBuf> {
    if common_dir.ends_with(".git") {
        return common_dir.parent().map(Path::to_owned);
    }
    // A submodule's git directory names its checkout.
    core_setting(common_dir, "worktree").map(|checkout| path::real(&common_dir.join(checkout)))
}

fn core_setting(git_dir: &Path, key: &str) -> Option<String> {
    let config = fs::read_text(&git_dir.join("config"), fs::MIB).ok()??;
    let mut settings = config.lines().filter_map(|line| line.split_once('='));
    settings.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().trim_matches('"').to_owned())
}
