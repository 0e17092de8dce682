CREATE TABLE reviews (
    task_id TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    status TEXT NOT NULL,
    -- A pass that a forced review or a later failure has set aside.
    voided INTEGER NOT NULL DEFAULT 0,
    review TEXT NOT NULL,
    recorded_at INTEGER NOT NULL
);
CREATE INDEX reviews_by_task ON reviews (task_id);
CREATE INDEX reviews_by_content ON reviews (fingerprint);

ALTER TABLE tasks ADD COLUMN failed_review INTEGER NOT NULL DEFAULT 0;
CREATE INDEX tasks_that_failed_review ON tasks (base) WHERE failed_review;
CREATE INDEX attachments_by_task ON attachments (task_id);

ALTER TABLE worktrees ADD COLUMN agent_id TEXT;
ALTER TABLE worktrees ADD COLUMN slot INTEGER NOT NULL DEFAULT 0;
ALTER TABLE worktrees ADD COLUMN conflict TEXT NOT NULL DEFAULT 'null';
ALTER TABLE worktrees ADD COLUMN landed TEXT;
ALTER TABLE worktrees ADD COLUMN moved_to TEXT;
