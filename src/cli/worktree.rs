//! `worktree add|list|commit|finish`

use clap::Subcommand;
use serde_json::json;

use super::output::Report;
use super::{Common, terminal};
use crate::error::{Code, Result};
use crate::git::Git;
use crate::installation::Installation;
use crate::store::Worktree;
use crate::text::{self, json};
use crate::worktree::{self, Added};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Make a worktree on a new branch, from the main checkout's branch
    #[command(after_help = "Example: agent-ops worktree add parse-dates")]
    Add { name: String },
    /// Show the managed worktrees and their owners
    List,
    /// Stage and commit everything in your own worktree
    Commit {
        #[arg(long, short, allow_hyphen_values = true)]
        message: String,
    },
    /// Land a worktree's proven commits on its target branch, and remove it
    Finish { name: String },
}

impl Command {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let project = &Installation::current_project()?;
        match self {
            Self::Add { name } => {
                let Added { worktree, created } =
                    worktree::add(project, &common.caller(project)?, &name, &terminal::narrate)?;
                let Worktree { path, branch, base, .. } = &worktree;
                let mut text =
                    format!("Worktree `{name}`: {} (branch {branch}, base {base:.12})", text::quote_path(path));
                if created && Git::at(project.repo.root()).is_dirty()? {
                    text += "\nThe main checkout has uncommitted changes, which this worktree lacks.";
                }
                Ok(Report::new(Code::WorktreeReady, json::value(&worktree), text))
            }
            Self::List => {
                worktree::reclaim(project)?;
                let worktrees = project.store()?.worktrees()?;
                let unrecorded: Vec<_> =
                    worktree::unrecorded(project, &worktrees).iter().map(|path| path.display().to_string()).collect();
                let ours = worktrees
                    .iter()
                    .map(|each| [each.name.clone(), worktree::owner(each), each.path.display().to_string()]);
                let rows: Vec<_> = ours
                    .chain(unrecorded.iter().map(|path| ["-".into(), "not made by this tool".into(), path.clone()]))
                    .collect();
                let text = if rows.is_empty() { "There are no worktrees.".into() } else { terminal::table(&rows) };
                Ok(Report::new(Code::WorktreeList, json!({"worktrees": worktrees, "unrecorded": unrecorded}), text))
            }
            Self::Commit { message } => {
                let (Worktree { name, branch, .. }, commit) =
                    worktree::commit(project, &common.caller(project)?, &message)?;
                let text = format!("Committed {commit:.12} on {branch}. Next is `agent-ops verify`.");
                Ok(Report::new(
                    Code::WorktreeCommitted,
                    json!({"name": name, "branch": branch, "commit": commit}),
                    text,
                ))
            }
            Self::Finish { name } => {
                let landing = worktree::finish(project, &common.caller(project)?, &name, &terminal::narrate)?;
                let warnings = terminal::section(
                    "The work has landed, but the worktree could not be cleared away:",
                    &landing.warnings,
                );
                let waived = terminal::section(
                    "Waived, not proven:",
                    &landing.waived.iter().map(ToString::to_string).collect::<Vec<_>>(),
                );
                let text = format!("Landed {:.12} on {}.\n{waived}{warnings}", landing.commit, landing.target);
                Ok(Report::new(Code::WorktreeFinished, json::value(&landing), text))
            }
        }
    }
}
