-- Tells this store from one that was started in its place, so that neither's backup replaces the other's.
CREATE TABLE identity AS SELECT lower(hex(randomblob(8))) AS id;

-- The checkouts in which a session works, beside the one where it started and our worktrees.
CREATE TABLE visits (
    session_id TEXT NOT NULL,
    checkout BLOB NOT NULL,
    baseline TEXT NOT NULL,
    PRIMARY KEY (session_id, checkout)
) WITHOUT ROWID;

-- Times that are compared with those of files need more than whole seconds.
ALTER TABLE sessions ADD COLUMN started_nanoseconds INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN created_nanoseconds INTEGER NOT NULL DEFAULT 0;

-- A byte offset into the reflog becomes a mark that no entry matches, which stands for the time when the session started.
UPDATE sessions SET baseline = json_set(
    json_remove(baseline, '$.reflogLength'),
    '$.reflog', json_array(json_object('commit', '', 'time', started_at, 'reason', ''))
) WHERE baseline != 'null';
