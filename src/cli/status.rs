//! `status`

use std::time::Duration;

use clap::Args;

use super::board::{self, Board};
use super::output::Report;
use super::{Common, terminal};
use crate::error::{Code, Result, bail};
use crate::installation::Installation;
use crate::status::{Checkouts, Mark, Room, Snapshot};
use crate::store;
use crate::text::{self, json};

#[derive(Args, Default)]
pub(super) struct Status {
    /// Keep it live
    #[arg(long)]
    watch: bool,
}

impl Status {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        if !self.watch {
            return Ok(report(&snapshot(&mut Checkouts::default())?));
        }
        if common.output.is_some() {
            bail!(Usage, "`--watch` has no last result to write. Leave out `--output`, or `--watch`.");
        }
        let (board, mut checkouts, mut shown) = (Board::default(), Checkouts::rationed(), None);
        while terminal::has_reader() {
            let snapshot = snapshot(&mut checkouts)?;
            let rooms = Some(json::value(&snapshot.rooms));
            if board::is_live() && terminal::is_watched() && !common.json {
                board.show(&render(&snapshot).lines().map(|line| [line.to_owned()]).collect::<Vec<_>>());
            } else if rooms != shown {
                super::output::Sink::printing(common).deliver(Ok(report(&snapshot)));
            }
            shown = rooms;
            checkouts.forget_unwanted();
            std::thread::sleep(Duration::from_millis(700));
        }
        Ok(Report::new(Code::Status, serde_json::Value::Null, ""))
    }
}

/// What needs a person comes first, and what is closed comes last.
fn snapshot(checkouts: &mut Checkouts) -> Result<Snapshot> {
    let mut snapshot = Snapshot::at(store::now());
    snapshot.add(&Installation::current_project()?, checkouts)?;
    snapshot
        .rooms
        .sort_by_key(|room| (room.needs.is_empty(), room.needs.first().map(|need| need.kind), room.closed_at));
    Ok(snapshot)
}

fn report(snapshot: &Snapshot) -> Report {
    Report::new(Code::Status, json::value(snapshot), render(snapshot))
}

fn ago(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..60 => format!("{seconds}s ago"),
        seconds @ ..3600 => format!("{}m ago", seconds / 60),
        seconds @ ..86_400 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

fn render(snapshot: &Snapshot) -> String {
    if snapshot.rooms.is_empty() {
        return "No session or run is at work here. `agent-ops --help` lists the commands.".into();
    }
    // One page shows many repositories, but the caller stands in this one.
    let from_here: Vec<_> =
        snapshot.repositories.iter().map(|each| format!("cd {} && agent-ops", text::quote(&each.path))).collect();
    let mut needs = Vec::new();
    for (room, need) in snapshot.rooms.iter().flat_map(|room| room.needs.iter().map(move |need| (room, need))) {
        let text = need.text.replace('\n', "\n    ");
        needs.push(format!("{} ({}): {text}", terminal::cell(&room.name), json::word(&need.kind)));
        needs.extend(
            need.command.iter().map(|line| format!("  $ {}", line.replacen(&from_here.concat(), "agent-ops", 1))),
        );
    }
    let or_dash = |text: Option<String>| text.map_or("-".into(), |text| terminal::cell(&text));
    let mark = |mark: Option<Mark>| or_dash(mark.as_ref().map(json::word));
    let row = |room: &Room| {
        let criteria = room.progress.criteria;
        [
            terminal::cell(&room.name),
            room.harness.clone(),
            or_dash(room.worktree.clone()),
            json::word(&room.status),
            json::word(&room.progress.phase),
            or_dash((criteria.total > 0).then(|| format!("{}/{}", criteria.passed, criteria.total))),
            mark(room.progress.verify),
            mark(room.progress.review),
            or_dash((room.last_activity > 0).then(|| ago(snapshot.generated_at - room.last_activity))),
            or_dash(room.task_id.as_ref().zip(room.title.as_ref()).map(|(id, title)| format!("{id} {title}"))),
        ]
    };
    let heading = ["WHO", "HARNESS", "WORKTREE", "STATE", "PHASE", "CRITERIA", "VERIFY", "REVIEW", "ACTIVE", "TASK"];
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(snapshot.rooms.iter().map(row)).collect();
    format!("{}\n{}", terminal::section("Waiting for you:", &needs), terminal::table(&rows)).trim_start().to_owned()
}
