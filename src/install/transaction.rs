//! Applies a plan wholly or not at all.
//!
//! A journal with every file's old and new content is written first and removed last. If it is
//! found later, the process died in between, and its changes are undone. It lives in the home
//! folder, because one that came with a clone could direct writes anywhere.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::plan::{FileChange, InstallPlan, PRIVATE_MODE};
use crate::env;
use crate::error::{Code, Result, bail};
use crate::fs::{self, Lock, Mode};
use crate::text::json;

const MAX_JOURNAL_BYTES: u64 = 1024 * fs::MIB;

/// Stored as a list of these two, in this order.
#[derive(Deserialize)]
struct InstallJournal {
    changes: Vec<FileChange>,
    kept_folders: Vec<PathBuf>,
}

fn journal_path() -> Result<PathBuf> {
    Ok(env::user_dir()?.join("install-journal.json"))
}

/// Locks the folder that holds ours, since uninstalling removes ours.
fn lock_installations() -> Result<Lock> {
    let dir = env::user_dir()?;
    let home = dir.parent().unwrap_or(&dir);
    fs::create_dirs(home, Mode::Private)?;
    Lock::acquire(home, || {})
}

pub(crate) fn apply(plan: &InstallPlan) -> Result<()> {
    if plan.changes.is_empty() {
        return Ok(());
    }
    let _lock = lock_installations()?;
    let journal = journal_path()?;
    plan.changes.iter().try_for_each(require_unchanged)?;
    fs::remove_unfinished(&env::user_dir()?);
    write_journal(&journal, plan)?;
    let applied = write_all(&plan.changes);
    if applied.is_err() {
        // If this fails too, the journal stays for the next command.
        undo(&plan.changes)?;
    }
    let mut kept_folders: Vec<_> = plan.kept_folders.iter().map(PathBuf::from).collect();
    kept_folders.push(plan.root().to_owned());
    close_journal(&journal, &plan.changes, &kept_folders)?;
    applied.map_err(|error| error.code.error(format!("{} Every file is as it was.", error.message)))
}

fn write_all(changes: &[FileChange]) -> Result<()> {
    for change in changes {
        require_unchanged(change)?;
        put(change, change.after.as_deref())?;
    }
    Ok(())
}

/// Removes the journal, and then the folders that the transaction has left empty.
fn close_journal(journal: &Path, changes: &[FileChange], kept_folders: &[PathBuf]) -> Result<()> {
    fs::remove(journal)?;
    for file in changes.iter().map(FileChange::path).chain([journal]) {
        remove_empty_folders_above(file, kept_folders);
    }
    Ok(())
}

fn write_journal(journal: &Path, plan: &InstallPlan) -> Result<()> {
    fs::write(journal, json::value(&(&plan.changes, &plan.kept_folders)).to_string().as_bytes(), Mode::Private)
}

/// Undoes an installation that was killed part-way. Returns what to tell the user, if there was one.
pub(crate) fn recover() -> Result<Option<String>> {
    let Some(journal) = journal_path().ok().filter(|journal| journal.exists() && fs::is_writable(journal)) else {
        return Ok(None);
    };
    let _lock = lock_installations()?;
    undo_journal(&journal)
}

fn undo_journal(journal: &Path) -> Result<Option<String>> {
    let Some(bytes) = fs::read(journal, MAX_JOURNAL_BYTES)? else { return Ok(None) };
    let InstallJournal { changes, kept_folders } = serde_json::from_slice(&bytes).map_err(|fault| {
        Code::ManifestInvalid
            .error(format!("{} is damaged: {fault}. Delete it and run `agent-ops init`.", journal.display()))
    })?;
    undo(&changes)?;
    for dir in changes.iter().filter_map(|change| change.path().parent()) {
        fs::remove_unfinished(dir);
    }
    close_journal(journal, &changes, &kept_folders)?;
    Ok(Some(describe_recovery(&changes)))
}

fn describe_recovery(changes: &[FileChange]) -> String {
    let mut message = "An installation was cut short earlier, and is now undone.".to_owned();
    let edited = changes.iter().filter(|change| !holds(change, change.before.as_deref()));
    let names: Vec<_> = edited.map(|change| change.path().display().to_string()).collect();
    if !names.is_empty() {
        message += &format!(
            " These were edited since, and may still hold our entries, which `agent-ops uninstall` removes: {}.",
            names.join(", ")
        );
    }
    message
}

fn holds(change: &FileChange, content: Option<&str>) -> bool {
    fs::read(change.path(), MAX_JOURNAL_BYTES).is_ok_and(|found| found.as_deref() == content.map(str::as_bytes))
}

pub(super) fn require_unchanged(change: &FileChange) -> Result<()> {
    if !holds(change, change.before.as_deref()) {
        bail!(PlanStale, "{} changed after the plan was made. Run the command again for a new plan.", change.name);
    }
    Ok(())
}

fn put(change: &FileChange, content: Option<&str>) -> Result<()> {
    let mode = match change.mode {
        None => Mode::Shared,
        Some(PRIVATE_MODE) => Mode::Private,
        Some(bits) => Mode::Exactly(bits),
    };
    match content {
        Some(content) => fs::write(change.path(), content.as_bytes(), mode),
        None => fs::remove(change.path()),
    }
}

/// A file that holds neither side was edited by someone else since, and is left to them.
/// One file that cannot be put back does not stop the others.
fn undo(changes: &[FileChange]) -> Result<()> {
    let mut result = Ok(());
    for change in changes.iter().rev().filter(|change| holds(change, change.after.as_deref())) {
        result = result.and(put(change, change.before.as_deref()));
    }
    result
}

fn remove_empty_folders_above(file: &Path, kept_folders: &[PathBuf]) {
    let home = env::home().ok();
    for dir in file.ancestors().skip(1).skip_while(|dir| !dir.exists()) {
        let is_kept = kept_folders.iter().any(|kept| kept == dir) || Some(dir) == home.as_deref();
        if is_kept || std::fs::remove_dir(dir).is_err() {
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
            let root = scratch.path();
            let journal = root.join("journal");
            let mut plan = InstallPlan::new(root);
            for (name, before, after) in files {
                if let Some(text) = before {
                    fs::write(&root.join(name), text.as_bytes(), Mode::Exactly(0o640)).unwrap();
                }
                plan.change(&root.join(name), before.map(Into::into), after.map(Into::into)).unwrap();
            }
            write_journal(&journal, &plan).unwrap();
            write_all(&plan.changes[..steps]).unwrap();

            assert!(undo_journal(&journal).unwrap().unwrap().ends_with("undone."));
            assert!(plan.changes.iter().all(|change| holds(change, change.before.as_deref())));
            assert_eq!(root.read_dir().unwrap().count(), 2);
        }
    }
}
