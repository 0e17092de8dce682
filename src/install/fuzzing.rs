//! The way in for `fuzz/`.

use super::block::{self, Block, Comments};
use super::records::FileRecord;
use super::settings;

/// A file, and what the manifest remembers of it.
pub struct File {
    pub text: Option<String>,
    record: Option<FileRecord>,
}

impl File {
    pub fn new(text: &str) -> Self {
        Self { text: Some(text.to_owned()), record: None }
    }

    pub fn want_block(&mut self, html: bool, body: Option<&str>) -> Result<(), String> {
        let comments = if html { Comments::Html } else { Comments::Hash };
        let wanted = body.map(|body| Block { id: "rules".into(), body: body.into() });
        self.text = block::reconcile(self.text.as_deref(), comments, wanted.as_ref(), &mut self.record)?;
        Ok(())
    }

    pub fn want_settings(&mut self, wanted: &serde_json::Value) -> Result<(), String> {
        self.text = settings::reconcile(self.text.as_deref(), &settings::entries(wanted), &mut self.record)?;
        Ok(())
    }
}
