//! `worktree` and its subcommands.

use clap::{Args, Subcommand};
use serde_json::json;

use super::common::Common;
use super::output::Report;
use super::{terminal, worktree_view};
use crate::error::{Result, bail};
use crate::git::Git;
use crate::installation::Installation;
use crate::model::{Worktree, WorktreeName};
use crate::outcome::Success;
use crate::project::Project;
use crate::session::{self, Caller};
use crate::text::json;
use crate::worktree::{self, Added, Committed, IfUnsaved, Takeover};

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
    /// Land a worktree's proven commits on its target branch, and remove it
    Finish {
        /// As `worktree list` shows it
        name: WorktreeName,
    },
    /// Remove a worktree and its branch, unless they hold work that exists nowhere else
    Remove {
        /// As `worktree list` shows it
        name: WorktreeName,
        /// Save that work under a rescue ref, and remove it anyway
        #[arg(long, short)]
        force: bool,
    },
    /// Remove the worktrees that hold nothing and whose owners are gone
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
            Self::Add { name } => add(project, &common.caller(project)?, &name),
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
                let landing = worktree::finish(project, &common.caller(project)?, &name, &terminal::narrate)?;
                Ok(Report::new(Success::WorktreeFinished, json::value(&landing), worktree_view::landing(&landing)))
            }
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

fn add(project: &Project, caller: &Caller, name: &WorktreeName) -> Result<Report> {
    let Added { worktree, created, mut warnings } = worktree::add(project, caller, name, &terminal::narrate)?;
    if created && Git::at(project.repo.root()).is_dirty()? {
        warnings.push("The main checkout has uncommitted changes, which this worktree lacks.".into());
    }
    let mut data = json::value(&worktree);
    data["warnings"] = json!(warnings);
    Ok(Report::new(Success::WorktreeReady, data, worktree_view::ready(&worktree) + &warnings.join("\n")))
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
fn current_project() -> Result<Project> {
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
