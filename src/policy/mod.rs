//! Judges the effects of a tool call against rules.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
pub(crate) mod log;
mod matcher;
mod paths;
mod pattern;
pub(crate) mod permit;
pub(crate) mod rule;
mod rules;
mod searches;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use self::matcher::Facts;
use self::paths::Place;
pub(crate) use self::paths::Scene;
pub(crate) use self::rule::{Examples, Verdict};
pub(crate) use self::rules::{Entry, Rules};
use crate::config::{Origin, SecurityException};
use crate::env;
use crate::error::Result;
use crate::shell::{self, Access, Action, Analysis, Effect, Limit, Setting, Target};
use crate::text::wildcard;

pub(crate) struct Policy {
    pub rules: Rules,
    exceptions: Vec<SecurityException>,
}

/// One rule that matched.
pub(crate) struct Finding<'p> {
    pub entry: &'p Entry,
    /// The offending part of the command line.
    pub span: Range<usize>,
    /// The effect that matched, in words.
    pub effect: String,
    pub waiver: Option<&'p SecurityException>,
}

impl Finding<'_> {
    pub(crate) fn verdict(&self) -> Verdict {
        if self.waiver.is_some() { Verdict::Pass } else { self.entry.verdict() }
    }
}

pub(crate) struct Judgement<'p> {
    /// Strictest first.
    pub findings: Vec<Finding<'p>>,
    pub limit: Option<Limit>,
}

impl Judgement<'_> {
    /// What we could not read to the end is refused.
    pub(crate) fn verdict(&self) -> Verdict {
        if self.limit.is_some() { Verdict::Deny } else { self.findings.first().map_or(Verdict::Pass, Finding::verdict) }
    }
}

/// Adds a read of each secret that one of the searches would print.
pub(crate) fn with_secret_reads(mut analysis: Analysis, scene: &Scene) -> Analysis {
    let reads = searches::secret_reads(&analysis.effects, &scene.home);
    analysis.effects.extend(reads);
    analysis
}

impl Policy {
    pub(crate) fn new(rules: Rules, exceptions: &[SecurityException]) -> Self {
        Self { rules, exceptions: exceptions.to_vec() }
    }

    /// The user's rules, and those in a project's `.agent-ops` folder.
    pub(crate) fn load(project_dir: Option<&Path>, exceptions: &[SecurityException]) -> Result<Self> {
        Ok(Self::new(Rules::load(env::user_dir().ok().as_deref(), project_dir)?, exceptions))
    }

    pub(crate) fn analyse(&self, command: &str, scene: &Scene) -> Analysis {
        let mut all = Analysis::default();
        for programs in &self.rules.catalogues {
            let reading = shell::analyse(command, Setting { dir: &scene.dir, home: &scene.home, programs });
            all.effects.extend(reading.effects);
            all.limit = reading.limit;
            if all.limit.is_some() {
                break;
            }
        }
        with_secret_reads(all, scene)
    }

    pub(crate) fn judge(&self, analysis: &Analysis, scene: &Scene) -> Judgement<'_> {
        self.judge_by(&|entry| entry.verdict() > Verdict::Pass, analysis, scene)
    }

    /// As [`Self::judge`], by the rules that keep an agent from its own config and evidence.
    pub(crate) fn judge_tampering(&self, analysis: &Analysis, scene: &Scene) -> Judgement<'_> {
        self.judge_by(&|entry| entry.pack() == "self-protection" && entry.verdict() > Verdict::Pass, analysis, scene)
    }

    /// The examples of a rule that do not hold, in words. It is tried even if it is switched off.
    pub(crate) fn failed_examples(&self, entry: &Entry, scene: &Scene) -> Vec<String> {
        let matches = |command: &&String| {
            !self
                .judge_by(&|other| std::ptr::eq(other, entry), &self.analyse(command, scene), scene)
                .findings
                .is_empty()
        };
        let Examples { matching, pass } = entry.examples();
        let missed =
            matching.iter().filter(|command| !matches(command)).map(|command| format!("should match `{command}`"));
        missed.chain(pass.iter().filter(matches).map(|command| format!("should not match `{command}`"))).collect()
    }

    fn judge_by(&self, counts: &dyn Fn(&Entry) -> bool, analysis: &Analysis, scene: &Scene) -> Judgement<'_> {
        /// More would tell nobody anything, and a long line could have thousands.
        const MAX_FINDINGS_PER_RULE: usize = 8;
        let contents = analysis
            .effects
            .iter()
            .filter_map(|effect| if let Action::Content { text, .. } = &effect.action { Some(&**text) } else { None });
        let texts: Vec<&str> = contents.collect();
        let mut candidates: HashMap<&str, Vec<&Entry>> = HashMap::new();
        let mut findings: Vec<Finding<'_>> = Vec::new();
        for effect in &analysis.effects {
            let key = rules::key(&effect.action);
            let entries = candidates
                .entry(key)
                .or_insert_with(|| self.rules.entries.iter().filter(|entry| entry.concerns(key)).collect());
            let entries: Vec<_> =
                entries.iter().copied().filter(|entry| entry.may_match(&effect.action) && counts(entry)).collect();
            if entries.is_empty() {
                continue;
            }
            let place = match &effect.action {
                Action::File(access, target) => Some(scene.place(*access, target, effect.remote)),
                Action::Query { file, .. } | Action::Content { file, .. } => {
                    file.as_ref().map(|file| scene.place(Access::Write, file, effect.remote))
                }
                _ => None,
            };
            let facts = Facts { scene, place: place.as_ref(), texts: &texts };
            for &entry in entries
                .iter()
                .filter(|entry| entry.rule().matchers.iter().any(|matcher| matcher.matches(effect, &facts)))
            {
                let waiver = self.waiver(entry, effect, place.as_ref(), scene);
                let alike = findings
                    .iter()
                    .filter(|found| std::ptr::eq(found.entry, entry) && found.waiver.is_some() == waiver.is_some());
                if alike.clone().count() < MAX_FINDINGS_PER_RULE && alike.clone().all(|found| found.span != effect.span)
                {
                    findings.push(Finding {
                        entry,
                        span: effect.span.clone(),
                        effect: effect.action.to_string(),
                        waiver,
                    });
                }
            }
        }
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict()));
        Judgement { findings, limit: analysis.limit }
    }

    /// The exceptions that can never apply, each with its fix.
    pub(crate) fn idle_exceptions(&self) -> Vec<(String, String)> {
        let ids = || self.rules.entries.iter().map(Entry::id);
        let fault = |SecurityException { rule_id, expires_at, .. }: &SecurityException| {
            if ids().all(|id| id != rule_id) {
                let nearest = crate::text::nearest(rule_id, ids()).unwrap_or_default();
                return Some((
                    format!("A security exception names `{rule_id}`, which is no rule."),
                    format!("The nearest is `{nearest}`."),
                ));
            }
            (*expires_at <= jiff::Timestamp::now()).then(|| {
                (format!("The exception for `{rule_id}` expired at {expires_at}."), "Renew or remove it.".into())
            })
        };
        self.exceptions.iter().filter_map(fault).collect()
    }

    /// The exception whose scope holds the effect's path or, without one, its directory.
    fn waiver(
        &self,
        entry: &Entry,
        effect: &Effect,
        place: Option<&Place<'_>>,
        scene: &Scene,
    ) -> Option<&SecurityException> {
        self.exceptions.iter().find(|exception| {
            let may_waive = exception.rule_id == entry.id() && (exception.origin == Origin::User || !entry.is_users());
            let aims_elsewhere =
                matches!(&effect.action, Action::Run(call) if call.has("--work-tree") || call.has("--git-dir"));
            if !may_waive || aims_elsewhere || effect.remote || exception.expires_at <= jiff::Timestamp::now() {
                return false;
            }
            let dir = scene.place(Access::Read, &Target { path: effect.dir.clone(), recursive: false }, false);
            let place = place.unwrap_or(&dir);
            let inside = place.base().strip_prefix(place.checkout()).ok().filter(|_| !exception.scope.starts_with('/'));
            let scope = exception.scope.trim_start_matches("./");
            (inside.is_some() || scope.starts_with('/'))
                && (scope == "." || wildcard::covers(scope, &inside.unwrap_or(place.base()).to_string_lossy()))
        })
    }
}
