//! Reads the baselines in a store of Commonplace 0.1.5.

use std::path::Path;

use rusqlite::{Connection, Row};

use crate::error::{Code, Result};
use crate::fs;
use crate::model::{Grouping, PairBaseline, PairKey};

const VERSION: i64 = 3;
const COPY: &str = "store";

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
const TEXTS: &str = "SELECT artifact_path, content_text FROM artifact_snapshots";

pub(crate) struct CommonplaceStore {
    pub baselines: Vec<CommonplaceBaseline>,
    pub texts: Vec<CommonplaceText>,
}

/// A baseline, with what says where its result file is.
pub(crate) struct CommonplaceBaseline {
    pub baseline: PairBaseline,
    pub job_id: i64,
    pub grouping: Grouping,
    pub ordinal: i64,
}

pub(crate) struct CommonplaceText {
    pub path: String,
    pub text: String,
}

impl CommonplaceStore {
    pub(crate) fn read(file: &Path) -> Result<Self> {
        // Even reading may write beside a database, so a copy is read.
        let folder = copy_with_journals(file)?;
        let cause = match Self::query(&folder.path().join(COPY)) {
            Ok(Some(store)) => return Ok(store),
            Ok(None) => "it has another version".to_owned(),
            Err(cause) => cause.to_string(),
        };
        Err(Code::AssayInvalid.error(format!(
            "{} is no store of Commonplace 0.1.5: {cause}. Name one, or a file from `assay export`.",
            file.display()
        )))
    }

    /// `None` if it has another version.
    fn query(file: &Path) -> rusqlite::Result<Option<Self>> {
        let connection = Connection::open(file)?;
        let version: i64 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        if version != VERSION {
            return Ok(None);
        }
        let baselines =
            connection.prepare(BASELINES)?.query_map([], read_baseline)?.collect::<rusqlite::Result<_>>()?;
        let texts = connection.prepare(TEXTS)?.query_map([], read_text)?.collect::<rusqlite::Result<_>>()?;
        Ok(Some(Self { baselines, texts }))
    }
}

fn copy_with_journals(file: &Path) -> Result<tempfile::TempDir> {
    let folder = fs::scratch_dir("import")?;
    for suffix in ["", "-wal", "-journal"] {
        let mut source = fs::path::real(file).into_os_string();
        source.push(suffix);
        if Path::new(&source).exists() {
            fs::copy_tree(source.as_ref(), &folder.path().join(format!("{COPY}{suffix}")))?;
        }
    }
    Ok(folder)
}

fn read_baseline(row: &Row<'_>) -> rusqlite::Result<CommonplaceBaseline> {
    let baseline = PairBaseline {
        key: PairKey { note_path: row.get(0)?, criterion_path: row.get(1)?, model_partition: row.get(2)? },
        outcome: row.get(3)?,
        note_hash: row.get(4)?,
        criterion_hash: row.get(5)?,
        accepted_at: row.get::<_, String>(6)?.parse().map_or(0, jiff::Timestamp::as_second),
        revision: 0,
        pair_id: None,
        result_path: None,
    };
    Ok(CommonplaceBaseline { baseline, job_id: row.get(7)?, grouping: row.get(8)?, ordinal: row.get(9)? })
}

fn read_text(row: &Row<'_>) -> rusqlite::Result<CommonplaceText> {
    Ok(CommonplaceText { path: row.get(0)?, text: row.get(1)? })
}
