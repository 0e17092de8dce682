//! Puts a tool call before the policy engine, and words the answer for the agent.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use super::decode::{Event, FileCall, ToolCall};
use super::reply::Reply;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::fs::path;
use crate::harness::Harness;
use crate::installation::Installation;
use crate::policy::log::{Decision, Log, Record};
use crate::policy::{self, Finding, Judgement, Policy, Scene, Verdict, permit};
use crate::shell::{self, Access, Action, Analysis, Catalogue, Effect, Search, Setting, Target};
use crate::text::{self, secrets};

/// A call's effects, and what is needed to weigh them.
pub(super) struct Reading {
    policy: Policy,
    scene: Scene,
    pub analysis: Analysis,
}

/// Writing `goal_file` is no effect to judge, although it lies in our state.
pub(super) fn read(
    installation: &Installation,
    event: &Event,
    call: &ToolCall,
    goal_file: Option<&Path>,
) -> Result<Reading> {
    let policy = Policy::load(installation.project_dir(), &installation.config.security_exceptions)?;
    let scene = Scene::new(&event.cwd, &env::home()?, installation.repo.clone());
    let mut analysis = match call {
        ToolCall::Shell(command) => policy.analyse(command, &scene),
        ToolCall::Search(_) => policy::with_secret_reads(effects_of(call, event), &scene),
        ToolCall::Files(_) | ToolCall::Enter(_) => effects_of(call, event),
    };
    analysis.effects.retain(|effect| match (&effect.action, goal_file) {
        (Action::File(Access::Write | Access::Replace, Target { path: word, .. }), Some(goal)) => {
            Path::new(&word.text).file_name() != goal.file_name() || path::real(word.text.as_ref()) != goal
        }
        _ => true,
    });
    Ok(Reading { policy, scene, analysis })
}

/// A call's effects, without the user's own descriptions of programs.
pub(super) fn effects_of(call: &ToolCall, event: &Event) -> Analysis {
    let effects = match call {
        ToolCall::Shell(command) => {
            let home = env::home().unwrap_or_default();
            return shell::analyse(command, Setting { dir: &event.cwd, home: &home, programs: &Catalogue::default() });
        }
        ToolCall::Files(files) => files.iter().flat_map(|file| effects(file, event)).collect(),
        ToolCall::Search(search) => search_effects(search, event),
        ToolCall::Enter(_) => Vec::new(),
    };
    Analysis { effects, limit: None }
}

/// What the rules have against a call.
pub(super) struct Objection {
    /// `Pass` where every finding is waived.
    verdict: Verdict,
    rule_ids: Vec<String>,
    explanation: String,
    digest: String,
    /// Past a limit the worktree guard refuses too, and knows no permits.
    permit_helps: bool,
}

impl Objection {
    /// Whether the call is refused, whatever else may be said of it.
    pub(super) fn is_final(&self, harness: &Harness) -> bool {
        let refuses = self.verdict == Verdict::Deny || (self.verdict == Verdict::Ask && !harness.can_ask);
        refuses && !permit::is_granted(&self.digest)
    }
}

pub(super) fn objection(
    installation: &Installation,
    event: &Event,
    call: &ToolCall,
    reading: &Reading,
) -> Option<Objection> {
    let Reading { policy, scene, analysis } = reading;
    let judgement = if installation.config.guards() {
        policy.judge(analysis, scene)
    } else {
        policy.judge_tampering(analysis, scene)
    };
    let verdict = judgement.verdict();
    if verdict == Verdict::Pass && judgement.findings.is_empty() {
        return None;
    }
    let mut rule_ids: Vec<_> = judgement.findings.iter().map(|finding| finding.entry.id().to_owned()).collect();
    let mut seen = HashSet::new();
    rule_ids.retain(|id| seen.insert(id.clone()));
    let command = if let ToolCall::Shell(command) = call { Some(command.as_str()) } else { None };
    Some(Objection {
        verdict,
        rule_ids,
        explanation: explain(&judgement, command),
        digest: permit::digest(&exact_text(call), &event.cwd),
        permit_helps: !(analysis.limit.is_some() && installation.config.isolates()),
    })
}

/// A call that is about to get its answer, and a line in the log.
pub(super) struct Attempt<'a> {
    pub installation: &'a Installation,
    pub harness: &'a Harness,
    pub event: &'a Event,
    pub call: &'a ToolCall,
}

impl Attempt<'_> {
    /// Answers an objection, spending a permit if there is one.
    pub(super) fn settle(&self, objection: &Objection) -> Reply {
        let decision = match objection.verdict {
            Verdict::Pass => Decision::Waived,
            _ if permit::redeem(&objection.digest) => Decision::AllowedOnce,
            Verdict::Ask if self.harness.can_ask => Decision::Asked,
            Verdict::Ask | Verdict::Deny => Decision::Denied,
        };
        // A log that cannot be written must not change the verdict; it only means that there is no code to give.
        let logged = self.log(decision, objection.rule_ids.clone(), objection.digest.clone()).is_ok();
        let mut reason = objection.explanation.clone();
        if logged && objection.permit_helps {
            let code = permit::code(&objection.digest);
            reason +=
                &format!("If it must run as it is, ask the user to run `agent-ops allow-once {code}` and try again.");
        }
        match decision {
            Decision::Waived | Decision::AllowedOnce => Reply::Silent,
            Decision::Asked => Reply::Ask(reason),
            Decision::Denied => Reply::Deny(reason),
        }
    }

    /// Answers with a refusal that no rule made, and that no permit lifts.
    pub(super) fn refuse(&self, refusal: &Error) -> Reply {
        let _ = self.log(Decision::Denied, vec![refusal.code.as_str().to_owned()], String::new());
        Reply::Deny(refusal.to_string())
    }

    fn log(&self, decision: Decision, rule_ids: Vec<String>, digest: String) -> Result<()> {
        let exact = exact_text(self.call);
        let shown = match self.call {
            ToolCall::Shell(command) => command,
            _ => exact.split('\0').next().unwrap_or_default(),
        };
        let record = Record {
            time: jiff::Timestamp::now(),
            decision,
            session_id: text::clip(self.event.session.as_str(), 200).into_owned(),
            harness: self.harness.id.to_owned(),
            rule_ids,
            call: secrets::excerpt(shown, 2000),
            dir: text::clip(&self.event.cwd.to_string_lossy(), 2000).into_owned(),
            digest,
        };
        Log::in_state(&self.installation.create_log_dir()?).append(&record)
    }
}

fn search_effects(search: &Search, event: &Event) -> Vec<Effect> {
    let reads =
        search.roots.iter().map(|root| Action::File(Access::Read, Target { path: root.clone(), recursive: true }));
    reads.chain([Action::Search(search.clone().into())]).map(|action| Effect::of_tool(action, &event.cwd)).collect()
}

fn effects(file: &FileCall, event: &Event) -> impl Iterator<Item = Effect> {
    // Given a folder, a tool may read all that it holds.
    let target = Target { recursive: file.access == Access::Read, ..Target::file(&file.path) };
    let content = (!file.text.is_empty())
        .then(|| Action::Content { text: file.text.as_str().into(), file: Some(target.clone()) });
    [Some(Action::File(file.access, target)), content]
        .into_iter()
        .flatten()
        .map(|action| Effect::of_tool(action, &event.cwd))
}

/// All that a permit is bound to. For other tools than the shell: what the log shows, a NUL, and the rest.
fn exact_text(call: &ToolCall) -> Cow<'_, str> {
    match call {
        ToolCall::Shell(command) => command.into(),
        ToolCall::Files(files) => {
            let paths: Vec<_> =
                files.iter().map(|file| Action::File(file.access, Target::file(&file.path)).to_string()).collect();
            files.iter().fold(paths.join("; "), |all, file| all + "\0" + &file.text).into()
        }
        ToolCall::Search(search) => format!("{}\0{search:?}", Action::Search(search.clone().into())).into(),
        ToolCall::Enter(None) => "enter a new worktree".into(),
        ToolCall::Enter(Some(path)) => format!("enter {}", path.display()).into(),
    }
}

fn explain(judgement: &Judgement<'_>, command: Option<&str>) -> String {
    let mut stopping: Vec<&Finding<'_>> = Vec::new();
    for finding in judgement.findings.iter().filter(|finding| finding.verdict() > Verdict::Pass) {
        if stopping.len() < 3 && stopping.iter().all(|listed| listed.entry.id() != finding.entry.id()) {
            stopping.push(finding);
        }
    }
    let described = stopping.into_iter().map(|finding| {
        let (rule, code) = (
            finding.entry.rule(),
            if finding.verdict() == Verdict::Deny { Code::PolicyDenied } else { Code::PolicyAsk },
        );
        let part = command.and_then(|command| command.get(finding.span.clone())).unwrap_or(&finding.effect);
        format!(
            "{code}: Rule {} stops `{}`. {} {}\n",
            rule.id,
            secrets::excerpt(part, 200),
            rule.reason,
            rule.alternative
        )
    });
    let limit = judgement
        .limit
        .map(|limit| format!("{}: Refused because {limit}. Split it into simpler commands.\n", Code::LimitExceeded));
    limit.into_iter().chain(described).collect()
}
