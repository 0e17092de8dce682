//! Puts a tool call before the policy engine, and words the answer for the agent.

use std::borrow::Cow;
use std::path::Path;

use super::decode::{Event, FileCall, ToolCall};
use super::reply::Reply;
use crate::env;
use crate::error::{Code, Result};
use crate::fs::path;
use crate::harness::Harness;
use crate::installation::Installation;
use crate::policy::log::{Decision, Log, Record};
use crate::policy::{Finding, Judgement, Policy, Scene, Verdict, permit};
use crate::shell::{Access, Action, Analysis, Effect, Target};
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
        ToolCall::Files(files) => {
            Analysis { effects: files.iter().flat_map(|file| effects(file, event)).collect(), limit: None }
        }
        ToolCall::Enter(_) => Analysis::default(),
    };
    analysis.effects.retain(|effect| match (&effect.action, goal_file) {
        (Action::File(Access::Write | Access::Replace, Target { path: word, .. }), Some(goal)) => {
            Path::new(&word.text).file_name() != goal.file_name() || path::real(word.text.as_ref()) != goal
        }
        _ => true,
    });
    Ok(Reading { policy, scene, analysis })
}

pub(super) fn judge(
    installation: &Installation,
    harness: &Harness,
    event: &Event,
    call: &ToolCall,
    reading: &Reading,
) -> Reply {
    let Reading { policy, scene, analysis } = reading;
    let command = if let ToolCall::Shell(command) = call { Some(command.as_str()) } else { None };
    let judgement = if installation.config.guards() {
        policy.judge(analysis, scene)
    } else {
        policy.judge_tampering(analysis, scene)
    };
    let verdict = judgement.verdict();
    if verdict == Verdict::Pass && judgement.findings.is_empty() {
        return Reply::Silent;
    }

    let exact = exact_text(call);
    let digest = permit::digest(&exact, &event.cwd);
    let decision = match verdict {
        Verdict::Pass => Decision::Waived,
        _ if permit::redeem(&digest) => Decision::AllowedOnce,
        Verdict::Ask if harness.can_ask => Decision::Asked,
        Verdict::Ask | Verdict::Deny => Decision::Denied,
    };
    let mut rule_ids: Vec<_> = judgement.findings.iter().map(|finding| finding.entry.id().to_owned()).collect();
    let mut seen = std::collections::HashSet::new();
    rule_ids.retain(|id| seen.insert(id.clone()));
    let shown = command.or_else(|| exact.split('\0').next()).unwrap_or_default();
    let record = Record {
        time: jiff::Timestamp::now(),
        decision,
        session_id: text::clip(event.session.as_str(), 200).into_owned(),
        harness: harness.id.to_owned(),
        rule_ids,
        call: secrets::excerpt(shown, 2000),
        dir: text::clip(&event.cwd.to_string_lossy(), 2000).into_owned(),
        digest,
    };
    // A log that cannot be written must not change the verdict; it only means that there is no code to give.
    let logged = installation.create_log_dir().and_then(|state| Log::in_state(&state).append(&record)).is_ok();
    let code = permit::code(&record.digest);
    // Past a limit the write guard refuses too, and knows no permits.
    let way_out = if logged && !(analysis.limit.is_some() && installation.config.isolates()) {
        format!("If it must run as it is, ask the user to run `agent-ops allow-once {code}` and try again.")
    } else {
        String::new()
    };
    match decision {
        Decision::Waived | Decision::AllowedOnce => Reply::Silent,
        Decision::Asked => Reply::Ask(explain(&judgement, command) + &way_out),
        Decision::Denied => Reply::Deny(explain(&judgement, command) + &way_out),
    }
}

fn effects(file: &FileCall, event: &Event) -> impl Iterator<Item = Effect> {
    // A search tool reads all that a folder holds.
    let target = Target { recursive: file.access == Access::Read, ..Target::file(&file.path) };
    let content = (!file.text.is_empty())
        .then(|| Action::Content { text: file.text.as_str().into(), file: Some(target.clone()) });
    [Some(Action::File(file.access, target)), content]
        .into_iter()
        .flatten()
        .map(|action| Effect::of_tool(action, &event.cwd))
}

/// All that a permit is bound to. For file tools: the paths, a NUL, and the text.
fn exact_text(call: &ToolCall) -> Cow<'_, str> {
    match call {
        ToolCall::Shell(command) => command.into(),
        ToolCall::Files(files) => {
            let paths: Vec<_> =
                files.iter().map(|file| Action::File(file.access, Target::file(&file.path)).to_string()).collect();
            files.iter().fold(paths.join("; "), |all, file| all + "\0" + &file.text).into()
        }
        ToolCall::Enter(_) => Cow::default(),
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
