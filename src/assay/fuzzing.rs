//! The way in for `fuzz/`.

use super::Document;

/// A note that has been asked all that selecting and prompting ask.
pub fn document(text: &str) -> Document {
    let note = Document::new("note.md", text.to_owned());
    let _ = (note.text_field("type"), note.list_field("traits"), note.is_set("verified"));
    let _ = (note.title_and_body(), note.rendering_fault(note.body()));
    note
}
