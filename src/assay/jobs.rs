//! Packs pairs into jobs, each with a folder that holds its prompt.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::criteria::{Catalog, Criterion};
use super::{Base, Document, JOBS_FOLDER, OUTPUT_FILE, prompt, stays_inside, stem, timestamp};
use crate::error::{Error, Result, bail};
use crate::fs::{self, Mode};
use crate::store::assay::{Grouping, Job, Kind, Pair, Provenance, Status};
use crate::store::{self, Store};
use crate::text::json;

pub(crate) const DEFAULT_BATCH_SIZE: usize = 5;
pub(super) const PROMPT_FILE: &str = "prompt.md";

/// A target in the selector's JSON.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Wanted {
    pub note_path: String,
    pub criterion_path: String,
    pub criterion_id: String,
    #[serde(skip_serializing)]
    pub result_kind: Option<Kind>,
    #[serde(skip_serializing)]
    pub model_partition: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Skipped {
    #[serde(flatten)]
    pub pair: Wanted,
    pub reason: &'static str,
}

/// A job that has no id yet.
pub(crate) struct Draft {
    pub(super) partition: String,
    pub(super) pairs: Vec<(Rc<Document>, Rc<Criterion>)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Packing {
    pub grouping: Grouping,
    /// Of notes, under criterion grouping.
    pub batch_size: usize,
}

pub(super) fn folder(job: i64) -> String {
    format!("{JOBS_FOLDER}/review-job-{job}")
}

pub(super) fn path_in_job(job: i64, name: &str) -> String {
    format!("{}/{name}", folder(job))
}

pub(super) fn result_path(job: i64, grouping: Grouping, ordinal: i64, note: &str, criterion: &str) -> String {
    // With room for the rest of the name.
    let stem = stem(if grouping == Grouping::Note { criterion } else { note });
    path_in_job(job, &format!("pair-{ordinal}-{}.md", &stem[..stem.floor_char_boundary(230)]))
}

pub(super) fn result_of(job: &Job, pair: &Pair) -> String {
    result_path(job.id, job.grouping, pair.ordinal, &pair.note_path, &pair.criterion_path)
}

/// Checks each target against the files as they are now, and groups them in the order in which they first appear.
pub(crate) fn draft(
    base: &Base,
    targets: Vec<Wanted>,
    partition: &str,
    packing: Packing,
) -> Result<(Vec<Draft>, Vec<Skipped>)> {
    let (mut catalog, mut notes) = (Catalog::new(base), HashMap::<String, Rc<Document>>::new());
    let (mut groups, mut places, mut seen, mut skipped) =
        (Vec::<Draft>::new(), HashMap::new(), HashSet::new(), Vec::new());
    for target in targets {
        if !stays_inside(&target.note_path) {
            bail!(
                AssayInvalid,
                "The note `{}` is not a path inside the repository. Select again with `assay select`.",
                target.note_path
            );
        }
        if !notes.contains_key(&target.note_path) {
            notes.insert(target.note_path.clone(), base.require("note", &target.note_path)?.into());
        }
        let (note, criterion) = (Rc::clone(&notes[&target.note_path]), catalog.at(&target.criterion_path)?);
        if criterion.id != target.criterion_id || criterion.kind() != target.result_kind.unwrap_or(Kind::Verdict) {
            let (path, kind) = (&target.criterion_path, criterion.kind().as_str());
            bail!(
                AssayInvalid,
                "{path} has the id `{}` and the result kind `{kind}`, which its target contradicts. Select again with `assay select`.",
                criterion.id
            );
        }
        let own = target
            .model_partition
            .as_ref()
            .map(|name| base.partitions.of(name, None))
            .or_else(|| criterion.partition.clone());
        let partition = own.unwrap_or_else(|| partition.to_owned());
        if !seen.insert((note.path.clone(), criterion.document.path.clone(), partition.clone())) {
            skipped.push(Skipped { pair: target, reason: "duplicate" });
        } else if !catalog.is_applicable(&criterion, &note) {
            skipped.push(Skipped { pair: target, reason: "not applicable" });
        } else {
            let shared = match packing.grouping {
                Grouping::Note => (note.path.clone(), criterion.id.split('/').next().unwrap_or_default().to_owned()),
                Grouping::Criterion => (String::new(), criterion.document.path.clone()),
            };
            let place = *places.entry((shared, partition.clone(), criterion.kind())).or_insert(groups.len());
            groups.extend((place == groups.len()).then(|| Draft { partition, pairs: Vec::new() }));
            groups[place].pairs.push((note, criterion));
        }
    }
    let size = if packing.grouping == Grouping::Note { usize::MAX } else { packing.batch_size };
    let chunks = groups.iter().flat_map(|group| {
        group.pairs.chunks(size).map(|pairs| Draft { partition: group.partition.clone(), pairs: pairs.to_vec() })
    });
    Ok((chunks.collect(), skipped))
}

/// Why a pair cannot go into a prompt.
pub(super) fn rendering_fault(note: &Document, criterion: &Criterion) -> Option<String> {
    note.rendering_fault(&note.text).or_else(|| criterion.document.rendering_fault(criterion.document.body()))
}

/// Makes all the jobs or none.
pub(crate) fn create(
    base: &Base,
    store: &Store,
    drafts: &[Draft],
    grouping: Grouping,
    automatic: bool,
) -> Result<Vec<Job>> {
    if let Some(fault) =
        drafts.iter().flat_map(|draft| &draft.pairs).find_map(|(note, criterion)| rendering_fault(note, criterion))
    {
        bail!(AssayInvalid, "{fault}. No job was made. Mend that file, or leave it out.");
    }
    if drafts.is_empty() {
        return Ok(Vec::new());
    }
    fs::create_ignored_dir(&base.main.join(JOBS_FOLDER), Mode::Shared)?;
    let (mut made, mut saved) = (Vec::new(), HashSet::new());
    let jobs = store.transaction(|| {
        // A folder that we did not make may hold the only copy of a review.
        let names = base.main.join(JOBS_FOLDER).read_dir().into_iter().flatten().flatten();
        let on_disk =
            names.filter_map(|item| item.file_name().to_str()?.strip_prefix("review-job-")?.parse::<u32>().ok());
        let first = on_disk.max().map_or(0, i64::from).max(store.last_job_id()?) + 1;
        let create_one = |(draft, id): (&Draft, i64)| {
            for document in draft.pairs.iter().flat_map(|(note, criterion)| [&**note, &criterion.document]) {
                if saved.insert(document.path.clone()) {
                    store.save_assay_text(&document.path, &document.hash, &document.text)?;
                }
            }
            let mut job = Job { automatic, ..queued(store, draft, id, grouping)? };
            store.insert_job(&mut job)?;
            let dir = base.main.join(folder(id));
            std::fs::create_dir(&dir).map_err(Error::io("create", &dir))?;
            made.push(dir.clone());
            // Nobody knows of the folder before the commit, so these need not be atomic.
            fs::append(&dir.join(PROMPT_FILE), &prompt::render(base, draft, id)?)?;
            fs::append(&dir.join("MANIFEST.json"), &manifest(base, &job)).map(|()| job)
        };
        drafts.iter().zip(first..).map(create_one).collect()
    });
    for dir in made.iter().filter(|_| Result::is_err(&jobs)) {
        let _ = std::fs::remove_dir_all(dir);
    }
    jobs
}

fn queued(store: &Store, draft: &Draft, id: i64, grouping: Grouping) -> Result<Job> {
    let pair = |((note, criterion), ordinal): (&(Rc<Document>, Rc<Criterion>), i64)| {
        let pair = Pair {
            id: 0,
            ordinal,
            note_path: note.path.clone(),
            note_hash: note.hash.clone(),
            criterion_path: criterion.document.path.clone(),
            criterion_hash: criterion.document.hash.clone(),
            criterion_id: criterion.id.clone(),
            kind: criterion.kind(),
            expected: 0,
            outcome: None,
        };
        Ok(Pair { expected: store.assay_revision(&pair.key(&draft.partition))?, ..pair })
    };
    Ok(Job {
        id,
        partition: draft.partition.clone(),
        grouping,
        status: Status::Queued,
        automatic: false,
        provenance: Provenance::default(),
        failure_reason: None,
        created_at: store::now(),
        completed_at: None,
        pairs: draft.pairs.iter().zip(1..).map(pair).collect::<Result<_>>()?,
    })
}

/// For inspection. It is never read back.
pub(super) fn manifest(base: &Base, job: &Job) -> String {
    let pair = |pair: &Pair| {
        let mut fields = json!({
            "review_pair_id": pair.id,
            "note_path": pair.note_path,
            "criterion_path": pair.criterion_path,
            "result_kind": pair.kind,
            "result_path": base.shown(&result_of(job, pair)),
            "status": if job.status == Status::Queued { "pending" } else { job.status.as_str() },
        });
        if let Some(reason) = &job.failure_reason {
            fields["failure_reason"] = reason.as_str().into();
        }
        fields
    };
    let mut manifest = json!({
        "artifact_schema": "review-job-prompt-v3",
        "review_job_id": job.id,
        "status": job.status,
        "grouping": job.grouping,
        "prompt_path": base.shown(&path_in_job(job.id, PROMPT_FILE)),
        "job_output_path": base.shown(&path_in_job(job.id, OUTPUT_FILE)),
        "pairs": job.pairs.iter().map(pair).collect::<Vec<_>>(),
    });
    manifest.sort_all_objects();
    json::pretty(&manifest)
}

/// As `create-jobs` prints it, or with its times and its failure as `jobs` does.
pub(crate) fn describe(base: &Base, job: &Job, with_history: bool) -> Value {
    let completed_at = job.completed_at.map(timestamp);
    let pair = |pair: &Pair| {
        let mut fields = json!({
            "review_pair_id": pair.id,
            "pair_ordinal": pair.ordinal,
            "note_path": pair.note_path,
            "criterion_path": pair.criterion_path,
            "criterion_id": pair.criterion_id,
            "result_kind": pair.kind,
            "outcome": pair.outcome,
            "result_path": base.shown(&result_of(job, pair)),
        });
        if with_history {
            fields["completed_at"] = json!(completed_at.as_ref().filter(|_| job.status == Status::Completed));
        }
        fields
    };
    let mut fields = json!({
        "review_job_id": job.id,
        "status": job.status,
        "model_partition": job.partition,
        "grouping": job.grouping,
        "runner": job.provenance.runner,
        "runner_model": job.provenance.model,
        "runner_effort": job.provenance.effort,
        "pair_count": job.pairs.len(),
        "prompt_path": base.shown(&path_in_job(job.id, PROMPT_FILE)),
        "job_output_path": base.shown(&path_in_job(job.id, OUTPUT_FILE)),
        "pairs": job.pairs.iter().map(pair).collect::<Vec<_>>(),
    });
    if with_history {
        fields["created_at"] = timestamp(job.created_at).into();
        fields["completed_at"] = json!(completed_at);
        fields["failure_reason"] = json!(job.failure_reason);
    }
    fields
}
