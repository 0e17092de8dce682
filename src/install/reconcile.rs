//! Works out the change to one managed file.

use super::plan::Plan;
use super::records::{FileRecord, Records, content_hash};
use super::render::{Content, Managed};
use super::{block, settings};
use crate::error::{Code, Result};
use crate::fs;

const MAX_FILE_BYTES: u64 = 16 * fs::MIB;
/// Starts the first line of a file that is wholly ours, where several repositories share it.
const MANAGED_MARK: &str = "agent-ops managed:";

pub(super) struct Reconciler<'a> {
    pub plan: &'a mut Plan,
    pub records: &'a mut Records,
}

impl Reconciler<'_> {
    pub(super) fn file(&mut self, file: &Managed) -> Result<()> {
        let Managed { name, path, personal, content } = file;
        let records = if *personal { &mut self.records.personal.files } else { &mut self.records.manifest.files };
        let mut record = records.remove(name);
        let wanted = match content {
            Content::Entries(entries) => !entries.is_empty(),
            Content::Block(_, block) => block.is_some(),
            Content::Whole(text) => text.is_some(),
        };
        // A file that never held anything of ours may be as broken as it likes.
        let mentions_us = |bytes: Vec<u8>| memchr::memmem::find(&bytes, b"agent-ops").is_some();
        if !wanted && record.is_none() && !fs::read(path, MAX_FILE_BYTES).ok().flatten().is_some_and(mentions_us) {
            return Ok(());
        }
        let before = fs::read_text(path, MAX_FILE_BYTES)?;
        let shown = path.display();
        let after = match content {
            Content::Entries(entries) => settings::reconcile(before.as_deref(), entries, &mut record)
                .map_err(|fault| Code::SettingsInvalid.error(format!("{shown}, {fault}. Correct the file and try again; nothing was written.")))?,
            Content::Block(comments, block) => block::reconcile(before.as_deref(), *comments, block.as_ref(), &mut record).map_err(|fault| {
                Code::BlockInvalid.error(format!("{shown}, {fault}. Move your own text out, delete the block with its markers, and try again; nothing was written."))
            })?,
            Content::Whole(text) => match &before {
                Some(found) if !is_ours(found, text.as_deref(), record.as_ref()) => {
                    self.plan.keep(path, "agent-ops did not write it as it is; delete it to have it managed");
                    before.clone()
                }
                Some(found) if text.as_deref().map(content_hash) == Some(content_hash(found)) => {
                    record = Some(FileRecord { hash: Some(content_hash(found)), ..FileRecord::default() });
                    before.clone()
                }
                _ => {
                    record = Some(FileRecord { hash: text.as_deref().map(content_hash), ..FileRecord::default() });
                    text.clone()
                }
            },
        };
        records.extend(record.filter(|_| wanted).map(|record| (name.clone(), record)));
        let changes = before != after;
        self.plan.change(path, before, after)?;
        // Personal settings may hold secrets, so they are described and not printed.
        if let (true, true, Content::Entries(entries)) = (changes, personal, content) {
            self.plan.summarise_last(&describe(entries));
        }
        Ok(())
    }
}

fn is_ours(found: &str, wanted: Option<&str>, record: Option<&FileRecord>) -> bool {
    let hash = Some(content_hash(found));
    found.lines().next().is_some_and(|line| line.contains(MANAGED_MARK))
        || wanted.map(content_hash) == hash
        || record.is_some_and(|record| record.hash == hash)
}

fn describe(entries: &[settings::Entry]) -> String {
    if entries.is_empty() {
        return "our entries are taken out".into();
    }
    let lists = entries.chunk_by(|one, next| one.at == next.at).map(|list| {
        let values: Vec<_> = list.iter().map(|entry| entry.value.as_str().unwrap_or("our hook")).collect();
        format!("\n  {}: {}", list[0].at.join("."), values.join(", "))
    });
    format!("your personal settings, where our entries become{}", lists.collect::<String>())
}
