//! How long a room is shown. It is pure: the time is an argument.

use crate::session::GONE_AFTER;

/// A closed room stays under "Recently closed" for this many seconds.
pub(crate) const CLOSED_FOR: i64 = 2 * 60 * 60;
/// A need that no worktree or run holds on to is given up after a day.
const NEEDED_FOR: i64 = 24 * 60 * 60;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Times {
    pub last_activity: i64,
    pub closed_at: Option<i64>,
}

/// What keeps a room beyond its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hold {
    Nothing,
    Need,
    /// Work that lies in a worktree or a run until a person deals with it.
    Work,
}

impl Times {
    pub(super) fn is_present(self, now: i64) -> bool {
        now - self.last_activity < GONE_AFTER.as_secs().cast_signed()
    }

    pub(super) fn is_shown(self, hold: Hold, now: i64) -> bool {
        match (hold, self.closed_at) {
            (Hold::Work, _) => true,
            (Hold::Need, _) => now - self.last_activity < NEEDED_FOR,
            (Hold::Nothing, Some(closed)) => now - closed < CLOSED_FOR,
            (Hold::Nothing, None) => self.is_present(now),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_room_goes_at_its_limit_and_not_a_second_before() {
        for (closed_at, hold, limit) in
            [(None, Hold::Nothing, 1800), (Some(60), Hold::Nothing, 60 + 7200), (None, Hold::Need, 86_400)]
        {
            let times = Times { last_activity: 0, closed_at };
            assert_eq!([limit - 1, limit].map(|now| times.is_shown(hold, now)), [true, false], "{limit}");
            assert!(times.is_shown(Hold::Work, limit));
        }
    }
}
