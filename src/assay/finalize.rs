//! Records a job's results, all or nothing. The status check and every write share one lock on the store.

use serde_json::{Value, json};

use super::jobs::{self, folder, path_in_job, result_of};
use super::output::{self, Block};
use super::{Base, OUTPUT_FILE, timestamp};
use crate::error::Result;
use crate::fs::{self, Mode};
use crate::store::assay::{Baseline, Job, Outcome, Pair, Provenance, Status};
use crate::store::{self, Store};
use crate::text::secrets;

pub(crate) enum Finalized {
    /// Nothing changed, for this reason.
    Refused(String),
    /// Completed or failed, with what could not be tidied up.
    Ended(Box<Job>, Vec<String>),
}

impl Finalized {
    /// Why the job did not complete.
    pub(crate) fn fault(&self) -> Option<&str> {
        match self {
            Self::Refused(reason) => Some(reason),
            Self::Ended(job, _) => job.failure_reason.as_deref(),
        }
    }

    pub(crate) fn reply(&self, id: i64) -> Value {
        let Self::Ended(job, warnings) = self else {
            return json!({"completed": false, "state_changed": false, "review_job_id": id, "reason": self.fault()});
        };
        let completed = job.status == Status::Completed;
        let mut reply = json!({
            "completed": completed,
            "state_changed": true,
            "review_job_id": id,
            "completed_pair_count": if completed { job.pairs.len() } else { 0 },
            "failure_reason": job.failure_reason,
            "job": {"review_job_id": id, "status": job.status},
        });
        if !warnings.is_empty() {
            reply["warnings"] = json!(warnings);
        }
        reply
    }
}

pub(crate) fn finalize(base: &Base, store: &Store, id: i64, provenance: Provenance) -> Result<Finalized> {
    let refused = |reason: String| Ok(Err(reason));
    let ended = store.transaction(|| {
        let Some(job) = store.job(id)? else { return refused(format!("review job not found: {id}")) };
        if job.status != Status::Queued {
            return refused(format!("review job is not finalizable: {}", job.status.as_str()));
        }
        let supplied = provenance.model.as_ref().map(|model| base.partitions.of(model, provenance.effort.as_deref()));
        if let Some(supplied) = supplied.filter(|supplied| *supplied != job.partition) {
            return refused(format!(
                "review job model_partition '{}' does not match supplied partition '{supplied}'",
                job.partition
            ));
        }
        let file = path_in_job(id, OUTPUT_FILE);
        let Some(bytes) = fs::read(&base.main.join(&file), 256 * fs::MIB)? else {
            return refused(format!("job output file not found: {}", base.shown(&file)));
        };
        let mut job = Job { provenance, completed_at: Some(store::now()), ..job };
        let keys: Vec<_> = job
            .pairs
            .iter()
            .map(|pair| (format!("{} :: {}", pair.note_path, pair.criterion_path), pair.kind))
            .collect();
        let emptied = match (output::parse(&bytes, &keys), moved_baseline(store, &job)?) {
            (Ok(blocks), None) => complete(base, store, &mut job, blocks)?,
            (Err(reason), _) | (_, Some(reason)) => {
                (job.status, job.failure_reason) = (Status::Failed, Some(secrets::excerpt(&reason, 64 * 1024)));
                Vec::new()
            }
        };
        store.update_job(&job).map(|()| Ok((job, emptied)))
    })?;
    Ok(ended.map_or_else(Finalized::Refused, |(job, emptied)| {
        let warnings = refresh_manifest(base, &job)
            .err()
            .map(|error| error.message)
            .into_iter()
            .chain(remove_folders(base, &emptied));
        let warnings = warnings.collect();
        Finalized::Ended(job.into(), warnings)
    }))
}

/// Fails a queued job that has no use any more.
pub(super) fn abandon(base: &Base, store: &Store, id: i64, reason: &str) -> Result<()> {
    store.transaction(|| {
        let Some(job) = store.job(id)?.filter(|job| job.status == Status::Queued) else { return Ok(()) };
        let job = Job {
            status: Status::Failed,
            failure_reason: Some(reason.to_owned()),
            completed_at: Some(store::now()),
            ..job
        };
        let _ = refresh_manifest(base, &job);
        store.update_job(&job)
    })
}

fn refresh_manifest(base: &Base, job: &Job) -> Result<()> {
    fs::write(&base.main.join(path_in_job(job.id, "MANIFEST.json")), jobs::manifest(base, job).as_bytes(), Mode::Shared)
}

/// Returns a warning for each that stays.
pub(super) fn remove_folders(base: &Base, jobs: &[i64]) -> Vec<String> {
    let remove = |&job: &i64| {
        let fault = std::fs::remove_dir_all(base.main.join(folder(job))).err().filter(|fault| !fs::is_absent(fault))?;
        Some(format!("could not remove {}: {fault}", folder(job)))
    };
    jobs.iter().filter_map(remove).collect()
}

/// Why the job is too late, if something has moved one of its baselines since it was made.
fn moved_baseline(store: &Store, job: &Job) -> Result<Option<String>> {
    for pair in &job.pairs {
        let change = match (pair.expected, store.assay_revision(&pair.key(&job.partition))?) {
            (expected, current) if expected == current => continue,
            (..=0, 1..) => "baseline already exists".into(),
            (..=0, _) => "baseline generation advanced since queue".into(),
            (_, ..=0) => "expected baseline but none registered".into(),
            (expected, current) => format!("expected {expected}, current {current}"),
        };
        return Ok(Some(format!("stale-baseline-revision: {change}")));
    }
    Ok(None)
}

/// Returns the jobs that this leaves empty. Killed before the commit, it leaves only result files, which a retry replaces.
fn complete(base: &Base, store: &Store, job: &mut Job, blocks: Vec<Block>) -> Result<Vec<i64>> {
    let mut emptied = Vec::new();
    job.status = Status::Completed;
    job.pairs.iter_mut().zip(&blocks).for_each(|(pair, block)| pair.outcome = block.outcome);
    for (pair, block) in job.pairs.iter().zip(blocks) {
        let result_path = result_of(job, pair);
        fs::write(
            &base.main.join(&result_path),
            (frontmatter(job, pair) + &secrets::redact(&block.text)).as_bytes(),
            Mode::Shared,
        )?;
        emptied.extend(store.put_baseline(&Baseline {
            key: pair.key(&job.partition),
            outcome: pair.outcome,
            note_hash: pair.note_hash.clone(),
            criterion_hash: pair.criterion_hash.clone(),
            revision: 0,
            pair_id: Some(pair.id),
            result_path: Some(result_path),
            accepted_at: job.completed_at.unwrap_or_default(),
        })?);
    }
    Ok(emptied)
}

fn frontmatter(job: &Job, pair: &Pair) -> String {
    let Provenance { runner, model, effort, .. } = &job.provenance;
    let fields = [
        ("note_path", Some(pair.note_path.as_str())),
        ("criterion_path", Some(&pair.criterion_path)),
        ("model_partition", Some(&job.partition)),
        ("runner", runner.as_deref()),
        ("runner_model", model.as_deref()),
        ("runner_effort", effort.as_deref()),
        ("result_kind", Some(pair.kind.as_str())),
        ("outcome", pair.outcome.map(Outcome::as_str)),
    ];
    let lines = fields
        .iter()
        .fold(String::new(), |all, (name, value)| format!("{all}{name}: {}\n", value.map_or("null".into(), scalar)));
    format!(
        "---\nreview_job_id: {}\nreview_pair_id: {}\n{lines}completed_at: '{}'\n---\n",
        job.id,
        pair.id,
        timestamp(job.completed_at.unwrap_or_default())
    )
}

/// Bare where no YAML reader could take it for anything but this string. A JSON string is YAML too.
fn scalar(text: &str) -> String {
    let is_keyword = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"].contains(&&*text.to_lowercase());
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain && !is_keyword { text.to_owned() } else { Value::from(text).to_string() }
}
