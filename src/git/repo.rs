//! Finds a repository by reading `.git`: starting `git` would double the hook's time. For all else, git is asked.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::fs::{self, path};

/// In a git directory that lies apart from its main checkout: the path of that checkout, which git itself does not keep.
const MAIN_NOTE: &str = "agent-ops-main";

/// One checkout, and the repository that it belongs to. Every path is real.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Repo {
    /// The top of this checkout. For a bare repository, the folder whose `.git` leads to it.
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
    pub(crate) fn discover(start: &Path) -> Option<Self> {
        path::real(start).ancestors().find_map(Self::at)
    }

    /// The checkout whose top is the real path `dir`.
    pub(crate) fn at(dir: &Path) -> Option<Self> {
        // Sandboxes leave empty `.git` folders behind as mount points, and `git worktree prune` a pointer to nothing.
        let git_dir = git_dir_of(dir).filter(|git_dir| git_dir.join("HEAD").exists())?;
        let checkout = dir.to_owned();
        let is_plain = git_dir.parent() == Some(dir);
        if !is_plain && let Some(common_dir) = pointer(&git_dir.join("commondir"), &git_dir, "") {
            return Some(Self { main: main_checkout(&common_dir, dir), checkout, git_dir, common_dir });
        }
        let main = (!CoreSettings::of(&git_dir).is_bare).then(|| checkout.clone());
        Some(Self { checkout, common_dir: git_dir.clone(), git_dir, main })
    }

    /// For the folder of a worktree that git has forgotten: the main checkout of the repository that it belonged to.
    pub(crate) fn that_forgot(dir: &Path) -> Option<Self> {
        let git_dir = pointer(&dir.join(".git"), dir, "gitdir: ").filter(|git_dir| !git_dir.exists())?;
        let common_dir = git_dir.parent().filter(|list| list.ends_with("worktrees"))?.parent()?;
        Self::at(&main_checkout(common_dir, dir)?)
    }

    pub(crate) fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Whether this is only the folder around a bare repository, where no file is checked out.
    pub(crate) fn is_bare(&self) -> bool {
        self.main.is_none() && !self.is_linked()
    }

    /// Lets worktrees anywhere find a main checkout whose git directory lies apart from it. In a sandbox it does nothing.
    pub(crate) fn note_main_checkout(&self) {
        let note = self.common_dir.join(MAIN_NOTE);
        let is_separate = !self.is_linked() && self.git_dir.parent() != Some(&self.checkout);
        if is_separate && self.main.is_some() && pointer(&note, &self.common_dir, "") != self.main {
            fs::write_cache(&note, self.checkout.as_os_str().as_bytes());
        }
    }

    /// The git command that has stopped half-way in this checkout.
    pub(crate) fn unfinished_command(&self) -> Option<&'static str> {
        let signs = [("rebase-merge", "rebase"), ("rebase-apply", "rebase"), ("MERGE_HEAD", "merge")];
        signs.into_iter().find(|(name, _)| self.git_dir.join(name).exists()).map(|(_, command)| command)
    }

    /// Whether any checkout is rebasing a branch, whose HEAD is then detached from it. Git has no command that says so.
    pub(crate) fn is_rebasing(&self, reference: &str) -> bool {
        let linked = self.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
        let mut git_dirs = linked.map(|item| item.path()).chain([self.common_dir.clone()]);
        git_dirs.any(|git_dir| rebased_branch(&git_dir).is_some_and(|name| name.trim_end() == reference))
    }

    /// The main checkout, or this one where there is none.
    pub(crate) fn root(&self) -> &Path {
        self.main.as_deref().unwrap_or(&self.checkout)
    }
}

/// The line that names the branch which a checkout is rebasing.
fn rebased_branch(git_dir: &Path) -> Option<String> {
    let files = ["rebase-merge/head-name", "rebase-apply/head-name"];
    files.into_iter().find_map(|file| fs::read_text(&git_dir.join(file), fs::MIB).ok().flatten())
}

/// Where a folder's `.git` leads. It may be a folder, a link, or a file that names one.
fn git_dir_of(dir: &Path) -> Option<PathBuf> {
    let dot_git = dir.join(".git");
    let kind = dot_git.symlink_metadata().ok()?.file_type();
    if kind.is_dir() {
        Some(dot_git)
    } else if kind.is_symlink() && dot_git.is_dir() {
        Some(path::real(&dot_git))
    } else {
        pointer(&dot_git, dir, "gitdir: ")
    }
}

/// The path that a one-line file names, relative to `base`.
fn pointer(file: &Path, base: &Path, prefix: &str) -> Option<PathBuf> {
    let bytes = fs::read(file, fs::MIB).ok()??;
    let target = bytes.strip_prefix(prefix.as_bytes())?.trim_ascii_end();
    Some(path::real(&base.join(OsStr::from_bytes(target))))
}

fn main_checkout(common_dir: &Path, worktree: &Path) -> Option<PathBuf> {
    let core = CoreSettings::of(common_dir);
    if core.is_bare {
        return None;
    }
    // A submodule's git directory names its checkout.
    if let Some(checkout) = core.worktree {
        return Some(path::real(&common_dir.join(checkout)));
    }
    if let Some(noted) = pointer(&common_dir.join(MAIN_NOTE), common_dir, "")
        && leads_to(&noted, common_dir)
    {
        return Some(noted);
    }
    if common_dir.ends_with(".git") {
        return common_dir.parent().map(Path::to_owned);
    }
    worktree.ancestors().find(|dir| leads_to(dir, common_dir)).map(Path::to_owned)
}

fn leads_to(dir: &Path, git_dir: &Path) -> bool {
    git_dir_of(dir).as_deref() == Some(git_dir)
}

/// The two settings that say where a repository's main checkout is. Like git, we follow no `include` for these.
#[derive(Default)]
struct CoreSettings {
    is_bare: bool,
    worktree: Option<String>,
    /// Whether each checkout has a config of its own, which may hold the other two.
    has_worktree_config: bool,
}

impl CoreSettings {
    fn of(git_dir: &Path) -> Self {
        let mut core = Self::default();
        core.read(&git_dir.join("config"));
        if core.has_worktree_config {
            core.read(&git_dir.join("config.worktree"));
        }
        core
    }

    fn read(&mut self, file: &Path) {
        let bytes = fs::read(file, 16 * fs::MIB).ok().flatten().unwrap_or_default();
        let mut section = String::new();
        for line in String::from_utf8_lossy(&bytes).lines().map(str::trim) {
            if let Some((name, _)) = line.strip_prefix('[').and_then(|header| header.split_once(']')) {
                section = name.to_ascii_lowercase();
            } else if section == "core" || section == "extensions" {
                self.read_setting(line);
            }
        }
    }

    fn read_setting(&mut self, line: &str) {
        let (name, value) = line.split_once('=').unwrap_or((line, "true"));
        let value = value.trim().trim_matches('"');
        match name.trim().to_ascii_lowercase().as_str() {
            "bare" => self.is_bare = is_true(value),
            "worktree" => self.worktree = Some(value.to_owned()),
            "worktreeconfig" => self.has_worktree_config = is_true(value),
            _ => {}
        }
    }
}

fn is_true(value: &str) -> bool {
    let word = value.split([' ', '\t', '#', ';']).next().unwrap_or_default();
    ["true", "yes", "on", "1"].iter().any(|known| word.eq_ignore_ascii_case(known))
}
