CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    harness TEXT NOT NULL,
    checkout BLOB NOT NULL,
    started_at INTEGER NOT NULL,
    start_head TEXT,
    baseline TEXT NOT NULL,
    gate TEXT NOT NULL DEFAULT '{}'
) WITHOUT ROWID;
CREATE INDEX sessions_by_start ON sessions (checkout, started_at);

CREATE TABLE tasks (
    id TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    criteria TEXT NOT NULL,
    parent_id TEXT,
    status TEXT NOT NULL,
    base TEXT,
    checkout BLOB NOT NULL,
    worktree TEXT,
    waiver TEXT NOT NULL DEFAULT 'null',
    notes TEXT NOT NULL DEFAULT '{}',
    -- The content on which it was completed.
    completed_on TEXT,
    created_at INTEGER NOT NULL
);
CREATE INDEX tasks_by_parent ON tasks (parent_id);
CREATE INDEX tasks_by_status ON tasks (status);
CREATE INDEX tasks_by_completion ON tasks (completed_on);
CREATE INDEX tasks_by_worktree ON tasks (worktree);

-- Every task that a session made or attached. The newest row is the attached one.
CREATE TABLE attachments (
    session_id TEXT NOT NULL,
    task_id TEXT NOT NULL,
    UNIQUE (session_id, task_id)
);

CREATE TABLE evidence (
    fingerprint TEXT NOT NULL,
    definition TEXT NOT NULL,
    checkout BLOB NOT NULL,
    result TEXT NOT NULL,
    recorded_at INTEGER NOT NULL,
    UNIQUE (fingerprint, definition)
);

CREATE TABLE worktrees (
    name TEXT PRIMARY KEY,
    path BLOB NOT NULL,
    branch TEXT NOT NULL,
    target TEXT NOT NULL,
    base TEXT NOT NULL,
    session_id TEXT,
    ready INTEGER NOT NULL,
    created_at INTEGER NOT NULL
);
CREATE INDEX worktrees_by_session ON worktrees (session_id);
