//! Pushes proven work, and opens or updates its pull request. Each step can be taken again.

use std::fmt;

use serde::Serialize;

use super::github::{Forge, GitHub, PullRequest, RequestState};
use super::{body, branch, incoming, personal_work};
use crate::error::{Code, Error, Result, bail};
use crate::fs::{self, Mode};
use crate::git::{Git, tracking_ref};
use crate::journal;
use crate::model::{
    CommitId, Concern, Event, HandoverState, Request, Task, TaskId, TaskRecord, TaskStatus, TestNotes, Worktree,
    WorktreeName,
};
use crate::project::Project;
use crate::verify::SLOT_VARIABLE;
use crate::worktree::error::{LandingError, LandingResult};
use crate::worktree::landing::approval::{self, Consent, Waiting};
use crate::worktree::landing::candidate::{self, Candidate};
use crate::worktree::landing::merged;
use crate::worktree::landing::proposal::Proposal;
use crate::worktree::preconditions::require_folder;
use crate::worktree::remote::Remote;
use crate::worktree::setup::git_hooks;
use crate::worktree::{base, record};

pub(crate) enum Publication {
    /// The target has the work already.
    Needless(Candidate),
    Unconfirmed(Waiting),
    Made(Published),
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Published {
    pub name: WorktreeName,
    pub target: String,
    pub commit: CommitId,
    pub remote: String,
    pub branch: String,
    #[serde(flatten)]
    pub request: RequestOutcome,
    pub task_ids: Vec<TaskId>,
    pub waivers: Vec<String>,
    #[serde(flatten)]
    pub test_notes: TestNotes,
}

#[derive(Debug, Serialize)]
#[serde(tag = "request", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum RequestOutcome {
    Opened {
        url: String,
    },
    Updated {
        url: String,
    },
    /// A person must open it, with this title and body.
    GhMissing {
        title: String,
        body_file: String,
    },
    NotGithub {
        title: String,
        body_file: String,
    },
}

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { commit, remote, branch, target, .. } = self;
        writeln!(f, "Pushed {commit:.12} to {branch} on {remote}.")?;
        let by_hand = format!("Open a pull request from {branch} into {target}, if it has none");
        match &self.request {
            RequestOutcome::Opened { url } => writeln!(f, "Opened {url}")?,
            RequestOutcome::Updated { url } => writeln!(f, "Updated {url}")?,
            RequestOutcome::GhMissing { title, body_file } => {
                writeln!(f, "`gh` is not on PATH. {by_hand}, or install `gh` and finish again.")?;
                writeln!(f, "  Title: {title}\n  Body: {body_file}")?;
            }
            RequestOutcome::NotGithub { title, body_file } => {
                writeln!(f, "The remote is not GitHub. {by_hand}.\n  Title: {title}\n  Body: {body_file}")?;
            }
        }
        f.write_str("Once it is merged, `agent-ops worktree prune` removes the worktree.")
    }
}

/// The worktree is clean.
pub(crate) fn publish(
    project: &Project,
    worktree: &mut Worktree,
    consent: Consent,
    progress: &dyn Fn(&str),
) -> LandingResult<Publication> {
    incoming::fetch_target(project, worktree)?;
    let git = Git::at(&worktree.path);
    if merged::is_wholly_merged(project, worktree)? {
        return Ok(Publication::Needless(Candidate { commit: git.head()?, rebased: false, is_on_target: true }));
    }
    if let Some(conflict) = incoming::take_in(project, worktree)? {
        let sync = format!("agent-ops worktree sync --worktree {}", worktree.name);
        let message = format!("{}Nothing was pushed. Run `{sync}`, which leaves the markers.", conflict.describe());
        return Err(LandingError::Conflict(message));
    }
    let tip = base::target_tip(project, worktree)?;
    let candidate = candidate::prepare(project, worktree, &tip, progress)?;
    if candidate.is_on_target {
        return Ok(Publication::Needless(candidate));
    }
    let commit = &candidate.commit;
    let forge = Forge::of(project, &worktree.target)?;
    if !consent.covers(worktree, commit) {
        worktree.delivery.handover = None;
        let concerns = concerns(project, worktree, &forge, commit)?;
        if !concerns.is_empty() {
            return Ok(Publication::Unconfirmed(approval::wait(project, worktree, commit, concerns)?));
        }
    }
    let proposal = Proposal::of_commit(project, worktree, commit)?;
    Ok(Publication::Made(send(project, worktree, &forge, proposal, progress)?))
}

fn concerns(project: &Project, worktree: &Worktree, forge: &Forge, commit: &CommitId) -> Result<Vec<Concern>> {
    let mut concerns = personal_work::concerns(project, worktree, commit)?;
    if let (Forge::GitHub(github), Some(request)) = (forge, &worktree.delivery.request)
        && request.is_carried_on
        && request.tip.is_some()
        && request.pushed.is_none()
        && github
            .open_request(&request.branch)
            .map_err(|error| retried(worktree, "Nothing was pushed.", error))?
            .is_none()
    {
        concerns.push(Concern::BranchWithoutRequest { branch: request.branch.clone() });
    }
    Ok(concerns)
}

fn send(
    project: &Project,
    worktree: &mut Worktree,
    forge: &Forge,
    proposal: Proposal,
    progress: &dyn Fn(&str),
) -> Result<Published> {
    let task = leading_task(&proposal.tasks)?;
    let remote = Remote::for_pushing(project, &worktree.target)?;
    let mut request = branch::choose(project, worktree, &remote, task)?;
    progress(&format!("Pushing {} to {}.", request.branch, remote.name));
    push(project, worktree, &remote, &request.branch, &proposal.commit)?;
    request.tip = Some(proposal.commit.clone());
    request.pushed = Some(proposal.commit.clone());
    request.task_ids = proposal.tasks.iter().map(|record| record.task.id.clone()).collect();
    worktree.delivery.request = Some(request.clone());
    worktree.delivery.unconfirmed.clear();
    // Until there is a request, the next step is still `finish`.
    worktree.delivery.handover = None;
    record::save(project, worktree)?;

    let draft = Draft::new(worktree, task, &proposal)?;
    let outcome = match forge {
        Forge::GitHub(github) => draft.submit(github, &mut request, &worktree.target).map_err(|error| {
            retried(worktree, &format!("{} is pushed, but its pull request is not written.", request.branch), error)
        })?,
        Forge::GitHubWithoutGh => {
            RequestOutcome::GhMissing { body_file: draft.save(project, worktree)?, title: draft.title }
        }
        Forge::Other => RequestOutcome::NotGithub { body_file: draft.save(project, worktree)?, title: draft.title },
    };
    worktree.delivery.request = Some(request.clone());
    worktree.delivery.hand_over(&proposal.commit, HandoverState::Pushed);
    record::save(project, worktree)?;
    let event = Event::Pushed {
        worktree: worktree.name.clone(),
        place: request.place().to_owned(),
        commit: proposal.commit.clone(),
        work: proposal.accepted_work(project)?,
    };
    journal::record_once(project, &event)?;
    Ok(Published {
        name: worktree.name.clone(),
        target: worktree.target.clone(),
        commit: proposal.commit,
        remote: remote.name,
        branch: request.branch,
        request: outcome,
        task_ids: request.task_ids,
        waivers: proposal.waivers,
        test_notes: proposal.test_notes,
    })
}

/// The one that the request is named after: the oldest that is still open, which is a parent if there is one.
fn leading_task(tasks: &[TaskRecord]) -> Result<&Task> {
    let is_top =
        |record: &&TaskRecord| tasks.iter().all(|other| record.task.parent_task_id.as_ref() != Some(&other.task.id));
    let open = tasks.iter().filter(is_top).find(|record| record.status == TaskStatus::Active);
    match open.or(tasks.iter().rfind(is_top)) {
        Some(record) => Ok(&record.task),
        None => bail!(
            WorktreeTaskIncomplete,
            "The worktree's task was set aside meanwhile. Make another, and finish again."
        ),
    }
}

/// The project's `pre-push` hook runs, in the worktree.
fn push(project: &Project, worktree: &Worktree, remote: &Remote, branch: &str, commit: &CommitId) -> Result<()> {
    let mut options = git_hooks::provide(project, &require_folder(project, worktree)?)?;
    options.extend(Git::at(project.repo.root()).anchor_push_url(&remote.name)?);
    let git = Git::at(&worktree.path).with(SLOT_VARIABLE, worktree.slot.to_string());
    let pushed = git.push(&options, &remote.name, commit, branch)?;
    if !pushed.success() {
        let cause =
            Code::WorktreePushFailed.error(format!("`git push` {}:\n{}", pushed.describe_ending(), pushed.tail()));
        return Err(retried(worktree, &format!("{} did not take {branch}, and nothing is lost.", remote.name), cause));
    }
    // Git notes a push only for the branches that the clone fetches, which may be just one.
    git.bytes(&["update-ref", &tracking_ref(&remote.name, branch), commit]).map(drop)
}

/// Puts what has happened before an error, and the way on after it.
fn retried(worktree: &Worktree, so_far: &str, error: Error) -> Error {
    if error.is_signal() {
        return error;
    }
    let command = if worktree.delivery.awaited().is_some() { "approve" } else { "finish" };
    let name = &worktree.name;
    error.code.error(format!("{so_far} {}\nAfterwards run `agent-ops worktree {command} {name}` again.", error.message))
}

/// What the request is to say.
struct Draft {
    title: String,
    template: String,
    ours: String,
}

impl Draft {
    fn new(worktree: &Worktree, task: &Task, proposal: &Proposal) -> Result<Self> {
        let template = body::template(&Git::at(&worktree.path), &proposal.base)?;
        Ok(Self { title: body::title(task), template, ours: body::our_part(proposal) })
    }

    fn first_body(&self) -> String {
        body::with_our_part(&self.template, &self.ours)
    }

    fn submit(&self, github: &GitHub, request: &mut Request, target: &str) -> Result<RequestOutcome> {
        let existing = find_open(github, request)?;
        let written = match &existing {
            Some(found) => github
                .set_body(found.number, &body::with_our_part(found.body.as_deref().unwrap_or_default(), &self.ours))?,
            None => github.create(&request.branch, target, &self.title, &self.first_body())?,
        };
        request.number = Some(written.number);
        request.url = Some(written.html_url.clone());
        let url = written.html_url;
        Ok(if existing.is_some() { RequestOutcome::Updated { url } } else { RequestOutcome::Opened { url } })
    }

    /// Returns the file.
    fn save(&self, project: &Project, worktree: &Worktree) -> Result<String> {
        let folder = project.keepsake_dir("out");
        fs::create_ignored_dir(&folder, Mode::Private)?;
        let file = folder.join(format!("pull-request-{}.md", worktree.name));
        fs::write(&file, self.first_body().as_bytes(), Mode::Private)?;
        Ok(file.display().to_string())
    }
}

/// A person may have opened it, or an earlier `finish` that was killed before it heard the number.
fn find_open(github: &GitHub, request: &Request) -> Result<Option<PullRequest>> {
    let known = request.number.map(|number| github.request(number)).transpose()?;
    match known.filter(|known| known.state == RequestState::Open) {
        Some(open) => Ok(Some(open)),
        None => github.open_request(&request.branch),
    }
}
