-- What happened, for a person who was not there.
CREATE TABLE journal (
    time INTEGER NOT NULL,
    -- The same for an event that is seen twice. NULL for one that cannot be.
    occasion TEXT UNIQUE,
    event TEXT NOT NULL,
    -- The user's notifier has yet to get it.
    is_unsent INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX journal_by_time ON journal (time);
