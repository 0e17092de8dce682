//! `ci`

use clap::Args;
use serde_json::Value;

use super::common::Common;
use super::output::Report;
use super::{terminal, verify};
use crate::ci::{self, Verdict, job_log, summary};
use crate::error::{Code, Error, Result};
use crate::model::VerifyStatus;
use crate::outcome::Success;
use crate::text::{json, secrets};
use crate::verify::{SUMMARY_VARIABLE, Verification};
use crate::{advice, env, fs, project};

#[derive(Args)]
pub(super) struct Ci {
    /// The branch that the change is to join. The config is taken from there
    #[arg(long, value_name = "REF", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    base: String,
}

impl Ci {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        let verdict = ci::check(project::current_repo()?, &self.base, &narrate)
            .inspect_err(|error| add_to_job_summary(&summary::of_error(error)))
            .map_err(|error| inert(&error))?;
        let page = summary::of_verdict(&verdict, &self.base);
        add_to_job_summary(&page);

        let mut text = job_log::inert(&page);
        if env::var("GITHUB_ACTIONS").is_some() || env::var(SUMMARY_VARIABLE).is_some() {
            let annotations = job_log::annotations(&verdict);
            if common.json || common.output.is_some() {
                // The runner reads both streams.
                terminal::narrate(&annotations);
            } else {
                text += &annotations;
            }
        }
        Ok(match failure(&verdict.verification) {
            None => Report::new(Success::VerifyPassed, data(&verdict), text),
            Some(error) => Report::failed(inert(&error), data(&verdict), text),
        })
    }
}

fn failure(verification: &Verification) -> Option<Error> {
    let undeclared = verification.undeclared();
    match verification.status {
        VerifyStatus::Pass => None,
        VerifyStatus::Fail if !undeclared.is_empty() => Some(Code::VerifyTestsChanged.error(format!(
            "With the base's checks on the new code, {}. Mend the code, or declare that in a commit message with \
             `Changed-Test: NAME -- REASON`.",
            advice::breaches(&undeclared)
        ))),
        VerifyStatus::Fail => Some(Code::VerifyFailed.error("A verifier failed. Mend the cause, and commit that.")),
        VerifyStatus::Unknown => {
            let reason = verification.reason.clone().unwrap_or_else(|| verify::without_result(&verification.results));
            Some(Code::VerifyUnknown.error(reason))
        }
    }
}

/// The envelope, too, is printed to the job's log.
fn data(verdict: &Verdict) -> Value {
    let mut data = json::value(verdict);
    secrets::redact_json(&mut data);
    serde_json::from_str(&job_log::without_old_commands(&data.to_string())).unwrap_or(data)
}

fn narrate(message: &str) {
    terminal::narrate(&job_log::inert(message));
}

fn inert(error: &Error) -> Error {
    error.code.error(job_log::inert(&error.message))
}

/// A failure to write it changes no result.
fn add_to_job_summary(page: &str) {
    let Some(file) = env::path(SUMMARY_VARIABLE) else { return };
    if let Err(error) = fs::append(&file, &format!("\n{page}")) {
        narrate(&format!("{SUMMARY_VARIABLE} did not get the summary. {}", error.message));
    }
}
