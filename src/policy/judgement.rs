//! What the rules found in one call.

use std::ops::Range;
use std::path::Path;

use super::rule::Verdict;
use super::rules::LoadedRule;
use crate::config::SecurityException;
use crate::debug_log::{self, debug};
use crate::shell::{Analysis, Effect, Limit, ScriptPlace};
use crate::text::secrets;

/// One rule that matched.
pub(crate) struct Finding<'p> {
    pub entry: &'p LoadedRule,
    /// The offending part of the command line.
    pub span: Range<usize>,
    /// The offending command, if that part only starts a script.
    pub place: Option<ScriptPlace>,
    /// The effect that matched, in words.
    pub effect: String,
    pub(super) cause: Effect,
    pub exception: Option<&'p SecurityException>,
}

impl Finding<'_> {
    pub(crate) fn verdict(&self) -> Verdict {
        if self.exception.is_some() { Verdict::Pass } else { self.entry.verdict() }
    }

    /// The offending part of a command. For a tool that has no command line, the command that it was given or the effect.
    pub(crate) fn part_of<'a>(&'a self, command: Option<&'a str>) -> &'a str {
        let typed = command.and_then(|command| command.get(self.span.clone()));
        typed.or(self.cause.given_command.as_deref()).unwrap_or(&self.effect)
    }

    /// What lies between that part and the harm: each stop in a script, and then the command. Files are named from `dir`.
    pub(crate) fn way(&self, command: Option<&str>, dir: &Path) -> Vec<String> {
        let Some(place) = &self.place else { return Vec::new() };
        let mut way = place.way(self.part_of(command), dir);
        way.push(place.command().unwrap_or(&self.effect).to_owned());
        way.iter().map(|stop| secrets::excerpt(stop, 200)).collect()
    }

    /// The rule with its own verdict, and until when an exception lifts that.
    pub(crate) fn heading(&self) -> String {
        let until = self.exception.map(|exception| format!(", waived until {}", exception.expires_at));
        format!("{} ({}{})", self.entry.id(), self.entry.verdict(), until.unwrap_or_default())
    }
}

pub(crate) struct Judgement<'p> {
    /// Strictest first.
    pub findings: Vec<Finding<'p>>,
    pub limit: Option<Limit>,
}

impl<'p> Judgement<'p> {
    /// What we could not read to the end is refused.
    pub(crate) fn verdict(&self) -> Verdict {
        if self.limit.is_some() { Verdict::Deny } else { self.findings.first().map_or(Verdict::Pass, Finding::verdict) }
    }

    /// Whether the call passes without the help of an exception.
    pub(crate) fn is_clear(&self) -> bool {
        self.limit.is_none() && self.findings.is_empty()
    }

    /// The strictest finding of each rule.
    pub(crate) fn findings_by_rule(&self) -> Vec<&Finding<'p>> {
        let mut distinct: Vec<&Finding<'p>> = Vec::new();
        for finding in &self.findings {
            if distinct.iter().all(|listed| listed.entry.id() != finding.entry.id()) {
                distinct.push(finding);
            }
        }
        distinct
    }

    pub(crate) fn write_to_debug_log(&self, analysis: &Analysis, command: Option<&str>) {
        const MAX_EFFECTS: usize = 200;
        if !debug_log::is_on() {
            return;
        }
        for effect in analysis.effects.iter().take(MAX_EFFECTS) {
            debug!("policy: effect in {}: {effect}", effect.dir);
        }
        if analysis.effects.len() > MAX_EFFECTS {
            debug!("policy: {} more effects are left out", analysis.effects.len() - MAX_EFFECTS);
        }
        for finding in &self.findings {
            debug!("policy: rule {} matches `{}` by: {}", finding.heading(), finding.part_of(command), finding.effect);
        }
        match self.limit {
            Some(limit) => debug!("policy: verdict {}, because {limit}", self.verdict()),
            None if self.is_clear() => debug!("policy: verdict {}, because no rule matches", self.verdict()),
            None => debug!("policy: verdict {}", self.verdict()),
        }
    }
}
