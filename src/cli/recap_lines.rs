//! Words a recap as sections of items, which the terminal and Markdown then lay out in their own ways.

use std::cmp::Reverse;
use std::path::Path;

use jiff::{Timestamp, ZonedDateTime};

use crate::fs::path;
use crate::model::{AcceptedWork, Event, JournalEntry, TaskTitle};
use crate::recap::{Ending, Recap, RepositoryRecap, Unfinished};
use crate::text::{self, json};
use crate::{advice, env, upkeep};

pub(super) struct Page {
    pub title: String,
    /// Only those with an item.
    pub sections: Vec<Section>,
    pub remarks: Vec<String>,
}

pub(super) struct Section {
    pub heading: &'static str,
    /// It gets more of the screen.
    pub is_urgent: bool,
    pub items: Vec<Item>,
}

/// Only `label` is known to hold nothing that an agent chose.
#[derive(Default)]
pub(super) struct Item {
    time: Option<i64>,
    pub label: String,
    pub text: String,
    pub detail: Option<String>,
    pub command: Option<String>,
}

pub(super) struct Wording {
    pub now: ZonedDateTime,
    pub names_repositories: bool,
    /// There, a command of the one repository needs no `cd`.
    pub is_in_main_checkout: bool,
}

impl Item {
    fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), text: text.into(), ..Self::default() }
    }
}

impl Wording {
    pub(super) fn page(&self, recap: &Recap) -> Page {
        let unread = recap.unread.iter().map(|each| Item::new("skipped", format!("{}: {}", each.path, each.problem)));
        let mut sections = vec![
            Section { is_urgent: true, ..self.section("Needs you", recap, needs) },
            self.section("Landed or proposed", recap, delivered),
            self.section("Unverified or discarded", recap, unfinished),
            self.section("Changed tests", recap, tests),
            self.section("Losses", recap, losses),
            self.section("Refusals", recap, refusals),
        ];
        let mut remarks = Vec::new();
        if sections.iter().all(|section| section.items.is_empty()) {
            remarks.push("Nothing needs you, and there is nothing to report.".to_owned());
        }
        if self.now.timestamp().as_second() - recap.since > upkeep::KEPT_FOR.as_secs().cast_signed() {
            remarks.push(format!("Records are kept for {} days.", upkeep::KEPT_FOR.as_secs() / 86_400));
        }
        sections.push(Section { heading: "Not read", is_urgent: false, items: unread.collect() });
        sections.retain(|section| !section.items.is_empty());
        Page { title: self.title(recap), sections, remarks }
    }

    fn title(&self, recap: &Recap) -> String {
        let since = self.local(recap.since).strftime("Since %a %Y-%m-%d %H:%M");
        match recap.repositories.len() {
            _ if !self.names_repositories => since.to_string(),
            1 => format!("{since}, in 1 repository"),
            count => format!("{since}, in {count} repositories"),
        }
    }

    /// Items with a time come newest first.
    fn section(&self, heading: &'static str, recap: &Recap, items_of: fn(&RepositoryRecap) -> Vec<Item>) -> Section {
        let mut items = Vec::new();
        for repository in &recap.repositories {
            items.extend(items_of(repository).into_iter().map(|item| self.placed(item, repository)));
        }
        items.sort_by_key(|item| Reverse(item.time));
        Section { heading, is_urgent: false, items }
    }

    /// Says when and where it was, as far as the reader needs that.
    fn placed(&self, mut item: Item, repository: &RepositoryRecap) -> Item {
        if let Some(time) = item.time.map(|time| self.local(time)) {
            let format = if time.date() == self.now.date() { "%H:%M" } else { "%b %-d %H:%M" };
            item.label = format!("{} {}", time.strftime(format), item.label);
        }
        if self.names_repositories {
            let place = path::shown(Path::new(&repository.path), &env::home().unwrap_or_default());
            item.text = format!("[{place}] {}", item.text);
        } else if self.is_in_main_checkout {
            let going_there = format!("cd {} && agent-ops ", text::quote(&repository.path));
            if let Some(rest) = item.command.as_ref().and_then(|line| line.strip_prefix(&going_there)) {
                item.command = Some(format!("agent-ops {rest}"));
            }
        }
        item
    }

    fn local(&self, seconds: i64) -> ZonedDateTime {
        Timestamp::from_second(seconds).unwrap_or_default().to_zoned_datetime(self.now.time_zone().clone())
    }
}

fn needs(recap: &RepositoryRecap) -> Vec<Item> {
    let items = recap.needs.iter().map(|need| Item {
        command: need.command.clone(),
        ..Item::new(&need.kind, format!("{}: {}", need.who, need.text))
    });
    items.collect()
}

fn delivered(recap: &RepositoryRecap) -> Vec<Item> {
    recap.delivered.iter().rev().filter_map(delivery).collect()
}

fn delivery(JournalEntry { time, event }: &JournalEntry) -> Option<Item> {
    let work = event.accepted_work()?;
    let tasks = TaskTitle::list(&work.tasks);
    let item = match event {
        Event::Landed { target, commit, .. } => Item::new("landed", format!("{commit:.12} on {target}: {tasks}")),
        Event::Pushed { place, commit, .. } => Item::new("pushed", format!("{commit:.12} to {place}: {tasks}")),
        Event::Approval { target, commit, .. } => Item::new("proposed", format!("{commit:.12} for {target}: {tasks}")),
        _ => Item::new("completed", tasks),
    };
    Some(Item { time: Some(*time), detail: Some(proof(work)), ..item })
}

/// A waiver comes first, where no narrow screen cuts it off.
fn proof(work: &AcceptedWork) -> String {
    let mut parts: Vec<_> = work.waivers.iter().map(|reason| format!("WAIVED, not proven: {reason}")).collect();
    parts.extend(work.verifiers.iter().map(|run| format!("{} {}: {}", run.status.as_str(), run.id, run.summary)));
    if work.verifiers.is_empty() {
        parts.push("no verifier ran".into());
    }
    if !work.reviewers.is_empty() {
        parts.push(format!("reviewed by {}", work.reviewers.join(" and ")));
    }
    parts.join("; ")
}

fn unfinished(recap: &RepositoryRecap) -> Vec<Item> {
    let items = recap.unfinished.iter().rev().map(|Unfinished { time, ending, command }| Item {
        time: Some(*time),
        command: command.clone(),
        ..ended(ending)
    });
    items.collect()
}

fn ended(ending: &Ending) -> Item {
    match ending {
        Ending::Unverified { tasks, was_accepted_later: true, .. } => {
            Item::new("unverified, and accepted later", TaskTitle::list(tasks))
        }
        Ending::Unverified { session_id, tasks, reason, .. } => Item {
            detail: Some(reason.clone()),
            ..Item::new("unverified", format!("{}, in session {session_id}", TaskTitle::list(tasks)))
        },
        Ending::BrokenOff { session_id } => {
            Item::new("broken off", format!("Session {session_id} went away before the gate let its turn end."))
        }
        Ending::Unanswered { session_id, text } => Item::new("unanswered", format!("{session_id}: {text}")),
        Ending::LeftOpen { task } => Item::new("left open", format!("{} {}", task.id, task.title)),
        Ending::Rejected { tasks, reason, was_accepted_later, .. } => {
            let label = if *was_accepted_later { "rejected, and then revised" } else { "rejected" };
            Item { detail: Some(reason.clone()), ..Item::new(label, TaskTitle::list(tasks)) }
        }
        Ending::Discarded { worktree, tasks, .. } => {
            Item::new("discarded", format!("{}, with the worktree {worktree}", TaskTitle::list(tasks)))
        }
        Ending::Archived { task } => Item::new("archived", format!("{} {}", task.id, task.title)),
        Ending::RunFailed { run_id, text } => Item::new("failed", format!("{run_id}: {text}")),
        Ending::RunStopped { run_id, text } => Item::new("stopped", format!("{run_id}: {text}")),
    }
}

fn tests(recap: &RepositoryRecap) -> Vec<Item> {
    let mut items = Vec::new();
    for noted in &recap.tests {
        let tasks = noted.tasks.iter().map(|task| task.id.as_str()).collect::<Vec<_>>().join(", ");
        let changed = noted.notes.changed_tests.iter().map(|test| format!("{}: {}", test.tests, test.reason));
        items.extend(changed.chain(advice::other_test_notes(&noted.notes)).map(|line| Item::new(&tasks, line)));
    }
    items
}

fn losses(recap: &RepositoryRecap) -> Vec<Item> {
    let items = recap.losses.iter().rev().map(|loss| Item {
        time: Some(loss.time),
        command: loss.command.clone(),
        ..Item::new("lost", &loss.text)
    });
    items.collect()
}

fn refusals(recap: &RepositoryRecap) -> Vec<Item> {
    let items = recap.refusals.iter().map(|group| {
        let label = format!("{} {}", group.count, json::word(&group.decision));
        Item::new(label, format!("{}, last for {}", group.rule_ids.join(", "), group.last_call))
    });
    items.collect()
}
