//! Runs the user's `git`, with no optional locks.

mod reflog;
mod repo;
mod status;
pub(crate) mod worktree_record;
mod worktrees;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(crate) use self::repo::Repo;
pub(crate) use self::status::Status;
use crate::error::{Code, Error, Result, bail};
use crate::fs;
use crate::model::{CommitId, Fingerprint, TreeId};
use crate::process::{Finished, Process};

/// Git, as seen from one directory.
#[derive(Clone, Debug)]
pub(crate) struct Git {
    dir: PathBuf,
    env: Vec<(&'static str, PathBuf)>,
    settings: Vec<&'static str>,
}

impl Git {
    pub(crate) fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), env: Vec::new(), settings: Vec::new() }
    }

    /// Sets a variable for git and its hooks.
    #[must_use]
    pub(crate) fn with(mut self, name: &'static str, value: impl Into<PathBuf>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// Overrides settings, each given as `name=value`.
    #[must_use]
    pub(crate) fn configured(mut self, settings: &[&'static str]) -> Self {
        self.settings.extend(settings);
        self
    }

    /// Runs git and leaves its exit status to the caller.
    pub(crate) fn attempt<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Finished> {
        self.process(args).run()
    }

    /// As [`Self::attempt`], for a command that must not stop half-way through someone's files.
    pub(crate) fn attempt_whole<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Finished> {
        self.process(args).uninterrupted().run()
    }

    fn process<S: AsRef<OsStr>>(&self, args: &[S]) -> Process {
        const LISTING_LIMIT: usize = 1 << 30;
        let process = Process::new("git", &self.dir)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_EDITOR", "true")
            .args(self.settings.iter().flat_map(|setting| ["-c", setting]))
            .output_limit(LISTING_LIMIT);
        self.env.iter().fold(process, |process, (name, value)| process.env(name, value)).args(args)
    }

    pub(crate) fn bytes<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Vec<u8>> {
        self.output_of(args, self.attempt(args)?)
    }

    /// As [`Self::bytes`], for a command that reads its input.
    pub(crate) fn bytes_from<S: AsRef<OsStr>>(&self, args: &[S], input: &[u8]) -> Result<Vec<u8>> {
        self.output_of(args, self.process(args).input(fs::holding(input)?).run()?)
    }

    fn output_of<S: AsRef<OsStr>>(&self, args: &[S], finished: Finished) -> Result<Vec<u8>> {
        if !finished.success() {
            let words: Vec<_> = args.iter().map(|arg| arg.as_ref().to_string_lossy()).collect();
            let (command, dir, ending) = (words.join(" "), self.dir.display(), finished.describe_ending());
            bail!(GitFailed, "`git {command}` {ending} in {dir}:\n{}\nMend that and try again.", finished.tail());
        }
        Ok(finished.stdout)
    }

    pub(crate) fn text<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args)?).trim_end().to_owned())
    }

    /// The records of a command that was given `-z`.
    pub(crate) fn paths<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Vec<PathBuf>> {
        self.bytes(args).map(|bytes| records(&bytes))
    }

    /// The output of a query that answers "no" by exiting with 1.
    fn query<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Option<String>> {
        let finished = self.attempt(args)?;
        match finished.exit_code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&finished.stdout).trim_end().to_owned())),
            Some(1) => Ok(None),
            _ => Err(self.failure(&finished)),
        }
    }

    fn failure(&self, finished: &Finished) -> Error {
        Code::GitFailed.error(format!(
            "Git failed in {}:\n{}\nMend that and try again.",
            self.dir.display(),
            finished.tail()
        ))
    }

    /// The commit that `name` stands for, if any.
    pub(crate) fn commit(&self, name: &str) -> Result<Option<CommitId>> {
        let id =
            self.query(&["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])?;
        Ok(id.map(CommitId::from))
    }

    /// The commit of a checkout that is known to have one.
    pub(crate) fn head(&self) -> Result<CommitId> {
        self.text(&["rev-parse", "HEAD"]).map(CommitId::from)
    }

    /// The commit that the value of a flag names.
    pub(crate) fn require_commit(&self, name: &str, flag: &str) -> Result<CommitId> {
        match self.commit(name)? {
            Some(commit) => Ok(commit),
            None => bail!(Usage, "`{name}` is no commit here. Give `{flag}` a branch, a tag or a commit id."),
        }
    }

    /// The checked-out branch; `None` when HEAD is detached.
    pub(crate) fn branch(&self) -> Result<Option<String>> {
        let full = self.query(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(full.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// Whether a setting that is off by default is on.
    pub(crate) fn is_on(&self, setting: &str) -> Result<bool> {
        Ok(self.query(&["config", "--type=bool", setting])?.as_deref() == Some("true"))
    }

    /// The major and minor number of git's release.
    pub(crate) fn version(&self) -> Result<Option<(u32, u32)>> {
        let banner = self.text(&["--version"])?;
        let mut numbers = banner.trim_start_matches("git version ").split('.').map(|number| number.parse().ok());
        Ok(numbers.next().flatten().zip(numbers.next().flatten()))
    }

    pub(crate) fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.query(&["merge-base", "--is-ancestor", older, newer])?.is_some())
    }

    pub(crate) fn is_ignored(&self, path: &Path) -> Result<bool> {
        Ok(self.query(&["check-ignore".as_ref(), "--quiet".as_ref(), "--".as_ref(), path.as_os_str()])?.is_some())
    }

    /// Those of `paths` that git ignores.
    pub(crate) fn ignored_among(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // The prefix keeps a name such as `:x` from being read as magic.
        let list: Vec<u8> =
            paths.iter().flat_map(|path| [b"./", path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        let finished = self.process(&["check-ignore", "-z", "--stdin"]).input(fs::holding(&list)?).run()?;
        if !matches!(finished.exit_code(), Some(0 | 1)) {
            return Err(self.failure(&finished));
        }
        Ok(records(&finished.stdout).iter().map(|path| fs::path::normalise(path)).collect())
    }

    /// Whether the settings alone may make a checkout differ from the files that were staged.
    pub(crate) fn may_alter_all_files(&self) -> Result<bool> {
        let sees_modes = self.query(&["config", "--type=bool", "core.fileMode"])?.as_deref() != Some("false");
        let converts_lines = self.query(&["config", "core.autocrlf"])?.is_some_and(|value| value != "false");
        Ok(!sees_modes || converts_lines)
    }

    /// Those of `paths` with an attribute by which git converts a file.
    pub(crate) fn converted_among(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let question =
            ["check-attr", "-z", "--stdin", "filter", "text", "eol", "crlf", "ident", "working-tree-encoding"];
        let answer = self.bytes_from(&question, &path_list(paths))?;
        let fields: Vec<_> = answer.split(|&byte| byte == 0).collect();
        let set = fields.as_chunks().0.iter().filter(|[_, _, value]| !matches!(*value, b"unspecified" | b"unset"));
        let mut converted: Vec<PathBuf> = set.map(|[path, ..]| OsStr::from_bytes(path).into()).collect();
        converted.dedup();
        Ok(converted)
    }

    pub(crate) fn merge_base(&self, one: &str, other: &str) -> Result<Option<CommitId>> {
        Ok(self.query(&["merge-base", one, other])?.map(CommitId::from))
    }

    /// The files with conflicts.
    pub(crate) fn unmerged(&self) -> Result<Vec<PathBuf>> {
        self.paths(&["diff", "-z", "--name-only", "--diff-filter=U"])
    }

    /// Stages all but some paths, and writes that tree among the repository's own objects.
    pub(crate) fn tree_of_everything_but(&self, paths: &[PathBuf]) -> Result<TreeId> {
        let excluded: Vec<_> =
            paths.iter().filter(|path| !self.is_ignored(path).unwrap_or(false)).map(|path| excluding(path)).collect();
        self.bytes(&[&["add", "--all", "--sparse", "--", "."].map(Into::into)[..], &excluded].concat())?;
        self.write_tree()
    }

    /// The tree of what is staged.
    pub(crate) fn write_tree(&self) -> Result<TreeId> {
        self.text(&["write-tree"]).map(TreeId::from)
    }

    /// The untracked nested repositories that have no commit yet.
    pub(crate) fn unborn_repositories(&self) -> Result<Vec<PathBuf>> {
        let mut untracked = self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        untracked.retain(|path| {
            Repo::at(&self.dir.join(path))
                .is_some_and(|repo| Self::at(&repo.checkout).commit("HEAD").is_ok_and(|head| head.is_none()))
        });
        Ok(untracked)
    }

    /// The submodules and nested repositories in the index.
    pub(crate) fn gitlinks(&self) -> Result<Vec<PathBuf>> {
        Ok(gitlinks_in(&self.paths(&["ls-files", "-z", "--stage"])?).collect())
    }

    /// Makes this empty folder a clone that borrows another repository's objects, and has no way to push to it.
    /// Unlike `git worktree add`, it leaves that `.git` alone, so it works in a sandbox.
    pub(crate) fn borrow_from(&self, repo: &Repo) -> Result<()> {
        // Git cannot borrow from a path with a newline, so that one is copied.
        let has_newline = repo.common_dir.as_os_str().as_bytes().contains(&b'\n');
        let way = if has_newline { "--no-hardlinks" } else { "--shared" };
        let clone = ["clone", "--quiet", way, "--no-checkout", "--template=", "--origin=origin", "--"].map(OsStr::new);
        self.bytes(&[&clone[..], &[repo.common_dir.as_os_str(), OsStr::new(".")]].concat())?;
        self.bytes(&["config", "--remove-section", "remote.origin"]).map(drop)
    }

    pub(crate) fn head_tree(&self) -> Result<Fingerprint> {
        self.tree_of(self.commit("HEAD")?.as_ref())
    }

    /// The fingerprint that a checkout of `commit` has; without a commit, that of an empty one.
    pub(crate) fn tree_of(&self, commit: Option<&CommitId>) -> Result<Fingerprint> {
        let tree = match commit {
            Some(commit) => self.text(&["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")]),
            None => self.text(&["hash-object", "-t", "tree", "--stdin"]),
        };
        tree.map(Fingerprint::from)
    }
}

/// The pathspec that leaves out exactly this path.
fn excluding(path: &Path) -> OsString {
    [OsStr::new(":(exclude,literal)"), path.as_os_str()].join(OsStr::new(""))
}

/// The submodules and nested repositories in a listing of the index or of a tree.
pub(crate) fn gitlinks_in(entries: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let links = entries.iter().filter_map(|entry| entry.as_os_str().as_bytes().strip_prefix(b"160000 "));
    links.filter_map(|rest| rest.splitn(2, |&byte| byte == b'\t').nth(1)).map(|path| OsStr::from_bytes(path).into())
}

/// The input of a command that was given `-z --stdin`.
pub(crate) fn path_list(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

fn records(bytes: &[u8]) -> Vec<PathBuf> {
    bytes
        .split(|&byte| byte == 0)
        .filter(|record| !record.is_empty())
        .map(|record| OsStr::from_bytes(record).into())
        .collect()
}
