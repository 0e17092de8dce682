//! Our entries in a harness's JSON settings, beside other people's.

use serde_json::Value;

use super::json_edit::Document;
use super::records::{AddedEntry, FileRecord};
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

/// Harnesses drop keys that they do not know, so a hook is ours by its command alone.
fn is_our_handler(handler: &Value) -> bool {
    handler["command"].as_str().is_some_and(|command| command.contains("exec agent-ops hook "))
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
    let blank = before.filter(|text| text::without_bom(text).trim().is_empty());
    let mut document = Document::parse(before.filter(|_| blank.is_none()).unwrap_or("{}\n"))?;
    let recorded = record.is_some();
    let record = record.get_or_insert_with(|| FileRecord {
        existed: before.is_some(),
        blank: blank.map(str::to_owned),
        ..FileRecord::default()
    });

    let present = entries(&document.get(&[]).unwrap_or_default());
    let stale = |entry: &Entry, n: usize| !wanted.contains(entry) || present[..n].contains(entry);
    // From the end, so that the indexes of what is still to go hold.
    for (n, entry) in present.iter().enumerate().rev().filter(|(n, entry)| stale(entry, *n)) {
        let index = present[..n].iter().filter(|earlier| earlier.at == entry.at).count().to_string();
        let at = [location(&entry.at), vec![&index]].concat();
        let handlers = entry.value["hooks"].as_array().map(Vec::as_slice).unwrap_or_default();
        let ours = match entry.value.as_str() {
            Some(_) if wanted.contains(entry) => false,
            Some(text) if recorded => record.added.iter().any(|added| added.at == entry.at && added.value == text),
            // With the record lost, only what names us is surely ours.
            Some(text) => wanted.is_empty() && text.contains("agent-ops"),
            None => is_our_handler(&entry.value) || (!handlers.is_empty() && handlers.iter().all(is_our_handler)),
        };
        if ours {
            document.remove(&at)?;
            prune(&mut document, &entry.at, record)?;
        } else {
            // The user put a handler of their own into our group.
            for (n, _) in handlers.iter().enumerate().rev().filter(|(_, handler)| is_our_handler(handler)) {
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
    Ok(Some(document.into_text()))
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
