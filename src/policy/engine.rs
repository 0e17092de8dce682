//! Tries each effect of a call against the rules that could match it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use jiff::Timestamp;

use super::excuses::{self, ScriptStep};
use super::judgement::{Finding, Judgement};
use super::matcher::MatchContext;
use super::paths::{ResolvedPath, Scene};
use super::rule::Verdict;
use super::rules::{self, LoadedRule, Rules};
use super::searches::with_secret_reads;
use crate::config::{Origin, SecurityException};
use crate::env;
use crate::error::Result;
use crate::shell::mcp::McpCall;
use crate::shell::{self, Access, Action, Analysis, Effect, FileTarget, Setting};
use crate::text::{self, wildcard};

/// More would tell nobody anything, and a long line could have thousands.
const MAX_FINDINGS_PER_RULE: usize = 8;

/// The rules in force, and the exceptions to them.
pub(crate) struct Policy {
    pub rules: Rules,
    exceptions: Vec<SecurityException>,
}

/// A security exception that can never apply.
pub(crate) struct IdleException {
    pub fault: String,
    pub fix: String,
}

impl Policy {
    pub(crate) fn new(rules: Rules, exceptions: &[SecurityException]) -> Self {
        Self { rules, exceptions: exceptions.to_vec() }
    }

    /// The user's rules, and those in a project's `.agent-ops` folder.
    pub(crate) fn load(project_dir: Option<&Path>, exceptions: &[SecurityException]) -> Result<Self> {
        let rules = Rules::load(env::user_dir().ok().as_deref(), project_dir)?;
        Ok(Self::new(rules, exceptions))
    }

    /// A command's effects, by each catalogue of programs.
    pub(crate) fn analyse(&self, command: &str, scene: &Scene) -> Analysis {
        with_secret_reads(self.analyse_from(&scene.dir, command, scene), scene)
    }

    pub(crate) fn analyse_mcp(&self, call: &Rc<McpCall>, scene: &Scene) -> Analysis {
        with_secret_reads(
            self.analyse_with(&scene.dir, scene, |setting| shell::analyse_mcp(call, setting, &scene.is_sessions_own)),
            scene,
        )
    }

    /// For a call that a person wrote down: a command, or an MCP tool's name and its arguments as JSON.
    pub(crate) fn analyse_written(&self, text: &str, scene: &Scene) -> Analysis {
        McpCall::parse(text).map_or_else(|| self.analyse(text, scene), |call| self.analyse_mcp(&call.into(), scene))
    }

    fn analyse_from(&self, dir: &Path, command: &str, scene: &Scene) -> Analysis {
        self.analyse_with(dir, scene, |setting| shell::analyse_for_session(command, setting, &scene.is_sessions_own))
    }

    fn analyse_with(&self, dir: &Path, scene: &Scene, read: impl Fn(Setting<'_>) -> Analysis) -> Analysis {
        let mut all = Analysis::default();
        for programs in &self.rules.catalogues {
            let reading = read(Setting { dir, home: &scene.home, programs });
            all.files_read.extend(reading.files_read);
            all.effects.extend(reading.effects);
            all.leaves_a_job |= reading.leaves_a_job;
            all.limit = reading.limit;
            if all.limit.is_some() {
                break;
            }
        }
        all
    }

    pub(crate) fn judge(&self, analysis: &Analysis, scene: &Scene) -> Judgement<'_> {
        self.judge_by(&|rule| rule.verdict() > Verdict::Pass, analysis, scene)
    }

    /// As [`Self::judge`], by the rules that keep an agent from its own config and evidence.
    pub(crate) fn judge_tampering(&self, analysis: &Analysis, scene: &Scene) -> Judgement<'_> {
        self.judge_by(&|rule| rule.pack() == "self-protection" && rule.verdict() > Verdict::Pass, analysis, scene)
    }

    fn judge_by(&self, counts: &dyn Fn(&LoadedRule) -> bool, analysis: &Analysis, scene: &Scene) -> Judgement<'_> {
        let texts: Vec<&str> = analysis.effects.iter().filter_map(|effect| effect.action.content()).collect();
        let mut rules_by_key: HashMap<&str, Vec<&LoadedRule>> = HashMap::new();
        let mcp_call = analysis.mcp_call();
        let mut findings = Vec::new();
        for (at, effect) in analysis.effects.iter().enumerate() {
            let key = rules::key(&effect.action);
            let concerned = rules_by_key.entry(key).or_insert_with(|| self.rules.concerning(key));
            let mut candidates =
                concerned.iter().copied().filter(|rule| rule.may_match(&effect.action) && counts(rule)).peekable();
            // Resolving a path looks at the disk.
            if candidates.peek().is_none() {
                continue;
            }
            let path = path_of(effect, scene);
            let context = MatchContext { scene, path: path.as_ref(), texts: &texts, mcp_call };
            for entry in candidates.filter(|entry| entry.rule().matches(effect, &context)) {
                let step = ScriptStep::at(at, &analysis.effects, context.path, scene);
                if step.is_some_and(|step| excuses::is_excused(&step, entry))
                    || self.is_a_trusted_verifiers(effect, scene)
                {
                    continue;
                }
                let exception = self.exception_for(entry, effect, &context);
                add_finding(&mut findings, entry, effect, exception);
            }
        }
        findings.sort_by_key(|finding| Reverse(finding.verdict()));
        drop_echoes(&mut findings);
        Judgement { findings, limit: analysis.limit }
    }

    fn is_a_trusted_verifiers(&self, effect: &Effect, scene: &Scene) -> bool {
        let Some(verifiers) = scene.verifiers.as_ref().filter(|_| effect.place.is_some()) else { return false };
        verifiers.have(effect, &|command, dir| with_secret_reads(self.analyse_from(dir, command, scene), scene))
    }

    /// The exception whose scope holds the effect's path or, without one, its directory.
    fn exception_for(
        &self,
        rule: &LoadedRule,
        effect: &Effect,
        context: &MatchContext<'_>,
    ) -> Option<&SecurityException> {
        let mut in_force = self.exceptions.iter().filter(|exception| may_lift(exception, rule)).peekable();
        if in_force.peek().is_none() || effect.remote || aims_at_another_repository(effect) {
            return None;
        }
        let dir =
            context.scene.resolve(Access::Read, &FileTarget { path: effect.dir.clone(), recursive: false }, effect);
        in_force.find(|exception| is_in_scope(context.path.unwrap_or(&dir), &exception.scope))
    }

    /// The examples of a rule that do not hold, in words. It is tried even if it is switched off.
    pub(crate) fn failed_examples(&self, rule: &LoadedRule, scene: &Scene) -> Vec<String> {
        let examples = rule.examples();
        let mut failures = Vec::new();
        for command in &examples.matching {
            if !self.rule_matches(rule, command, scene) {
                failures.push(format!("should match `{command}`"));
            }
        }
        for command in &examples.pass {
            if self.rule_matches(rule, command, scene) {
                failures.push(format!("should not match `{command}`"));
            }
        }
        failures
    }

    fn rule_matches(&self, rule: &LoadedRule, command: &str, scene: &Scene) -> bool {
        let analysis = self.analyse_written(command, scene);
        let judgement = self.judge_by(&|other| std::ptr::eq(other, rule), &analysis, scene);
        !judgement.findings.is_empty()
    }

    pub(crate) fn idle_exceptions(&self) -> Vec<IdleException> {
        self.exceptions.iter().filter_map(|exception| self.why_idle(exception)).collect()
    }

    fn why_idle(&self, exception: &SecurityException) -> Option<IdleException> {
        let SecurityException { rule_id, expires_at, .. } = exception;
        let ids = self.rules.entries.iter().map(LoadedRule::id);
        if ids.clone().all(|id| id != rule_id) {
            let nearest = text::nearest(rule_id, ids).unwrap_or_default();
            return Some(IdleException {
                fault: format!("A security exception names `{rule_id}`, which is no rule."),
                fix: format!("The nearest is `{nearest}`."),
            });
        }
        (*expires_at <= Timestamp::now()).then(|| IdleException {
            fault: format!("The exception for `{rule_id}` expired at {expires_at}."),
            fix: "Renew or remove it.".into(),
        })
    }
}

pub(super) fn path_of<'s>(effect: &Effect, scene: &'s Scene) -> Option<ResolvedPath<'s>> {
    match &effect.action {
        Action::File(access, target) => Some(scene.resolve(*access, target, effect)),
        Action::Query { file: Some(file), .. } | Action::Content { file: Some(file), .. } => {
            Some(scene.resolve(Access::Write, file, effect))
        }
        _ => None,
    }
}

/// Findings under an exception are counted apart, so that they cannot crowd out one that stops the call.
fn add_finding<'p>(
    findings: &mut Vec<Finding<'p>>,
    entry: &'p LoadedRule,
    effect: &Effect,
    exception: Option<&'p SecurityException>,
) {
    let alike = findings
        .iter()
        .filter(|found| std::ptr::eq(found.entry, entry) && found.exception.is_some() == exception.is_some());
    let is_listed = alike.clone().any(|found| found.span == effect.span && found.place == effect.place);
    if !is_listed && alike.count() < MAX_FINDINGS_PER_RULE {
        findings.push(Finding {
            entry,
            span: effect.span.clone(),
            place: effect.place.clone(),
            effect: effect.action.to_string(),
            cause: effect.clone(),
            exception,
        });
    }
}

/// To delete another machine's home is one harm. The rules about what this machine's home holds add nothing to it.
fn drop_echoes(strictest_first: &mut Vec<Finding<'_>>) {
    let mut told = HashSet::new();
    strictest_first.retain(|finding| {
        let is_remote_path = finding.cause.remote && matches!(finding.cause.action, Action::File(..));
        let may_echo = is_remote_path && finding.entry.origin() == Origin::BuiltIn && finding.exception.is_none();
        !may_echo || told.insert((finding.span.clone(), finding.effect.clone()))
    });
}

/// A project cannot make an exception to what the user chose.
fn may_lift(exception: &SecurityException, rule: &LoadedRule) -> bool {
    rule.answers_to(&exception.rule_id)
        && (exception.origin == Origin::User || !rule.is_users())
        && Timestamp::now() < exception.expires_at
}

fn aims_at_another_repository(effect: &Effect) -> bool {
    matches!(&effect.action, Action::Run(call) if call.has("--work-tree") || call.has("--git-dir"))
}

/// A scope is an absolute glob, or one below the checkout.
fn is_in_scope(path: &ResolvedPath<'_>, scope: &str) -> bool {
    if scope.starts_with('/') {
        return wildcard::covers(scope, &path.base().to_string_lossy());
    }
    let Ok(inside) = path.base().strip_prefix(path.checkout()) else { return false };
    let scope = scope.trim_start_matches("./");
    scope == "." || wildcard::covers(scope, &inside.to_string_lossy())
}
