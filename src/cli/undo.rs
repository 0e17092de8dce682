//! `undo`

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::common::Common;
use super::history_site::HistorySite;
use super::output::Report;
use super::{history_view, terminal};
use crate::error::{Code, Result, bail};
use crate::history::{Deed, LeftAlone, Selection, StepId, Subject, UndoPlan, UndoRequest, Undoer};
use crate::installation::Installation;
use crate::outcome::Success;
use crate::project::Project;
use crate::session::Caller;
use crate::worktree::{Writer, guard};
use crate::{agent, policy};

/// More would scroll the question away. `--json` has them all.
const MAX_LINES: usize = 100;

#[derive(Args)]
pub(super) struct Undo {
    /// Its number in `agent-ops history`. The default is the latest from this checkout
    step: Option<StepId>,
    /// Take back this step and all after it
    #[arg(long, value_name = "STEP", conflicts_with = "step")]
    to: Option<StepId>,
    /// Only this file or folder. A person gets it back even if it has changed since
    #[arg(long, value_name = "PATH")]
    path: Vec<PathBuf>,
    /// Another history than this repository's, by the name of its folder
    #[arg(long)]
    id: Option<String>,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Undo {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        if agent::is_sandboxed() {
            bail!(
                SandboxBlocked,
                "`undo` saves what it replaces, below the home folder. Run it alone, outside the sandbox."
            );
        }
        let at = HistorySite::current(self.id.as_deref())?;
        let history = &at.history;
        let project = at.installation.as_ref().and_then(Installation::project);
        let caller = Caller::declared(project.as_ref(), common.session.as_deref())?;
        let objection = |path: &Path| objection_to(project.as_ref(), &caller, path);
        let request = UndoRequest {
            selection: self.selection(),
            paths: self.path.iter().map(|path| history.name_of_entry(&at.cwd.join(path))).collect(),
            here: history.place_of(&at.cwd),
            undoer: match caller.session() {
                Some(session) => Undoer::Agent { session: session.clone(), objection: &objection },
                None => Undoer::Person,
            },
        };
        history.catch_up()?;
        let mut plan = history.plan_undo(&request)?;
        if self.dry_run {
            return Ok(Report::new(
                Success::UndoPlanned,
                data(&at, &plan, None),
                describe(&at, &plan) + "\nNothing was changed.",
            ));
        }
        if plan.is_empty() && !plan.resumes {
            return Ok(nothing_to_do(&at, &plan));
        }
        self.show_and_ask(&describe(&at, &plan), common)?;

        let known = plan.left_alone.len();
        let step = history.apply_undo(&request, &mut plan, self.command_line(&at))?;
        let text = left_alone(&at, &plan.left_alone[known..])
            + &format!("\nDone. `{}` takes this back.", history.undo_command(step));
        Ok(Report::new(Success::UndoApplied, data(&at, &plan, Some(step)), text))
    }

    fn selection(&self) -> Selection {
        match (self.step, self.to) {
            (Some(step), _) => Selection::One(step),
            (None, Some(step)) => Selection::Since(step),
            (None, None) => Selection::Latest,
        }
    }

    fn show_and_ask(&self, plan: &str, common: &Common) -> Result<()> {
        if !common.json && common.output.is_none() {
            terminal::answer(plan);
        } else if !self.yes && terminal::can_ask() {
            terminal::narrate(plan);
        }
        if self.yes { Ok(()) } else { terminal::confirm("Go ahead?") }
    }

    /// How the history lists this undo.
    fn command_line(&self, at: &HistorySite) -> String {
        let mut words = vec!["agent-ops undo".to_owned()];
        words.extend(self.step.map(|step| step.to_string()));
        words.extend(self.to.map(|step| format!("--to {step}")));
        words.extend(self.path.iter().map(|path| format!("--path {}", at.shown(&at.cwd.join(path)))));
        words.join(" ")
    }
}

/// An undo writes outside the sandbox and past the hook, so it keeps to the same bounds by itself.
fn objection_to(project: Option<&Project>, caller: &Caller, path: &Path) -> Option<&'static str> {
    let writer = Writer::of(caller.session()?);
    if policy::is_own_file(path) {
        return Some("it is a file of agent-ops, which only a person may restore");
    }
    let is_confined = project.filter(|project| project.config.isolates() || crate::session::worker().is_some());
    let is_foreign = is_confined.is_some_and(|project| !guard::may_write(project, &writer, path));
    is_foreign.then_some("it is outside your worktrees, where only a person may restore it")
}

fn nothing_to_do(at: &HistorySite, plan: &UndoPlan) -> Report {
    let text = describe(at, plan);
    if plan.left_alone.is_empty() {
        return Report::new(Success::UndoApplied, data(at, plan, None), text + "\nAll is as it was before already.");
    }
    let advice = if plan.left_alone.iter().any(LeftAlone::yields_to_a_person) {
        "A person gets a path that has changed since with `--path PATH`."
    } else {
        "`agent-ops history PATH` lists other steps that may have it."
    };
    let error = Code::UndoNothingRestored.error(format!("Nothing was changed. {advice}"));
    Report::failed(error, data(at, plan, None), text)
}

fn describe(at: &HistorySite, plan: &UndoPlan) -> String {
    let mut text = match &plan.steps[..] {
        [undo] if plan.resumes => format!("This finishes step {}, an undo that was broken off.\n", undo.id),
        [step] => history_view::heading(step),
        steps => history_view::table(at, steps),
    };
    let summary = plan.summary(&at.history);
    let paths = summary
        .paths
        .iter()
        .map(|changed| format!("{} {}", verb(changed.deed), history_view::escape_breaks(&at.shown(&changed.path))));
    text += &terminal::section("The undo:", &clipped(summary.git.iter().cloned().chain(paths).collect()));
    text + &left_alone(at, &plan.left_alone)
}

fn verb(deed: Deed) -> &'static str {
    if deed == Deed::Deleted { "remove" } else { "restore" }
}

fn left_alone(at: &HistorySite, left: &[LeftAlone]) -> String {
    let lines = left.iter().map(|each| format!("{}: {}", history_view::escape_breaks(&subject(at, each)), each.reason));
    terminal::section("Left alone:", &clipped(lines.collect()))
}

fn subject(at: &HistorySite, left: &LeftAlone) -> String {
    match &left.subject {
        Subject::Path(path) => at.shown(path),
        Subject::Staged(path) => format!("the staged version of {}", at.shown(path)),
        Subject::Ref(words) => words.clone(),
    }
}

fn clipped(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_LINES {
        let more = format!("{} more, which `--json` lists", lines.len() - MAX_LINES);
        lines.truncate(MAX_LINES);
        lines.push(more);
    }
    lines
}

fn data(at: &HistorySite, plan: &UndoPlan, step: Option<StepId>) -> Value {
    let summary = plan.summary(&at.history);
    let (removed, restored): (Vec<_>, Vec<_>) = summary.paths.iter().partition(|changed| changed.deed == Deed::Deleted);
    let left_alone = plan.left_alone.iter().map(|each| json!({"what": subject(at, each), "reason": each.reason}));
    json!({
        "step": step,
        "undoes": plan.step_ids(),
        "restored": restored.iter().map(|changed| at.shown(&changed.path)).collect::<Vec<_>>(),
        "removed": removed.iter().map(|changed| at.shown(&changed.path)).collect::<Vec<_>>(),
        "git": summary.git,
        "leftAlone": left_alone.collect::<Vec<_>>(),
    })
}
