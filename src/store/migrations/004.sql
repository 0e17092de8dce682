CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- The session that started it.
    session_id TEXT,
    -- What never changes, or only by a person's hand.
    charter TEXT NOT NULL,
    machine TEXT NOT NULL,
    -- Whether it can never go on.
    ended INTEGER NOT NULL DEFAULT 0,
    updated_at INTEGER NOT NULL
);

CREATE TABLE run_events (
    number INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX run_events_by_run ON run_events (run_id);
