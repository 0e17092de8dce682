//! The remotes that a target's work comes from and goes to.

use std::time::Duration;

use crate::error::{Code, Error, Result, bail};
use crate::git::{Git, RemoteBranches, tracking_ref};
use crate::model::CommitId;
use crate::project::Project;

/// For a step that can do with what was last fetched. A hook may be waiting.
const BRIEFLY: Duration = Duration::from_secs(10);
const PATIENTLY: Duration = Duration::from_mins(5);

#[derive(Clone)]
pub(crate) struct Remote {
    pub name: String,
    git: Git,
}

impl Remote {
    pub(super) fn named(project: &Project, name: &str) -> Self {
        Self { name: name.to_owned(), git: Git::at(project.repo.root()).within(PATIENTLY) }
    }

    /// The one that the local branch follows, or else `origin`, or else the only one.
    pub(super) fn find(project: &Project, branch: &str) -> Result<Option<Self>> {
        let git = Git::at(project.repo.root());
        let all = git.remotes()?;
        let followed = git.setting(&[&format!("branch.{branch}.remote")])?;
        let only = all.first().filter(|_| all.len() == 1).cloned();
        let chosen = [followed, Some("origin".into()), only].into_iter().flatten().find(|name| all.contains(name));
        Ok(chosen.map(|name| Self::named(project, &name)))
    }

    /// The one that has the target.
    pub(super) fn of(project: &Project, target: &str) -> Result<Self> {
        match Self::find(project, target)? {
            Some(remote) => Ok(remote),
            None => bail!(
                WorktreeBaseUnknown,
                "`worktree.landing` is `pull-request`, and there is no remote named origin. A person can add it with \
                 `git remote add origin URL`."
            ),
        }
    }

    /// The one that branches for the target are pushed to, which may be a fork.
    pub(super) fn for_pushing(project: &Project, target: &str) -> Result<Self> {
        let git = Git::at(project.repo.root());
        let chosen = git.setting(&[&format!("branch.{target}.pushRemote")])?.or(git.setting(&["remote.pushDefault"])?);
        let all = git.remotes()?;
        match chosen.filter(|name| all.contains(name)) {
            Some(name) => Ok(Self::named(project, &name)),
            None => Self::of(project, target),
        }
    }

    /// Gives up soon.
    #[must_use]
    pub(super) fn briefly(&self) -> Self {
        Self { name: self.name.clone(), git: self.git.clone().within(BRIEFLY) }
    }

    /// A branch's tip as it was last fetched or pushed.
    pub(super) fn known_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        self.git.commit(&tracking_ref(&self.name, branch))
    }

    pub(super) fn branches(&self) -> Result<RemoteBranches> {
        self.git.remote_branches(&self.name).map_err(|error| self.unreachable(error))
    }

    /// Returns the branch's tip, or `None` if the remote has no such branch.
    pub(super) fn fetch(&self, branches: &RemoteBranches, branch: &str) -> Result<Option<CommitId>> {
        let Some(tip) = branches.tips.get(branch) else { return Ok(None) };
        if self.known_tip(branch)?.as_ref() != Some(tip) {
            let refspec = format!("+refs/heads/{branch}:{}", tracking_ref(&self.name, branch));
            self.git.fetch(&self.name, &refspec).map_err(|error| self.unreachable(error))?;
        }
        self.known_tip(branch)
    }

    /// As [`Self::fetch`], but without the network it is the tip that was last seen.
    pub(super) fn latest_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        let remote = self.briefly();
        match if_reached(remote.branches().and_then(|branches| remote.fetch(&branches, branch)))? {
            Some(tip) => Ok(tip),
            None => self.known_tip(branch),
        }
    }

    /// Fetches the commits of a ref, and keeps no name for them.
    pub(super) fn fetch_commits(&self, reference: &str) -> Result<()> {
        self.git.fetch(&self.name, reference)
    }

    pub(super) fn default_branch(&self) -> Result<Option<String>> {
        match self.git.known_default_branch(&self.name)? {
            Some(known) => Ok(Some(known)),
            None => Ok(if_reached(self.briefly().branches())?.and_then(|branches| branches.default)),
        }
    }

    fn unreachable(&self, error: Error) -> Error {
        if error.is_signal() {
            return error;
        }
        Code::RemoteUnavailable
            .error(format!("Could not fetch from {}, and nothing is lost. {}", self.name, error.message))
    }
}

/// For a question to a server that a step can do without.
pub(super) fn if_reached<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(signal) if signal.is_signal() => Err(signal),
        answer => Ok(answer.ok()),
    }
}
