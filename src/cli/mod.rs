//! The command line. Each command has a file that parses, calls a feature and renders.

mod assay;
mod batch;
mod board;
mod ci;
mod common;
mod doctor;
mod done;
mod history;
mod history_site;
mod history_view;
mod install;
mod log;
mod manual;
mod office;
mod output;
mod policy;
mod recap_lines;
mod recap_view;
mod report;
mod review;
mod review_view;
mod run;
mod run_view;
mod status;
mod task;
mod task_view;
mod terminal;
mod trust;
mod undo;
mod verify;
mod wizard;
mod worktree;
mod worktree_diff;
mod worktree_view;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::common::Common;
use self::output::{Report, Sink};
use crate::error::{Code, Result};
use crate::installation::Installation;
use crate::notify;
use crate::outcome::Success;

/// Makes coding agents safe to leave alone: a guard, undo, a worktree each, and proof before done.
#[derive(Parser)]
#[command(name = "agent-ops", version, max_term_width = 110)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Install the hooks and the rule text, after showing the plan
    Init(install::Install),
    /// Bring the installation up to date, keeping every choice that no flag changes
    Update(install::Install),
    /// Take the installation out again
    Uninstall(install::Uninstall),
    /// Check the installation, and name the fix for each finding
    Doctor(doctor::Doctor),
    /// Show the configuration in force
    #[command(subcommand)]
    Config(doctor::ConfigCommand),
    /// Allow or forbid running the repository's verifiers and setup commands
    #[command(subcommand)]
    Trust(trust::Command),
    /// Do whatever is still due: make a task, commit, verify, review, complete and land
    Done(done::Done),
    /// State what done means, and see whether it is proven
    #[command(subcommand)]
    Task(task::Command),
    /// Run the verifiers on the current content
    Verify(verify::Verify),
    /// Verify a pull request's commit by the config and the checks of its base
    Ci(ci::Ci),
    /// Have other models, which cannot write, judge a task's change
    Review(review::Review),
    /// Verify and review a task's subtasks, and then the task itself
    Batch(batch::Batch),
    /// Keep many files true to standing criteria
    Assay(assay::AssayArgs),
    /// Hand over a goal, and get back landed, proven work
    Run(run::Run),
    /// Work in a checkout of your own, and land the work
    #[command(subcommand)]
    Worktree(worktree::Command),
    /// List the steps in which agents changed something, show one, or forget copies
    History(history::HistoryArgs),
    /// Take back a step, after showing the plan
    Undo(undo::Undo),
    /// Show who is doing what, what is proven, and who waits for you (the default)
    Status(status::Status),
    /// Show what happened while you were away
    Report(report::ReportArgs),
    /// Open the live view in a browser
    Office(office::Office),
    /// Try, list and test the guard's rules
    #[command(subcommand)]
    Policy(policy::Command),
    /// Show recent refusals and waivers
    Log(log::Show),
    /// Let a refused call through once (for people)
    AllowOnce(log::AllowOnce),
    /// Let the session named by --session stop once without proof (for people)
    AllowStop,
    /// Print the completions for a shell
    Completions(manual::Completions),
    /// Print the man page
    Man,
    #[command(name = notify::SENDER_COMMAND, hide = true)]
    SendNotices,
    /// Answer a harness's event, with its payload on stdin (for harnesses)
    Hook {
        /// claude, codex, copilot, cursor, gemini, agy or opencode
        harness: String,
        /// The harness's own name for the event
        event: String,
    },
}

/// Runs a command line, whose first word is the program.
pub fn run_command(arguments: &[OsString]) -> ExitCode {
    let parsed = definition().try_get_matches_from(arguments).and_then(|matches| Cli::from_arg_matches(&matches));
    let Cli { command, common } = match parsed {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && wants_envelope(arguments) => {
            return Sink::Json.deliver(Err(Code::Usage.error(error.to_string().trim().trim_start_matches("error: "))));
        }
        Err(error) => {
            // The message quotes the arguments.
            if arguments.iter().any(|argument| argument.to_string_lossy().contains(crate::text::is_unprintable)) {
                terminal::narrate(&error.to_string());
            } else {
                let _ = error.print();
            }
            return ExitCode::from(if error.use_stderr() { Code::Usage.exit_status() } else { 0 });
        }
    };
    let Some(command) = command.or_else(default_command) else {
        return Sink::printing(&common)
            .deliver(Err(Code::Usage.error(format!("Name a command.\n\n{}", definition().render_help()))));
    };
    if let Command::Assay(assay) = command {
        return assay.run(&common);
    }
    match Sink::choose(&common) {
        Ok(sink) => sink.deliver(dispatch(command, &common)),
        Err(error) => Sink::printing(&common).deliver(Err(error)),
    }
}

/// With an installation it is `status`. Without one, a person is offered the wizard.
fn default_command() -> Option<Command> {
    match crate::env::current_dir().and_then(|here| Installation::find(&here)) {
        Ok(None) => {
            let is_new_here = terminal::can_ask() && crate::install::Site::installed().is_ok_and(|site| site.is_none());
            is_new_here.then(|| Command::Init(install::Install::default()))
        }
        Ok(Some(Installation { repo: None, .. })) => None,
        _ => Some(Command::Status(status::Status::default())),
    }
}

fn wants_envelope(arguments: &[OsString]) -> bool {
    let command = arguments.iter().skip(1).find(|argument| !argument.as_encoded_bytes().starts_with(b"-"));
    arguments.iter().any(|argument| argument == "--json") && command.is_none_or(|command| command != "assay")
}

fn dispatch(command: Command, common: &Common) -> Result<Report> {
    terminal::narrate(&crate::install::recover()?.unwrap_or_default());
    match command {
        Command::Init(options) => options.init(common),
        Command::Update(options) => options.update(common),
        Command::Doctor(doctor) => Ok(doctor.run()),
        Command::Config(command) => command.run(),
        Command::Uninstall(uninstall) => uninstall.run(common),
        Command::Trust(command) => command.run(),
        Command::Done(done) => done.run(common),
        Command::Task(command) => command.run(common),
        Command::Verify(verify) => verify.run(common),
        Command::Ci(ci) => ci.run(common),
        Command::Review(review) => review.run(common),
        Command::Batch(batch) => batch.run(common),
        Command::Run(run) => run.run(common),
        Command::Worktree(command) => command.run(common),
        Command::History(history) => history.run(common),
        Command::Undo(undo) => undo.run(common),
        Command::Status(status) => status.run(common),
        Command::Report(report) => report.run(common),
        Command::Office(office) => office.run(),
        Command::Policy(command) => command.run(common),
        Command::Log(show) => show.run(common),
        Command::AllowOnce(allow) => allow.run(),
        Command::AllowStop => task::allow_stop(common),
        Command::Completions(completions) => Ok(completions.run(definition())),
        Command::Man => Ok(manual::man(&definition())),
        Command::SendNotices => {
            notify::send_unsent().map(|()| Report::new(Success::Status, serde_json::Value::Null, ""))
        }
        Command::Assay(_) => Err(Code::Internal.error("`assay` prints for itself. Please report this.")),
        Command::Hook { .. } => {
            Err(Code::Usage.error("`hook` takes no options before it. Run `agent-ops hook HARNESS EVENT`."))
        }
    }
}

/// The command line, with its examples.
pub(crate) fn definition() -> clap::Command {
    manual::with_examples(Cli::command(), "agent-ops")
}
