//! Where HEAD has been, as git tells it. A reflog need not be a file, and `git gc` drops its old entries.

use serde::{Deserialize, Serialize};

use super::Git;
use crate::error::Result;

/// One entry of a reflog.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeadMove {
    /// Where HEAD stood afterwards.
    pub commit: String,
    /// In seconds since the epoch.
    pub time: i64,
    /// Such as `pull: Fast-forward`. Git does not translate these.
    pub reason: String,
}

/// A point in the log of HEAD, by the entries that were then the newest. The default is the log's start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ReflogMark(Vec<HeadMove>);

/// Two entries of one second can be alike, but hardly this many in a row.
const MARK_LENGTH: usize = 4;

impl Git {
    /// The present end of the log of this checkout's HEAD.
    pub fn reflog_mark(&self) -> Result<ReflogMark> {
        self.newest_moves(&format!("--max-count={MARK_LENGTH}")).map(ReflogMark)
    }

    /// Each move of this checkout's HEAD after a mark, oldest first.
    pub fn head_moves_since(&self, mark: &ReflogMark) -> Result<Vec<HeadMove>> {
        let mut moves = self.newest_moves("--max-count=-1")?;
        moves.truncate(mark.entries_after(&moves));
        moves.reverse();
        Ok(moves)
    }

    fn newest_moves(&self, limit: &str) -> Result<Vec<HeadMove>> {
        let format = ["--date=unix", "--format=%H %gd %gs", "--no-show-signature"];
        // On a branch with no commit, HEAD is a missing revision.
        let log =
            self.text(&[&["log", "--walk-reflogs", "--ignore-missing", limit][..], &format, &["HEAD", "--"]].concat())?;
        Ok(log.lines().filter_map(HeadMove::parse).collect())
    }
}

impl HeadMove {
    /// Reads `COMMIT HEAD@{TIME} REASON`.
    fn parse(line: &str) -> Option<Self> {
        let (commit, rest) = line.split_once(' ')?;
        let (time, reason) = rest.split_once("@{")?.1.split_once('}')?;
        Some(Self { commit: commit.to_owned(), time: time.parse().ok()?, reason: reason.trim_start().to_owned() })
    }
}

impl ReflogMark {
    /// How many entries at the start of a log, which lists the newest first, came after this mark.
    fn entries_after(&self, log: &[HeadMove]) -> usize {
        let Some(newest) = self.0.first() else { return log.len() };
        let whole = (0..log.len()).find(|&at| log[at..].starts_with(&self.0));
        // Some or all of the marked entries have expired.
        whole.unwrap_or_else(|| {
            log.iter().take_while(|entry| entry.time >= newest.time && !self.0.contains(entry)).count()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(times: &[i64]) -> Vec<HeadMove> {
        times.iter().map(|&time| HeadMove { commit: format!("c{time}"), time, reason: "commit".into() }).collect()
    }

    #[test]
    fn a_mark_holds_while_old_entries_expire() {
        let mark = ReflogMark(log(&[3, 2, 1]));
        for remaining in [&[5, 4, 3, 2, 1][..], &[5, 4, 3], &[5, 4, 1], &[5, 4]] {
            assert_eq!(mark.entries_after(&log(remaining)), 2, "{remaining:?}");
        }
        assert_eq!(ReflogMark::default().entries_after(&log(&[2, 1])), 2);
    }
}
