//! `log` and `allow-once`, which both read the record of refusals.

use clap::Args;
use serde_json::json;

use super::output::Report;
use super::{Common, terminal};
use crate::error::{Result, bail};
use crate::installation::Installation;
use crate::outcome::Success;
use crate::policy::log::{Decision, Log, Record};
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

fn records() -> Result<Vec<Record>> {
    Log::in_state(&Installation::current()?.log_dir()).records()
}

impl Show {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let mut records = records()?;
        records.retain(|record| common.session.as_ref().is_none_or(|session| *session == record.session_id));
        records.retain(|record| self.rule.as_ref().is_none_or(|rule| record.rule_ids.contains(rule)));
        records.drain(..records.len().saturating_sub(self.limit));

        let mut sessions: Vec<(&Record, Vec<[String; 5]>)> = Vec::new();
        for record in &records {
            let row = [
                format!("  {:.0}", record.time),
                text::json::word(&record.decision),
                permit::code(&record.digest).to_owned(),
                record.rule_ids.join(","),
                text::clip(&record.call, 100).replace('\n', "\\n"),
            ];
            match sessions.iter_mut().find(|(first, _)| first.session_id == record.session_id) {
                Some((_, rows)) => rows.push(row),
                None => sessions.push((record, vec![row])),
            }
        }
        let groups = sessions.iter().map(|(first, rows)| {
            format!("Session {} ({})\n{}", first.session_id, first.harness, terminal::table(rows))
        });
        let text = if records.is_empty() { "The log has nothing to show.".into() } else { groups.collect::<String>() };
        Ok(Report::new(Success::Log, json!({"entries": records}), text))
    }
}

impl AllowOnce {
    pub(super) fn run(self) -> Result<Report> {
        crate::session::require_person()?;
        let code = self.code.trim().to_lowercase();
        let refused = |record: &Record| {
            matches!(record.decision, Decision::Denied | Decision::Asked)
                && !code.is_empty()
                && permit::code(&record.digest) == code
        };
        let Some(record) = records()?.into_iter().rfind(refused) else {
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
