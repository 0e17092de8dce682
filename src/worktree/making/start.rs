//! Where a new worktree starts, and where its work goes.
//!
//! A worktree always has a branch of its own. So one that carries on another branch moves that only by `finish`, with
//! proof, and never takes it along when it is removed.

use crate::config::LandingWay;
use crate::error::{Result, bail};
use crate::git::{Git, tracking_ref};
use crate::model::{CommitId, Delivery, Request};
use crate::project::Project;
use crate::worktree::base::{self, TargetBranch};
use crate::worktree::pull_request::github::Forge;
use crate::worktree::pull_request::personal_work;
use crate::worktree::remote::{Remote, if_reached};

/// Branches that a team merges into. Work from one of them goes there by a request, and never by a push.
const SHARED_BRANCHES: [&str; 9] =
    ["main", "master", "trunk", "develop", "development", "dev", "next", "staging", "production"];

pub(super) struct Start {
    pub commit: CommitId,
    pub target: String,
    pub base: CommitId,
    pub delivery: Delivery,
}

/// What `--from` names.
struct Source {
    commit: CommitId,
    /// Absent for a tag or a commit.
    branch: Option<String>,
    /// The remote that has the branch, if it was taken from there.
    remote: Option<String>,
}

impl Start {
    pub(super) fn at(TargetBranch { name, tip }: TargetBranch) -> Self {
        Self { commit: tip.clone(), target: name, base: tip, delivery: Delivery::default() }
    }

    pub(super) fn carrying_on(project: &Project, from: &str) -> Result<Self> {
        let source = Source::find(project, from)?;
        require_unclaimed(project, source.branch.as_deref())?;
        let mut start = if project.config.worktree.landing == LandingWay::PullRequest {
            Self::for_request(project, source)?
        } else {
            Self::for_landing(project, source)?
        };
        start.delivery.from = Some(from.to_owned());
        Ok(start)
    }

    /// The work lands on the branch that it carries on.
    fn for_landing(project: &Project, Source { commit, branch, remote }: Source) -> Result<Self> {
        let Some(branch) = branch else { return Self::towards(project, commit, base::usual_target(project)?) };
        let git = Git::at(project.repo.root());
        if let Some(remote) = remote
            && git.branch_tip(&branch)?.is_none()
        {
            let upstream = tracking_ref(&remote, &branch);
            // A clone of one branch can follow no other.
            if !git.attempt(&["branch", "--quiet", "--track", "--", &branch, &upstream])?.success() {
                git.bytes(&["branch", "--quiet", "--no-track", "--", &branch, &upstream])?;
            }
        }
        Self::towards(project, commit, base::named_target(project, &branch)?)
    }

    /// The work is pushed to the branch that it carries on, and so joins that branch's request.
    fn for_request(project: &Project, Source { mut commit, branch, .. }: Source) -> Result<Self> {
        let mut target = base::usual_target(project)?;
        let mut request = None;
        match branch {
            Some(branch) if is_shared(project, &branch)? => target = base::named_target(project, &branch)?,
            Some(branch) => {
                let tip = Remote::for_pushing(project, &target.name)?.latest_tip(&branch)?;
                if let Some(tip) = &tip
                    && Git::at(project.repo.root()).is_ancestor(&commit, tip)?
                {
                    commit = tip.clone();
                }
                target = target_of_request(project, &branch, target)?;
                request = Some(Request { branch, is_carried_on: true, tip, ..Request::default() });
            }
            None => {}
        }
        let mut start = Self::towards(project, commit, target)?;
        start.delivery.unconfirmed.extend(personal_work::at_start(project, &start.target, &start.commit)?);
        start.delivery.request = request;
        Ok(start)
    }

    /// All that `commit` has beyond the target is part of the work.
    fn towards(project: &Project, commit: CommitId, TargetBranch { name, tip }: TargetBranch) -> Result<Self> {
        let Some(base) = Git::at(project.repo.root()).merge_base(&commit, &tip)? else {
            bail!(WorktreeBaseUnknown, "{commit:.12} shares no history with {name}, so it could never land there.");
        };
        Ok(Self { commit, target: name, base, delivery: Delivery::default() })
    }
}

impl Source {
    fn find(project: &Project, from: &str) -> Result<Self> {
        let git = Git::at(project.repo.root());
        let short = from.strip_prefix("refs/heads/").or(from.strip_prefix("refs/remotes/")).unwrap_or(from);
        // `main~2` names a commit, and `HEAD` no branch of its own.
        let is_name = short.rsplit('/').next() != Some("HEAD")
            && git.attempt(&["check-ref-format", &format!("refs/heads/{short}")])?.success();
        if is_name {
            if let Some(commit) = git.branch_tip(short)? {
                return Ok(Self { commit, branch: Some(short.to_owned()), remote: None });
            }
            if let Some(found) = Self::on_remote(project, short)? {
                return Ok(found);
            }
        }
        Ok(Self { commit: git.require_commit(from, "--from")?, branch: None, remote: None })
    }

    /// `name` is a branch of the usual remote, or starts with its remote's name.
    fn on_remote(project: &Project, name: &str) -> Result<Option<Self>> {
        let remotes = Git::at(project.repo.root()).remotes()?;
        let (remote, branch) = match name.split_once('/').filter(|(first, _)| remotes.iter().any(|each| each == first))
        {
            Some((remote, branch)) => (Some(Remote::named(project, remote)), branch),
            None => (Remote::find(project, name)?, name),
        };
        let Some(remote) = remote else { return Ok(None) };
        let tip = remote.latest_tip(branch)?;
        Ok(tip.map(|commit| Self { commit, branch: Some(branch.to_owned()), remote: Some(remote.name) }))
    }
}

fn require_unclaimed(project: &Project, branch: Option<&str>) -> Result<()> {
    let Some(branch) = branch else { return Ok(()) };
    for other in project.store()?.worktrees()? {
        let is_pushed_there = other.delivery.request.is_some_and(|request| request.branch == branch);
        // One that is not ready may be this very worktree, from an attempt that was killed.
        if other.ready && (other.branch == branch || is_pushed_there) {
            let name = other.name;
            bail!(
                WorktreeExists,
                "The worktree `{name}` has the work of {branch}. To go on with it, run `agent-ops worktree resume {name}`."
            );
        }
    }
    Ok(())
}

fn is_shared(project: &Project, branch: &str) -> Result<bool> {
    let is_usual = SHARED_BRANCHES.contains(&branch) || branch.starts_with("release/");
    Ok(is_usual || Remote::of(project, branch)?.default_branch()?.as_deref() == Some(branch))
}

/// The base of the branch's open request. Failing that it is the usual target, unless that is the branch itself.
fn target_of_request(project: &Project, branch: &str, usual: TargetBranch) -> Result<TargetBranch> {
    if let Forge::GitHub(github) = Forge::of(project, &usual.name)?
        && let Some(open) = if_reached(github.open_request(branch))?.flatten()
    {
        return base::named_target(project, &open.base.branch);
    }
    if usual.name == branch { base::default_target(project, &Remote::of(project, branch)?) } else { Ok(usual) }
}
