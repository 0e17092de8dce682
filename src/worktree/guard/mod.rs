//! Keeps each writer's changes inside its own worktrees.

mod locate;
mod shared;

use std::path::{Path, PathBuf};

use self::locate::{Location, Locator};
use super::{Writer, for_writer, owner, reclaim, record};
use crate::error::{Code, Error, Result};
use crate::fs::path;
use crate::git::{Git, Repo, worktree_record};
use crate::harness::Harness;
use crate::model::{SessionId, Worktree};
use crate::project::Project;
use crate::shell::{self, Access, Action, Effect, FileTarget};
use crate::text::{self, secrets};

/// More would not help the agent, and one line can name thousands.
const MAX_PATHS_SHOWN: usize = 10;

pub(crate) struct Guard<'a> {
    pub project: &'a Project,
    pub harness: &'a Harness,
    pub writer: &'a Writer,
    /// Where the call runs.
    pub cwd: &'a Path,
}

impl Guard<'_> {
    /// The refusal for a file tool or a patch that writes these paths.
    pub(crate) fn check_files(&self, paths: &[&Path]) -> Result<Option<Error>> {
        let (mut locator, mut in_main, mut own) = (Locator::new(self.project, self.writer), Vec::new(), Vec::new());
        for written in paths {
            let real = locator.as_stored(&path::real(written), Access::Write);
            match locator.locate(&real)? {
                Location::Main => in_main.push(real),
                Location::Own(git_dir) => own.push((git_dir, real)),
                Location::Elsewhere => {}
                foreign => return self.refuse_foreign(&real, &foreign).map(Some),
            }
        }
        if !in_main.is_empty() {
            return self.send_to_worktree(&in_main, "The main checkout is not edited directly").map(Some);
        }
        for (git_dir, file) in &own {
            record::note_written(git_dir, file);
        }
        Ok(None)
    }

    /// The refusal for a shell command with these effects.
    pub(crate) fn check_command(&self, command: &str, effects: &[Effect]) -> Result<Option<Error>> {
        let (mut locator, mut in_main, mut culprit) = (Locator::new(self.project, self.writer), Vec::new(), None);
        for effect in effects.iter().filter(|effect| !effect.remote) {
            if let Some(refusal) = shared::check(self, effect)? {
                return Ok(Some(refusal));
            }
            let Some((access, target)) = change(&effect.action) else { continue };
            let Some((real, removes)) = changed_place(access, target) else { continue };
            let real = locator.as_stored(&real, access);
            match if removes { locator.locate_with_all_beneath(&real)? } else { locator.locate(&real)? } {
                Location::Main if in_main.len() < MAX_PATHS_SHOWN && !in_main.contains(&real) => {
                    culprit.get_or_insert(&effect.span);
                    in_main.push(real);
                }
                Location::Main | Location::Own(_) | Location::Elsewhere => {}
                foreign => return self.refuse_foreign(&real, &foreign).map(Some),
            }
        }
        let Some(span) = culprit else { return Ok(None) };
        let part = secrets::excerpt(command.get(span.clone()).unwrap_or(command), 200);
        self.send_to_worktree(
            &in_main,
            &format!("`{part}` would change the main checkout, which is not edited directly"),
        )
        .map(Some)
    }

    fn refuse_foreign(&self, real: &Path, location: &Location) -> Result<Error> {
        let (whose, name) = match location {
            Location::Shared => return Ok(shared::refusal(&real.display().to_string())),
            Location::Others(worktree) => {
                (format!("the worktree of {}", owner(worktree)), Some(worktree.name.as_str()))
            }
            Location::Stray(name) => ("a worktree that nobody has taken over".into(), Some(name.as_str())),
            Location::Persons => ("a worktree that someone else made".into(), None),
            _ => ("a folder that holds other writers' checkouts".into(), None),
        };
        let is_siblings = matches!(location, Location::Others(worktree) if worktree.session_id.as_ref() == Some(&self.writer.session));
        let take_over = name.filter(|_| !is_siblings).map(|name| {
            format!(
                "\nIf the user wants you to go on with that work, run `agent-ops worktree resume {}`.",
                text::quote(name)
            )
        });
        let own = own_worktrees(self.project, self.writer)?;
        Ok(Code::WorktreeOwnedByOther.error(format!(
            "{} is in {whose}. {own}{}",
            real.display(),
            take_over.unwrap_or_default()
        )))
    }

    fn send_to_worktree(&self, files: &[PathBuf], cause: &str) -> Result<Error> {
        let standing_in = Repo::discover(self.cwd).and_then(|repo| worktree_record::at(&repo.checkout));
        let (worktree, created) = match standing_in.filter(|worktree| worktree.ready && self.writer.may_write(worktree))
        {
            Some(worktree) => (worktree, false),
            None => match for_writer(self.project, self.writer, &|_| {}) {
                Ok(added) => (added.worktree, added.created),
                Err(cause) => {
                    let message = format!("Edits belong in a worktree, and this session's could not be made. {cause}");
                    return Ok(Code::WorktreeRequired.error(message));
                }
            },
        };
        let (main, Worktree { name, path: place, .. }) = (self.project.repo.root(), &worktree);
        let mapped = |file: &PathBuf| {
            let below = file.strip_prefix(main).ok().filter(|_| !file.starts_with(super::root(self.project)));
            format!("  {}", below.map_or_else(|| place.clone(), |below| place.join(below)).display())
        };
        Ok(Code::WorktreeCreated.error(format!(
            "{cause}. Make this change in your worktree instead:\n{}\nYour worktree `{name}` is {}. {}{}",
            files.iter().take(MAX_PATHS_SHOWN).map(mapped).collect::<Vec<_>>().join("\n"),
            place.display(),
            if self.writer.agent.is_some() {
                "Use that path in file tools and commands."
            } else {
                &self.harness.enter_hint
            },
            caveats(main, &files[0], created)?
        )))
    }
}

/// The change that an action makes to a path, if it makes one.
fn change(action: &Action) -> Option<(Access, &FileTarget)> {
    const WRITING: [&str; 8] = ["create", "insert", "update", "delete", "drop", "alter", "replace", "vacuum"];
    match action {
        Action::File(access, target) if access.changes_path() => Some((*access, target)),
        Action::Query { statement, file: Some(file) } if WRITING.iter().any(|verb| statement.starts_with(verb)) => {
            Some((Access::Write, file))
        }
        _ => None,
    }
}

/// Where a change really happens, as far as that is known, and whether all beneath it goes.
fn changed_place(access: Access, FileTarget { path: word, recursive }: &FileTarget) -> Option<(PathBuf, bool)> {
    let text = word.text.strip_prefix('/').map(|_| word.text.as_str())?;
    let known: Vec<_> = text.split('/').take_while(|name| !word.leaves_open(name)).collect();
    if let Some(open) = text.split('/').nth(known.len()) {
        // An unknown name may stand for a whole path, or for the writer's own worktree.
        let folder = path::real(&Path::new("/").join(known.join("/")));
        let is_own_perhaps = !shell::is_known(open) && folder.ends_with(super::FOLDER);
        return (!is_own_perhaps).then_some((folder, open == "*" && *recursive && access == Access::Delete));
    }
    let removes = matches!(access, Access::Delete | Access::Move);
    let whole = Path::new(text);
    Some(match (whole.parent(), whole.file_name()) {
        // Removing a link leaves what it leads to alone.
        (Some(folder), Some(name)) if removes && !text.ends_with(['/', '.']) => {
            (path::real(folder).join(name), *recursive)
        }
        _ => (path::real(whole), removes && *recursive),
    })
}

/// How the worktree differs from the place where the agent meant to write.
fn caveats(main: &Path, file: &Path, created: bool) -> Result<String> {
    let git = Git::at(main);
    let nested = Repo::discover(file).is_some_and(|repo| repo.checkout != main);
    let caveats = [
        (created && git.is_dirty()?, " It lacks the main checkout's uncommitted changes."),
        (
            nested,
            " That file is in a submodule or a nested repository: run `git submodule update --init` in the worktree first.",
        ),
        (
            !nested && !file.is_dir() && git.is_ignored(file).unwrap_or(false),
            " Git ignores that file, so it will not land; tell the user if they need it.",
        ),
    ];
    Ok(caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, caveat)| caveat).collect())
}

/// The refusal for entering anything but one of the session's own worktrees.
pub(crate) fn check_entry(project: &Project, session: &SessionId, wanted: Option<&Path>) -> Result<Option<Error>> {
    reclaim(project)?;
    let real = wanted.map(path::real);
    if project.store()?.session_worktrees(session)?.iter().any(|worktree| Some(&worktree.path) == real.as_ref()) {
        return Ok(None);
    }
    let cause = real
        .map_or("Until the user runs `agent-ops update`, worktrees here are entered by path.".into(), |real| {
            format!("{} is not a worktree of this session.", real.display())
        });
    Ok(Some(Code::WorktreeEnterDenied.error(format!("{cause} {}", own_worktrees(project, &Writer::of(session))?))))
}

fn own_worktrees(project: &Project, writer: &Writer) -> Result<String> {
    let own =
        project.store()?.session_worktrees(&writer.session)?.into_iter().filter(|worktree| writer.may_write(worktree));
    let paths: Vec<_> = own.map(|worktree| text::quote_path(&worktree.path)).collect();
    Ok(if paths.is_empty() {
        "You have none yet: run `agent-ops worktree add NAME`.".into()
    } else {
        format!("Use your own: {}", paths.join(", "))
    })
}
