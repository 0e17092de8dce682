//! `status`

use std::time::Duration;

use clap::Args;
use unicode_width::UnicodeWidthStr;

use super::board::{self, Board};
use super::output::Report;
use super::{Common, terminal};
use crate::error::{Result, bail};
use crate::installation::Installation;
use crate::outcome::Success;
use crate::status::{Checkouts, Mark, Room, Snapshot};
use crate::store;
use crate::text::{self, json};

#[derive(Args, Default)]
pub(super) struct Status {
    /// Keep it live, until Ctrl-C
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
            // A fault that comes later, such as a config in the middle of an edit, may pass.
            let seen = match snapshot(&mut checkouts) {
                Err(error) if shown.is_none() => return Err(error),
                seen => seen,
            };
            let news = Some(seen.as_ref().map(|snapshot| json::value(&snapshot.rooms)).map_err(ToString::to_string));
            if board::is_live() && terminal::is_watched() && !common.json {
                board.show_text(&seen.map_or_else(|error| error.to_string(), |snapshot| render(&snapshot)));
            } else if news != shown {
                super::output::Sink::printing(common).deliver(seen.map(|snapshot| report(&snapshot)));
            }
            shown = news;
            checkouts.forget_unwanted();
            std::thread::sleep(Duration::from_millis(700));
        }
        Ok(Report::new(Success::Status, serde_json::Value::Null, ""))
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
    Report::new(Success::Status, json::value(snapshot), render(snapshot))
}

fn render(snapshot: &Snapshot) -> String {
    let own: Vec<_> = snapshot.repositories.iter().flat_map(|each| each.own_worktrees.clone()).collect();
    let own = (!own.is_empty())
        .then(|| format!("Worktrees of your own: {}. `agent-ops worktree list` shows them.", own.join(", ")));
    if snapshot.rooms.is_empty() {
        return format!(
            "No session or run is at work here. {}",
            own.as_deref().unwrap_or("`agent-ops --help` lists the commands.")
        );
    }
    // One page shows many repositories, but the caller stands in this one.
    let from_here: Vec<_> =
        snapshot.repositories.iter().map(|each| format!("cd {} && agent-ops", text::quote(&each.path))).collect();
    let mut needs = Vec::new();
    for (room, need) in snapshot.rooms.iter().flat_map(|room| room.needs.iter().map(move |need| (room, need))) {
        let text = need.text.replace('\n', "\n  | ");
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
            or_dash(room.worktree.as_ref().map(ToString::to_string)),
            json::word(&room.status),
            json::word(&room.progress.phase),
            or_dash((criteria.total > 0).then(|| format!("{}/{}", criteria.passed, criteria.total))),
            mark(room.progress.verify),
            mark(room.progress.review),
            or_dash((room.last_activity > 0).then(|| terminal::ago(snapshot.generated_at - room.last_activity))),
            or_dash(room.task_id.as_ref().zip(room.title.as_ref()).map(|(id, title)| format!("{id} {title}"))),
        ]
    };
    let heading = ["WHO", "HARNESS", "WORKTREE", "STATE", "PHASE", "CRITERIA", "VERIFY", "REVIEW", "ACTIVE", "TASK"];
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(snapshot.rooms.iter().map(row)).collect();
    let table = fitted(&rows, board::width().filter(|_| terminal::is_watched()).unwrap_or(usize::MAX));
    format!("{}\n{}\n\n{}", terminal::section("Waiting for you:", &needs), table.trim_end(), own.unwrap_or_default())
        .trim()
        .to_owned()
}

/// In a narrow terminal, each room's harness, worktree and task go on a line of their own.
fn fitted(rows: &[[String; 10]], width: usize) -> String {
    let table = terminal::table(rows);
    if table.lines().all(|line| line.width() < width) {
        return table;
    }
    let narrow: Vec<_> = rows.iter().map(|row| [0, 3, 4, 5, 6, 7, 8].map(|column| row[column].clone())).collect();
    let mut lines = Vec::new();
    for (number, (line, [_, harness, worktree, .., task])) in terminal::table(&narrow).lines().zip(rows).enumerate() {
        let known: Vec<_> = [harness, worktree, task].into_iter().filter(|cell| *cell != "-").cloned().collect();
        lines.push(line.to_owned());
        lines.extend((number > 0).then(|| board::cut(&format!("  {}", known.join(", ")), width - 1)));
    }
    lines.join("\n")
}
