//! What git says about a repository's worktrees.
