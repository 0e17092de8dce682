//! `doctor` and `config explain`: what is in force, and whether it works.

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::output::Report;
use super::terminal;
use crate::config::{Config, Layers, Origin};
use crate::doctor::{self, Check, Health, ReviewerTest};
use crate::error::{Code, Result};
use crate::installation::Installation;
use crate::outcome::Success;
use crate::text::{self, secrets};

#[derive(Args)]
pub(super) struct Doctor {
    /// Also ask each configured reviewer one trivial question, which spends a few tokens
    #[arg(long)]
    check_auth: bool,
}

#[derive(Subcommand)]
pub(super) enum ConfigCommand {
    /// Show each effective value, and the layer that set it
    Explain,
}

impl Doctor {
    pub(super) fn run(self) -> Report {
        let checks = doctor::examine(if self.check_auth { ReviewerTest::Answers } else { ReviewerTest::IsInstalled });
        let data = json!({"checks": checks});
        let text: String = checks.iter().map(describe).collect();
        let failed = checks.iter().filter(|check| check.status == Health::Fail).count();
        if failed == 0 {
            return Report::new(Success::DoctorPassed, data, text);
        }
        let error =
            Code::DoctorFailed.error(format!("{failed} of {} checks failed; each names its fix.", checks.len()));
        Report::failed(error, data, text)
    }
}

fn describe(Check { id, status, message, fix }: &Check) -> String {
    let fix = fix.as_ref().map(|fix| format!("\n      Fix: {fix}")).unwrap_or_default();
    format!("{}  {id}: {message}{fix}\n", text::json::word(status))
}

impl ConfigCommand {
    pub(super) fn run(self) -> Result<Report> {
        let Self::Explain = self;
        let layers = Layers::read(Installation::current()?.project_dir())?;
        let config = layers.merged()?;
        let joined = keys_joined_with_users(&config, &layers.own_choices()?);
        let effective = text::json::value(&config);

        let mut rows = Vec::new();
        let mut values = Vec::new();
        for Leaf { keys, mut value } in leaves(&[], &effective) {
            let key = keys.join(".");
            let decided = layers.origin(&keys);
            let layer = match decided.map(|(origin, _)| origin) {
                Some(Origin::Project) if joined.contains(&key.as_str()) => "user and project",
                Some(Origin::Project) => "project",
                Some(Origin::Local) => "local",
                Some(_) => "user",
                None => "default",
            };
            let file = decided.map(|(_, layer)| layer.path.to_string_lossy());
            secrets::redact_json(&mut value);
            values.push(json!({"key": key, "value": value, "layer": layer, "file": file}));
            rows.push([key, layer.to_owned(), secrets::redact(&value.to_string()).into_owned()]);
        }
        let files: Vec<_> = layers.present().map(|(_, layer)| layer.path.display().to_string()).collect();
        let text = terminal::table(&rows) + &terminal::section("Layers, weakest first:", &files);
        Ok(Report::new(Success::ConfigExplained, json!({"values": values}), text))
    }
}

/// The lists to which the user's layer has added something.
fn keys_joined_with_users(merged: &Config, own_choices: &Config) -> Vec<&'static str> {
    let mut keys = Vec::new();
    if merged.profiles.len() > own_choices.profiles.len() {
        keys.push("profiles");
    }
    if merged.security_exceptions.iter().any(|exception| exception.origin == Origin::User) {
        keys.push("securityExceptions");
    }
    keys
}

/// A value that is no object, with the keys that lead to it.
struct Leaf<'a> {
    keys: Vec<&'a str>,
    value: Value,
}

fn leaves<'a>(keys: &[&'a str], value: &'a Value) -> Vec<Leaf<'a>> {
    let Value::Object(fields) = value else { return vec![Leaf { keys: keys.to_vec(), value: value.clone() }] };
    fields.iter().flat_map(|(key, inner)| leaves(&[keys, &[key.as_str()]].concat(), inner)).collect()
}
