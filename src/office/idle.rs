//! Which repositories stay registered, and whether the server stays. It is pure: the time is an argument.

use super::records::Registration;
use crate::status::Glance;

/// All in seconds.
const CHECK_EVERY: i64 = 15;
const EMPTY_FOR: i64 = 2 * 60 * 60;
const IDLE_FOR: i64 = 10 * 60;

pub(super) struct IdleCheck {
    checked_at: i64,
    last_activity: i64,
}

impl IdleCheck {
    pub(super) fn new(now: i64) -> Self {
        Self { checked_at: now, last_activity: now }
    }

    /// A clock that was set back makes it due too.
    pub(super) fn is_due(&self, now: i64) -> bool {
        !(0..CHECK_EVERY).contains(&(now - self.checked_at))
    }

    /// Drops registrations, and says whether the server stays. `look` gives nothing for one that is gone or has opted out.
    pub(super) fn check(
        &mut self,
        registrations: &mut Vec<Registration>,
        look: impl Fn(&Registration) -> Option<Glance>,
        last_request: i64,
        now: i64,
    ) -> bool {
        self.checked_at = now;
        self.last_activity = self.last_activity.max(last_request);
        registrations.retain_mut(|registration| {
            let Some(glance) = look(registration) else { return false };
            self.last_activity = self.last_activity.max(glance.last_activity).max(registration.registered_at).min(now);
            if glance.has_rooms {
                registration.shown_at = now;
            }
            now - registration.shown_at < EMPTY_FOR
        });
        !registrations.is_empty() && now - self.last_activity < IDLE_FOR
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many registrations are left, and whether the server stays.
    fn check(glance: Option<Glance>, last_request: i64, now: i64) -> (usize, bool) {
        let mut registrations = vec![Registration::new("/repo".as_ref(), 0)];
        let stays = IdleCheck::new(0).check(&mut registrations, |_| glance, last_request, now);
        (registrations.len(), stays)
    }

    #[test]
    fn it_checks_every_fifteen_seconds() {
        assert_eq!([114, 115, 99].map(|now| IdleCheck::new(100).is_due(now)), [false, true, true]);
    }

    #[test]
    fn the_server_leaves_ten_minutes_after_the_last_activity_or_request() {
        let busy = Some(Glance { has_rooms: true, last_activity: 50 });
        assert_eq!([649, 650].map(|now| check(busy, 0, now)), [(1, true), (1, false)]);
        assert_eq!([679, 680].map(|now| check(busy, 80, now)), [(1, true), (1, false)]);
    }

    #[test]
    fn a_repository_goes_when_it_opts_out_or_has_been_empty_for_two_hours() {
        assert_eq!(check(None, 1, 1), (0, false));
        assert_eq!([7199, 7200].map(|now| check(Some(Glance::default()), now, now)), [(1, true), (0, false)]);
        assert_eq!(check(Some(Glance { has_rooms: true, last_activity: 0 }), 7200, 7200), (1, true));
    }
}
