-- The full text of each note and criterion that a pair or a baseline stands on.
CREATE TABLE assay_texts (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    hash TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (path, hash)
);

CREATE TABLE assay_jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    partition TEXT NOT NULL,
    grouping TEXT NOT NULL,
    status TEXT NOT NULL,
    -- Whether `assay run` made it, and so may take it up again.
    automatic INTEGER NOT NULL,
    provenance TEXT NOT NULL,
    failure_reason TEXT,
    created_at INTEGER NOT NULL,
    completed_at INTEGER
);

CREATE TABLE assay_pairs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id INTEGER NOT NULL,
    ordinal INTEGER NOT NULL,
    note_path TEXT NOT NULL,
    note_hash TEXT NOT NULL,
    criterion_path TEXT NOT NULL,
    criterion_hash TEXT NOT NULL,
    criterion_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- The baseline's revision when the job was made. After a retirement it is negative, and before any it is 0.
    expected INTEGER NOT NULL,
    outcome TEXT
);
CREATE INDEX assay_pairs_by_job ON assay_pairs (job_id);
CREATE INDEX assay_pairs_by_note ON assay_pairs (note_path, note_hash);
CREATE INDEX assay_pairs_by_criterion ON assay_pairs (criterion_path, criterion_hash);

CREATE TABLE assay_baselines (
    note_path TEXT NOT NULL,
    criterion_path TEXT NOT NULL,
    partition TEXT NOT NULL,
    note_hash TEXT NOT NULL,
    criterion_hash TEXT NOT NULL,
    revision INTEGER NOT NULL,
    outcome TEXT,
    -- Its evidence. An imported baseline has none.
    pair_id INTEGER,
    result_path TEXT,
    accepted_at INTEGER NOT NULL,
    PRIMARY KEY (note_path, criterion_path, partition)
) WITHOUT ROWID;
CREATE INDEX assay_baselines_by_criterion ON assay_baselines (criterion_path, criterion_hash);

-- So that a revision is not used again.
CREATE TABLE assay_retired (
    note_path TEXT NOT NULL,
    criterion_path TEXT NOT NULL,
    partition TEXT NOT NULL,
    revision INTEGER NOT NULL,
    PRIMARY KEY (note_path, criterion_path, partition)
) WITHOUT ROWID;
