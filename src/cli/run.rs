//! `run` and its subcommands.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;

use super::common::Common;
use super::output::Report;
use super::{run_view, terminal};
use crate::config::Config;
use crate::error::Result;
use crate::installation::Installation;
use crate::model::{RunEvent, RunId, TaskId};
use crate::office;
use crate::outcome::{ResultCode, Success};
use crate::project::{self, Project};
use crate::run::{self, Limits, RunRequest, RunState, RunView};
use crate::text::json;

const DEFAULTS: Limits = Limits { workers: 2, rounds: 5, tokens: 100_000_000, time_ms: 8 * 60 * 60 * 1000 };
const LAST_EVENTS: usize = 8;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct Run {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    start: Start,
}

#[derive(Args)]
#[group(skip)]
struct Start {
    /// The file that says what should be done
    #[arg(long, value_name = "FILE")]
    goal_file: Option<PathBuf>,
    /// The harness that plans and writes: claude or codex
    #[arg(long, value_name = "ID")]
    host: Option<String>,
    #[command(flatten)]
    budgets: Budgets,
    #[command(flatten)]
    waiting: Waiting,
}

#[derive(Args)]
#[group(skip)]
struct Budgets {
    /// How many workers write at once [default: 2]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=16))]
    workers: Option<u8>,
    /// Minutes of work in all; waiting for a person is free [default: 480]
    #[arg(long, value_name = "N", value_parser = minutes)]
    max_minutes: Option<Duration>,
    /// Tokens in all, cached ones too [default: 100000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// Tries at each task [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_rounds: Option<u32>,
}

#[derive(Args)]
#[group(skip)]
struct Waiting {
    /// Show progress until the run ends or asks
    #[arg(long)]
    wait: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Start a run in the background, and print its id (the default)
    Start(Start),
    /// Show one run, or list them
    Status {
        /// [default: all runs]
        id: Option<RunId>,
        /// Show progress until the run ends or asks
        #[arg(long, requires = "id")]
        wait: bool,
    },
    /// Print a run's events
    Logs {
        /// The run, such as run-1
        id: RunId,
        /// Go on until the run ends or asks
        #[arg(long, short)]
        follow: bool,
    },
    /// Answer a run's question
    Respond {
        /// The run, such as run-1
        id: RunId,
        /// Your answer, in words
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        answer: String,
        /// The task that asked [default: the one that asked first]
        #[arg(long, value_name = "ID")]
        task: Option<TaskId>,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Go on with a run that was stopped, blocked, killed or out of budget
    Resume {
        /// The run, such as run-1
        id: RunId,
        /// Bind the run to the config as it is now (for people)
        #[arg(long)]
        accept_config: bool,
        #[command(flatten)]
        budgets: Budgets,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// End every process of a run, and keep its work
    Stop {
        /// The run, such as run-1
        id: RunId,
        /// Give it up for good, and archive its open tasks
        #[arg(long)]
        abandon: bool,
    },
    #[command(hide = true)]
    Supervise { id: RunId },
}

fn minutes(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|minutes: f64| Duration::try_from_secs_f64(minutes * 60.0).ok());
    time.filter(|time| time.as_millis() > 0).ok_or("give a number of minutes above 0, such as 90")
}

impl Budgets {
    fn over(&self, limits: Limits) -> Limits {
        Limits {
            workers: self.workers.map_or(limits.workers, usize::from),
            rounds: self.max_rounds.unwrap_or(limits.rounds),
            tokens: self.max_tokens.unwrap_or(limits.tokens),
            time_ms: self.max_minutes.map_or(limits.time_ms, |time| time.as_millis().try_into().unwrap_or(u64::MAX)),
        }
    }
}

impl Run {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let command = self.command.unwrap_or(Command::Start(self.start));
        // A run can be seen and stopped whatever has become of the config.
        let needs_no_config = matches!(command, Command::Status { .. } | Command::Logs { .. } | Command::Stop { .. });
        let project = &Installation::current_project().or_else(|fault| {
            let bare = project::current_repo().ok().map(|repo| Project::new(repo, Config::default()));
            bare.filter(|bare| needs_no_config && bare.has_store()).ok_or(fault)
        })?;
        if matches!(command, Command::Status { .. }) {
            office::summon(project);
        }
        match command {
            Command::Start(Start { goal_file, host, budgets, waiting }) => {
                let request = RunRequest {
                    goal_file: goal_file.as_deref(),
                    host: host.as_deref(),
                    limits: budgets.over(DEFAULTS),
                    session: common.session.as_deref(),
                };
                let id = run::start(project, &request, &terminal::narrate)?;
                office::summon(project);
                waiting.then(project, &id, 0, Success::RunStarted, &format!("Started {id}."))
            }
            Command::Status { id: Some(id), wait: true } => wait(project, &id, 0),
            Command::Status { id: Some(id), .. } => report(project, &id, Some(Success::RunStatus)),
            Command::Status { id: None, .. } => {
                let runs = RunView::all(project, 0)?;
                Ok(Report::new(Success::RunStatus, json!({"runs": runs}), run_view::list(&runs)))
            }
            Command::Logs { id, follow } => logs(project, &id, follow, common),
            Command::Respond { id, answer, task, waiting } => {
                let id = &id;
                let seen = last_event(project, id)?;
                let question = run::respond(project, id, task.as_ref(), &answer, &terminal::narrate)?;
                waiting.then(project, id, seen, Success::RunAnswered, &format!("Answered: {question}"))
            }
            Command::Resume { id, accept_config, budgets, waiting } => {
                let id = &id;
                let seen = last_event(project, id)?;
                run::resume(project, id, |limits| budgets.over(limits), accept_config)?;
                waiting.then(project, id, seen, Success::RunResumed, &format!("Resumed {id}."))
            }
            Command::Stop { id, abandon } => {
                if abandon {
                    run::abandon(project, &id)?;
                } else {
                    run::stop(project, &id)?;
                }
                report(project, &id, Some(Success::RunStopDone))
            }
            Command::Supervise { id } => {
                run::supervise(project, &id).map(|()| Report::new(Success::RunStatus, json!({}), ""))
            }
        }
    }
}

impl Waiting {
    /// `seen` is the last event that is no news.
    fn then(&self, project: &Project, id: &RunId, seen: i64, code: Success, news: &str) -> Result<Report> {
        if self.wait {
            terminal::narrate(news);
            return wait(project, id, seen);
        }
        let view = RunView::of(project, id)?;
        let next = if view.state == RunState::Running {
            format!("`agent-ops run status {id} --wait` follows it.")
        } else {
            run_view::one(&view, &[])
        };
        Ok(Report::new(code, json::value(&view), format!("{news}\n{next}")))
    }
}

fn last_event(project: &Project, id: &RunId) -> Result<i64> {
    Ok(project.store()?.run_events(id, 0)?.last().map_or(0, |event| event.number))
}

/// Shows each event after `seen` until the run needs someone, or has ended.
fn follow(project: &Project, id: &RunId, mut seen: i64, show: impl Fn(&RunEvent)) -> Result<()> {
    loop {
        let is_moving = RunView::of(project, id)?.is_moving();
        for event in project.store()?.run_events(id, seen)? {
            show(&event);
            seen = event.number;
        }
        if !is_moving || !terminal::has_reader() {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn wait(project: &Project, id: &RunId, seen: i64) -> Result<Report> {
    follow(project, id, seen, |event| terminal::narrate(&run_view::headline(event)))?;
    report(project, id, None)
}

/// Without a `code`, the run's own decides the exit status.
fn report(project: &Project, id: &RunId, code: Option<Success>) -> Result<Report> {
    let view = RunView::of(project, id)?;
    let events = project.store()?.run_events(id, 0)?;
    let events = &events[events.len().saturating_sub(LAST_EVENTS)..];
    let text = run_view::one(&view, events);
    let mut data = json::value(&view);
    data["events"] = json::value(&events);
    Ok(match code.map_or(view.code, ResultCode::Success) {
        ResultCode::Success(success) => Report::new(success, data, text),
        ResultCode::Failure(code) => Report::failed(code.error(view.message), data, text),
    })
}

fn logs(project: &Project, id: &RunId, goes_on: bool, common: &Common) -> Result<Report> {
    RunView::of(project, id)?;
    let prints_now = goes_on && !common.json && common.output.is_none();
    if goes_on {
        let show = if prints_now { terminal::answer } else { terminal::narrate };
        follow(project, id, 0, |event| show(&run_view::event(event)))?;
    }
    let events = project.store()?.run_events(id, 0)?;
    let lines: Vec<_> = events.iter().filter(|_| !prints_now).map(run_view::event).collect();
    Ok(Report::new(Success::RunLogs, json!({"id": id, "events": events}), lines.join("\n")))
}
