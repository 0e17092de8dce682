//! Runs the user's `git`, with no optional locks.

mod diff;
mod fingerprint;
mod repo;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use self::diff::FileDiff;
pub use self::fingerprint::{Fingerprint, Snapshots};
pub use self::repo::Repo;
use crate::error::{Result, bail};
use crate::process::{Finished, Process};

/// Git, as seen from one directory.
#[derive(Clone, Debug)]
pub struct Git {
    dir: PathBuf,
    env: Vec<(&'static str, PathBuf)>,
}

impl Git {
    pub fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), env: Vec::new() }
    }

    fn with(mut self, name: &'static str, value: impl Into<PathBuf>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// Runs git and leaves its exit status to the caller.
    pub fn attempt<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Finished> {
        const LISTING_LIMIT: usize = 1 << 30;
        let process = Process::new("git", &self.dir)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_EDITOR", "true")
            .output_limit(LISTING_LIMIT);
        self.env.iter().fold(process, |process, (name, value)| process.env(name, value)).args(args).run()
    }

    pub fn bytes<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Vec<u8>> {
        let finished = self.attempt(args)?;
        if !finished.success() {
            let words: Vec<_> = args.iter().map(|arg| arg.as_ref().to_string_lossy()).collect();
            let (command, dir, ending) = (words.join(" "), self.dir.display(), finished.describe_ending());
            bail!(GitFailed, "`git {command}` {ending} in {dir}:\n{}\nMend that and try again.", finished.tail());
        }
        Ok(finished.stdout)
    }

    pub fn text<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args)?).trim_end().to_owned())
    }

    /// The records of a command that was given `-z`.
    pub fn paths<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Vec<PathBuf>> {
        let bytes = self.bytes(args)?;
        let records = bytes.split(|&byte| byte == 0).filter(|record| !record.is_empty());
        Ok(records.map(|record| OsStr::from_bytes(record).into()).collect())
    }

    /// The output of a query that answers "no" by exiting with 1.
    fn query<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Option<String>> {
        let finished = self.attempt(args)?;
        match finished.exit_code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&finished.stdout).trim_end().to_owned())),
            Some(1) => Ok(None),
            _ => {
                bail!(GitFailed, "Git failed in {}:\n{}\nMend that and try again.", self.dir.display(), finished.tail())
            }
        }
    }

    /// The commit that `name` stands for, if any.
    pub fn commit(&self, name: &str) -> Result<Option<String>> {
        self.query(&["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
    }

    /// The checked-out branch; `None` when HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let full = self.query(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(full.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.query(&["merge-base", "--is-ancestor", older, newer])?.is_some())
    }

    pub fn is_ignored(&self, path: &Path) -> Result<bool> {
        Ok(self.query(&["check-ignore".as_ref(), "--quiet".as_ref(), "--".as_ref(), path.as_os_str()])?.is_some())
    }

    /// The submodules and nested repositories in the index.
    pub fn gitlinks(&self) -> Result<Vec<PathBuf>> {
        let entries = self.paths(&["ls-files", "-z", "--stage"])?;
        let links = entries.iter().filter_map(|entry| entry.to_str()?.strip_prefix("160000 ")?.split_once('\t'));
        Ok(links.map(|(_, path)| path.into()).collect())
    }

    /// Whether anything is modified, staged or untracked.
    pub fn is_dirty(&self) -> Result<bool> {
        let args = ["status", "--porcelain", "-z", "--untracked-files=normal", "--ignore-submodules=none"];
        Ok(!self.bytes(&args)?.is_empty())
    }

    /// The fingerprint that a checkout of `commit` has; without a commit, that of an empty one.
    pub fn tree_of(&self, commit: Option<&str>) -> Result<Fingerprint> {
        let tree = match commit {
            Some(commit) => self.text(&["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")]),
            None => self.text(&["hash-object", "-t", "tree", "--stdin"]),
        };
        tree.map(Fingerprint::from)
    }
}
