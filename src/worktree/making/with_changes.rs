//! Copies the main checkout's uncommitted changes into a worktree. The main checkout is only read.
//!
//! The result is worked out before any file is written, so a conflict changes nothing, and a copy that was cut short can
//! be made again. A later copy brings only what has changed since the last.

use std::path::PathBuf;

use crate::config::LandingWay;
use crate::error::{Result, bail};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Concern, CopiedChanges, TreeId, Worktree};
use crate::project::Project;
use crate::session::Caller;
use crate::worktree::access::lock_own;
use crate::worktree::preconditions::{require_folder, require_room, require_writable_git};
use crate::worktree::pull_request::personal_work;
use crate::worktree::removing::rescue;
use crate::worktree::{base, record, setup};
use crate::{fs, text};

/// What to tell whoever has just got this worktree, if it lacks something.
pub(crate) fn lacking_changes(project: &Project, worktree: &Worktree) -> Result<Option<String>> {
    const MAX_NAMED: usize = 5;
    if worktree.delivery.copied.is_some() || project.repo.main.is_none() {
        return Ok(None);
    }
    let files = Git::at(project.repo.root()).status()?.uncommitted;
    let mut names: Vec<_> = files.iter().take(MAX_NAMED).map(|file| text::quote_path(file)).collect();
    names.extend((files.len() > MAX_NAMED).then(|| format!("and {} more", files.len() - MAX_NAMED)));
    Ok((!files.is_empty()).then(|| {
        format!(
            "The main checkout has uncommitted changes, which this worktree lacks: {}. If the work builds on them, run \
             `agent-ops worktree add {} --with-changes` in the main checkout first.",
            names.join(", "),
            worktree.name
        )
    }))
}

/// Returns what to tell the caller.
pub(crate) fn copy_changes(
    project: &Project,
    caller: &Caller,
    worktree: &mut Worktree,
    progress: &dyn Fn(&str),
) -> Result<Vec<String>> {
    require_writable_git(project)?;
    let (_lock, current) = lock_own(project, caller, &worktree.name, progress)?;
    *worktree = current;
    let Some(main) = project.repo.main.as_deref().and_then(Repo::at) else {
        bail!(Usage, "A bare repository has no uncommitted changes. Leave out `--with-changes`.");
    };
    if main.unfinished_command().is_some() {
        bail!(WorktreeConflict, "A merge or a rebase is under way in the main checkout. A person must end that first.");
    }
    let git = Git::at(&main.checkout);
    let head = git.head()?;
    let (nested, files): (Vec<_>, Vec<_>) =
        git.status()?.uncommitted.into_iter().partition(|name| main.checkout.join(name).join(".git").exists());
    let mut lines: Vec<_> = nested
        .iter()
        .map(|name| format!("{} is a repository of its own, so its changes were not copied.", text::quote_path(name)))
        .collect();
    start_where_the_person_is(project, worktree, &head)?;
    // After an earlier copy, having none is a change too.
    if files.is_empty() && worktree.delivery.copied.is_none() {
        lines.push("The main checkout has no uncommitted changes to copy.".into());
    } else {
        let commit = rescue::commit_files(git, &main, &head, &nested, "the main checkout")?;
        let count = copy(project, worktree, head, commit)?;
        lines.push(format!(
            "Files copied from the main checkout's uncommitted changes: {count}. Commit them with the work."
        ));
    }
    setup::refresh(project, worktree, progress)?;
    Ok(lines)
}

/// The changes were made on the person's commit. A worktree with nothing of its own yet moves there.
fn start_where_the_person_is(project: &Project, worktree: &mut Worktree, head: &CommitId) -> Result<()> {
    let git = Git::at(&worktree.path);
    let own = git.head()?;
    if own == *head {
        return base::advance(project, worktree);
    }
    let tip = base::target_tip(project, worktree)?;
    let is_for_request = base::way_of(project, &worktree.target)? == LandingWay::PullRequest;
    let is_untouched = worktree.delivery.from.is_none() && git.is_ancestor(&own, &tip)? && !git.is_dirty()?;
    let Some(fork) = git.merge_base(head, &tip)?.filter(|_| is_untouched && (is_for_request || *head == tip)) else {
        return Ok(());
    };
    if is_for_request && let Some(concern) = personal_work::at_start(project, &worktree.target, head)? {
        note_unconfirmed(project, worktree, concern)?;
    }
    // In either order, the base is never ahead of HEAD.
    if git.is_ancestor(&own, head)? {
        git.bytes(&["merge", "--quiet", "--ff-only", "--no-verify-signatures", head])?;
        base::advance(project, worktree)
    } else {
        base::set(project, worktree, fork)?;
        git.bytes(&["reset", "--quiet", "--keep", "--no-recurse-submodules", head]).map(drop)
    }
}

fn note_unconfirmed(project: &Project, worktree: &mut Worktree, concern: Concern) -> Result<()> {
    if !worktree.delivery.unconfirmed.contains(&concern) {
        worktree.delivery.unconfirmed.push(concern);
    }
    record::save(project, worktree)
}

/// `commit` has the person's files. Returns how many of the worktree's were written.
fn copy(project: &Project, worktree: &mut Worktree, head: CommitId, commit: CommitId) -> Result<usize> {
    let git = Git::at(&worktree.path);
    let earlier = worktree.delivery.copied.as_ref().filter(|copied| copied.head == head);
    let since = earlier.map_or(&head, |copied| &copied.commit);
    let files = own_files(project, worktree)?;
    let result = combined(worktree, &files, since, &commit)?;
    let written: Vec<_> = git.entry_changes(&files, &result)?.into_keys().collect();
    require_nothing_ignored(worktree, &files, &written)?;
    require_room(&worktree.path)?;

    note_unconfirmed(project, worktree, Concern::CopiedChanges)?;
    let reference = format!("refs/agent-ops/copied/{}", rescue::label(&worktree.name));
    git.bytes(&["update-ref", &reference, &commit])?;
    git.write_files(&result, &written)?;
    worktree.delivery.copied = Some(CopiedChanges { head, commit, reference });
    record::save(project, worktree)?;
    Ok(written.len())
}

/// A commit with the worktree's files as they are.
fn own_files(project: &Project, worktree: &Worktree) -> Result<CommitId> {
    let git = Git::at(&worktree.path);
    let head = git.head()?;
    if !git.is_dirty()? {
        return Ok(head);
    }
    rescue::commit_files(git, &require_folder(project, worktree)?, &head, &[], "the worktree")
}

/// The tree of `files`, with the changes from `old` to `new` merged in.
fn combined(worktree: &Worktree, files: &CommitId, old: &CommitId, new: &CommitId) -> Result<TreeId> {
    let scratch = fs::scratch_dir("base")?;
    let git = Git::at(&worktree.path).with("GIT_INDEX_FILE", scratch.path().join("index"));
    git.bytes(&["read-tree", files])?;
    // What the worktree has in that very form needs no merge, and git would not delete a file twice.
    let differing = git.entry_changes(files, new)?;
    let mut paths: Vec<_> = git.entry_changes(old, new)?.into_keys().collect();
    paths.retain(|path| differing.contains_key(path));
    for some in paths.chunks(500) {
        let diff =
            ["--literal-pathspecs", "diff-tree", "-r", "--binary", "--full-index", "--no-renames", old, new, "--"];
        let patch = git.bytes(&[&diff.map(PathBuf::from)[..], some].concat())?;
        let applied = git.attempt_from(&["apply", "--cached", "--3way", "--whitespace=nowarn"], &patch)?;
        if !applied.success() {
            bail!(
                WorktreeConflict,
                "The main checkout's changes conflict with the worktree's, so nothing was copied:\n{}\nA new worktree can take \
                 them: `agent-ops worktree add NAME --with-changes`.",
                applied.tail()
            );
        }
    }
    git.write_tree()
}

/// Such a file is in no commit, so it would be lost.
fn require_nothing_ignored(worktree: &Worktree, files: &CommitId, written: &[PathBuf]) -> Result<()> {
    let git = Git::at(&worktree.path);
    let present: Vec<_> = written.iter().filter(|name| worktree.path.join(name).is_file()).cloned().collect();
    for name in git.ignored_among(&present)? {
        if git.entry(files, &name)?.is_none() {
            let place = text::quote_path(&worktree.path.join(name));
            bail!(
                WorktreeDirty,
                "The copy would overwrite the ignored file {place}. Give that another name, and try again."
            );
        }
    }
    Ok(())
}
