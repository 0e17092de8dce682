//! Works out the change to one managed file.

use std::path::Path;

use super::block::Comments;
use super::formatting::{content_hash, has_hash, substance_hash};
use super::plan::Plan;
use super::records::{FileRecord, Records};
use super::render::{Content, Managed};
use super::{block, settings};
use crate::error::{Code, Error, Result};
use crate::{config, fs};

const MAX_FILE_BYTES: u64 = 16 * fs::MIB;
/// Starts a file that several installations share. None of them has its hash, so it ends with its own.
const MANAGED_MARK: &str = "# agent-ops managed:";
const SEAL: &str = "# If you edit this file, agent-ops leaves it alone. sha256: ";

pub(super) struct Reconciler<'a> {
    pub plan: &'a mut Plan,
    pub records: &'a mut Records,
    pub in_project: bool,
    /// Present when uninstalling, which no edited block may stop: the instruction files as we wrote them.
    pub leaving: Option<Vec<Managed>>,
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
    /// For personal settings in which another installation may have entries: only the strings that this one added are its own.
    pub(super) fn strings_only(&mut self, file: &Managed) -> Result<()> {
        let Managed { name, path, content: Content::Entries(entries), .. } = file else { return Ok(()) };
        let record = self.records.personal.files.remove(name);
        if entries.is_empty() && record.is_none() {
            return Ok(());
        }
        let before = fs::read_text(path, MAX_FILE_BYTES)?;
        let mut record = record.or(Some(FileRecord { existed: before.is_some(), ..FileRecord::default() }));
        let after = settings::reconcile_strings(before.as_deref(), entries, &mut record)
            .map_err(|fault| refusal(Code::SettingsInvalid, path, &fault, "Correct the file"))?;
        self.records.personal.files.extend(record.filter(|_| !entries.is_empty()).map(|record| (name.clone(), record)));
        self.plan.change_described(path, before, after, Some(describe(entries)))
    }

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
        let after = match content {
            Content::Entries(entries) => settings::reconcile(before.as_deref(), entries, &mut record)
                .map_err(|fault| refusal(Code::SettingsInvalid, path, &fault, "Correct the file"))?,
            Content::Block(comments, block) => {
                match (block::reconcile(before.as_deref(), *comments, block.as_ref(), &mut record), &self.leaving) {
                    (Ok(after), _) => after,
                    (Err(fault), Some(written)) => {
                        let left = without_our_lines(file, before.as_deref(), *comments, written);
                        let rest = if left.is_some() { "the lines that are not ours stay" } else { "mend it by hand" };
                        self.plan.keep(path, &format!("{fault}, so {rest}"));
                        left.or(before.clone())
                    }
                    (Err(fault), None) => {
                        let remedy = "Move your own text out, delete the block with its markers,";
                        return Err(refusal(Code::BlockInvalid, path, &fault, remedy));
                    }
                }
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
            let fault = "with our part, would pass the limit of 16 MiB";
            return Err(refusal(Code::LimitExceeded, path, fault, "Shorten it"));
        }
        // Personal settings may hold secrets, so they are described and not printed.
        let summary = match content {
            Content::Entries(entries) if *personal => Some(describe(entries)),
            _ => path.ends_with(config::SCHEMA_FILE).then(|| "what editors need to complete the config".into()),
        };
        self.plan.change_described(path, before, after, summary)
    }
}

fn refusal(code: Code, path: &Path, fault: &str, remedy: &str) -> Error {
    code.error(format!("{}, {fault}. {remedy} and try again; nothing was written.", path.display()))
}

/// `None` where the block is still wanted, or cannot be found.
fn without_our_lines(file: &Managed, text: Option<&str>, comments: Comments, written: &[Managed]) -> Option<String> {
    let ours: Vec<_> = match written.iter().find(|other| other.path == file.path).map(|other| &other.content) {
        Some(Content::Block(_, Some(block))) => block.body.lines().collect(),
        _ => Vec::new(),
    };
    block::leave_to_user(text.filter(|_| !file.content.is_wanted())?, comments, &ours)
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
    let hash = wanted.map(substance_hash);
    let written = record.as_ref().and_then(|record| record.hash.clone()).unwrap_or_default();
    let current = found.map(substance_hash) == hash;
    // One that is exactly as an earlier release wrote it is brought into today's layout.
    let has_old_layout = found.is_some_and(|found| written == content_hash(found))
        && found.map(content_hash) != wanted.map(content_hash);
    if found.is_some_and(|found| !current && !is_intact(found) && !has_hash(found, &written)) {
        plan.keep(path, "agent-ops did not write it as it is");
        plan.unmanaged.extend(wanted.map(|_| path.to_owned()));
        return found;
    }
    *record = Some(FileRecord { hash, ..FileRecord::default() });
    if current && !has_old_layout { found } else { wanted }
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
