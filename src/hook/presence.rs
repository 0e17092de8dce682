//! Notes what a session is doing, for `status` and the Office. It never changes an answer.

use std::time::Duration;

use super::event::{HookEvent, Moment};
use super::reply::Reply;
use super::turn::begin_session;
use crate::config::Scope;
use crate::harness::Harness;
use crate::office;
use crate::project::Project;
use crate::session::{GONE_AFTER, Presence, Sign};

/// Within this of the last call, a tool call takes the Office to be up.
const RECENT: Duration = Duration::from_mins(1);
const MAX_ID_BYTES: usize = 200;

/// A user's installation leaves nothing in the repositories that it only guards.
fn is_kept(project: &Project, scope: Scope) -> bool {
    let config = &project.config;
    config.watches_stops()
        || config.isolates()
        || config.features.office.enabled
        || (scope == Scope::Project && config.guards())
}

pub(super) fn arrive(project: &Project, scope: Scope, harness: &Harness, event: &HookEvent) {
    if !is_kept(project, scope) {
        return;
    }
    let presence = Presence::of(project, &event.session);
    let summons = project.config.features.office.enabled && is_news_for_the_office(event, &presence);
    note_signs(&presence, harness, event);
    if summons && event.session.as_str().len() <= MAX_ID_BYTES {
        // Where a feature needs this record, it tries again and reports the fault.
        let _ = begin_session(project, harness, event);
        office::summon(project);
    }
}

fn note_signs(presence: &Presence, harness: &Harness, event: &HookEvent) {
    match event.moment {
        Moment::SessionStart => note_start(presence),
        _ => presence.note(Sign::Seen),
    }
    match &event.moment {
        Moment::Prompt(prompt) if !harness.is_notice(prompt) => {
            presence.clear(Sign::Asked);
            presence.clear(Sign::Closed);
        }
        // An answer need not come as a prompt. An agent that works on has had one, or does without.
        Moment::BeforeTool(_) if event.agent.is_none() => presence.clear(Sign::Asked),
        _ => {}
    }
    match event.moment {
        Moment::SessionStart | Moment::Prompt(_) | Moment::Stop { .. } => presence.note_process(harness),
        Moment::BeforeTool(_) => presence.note_process_if_replaced(harness),
        _ => {}
    }
}

/// Some harnesses announce a start in the middle of a turn: after its prompt, or when they compact.
fn note_start(presence: &Presence) {
    let is_in_turn = presence.is_in_turn() && presence.was_seen_within(GONE_AFTER) && !presence.has_process_ended();
    presence.note(Sign::Seen);
    if !is_in_turn {
        presence.note(Sign::Started);
    }
    presence.clear(Sign::Closed);
}

fn is_news_for_the_office(event: &HookEvent, presence: &Presence) -> bool {
    match event.moment {
        Moment::SessionEnd => false,
        Moment::BeforeTool(_) | Moment::AfterTool(_) => !presence.was_seen_within(RECENT),
        _ => true,
    }
}

pub(super) fn depart(project: &Project, scope: Scope, event: &HookEvent, reply: &Reply) {
    let turn_ends = matches!(event.moment, Moment::Stop { .. }) && !matches!(reply, Reply::Block(_));
    if !turn_ends || !is_kept(project, scope) {
        return;
    }
    let presence = Presence::of(project, &event.session);
    // Where no prompt is announced, a second stop shows that the question was answered.
    if presence.time(Sign::Asked).is_some_and(|asked| presence.time(Sign::Stopped) > Some(asked)) {
        presence.clear(Sign::Asked);
    }
    presence.note(Sign::Stopped);
}
