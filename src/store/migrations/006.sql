-- A later declaration of the same tests replaces the earlier one.
CREATE TABLE declarations (
    task_id TEXT NOT NULL,
    tests TEXT NOT NULL,
    declaration TEXT NOT NULL,
    UNIQUE (task_id, tests)
);

-- What a person must hear about a task's tests, as it stood when the task was completed.
ALTER TABLE tasks ADD COLUMN test_notes TEXT NOT NULL DEFAULT '{}';
-- Whether they have yet to hear it at a stop.
ALTER TABLE tasks ADD COLUMN has_untold_notes INTEGER NOT NULL DEFAULT 0;
