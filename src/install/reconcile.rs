//! Works out the change to one managed file, and keeps its record.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use super::block::{self, BlockFault, Comments};
use super::machine_paths::MovedPaths;
use super::managed::{Audience, Content, MAX_FILE_BYTES, ManagedFile};
use super::plan::InstallPlan;
use super::records::{FileRecord, Records};
use super::settings::{self, Ownership, SettingsEntry};
use super::site::Site;
use super::whole_file::{self, NotOurs};
use crate::error::{Code, Error, Result};
use crate::{config, fs};

/// What to do about a block that the user has edited.
pub(super) enum EditedBlocks {
    Refuse,
    /// No such block may stop an uninstall. `as_written` are the instruction files as we wrote them.
    LeaveToUser {
        as_written: Vec<ManagedFile>,
    },
}

pub(super) struct Reconciler<'a> {
    pub plan: &'a mut InstallPlan,
    pub records: &'a mut Records,
    pub site: &'a Site,
    pub edited_blocks: EditedBlocks,
}

impl Reconciler<'_> {
    pub(super) fn file(&mut self, file: &ManagedFile) -> Result<()> {
        let mut record = self.records_for(file.audience).remove(&file.name);
        // A file that never held anything of ours may be as broken as it likes.
        if !file.content.is_wanted() && record.is_none() && !may_hold_our_part(file) {
            return Ok(());
        }
        let before = fs::read_text(&file.path, MAX_FILE_BYTES)?;
        let after = self.new_text(file, before.as_deref(), &mut record)?;
        if let Some(record) = record.filter(|_| file.content.is_wanted()) {
            self.records_for(file.audience).insert(file.name.clone(), record);
        }
        if after.as_ref().is_some_and(|text| text.len() as u64 > MAX_FILE_BYTES) {
            let fault = "with our part, would pass the limit of 16 MiB";
            return Err(refusal(Code::LimitExceeded, &file.path, fault, "Shorten it"));
        }
        self.plan.change_described(&file.path, before, after, summary(file))
    }

    /// Other installations have entries in the same file, so only the strings that this one added are its own.
    pub(super) fn machine_paths(&mut self, MovedPaths { name, settings_file, entries }: &MovedPaths) -> Result<()> {
        let mut record = self.records.personal.files.remove(name);
        if entries.is_empty() && record.is_none() {
            return Ok(());
        }
        let before = fs::read_text(settings_file, MAX_FILE_BYTES)?;
        record.get_or_insert_with(|| FileRecord { existed: before.is_some(), ..FileRecord::default() });
        let after = settings::reconcile(before.as_deref(), entries, None, Ownership::StringsOnly, &mut record)
            .map_err(|fault| invalid_settings(settings_file, &fault))?;
        if let Some(record) = record.filter(|_| !entries.is_empty()) {
            self.records.personal.files.insert(name.clone(), record);
        }
        self.plan.change_described(settings_file, before, after, Some(describe(entries)))
    }

    fn records_for(&mut self, audience: Audience) -> &mut BTreeMap<String, FileRecord> {
        match audience {
            Audience::Team => &mut self.records.manifest.files,
            Audience::Person => &mut self.records.personal.files,
        }
    }

    /// What the file should hold; `None` for no file.
    fn new_text(
        &mut self,
        file: &ManagedFile,
        before: Option<&str>,
        record: &mut Option<FileRecord>,
    ) -> Result<Option<String>> {
        match &file.content {
            Content::Entries(entries, version) => {
                let after = settings::reconcile(before, entries, *version, Ownership::HooksAndStrings, record)
                    .map_err(|fault| invalid_settings(&file.path, &fault))?;
                if let Some(after) = &after {
                    self.note_users_settings(file, before, after);
                }
                Ok(after)
            }
            Content::Block(comments, wanted) => block::reconcile(before, *comments, wanted.as_ref(), record)
                .or_else(|fault| self.despite_block_fault(file, before, *comments, &fault)),
            Content::Whole(wanted) => {
                let after = whole_file::reconcile(before, wanted.as_deref(), record).unwrap_or_else(|NotOurs| {
                    self.leave_unmanaged(file);
                    before
                });
                Ok(after.map(str::to_owned))
            }
            Content::Seed { text, wanted: true } => Ok(Some(before.unwrap_or(text).to_owned())),
            Content::Seed { text, wanted: false } => {
                let users_goal = before.filter(|found| found != text);
                if users_goal.is_some() {
                    self.plan.keep(&file.path, "it holds your goal");
                }
                Ok(users_goal.map(str::to_owned))
            }
        }
    }

    fn note_users_settings(&mut self, file: &ManagedFile, before: Option<&str>, after: &str) {
        if settings::calls_us_otherwise(after) {
            let path = file.path.display();
            self.plan.notes.push(format!("Kept a hook in {path} that calls agent-ops in a way of your own."));
        }
        let loses_our_entries = !file.content.is_wanted() && before != Some(after);
        let is_in_checkout = self.site.checkout().is_some_and(|checkout| file.path.starts_with(checkout));
        if file.audience == Audience::Person && loses_our_entries && is_in_checkout {
            self.plan.keep(&file.path, "it holds your settings, and our entry no longer keeps it out of git");
        }
    }

    fn leave_unmanaged(&mut self, file: &ManagedFile) {
        self.plan.keep(&file.path, "agent-ops did not write it as it is");
        if file.content.is_wanted() {
            self.plan.unmanaged.push(file.path.clone());
        }
    }

    fn despite_block_fault(
        &mut self,
        file: &ManagedFile,
        before: Option<&str>,
        comments: Comments,
        fault: &BlockFault,
    ) -> Result<Option<String>> {
        let EditedBlocks::LeaveToUser { as_written } = &self.edited_blocks else {
            let remedy = "Move your own text out, delete the block with its markers,";
            return Err(refusal(Code::BlockInvalid, &file.path, fault, remedy));
        };
        let our_body = block_body(as_written, &file.path).unwrap_or_default();
        let to_leave = before.filter(|_| !file.content.is_wanted());
        let left = to_leave.and_then(|text| block::leave_to_user(text, comments, our_body));
        let consequence = if left.is_some() { "the lines that are not ours stay" } else { "mend it by hand" };
        self.plan.keep(&file.path, &format!("{fault}, so {consequence}"));
        Ok(left.or_else(|| before.map(str::to_owned)))
    }
}

fn may_hold_our_part(file: &ManagedFile) -> bool {
    let Ok(Some(bytes)) = fs::read(&file.path, MAX_FILE_BYTES) else { return false };
    matches!(file.content, Content::Seed { .. }) || memchr::memmem::find(&bytes, b"agent-ops").is_some()
}

fn block_body<'a>(files: &'a [ManagedFile], path: &Path) -> Option<&'a str> {
    match &files.iter().find(|file| file.path == path)?.content {
        Content::Block(_, Some(block)) => Some(&block.body),
        _ => None,
    }
}

fn invalid_settings(path: &Path, fault: &str) -> Error {
    refusal(Code::SettingsInvalid, path, fault, "Correct the file")
}

fn refusal(code: Code, path: &Path, fault: impl Display, remedy: &str) -> Error {
    code.error(format!("{}, {fault}. {remedy} and try again; nothing was written.", path.display()))
}

/// What stands in place of the diff: personal settings may hold secrets, and the schema is long.
fn summary(file: &ManagedFile) -> Option<String> {
    match &file.content {
        Content::Entries(entries, _) if file.audience == Audience::Person => Some(describe(entries)),
        _ if file.path.ends_with(config::SCHEMA_FILE) => Some("what editors need to complete the config".into()),
        _ => None,
    }
}

fn describe(entries: &[SettingsEntry]) -> String {
    if entries.is_empty() {
        return "our entries are taken out".into();
    }
    let mut description = "your personal settings, where our entries become".to_owned();
    for list in entries.chunk_by(|one, next| one.at == next.at) {
        let values: Vec<_> = list.iter().map(|entry| entry.value.as_str().unwrap_or("our hook")).collect();
        description += &format!("\n  {}: {}", list[0].at.join("."), values.join(", "));
    }
    description
}
