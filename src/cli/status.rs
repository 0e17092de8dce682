//! `status`

use std::path::Path;
use std::time::Duration;

use clap::Args;
use unicode_width::UnicodeWidthStr;

use super::board::{self, Board};
use super::common::Common;
use super::output::Report;
use super::terminal;
use crate::error::{Result, bail};
use crate::git::Repo;
use crate::installation::Installation;
use crate::model::TestNotes;
use crate::outcome::Success;
use crate::status::{CheckoutCache, Progress, Room, StatusView, command_in};
use crate::text::{self, json};
use crate::{advice, env, store};

#[derive(Args, Default)]
pub(super) struct Status {
    /// Keep it live, until Ctrl-C
    #[arg(long)]
    watch: bool,
}

impl Status {
    pub(super) fn run(self, common: &Common) -> Result<Report> {
        if !self.watch {
            return Ok(report(&view(&mut CheckoutCache::default())?));
        }
        if common.output.is_some() {
            bail!(Usage, "`--watch` has no last result to write. Leave out `--output`, or `--watch`.");
        }
        let board = Board::default();
        let mut checkouts = CheckoutCache::rationed();
        let mut shown = None;
        while terminal::has_reader() {
            // A fault that comes later, such as a config in the middle of an edit, may pass.
            let seen = match view(&mut checkouts) {
                Err(error) if shown.is_none() => return Err(error),
                seen => seen,
            };
            let news = Some(seen.as_ref().map(|view| json::value(&view.rooms)).map_err(ToString::to_string));
            if board::is_live() && terminal::is_watched() && !common.json {
                board.show_text(&seen.map_or_else(|error| error.to_string(), |view| render(&view)));
            } else if news != shown {
                super::output::Sink::printing(common).deliver(seen.map(|view| report(&view)));
            }
            shown = news;
            checkouts.forget_unwanted();
            std::thread::sleep(Duration::from_millis(700));
        }
        Ok(Report::new(Success::Status, serde_json::Value::Null, ""))
    }
}

/// What needs a person comes first, and what is closed comes last.
fn view(checkouts: &mut CheckoutCache) -> Result<StatusView> {
    let mut view = StatusView::at(store::now());
    view.add(&Installation::current_project()?, checkouts)?;
    view.rooms.sort_by_key(|room| (room.needs.is_empty(), room.needs.first().map(|need| need.kind), room.closed_at));
    Ok(view)
}

fn report(view: &StatusView) -> Report {
    Report::new(Success::Status, json::value(view), render(view))
}

fn render(view: &StatusView) -> String {
    let own: Vec<_> = view.repositories.iter().flat_map(|each| each.own_worktrees.clone()).collect();
    let own = (!own.is_empty())
        .then(|| format!("Worktrees of your own: {}. `agent-ops worktree list` shows them.", own.join(", ")));
    if view.rooms.is_empty() {
        return format!(
            "No session or run is at work here. {}",
            own.as_deref().unwrap_or("`agent-ops --help` lists the commands.")
        );
    }
    let heading = ["WHO", "HARNESS", "WORKTREE", "STATE", "PHASE", "CRITERIA", "VERIFY", "REVIEW", "ACTIVE", "TASK"];
    let rows: Vec<_> = [heading.map(String::from)]
        .into_iter()
        .chain(view.rooms.iter().map(|room| row(room, view.generated_at)))
        .collect();
    let table = fitted(&rows, board::width().filter(|_| terminal::is_watched()).unwrap_or(usize::MAX));
    format!(
        "{}\n{}\n{}{}\n{}",
        terminal::section("Waiting for you:", &needs(view)),
        table.trim_end(),
        terminal::section("What became of the work:", &fates(view)),
        view.rooms.iter().map(test_notes).collect::<String>(),
        own.unwrap_or_default()
    )
    .trim()
    .to_owned()
}

fn needs(view: &StatusView) -> Vec<String> {
    let mut lines = Vec::new();
    for room in &view.rooms {
        for need in &room.needs {
            let who = format!("{} ({})", terminal::cell(&room.name), json::word(&need.kind));
            lines.extend(entry(view, &who, &need.text, need.command.as_deref()));
        }
    }
    lines
}

fn fates(view: &StatusView) -> Vec<String> {
    let mut lines = Vec::new();
    for room in &view.rooms {
        for fate in &room.fates {
            lines.extend(entry(view, &terminal::cell(&room.name), &fate.text, fate.command.as_deref()));
        }
    }
    lines
}

fn entry(view: &StatusView, who: &str, text: &str, command: Option<&str>) -> Vec<String> {
    let mut lines = vec![format!("{who}: {}", text.replace('\n', "\n  | "))];
    lines.extend(command.map(|line| format!("  $ {}", from_here(view, line))));
    lines
}

/// One page shows many repositories, but the caller stands in this one. From a worktree, some commands are refused.
fn from_here<'c>(view: &StatusView, command: &'c str) -> &'c str {
    let here = env::current_dir().ok().and_then(|dir| Repo::discover(&dir));
    let root = view.repositories.first().map(|only| Path::new(&only.path));
    let root = root.filter(|root| here.is_some_and(|repo| repo.checkout == *root));
    let rest = root.and_then(|root| command.strip_prefix(&command_in(root, "")));
    rest.filter(|rest| rest.starts_with("agent-ops ")).unwrap_or(command)
}

/// The tasks of one room may share a change, so each note stands once.
fn test_notes(room: &Room) -> String {
    let notes = TestNotes::merged(room.tasks.iter().map(|task| &task.progress.test_notes));
    let mut concerned = room.tasks.iter().map(|task| &task.progress).filter(|progress| !progress.test_notes.is_empty());
    let name = terminal::cell(&room.name);
    let heading = if room.progress.is_proven() && concerned.all(Progress::is_proven) {
        format!("The work of {name} is {}:", advice::proven(&notes))
    } else {
        format!("The tests of {name}:")
    };
    terminal::section(&heading, &advice::test_notes(&notes))
}

fn row(room: &Room, now: i64) -> [String; 10] {
    let criteria = room.progress.criteria;
    [
        terminal::cell(&room.name),
        room.harness.clone(),
        or_dash(room.worktree.as_ref().map(ToString::to_string)),
        json::word(&room.status),
        json::word(&room.progress.phase),
        or_dash((criteria.total > 0).then(|| format!("{}/{}", criteria.passed, criteria.total))),
        or_dash(room.progress.verify.as_ref().map(json::word)),
        or_dash(room.progress.review.as_ref().map(json::word)),
        or_dash((room.last_activity > 0).then(|| terminal::ago(now - room.last_activity))),
        whole_title(room).unwrap_or("-".into()),
    ]
}

/// It stands last in its line, so it need not be cut.
fn whole_title(room: &Room) -> Option<String> {
    let (id, title) = room.task_id.as_ref().zip(room.title.as_ref())?;
    Some(format!("{id} {}", text::printable(title).replace(['\n', '\t'], " ")))
}

fn or_dash(text: Option<String>) -> String {
    text.map_or("-".into(), |text| terminal::cell(&text))
}

/// In a narrow terminal, each room's harness, worktree and task go on lines of their own.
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
        if number > 0 {
            let details = known.join(", ");
            lines.extend(board::wrapped(&details, width.saturating_sub(3)).iter().map(|part| format!("  {part}")));
        }
    }
    lines.join("\n")
}
