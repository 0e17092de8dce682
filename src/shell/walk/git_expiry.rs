//! The ways to have git drop, at once, what lost commits are recovered from.

use jiff::Timestamp;

use super::state::Walker;
use crate::shell::{Call, Word};

/// A setting in lower case, and the command that git's housekeeping runs with its date.
const SETTINGS: [(&str, &[&str]); 3] = [
    (".pruneexpire", &["git", "prune"]),
    (".reflogexpire", &["git", "reflog", "expire"]),
    (".reflogexpireunreachable", &["git", "reflog", "expire"]),
];

impl Walker<'_> {
    /// Records the command that such a call comes down to, so that rules need know only that one.
    pub(super) fn git_expiry(&mut self, call: &Call) {
        let mut dates = call.values(["--prune", "--cruft-expiration", "--unpack-unreachable"]);
        let settings = match call.first_operand_text() {
            Some("gc" | "repack") if dates.any(|date| is_about_now(&date.text)) => vec![("gc.pruneexpire", "now")],
            Some("gc" | "maintenance") => settings_for_one_call(call),
            Some("config") => call.operand_texts().zip(call.operand_texts().skip(1)).collect(),
            _ => return,
        };
        for (name, _) in settings.into_iter().filter(|(_, date)| is_about_now(date)) {
            let name = name.to_lowercase();
            if let Some((_, command)) = SETTINGS.iter().find(|(end, _)| name.starts_with("gc.") && name.ends_with(end))
            {
                let words = command.iter().copied().map(Word::literal).collect();
                self.nested(|walker| walker.launch(words, &Word::unknown()));
            }
        }
    }
}

/// From `-c NAME=VALUE`, and from the environment.
fn settings_for_one_call(call: &Call) -> Vec<(&str, &str)> {
    let given = call.values(["-c"]).filter_map(|setting| setting.text.split_once('='));
    let exported = (0..).map_while(|number| {
        call.variable(&format!("GIT_CONFIG_KEY_{number}")).zip(call.variable(&format!("GIT_CONFIG_VALUE_{number}")))
    });
    given.chain(exported).collect()
}

/// Git reads nearly any text as a date, and starts from the present. So this knows the dates that lie safely in the past.
fn is_about_now(date: &str) -> bool {
    const HOUR: u64 = 3600;
    let date = date.to_lowercase();
    if matches!(&*date, "never" | "false" | "yesterday") {
        return false;
    }
    if let Some(day) = date.get(..10).and_then(|day| format!("{day}T23:59:59Z").parse::<Timestamp>().ok()) {
        return day >= Timestamp::now();
    }
    age_in_seconds(&date) < HOUR
}

/// Of a date such as `2.weeks.ago` or `1day`.
fn age_in_seconds(date: &str) -> u64 {
    const NUMBERS: [&str; 11] = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    const UNITS: [(&str, u64); 7] = [
        ("second", 1),
        ("minute", 60),
        ("hour", 3600),
        ("day", 86_400),
        ("week", 604_800),
        ("month", 2_592_000),
        ("year", 31_536_000),
    ];
    let mut age: u64 = 0;
    let mut count: u64 = 0;
    for word in date.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        let name = word.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let spelled = (0..).zip(NUMBERS).find(|(_, number)| *number == name).map(|(value, _)| value);
        let number = word[..word.len() - name.len()].parse().ok().or(spelled).or((name == "last").then_some(1));
        count = number.unwrap_or(count);
        if let Some((_, seconds)) = UNITS.iter().find(|(unit, _)| name.starts_with(unit)) {
            age = age.saturating_add(std::mem::take(&mut count).saturating_mul(*seconds));
        }
    }
    age
}
