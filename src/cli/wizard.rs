//! Asks, in a terminal, for each choice that no flag has made.

use std::io;

use cliclack::{MultiSelect, confirm, intro, log, multiselect, outro, select, spinner};

use crate::config::{Profile, Scope, WorktreeMode};
use crate::error::{Code, Error, Result};
use crate::harness::Harness;
use crate::install::{self, Choices, Site};
use crate::project;

fn cancelled(_: io::Error) -> Error {
    Code::Interrupted.error("Nothing was changed.")
}

pub(super) fn ask(scope: Option<Scope>, choices: &mut Choices) -> Result<Scope> {
    let scope = ask_essentials(scope, choices).map_err(cancelled)?;
    if choices.reviewers.is_none() {
        choices.reviewers = Some(ask_reviewers()?);
    }
    ask_extras(choices).map_err(cancelled)?;
    Ok(scope)
}

fn ask_essentials(scope: Option<Scope>, choices: &mut Choices) -> io::Result<Scope> {
    intro("agent-ops")?;
    log::remark("Arrows move, Space selects, Enter goes on, and Esc cancels.")?;
    let scope = scope.map_or_else(ask_scope, Ok)?;
    if choices.harnesses.is_empty() {
        let present = Harness::present().iter().map(|harness| harness.id).collect();
        choices.harnesses = harnesses(
            harness_menu("Which harnesses?", Harness::all()).initial_values(present).required(true).interact()?,
        );
    }
    if choices.profiles.is_empty() {
        choices.profiles = ask_profiles(scope)?;
    }
    if choices.completion_gate.is_none() {
        let question = "Send an agent back when it stops with unproven changes?";
        let can_prove = Site::new(scope).is_ok_and(|site| install::finds_a_verifier(&site));
        choices.completion_gate = Some(confirm(question).initial_value(can_prove).interact()?);
    }
    Ok(scope)
}

fn ask_extras(choices: &mut Choices) -> io::Result<()> {
    if choices.worktree.is_none() {
        let isolates =
            confirm("Give each session its own worktree? (for several at once)").initial_value(false).interact()?;
        choices.worktree = Some(if isolates { WorktreeMode::Auto } else { WorktreeMode::Off });
    }
    if choices.office.is_none() {
        choices.office = Some(confirm("Turn on Office, the live view?").initial_value(false).interact()?);
    }
    outro("Here is the plan.")
}

fn ask_scope() -> io::Result<Scope> {
    select("Install for whom?")
        .item(Scope::Project, "This repository", "shared through git")
        .item(Scope::User, "You", "in every directory")
        .initial_value(if project::current_repo().is_ok() { Scope::Project } else { Scope::User })
        .interact()
}

/// Its answer is a list of ids.
fn harness_menu(question: &str, offered: Vec<&'static Harness>) -> MultiSelect<&'static str> {
    let present = Harness::present();
    let mut menu = multiselect(question);
    for harness in offered {
        menu = menu.item(harness.id, &harness.name, if present.contains(&harness) { "found" } else { "" });
    }
    menu
}

fn harnesses(ids: Vec<&str>) -> Vec<&'static Harness> {
    ids.into_iter().filter_map(Harness::find).collect()
}

fn ask_profiles(scope: Scope) -> io::Result<Vec<Profile>> {
    let mut menu = multiselect("Which profiles?")
        .item(Profile::Core, "core: the rule text, tasks and verification", "")
        .item(Profile::Guardrails, "guardrails: refuse destructive tool calls", "")
        .item(Profile::Advisory, "advisory: a summary at session start", "");
    if scope == Scope::Project {
        menu = menu.item(Profile::Loop, "loop: guardrails, and the goal handed back to long sessions", "");
        menu = menu.item(Profile::Run, "run: loop, and large changes go to an unattended run", "");
    }
    menu.initial_values(vec![Profile::Core, Profile::Guardrails]).interact()
}

/// The chosen reviewers that answer, and those that the user keeps although they do not.
fn ask_reviewers() -> Result<Vec<&'static Harness>> {
    let question = "Which reviewers, if any? Each is asked one trivial question now.";
    let able: Vec<_> = Harness::present().into_iter().filter(|harness| harness.can_review()).collect();
    if able.is_empty() {
        return Ok(Vec::new());
    }
    let chosen = harness_menu(question, able).required(false).interact().map_err(cancelled)?;
    let mut kept = Vec::new();
    for harness in harnesses(chosen) {
        let progress = spinner();
        progress.start(format!("Asking {}", harness.name));
        let complaint = harness.probe()?;
        progress.stop(format!("{} {}", harness.name, if complaint.is_none() { "answers" } else { "did not answer" }));
        let keeps = match complaint {
            Some(complaint) => ask_to_keep(&complaint).map_err(cancelled)?,
            None => true,
        };
        if keeps {
            kept.push(harness);
        }
    }
    Ok(kept)
}

fn ask_to_keep(complaint: &str) -> io::Result<bool> {
    log::warning(crate::text::printable(complaint))?;
    confirm("Keep it as a reviewer anyway?").interact()
}
