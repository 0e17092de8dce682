//! A job's prompt. Its own wording is mechanical: whatever shapes a judgment belongs in the criterion, which is hashed.

use std::collections::BTreeMap;

use serde_json::json;

use super::criteria::Family;
use super::jobs::{Draft, path_in_job};
use super::{Base, OUTPUT_FILE, links};
use crate::error::Result;
use crate::store::assay::Kind;
use crate::templates;
use crate::text::{self, secrets};

pub(super) fn render(base: &Base, draft: &Draft, id: i64) -> Result<String> {
    let mut notes: Vec<_> = draft.pairs.iter().map(|(note, _)| note).collect();
    notes.dedup_by_key(|note| &note.path);
    let notes = notes.iter().map(|note| {
        let (links, broken) = links::of(&base.root, note);
        json!({"path": note.path, "text": shown(&note.path, &note.text), "links": links, "broken": broken})
    });
    let criteria: BTreeMap<_, _> =
        draft.pairs.iter().map(|(_, criterion)| (&criterion.document.path, criterion)).collect();
    let criteria = criteria.iter().map(|(path, criterion)| {
        let contract = match criterion.family {
            Family::Type => Some("type spec"),
            Family::Collection => Some("collection contract"),
            _ => None,
        };
        json!({"path": path, "text": shown(path, criterion.document.body()), "contract": contract})
    });
    let keys = draft.pairs.iter().map(|(note, criterion)| format!("{} :: {}", note.path, criterion.document.path));
    let context = json!({
        "id": id,
        "is_report": draft.pairs.iter().any(|(_, criterion)| criterion.kind() == Kind::Report),
        "output_path": base.shown(&path_in_job(id, OUTPUT_FILE)),
        "keys": keys.collect::<Vec<_>>(),
        "notes": notes.collect::<Vec<_>>(),
        "criteria": criteria.collect::<Vec<_>>(),
    });
    templates::fill("for an assay", include_str!("prompt.md"), &context)
}

fn shown(path: &str, text: &str) -> String {
    let bytes = text::without_bom(text).trim_matches('\n').trim_end().as_bytes();
    let redacted = secrets::redact_file(path.as_ref(), bytes);
    String::from_utf8_lossy(redacted.as_deref().unwrap_or(bytes)).into_owned()
}
