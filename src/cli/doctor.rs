//! `doctor` and `config explain`: what is in force, and whether it works.

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::output::Report;
use super::terminal;
use crate::config::{Layers, Origin};
use crate::doctor::{self, Check, Status};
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
        let checks = doctor::examine(self.check_auth);
        let describe = |Check { id, status, message, fix }: &Check| {
            let fix = fix.as_ref().map(|fix| format!("\n      Fix: {fix}")).unwrap_or_default();
            format!("{:<4}  {id}: {message}{fix}\n", format!("{status:?}").to_uppercase())
        };
        let (data, text) = (json!({"checks": checks}), checks.iter().map(describe).collect::<String>());
        match checks.iter().filter(|check| check.status == Status::Fail).count() {
            0 => Report::new(Success::DoctorPassed, data, text),
            failed => Report::failed(
                Code::DoctorFailed.error(format!("{failed} of {} checks failed; each names its fix.", checks.len())),
                data,
                text,
            ),
        }
    }
}

impl ConfigCommand {
    pub(super) fn run(self) -> Result<Report> {
        let Self::Explain = self;
        let layers = Layers::read(Installation::current()?.project_dir())?;
        let (config, own) = (layers.merged()?, layers.own_choices()?);
        let effective = text::json::value(&config);
        let (mut rows, mut values) = (Vec::new(), Vec::new());
        for (keys, value) in leaves(&effective) {
            let decided = layers.origin(&keys);
            let joined = match keys[..] {
                ["profiles"] => config.profiles.len() > own.profiles.len(),
                ["securityExceptions"] => {
                    config.security_exceptions.iter().any(|exception| exception.origin == Origin::User)
                }
                _ => false,
            };
            let layer = match decided.map(|(origin, _)| origin) {
                Some(Origin::Project) if joined => "user and project",
                Some(Origin::Project) => "project",
                Some(Origin::Local) => "local",
                Some(_) => "user",
                None => "default",
            };
            let mut value = value.clone();
            secrets::redact_json(&mut value);
            rows.push([keys.join("."), layer.to_owned(), secrets::redact(&value.to_string()).into_owned()]);
            values.push(json!({"key": keys.join("."), "value": value, "layer": layer, "file": decided.map(|(_, layer)| layer.path.to_string_lossy())}));
        }
        let files: Vec<_> = layers.present().map(|(_, layer)| layer.path.display().to_string()).collect();
        Ok(Report::new(
            Success::ConfigExplained,
            json!({"values": values}),
            terminal::table(&rows) + &terminal::section("Layers, weakest first:", &files),
        ))
    }
}

/// Every value that is no object, with the keys that lead to it.
fn leaves(value: &Value) -> Vec<(Vec<&str>, &Value)> {
    let Value::Object(fields) = value else { return vec![(Vec::new(), value)] };
    fields
        .iter()
        .flat_map(|(key, inner)| {
            leaves(inner).into_iter().map(|(keys, leaf)| ([vec![key.as_str()], keys].concat(), leaf))
        })
        .collect()
}
