//! Reads the start of a report as people type it.

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};

use crate::error::{Result, bail};

/// A day or a time without an offset is in the zone of `now`.
pub(crate) fn parse_since(typed: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    if let Some(number) = typed.trim().strip_suffix('M').filter(|number| number.parse::<u32>().is_ok()) {
        bail!(Usage, "`--since {typed}` could mean minutes or months. Write `{number}m` or `{number}mo`.");
    }
    match read(typed.trim(), now) {
        Some(since) if since <= now.timestamp() => Ok(since),
        Some(_) => bail!(Usage, "`--since {typed}` lies in the future. Name an earlier time, or a span such as `8h`."),
        None => bail!(
            Usage,
            "`--since {typed}` names no time. Try `8h`, `2d`, `yesterday`, `friday`, `9:00`, `2026-03-01` or \
             `2026-03-01T18:00Z`."
        ),
    }
}

fn read(typed: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Ok(exact) = typed.parse() {
        return Some(exact);
    }
    let words = typed.to_lowercase();
    // A span could also read `9:00:00`, so the clock comes first.
    let local = day_and_time(&words, now).or_else(|| last_time_it_was(&words, now)).or_else(|| typed.parse().ok());
    let start = match local {
        Some(local) => local.to_zoned_datetime(now.time_zone().clone()),
        None => now.checked_sub(words.parse::<Span>().ok()?.abs()),
    };
    Some(start.ok()?.timestamp())
}

/// A day, from its start unless a time follows.
fn day_and_time(words: &str, now: &ZonedDateTime) -> Option<DateTime> {
    match words.split_once(' ') {
        Some((first, rest)) => Some(day(first, now.date())?.to_datetime(time_of_day(rest)?)),
        None => Some(day(words, now.date())?.into()),
    }
}

fn day(word: &str, today: Date) -> Option<Date> {
    match word {
        "today" => Some(today),
        "yesterday" => today.yesterday().ok(),
        _ => match weekday(word) {
            Some(weekday) => today.nth_weekday(-1, weekday).ok(),
            None => Date::strptime("%Y-%m-%d", word).ok(),
        },
    }
}

fn weekday(word: &str) -> Option<Weekday> {
    ["%A", "%a"].iter().find_map(|format| jiff::fmt::strtime::parse(format, word).ok()?.weekday())
}

fn time_of_day(words: &str) -> Option<Time> {
    let compact = words.replace(' ', "");
    ["%H:%M", "%H:%M:%S", "%I:%M%p", "%I%p"].iter().find_map(|format| Time::strptime(format, &compact).ok())
}

/// In the morning, `18:00` means yesterday evening.
fn last_time_it_was(words: &str, now: &ZonedDateTime) -> Option<DateTime> {
    let today = now.date().to_datetime(time_of_day(words)?);
    if today <= now.datetime() { Some(today) } else { today.checked_sub(1.day()).ok() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Wednesday, two hours ahead of UTC.
    fn now() -> ZonedDateTime {
        "2026-03-04T10:30+02:00[+02:00]".parse().unwrap()
    }

    #[test]
    fn what_people_type_is_read_in_their_zone() {
        for (typed, expected) in [
            ("8h", "03-04T00:30"),
            ("90m", "03-04T07:00"),
            ("2d", "03-02T08:30"),
            ("1 week ago", "02-25T08:30"),
            ("1mo", "02-04T08:30"),
            ("today", "03-03T22:00"),
            ("Yesterday", "03-02T22:00"),
            ("yesterday 6pm", "03-03T16:00"),
            ("friday", "02-26T22:00"),
            ("wed", "02-24T22:00"),
            ("9:00", "03-04T07:00"),
            ("9:00:00", "03-04T07:00"),
            ("18:00", "03-03T16:00"),
            ("2026-03-01", "02-28T22:00"),
            ("2026-03-01 9:15", "03-01T07:15"),
            ("2026-03-01T09:15", "03-01T07:15"),
            ("2026-03-01T09:15:00Z", "03-01T09:15"),
        ] {
            assert_eq!(parse_since(typed, &now()).unwrap().to_string(), format!("2026-{expected}:00Z"), "{typed}");
        }
    }

    #[test]
    fn nonsense_and_the_future_are_refused() {
        for typed in ["", "8", "1M", "soon", "25:00", "2026-02-30", "2026-03-05", "19999y"] {
            assert!(parse_since(typed, &now()).is_err(), "{typed}");
        }
    }
}
