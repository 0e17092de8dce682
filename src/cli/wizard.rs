//! Asks, in a terminal, for each choice that no flag has made.

use std::io;

use cliclack::{confirm, intro, log, multiselect, outro, select, spinner};

use crate::config::{Profile, Scope, WorktreeMode};
use crate::error::{Code, Error, Result};
use crate::harness::Harness;
use crate::install::Choices;
use crate::project;

fn cancelled(_: io::Error) -> Error {
    Code::Interrupted.error("Nothing was changed.")
}

pub(super) fn ask(scope: Option<Scope>, choices: &mut Choices) -> Result<Scope> {
    intro("agent-ops")
        .and_then(|()| log::remark("Arrows move, Space selects, Enter goes on, and Esc cancels."))
        .map_err(cancelled)?;
    let scope = scope.map_or_else(ask_scope, Ok).map_err(cancelled)?;
    if choices.harnesses.is_empty() {
        choices.harnesses = ask_harnesses("Which harnesses?", &Harness::present(), true).map_err(cancelled)?;
    }
    if choices.profiles.is_empty() {
        choices.profiles = ask_profiles(scope).map_err(cancelled)?;
    }
    let yes_or_no = |answer: Option<bool>, question: &str, default: bool| {
        answer.map_or_else(|| confirm(question).initial_value(default).interact(), Ok).map_err(cancelled)
    };
    choices.completion_gate =
        Some(yes_or_no(choices.completion_gate, "Send an agent back when it stops with unproven changes?", true)?);
    if choices.reviewers.is_none() {
        let chosen = ask_harnesses("Which reviewers, if any? Each is asked one trivial question now.", &[], false)
            .map_err(cancelled)?;
        choices.reviewers = Some(answering(chosen)?);
    }
    let isolates = yes_or_no(
        choices.worktree.map(|mode| mode == WorktreeMode::Auto),
        "Give each session its own worktree? (recommended)",
        true,
    )?;
    choices.worktree = Some(if isolates { WorktreeMode::Auto } else { WorktreeMode::Off });
    choices.office = Some(yes_or_no(choices.office, "Turn on Office, the live view?", false)?);
    outro("Here is the plan.").map_err(cancelled)?;
    Ok(scope)
}

fn ask_scope() -> io::Result<Scope> {
    select("Install for whom?")
        .item(Scope::Project, "This repository", "shared through git")
        .item(Scope::User, "You", "in every directory")
        .initial_value(if project::current_repo().is_ok() { Scope::Project } else { Scope::User })
        .interact()
}

fn ask_harnesses(
    question: &str,
    preselected: &[&'static Harness],
    required: bool,
) -> io::Result<Vec<&'static Harness>> {
    let present = Harness::present();
    let items: Vec<_> = Harness::all()
        .into_iter()
        .map(|harness| (harness.id, &harness.name, if present.contains(&harness) { "found" } else { "" }))
        .collect();
    let ids = multiselect(question)
        .items(&items)
        .initial_values(preselected.iter().map(|harness| harness.id).collect())
        .required(required)
        .interact()?;
    Ok(ids.into_iter().filter_map(Harness::find).collect())
}

fn ask_profiles(scope: Scope) -> io::Result<Vec<Profile>> {
    let mut items = vec![
        (Profile::Core, "core", "the rule text, tasks and verification"),
        (Profile::Guardrails, "guardrails", "refuse destructive tool calls"),
        (Profile::Advisory, "advisory", "a summary at session start"),
    ];
    if scope == Scope::Project {
        items.push((Profile::Loop, "loop", "guardrails, and the goal handed back to long sessions"));
        items.push((Profile::Run, "run", "loop, and large changes go to an unattended run"));
    }
    let items: Vec<_> =
        items.into_iter().map(|(profile, name, purpose)| (profile, format!("{name}: {purpose}"), "")).collect();
    multiselect("Which profiles?").items(&items).initial_values(vec![Profile::Core, Profile::Guardrails]).interact()
}

/// The reviewers that answer, and those that the user keeps although they do not.
fn answering(chosen: Vec<&'static Harness>) -> Result<Vec<&'static Harness>> {
    let mut kept = Vec::new();
    for harness in chosen {
        let progress = spinner();
        progress.start(format!("Asking {}", harness.name));
        let complaint = harness.probe()?;
        progress.stop(format!("{} {}", harness.name, if complaint.is_none() { "answers" } else { "did not answer" }));
        let keep = |complaint: String| {
            log::warning(crate::text::printable(&complaint))
                .and_then(|()| confirm("Keep it as a reviewer anyway?").interact())
        };
        if complaint.map_or(Ok(true), keep).map_err(cancelled)? {
            kept.push(harness);
        }
    }
    Ok(kept)
}
