//! Reads a harness's own settings, to see whether it will run our hooks at all.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::approvals;
use super::model::{EventKind, Harness, HookSwitch, InstalledFile, TrustForm, TrustRecord};
use crate::config::Scope;
use crate::error::Result;
use crate::fs;
use crate::text::{self, json};

pub(crate) struct SwitchedOff {
    pub file: PathBuf,
    /// The dotted name of the setting.
    pub setting: String,
    pub refuses: bool,
}

/// A file that is absent or does not parse holds no setting; the harness reports that itself.
pub(crate) fn read(file: &Path) -> Value {
    let Ok(Some(text)) = fs::read_text(file, 16 * fs::MIB) else { return Value::Null };
    if file.extension().is_some_and(|kind| kind == "toml") {
        toml_edit::de::from_str(text::without_bom(&text)).unwrap_or_default()
    } else {
        json::parse(&text).unwrap_or_default()
    }
}

fn has_empty_matcher(settings: &Value) -> bool {
    let events = settings["hooks"].as_object().into_iter().flat_map(|events| events.values());
    events.filter_map(Value::as_array).flatten().any(|entry| entry["matcher"] == "")
}

impl HookSwitch {
    /// The strongest file that has the setting decides.
    fn find_off(&self, checkout: Option<&Path>, home: &Path) -> Option<SwitchedOff> {
        let in_project = checkout.iter().flat_map(|top| self.project.iter().map(|file| top.join(file)));
        for file in in_project.chain(self.user.as_ref().map(|file| home.join(file))) {
            if let Some(value) = read(&file).pointer(&self.at) {
                let is_off = *value == self.off || value.as_array().is_some_and(|items| items.contains(&self.off));
                let setting = self.at[1..].replace('/', ".");
                return is_off.then_some(SwitchedOff { file, setting, refuses: self.refuses });
            }
        }
        None
    }
}

impl TrustRecord {
    fn trusts_folder(&self, record: &Value, folder: &str) -> bool {
        match self.form {
            TrustForm::FolderMap => record[folder].as_str().is_some_and(|level| level.starts_with("TRUST")),
            TrustForm::FolderList => record[&self.list].as_array().is_some_and(|list| list.contains(&folder.into())),
            TrustForm::ApprovedHooks => record["projects"][folder]["trust_level"] == "trusted",
        }
    }
}

impl Harness {
    /// The settings that turn hooks off, for a checkout or else for the user.
    pub(crate) fn switched_off(&self, checkout: Option<&Path>) -> Result<Vec<SwitchedOff>> {
        let home = self.home_dir()?;
        Ok(self.switches.iter().filter_map(|switch| switch.find_off(checkout, &home)).collect())
    }

    /// The files of a checkout whose hooks it would borrow, but drops.
    pub(crate) fn voided_files(&self, checkout: &Path) -> Vec<PathBuf> {
        let is_fussy = self.borrows.as_ref().is_some_and(|borrowing| borrowing.voided_by_empty_matcher);
        let lent = self.lender().filter(|_| is_fussy).into_iter().flat_map(|lender| &lender.install);
        let in_project = lent.filter(|file| file.scope == Some(Scope::Project)).map(|file| checkout.join(&file.path));
        in_project.filter(|file| has_empty_matcher(&read(file))).collect()
    }

    /// Whether a hook of ours is installed for an event, in a checkout or for the user.
    pub(crate) fn has_our_hook(&self, kind: EventKind, checkout: &Path) -> bool {
        let mut files = self.install.iter().filter_map(|file| self.place_of(file, checkout));
        files.any(|file| self.calls_us_at(kind, &read(&file)))
    }

    fn place_of(&self, file: &InstalledFile, checkout: &Path) -> Option<PathBuf> {
        match file.scope {
            Some(Scope::Project) => Some(checkout.join(&file.path)),
            _ => Some(self.home_dir().ok()?.join(&file.path)),
        }
    }

    fn calls_us_at(&self, kind: EventKind, settings: &Value) -> bool {
        let mut events = self.events.iter().filter(|(_, known)| **known == kind).map(|(event, _)| event);
        events
            .any(|event| settings["hooks"][event].to_string().contains(&format!("agent-ops hook {} {event}", self.id)))
    }

    /// Whether the user has let the harness run our hooks in `hook_file`. `checkout` is absent in user scope.
    pub(crate) fn trusts(&self, checkout: Option<&Path>, hook_file: &Path) -> Result<bool> {
        let Some(trust) = &self.trust else { return Ok(true) };
        let record = read(&self.home_dir()?.join(&trust.file));
        let trusts_checkout = checkout.is_none_or(|top| {
            top.ancestors().filter_map(Path::to_str).any(|folder| trust.trusts_folder(&record, folder))
        });
        Ok(trusts_checkout && self.unapproved_events(hook_file)?.is_empty())
    }

    /// The events at which the harness skips a hook of ours: it was never approved, has changed since, or is turned off.
    pub(crate) fn unapproved_events(&self, hook_file: &Path) -> Result<Vec<String>> {
        let Some(trust) = self.trust.as_ref().filter(|trust| trust.form == TrustForm::ApprovedHooks) else {
            return Ok(Vec::new());
        };
        let record = read(&self.home_dir()?.join(&trust.file));
        let needed = approvals::needed(hook_file, &read(hook_file));
        let missing = needed.into_iter().filter(|approval| !approval.is_in(&record));
        let mut events: Vec<_> = missing.map(|approval| approval.event).collect();
        events.dedup();
        Ok(events)
    }
}
