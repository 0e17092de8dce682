//! Saves a worktree's work before it goes: commits under a ref, and other files outside the checkout.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::unsaved_work::{UnsavedWork, git_without_folder};
use crate::error::{Error, Result};
use crate::fs::{self, Mode};
use crate::git::{Git, Repo};
use crate::model::{CommitId, Worktree};
use crate::project::Project;
use crate::text;

const RESCUED: &str = "rescued";

/// Holds a folder for each removal that saved files. No `git clean` reaches it.
pub(crate) fn rescued_dir(project: &Project) -> Result<PathBuf> {
    Ok(project.outside_dir()?.join(RESCUED))
}

/// Names one rescue's folder and ref.
pub(crate) fn label(subject: &str) -> String {
    format!("{subject}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%3f"))
}

/// Earlier releases saved files inside the main checkout.
pub(crate) fn move_old_rescues(project: &Project) -> Result<()> {
    let old = project.keepsake_dir(RESCUED);
    let Ok(items) = old.read_dir() else { return Ok(()) };
    let Some(_turn) = project.try_lock(RESCUED)? else { return Ok(()) };
    let new = rescued_dir(project)?;
    fs::create_dirs(&new, Mode::Private)?;
    for item in items.flatten().filter(|item| item.file_name() != ".gitignore") {
        let mut place = new.join(item.file_name());
        // A move between file systems may have been cut short, on either side.
        while place.exists() {
            place.as_mut_os_string().push("-again");
        }
        move_tree(&item.path(), &place)?;
    }
    fs::remove(&old.join(".gitignore"))?;
    std::fs::remove_dir(&old).map_err(Error::io("remove", &old))
}

/// Moves a file or a folder, also to another file system.
pub(crate) fn move_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dirs(to.parent().unwrap_or(to), Mode::Shared)?;
    if std::fs::rename(from, to).is_ok() {
        return Ok(());
    }
    fs::copy_tree(from, to)?;
    fs::remove(from).or_else(|_| std::fs::remove_dir_all(from).map_err(Error::io("remove", from)))
}

/// Lets its owner read all at and beneath a path, and empty each folder. Go's module cache, for one, is read-only.
pub(super) fn open_to_owner(path: &Path) {
    let Ok(found) = path.symlink_metadata() else { return };
    let needed = if found.is_dir() { 0o700 } else { 0o400 };
    let mode = found.permissions().mode();
    if !found.is_symlink() && mode & needed != needed {
        // If it is another user's, the step that follows says so.
        let _ = std::fs::set_permissions(path, Permissions::from_mode(mode | needed));
    }
    if found.is_dir() {
        path.read_dir().into_iter().flatten().flatten().for_each(|item| open_to_owner(&item.path()));
    }
}

/// Copies the work that no commit can hold. Returns the folder, if there was any.
pub(super) fn save_files(project: &Project, top: &Path, unsaved: &UnsavedWork, label: &str) -> Result<Option<PathBuf>> {
    let names = outermost(unsaved.ignored.iter().chain(&unsaved.nested));
    if names.is_empty() {
        return Ok(None);
    }
    let folder = rescued_dir(project)?.join(label);
    fs::create_dirs(&folder, Mode::Private)?;
    for name in names {
        open_to_owner(&top.join(name));
        fs::copy_tree(&top.join(name), &folder.join(name))?;
    }
    for name in outermost(&unsaved.nested) {
        save_histories(top, name, &folder)?;
    }
    Ok(Some(folder))
}

fn outermost<'a>(names: impl IntoIterator<Item = &'a PathBuf>) -> Vec<&'a PathBuf> {
    let mut names = Vec::from_iter(names);
    names.sort();
    names.dedup_by(|inner, outer| inner.starts_with(outer));
    names
}

/// A submodule's history is in the worktree's git directory, which is about to go. Each copy beneath `name` gets its own.
fn save_histories(top: &Path, name: &Path, folder: &Path) -> Result<()> {
    let entries = walkdir::WalkDir::new(top.join(name)).into_iter().flatten();
    for pointer in entries.filter(|entry| entry.file_name() == ".git" && entry.file_type().is_file()) {
        let Some(repo) = pointer.path().parent().and_then(Repo::at).filter(|repo| !repo.is_linked()) else { continue };
        let copy = folder.join(pointer.path().strip_prefix(top).unwrap_or(pointer.path()));
        fs::remove(&copy)?;
        fs::copy_tree(&repo.git_dir, &copy)?;
        let config = copy.join("config");
        Git::at(folder).attempt(&[
            "config".as_ref(),
            "--file".as_ref(),
            config.as_os_str(),
            "--unset".as_ref(),
            "core.worktree".as_ref(),
        ])?;
    }
    Ok(())
}

/// Returns a ref that leads to all the worktree's commits, to what it has staged, and last to its files.
pub(crate) fn save_commits(
    project: &Project,
    worktree: &Worktree,
    unsaved: &UnsavedWork,
    label: &str,
) -> Result<Option<String>> {
    let main = Git::at(project.repo.root());
    let mut tips = unsaved.tips.clone();
    if unsaved.uncommitted {
        let git = own_git(project, worktree);
        let head = git.head()?;
        let on_top = commit_changes(git, worktree, &head, &unsaved.nested)?;
        tips.retain(|tip| *tip != head);
        tips.insert(0, on_top);
    }
    let commit = match &tips[..] {
        [] => return Ok(None),
        [only] => only.clone(),
        [first, ..] => {
            let message = format!("Rescue the commits of the worktree {}", worktree.name);
            commit_tree(&main, &format!("{first}^{{tree}}"), &tips, &message)?
        }
    };
    let reference = format!("refs/agent-ops/rescue/{label}");
    main.bytes(&["update-ref", &reference, &commit])?;
    Ok(Some(reference))
}

fn own_git(project: &Project, worktree: &Worktree) -> Git {
    match git_without_folder(project, worktree) {
        Some(git) if Repo::at(&worktree.path).is_none() => git,
        _ => Git::at(&worktree.path),
    }
}

/// Commits what is staged and then the files, on top of `head` and on no branch. Returns the last commit.
fn commit_changes(git: Git, worktree: &Worktree, head: &CommitId, left_out: &[PathBuf]) -> Result<CommitId> {
    let subject = format!("the worktree {}", worktree.name);
    match Repo::at(&worktree.path) {
        Some(repo) => commit_files(git, &repo, head, left_out, &subject),
        None => commit_tree(&git, &git.write_tree()?, std::slice::from_ref(head), &staged_message(&subject)),
    }
}

fn staged_message(subject: &str) -> String {
    format!("Rescue what {subject} had staged")
}

/// As [`commit_changes`], for any checkout, which stays as it is. `subject` names it.
pub(crate) fn commit_files(
    git: Git,
    repo: &Repo,
    head: &CommitId,
    left_out: &[PathBuf],
    subject: &str,
) -> Result<CommitId> {
    // On a copy of the index, so that a kill leaves what was staged as it was.
    let scratch = fs::scratch_dir("base")?;
    let index = scratch.path().join("index");
    copy_index(&repo.git_dir.join("index"), &index).map_err(Error::io("copy the index of", &repo.checkout))?;
    let git = git.with("GIT_INDEX_FILE", index);
    // A tree cannot hold a conflict.
    git.for_paths(&["update-index", "--add", "--remove"], &git.unmerged()?)?;
    let staged = git.write_tree()?;
    let files = git.tree_of_everything_but(left_out)?;
    let mut parent = head.clone();
    if staged != files && staged != git.tree_of(Some(head))?.tree() {
        parent = commit_tree(&git, &staged, &[parent], &staged_message(subject))?;
    }
    commit_tree(&git, &files, &[parent], &format!("Rescue {subject}"))
}

/// Git rereads files that are as new as the index, so the copy keeps its time.
fn copy_index(index: &Path, copy: &Path) -> std::io::Result<()> {
    if !index.exists() {
        return Ok(());
    }
    std::fs::copy(index, copy)?;
    std::fs::File::open(copy)?.set_modified(index.metadata()?.modified()?)
}

fn commit_tree(git: &Git, tree: &str, parents: &[CommitId], message: &str) -> Result<CommitId> {
    let mut words = vec!["-c", "user.name=agent-ops", "-c", "user.email=agent-ops@localhost"];
    words.extend(["commit-tree", "--no-gpg-sign", "-m", message, tree]);
    words.extend(parents.iter().flat_map(|parent| ["-p", parent]));
    git.text(&words).map(CommitId::from)
}

/// Makes a branch of a rescue. The ref's last part holds the time, so no branch has that name yet.
pub(crate) fn restore_command(rescue_ref: &str) -> String {
    let label = rescue_ref.rsplit('/').next().unwrap_or(rescue_ref);
    format!("git branch {} {}", text::quote(&format!("rescued/{label}")), text::quote(rescue_ref))
}
