//! Takes the credentials out of a copy of a repository, and out of all that git can reach there.
//!
//! The copy comes with the project's whole history, borrowed. That is thrown away, and a new repository is made of
//! redacted files alone: its one commit is the base, and its index is the content.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::fs::{self, Mode};
use crate::git::Git;
use crate::text::secrets;

/// A larger file is left out, since it cannot be handed on unread.
const MAX_FILE_BYTES: u64 = 64 * fs::MIB;

/// Nothing of the project's may convert a file, and many objects are written faster as one pack.
const AS_THEY_ARE: &str = "* -text -filter -ident -working-tree-encoding\n";
const SETTINGS: [&str; 6] = [
    "core.bigFileThreshold=0",
    "core.compression=1",
    "gc.auto=0",
    "maintenance.auto=false",
    "user.name=agent-ops",
    "user.email=agent-ops@localhost",
];

pub(super) fn redact_copy(top: &Path) -> Result<()> {
    let repositories = redact_files(top)?;
    // From the outside in, so that each is still compared with the submodules that it knows.
    let bases = repositories.iter().map(|dir| RedactedBase::of(dir)).collect::<Result<Vec<_>>>()?;
    for (dir, base) in repositories.iter().zip(&bases).rev() {
        start_history(dir, base)?;
    }
    Ok(())
}

/// Returns the repositories that it met, the outer before the inner.
fn redact_files(top: &Path) -> Result<Vec<PathBuf>> {
    let mut repositories = Vec::new();
    for entry in WalkDir::new(top).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(|fault| Error::io("read", top)(fault.into()))?;
        if entry.file_type().is_file() {
            redact_file(entry.path())?;
        } else if entry.path().join(".git").is_dir() {
            repositories.push(entry.into_path());
        }
    }
    Ok(repositories)
}

fn redact_file(file: &Path) -> Result<()> {
    let size = file.metadata().map_err(Error::io("read", file))?.len();
    if size > MAX_FILE_BYTES {
        return fs::write(file, format!("[left out: {size} bytes]\n").as_bytes(), Mode::Shared);
    }
    let bytes = fs::read(file, MAX_FILE_BYTES)?.unwrap_or_default();
    match secrets::redact_file(file, &bytes) {
        Some(redacted) => fs::write(file, &redacted, Mode::Shared),
        None => Ok(()),
    }
}

/// How the base differs from the files.
struct RedactedBase {
    /// Holds `files/`, the base's version of each changed file, redacted; and lists of paths for git.
    folder: tempfile::TempDir,
    /// What the base lacks.
    added: Vec<PathBuf>,
}

impl RedactedBase {
    fn of(dir: &Path) -> Result<Self> {
        let git = Git::at(dir).with("GIT_LFS_SKIP_SMUDGE", "1");
        let tree = git.tree_of(git.commit("HEAD")?.as_ref())?;
        let diff =
            ["diff-index", "--cached", "-z", "--name-only", "--no-renames", "--ignore-submodules", tree.as_str()];
        let added = git.paths(&[&diff[..], &["--diff-filter=A"]].concat())?;
        let changed = git.paths(&[&diff[..], &["--diff-filter=a"]].concat())?;

        let base = Self { folder: fs::scratch_dir("review")?, added };
        fs::create_dirs(&base.files(), Mode::Private)?;
        if !changed.is_empty() {
            let restore = [
                "-c",
                "core.hooksPath=/dev/null",
                "--literal-pathspecs",
                "restore",
                "--source=HEAD",
                "--no-recurse-submodules",
                "--ignore-skip-worktree-bits",
            ];
            git.with("GIT_WORK_TREE", base.files()).bytes(&base.with_paths(&restore, &changed)?)?;
            redact_files(&base.files())?;
        }
        Ok(base)
    }

    fn files(&self) -> PathBuf {
        self.folder.path().join("files")
    }

    /// A command's words, and more paths than a command line could hold.
    fn with_paths(&self, words: &[&str], paths: &[PathBuf]) -> Result<Vec<OsString>> {
        let list = self.folder.path().join("paths");
        let names: Vec<_> = paths.iter().map(|path| path.as_os_str().as_bytes()).collect();
        fs::write(&list, &names.join(&0), Mode::Private)?;
        let words = words.iter().chain(&["--pathspec-file-nul", "--pathspec-from-file"]).map(OsStr::new);
        Ok(words.chain([list.as_os_str()]).map(OsStr::to_owned).collect())
    }
}

/// Replaces the repository with one whose only commit is the base, and whose index is the files.
fn start_history(dir: &Path, base: &RedactedBase) -> Result<()> {
    let git_dir = dir.join(".git");
    std::fs::remove_dir_all(&git_dir).map_err(Error::io("remove", &git_dir))?;
    let git = git_without_user_config(dir);
    git.bytes(&["init", "--quiet", "--template=", "--initial-branch=base"])?;
    fs::write(&git_dir.join("info/attributes"), AS_THEY_ARE.as_bytes(), Mode::Shared)?;

    let add_all = with_settings(&["add", "--force", "--all"]);
    git.bytes(&add_all)?;
    if !base.added.is_empty() {
        let forget = ["--literal-pathspecs", "rm", "--quiet", "--cached", "--force", "--ignore-unmatch"];
        git.bytes(&base.with_paths(&forget, &base.added)?)?;
    }
    let in_base = git_without_user_config(&base.files()).with("GIT_DIR", &git_dir);
    in_base.bytes(&["add", "--force", "--ignore-removal", ":/"])?;
    git.bytes(&with_settings(&["commit", "--quiet", "--allow-empty", "--message=The base, redacted"]))?;
    git.bytes(&add_all).map(drop)
}

fn git_without_user_config(dir: &Path) -> Git {
    Git::at(dir).with("GIT_CONFIG_GLOBAL", "/dev/null").with("GIT_CONFIG_NOSYSTEM", "1")
}

fn with_settings<'a>(command: &[&'a str]) -> Vec<&'a str> {
    SETTINGS.iter().flat_map(|setting| ["-c", setting]).chain(command.iter().copied()).collect()
}
