//! What agents are told. A job's own wording is mechanical: whatever shapes a judgment belongs in the criterion, which
//! is hashed.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::criteria::{AssayCriterion, CriterionFamily};
use super::document::Document;
use super::draft::JobDraft;
use super::links::NoteLinks;
use super::partition::DESIGNATED;
use super::{KnowledgeBase, output, paths};
use crate::error::Result;
use crate::model::ResultKind;
use crate::project::JOB_OUTPUT_FILE;
use crate::templates;
use crate::text::{self, secrets};

/// The procedure for an agent with subagents of its own.
pub(crate) fn guide() -> Result<String> {
    templates::fill("of the guide", include_str!("guide.md"), &json!({"partition": DESIGNATED}))
}

pub(super) fn render(kb: &KnowledgeBase, draft: &JobDraft, id: i64) -> Result<String> {
    let mut notes: Vec<_> = draft.pairs.iter().map(|pair| &pair.note).collect();
    notes.dedup_by_key(|note| &note.path);
    let criteria: BTreeMap<_, _> = draft.pairs.iter().map(|pair| (pair.criterion.path(), &pair.criterion)).collect();
    let labels = draft.pairs.iter().map(|pair| output::label(&pair.note.path, pair.criterion.path()));
    let context = json!({
        "id": id,
        "is_report": criteria.values().any(|criterion| criterion.kind() == ResultKind::Report),
        "output_path": kb.shown(&paths::in_job(id, JOB_OUTPUT_FILE)),
        "keys": labels.collect::<Value>(),
        "notes": notes.iter().map(|note| note_context(kb, note)).collect::<Value>(),
        "criteria": criteria.values().map(|criterion| criterion_context(criterion)).collect::<Value>(),
    });
    templates::fill("for an assay", include_str!("prompt.md"), &context)
}

fn note_context(kb: &KnowledgeBase, note: &Document) -> Value {
    let links = NoteLinks::of(&kb.root, note);
    json!({"path": note.path, "text": redacted(&note.path, &note.text), "links": links.working, "broken": links.broken})
}

fn criterion_context(criterion: &AssayCriterion) -> Value {
    let contract = match criterion.family {
        CriterionFamily::Type => Some("type spec"),
        CriterionFamily::Collection => Some("collection contract"),
        _ => None,
    };
    let path = criterion.path();
    json!({"path": path, "text": redacted(path, criterion.document.body()), "contract": contract})
}

fn redacted(path: &str, text: &str) -> String {
    let bytes = text::without_bom(text).trim_matches('\n').trim_end().as_bytes();
    let redacted = secrets::redact_file(path.as_ref(), bytes);
    String::from_utf8_lossy(redacted.as_deref().unwrap_or(bytes)).into_owned()
}
