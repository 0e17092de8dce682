//! Keeps each session's writes inside its own worktrees.

use std::path::Path;

use super::{for_session, owner, reclaim, record, root};
use crate::error::{Code, Error, Result};
use crate::fs::path;
use crate::git::{Git, Repo};
use crate::harness::Harness;
use crate::project::Project;
use crate::store::{SessionId, Worktree};
use crate::text;

enum Location {
    Main,
    Own,
    Others(Worktree),
    /// Outside the repository, in `.git`, or in a worktree that someone made by hand.
    Elsewhere,
}

fn locate(project: &Project, session: &SessionId, real: &Path) -> Result<Location> {
    let root = root(project);
    if let Some(name) = real.strip_prefix(&root).ok().and_then(|rest| rest.iter().next()) {
        if record::read(&root.join(name)).is_some_and(|worktree| worktree.session_id.as_ref() == Some(session)) {
            return Ok(Location::Own);
        }
        reclaim(project)?;
        if let Some(worktree) = project.store()?.worktree(&name.to_string_lossy())? {
            return Ok(if worktree.session_id.as_ref() == Some(session) {
                Location::Own
            } else {
                Location::Others(worktree)
            });
        }
    }
    let Some(main) =
        project.repo.main.as_ref().filter(|main| real.starts_with(main) && !real.starts_with(&project.repo.common_dir))
    else {
        return Ok(Location::Elsewhere);
    };
    let mut nested = real.ancestors().take_while(|dir| dir != main).filter_map(Repo::at);
    Ok(if nested.any(|repo| repo.common_dir == project.repo.common_dir) { Location::Elsewhere } else { Location::Main })
}

/// The refusal for the first of `paths` that the session may not write.
pub fn check_writes(
    project: &Project,
    harness: &Harness,
    session: &SessionId,
    paths: &[&Path],
) -> Result<Option<Error>> {
    let mut in_main = Vec::new();
    for real in paths.iter().map(|written| path::real(written)) {
        match locate(project, session, &real)? {
            Location::Others(worktree) => {
                let own = own_worktrees(project, session)?;
                let message = format!("{} is in the worktree of {}. {own}", real.display(), owner(&worktree));
                return Ok(Some(Code::WorktreeOwnedByOther.error(message)));
            }
            Location::Main => in_main.push(real),
            Location::Own | Location::Elsewhere => {}
        }
    }
    if in_main.is_empty() {
        return Ok(None);
    }
    let added = match for_session(project, session, &|_| {}) {
        Ok(added) => added,
        Err(cause) => {
            let message = format!("Edits belong in a worktree, and this session's could not be made. {cause}");
            return Ok(Some(Code::WorktreeRequired.error(message)));
        }
    };
    let (main, Worktree { name, path: place, .. }) = (project.repo.root(), &added.worktree);
    let mapped: Vec<_> = in_main
        .iter()
        .map(|file| format!("  {}", place.join(file.strip_prefix(main).unwrap_or(file)).display()))
        .collect();
    let lacks = caveats(main, &in_main[0], added.created)?;
    Ok(Some(Code::WorktreeCreated.error(format!(
        "The main checkout is not edited directly. Make this change in your worktree instead:\n{}\nYour worktree `{name}` is {}. {}{lacks}",
        mapped.join("\n"),
        place.display(),
        harness.enter_hint
    ))))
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
            !nested && git.is_ignored(file).unwrap_or(false),
            " Git ignores that file, so it will not land; tell the user if they need it.",
        ),
    ];
    Ok(caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, caveat)| caveat).collect())
}

/// The refusal for entering anything but one of the session's own worktrees.
pub fn check_entry(project: &Project, session: &SessionId, wanted: Option<&Path>) -> Result<Option<Error>> {
    reclaim(project)?;
    let real = wanted.map(path::real);
    if project.store()?.session_worktrees(session)?.iter().any(|worktree| Some(&worktree.path) == real.as_ref()) {
        return Ok(None);
    }
    let cause = real.map_or("Worktrees here are entered by path.".into(), |real| {
        format!("{} is not a worktree of this session.", real.display())
    });
    Ok(Some(Code::WorktreeEnterDenied.error(format!("{cause} {}", own_worktrees(project, session)?))))
}

fn own_worktrees(project: &Project, session: &SessionId) -> Result<String> {
    let paths: Vec<_> =
        project.store()?.session_worktrees(session)?.iter().map(|worktree| text::quote_path(&worktree.path)).collect();
    Ok(if paths.is_empty() {
        "You have none yet: run `agent-ops worktree add NAME`.".into()
    } else {
        format!("Use your own: {}", paths.join(", "))
    })
}
