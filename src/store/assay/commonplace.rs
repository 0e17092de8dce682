//! Reads the baselines in a store of Commonplace 0.1.5.

use std::path::Path;

use rusqlite::{Connection, Row};

use super::{Baseline, Grouping, Key};
use crate::error::{Code, Result};
use crate::fs;

const VERSION: i64 = 3;

const BASELINES: &str = "
    SELECT p.note_path, p.criterion_path, j.model_partition, p.outcome, n.content_sha256, c.content_sha256, b.accepted_at,
        j.review_job_id, j.grouping, p.pair_ordinal
    FROM freshness_baselines AS b
    JOIN review_freshness_evidence AS e USING (target_id)
    JOIN review_pairs AS p ON p.review_pair_id = e.evidence_review_pair_id
    JOIN review_jobs AS j USING (review_job_id)
    JOIN freshness_inputs AS ni ON ni.target_id = b.target_id AND ni.input_role = 'note'
    JOIN artifact_snapshots AS n ON n.snapshot_id = ni.accepted_snapshot_id
    JOIN freshness_inputs AS ci ON ci.target_id = b.target_id AND ci.input_role = 'criterion'
    JOIN artifact_snapshots AS c ON c.snapshot_id = ci.accepted_snapshot_id";

/// A baseline, with the job, the grouping and the ordinal that say where its result file is.
pub(crate) type Imported = (Baseline, (i64, Grouping, i64));

/// Each snapshot's path and text.
type Texts = Vec<(String, String)>;

pub(crate) fn read_commonplace(file: &Path) -> Result<(Vec<Imported>, Texts)> {
    // Even reading may write beside a database, so a copy is read.
    let folder = fs::scratch_dir("import")?;
    for suffix in ["", "-wal", "-journal"] {
        let mut source = fs::path::real(file).into_os_string();
        source.push(suffix);
        if Path::new(&source).exists() {
            fs::copy_tree(source.as_ref(), &folder.path().join(format!("store{suffix}")))?;
        }
    }
    let read = || -> rusqlite::Result<_> {
        let store = Connection::open(folder.path().join("store"))?;
        if store.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0))? != VERSION {
            return Ok(None);
        }
        let baselines = store.prepare(BASELINES)?.query_map([], baseline)?.collect::<rusqlite::Result<_>>()?;
        let mut texts = store.prepare("SELECT artifact_path, content_text FROM artifact_snapshots")?;
        Ok(Some((
            baselines,
            texts.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<rusqlite::Result<_>>()?,
        )))
    };
    read().map_err(|cause| cause.to_string()).and_then(|found| found.ok_or("it has another version".into())).map_err(
        |cause| {
            Code::AssayInvalid.error(format!(
                "{} is no store of Commonplace 0.1.5: {cause}. Name one, or a file from `assay export`.",
                file.display()
            ))
        },
    )
}

fn baseline(row: &Row<'_>) -> rusqlite::Result<Imported> {
    let baseline = Baseline {
        key: Key { note_path: row.get(0)?, criterion_path: row.get(1)?, model_partition: row.get(2)? },
        outcome: row.get(3)?,
        note_hash: row.get(4)?,
        criterion_hash: row.get(5)?,
        accepted_at: row.get::<_, String>(6)?.parse().map_or(0, jiff::Timestamp::as_second),
        revision: 0,
        pair_id: None,
        result_path: None,
    };
    Ok((baseline, (row.get(7)?, row.get(8)?, row.get(9)?)))
}
