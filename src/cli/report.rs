//! `report`

use clap::Args;
use jiff::ZonedDateTime;

use super::common::Common;
use super::output::Report;
use super::recap_lines::Wording;
use super::{board, recap_view, terminal};
use crate::error::{Result, bail};
use crate::outcome::Success;
use crate::project;
use crate::recap::{self, Recap};
use crate::text::{json, secrets};

/// Where no terminal says how wide it is.
const USUAL_WIDTH: usize = 120;

#[derive(Args)]
pub(super) struct ReportArgs {
    /// From when: a span (8h, 2d), a day (yesterday, friday, 2026-03-01), a time (9:00) or both
    #[arg(long, value_name = "WHEN", default_value = "24h")]
    since: String,
    /// Cover all your repositories
    #[arg(long)]
    all: bool,
    /// Print Markdown, with every entry
    #[arg(long)]
    markdown: bool,
}

impl ReportArgs {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        if self.markdown && (common.json || common.output.is_some()) {
            bail!(Usage, "`--markdown` prints no envelope. Leave it out, or leave out `--json` and `--output`.");
        }
        let now = ZonedDateTime::now();
        let since = recap::parse_since(&self.since, &now)?;
        let recap = if self.all { Recap::of_all_repositories(since) } else { Recap::of_current_repository(since)? };

        let is_in_main_checkout = project::current_repo().is_ok_and(|repo| !repo.is_linked());
        let wording = Wording { now, names_repositories: self.all, is_in_main_checkout };
        let page = wording.page(&recap);
        let text = if self.markdown {
            recap_view::markdown(&page)
        } else {
            recap_view::screen(&page, board::width().filter(|_| terminal::is_watched()).unwrap_or(USUAL_WIDTH))
        };
        let mut data = json::value(&recap);
        secrets::redact_json(&mut data);
        Ok(Report::new(Success::Recap, data, text))
    }
}
