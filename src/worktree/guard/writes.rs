//! Judges where a call writes. A write to the main checkout is sent to the writer's worktree, which is made if need be.

use std::path::{Path, PathBuf};

use super::locate::{Locator, Territory};
use super::{git_add, own_commands, shared_state};
use crate::error::{Code, Error, Result};
use crate::fs::path;
use crate::git::{Git, Repo, worktree_record};
use crate::harness::Harness;
use crate::model::{SessionId, Worktree};
use crate::project::Project;
use crate::shell::{self, Access, Action, Effect, FileTarget};
use crate::text::{self, secrets};
use crate::worktree::layout::{FOLDER, root};
use crate::worktree::making::add::for_writer;
use crate::worktree::making::obtain::Added;
use crate::worktree::making::with_changes::lacking_changes;
use crate::worktree::ownership::{Writer, owner};
use crate::worktree::reclaim::reclaim;
use crate::worktree::record::PathLog;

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
        let mut locator = Locator::new(self.project, self.writer);
        let mut in_main = Vec::new();
        let mut own = Vec::new();
        for written in paths {
            let real = locator.as_stored(&path::real(written), Access::Write);
            match locator.locate(&real)? {
                Territory::Main => in_main.push(real),
                Territory::Own(git_dir) => own.push((git_dir, real)),
                Territory::Elsewhere => {}
                foreign => return self.refuse_foreign(&real, &foreign).map(Some),
            }
        }
        if !in_main.is_empty() {
            return self.send_to_worktree(&in_main, "The main checkout is not edited directly").map(Some);
        }
        for (git_dir, file) in &own {
            PathLog::Written.note(git_dir, file);
        }
        Ok(None)
    }

    /// The refusal for a shell command with these effects.
    pub(crate) fn check_command(&self, command: &str, effects: &[Effect]) -> Result<Option<Error>> {
        let mut locator = Locator::new(self.project, self.writer);
        let mut in_main = Vec::new();
        let mut culprit = None;
        let local = effects.iter().filter(|effect| !effect.remote);
        for effect in local.clone() {
            if let Some(mut refusal) = self.check_program(effect)? {
                if let Some(place) = &effect.place {
                    let typed = secrets::excerpt(command.get(effect.span.clone()).unwrap_or(command), 200);
                    refusal.message += &format!(" It comes from `{}`.", place.way(&typed, self.cwd).join("` → `"));
                }
                return Ok(Some(refusal));
            }
            let Some(place) = ChangedPlace::of(&effect.action) else { continue };
            let real = locator.as_stored(&place.real, place.access);
            let territory = if place.takes_all_beneath {
                locator.locate_with_all_beneath(&real)?
            } else {
                locator.locate(&real)?
            };
            match territory {
                Territory::Main if is_the_main_checkouts_own(effect, self.cwd, &mut locator)? => {}
                Territory::Main if in_main.len() < MAX_PATHS_SHOWN && !in_main.contains(&real) => {
                    culprit.get_or_insert(effect);
                    in_main.push(real);
                }
                Territory::Main | Territory::Own(_) | Territory::Elsewhere => {}
                foreign => return self.refuse_foreign(&real, &foreign).map(Some),
            }
        }
        if let Some(effect) = culprit {
            let typed = secrets::excerpt(command.get(effect.span.clone()).unwrap_or(command), 200);
            let way = effect.place.as_ref().map(|place| place.way(&typed, self.cwd)).unwrap_or_default();
            let part = [vec![typed], way].concat().join("` → `");
            let cause = format!("`{part}` would change the main checkout, which is not edited directly");
            return self.send_to_worktree(&in_main, &cause).map(Some);
        }
        for effect in local {
            git_add::note(effect, self.cwd);
        }
        Ok(None)
    }

    /// Git and we can disturb another writer without naming a path of theirs.
    fn check_program(&self, effect: &Effect) -> Result<Option<Error>> {
        if effect.place.is_some()
            && matches!(&effect.action, Action::Run(call) if shared_state::is_project_setting(call))
        {
            return Ok(None);
        }
        let Action::Run(call) = &effect.action else { return Ok(None) };
        match call.program.as_str() {
            "git" if call.throwaway && effect.place.is_some() => Ok(None),
            "git" => shared_state::check(self.project, self.writer, call, Path::new(&effect.dir.text)),
            "agent-ops" => own_commands::check(self.project, self.writer, call),
            _ => Ok(None),
        }
    }

    fn refuse_foreign(&self, real: &Path, territory: &Territory) -> Result<Error> {
        let whose = match territory {
            Territory::Shared => return Ok(shared_state::refusal(&real.display().to_string())),
            Territory::Others(worktree) => format!("the worktree of {}", owner(worktree)),
            Territory::Stray(_) => "a worktree that nobody has taken over".into(),
            Territory::Persons => "a worktree that someone else made".into(),
            _ => "a folder that holds other writers' checkouts".into(),
        };
        let resumable = match territory {
            Territory::Others(worktree) if !self.writer.is_sibling_of_owner(worktree) => Some(&worktree.name),
            Territory::Stray(name) => Some(name),
            _ => None,
        };
        let mut message = format!("{} is in {whose}. {}", real.display(), own_worktrees(self.project, self.writer)?);
        if let Some(name) = resumable {
            let name = text::quote(name);
            message +=
                &format!("\nIf the user wants you to go on with that work, run `agent-ops worktree resume {name}`.");
        }
        Ok(Code::WorktreeOwnedByOther.error(message))
    }

    fn send_to_worktree(&self, files: &[PathBuf], cause: &str) -> Result<Error> {
        let Added { worktree, created, warnings } = match self.own_worktree() {
            Ok(added) => added,
            Err(fault) => {
                let message = format!("Edits belong in a worktree, and this session's could not be made. {fault}");
                return Ok(Code::WorktreeRequired.error(message));
            }
        };
        let mut message = format!("{cause}. Make this change in your worktree instead:\n");
        for file in files.iter().take(MAX_PATHS_SHOWN) {
            message += &format!("  {}\n", self.counterpart(file, &worktree).display());
        }
        message += &format!("Your worktree is {}. ", worktree.path.display());
        message += match self.writer.agent {
            Some(_) => "Use that path in file tools and commands.",
            None => &self.harness.enter_hint,
        };
        let main = self.project.repo.root();
        if created && let Some(notice) = lacking_changes(self.project, &worktree)? {
            message += &format!(" {notice}");
        }
        message.extend(warnings.iter().map(|warning| format!(" {warning}")));
        message += caveat(main, &files[0]);
        Ok(Code::WorktreeCreated.error(message))
    }

    /// The one that the writer stands in comes first.
    fn own_worktree(&self) -> Result<Added> {
        match Repo::discover(self.cwd).and_then(|repo| worktree_record::at(&repo.checkout)) {
            Some(worktree) if worktree.ready && self.writer.may_write(&worktree) => {
                Ok(Added { worktree, created: false, warnings: Vec::new() })
            }
            _ => for_writer(self.project, self.writer, &|_| {}),
        }
    }

    /// The place in a worktree that stands for a file of the main checkout.
    fn counterpart(&self, file: &Path, worktree: &Worktree) -> PathBuf {
        match file.strip_prefix(self.project.repo.root()) {
            Ok(below) if !file.starts_with(root(self.project)) => worktree.path.join(below),
            _ => worktree.path.clone(),
        }
    }
}

/// Building and testing stay free, so what a script of the main checkout does, when started there, is left to the history.
fn is_the_main_checkouts_own(effect: &Effect, cwd: &Path, locator: &mut Locator<'_>) -> Result<bool> {
    let Some(place) = &effect.place else { return Ok(false) };
    let is_started_there = matches!(locator.locate(&path::real(cwd))?, Territory::Main);
    Ok(is_started_there && matches!(locator.locate(&path::real(place.file()))?, Territory::Main))
}

/// Where a change really happens, as far as that is known.
struct ChangedPlace {
    real: PathBuf,
    access: Access,
    takes_all_beneath: bool,
}

impl ChangedPlace {
    fn of(action: &Action) -> Option<Self> {
        const WRITING: [&str; 8] = ["create", "insert", "update", "delete", "drop", "alter", "replace", "vacuum"];
        match action {
            Action::File(access, target) if access.changes_path() => Self::at(*access, target),
            Action::Query { statement, file: Some(file) } if WRITING.iter().any(|verb| statement.starts_with(verb)) => {
                Self::at(Access::Write, file)
            }
            _ => None,
        }
    }

    fn at(access: Access, FileTarget { path: word, recursive }: &FileTarget) -> Option<Self> {
        let text = &word.text;
        if !text.starts_with('/') {
            return None;
        }
        let known: Vec<_> = text.split('/').take_while(|name| !word.leaves_open(name)).collect();
        if let Some(open) = text.split('/').nth(known.len()) {
            let real = path::real(&Path::new("/").join(known.join("/")));
            // An unknown name may stand for a whole path, or for the writer's own worktree.
            if !shell::is_known(open) && real.ends_with(FOLDER) {
                return None;
            }
            return Some(Self {
                real,
                access,
                takes_all_beneath: open == "*" && *recursive && access == Access::Delete,
            });
        }
        let removes = matches!(access, Access::Delete | Access::Move);
        let whole = Path::new(text);
        let real = match (whole.parent(), whole.file_name()) {
            // Removing a link leaves what it leads to alone.
            (Some(folder), Some(name)) if removes && !text.ends_with(['/', '.']) => path::real(folder).join(name),
            _ => path::real(whole),
        };
        Some(Self { real, access, takes_all_beneath: removes && *recursive })
    }
}

/// How a file of the main checkout differs from its counterpart in a worktree: a further sentence, or nothing.
fn caveat(main: &Path, file: &Path) -> &'static str {
    if Repo::discover(file).is_some_and(|repo| repo.checkout != main) {
        " That file is in a submodule or a nested repository: run `git submodule update --init` in the worktree first."
    } else if !file.is_dir() && Git::at(main).is_ignored(file).unwrap_or(false) {
        " Git ignores that file, so it will not land; tell the user if they need it."
    } else {
        ""
    }
}

/// The refusal for entering anything but one of the session's own worktrees.
pub(crate) fn check_entry(project: &Project, session: &SessionId, wanted: Option<&Path>) -> Result<Option<Error>> {
    reclaim(project)?;
    let real = wanted.map(path::real);
    if project.store()?.session_worktrees(session)?.iter().any(|worktree| Some(&worktree.path) == real.as_ref()) {
        return Ok(None);
    }
    let cause = match real {
        Some(real) => format!("{} is not a worktree of this session.", real.display()),
        None => "Until the user runs `agent-ops update`, worktrees here are entered by path.".into(),
    };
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
