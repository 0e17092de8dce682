//! Puts the declarations of changed tests into commit messages, which travel where the store does not.
//!
//! No commit is rewritten for that. A declaration that came after the last commit gets an empty one, so the content, and
//! with it the proof, stays as it is.

use crate::error::{Result, bail};
use crate::git::Git;
use crate::model::{CommitId, Trailer, Worktree};
use crate::project::Project;
use crate::verify::Subject;

/// Under other settings, git would drop all but one of them, or write them in another form.
pub(super) const SETTINGS: &[&str] =
    &["trailer.ifExists=addIfDifferent", "trailer.ifMissing=add", "trailer.separators=:"];

/// The options of `git commit` for each declaration that holds, and that none of the worktree's commits has yet.
pub(super) fn missing(project: &Project, worktree: &Worktree) -> Result<Vec<String>> {
    if project.store()?.declarations(&worktree.path, Some(&worktree.base))?.is_empty() {
        return Ok(Vec::new());
    }
    let own_commits = format!("{}..HEAD", worktree.base);
    let messages = Git::at(&worktree.path).text(&["log", "--no-show-signature", "--format=%B", &own_commits])?;
    let written: Vec<_> = Trailer::all_in(&messages).into_iter().flatten().collect();
    let mut options = Vec::new();
    for declaration in Subject::measure(project, &worktree.path, Some(&worktree.base))?.declarations()? {
        let trailer = Trailer::of(&declaration);
        if !written.contains(&trailer) {
            options.push(format!("--trailer={trailer}"));
        }
    }
    Ok(options)
}

/// Makes an empty commit on `head` for those that are missing, if the worktree has commits.
pub(crate) fn commit_missing(
    project: &Project,
    worktree: &Worktree,
    head: &CommitId,
    message: Option<&str>,
) -> Result<Option<CommitId>> {
    let trailers = missing(project, worktree)?;
    if trailers.is_empty() || *head == worktree.base {
        return Ok(None);
    }
    let git = Git::at(&worktree.path).configured(SETTINGS);
    let message = message.unwrap_or("Declare the changed tests");
    let mut command = vec!["commit", "--quiet", "--allow-empty", "--only", "--message", message];
    command.extend(trailers.iter().map(String::as_str));
    // A hook could change the content.
    git.clone().configured(&["core.hooksPath=/dev/null"]).bytes(&command)?;
    let made = git.head()?;
    if git.commit(&format!("{made}^"))?.as_ref() != Some(head) {
        bail!(WorktreeDirty, "Someone committed in the worktree meanwhile. Verify that, and try again.");
    }
    Ok(Some(made))
}
