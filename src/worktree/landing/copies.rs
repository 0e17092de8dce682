//! Takes a person's uncommitted files out of a landing's way, where the work began as a copy of them.
//!
//! Only a file that is still as it was copied is touched, and a ref has that version. If the target then does not move,
//! each is put back, with what was staged.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::interruption;
use crate::error::Result;
use crate::git::{Git, Repo};
use crate::model::{CommitId, CopiedChanges, TreeId, Worktree};
use crate::project::Project;
use crate::text;
use crate::worktree::error::{LandingError, LandingResult};

/// The files of the main checkout that a landing replaces.
#[derive(Serialize, Deserialize)]
pub(super) struct Copies {
    /// JSON can hold any `OsString`, but not any path.
    names: Vec<OsString>,
    files: CommitId,
    staged: TreeId,
}

impl Copies {
    /// Those in the way of moving `holder` from `tip` to `head`. It is an error if anything else is in the way.
    pub(super) fn in_the_way(
        project: &Project,
        worktree: &Worktree,
        holder: &Repo,
        tip: &CommitId,
        head: &CommitId,
    ) -> LandingResult<Option<Self>> {
        let Some(copied) = worktree.delivery.copied.as_ref().filter(|_| holder.checkout == project.repo.root()) else {
            return Ok(None);
        };
        let git = Git::at(&holder.checkout);
        let landing = git.entry_changes(tip, head)?;
        let mut names = git.status()?.uncommitted;
        names.retain(|name| landing.contains_key(name));
        let edited = differing(project, holder, &copied.commit)?;
        let restaged = restaged(&git, copied, tip)?;
        // A copy that its author has since reverted, deleted or stashed is in nobody's way, and must not land either.
        let committed_since = git.entry_changes(&copied.head, tip)?;
        let mut taken = git.entry_changes(&copied.head, &copied.commit)?.into_keys().collect::<Vec<_>>();
        taken.retain(|name| landing.contains_key(name) && !committed_since.contains_key(name));
        let changed = names.iter().find(|name| edited.contains(*name) || restaged.contains(*name));
        if let Some(name) = changed.or_else(|| taken.iter().find(|name| edited.contains(*name))) {
            let cause = format!(
                "{} has changed in the main checkout since it was copied, so nothing was changed. To take that in too, run \
                 `agent-ops worktree add {} --with-changes` in {}, then commit and verify.",
                text::quote_path(name),
                worktree.name,
                text::quote_path(&holder.checkout)
            );
            return Err(LandingError::TargetHeld { cause, worktree: worktree.name.clone() });
        }
        if names.is_empty() {
            return Ok(None);
        }
        let names = names.into_iter().map(PathBuf::into_os_string).collect();
        Ok(Some(Self { names, files: copied.commit.clone(), staged: git.write_tree()? }))
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.names.iter().map(PathBuf::from)
    }

    pub(super) fn withdraw(&self, project: &Project, holder: &Repo) -> Result<()> {
        let edited = differing(project, holder, &self.files)?;
        interruption::discard(&holder.checkout, &self.paths().filter(|name| !edited.contains(name)).collect())
    }

    /// A file that someone has written since stays as it is.
    pub(super) fn put_back(&self, project: &Project, holder: &Repo) -> Result<()> {
        let git = Git::at(&holder.checkout);
        let written = &differing(project, holder, &git.head()?)? & &differing(project, holder, &self.files)?;
        let is_free =
            |name: &PathBuf| !written.contains(name) || holder.checkout.join(name).symlink_metadata().is_err();
        let names: Vec<_> = self.paths().filter(is_free).collect();
        git.write_files(&self.files, &names)?;
        git.for_paths(&["reset", "--quiet", &self.staged], &names)
    }
}

/// The uncommitted files that already are as `head` would write them, such as a lock file that both checkouts made.
/// Nothing is staged of them.
pub(super) fn already_there(project: &Project, holder: &Repo, tip: &CommitId, head: &CommitId) -> Result<Vec<PathBuf>> {
    let git = Git::at(&holder.checkout);
    let different = differing(project, holder, head)?;
    let staged = git.staged_beyond(tip)?;
    let mut names: Vec<_> = git.entry_changes(tip, head)?.into_keys().collect();
    names.retain(|name| !different.contains(name) && !staged.contains(name) && holder.checkout.join(name).is_file());
    Ok(names)
}

/// The files of a checkout that are not as a commit has them.
fn differing(project: &Project, repo: &Repo, commit: &CommitId) -> Result<BTreeSet<PathBuf>> {
    let tree = Git::at(&repo.checkout).tree_of(Some(commit))?;
    Ok(project.changed_paths(&tree, &project.fingerprint(&repo.checkout)?)?.into_iter().collect())
}

/// The paths whose staged version exists nowhere else.
fn restaged(git: &Git, copied: &CopiedChanges, tip: &CommitId) -> Result<BTreeSet<PathBuf>> {
    let staged_then = git.staged_beyond(&format!("{}^", copied.commit))?;
    Ok(&(&git.staged_beyond(tip)? & &git.staged_beyond(&copied.commit)?) & &staged_then)
}
