-- Where a worktree's work came from, and whether it waits for an approval or in a pull request.
ALTER TABLE worktrees ADD COLUMN delivery TEXT NOT NULL DEFAULT '{}';
