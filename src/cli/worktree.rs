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
use crate::session;
use crate::text::{self, json};
use crate::worktree::{self, Added, Kept};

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
        let say = &terminal::narrate;
        match self {
            Self::Add { name } => {
                let Added { worktree, created, mut warnings } =
                    worktree::add(project, &common.caller(project)?, &name, say)?;
                if created && Git::at(project.repo.root()).is_dirty()? {
                    warnings.push("The main checkout has uncommitted changes, which this worktree lacks.".into());
                }
                let mut data = json::value(&worktree);
                data["warnings"] = json!(warnings);
                Ok(Report::new(Success::WorktreeReady, data, worktree_view::ready(&worktree) + &warnings.join("\n")))
            }
            Self::List => list(project),
            Self::Resume { name, force } => {
                force.then(session::require_person).transpose()?;
                let worktree = worktree::resume(project, &common.caller(project)?, &name, force, say)?;
                let next = format!(
                    "It now belongs to {}. `agent-ops task status` shows what is next.",
                    worktree::owner(&worktree)
                );
                Ok(Report::new(
                    Success::WorktreeResumed,
                    json::value(&worktree),
                    worktree_view::ready(&worktree) + &next,
                ))
            }
            Self::Commit { message, which } => {
                let caller = &common.caller(project)?;
                let (Worktree { name, branch, .. }, commit) = match which.named(project)? {
                    Some(named) => worktree::commit_in(project, caller, &named, &message)?,
                    None => worktree::commit(project, caller, &message)?,
                };
                let text = format!("Committed {commit:.12} on {branch}. {}", next_step(project, &name)?);
                Ok(Report::new(
                    Success::WorktreeCommitted,
                    json!({"name": name, "branch": branch, "commit": commit}),
                    text,
                ))
            }
            Self::Sync(which) => {
                let caller = common.caller(project)?;
                let owned = caller.session().map(|session| project.store()?.session_worktrees(session)).transpose()?;
                let only = owned.and_then(|mut all| all.pop().filter(|_| all.is_empty()));
                let Some(own) = which.named(project)?.or(worktree::current(project)?).or(only) else {
                    bail!(
                        WorktreeNotFound,
                        "This is none of our worktrees. Run it in one, or name one with `--worktree NAME`."
                    );
                };
                let synced = worktree::sync(project, &caller, &own, say)?;
                let text = if synced.merged {
                    format!("Merged {} into `{}`. {}", synced.target, synced.name, next_step(project, &synced.name)?)
                } else {
                    format!("`{}` already has all of {}.", synced.name, synced.target)
                };
                Ok(Report::new(Success::WorktreeSynced, json::value(&synced), text))
            }
            Self::Finish { name } => {
                let landing = worktree::finish(project, &common.caller(project)?, &name, say)?;
                Ok(Report::new(Success::WorktreeFinished, json::value(&landing), worktree_view::landing(&landing)))
            }
            Self::Remove { name, force } => {
                let removal = worktree::remove(project, &common.caller(project)?, &name, force, say)?;
                Ok(Report::new(Success::WorktreeRemoved, json::value(&removal), removal.to_string()))
            }
            Self::Prune => {
                let (removed, kept) = worktree::prune(project, say)?;
                let lines: Vec<_> = removed.iter().map(ToString::to_string).collect();
                let reasons: Vec<_> = kept.iter().map(|Kept { name, reason }| format!("{name}: {reason}")).collect();
                let text = if lines.is_empty() { "Nothing was removed.".into() } else { lines.join("\n") };
                let text = format!("{text}\n{}", terminal::section("Kept:", &reasons));
                Ok(Report::new(Success::WorktreePruned, json!({"removed": removed, "kept": kept}), text))
            }
        }
    }
}

/// In a worktree that was moved, copied or pruned, the `.git` file leads nowhere, or to the wrong repository.
fn current_project() -> Result<Project> {
    let here = crate::env::current_dir()?;
    let home = worktree::home_of_stranded(&here).as_deref().map(Installation::find).transpose()?.flatten();
    if let Some(project) = home.and_then(|installation| installation.project()) {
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
    let hint = |path: &std::path::PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        format!("{}: `agent-ops worktree resume {}` adopts it.", path.display(), text::quote(&name))
    };
    let text = worktree_view::list(&surveyed, &overlaps)
        + &terminal::section("Worktrees not made by this tool:", &strays.iter().map(hint).collect::<Vec<_>>());
    let unrecorded: Vec<_> = strays.iter().map(|path| path.display().to_string()).collect();
    let text = if text.is_empty() { "There are no worktrees.".into() } else { text };
    let rescued = worktree::rescued_dir(project).ok().filter(|dir| dir.exists()).map(|dir| dir.display().to_string());
    let text = text + &terminal::section("Files saved from removed worktrees:", rescued.as_slice());
    Ok(Report::new(
        Success::WorktreeList,
        json!({"worktrees": surveyed, "overlaps": overlaps, "unrecorded": unrecorded, "rescued": rescued}),
        text,
    ))
}
