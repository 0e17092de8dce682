//! Checks what `task create` was given, before anything is made.

use std::ops::RangeInclusive;

use super::lookup::{get, require_active};
use crate::config::Config;
use crate::error::{Code, Result, bail};
use crate::model::{Criterion, TaskId};
use crate::project::Project;
use crate::text::{self, ID_RULE, json, secrets};

pub(crate) const MAX_TEXT_BYTES: usize = 4096;
pub(crate) const CRITERIA: RangeInclusive<usize> = 1..=5;

pub(crate) struct Draft {
    pub(super) title: String,
    pub(super) criteria: Vec<Criterion>,
    pub(super) parent: Option<TaskId>,
}

impl Draft {
    /// Each criterion is plain text or a JSON object.
    pub(crate) fn new(project: &Project, title: &str, given: &[String], parent: Option<TaskId>) -> Result<Self> {
        check_count(given.len())?;
        let mut criteria: Vec<Criterion> = Vec::new();
        for (text, number) in given.iter().zip(1..) {
            let criterion = criterion(&project.config, number, text)?;
            if criteria.iter().any(|earlier| earlier.id == criterion.id) {
                bail!(TaskInvalid, "Two criteria have the id `{}`. Give each its own.", criterion.id);
            }
            criteria.push(criterion);
        }
        if let Some(parent) = &parent {
            require_active(&get(project, parent)?)?;
        }
        Ok(Self { title: prose("The title", title)?, criteria, parent })
    }

    /// For criteria that are text, whatever they look like, and that were counted already.
    pub(crate) fn of_prose(title: &str, given: &[String], parent: Option<TaskId>) -> Result<Self> {
        let criteria = given.iter().zip(1..).map(|(text, number)| Ok(plain(number, prose("A criterion", text)?)));
        Ok(Self { title: prose("The title", title)?, criteria: criteria.collect::<Result<_>>()?, parent })
    }
}

fn check_count(count: usize) -> Result<()> {
    if count < *CRITERIA.start() {
        bail!(TaskInvalid, "A task needs a criterion. Add one with `--criterion`.");
    }
    if count > *CRITERIA.end() {
        bail!(
            TaskInvalid,
            "A task takes at most five criteria, not {count}. Split it into subtasks with `--parent ID`."
        );
    }
    Ok(())
}

fn plain(number: usize, description: String) -> Criterion {
    Criterion { id: format!("c{number}"), description, verifier_ids: Vec::new(), must_fail_on_base: false }
}

fn looks_like_json(text: &str) -> bool {
    text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
}

fn criterion(config: &Config, number: usize, given: &str) -> Result<Criterion> {
    let name = format!("Criterion {number}");
    let criterion = if looks_like_json(given) {
        json::parse(given).and_then(|value| json::typed(&value)).map_err(|fault| {
            Code::TaskInvalid
                .error(format!("{name}, {fault}. Give plain text, or {{\"id\", \"description\", \"verifierIds\"}}."))
        })?
    } else {
        plain(number, given.to_owned())
    };
    if !text::is_id(&criterion.id) {
        bail!(TaskInvalid, "{name} has the id `{}`: {ID_RULE}.", criterion.id);
    }
    if let Some(id) = criterion.verifier_ids.iter().find(|id| config.verifier(id).is_none()) {
        let known: Vec<_> = config.verification.commands.iter().map(|verifier| verifier.id.as_str()).collect();
        bail!(TaskInvalid, "{name} names the verifier `{id}`. Use one of those in the config: [{}].", known.join(", "));
    }
    Ok(Criterion { description: prose(&name, &criterion.description)?, ..criterion })
}

/// Someone's words as we store them: trimmed, bounded and redacted. `name` starts the error.
pub(crate) fn prose(name: &str, text: &str) -> Result<String> {
    let text = text.trim();
    if text.is_empty() {
        bail!(TaskInvalid, "{name} is empty. Give it some words.");
    }
    if text.len() > MAX_TEXT_BYTES {
        bail!(TaskInvalid, "{name} is longer than {MAX_TEXT_BYTES} bytes. Shorten it.");
    }
    Ok(secrets::redact(text).into_owned())
}
