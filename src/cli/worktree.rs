//! `worktree` and its subcommands.

use clap::{Args, Subcommand};
use serde_json::json;

use super::common::Common;
use super::output::Report;
use super::{terminal, worktree_diff, worktree_view};
use crate::advice;
use crate::error::{Result, bail};
use crate::git::Git;
use crate::installation::Installation;
use crate::model::{Worktree, WorktreeName};
use crate::outcome::Success;
use crate::project::Project;
use crate::session::{self, Caller};
use crate::text::json;
use crate::worktree::{self, Added, Committed, Finish, IfUnsaved, Proposal, Takeover};

#[derive(Args)]
#[group(skip)]
pub(super) struct Which {
    /// One of your worktrees [default: the one that you stand in]
    #[arg(long, value_name = "NAME")]
    worktree: Option<WorktreeName>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Make a worktree on a new branch, from the main checkout's branch
    Add {
        /// Its name, and that of its folder
        name: WorktreeName,
        /// Carry on this branch, which then gets the work; or start at this tag or commit
        #[arg(long, value_name = "REF")]
        from: Option<String>,
        /// Copy in the main checkout's uncommitted changes, also if the worktree exists
        #[arg(long)]
        with_changes: bool,
    },
    /// Show each worktree's owner, task and changes, and the files that several change
    List,
    /// Take over a worktree whose owner is gone
    Resume {
        /// As `worktree list` shows it
        name: WorktreeName,
        /// Also from an owner that seems to be at work (for people)
        #[arg(long)]
        force: bool,
    },
    /// Stage and commit everything in your own worktree
    Commit {
        /// The commit message
        #[arg(long, short, allow_hyphen_values = true)]
        message: String,
        #[command(flatten)]
        which: Which,
    },
    /// Merge the target branch into your worktree, leaving any conflict markers
    Sync(Which),
    /// Land a worktree's proven commits, leave them for approval or open a pull request, as the config says
    Finish {
        /// As `worktree list` shows it
        name: WorktreeName,
    },
    /// Show all that would land, under the tasks, the evidence and any changed tests
    Diff {
        /// As `worktree list` shows it
        name: WorktreeName,
    },
    /// Show the commit that waits, ask, and land or push only that (for people)
    Approve {
        /// As `worktree list` shows it
        name: WorktreeName,
        /// Refuse unless this is the commit that waits
        #[arg(long, value_name = "ID")]
        commit: Option<String>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Send the work that waits back to its owner (for people)
    Reject {
        /// As `worktree list` shows it
        name: WorktreeName,
        /// What must change; the owner hears it at its next turn
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
    },
    /// Remove a worktree and its branch, unless they hold work that exists nowhere else
    Remove {
        /// As `worktree list` shows it
        name: WorktreeName,
        /// Save that work under a rescue ref, and remove it anyway
        #[arg(long, short)]
        force: bool,
    },
    /// Remove the worktrees whose work is merged, and those that hold nothing and whose owners are gone
    Prune,
}

impl Which {
    pub(super) fn named(&self, project: &Project) -> Result<Option<Worktree>> {
        self.worktree.as_ref().map(|name| worktree::get(project, name)).transpose()
    }
}

impl Command {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let project = &current_project()?;
        match self {
            Self::Add { name, from, with_changes } => {
                add(project, &common.caller(project)?, &name, from.as_deref(), with_changes)
            }
            Self::List => list(project),
            Self::Resume { name, force } => {
                if force {
                    session::require_person()?;
                }
                let takeover = if force { Takeover::Forced } else { Takeover::IfOwnerIsGone };
                resume(project, &common.caller(project)?, &name, takeover)
            }
            Self::Commit { message, which } => commit(project, &common.caller(project)?, &which, &message),
            Self::Sync(which) => sync(project, &common.caller(project)?, &which),
            Self::Finish { name } => {
                Ok(finished(&worktree::finish(project, &common.caller(project)?, &name, &terminal::narrate)?))
            }
            Self::Diff { name } => diff(project, &name),
            Self::Approve { name, commit, yes } => approve(project, &name, commit.as_deref(), yes),
            Self::Reject { name, reason } => reject(project, &name, &reason),
            Self::Remove { name, force } => {
                let if_unsaved = if force { IfUnsaved::Rescue } else { IfUnsaved::Refuse };
                let removal =
                    worktree::remove(project, &common.caller(project)?, &name, if_unsaved, &terminal::narrate)?;
                Ok(Report::new(Success::WorktreeRemoved, json::value(&removal), removal.to_string()))
            }
            Self::Prune => {
                let pruned = worktree::prune(project, &terminal::narrate)?;
                Ok(Report::new(Success::WorktreePruned, json::value(&pruned), worktree_view::pruned(&pruned)))
            }
        }
    }
}

fn add(
    project: &Project,
    caller: &Caller,
    name: &WorktreeName,
    from: Option<&str>,
    with_changes: bool,
) -> Result<Report> {
    let Added { mut worktree, created, mut warnings } = worktree::add(project, caller, name, from, &terminal::narrate)?;
    if with_changes {
        warnings.extend(worktree::copy_changes(project, caller, &mut worktree, &terminal::narrate)?);
    } else if created {
        warnings.extend(worktree::lacking_changes(project, &worktree)?);
    }
    let mut data = json::value(&worktree);
    data["warnings"] = json!(warnings);
    Ok(Report::new(Success::WorktreeReady, data, worktree_view::ready(&worktree) + &warnings.join("\n")))
}

pub(super) fn finished(finish: &Finish) -> Report {
    match finish {
        Finish::Landed(landing) => {
            Report::new(Success::WorktreeFinished, json::value(landing), worktree_view::landing(landing))
        }
        Finish::Waiting(waiting) => {
            Report::new(Success::WorktreeAwaitingApproval, json::value(waiting), waiting.to_string())
        }
        Finish::Published(published) => {
            Report::new(Success::WorktreePushed, json::value(published), worktree_view::published(published))
        }
    }
}

fn diff(project: &Project, name: &WorktreeName) -> Result<Report> {
    let worktree = worktree::get(project, name)?;
    let diff = worktree_diff::of(project, &worktree, &Proposal::of_files(project, &worktree)?)?;
    Ok(Report::new(Success::WorktreeDiff, diff.data, diff.text))
}

/// No lock is held while the person reads, so the approval names the commit that they saw.
fn approve(project: &Project, name: &WorktreeName, expected: Option<&str>, is_confirmed: bool) -> Result<Report> {
    session::require_person()?;
    let (worktree, commit) = worktree::to_approve(project, name, &terminal::narrate)?;
    if let Some(expected) = expected
        && Git::at(project.repo.root()).require_commit(expected, "--commit")? != commit
    {
        return Err(worktree::changed_since(&worktree));
    }
    // What has landed already only needs clearing away.
    if worktree.landed.as_ref() != Some(&commit) {
        terminal::narrate(
            &worktree_diff::of(project, &worktree, &Proposal::of_commit(project, &worktree, &commit)?)?.text,
        );
        if !is_confirmed {
            terminal::confirm(&worktree_view::question(&worktree, &commit, project.config.worktree.landing))?;
        }
    }
    let finish = worktree::approve(project, name, &commit, &terminal::narrate);
    Ok(finished(&finish.map_err(|error| error.retried_by(&advice::approve(name)))?))
}

fn reject(project: &Project, name: &WorktreeName, reason: &str) -> Result<Report> {
    session::require_person()?;
    let worktree = worktree::reject(project, name, reason, &terminal::narrate)?;
    let text = match &worktree.session_id {
        Some(owner) => format!(
            "Rejected. Session {owner} hears why at its next turn. If it has ended, another takes the work over with \
             `agent-ops worktree resume {name}`."
        ),
        None => format!("Rejected. An agent hears why after `agent-ops worktree resume {name}`."),
    };
    Ok(Report::new(Success::WorktreeSentBack, json::value(&worktree), text))
}

fn resume(project: &Project, caller: &Caller, name: &WorktreeName, takeover: Takeover) -> Result<Report> {
    let worktree = worktree::resume(project, caller, name, takeover, &terminal::narrate)?;
    let next = format!("It now belongs to {}. `agent-ops task status` shows what is next.", worktree::owner(&worktree));
    Ok(Report::new(Success::WorktreeResumed, json::value(&worktree), worktree_view::ready(&worktree) + &next))
}

fn commit(project: &Project, caller: &Caller, which: &Which, message: &str) -> Result<Report> {
    let Committed { worktree: Worktree { name, branch, .. }, commit } = match which.named(project)? {
        Some(named) => worktree::commit_in(project, caller, &named, message)?,
        None => worktree::commit(project, caller, message)?,
    };
    let text = format!("Committed {commit:.12} on {branch}. {}", next_step(project, &name)?);
    Ok(Report::new(Success::WorktreeCommitted, json!({"name": name, "branch": branch, "commit": commit}), text))
}

fn sync(project: &Project, caller: &Caller, which: &Which) -> Result<Report> {
    let Some(own) = which.named(project)?.or(worktree::current(project)?).or(only_worktree(project, caller)?) else {
        bail!(WorktreeNotFound, "This is none of our worktrees. Run it in one, or name one with `--worktree NAME`.");
    };
    let synced = worktree::sync(project, caller, &own, &terminal::narrate)?;
    let text = if synced.merged {
        format!("Merged {} into `{}`. {}", synced.target, synced.name, next_step(project, &synced.name)?)
    } else {
        format!("`{}` already has all of {}.", synced.name, synced.target)
    };
    Ok(Report::new(Success::WorktreeSynced, json::value(&synced), text))
}

/// The worktree of a session that has just one.
fn only_worktree(project: &Project, caller: &Caller) -> Result<Option<Worktree>> {
    let Some(session) = caller.session() else { return Ok(None) };
    let mut owned = project.store()?.session_worktrees(session)?;
    Ok(if owned.len() == 1 { owned.pop() } else { None })
}

/// In a worktree that was moved, copied or pruned, the `.git` file leads nowhere, or to the wrong repository.
pub(super) fn current_project() -> Result<Project> {
    let here = crate::env::current_dir()?;
    if let Some(home) = worktree::home_of_stranded(&here)
        && let Some(installation) = Installation::find(&home)?
        && let Some(project) = installation.project()
    {
        worktree::reclaim(&project)?;
        if worktree::home_of_stranded(&here).is_some() {
            return Ok(project);
        }
    }
    Installation::current_project()
}

/// Without its task's id, `verify` would test whichever checkout the caller stands in.
fn next_step(project: &Project, name: &WorktreeName) -> Result<String> {
    let latest = project.store()?.live_worktree_tasks(name)?.pop();
    let which = latest.map(|record| format!(" --task {}", record.task.id)).unwrap_or_default();
    Ok(format!("Next is `agent-ops verify{which}`."))
}

fn list(project: &Project) -> Result<Report> {
    let surveyed = worktree::survey(project)?;
    let overlaps = worktree::overlaps(&surveyed);
    let strays = worktree::unrecorded(project, &project.store()?.worktrees()?);
    let rescued = worktree::rescued_dir(project).ok().filter(|dir| dir.exists()).map(|dir| dir.display().to_string());
    let mut text = worktree_view::list(&surveyed, &overlaps, &strays);
    text += &terminal::section("Files saved from removed worktrees:", rescued.as_slice());
    let unrecorded: Vec<_> = strays.iter().map(|path| path.display().to_string()).collect();
    let data = json!({"worktrees": surveyed, "overlaps": overlaps, "unrecorded": unrecorded, "rescued": rescued});
    Ok(Report::new(Success::WorktreeList, data, text))
}
