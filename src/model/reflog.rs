//! Where HEAD has been.

use serde::{Deserialize, Serialize};

use super::CommitId;

/// One entry of a reflog.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct HeadMove {
    /// Where HEAD stood afterwards.
    pub commit: CommitId,
    /// In seconds since the epoch.
    pub time: i64,
    /// Such as `pull: Fast-forward`. Git does not translate these.
    pub reason: String,
}

/// A point in the log of HEAD, by the entries that were then the newest. The default is the log's start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct ReflogMark(pub Vec<HeadMove>);

impl ReflogMark {
    /// How many entries at the start of a log, which lists the newest first, came after this mark.
    pub(crate) fn entries_after(&self, log: &[HeadMove]) -> usize {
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
        times
            .iter()
            .map(|&time| HeadMove { commit: format!("c{time}").into(), time, reason: "commit".into() })
            .collect()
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
