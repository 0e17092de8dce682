//! `history`, `history show` and `history forget`

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use super::common::Common;
use super::history_site::HistorySite;
use super::output::Report;
use super::{history_view, terminal};
use crate::error::Result;
use crate::history::{Step, StepId};
use crate::model::SessionId;
use crate::outcome::Success;
use crate::session;

#[derive(Args)]
pub(super) struct HistoryArgs {
    #[command(subcommand)]
    command: Option<Command>,
    /// Only the steps that changed this file, or something in this folder
    path: Option<PathBuf>,
    /// How many of the latest steps to list
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: usize,
    /// Another history than this repository's, by the name of its folder
    #[arg(long, global = true)]
    id: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Show what a step changed, as a diff without secrets
    Show {
        /// Its number in the list
        step: StepId,
    },
    /// Delete saved copies for good (for people)
    #[command(group = clap::ArgGroup::new("what").required(true))]
    Forget {
        /// A file, or a folder with all that is in it
        #[arg(group = "what")]
        path: Option<PathBuf>,
        /// All of this repository's history
        #[arg(long, group = "what")]
        all: bool,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

impl HistoryArgs {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let at = HistorySite::current(self.id.as_deref())?;
        // In a sandbox this cannot write. What is recorded can still be shown.
        let _ = at.history.catch_up();
        match self.command {
            None => Ok(list(&at, self.path.as_deref(), common.session.as_deref(), self.limit)),
            Some(Command::Show { step }) => show(&at, step),
            Some(Command::Forget { path, yes, .. }) => forget(&at, path.as_deref(), yes),
        }
    }
}

fn list(at: &HistorySite, path: Option<&Path>, session: Option<&str>, limit: usize) -> Report {
    let history = &at.history;
    let wanted = path.map(|path| history.name_of_entry(&at.cwd.join(path)));
    let of_path = history.steps().filter(|step| wanted.as_ref().is_none_or(|path| step.touches(path)));
    let of_session =
        of_path.filter(|step| session.is_none() || step.origin.session().map(SessionId::as_str) == session);
    let mut steps: Vec<Step> = of_session.take(limit.saturating_add(1)).collect();
    let has_more = steps.len() > limit;
    steps.truncate(limit);

    let mut unsaved = history.unsaved();
    unsaved.retain(|each| wanted.as_ref().is_none_or(|name| each.path.starts_with(history.path(name))));
    let damaged = history.damaged_steps();

    let mut text = if steps.is_empty() { why_empty(at) } else { history_view::table(at, &steps) };
    if has_more {
        text += "`--limit` shows earlier steps.\n";
    }
    for earlier in history.predecessors(&at.cwd) {
        text += &format!("`agent-ops history --id {}` lists steps from before this repository.\n", earlier.id());
    }
    text += &history_view::unsaved(at, &unsaved);
    text += &terminal::section(
        "Damaged, and so not listed:",
        &damaged.iter().map(|id| format!("step {id}")).collect::<Vec<_>>(),
    );
    let data = json!({
        "steps": steps.iter().map(|step| history_view::step_json(at, step)).collect::<Vec<_>>(),
        "unsaved": unsaved.iter().map(|each| json!({"path": at.shown(&each.path), "reason": each.obstacle})).collect::<Vec<_>>(),
        "damaged": damaged,
    });
    Report::new(Success::History, data, text)
}

fn why_empty(at: &HistorySite) -> String {
    if at.installation.as_ref().is_some_and(|found| found.config.keeps_history()) {
        "The history has no step to show.\n".into()
    } else {
        "No history is kept here. It comes with the guard, unless `features.history.enabled` is false.\n".into()
    }
}

fn show(at: &HistorySite, id: StepId) -> Result<Report> {
    let step = at.history.step(id)?;
    let diff = at.history.diff(&step, &at.base)?;
    let git = at.history.summary(&step).git.join("\n");
    let text = format!("{}\n{git}{}{diff}", history_view::heading(&step), if git.is_empty() { "" } else { "\n\n" });
    let mut data = history_view::step_json(at, &step);
    data["diff"] = diff.into();
    Ok(Report::new(Success::HistoryStep, data, text))
}

fn forget(at: &HistorySite, path: Option<&Path>, yes: bool) -> Result<Report> {
    session::require_person()?;
    let history = &at.history;
    let name = path.map(|path| history.name_of_entry(&at.cwd.join(path)));
    let shown = name.as_ref().map(|name| at.shown(&history.path(name)));
    // The command says all that it does, so a script need not say it twice.
    if !yes && terminal::can_ask() {
        let what = shown.as_ref().map_or("all of this history".to_owned(), |path| format!("every copy of {path}"));
        terminal::confirm(&crate::text::printable(&format!("Delete {what} for good?")))?;
    }
    let (Some(name), Some(shown)) = (name, shown) else {
        history.forget_all()?;
        let text = format!("The history in {} is gone.", history.folder().display());
        return Ok(Report::new(Success::HistoryForgotten, json!({"path": null}), text));
    };
    let forgotten = history.forget(&name)?;
    let count = forgotten.copies;
    let others: Vec<String> = forgotten.other_paths.iter().map(|path| at.shown(path)).collect();
    let mut text = format!("Copies of {shown} that were deleted: {count}. The history has no other.");
    if history.path(&name).exists() {
        text += " The file itself is still there, so an agent's next call saves it again, unless `features.history.remade` names it.";
    }
    text += &terminal::section("\nThese held the same, and have lost those copies too:", &others);
    Ok(Report::new(Success::HistoryForgotten, json!({"path": shown, "copies": count, "otherPaths": others}), text))
}
