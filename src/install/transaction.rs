//! Applies a plan wholly or not at all.
//!
//! A journal with every file's old and new content is written first and removed last. If it is
//! found later, the process died in between, and its changes are undone. It lives in the home
//! folder, because one that came with a clone could direct writes anywhere.

use std::path::{Path, PathBuf};

use super::{Change, Plan};
use crate::env;
use crate::error::{Code, Result, bail};
use crate::fs::{self, Lock, Mode};
use crate::text::json;

const MAX_JOURNAL_BYTES: u64 = 1024 * fs::MIB;

fn journal_path() -> Result<PathBuf> {
    Ok(env::user_dir()?.join("install-journal.json"))
}

/// Locks the folder that holds ours, since uninstalling removes ours.
fn take_turn() -> Result<Lock> {
    let dir = env::user_dir()?;
    let home = dir.parent().unwrap_or(&dir);
    fs::create_dirs(home, Mode::Private)?;
    Lock::acquire(home, || {})
}

pub(crate) fn apply(plan: &Plan) -> Result<()> {
    if plan.changes.is_empty() {
        return Ok(());
    }
    let (_turn, journal) = (take_turn()?, journal_path()?);
    plan.changes.iter().try_for_each(require_unchanged)?;
    let spared = |dir: &Path| dir == plan.root() || plan.kept_folders.iter().any(|kept| dir == Path::new(kept));
    fs::remove_unfinished(&env::user_dir()?);
    write_journal(&journal, plan)?;
    let applied = plan
        .changes
        .iter()
        .try_for_each(|change| require_unchanged(change).and_then(|()| put(change, change.after.as_deref())));
    if applied.is_err() {
        // If this fails too, the journal stays for the next command.
        undo(&plan.changes)?;
    }
    fs::remove(&journal)?;
    plan.changes
        .iter()
        .map(Change::path)
        .chain([journal.as_path()])
        .for_each(|file| remove_empty_folders(file, &spared));
    applied.map_err(|error| error.code.error(format!("{} Every file is as it was.", error.message)))
}

fn write_journal(journal: &Path, plan: &Plan) -> Result<()> {
    fs::write(journal, json::value(&(&plan.changes, &plan.kept_folders)).to_string().as_bytes(), Mode::Private)
}

/// Undoes an installation that was killed part-way. Returns what to tell the user, if there was one.
pub(crate) fn recover() -> Result<Option<String>> {
    let Some(journal) = journal_path().ok().filter(|journal| journal.exists() && fs::is_writable(journal)) else {
        return Ok(None);
    };
    let _turn = take_turn()?;
    undo_journal(&journal)
}

fn undo_journal(journal: &Path) -> Result<Option<String>> {
    let Some(bytes) = fs::read(journal, MAX_JOURNAL_BYTES)? else { return Ok(None) };
    let (changes, kept): (Vec<Change>, Vec<String>) = serde_json::from_slice(&bytes).map_err(|fault| {
        Code::ManifestInvalid
            .error(format!("{} is damaged: {fault}. Delete it and run `agent-ops init`.", journal.display()))
    })?;
    undo(&changes)?;
    for dir in changes.iter().filter_map(|change| change.path().parent()) {
        fs::remove_unfinished(dir);
    }
    fs::remove(journal)?;
    let spared = |dir: &Path| kept.iter().any(|kept| dir == Path::new(kept));
    changes.iter().map(Change::path).chain([journal]).for_each(|file| remove_empty_folders(file, &spared));
    let edited: Vec<_> = changes
        .iter()
        .filter(|change| !holds(change, change.before.as_deref()))
        .map(|change| change.path().display().to_string())
        .collect();
    let left = format!(
        " These were edited since, and may still hold our entries, which `agent-ops uninstall` removes: {}.",
        edited.join(", ")
    );
    Ok(Some(format!(
        "An installation was cut short earlier, and is now undone.{}",
        if edited.is_empty() { "" } else { &left }
    )))
}

fn holds(change: &Change, content: Option<&str>) -> bool {
    fs::read(change.path(), MAX_JOURNAL_BYTES).is_ok_and(|found| found.as_deref() == content.map(str::as_bytes))
}

fn require_unchanged(change: &Change) -> Result<()> {
    if !holds(change, change.before.as_deref()) {
        bail!(PlanStale, "{} changed after the plan was made. Run the command again for a new plan.", change.name);
    }
    Ok(())
}

fn put(change: &Change, content: Option<&str>) -> Result<()> {
    let mode = match change.mode {
        None => Mode::Shared,
        Some(0o600) => Mode::Private,
        Some(bits) => Mode::Exactly(bits),
    };
    content.map_or_else(|| fs::remove(change.path()), |content| fs::write(change.path(), content.as_bytes(), mode))
}

/// A file that holds neither side was edited by someone else since, and is left to them.
fn undo(changes: &[Change]) -> Result<()> {
    let written = changes.iter().rev().filter(|change| holds(change, change.after.as_deref()));
    written.map(|change| put(change, change.before.as_deref())).fold(Ok(()), Result::and)
}

fn remove_empty_folders(file: &Path, spared: &dyn Fn(&Path) -> bool) {
    let home = env::home().ok();
    for dir in file.ancestors().skip(1).skip_while(|dir| !dir.exists()) {
        if spared(dir) || Some(dir) == home.as_deref() || std::fs::remove_dir(dir).is_err() {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_killed_after_any_step_is_undone() {
        let files =
            [("edited", Some("old"), Some("new")), ("deep/made", None, Some("new")), ("removed", Some("old"), None)];
        for steps in 0..=files.len() {
            let scratch = tempfile::tempdir().unwrap();
            let (root, journal) = (scratch.path(), scratch.path().join("journal"));
            let mut plan = Plan::new(root);
            for (name, before, after) in files {
                if let Some(text) = before {
                    fs::write(&root.join(name), text.as_bytes(), Mode::Exactly(0o640)).unwrap();
                }
                plan.change(&root.join(name), before.map(Into::into), after.map(Into::into)).unwrap();
            }
            write_journal(&journal, &plan).unwrap();
            plan.changes[..steps].iter().for_each(|change| put(change, change.after.as_deref()).unwrap());

            assert!(undo_journal(&journal).unwrap().unwrap().ends_with("undone."));
            assert!(plan.changes.iter().all(|change| holds(change, change.before.as_deref())));
            assert_eq!(root.read_dir().unwrap().count(), 2);
        }
    }
}
