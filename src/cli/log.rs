//! `log` and `allow-once`, which both read the record of refusals.

use std::collections::HashSet;

use clap::Args;
use serde_json::json;

use super::common::Common;
use super::output::Report;
use super::terminal;
use crate::error::{Result, bail};
use crate::installation::Installation;
use crate::outcome::Success;
use crate::policy::log::{LogRecord, LoggedDecision, RefusalLog};
use crate::policy::permit;
use crate::text;

#[derive(Args)]
pub(super) struct Show {
    /// Only entries for this rule
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// How many of the latest entries to show
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: usize,
}

#[derive(Args)]
pub(super) struct AllowOnce {
    /// The code in the refusal
    code: String,
}

fn records() -> Result<Vec<LogRecord>> {
    RefusalLog::in_state(&Installation::current()?.log_dir()).records()
}

impl Show {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let mut records = records()?;
        records.retain(|record| common.session.as_ref().is_none_or(|session| *session == record.session_id));
        records.retain(|record| self.rule.as_ref().is_none_or(|rule| record.rule_ids.contains(rule)));
        records.drain(..records.len().saturating_sub(self.limit));

        let text = if records.is_empty() { "The log has nothing to show.".into() } else { by_session(&records) };
        Ok(Report::new(Success::Log, json!({"entries": records}), text))
    }
}

/// A table for each session, in the order of their first entries.
fn by_session(records: &[LogRecord]) -> String {
    let mut seen = HashSet::new();
    let mut text = String::new();
    for first in records.iter().filter(|record| seen.insert(&record.session_id)) {
        let rows: Vec<_> = records.iter().filter(|record| record.session_id == first.session_id).map(row).collect();
        text += &format!("Session {} ({})\n{}", first.session_id, first.harness, terminal::table(&rows));
    }
    text
}

fn row(record: &LogRecord) -> [String; 5] {
    [
        format!("  {:.0}", record.time),
        text::json::word(&record.decision),
        permit::code(&record.digest).to_owned(),
        record.rule_ids.join(","),
        text::clip(&record.call, 100).replace('\n', "\\n"),
    ]
}

/// A refusal that no permit lifts has an empty code, which nothing may match.
fn is_refusal_with_code(record: &LogRecord, code: &str) -> bool {
    matches!(record.decision, LoggedDecision::Denied | LoggedDecision::Asked)
        && !code.is_empty()
        && permit::code(&record.digest) == code
}

impl AllowOnce {
    pub(super) fn run(self) -> Result<Report> {
        crate::session::require_person()?;
        let code = self.code.trim().to_lowercase();
        let Some(record) = records()?.into_iter().rfind(|record| is_refusal_with_code(record, &code)) else {
            bail!(
                RefusalNotFound,
                "No recent refusal in this repository has the code `{code}`. `agent-ops log` lists them."
            );
        };
        let expires = permit::grant(&record.digest)?;
        let text = format!("This may run once, in {}, within ten minutes:\n  {}", record.dir, record.call);
        Ok(Report::new(
            Success::AllowedOnce,
            json!({"call": record.call, "dir": record.dir, "ruleIds": record.rule_ids, "expiresAt": expires}),
            text,
        ))
    }
}
