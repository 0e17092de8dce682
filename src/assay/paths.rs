//! Paths as assays store and print them: relative, and as text. A job's are relative to the main checkout.

use std::path::Path;

use crate::model::{AssayJob, AssayPair, Grouping};
use crate::project::JOBS_FOLDER;

pub(super) const PROMPT_FILE: &str = "prompt.md";
pub(super) const MANIFEST_FILE: &str = "MANIFEST.json";
/// A job's folder is this and its id.
pub(super) const JOB_FOLDER_PREFIX: &str = "review-job-";
/// Leaves room for the rest of a result file's name.
const MAX_STEM_BYTES: usize = 230;

pub(super) fn job_folder(job: i64) -> String {
    format!("{JOBS_FOLDER}/{JOB_FOLDER_PREFIX}{job}")
}

pub(super) fn in_job(job: i64, name: &str) -> String {
    format!("{}/{name}", job_folder(job))
}

pub(super) fn result_of(job: &AssayJob, pair: &AssayPair) -> String {
    result(job.id, job.grouping, pair.ordinal, &pair.note_path, &pair.criterion_path)
}

/// A result file is named after whichever of the two differs within its job.
pub(super) fn result(job: i64, grouping: Grouping, ordinal: i64, note: &str, criterion: &str) -> String {
    let stem = match grouping {
        Grouping::Note => stem(criterion),
        Grouping::Criterion => stem(note),
    };
    in_job(job, &format!("pair-{ordinal}-{}.md", &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)]))
}

pub(super) fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or(path)
}

pub(super) fn is_markdown(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension == "md")
}

/// Whether a path stays below the folder that it is joined to.
pub(super) fn stays_inside(path: &str) -> bool {
    !path.is_empty() && !path.starts_with('/') && path.split('/').all(|part| part != "..")
}
