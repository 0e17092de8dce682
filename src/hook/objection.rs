//! What the rules have against a tool call, in words for the agent.

use std::borrow::Cow;
use std::path::Path;

use super::effects;
use super::event::{HookEvent, ToolCall};
use super::history::Recorder;
use crate::debug_log::debug;
use crate::env;
use crate::error::{Code, Result};
use crate::fs::path;
use crate::harness::Harness;
use crate::history::Endangered;
use crate::installation::Installation;
use crate::policy::{self, Finding, Judgement, Policy, Scene, TrustedVerifiers, Verdict, permit};
use crate::shell::{Access, Action, Analysis, Effect, FileTarget};
use crate::text::secrets;

const MAX_RULES_EXPLAINED: usize = 3;

/// A call's effects, and what the rules say of them.
pub(super) struct JudgedCall {
    pub analysis: Analysis,
    pub objection: Option<Objection>,
}

pub(super) struct Objection {
    /// `Pass` where an exception covers every finding.
    pub verdict: Verdict,
    pub rule_ids: Vec<String>,
    pub explanation: String,
    /// What a permit for this call would be bound to.
    pub digest: String,
    /// Past a limit the worktree guard refuses too, and knows no permits.
    pub permit_helps: bool,
}

impl Objection {
    /// For a call that destroys what the history could not save.
    pub(super) fn to_destroying(endangered: &[Endangered], event: &HookEvent, call: &ToolCall) -> Self {
        let mut explanation =
            format!("{}: This destroys what neither git nor the history has a copy of.\n", Code::HistoryUnsaved);
        for Endangered { path, obstacle } in endangered {
            explanation += &format!("{} is not saved: {}.\n", path::shown(path, &event.cwd), obstacle.explanation());
        }
        explanation += "Set it aside with `mv`, or ask the user.\n";
        Self {
            verdict: Verdict::Ask,
            rule_ids: vec![Code::HistoryUnsaved.as_str().to_owned()],
            explanation,
            digest: permit::digest(&exact_text(call), &event.cwd),
            permit_helps: true,
        }
    }

    /// Whether the call is refused, whatever else may be said of it.
    pub(super) fn is_final(&self, harness: &Harness) -> bool {
        let refuses = self.verdict == Verdict::Deny || (self.verdict == Verdict::Ask && !harness.can_ask);
        refuses && !permit::is_granted(&self.digest)
    }
}

/// Writing `goal_file` is no effect to judge, although it lies in our state.
pub(super) fn judge(
    installation: &Installation,
    event: &HookEvent,
    call: &ToolCall,
    goal_file: Option<&Path>,
    recorder: Option<&Recorder<'_>>,
) -> Result<JudgedCall> {
    let config = &installation.config;
    let policy = Policy::load(installation.project_dir(), &config.security_exceptions)?;
    let mut scene = Scene::new(&event.cwd, &env::home()?, installation.repo.clone());
    scene.holds_only_own_edits = recorder.map(Recorder::own_edits_test);
    scene.is_made_by_session = recorder.map(Recorder::own_file_test);
    if let Some(recorder) = recorder {
        scene.is_sessions_own = recorder.authorship_test();
    }
    let mut analysis = match call {
        ToolCall::Shell(command) => policy.analyse(command, &scene),
        ToolCall::Mcp(call) => policy.analyse_mcp(call, &scene),
        ToolCall::Search(_) => policy::with_secret_reads(effects::of_call(call, &event.cwd), &scene),
        ToolCall::Files(_) | ToolCall::Enter(_) => effects::of_call(call, &event.cwd),
    };
    if let Some(goal_file) = goal_file {
        analysis.effects.retain(|effect| !writes_file(effect, goal_file));
    }
    if !analysis.files_read.is_empty() {
        scene.verifiers =
            installation.project().map(|project| TrustedVerifiers::new(project, Some(event.session.clone())));
    }

    let judgement = if config.guards() {
        policy.judge(&analysis, &scene)
    } else {
        debug!("policy: the guard is off, so only the rules that protect the gate apply");
        policy.judge_tampering(&analysis, &scene)
    };
    judgement.write_to_debug_log(&analysis, call.command());
    let objection = (!judgement.is_clear()).then(|| Objection {
        verdict: judgement.verdict(),
        rule_ids: judgement.findings_by_rule().iter().map(|finding| finding.entry.id().to_owned()).collect(),
        explanation: explain(&judgement, call.command(), &event.cwd, |finding| {
            policy.way_on(finding, &analysis, &scene)
        }),
        digest: permit::digest(&exact_text(call), &event.cwd),
        permit_helps: analysis.limit.is_none() || !config.isolates(),
    });
    Ok(JudgedCall { analysis, objection })
}

fn writes_file(effect: &Effect, file: &Path) -> bool {
    let Action::File(Access::Write | Access::Replace, target) = &effect.action else { return false };
    let written = Path::new(&target.path.text);
    // The names are compared first, because that needs no look at the disk.
    written.file_name() == file.file_name() && path::real(written) == file
}

/// All that a permit is bound to. For other tools than the shell: what the log shows, a NUL, and the rest.
pub(super) fn exact_text(call: &ToolCall) -> Cow<'_, str> {
    match call {
        ToolCall::Shell(command) => command.into(),
        ToolCall::Files(files) => {
            let actions: Vec<_> =
                files.iter().map(|file| Action::File(file.access, FileTarget::file(&file.path)).to_string()).collect();
            let mut exact = actions.join("; ");
            for file in files {
                exact.push('\0');
                exact.push_str(&file.text);
            }
            exact.into()
        }
        ToolCall::Search(search) => format!("{}\0{search:?}", Action::Search(search.clone().into())).into(),
        ToolCall::Mcp(call) => format!("{}\0{}", call.summary(), call.arguments).into(),
        ToolCall::Enter(None) => "enter a new worktree".into(),
        ToolCall::Enter(Some(path)) => format!("enter {}", path.display()).into(),
    }
}

fn explain(
    judgement: &Judgement<'_>,
    command: Option<&str>,
    dir: &Path,
    way_on: impl Fn(&Finding<'_>) -> String,
) -> String {
    let mut text = String::new();
    if let Some(limit) = judgement.limit {
        text += &format!("{}\n", limit.refusal());
    }
    let stopping = judgement.findings_by_rule().into_iter().filter(|finding| finding.verdict() > Verdict::Pass);
    for finding in stopping.take(MAX_RULES_EXPLAINED) {
        text += &explain_finding(finding, command, dir, &way_on(finding));
    }
    text
}

fn explain_finding(finding: &Finding<'_>, command: Option<&str>, dir: &Path, way_on: &str) -> String {
    let rule = finding.entry.rule();
    let code = if finding.verdict() == Verdict::Deny { Code::PolicyDenied } else { Code::PolicyAsk };
    let typed = secrets::excerpt(finding.part_of(command), 200);
    let part = [vec![typed], finding.way(command, dir)].concat().join("` → `");
    format!("{code}: Rule {} stops `{part}`. {} {way_on}\n", rule.id, rule.reason)
}
