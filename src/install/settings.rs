//! Our entries in a harness's JSON settings, beside other people's.
//!
//! A hook is ours by its command. A string, such as a permission, is ours only if the record says that we added it.
//! Everything else keeps its bytes, and taking our entries out gives back the file that was there before them.

use serde_json::Value;

use super::formatting::{is_formatted, laid_out_like};
use super::json_edit::{Edited, JsonDocument};
use super::records::{AddedEntry, AddedVersion, FileRecord};
use crate::harness::is_our_hook;
use crate::text::{self, json};

const VERSION: &str = "version";

/// One element of one list in the file.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SettingsEntry {
    /// The keys that lead to the list.
    pub at: Vec<String>,
    pub value: Value,
}

/// What an installation may take out of a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ownership {
    HooksAndStrings,
    /// The hooks in it belong to another installation.
    StringsOnly,
}

impl SettingsEntry {
    /// The handlers inside it, if it is a group of hooks.
    fn handlers(&self) -> &[Value] {
        self.value["hooks"].as_array().map(Vec::as_slice).unwrap_or_default()
    }

    /// Each value that could be a handler: some harnesses list those without a group.
    fn self_and_handlers(&self) -> impl Iterator<Item = &Value> {
        std::iter::once(&self.value).chain(self.handlers())
    }

    /// How the record would list it, if it is a string.
    fn as_added(&self) -> Option<AddedEntry> {
        Some(AddedEntry { at: self.at.clone(), value: self.value.as_str()?.to_owned() })
    }
}

/// Every list element below `value`, without looking inside elements.
pub(super) fn entries(value: &Value) -> Vec<SettingsEntry> {
    entries_at(&[], value)
}

fn entries_at(at: &[String], value: &Value) -> Vec<SettingsEntry> {
    match value {
        Value::Array(items) => {
            items.iter().map(|item| SettingsEntry { at: at.to_vec(), value: item.clone() }).collect()
        }
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, inner)| entries_at(&[at, std::slice::from_ref(key)].concat(), inner))
            .collect(),
        _ => Vec::new(),
    }
}

/// Whether the user has edited one of our hook commands, which makes it theirs.
pub(super) fn calls_us_otherwise(settings: &str) -> bool {
    let present = entries(&json::parse(settings).unwrap_or_default());
    present.iter().flat_map(SettingsEntry::self_and_handlers).any(|handler| {
        handler["command"].as_str().is_some_and(|command| command.contains("agent-ops hook ")) && !is_our_hook(handler)
    })
}

/// The file with exactly `wanted` as our entries; `None` if nothing of the user's is left.
pub(super) fn reconcile(
    before: Option<&str>,
    wanted: &[SettingsEntry],
    version: Option<u8>,
    ownership: Ownership,
    record: &mut Option<FileRecord>,
) -> Edited<Option<String>> {
    let document = JsonDocument::parse(before.filter(|text| !is_white_space(text)).unwrap_or("{}\n"))?;
    let present = entries(&document.get(&[]).unwrap_or_default());
    let record = record.get_or_insert_with(|| first_record(before, &present));
    let on_one_line = one_line_objects(&document, wanted);

    let mut editor = SettingsEditor { document, record, ownership };
    editor.remove_stale(&present, wanted)?;
    match version {
        _ if wanted.is_empty() => editor.remove_version()?,
        Some(version) => editor.add_version(version)?,
        None => {}
    }
    editor.add_missing(&present, wanted)?;
    let SettingsEditor { document, record, .. } = editor;

    let had_no_settings = !record.existed || record.blank.is_some();
    if wanted.is_empty() && document.is_blank(&[]) && had_no_settings {
        // The user may have put a comment beside the empty object.
        let text = document.into_text();
        return Ok(if text.trim() == "{}" { record.blank.clone() } else { Some(text) });
    }
    let after = lay_out(before, document.into_text(), record);
    record_unfolded(record, on_one_line, &after)?;
    Ok(Some(after))
}

struct SettingsEditor<'a> {
    document: JsonDocument,
    record: &'a mut FileRecord,
    ownership: Ownership,
}

impl SettingsEditor<'_> {
    /// Takes out what is ours, and either not wanted or there twice.
    fn remove_stale(&mut self, present: &[SettingsEntry], wanted: &[SettingsEntry]) -> Edited {
        // From the end, so that the indexes of what is still to go hold.
        for (position, entry) in present.iter().enumerate().rev() {
            let earlier = &present[..position];
            // Of a string that is there twice, one is the user's.
            let stays = wanted.contains(entry) && (entry.value.is_string() || !earlier.contains(entry));
            if !stays {
                let index = earlier.iter().filter(|other| other.at == entry.at).count();
                self.remove_our_part(entry, index)?;
            }
        }
        self.record.added.retain(|added| wanted.iter().any(|entry| entry.at == added.at && entry.value == added.value));
        Ok(())
    }

    /// `index` is the entry's place in its list.
    fn remove_our_part(&mut self, entry: &SettingsEntry, index: usize) -> Edited {
        let index = index.to_string();
        let at = [json_path(&entry.at), vec![&index]].concat();
        if self.owns_wholly(entry) {
            self.document.remove(&at)?;
            return self.remove_emptied_containers(&entry.at);
        }
        // The user may have put a handler of their own into our group.
        for (index, handler) in entry.handlers().iter().enumerate().rev() {
            if self.owns_hook(handler) {
                self.document.remove(&[&at[..], &["hooks", &index.to_string()]].concat())?;
            }
        }
        Ok(())
    }

    fn owns_wholly(&self, entry: &SettingsEntry) -> bool {
        if let Some(string) = entry.as_added() {
            return self.record.added.contains(&string);
        }
        let handlers = entry.handlers();
        self.owns_hook(&entry.value) || (!handlers.is_empty() && handlers.iter().all(|handler| self.owns_hook(handler)))
    }

    fn owns_hook(&self, handler: &Value) -> bool {
        self.ownership == Ownership::HooksAndStrings && is_our_hook(handler)
    }

    /// Those that the user had empty stay.
    fn remove_emptied_containers(&mut self, list: &[String]) -> Edited {
        for depth in (1..=list.len()).rev() {
            let container = &list[..depth];
            let was_empty = self.record.found_empty.iter().any(|found| found == container);
            if was_empty || !self.document.is_blank(&json_path(container)) {
                break;
            }
            self.document.remove(&json_path(container))?;
        }
        Ok(())
    }

    fn add_version(&mut self, version: u8) -> Edited {
        if self.document.get(&[VERSION]).is_some() {
            return Ok(());
        }
        let added = if self.has_entries() { AddedVersion::BesideEntries } else { AddedVersion::Alone };
        self.record.added_version.get_or_insert(added);
        self.document.set(&[VERSION], &version.into())
    }

    /// Entries that the user has added since rely on it.
    fn remove_version(&mut self) -> Edited {
        match self.record.added_version {
            Some(AddedVersion::Alone) if self.has_entries() => Ok(()),
            Some(_) => self.document.remove(&[VERSION]),
            None => Ok(()),
        }
    }

    fn has_entries(&self) -> bool {
        !entries(&self.document.get(&[]).unwrap_or_default()).is_empty()
    }

    fn add_missing(&mut self, present: &[SettingsEntry], wanted: &[SettingsEntry]) -> Edited {
        for entry in wanted.iter().filter(|entry| !present.contains(entry)) {
            let at = json_path(&entry.at);
            for depth in 1..=at.len() {
                if self.document.is_blank(&at[..depth]) {
                    self.record.found_empty.push(entry.at[..depth].to_vec());
                }
            }
            self.document.push(&at, &entry.value)?;
            self.record.added.extend(entry.as_added());
        }
        self.record.added.sort();
        self.record.added.dedup();
        Ok(())
    }
}

/// The objects on the way to the wanted entries that stand on one line.
fn one_line_objects(document: &JsonDocument, wanted: &[SettingsEntry]) -> Vec<Vec<String>> {
    let on_the_way = wanted.iter().flat_map(|entry| (0..entry.at.len()).map(|depth| entry.at[..depth].to_vec()));
    on_the_way.filter(|at| document.is_one_line_object(&json_path(at))).collect()
}

/// Keeps a formatted file formatted, and leaves the layout of any other alone. Our entries can make a list too long for
/// one line, so that an unformatted file looks formatted. The record remembers that.
fn lay_out(before: Option<&str>, edited: String, record: &mut FileRecord) -> String {
    let was_unformatted = before.is_some_and(|text| !is_white_space(text) && !is_formatted(text));
    if was_unformatted || record.formatted_by_chance {
        record.formatted_by_chance = is_formatted(&edited);
        return edited;
    }
    laid_out_like(before, edited, &record.found_on_one_line)
}

/// Notes which objects no longer fit on their one line, so that a removal can fold them again.
fn record_unfolded(record: &mut FileRecord, were_on_one_line: Vec<Vec<String>>, after: &str) -> Edited {
    let document = JsonDocument::parse(after)?;
    let unfolded = were_on_one_line.into_iter().filter(|at| !document.is_one_line_object(&json_path(at)));
    record.found_on_one_line.extend(unfolded);
    record.found_on_one_line.sort();
    record.found_on_one_line.dedup();
    Ok(())
}

/// The record for a file of which we have none. Entries that an installer evidently put there are adopted.
fn first_record(before: Option<&str>, present: &[SettingsEntry]) -> FileRecord {
    let strings: Vec<_> = present.iter().filter_map(SettingsEntry::as_added).collect();
    // One rule about us may be the user's own; these two together are an installer's.
    let has_our_rules = has_rule_for(&strings, "task") && has_rule_for(&strings, "verify");
    let has_our_hooks = present.iter().flat_map(SettingsEntry::self_and_handlers).any(is_our_hook);
    FileRecord {
        existed: before.is_some() && !has_our_rules && !has_our_hooks,
        blank: before.filter(|text| is_white_space(text)).map(str::to_owned),
        added: strings.into_iter().filter(|string| has_our_rules && is_installers(string)).collect(),
        ..FileRecord::default()
    }
}

fn has_rule_for(strings: &[AddedEntry], command: &str) -> bool {
    strings.iter().any(|string| string.value.starts_with(&format!("Bash(agent-ops {command}")))
}

fn is_installers(AddedEntry { at, value }: &AddedEntry) -> bool {
    let names_us = ["Bash(agent-ops ", "Bash(agent-ops:", "agent-ops "].iter().any(|start| value.starts_with(start))
        || value.ends_with("/.agent-ops/state");
    let comes_with_ours = value == "EnterWorktree" || value.contains("npx lint-staged");
    let is_restricted_by_us = ["task waive", "history forget", "worktree approve", "worktree reject"]
        .iter()
        .any(|command| value.contains(command));
    let is_users_restriction = at.last().is_none_or(|list| list == "deny" || list == "ask") && !is_restricted_by_us;
    (names_us || comes_with_ours) && !is_users_restriction
}

fn is_white_space(text: &str) -> bool {
    text::without_bom(text).trim().is_empty()
}

fn json_path(at: &[String]) -> Vec<&str> {
    at.iter().map(String::as_str).collect()
}
