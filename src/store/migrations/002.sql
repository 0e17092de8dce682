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
