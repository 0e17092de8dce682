//! Works out the change to one managed file.

use std::path::Path;

use super::plan::Plan;
use super::records::{FileRecord, Records, content_hash};
use super::render::{Content, Managed};
use super::{block, settings};
use crate::error::{Code, Result};
use crate::{config, fs, text};

const MAX_FILE_BYTES: u64 = 16 * fs::MIB;
/// Starts a file that several installations share. None of them has its hash, so it ends with its own.
const MANAGED_MARK: &str = "# agent-ops managed:";
const SEAL: &str = "# If you edit this file, agent-ops leaves it alone. sha256: ";

pub(super) struct Reconciler<'a> {
    pub plan: &'a mut Plan,
    pub records: &'a mut Records,
    pub in_project: bool,
}

impl Content {
    fn is_wanted(&self) -> bool {
        match self {
            Self::Entries(entries) => !entries.is_empty(),
            Self::Block(_, block) => block.is_some(),
            Self::Whole(text) => text.is_some(),
            Self::Seed { wanted, .. } => *wanted,
        }
    }
}

impl Reconciler<'_> {
    pub(super) fn file(&mut self, file: &Managed) -> Result<()> {
        let Managed { name, path, personal, content } = file;
        let records = if *personal { &mut self.records.personal.files } else { &mut self.records.manifest.files };
        let mut record = records.remove(name);
        // A file that never held anything of ours may be as broken as it likes.
        let may_be_ours = |bytes: Vec<u8>| {
            matches!(content, Content::Seed { .. }) || memchr::memmem::find(&bytes, b"agent-ops").is_some()
        };
        if !content.is_wanted()
            && record.is_none()
            && !fs::read(path, MAX_FILE_BYTES).ok().flatten().is_some_and(may_be_ours)
        {
            return Ok(());
        }
        let before = fs::read_text(path, MAX_FILE_BYTES)?;
        let refuse = |code: Code, fault: String, remedy: &str| {
            code.error(format!("{}, {fault}. {remedy} and try again; nothing was written.", path.display()))
        };
        let after = match content {
            Content::Entries(entries) => settings::reconcile(before.as_deref(), entries, &mut record)
                .map_err(|fault| refuse(Code::SettingsInvalid, fault, "Correct the file"))?,
            Content::Block(comments, block) => {
                block::reconcile(before.as_deref(), *comments, block.as_ref(), &mut record).map_err(|fault| {
                    refuse(Code::BlockInvalid, fault, "Move your own text out, delete the block with its markers,")
                })?
            }
            Content::Whole(text) => {
                whole(self.plan, path, before.as_deref(), text.as_deref(), &mut record).map(str::to_owned)
            }
            Content::Seed { text, wanted: true } => before.clone().or(Some(text.clone())),
            Content::Seed { text, wanted: false } => {
                before.clone().filter(|found| found != text).inspect(|_| self.plan.keep(path, "it holds your goal"))
            }
        };
        records.extend(record.filter(|_| content.is_wanted()).map(|record| (name.clone(), record)));
        if let (Content::Entries(_), Some(text)) = (content, &after) {
            if settings::calls_us_otherwise(text) {
                self.plan
                    .notes
                    .push(format!("Kept a hook in {} that calls agent-ops in a way of your own.", path.display()));
            }
            if *personal
                && !content.is_wanted()
                && before != after
                && path.starts_with(self.plan.root())
                && self.in_project
            {
                self.plan.keep(path, "it holds your settings, and our entry no longer keeps it out of git");
            }
        }
        if before == after {
            return Ok(());
        }
        if after.as_ref().is_some_and(|text| text.len() as u64 > MAX_FILE_BYTES) {
            return Err(refuse(
                Code::LimitExceeded,
                "with our part, would pass the limit of 16 MiB".into(),
                "Shorten it",
            ));
        }
        // Personal settings may hold secrets, so they are described and not printed.
        let summary = match content {
            Content::Entries(entries) if *personal => Some(describe(entries)),
            _ => path.ends_with(config::SCHEMA_FILE).then(|| "what editors need to complete the config".into()),
        };
        self.plan.change_described(path, before, after, summary)
    }
}

pub(super) fn sealed(text: String) -> String {
    if text.starts_with(MANAGED_MARK) { format!("{text}{SEAL}{}\n", content_hash(&text)) } else { text }
}

/// The npm tool's file has the mark and no seal.
fn is_intact(found: &str) -> bool {
    found.starts_with(MANAGED_MARK)
        && found.split_once(SEAL).is_none_or(|(text, hash)| hash.trim_end() == content_hash(text))
}

/// A file that is wholly ours is replaced only while it is as we wrote it.
fn whole<'t>(
    plan: &mut Plan,
    path: &Path,
    found: Option<&'t str>,
    wanted: Option<&'t str>,
    record: &mut Option<FileRecord>,
) -> Option<&'t str> {
    let hash = wanted.map(content_hash);
    let current = found.map(content_hash) == hash;
    let recorded = |found: &str| {
        record
            .as_ref()
            .and_then(|record| record.hash.as_ref())
            .is_some_and(|hash| [content_hash(found), text::sha256(found)].contains(hash))
    };
    if found.is_some_and(|found| !current && !is_intact(found) && !recorded(found)) {
        plan.keep(path, "agent-ops did not write it as it is");
        plan.unmanaged.extend(wanted.map(|_| path.to_owned()));
        return found;
    }
    *record = Some(FileRecord { hash, ..FileRecord::default() });
    if current { found } else { wanted }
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
