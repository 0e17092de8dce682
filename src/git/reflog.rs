//! Where HEAD has been, as git tells it. A reflog need not be a file, and `git gc` drops its old entries.

use super::command::Git;
use crate::error::Result;
use crate::model::{HeadMove, ReflogMark};

/// Two entries of one second can be alike, but hardly this many in a row.
const MARK_LENGTH: usize = 4;

impl Git {
    /// The present end of the log of this checkout's HEAD.
    pub(crate) fn reflog_mark(&self) -> Result<ReflogMark> {
        self.newest_moves("HEAD", &format!("--max-count={MARK_LENGTH}")).map(ReflogMark)
    }

    /// Each move of this checkout's HEAD after a mark, oldest first.
    pub(crate) fn head_moves_since(&self, mark: &ReflogMark) -> Result<Vec<HeadMove>> {
        let mut moves = self.newest_moves("HEAD", "--max-count=-1")?;
        moves.truncate(mark.entries_after(&moves));
        moves.reverse();
        Ok(moves)
    }

    /// Each move of a branch, oldest first. This log outlives the checkout that made the moves.
    pub(crate) fn branch_moves(&self, branch: &str) -> Result<Vec<HeadMove>> {
        let mut moves = self.newest_moves(&format!("refs/heads/{branch}"), "--max-count=-1")?;
        moves.reverse();
        Ok(moves)
    }

    fn newest_moves(&self, reference: &str, limit: &str) -> Result<Vec<HeadMove>> {
        // On a branch with no commit, HEAD is a missing revision.
        let walk = ["log", "--walk-reflogs", "--ignore-missing", limit];
        let format = ["--date=unix", "--format=%H %gd %gs", "--no-show-signature"];
        let log = self.text(&[&walk[..], &format, &[reference, "--"]].concat())?;
        Ok(log.lines().filter_map(parse_move).collect())
    }
}

/// Reads `COMMIT NAME@{TIME} REASON`.
fn parse_move(line: &str) -> Option<HeadMove> {
    let (commit, rest) = line.split_once(' ')?;
    let (time, reason) = rest.split_once("@{")?.1.split_once('}')?;
    Some(HeadMove { commit: commit.into(), time: time.parse().ok()?, reason: reason.trim_start().to_owned() })
}
