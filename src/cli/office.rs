//! `office`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::output::Report;
use super::terminal;
use crate::error::Result;
use crate::installation::Installation;
use crate::office::{self, Browser, OfficeAddress};
use crate::outcome::Success;

#[derive(Args)]
pub(super) struct Office {
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    // The repository for which this process is a candidate for the server.
    #[arg(long, hide = true)]
    serve: Option<PathBuf>,
}

impl Office {
    pub(super) fn run(self) -> Result<Report> {
        let browser = if self.no_open { Browser::Leave } else { Browser::Open };
        if let Some(root) = self.serve {
            office::serve(&root, browser)?;
            return Ok(Report::new(Success::OfficeReady, json!({}), ""));
        }
        let OfficeAddress { url, reused } = office::open(&Installation::current_project()?, browser)?;
        // A person who asks again has closed the tab.
        if reused && browser == Browser::Open && terminal::can_ask() {
            office::open_browser();
        }
        Ok(Report::new(Success::OfficeReady, json!({"url": url, "reused": reused}), format!("The Office is at {url}")))
    }
}
