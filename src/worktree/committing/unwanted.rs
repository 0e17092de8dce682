//! Finds what nobody means to commit: new secret files, installed dependencies, and caches such as coverage data.
//!
//! A file that was staged by name is meant. The index does not say how a file got there, so the hook notes each
//! `git add` that it sees. Once one has taken whatever lay about, only the names that were given count as meant. A line
//! such as `!/test.key` in `.gitignore` says the same without a hook.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::fs;
use crate::git::{Git, Repo};
use crate::ignored::Remade;
use crate::model::CommitId;
use crate::text::{self, secret_files};
use crate::worktree::record::PathLog;

const MAX_NAMED: usize = 10;

/// The refusal for a commit of everything, if it would take something unwanted.
pub(super) fn in_changes(repo: &Repo) -> Result<Option<String>> {
    let git = Git::at(&repo.checkout);
    let mut files = git.untracked()?;
    let mut unstage = "";
    if had_blanket_add(repo)? {
        files.extend(newly_staged(repo, &git)?);
        unstage = " Take any that is staged out with `git rm -r --cached NAME`.";
    }
    let unwanted = among(repo, &files, "HEAD")?;
    if unwanted.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!(
        "Nothing was committed, because secrets, caches or installed dependencies would be: {}.{unstage} {}",
        quoted(&unwanted),
        how_to_ignore(repo, &unwanted)
    )))
}

/// The refusal for the commits since `base`, if one took something unwanted. To delete it later leaves it in the history.
pub(crate) fn in_commits(repo: &Repo, base: &CommitId) -> Result<Option<String>> {
    if !had_blanket_add(repo)? {
        return Ok(None);
    }
    let log = ["log", "-z", "-c", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "--no-show-signature"];
    let added = Git::at(&repo.checkout).paths(&[&log[..], &[&format!("{base}..HEAD")]].concat())?;
    let unwanted = among(repo, &added, base)?;
    if unwanted.is_empty() {
        return Ok(None);
    }
    let names = quoted(&unwanted);
    Ok(Some(format!(
        "A `git add` of everything put secrets, caches or installed dependencies in the commits: {names}. To take them out of the \
         history, run `git reset -q --soft {base:.12} && git rm -rq --cached --ignore-unmatch -- {names}` in the worktree. {}",
        how_to_ignore(repo, &unwanted)
    )))
}

fn had_blanket_add(repo: &Repo) -> Result<bool> {
    Ok(!PathLog::BlanketAdds.read(repo)?.is_empty())
}

/// What a merge brings is not new.
fn newly_staged(repo: &Repo, git: &Git) -> Result<BTreeSet<PathBuf>> {
    let staged = added_beyond(git, "HEAD")?;
    if repo.unfinished_command() == Some("merge") {
        return Ok(&staged & &added_beyond(git, "MERGE_HEAD")?);
    }
    Ok(staged)
}

fn added_beyond(git: &Git, commit: &str) -> Result<BTreeSet<PathBuf>> {
    git.paths(&["diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", commit, "--"])
        .map(BTreeSet::from_iter)
}

/// The secrets among files that are new since `commit`, and the outermost caches and folders of dependencies that hold any.
fn among(repo: &Repo, files: &[PathBuf], commit: &str) -> Result<BTreeSet<PathBuf>> {
    let home = crate::env::home().unwrap_or_default();
    let named = PathLog::StagedByName.read(repo)?;
    let files: Vec<_> = files.iter().filter(|file| !named.contains(*file)).collect();
    let mut found = BTreeSet::new();
    // A folder sorts before what it holds.
    for name in files.iter().flat_map(|file| file.ancestors()).collect::<BTreeSet<_>>() {
        let is_a_tools = matches!(Remade::of(&repo.checkout.join(name)), Some(Remade::Installed | Remade::Cached));
        if is_a_tools && !name.as_os_str().is_empty() && !is_within(name, &found) && !is_in(repo, commit, name)? {
            found.insert(name.to_owned());
        }
    }
    for file in files {
        if !is_within(file, &found) && secret_files::is_secret(&repo.checkout.join(file), &home, false) {
            found.insert(file.clone());
        }
    }
    let rules = fs::read_text(&repo.checkout.join(".gitignore"), fs::MIB).ok().flatten().unwrap_or_default();
    let excepted: BTreeSet<_> = rules.lines().filter_map(|line| line.strip_prefix('!')).collect();
    found.retain(|name| !named.contains(name) && !excepted.contains(ignore_line(name).as_str()));
    Ok(found)
}

fn is_within(name: &Path, folders: &BTreeSet<PathBuf>) -> bool {
    name.ancestors().any(|folder| folders.contains(folder))
}

/// A project that commits its dependencies may add to them.
fn is_in(repo: &Repo, commit: &str, folder: &Path) -> Result<bool> {
    let command = ["--literal-pathspecs", "ls-tree", commit, "--"].map(Path::new);
    Ok(!Git::at(&repo.checkout).bytes(&[&command[..], &[folder]].concat())?.is_empty())
}

fn quoted(names: &BTreeSet<PathBuf>) -> String {
    names.iter().take(MAX_NAMED).map(|name| text::quote_path(name)).collect::<Vec<_>>().join(" ")
}

fn how_to_ignore(repo: &Repo, names: &BTreeSet<PathBuf>) -> String {
    let lines: Vec<_> = names.iter().take(MAX_NAMED).map(|name| ignore_line(name)).collect();
    format!(
        "Add this to .gitignore in {}, and commit again:\n{}\nIf the user wants one in the repository, stage it by name with \
         `git add` first, or put `!` before its line.",
        text::quote_path(&repo.checkout),
        lines.join("\n")
    )
}

/// The pattern for exactly this path.
fn ignore_line(name: &Path) -> String {
    let mut line = String::from("/");
    for c in name.to_string_lossy().chars() {
        if r"\*?[ ".contains(c) {
            line.push('\\');
        }
        line.push(c);
    }
    line
}
