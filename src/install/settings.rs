//! Our entries in a harness's JSON settings, beside other people's.

use serde_json::Value;

use super::formatting::laid_out_like;
use super::json_edit::Document;
use super::records::{AddedEntry, FileRecord};
use crate::harness::is_our_hook;
use crate::text;

/// One element of one list in the file.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub at: Vec<String>,
    pub value: Value,
}

/// Every list element below `value`, without looking inside elements.
pub(super) fn entries(value: &Value) -> Vec<Entry> {
    match value {
        Value::Array(items) => items.iter().map(|item| Entry { at: Vec::new(), value: item.clone() }).collect(),
        Value::Object(fields) => {
            let below = |(key, value): (&String, &Value)| {
                let key = key.clone();
                entries(value)
                    .into_iter()
                    .map(move |entry| Entry { at: [vec![key.clone()], entry.at].concat(), ..entry })
            };
            fields.iter().flat_map(below).collect()
        }
        _ => Vec::new(),
    }
}

/// What we, or the npm tool, pre-authorise beside our own commands.
fn is_companion(text: &str) -> bool {
    text == "EnterWorktree" || text.contains("npx lint-staged")
}

/// The record for a file of which we have none. If it has entries of ours, that record was lost
/// or the npm tool made them, and so they are adopted.
fn first_record(before: Option<&str>, present: &[Entry]) -> FileRecord {
    let strings = || {
        present
            .iter()
            .filter_map(|entry| Some(AddedEntry { at: entry.at.clone(), value: entry.value.as_str()?.to_owned() }))
    };
    let names_us = |text: &str| {
        ["Bash(agent-ops ", "Bash(agent-ops:", "agent-ops "].iter().any(|start| text.starts_with(start))
            || text.ends_with("/.agent-ops/state")
    };
    // One rule about us may be the user's own; these two together are an installer's.
    let installed = ["task", "verify"]
        .iter()
        .all(|command| strings().any(|entry| entry.value.starts_with(&format!("Bash(agent-ops {command}"))));
    let ours = |entry: &AddedEntry| {
        installed
            && (names_us(&entry.value) || is_companion(&entry.value))
            && (entry.value.contains("task waive")
                || entry.at.last().is_some_and(|list| list != "deny" && list != "ask"))
    };
    let hooked = present.iter().any(|entry| {
        is_our_hook(&entry.value)
            || entry.value["hooks"].as_array().is_some_and(|handlers| handlers.iter().any(is_our_hook))
    });
    FileRecord {
        existed: before.is_some() && !installed && !hooked,
        blank: before.filter(|text| text::without_bom(text).trim().is_empty()).map(str::to_owned),
        added: strings().filter(ours).collect(),
        ..FileRecord::default()
    }
}

/// Whether the user has edited one of our hook commands, which makes it theirs.
pub(super) fn calls_us_otherwise(settings: &str) -> bool {
    let groups = entries(&text::json::parse(settings).unwrap_or_default());
    let mut handlers = groups
        .iter()
        .flat_map(|group| group.value["hooks"].as_array().map_or(std::slice::from_ref(&group.value), Vec::as_slice));
    handlers.any(|handler| {
        handler["command"].as_str().is_some_and(|command| command.contains("agent-ops hook ")) && !is_our_hook(handler)
    })
}

fn location(at: &[String]) -> Vec<&str> {
    at.iter().map(String::as_str).collect()
}

/// The file with exactly `wanted` as our entries; `None` if nothing of the user's is left.
pub(super) fn reconcile(
    before: Option<&str>,
    wanted: &[Entry],
    record: &mut Option<FileRecord>,
) -> Result<Option<String>, String> {
    reconcile_owning(before, wanted, record, is_our_hook)
}

/// As [`reconcile`], but every hook stays.
pub(super) fn reconcile_strings(
    before: Option<&str>,
    wanted: &[Entry],
    record: &mut Option<FileRecord>,
) -> Result<Option<String>, String> {
    reconcile_owning(before, wanted, record, |_| false)
}

fn reconcile_owning(
    before: Option<&str>,
    wanted: &[Entry],
    record: &mut Option<FileRecord>,
    is_our_hook: fn(&Value) -> bool,
) -> Result<Option<String>, String> {
    let mut document =
        Document::parse(before.filter(|text| !text::without_bom(text).trim().is_empty()).unwrap_or("{}\n"))?;
    let present = entries(&document.get(&[]).unwrap_or_default());
    let record = record.get_or_insert_with(|| first_record(before, &present));
    let on_one_line = wanted.iter().flat_map(|entry| (0..entry.at.len()).map(|depth| entry.at[..depth].to_vec()));
    let on_one_line: Vec<_> = on_one_line.filter(|at| document.is_one_line_object(&location(at))).collect();
    let stale = |entry: &Entry, n: usize| !wanted.contains(entry) || present[..n].contains(entry);
    // From the end, so that the indexes of what is still to go hold.
    for (n, entry) in present.iter().enumerate().rev().filter(|(n, entry)| stale(entry, *n)) {
        let index = present[..n].iter().filter(|earlier| earlier.at == entry.at).count().to_string();
        let at = [location(&entry.at), vec![&index]].concat();
        let handlers = entry.value["hooks"].as_array().map(Vec::as_slice).unwrap_or_default();
        let ours = match entry.value.as_str() {
            Some(_) if wanted.contains(entry) => false,
            Some(text) => record.added.iter().any(|added| added.at == entry.at && added.value == text),
            None => is_our_hook(&entry.value) || (!handlers.is_empty() && handlers.iter().all(is_our_hook)),
        };
        if ours {
            document.remove(&at)?;
            prune(&mut document, &entry.at, record)?;
        } else {
            // The user put a handler of their own into our group.
            for (n, _) in handlers.iter().enumerate().rev().filter(|(_, handler)| is_our_hook(handler)) {
                document.remove(&[&at[..], &["hooks", &n.to_string()]].concat())?;
            }
        }
    }
    record.added.retain(|added| wanted.iter().any(|entry| entry.at == added.at && entry.value == added.value));

    for entry in wanted.iter().filter(|entry| !present.contains(entry)) {
        let at = location(&entry.at);
        let found_empty =
            (1..=at.len()).filter(|&depth| document.is_blank(&at[..depth])).map(|depth| entry.at[..depth].to_vec());
        record.found_empty.extend(found_empty);
        document.push(&at, &entry.value)?;
        record
            .added
            .extend(entry.value.as_str().map(|text| AddedEntry { at: entry.at.clone(), value: text.to_owned() }));
    }
    record.added.sort();
    record.added.dedup();

    if wanted.is_empty() && document.is_blank(&[]) && (!record.existed || record.blank.is_some()) {
        let text = document.into_text();
        return Ok(if text.trim() == "{}" { record.blank.clone() } else { Some(text) });
    }
    let after = laid_out_like(before, document.into_text(), &record.found_on_one_line);
    let laid_out = Document::parse(&after)?;
    record.found_on_one_line.extend(on_one_line.into_iter().filter(|at| !laid_out.is_one_line_object(&location(at))));
    record.found_on_one_line.sort();
    record.found_on_one_line.dedup();
    Ok(Some(after))
}

/// Removes the containers that are now empty, unless the user had them so.
fn prune(document: &mut Document, at: &[String], record: &FileRecord) -> Result<(), String> {
    for depth in (1..=at.len()).rev() {
        if !document.is_blank(&location(&at[..depth])) || record.found_empty.iter().any(|found| found == &at[..depth]) {
            break;
        }
        document.remove(&location(&at[..depth]))?;
    }
    Ok(())
}
