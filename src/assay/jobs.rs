//! Queues jobs, each with a folder that holds its prompt, and removes the folders of those that are gone.

use std::collections::HashSet;

use super::draft::{DraftPair, JobDraft};
use super::paths::{self, JOB_FOLDER_PREFIX, MANIFEST_FILE, PROMPT_FILE};
use super::{KnowledgeBase, job_json, prompt};
use crate::error::{Error, Result, bail};
use crate::fs::{self, Mode};
use crate::model::{AssayJob, AssayPair, JobProvenance, JobStatus, PairKey};
use crate::project::JOBS_FOLDER;
use crate::store::{self, Store};

/// Who will hand a job to its worker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JobOwner {
    /// Whoever called `assay create-jobs`.
    Caller,
    /// `assay run`, which also takes up the jobs that an earlier run left.
    AssayRun,
}

/// Makes all the jobs or none.
pub(crate) fn create(kb: &KnowledgeBase, store: &Store, drafts: &[JobDraft], owner: JobOwner) -> Result<Vec<AssayJob>> {
    let mut pairs = drafts.iter().flat_map(|draft| &draft.pairs);
    if let Some(fault) = pairs.find_map(|pair| pair.criterion.rendering_fault(&pair.note)) {
        bail!(AssayInvalid, "{fault}. No job was made. Mend that file, or leave it out.");
    }
    if drafts.is_empty() {
        return Ok(Vec::new());
    }
    fs::create_ignored_dir(&kb.main.join(JOBS_FOLDER), Mode::Shared)?;
    let mut with_folder = Vec::new();
    let created = store.transaction(|| {
        save_texts(store, drafts)?;
        let mut jobs = Vec::new();
        for (draft, id) in drafts.iter().zip(next_id(kb, store)?..) {
            let job = queue(store, draft, id, owner)?;
            let folder = kb.main.join(paths::job_folder(id));
            std::fs::create_dir(&folder).map_err(Error::io("create", &folder))?;
            with_folder.push(id);
            // Nobody knows of the folder before the commit, so these need not be atomic.
            fs::append(&folder.join(PROMPT_FILE), &prompt::render(kb, draft, id)?)?;
            fs::append(&folder.join(MANIFEST_FILE), &job_json::manifest(kb, &job))?;
            jobs.push(job);
        }
        Ok(jobs)
    });
    if created.is_err() {
        remove_folders(kb, &with_folder);
    }
    created
}

/// Past every folder too: one that we did not make may hold the only copy of a review.
fn next_id(kb: &KnowledgeBase, store: &Store) -> Result<i64> {
    let entries = kb.main.join(JOBS_FOLDER).read_dir().into_iter().flatten().flatten();
    let ids =
        entries.filter_map(|entry| entry.file_name().to_str()?.strip_prefix(JOB_FOLDER_PREFIX)?.parse::<u32>().ok());
    let last_on_disk = ids.max().map_or(0, i64::from);
    Ok(last_on_disk.max(store.last_assay_job_id()?) + 1)
}

fn save_texts(store: &Store, drafts: &[JobDraft]) -> Result<()> {
    let mut saved = HashSet::new();
    for pair in drafts.iter().flat_map(|draft| &draft.pairs) {
        for document in [&*pair.note, &pair.criterion.document] {
            if saved.insert(document.version()) {
                store.save_assay_text(document.version(), &document.text)?;
            }
        }
    }
    Ok(())
}

fn queue(store: &Store, draft: &JobDraft, id: i64, owner: JobOwner) -> Result<AssayJob> {
    let mut pairs = Vec::new();
    for (DraftPair { note, criterion }, ordinal) in draft.pairs.iter().zip(1..) {
        pairs.push(AssayPair {
            id: 0,
            ordinal,
            note_path: note.path.clone(),
            note_hash: note.hash.clone(),
            criterion_path: criterion.path().to_owned(),
            criterion_hash: criterion.document.hash.clone(),
            criterion_id: criterion.id.clone(),
            kind: criterion.kind(),
            expected_revision: store.assay_revision(&PairKey::new(&note.path, criterion.path(), &draft.partition))?,
            outcome: None,
        });
    }
    let mut job = AssayJob {
        id,
        partition: draft.partition.clone(),
        grouping: draft.grouping,
        status: JobStatus::Queued,
        automatic: owner == JobOwner::AssayRun,
        provenance: JobProvenance::default(),
        failure_reason: None,
        created_at: store::now(),
        completed_at: None,
        pairs,
    };
    store.insert_assay_job(&mut job)?;
    Ok(job)
}

/// Returns a warning for each that stays.
pub(super) fn remove_folders(kb: &KnowledgeBase, jobs: &[i64]) -> Vec<String> {
    let mut warnings = Vec::new();
    for &job in jobs {
        let folder = paths::job_folder(job);
        if let Err(fault) = std::fs::remove_dir_all(kb.main.join(&folder))
            && !fs::is_absent(&fault)
        {
            warnings.push(format!("could not remove {folder}: {fault}"));
        }
    }
    warnings
}
