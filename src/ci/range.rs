//! The commits of a change, and what to fetch if the clone lacks some.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::error::{Code, Error, Result, bail};
use crate::git::{Git, Repo};
use crate::model::CommitId;
use crate::{fs, text};

/// Where git looks for a short name.
const NAMESPACES: [&str; 3] = ["refs/tags", "refs/heads", "refs/remotes"];
const USUAL_REMOTE: &str = "origin";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CommitRange {
    /// What `--base` names. It gives the config.
    pub base: CommitId,
    /// It gives the checks.
    pub merge_base: CommitId,
    pub head: CommitId,
}

impl CommitRange {
    pub(super) fn find(repo: &Repo, base_name: &str) -> Result<Self> {
        let git = Git::at(&repo.checkout);
        let Some(head) = git.commit("HEAD")? else {
            bail!(Usage, "This checkout has no commit. Check out the change, then run this again.");
        };
        refuse_ambiguous(&git, base_name)?;
        let cut_off = shallow_commits(repo)?;
        let fetch = Fetch { git: &git, base_name, is_shallow: !cut_off.is_empty() };
        let Some(base) = git.commit(base_name)? else { return Err(fetch.advice_for_missing_base()?) };

        // A cut on either side can hide the true merge base, or a commit with a trailer.
        let on_one_side = git.text(&["rev-list", &format!("{base}...{head}"), "--"])?;
        if on_one_side.lines().any(|commit| cut_off.contains(commit)) {
            return Err(fetch.advice_for_missing_history()?);
        }
        match git.merge_base(&base, &head)? {
            Some(merge_base) => Ok(Self { base, merge_base, head }),
            None => bail!(
                CiBaseUnusable,
                "HEAD and `{base_name}` share no history, so there is no change to measure. Give `--base` the branch that \
                 the change started from."
            ),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.merge_base == self.head
    }
}

/// Git would prefer a tag named `origin/main`, which a change's author may be able to push, to the remote's branch.
fn refuse_ambiguous(git: &Git, name: &str) -> Result<()> {
    let mut references = Vec::new();
    let mut commits = BTreeSet::new();
    for reference in NAMESPACES.map(|namespace| format!("{namespace}/{name}")) {
        if let Some(commit) = git.commit(&reference)? {
            commits.insert(commit.to_string());
            references.push(reference);
        }
    }
    if commits.len() > 1 {
        bail!(CiBaseUnusable, "`{name}` could be {}. Give `--base` the full name.", references.join(" or "));
    }
    Ok(())
}

/// The commits whose parents the clone lacks.
fn shallow_commits(repo: &Repo) -> Result<BTreeSet<String>> {
    let list = fs::read_text(&repo.common_dir.join("shallow"), 64 * fs::MIB)?.unwrap_or_default();
    Ok(list.lines().map(str::to_owned).collect())
}

/// Words the `git fetch` after which the same `--base` works.
struct Fetch<'a> {
    git: &'a Git,
    base_name: &'a str,
    is_shallow: bool,
}

impl Fetch<'_> {
    fn advice_for_missing_base(&self) -> Result<Error> {
        let name = self.base_name;
        let remotes = self.git.remotes()?;
        let is_expression = name.is_empty() || name.starts_with('-') || name.contains(['^', '~', ':', '*', '{', ' ']);
        if remotes.is_empty() || (is_expression && !self.is_shallow) {
            let message = format!("`{name}` is no commit here. Give `--base` a branch, a tag or a commit id.");
            return Ok(Code::CiBaseUnusable.error(message));
        }
        let command = if is_expression { self.command(usual(&remotes), None) } else { self.command_for_base(&remotes) };
        Ok(Code::CiBaseUnusable
            .error(format!("This clone lacks `{name}`. If that name is right, fetch it: `{command}`.")))
    }

    fn advice_for_missing_history(&self) -> Result<Error> {
        let remotes = self.git.remotes()?;
        let remote = self.remote_branch(&remotes).map_or_else(|| usual(&remotes), |(remote, _)| remote);
        Ok(Code::CiBaseUnusable.error(format!(
            "This clone is shallow, and lacks commits between `{}` and HEAD. Fetch them: `{}`.",
            self.base_name,
            self.command(remote, None)
        )))
    }

    fn command_for_base(&self, remotes: &[String]) -> String {
        let name = self.base_name;
        if let Some((remote, branch)) = self.remote_branch(remotes) {
            return self.command(remote, Some(&format!("refs/heads/{branch}:refs/remotes/{remote}/{branch}")));
        }
        let is_hex = name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let refspec = if is_hex && name.len() >= 40 { name.to_owned() } else { format!("{name}:{name}") };
        self.command(usual(remotes), Some(&refspec))
    }

    /// The remote and the branch, of a name such as `origin/main`.
    fn remote_branch<'r>(&self, remotes: &'r [String]) -> Option<(&'r str, &str)> {
        let name = self.base_name.strip_prefix("refs/remotes/").unwrap_or(self.base_name);
        remotes.iter().find_map(|remote| Some((remote.as_str(), name.strip_prefix(remote)?.strip_prefix('/')?)))
    }

    fn command(&self, remote: &str, refspec: Option<&str>) -> String {
        let mut words = vec!["git", "fetch", "--no-tags"];
        words.extend(self.is_shallow.then_some("--unshallow"));
        words.push(remote);
        words.extend(refspec);
        words.into_iter().map(text::quote).collect::<Vec<_>>().join(" ")
    }
}

fn usual(remotes: &[String]) -> &str {
    let named = remotes.iter().find(|remote| *remote == USUAL_REMOTE).or(remotes.first());
    named.map_or(USUAL_REMOTE, String::as_str)
}
