//! Carries out an undo's plan.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::left_alone::{LeftAlone, Subject};
use super::plan::UndoPlan;
use super::select::{UndoRequest, Undoer};
use crate::error::{Error, Result};
use crate::fs::{self, Lock, Mode, Stamp};
use crate::history::look::Viewer;
use crate::history::step::{Author, FileChange, Origin, Step, StepId, Undone};
use crate::history::storage::History;
use crate::history::version::Version;

impl History {
    /// Returns the undo's own step. A path that has changed since the plan was made is added to what it leaves alone.
    pub(crate) fn apply_undo(&self, request: &UndoRequest<'_>, plan: &mut UndoPlan, command: String) -> Result<StepId> {
        let _saving = self.lock_for_saving()?;
        let _alone = Lock::acquire(&self.dir.join("undo.lock"), || {})?;
        self.drop_what_has_changed(plan);
        let mut step = if plan.resumes { plan.steps[0].clone() } else { self.record(request, plan, command)? };

        if plan.resumes {
            for folder in self.folders_of(&step.changes.files) {
                fs::remove_unfinished(&folder);
            }
        }
        let mut outcome = self.apply_files(&plan.changes.files);
        for change in &plan.changes.git {
            outcome = outcome.and(self.apply_git(change));
        }
        outcome?;

        step.undoes.iter_mut().for_each(|undone| undone.is_finished = true);
        self.rewrite_step(&step)?;
        self.retire_caught_up_steps()?;
        Ok(step.id)
    }

    /// One path that cannot be written does not keep the others back.
    fn apply_files(&self, files: &[FileChange]) -> Result<()> {
        let unlocked: Vec<ReadOnlyFolder> =
            self.folders_of(files).into_iter().filter_map(ReadOnlyFolder::unlock).collect();
        let mut outcome = Ok(());
        for change in files.iter().rev() {
            outcome = outcome.and(self.clear(change));
        }
        for change in files {
            outcome = outcome.and(self.put(change));
        }
        drop(unlocked);
        // Last, since a folder's mode may forbid writing in it.
        for change in files.iter().rev() {
            outcome = outcome.and(self.set_folder_mode(change));
        }
        outcome
    }

    fn folders_of(&self, files: &[FileChange]) -> BTreeSet<PathBuf> {
        files.iter().filter_map(|change| change.path.parents().next()).map(|folder| self.path(&folder)).collect()
    }

    /// A person may have taken minutes over the question. This also saves again what was collected meanwhile.
    fn drop_what_has_changed(&self, plan: &mut UndoPlan) {
        let mut viewer = Viewer::for_command(self);
        plan.changes.files.retain(|change| {
            let top = change.path.parents().last().unwrap_or_default();
            let is_as_planned = viewer.see(&change.path, &top, None).version == change.before;
            if !is_as_planned {
                let subject = Subject::Path(self.path(&change.path));
                plan.left_alone.push(LeftAlone { subject, reason: "it changed while the plan was shown" });
            }
            is_as_planned
        });
        // A file whose copy failed is not as planned.
        let _ = viewer.finish();
    }

    /// Stores the undo before it writes, and makes sure that the disk has the copies of all that it replaces.
    fn record(&self, request: &UndoRequest<'_>, plan: &UndoPlan, command: String) -> Result<Step> {
        let author = match &request.undoer {
            Undoer::Person => None,
            Undoer::Agent { session, .. } => Some(Author { session: session.clone(), subagent: None, harness: None }),
        };
        let origin = Origin {
            author,
            command,
            is_edit: false,
            from: request.here.clone(),
            started_at: Timestamp::now(),
            links: BTreeMap::new(),
        };
        let mut step = self.new_step(origin, plan.changes.clone());
        step.undoes = Some(Undone { steps: plan.step_ids(), is_finished: false });
        for content in plan.changes.files.iter().filter_map(|change| change.before.content()) {
            flush(&self.object(content))?;
        }
        self.add_step(&mut step)?;
        flush(&self.step_file(step.id))?;
        Ok(step)
    }

    /// Removes what is to go, or is of another kind than what comes. A file is replaced in one step, later.
    fn clear(&self, change: &FileChange) -> Result<()> {
        let path = self.path(&change.path);
        let changes_kind = change.before.is_folder() != change.after.is_folder();
        if change.before.is_absent() || !(change.after.is_absent() || changes_kind) {
            return Ok(());
        }
        if change.before.is_folder() {
            // It may have gone with its last tracked file.
            return if path.exists() { std::fs::remove_dir(&path).map_err(Error::io("remove", &path)) } else { Ok(()) };
        }
        fs::remove(&path)?;
        // As git does, since it records no folders.
        if let Some(checkout) = &change.checkout {
            let folders = change.path.parents().take_while(|folder| folder != checkout);
            folders.take_while(|folder| std::fs::remove_dir(self.path(folder)).is_ok()).for_each(drop);
        }
        Ok(())
    }

    fn put(&self, change: &FileChange) -> Result<()> {
        let path = self.path(&change.path);
        let folder = path.parent().unwrap_or(&path);
        match &change.after {
            Version::Folder { .. } => {
                fs::create_dirs(folder, Mode::Shared)?;
                fs::create_dirs(&path, Mode::Private)
            }
            Version::File { content, mode, .. } => {
                fs::create_dirs(folder, Mode::Shared)?;
                copy_into_place(&self.object(content), &path, *mode).map_err(Error::io("restore", &path))
            }
            Version::Link { target } => {
                fs::create_dirs(folder, Mode::Shared)?;
                link_into_place(target.as_path(), &path).map_err(Error::io("restore", &path))
            }
            Version::Absent | Version::InGit(_) | Version::Unsaved { .. } => Ok(()),
        }
    }

    fn set_folder_mode(&self, change: &FileChange) -> Result<()> {
        let path = self.path(&change.path);
        match change.after {
            Version::Folder { mode } if Stamp::of(&path).is_some_and(Stamp::is_dir) => {
                std::fs::set_permissions(&path, Permissions::from_mode(mode)).map_err(Error::io("restore", &path))
            }
            _ => Ok(()),
        }
    }
}

/// A folder that its owner may write in until this is dropped.
struct ReadOnlyFolder {
    /// Held open, since the undo may put something else at its path.
    folder: File,
    mode: u32,
}

impl ReadOnlyFolder {
    const OWNER_WRITES: u32 = 0o200;

    fn unlock(path: PathBuf) -> Option<Self> {
        let mode = Stamp::of(&path).filter(|stamp| stamp.is_dir())?.permissions();
        if mode & Self::OWNER_WRITES != 0 {
            return None;
        }
        let folder = File::open(path).ok()?;
        folder.set_permissions(Permissions::from_mode(mode | Self::OWNER_WRITES)).ok()?;
        Some(Self { folder, mode })
    }
}

impl Drop for ReadOnlyFolder {
    fn drop(&mut self) {
        let _ = self.folder.set_permissions(Permissions::from_mode(self.mode));
    }
}

fn flush(file: &Path) -> Result<()> {
    File::open(file).and_then(|opened| opened.sync_all()).map_err(Error::io("write", file))
}

fn copy_into_place(copy: &Path, path: &Path, mode: u32) -> io::Result<()> {
    let file = fs::unfinished_in(path.parent().unwrap_or(path))?;
    std::fs::copy(copy, file.path())?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.persist(path)?;
    Ok(())
}

fn link_into_place(target: &Path, path: &Path) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    let link = builder
        .prefix(fs::UNFINISHED)
        .make_in(path.parent().unwrap_or(path), |name| std::os::unix::fs::symlink(target, name))?;
    link.persist(path)?;
    Ok(())
}
