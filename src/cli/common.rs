//! The options that every command takes.

use std::path::PathBuf;

use clap::Args;

use crate::error::Result;
use crate::project::Project;
use crate::session::Caller;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub(super) struct Common {
    /// Print the result as one JSON envelope
    #[arg(long, global = true)]
    pub json: bool,
    /// The calling session, where the harness does not say
    #[arg(long, global = true, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub session: Option<String>,
    /// Write the envelope to a file that git ignores, and print one line
    #[arg(long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl Common {
    pub(super) fn caller(&self, project: &Project) -> Result<Caller> {
        Caller::identify(project, self.session.as_deref())
    }

    /// `None` where it could be any of several sessions.
    pub(super) fn caller_if_known(&self, project: &Project) -> Result<Option<Caller>> {
        Ok(Caller::guess(project, self.session.as_deref())?.ok())
    }
}
