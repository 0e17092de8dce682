//! Lands a worktree's proven commits on its target branch.

use std::ffi::OsStr;
use std::path::PathBuf;

use serde::Serialize;

use super::{add, get, record, require_owner, require_writable_git};
use crate::error::{Result, bail};
use crate::git::Git;
use crate::project::Project;
use crate::session::Caller;
use crate::store::{Outcome, TaskId, TaskRecord, TaskStatus, Worktree};
use crate::task::{self, Proof};
use crate::text;
use crate::verify::{Reuse, Subject};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Landing {
    pub name: String,
    pub target: String,
    pub commit: String,
    pub rebased: bool,
    pub task_ids: Vec<TaskId>,
    /// Those of the tasks that landed on a waiver.
    pub waived: Vec<TaskId>,
    /// What could not be tidied up. The work has landed regardless.
    pub warnings: Vec<String>,
}

pub fn finish(project: &Project, caller: &Caller, name: &str, progress: &dyn Fn(&str)) -> Result<Landing> {
    require_writable_git(project)?;
    let _turn = project.lock("landing", || progress("Waiting for another worktree to land."))?;
    let mut worktree = get(project, name)?;
    require_owner(&worktree, caller)?;
    if project.repo.checkout == worktree.path {
        let main = text::quote_path(project.repo.root());
        bail!(
            WorktreeNested,
            "Finishing removes this folder. Leave the worktree, and run `agent-ops worktree finish {name}` in {main}."
        );
    }
    let git = Git::at(&worktree.path);
    let mut head = committed_head(&worktree)?;
    let mut tasks = project.store()?.worktree_tasks(name)?;
    tasks.retain(|record| record.status != TaskStatus::Archived);
    require_proof(project, &worktree, &head, &tasks)?;

    let Some(tip) = git.commit(&format!("refs/heads/{}", worktree.target))? else {
        bail!(
            WorktreeLandingFailed,
            "The target branch {} is gone. A person can make it again, or merge {}.",
            worktree.target,
            worktree.branch
        );
    };
    // An earlier run may have been killed after the landing.
    let landed = git.is_ancestor(&head, &tip)?;
    let rebased = !landed && !git.is_ancestor(&tip, &head)?;
    if rebased {
        head = rebase(project, &mut worktree, &tip, &tasks, progress)?;
    }
    if !landed {
        fast_forward(project, &worktree, &tip, &head)?;
    }
    let store = project.store()?;
    let content = git.tree_of(Some(&head))?;
    for record in &mut tasks {
        record.status = TaskStatus::Complete;
        record.waiver.take_if(|waiver| waiver.fingerprint != content);
    }
    store.transaction(|| tasks.iter().try_for_each(|record| store.update_task(record, Some(&content))))?;
    let waived = tasks.iter().filter(|record| record.waiver.is_some()).map(|record| record.task.id.clone()).collect();
    let warnings = remove(project, &worktree, &head, progress).err().map(|error| error.message).into_iter().collect();
    let task_ids = tasks.into_iter().map(|record| record.task.id).collect();
    Ok(Landing { name: worktree.name, target: worktree.target, commit: head, rebased, task_ids, waived, warnings })
}

fn committed_head(worktree: &Worktree) -> Result<String> {
    let (git, place) = (Git::at(&worktree.path), text::quote_path(&worktree.path));
    if !worktree.path.join(".git").exists() {
        bail!(
            WorktreeNotFound,
            "The folder {place} is gone. `agent-ops worktree add {}` restores it from its branch.",
            worktree.name
        );
    }
    if git.is_dirty()? {
        bail!(
            WorktreeDirty,
            "The worktree has uncommitted changes. In {place}, run `agent-ops worktree commit -m \"MESSAGE\"`."
        );
    }
    // Git does not look inside a submodule that is not checked out, so what is written there could neither land nor be kept.
    let holds_strays = |folder: &PathBuf| {
        !folder.join(".git").exists() && folder.read_dir().is_ok_and(|mut items| items.next().is_some())
    };
    if let Some(folder) = git.gitlinks()?.iter().map(|name| worktree.path.join(name)).find(holds_strays) {
        bail!(
            WorktreeDirty,
            "{} is a submodule that is not checked out, yet holds files that would be lost. Move them aside, run `git submodule update --init` in {place}, and commit them inside it.",
            text::quote_path(&folder)
        );
    }
    match git.commit("HEAD")? {
        Some(head) if head != worktree.base => Ok(head),
        _ => bail!(
            WorktreeNothingToMerge,
            "The worktree has no commits of its own. Make the change in {place} and commit it."
        ),
    }
}

/// What lands is `head`, so that is the content that must be proven.
fn require_proof(project: &Project, worktree: &Worktree, head: &str, tasks: &[TaskRecord]) -> Result<()> {
    if tasks.is_empty() {
        let place = text::quote_path(&worktree.path);
        bail!(WorktreeTaskIncomplete, "The worktree has no task. In {place}, run `{}`.", task::CREATE_COMMAND);
    }
    let subject =
        Subject::of(project, &worktree.path, Git::at(&worktree.path).tree_of(Some(head))?, Some(&worktree.base))?;
    for record in tasks.iter().rev() {
        if let Some(gap) = Proof::on(project, record, &subject)?.gap() {
            bail!(
                WorktreeTaskIncomplete,
                "Task {} is not proven: {gap}. Run `agent-ops verify --task {0}`.",
                record.task.id
            );
        }
    }
    Ok(())
}

/// Two changes that pass alone may fail together, so the rebased content is verified again.
fn rebase(
    project: &Project,
    worktree: &mut Worktree,
    tip: &str,
    tasks: &[TaskRecord],
    progress: &dyn Fn(&str),
) -> Result<String> {
    let (git, store, target) = (Git::at(&worktree.path), project.store()?, worktree.target.clone());
    progress(&format!("{target} has moved; rebasing."));
    let rebase = git.attempt(&["rebase", "--quiet", "--no-autostash", "--no-update-refs", tip])?;
    if !rebase.success() {
        let files = git.paths(&["diff", "-z", "--name-only", "--diff-filter=U"])?;
        git.attempt(&["rebase", "--abort"])?;
        let files: Vec<_> = files.iter().map(|file| text::quote_path(file)).collect();
        let cause = if files.is_empty() { rebase.tail() } else { format!("both changed {}", files.join(", ")) };
        bail!(
            WorktreeConflict,
            "The work does not rebase onto {target}: {cause}. The branch is as it was. In {}, run `git merge {}`, resolve the \
             conflicts, commit, verify and finish again.",
            text::quote_path(&worktree.path),
            text::quote(&target)
        );
    }
    tip.clone_into(&mut worktree.base);
    store.transaction(|| {
        record::save(project, worktree)?;
        tasks.iter().try_for_each(|record| store.move_task(&record.task.id, worktree))
    })?;
    let head = git.text(&["rev-parse", "HEAD"])?;
    let report = Subject::measure(project, &worktree.path, Some(tip))?.verify(
        &tasks.iter().collect::<Vec<_>>(),
        Reuse::Passes,
        progress,
    )?;
    if let Some(failed) =
        report.results.iter().map(|result| &result.evidence).find(|evidence| evidence.status != Outcome::Pass)
    {
        bail!(
            WorktreeTaskIncomplete,
            "Rebased onto {target}, `{}` no longer passes ({}):\n{}\nMend it in {}, commit, verify and finish again.",
            failed.verifier_id,
            failed.summary,
            failed.output,
            text::quote_path(&worktree.path)
        );
    }
    require_proof(project, worktree, &head, tasks)?;
    Ok(head)
}

/// Where the target is checked out, git moves the files too, and refuses rather than overwrite a person's work.
fn fast_forward(project: &Project, worktree: &Worktree, tip: &str, head: &str) -> Result<()> {
    let (git, reference) = (Git::at(project.repo.root()), format!("refs/heads/{}", worktree.target));
    let fields = git.paths(&["worktree", "list", "--porcelain", "-z"])?;
    let at = fields.iter().position(|field| field.to_str() == Some(&format!("branch {reference}")));
    let holder = at.and_then(|at| {
        fields[..at].iter().rev().find_map(|field| field.to_str()?.strip_prefix("worktree ").map(PathBuf::from))
    });
    let moved = match holder {
        Some(checkout) => Git::at(&checkout).attempt(&[
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            head,
        ])?,
        None => git.attempt(&["update-ref", "-m", "agent-ops: finish", &reference, head, tip])?,
    };
    if !moved.success() {
        bail!(
            WorktreeLandingFailed,
            "Git would not move {}, and nothing was changed:\n{}\nIf that is a person's uncommitted work, leave it and tell them. \
             Afterwards run `agent-ops worktree finish {}`.",
            worktree.target,
            moved.tail(),
            worktree.name
        );
    }
    Ok(())
}

fn remove(project: &Project, worktree: &Worktree, head: &str, progress: &dyn Fn(&str)) -> Result<()> {
    let _turn = add::take_turn(project, progress)?;
    let (git, store) = (Git::at(project.repo.root()), project.store()?);
    // Should the folder have to stay, what landed is no longer its change.
    record::save(project, &Worktree { base: head.to_owned(), ..worktree.clone() })?;
    if Git::at(&worktree.path).gitlinks()?.iter().any(|name| worktree.path.join(name).join(".git").exists()) {
        let place = text::quote_path(&worktree.path);
        bail!(
            WorktreeDirty,
            "Its submodules may hold commits that exist nowhere else. Once those are pushed, a person can run `git worktree remove --force {place}`."
        );
    }
    git.bytes(&[OsStr::new("worktree"), OsStr::new("remove"), worktree.path.as_os_str()])?;
    store.delete_worktree(&worktree.name, project.repo.root())?;
    // The agent may have committed on another branch; this one then goes only if it holds nothing more.
    let own = format!("refs/heads/{}", worktree.branch);
    match git.commit(&own)? {
        Some(commit) if git.is_ancestor(&commit, head)? => git.bytes(&["update-ref", "-d", &own, &commit]).map(drop),
        _ => Ok(()),
    }
}
