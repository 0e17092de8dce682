//! `trust status|grant|revoke`

use clap::{Args, Subcommand};
use serde_json::json;

use super::output::Report;
use super::terminal;
use crate::error::Result;
use crate::installation::Installation;
use crate::outcome::Success;
use crate::project::Project;
use crate::trust::{self, Trust};

#[derive(Args)]
pub(super) struct TrustOptions {
    /// Trust always belongs to one repository
    #[arg(long, value_parser = ["project"], ignore_case = true)]
    scope: Option<String>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show the commands, and whether they are trusted
    Status(TrustOptions),
    /// Trust the commands as they are now (for people)
    Grant(TrustOptions),
    /// Stop trusting them
    Revoke(TrustOptions),
}

impl Command {
    pub(super) fn run(self) -> Result<Report> {
        let Project { repo, config, .. } = &Installation::current_project()?;
        let commands = trust::commands(config);
        let mut listing = terminal::section("The repository's commands:", &commands);
        let code = match self {
            Self::Status(_) => Success::TrustStatus,
            Self::Revoke(_) => {
                trust::revoke(repo)?;
                Success::TrustRevoked
            }
            Self::Grant(options) => {
                crate::session::require_person()?;
                if !options.yes {
                    // What is shown with the question is left out of the answer.
                    terminal::narrate(&std::mem::take(&mut listing));
                    terminal::confirm("Let agents run these, outside their sandbox too?")?;
                }
                trust::grant(repo, config)?;
                Success::TrustGranted
            }
        };
        let status = trust::status(repo, config)?;
        let summary = match status {
            Trust::Trusted => "Trusted.",
            Trust::Untrusted => "Not trusted. A person can run `agent-ops trust grant`.",
            Trust::Stale => "Not trusted: the commands have changed. A person can run `agent-ops trust grant`.",
        };
        Ok(Report::new(
            code,
            json!({"trusted": status == Trust::Trusted, "status": status, "commands": commands}),
            format!("{summary}\n{listing}"),
        ))
    }
}
