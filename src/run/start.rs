//! The checks before a run, and starting its supervisor. A refusal leaves nothing behind.

use std::ffi::OsStr;
use std::path::Path;

use super::machine::{Limits, Machine};
use super::stored::{Charter, MARK_VARIABLE, digest, lock_name, say, without_secrets};
use crate::advice::ADD_VERIFIER;
use crate::agent::{self, WORKER_VARIABLE};
use crate::error::{Code, Result, bail};
use crate::fs::{self, Lock, path};
use crate::git::Git;
use crate::harness::Harness;
use crate::model::{RunId, Worktree};
use crate::process::{self, Process};
use crate::project::Project;
use crate::session::{self, Caller};
use crate::text;
use crate::{env, trust, worktree};

const MAX_GOAL_BYTES: usize = 100_000;

pub(crate) struct RunRequest<'a> {
    pub goal_file: Option<&'a Path>,
    pub host: Option<&'a str>,
    pub limits: Limits,
    /// From `--session`.
    pub session: Option<&'a str>,
}

pub(crate) fn start(project: &Project, request: &RunRequest<'_>, warn: &dyn Fn(&str)) -> Result<RunId> {
    require_no_worker()?;
    if project.repo.is_linked() && project.repo.main.is_some() {
        let main = text::quote_path(project.repo.root());
        bail!(WorktreeNested, "A run starts from the main checkout. Run it in {main}.");
    }
    let Some(goal_file) = request.goal_file else {
        bail!(RunGoalInvalid, "A run needs a goal. Write it in a file, and name that with `--goal-file FILE`.");
    };
    let goal = goal(goal_file)?;
    let host = host(request.host)?;
    require_clean_target(project, goal_file)?;
    require_means(project, host)?;
    let target = worktree::usual_target(project)?.name;

    let goal = without_secrets(&goal, warn);
    let charter = Charter { goal, host: host.id.into(), target, config: digest(&project.config), mark: text::token()? };
    let caller = Caller::identify(project, request.session).unwrap_or(Caller::Person);
    let store = project.store()?;
    let worktrees = store.worktrees()?;
    let branches =
        Git::at(project.repo.root()).text(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?;
    let (id, lock) = store.transaction(|| {
        let machine = Machine::new(request.limits);
        let id = store.insert_run(caller.session(), &charter, &machine, |id| is_free(id, &worktrees, &branches))?;
        say(project, &id, &format!("Started with {}, to land on {}.", host.name, charter.target))?;
        project.lock(&lock_name(&id), || {}).map(|lock| (id, lock))
    })?;
    if let Err(cause) = launch(project, &id, &charter, lock) {
        store.delete_run(&id)?;
        return Err(cause);
    }
    Ok(id)
}

/// What a run needs to work, prove and commit with nobody there.
fn require_means(project: &Project, host: &Harness) -> Result<()> {
    trust::require(&project.repo, &project.config, Code::RunRepoUntrusted)?;
    require_background(project)?;
    if env::find_program(host.id).is_none() {
        bail!(RunHostInvalid, "`{}` is not on PATH. Install {}, or name another `--host`.", host.id, host.name);
    }
    if project.config.verification.commands.is_empty() {
        bail!(VerifyUnknown, "No verifier is configured, so a run could prove nothing. {ADD_VERIFIER}");
    }
    Git::at(project.repo.root()).bytes(&["var", "GIT_COMMITTER_IDENT"])?;
    Ok(())
}

/// A new store does not know the runs whose work is still about. `branches` has one a line.
fn is_free(id: &RunId, worktrees: &[Worktree], branches: &str) -> bool {
    let branch = worktree::branch_name(&id.as_str().into());
    let has_branch = branches.lines().any(|other| other == branch || other.starts_with(&format!("{branch}-")));
    !has_branch && worktrees.iter().all(|other| !other.name.starts_with(&format!("{id}-")))
}

pub(super) fn require_no_worker() -> Result<()> {
    session::worker().map_or(Ok(()), |_| Err(session::workers_refusal()))
}

fn goal(file: &Path) -> Result<String> {
    let name = file.display();
    let read = fs::read_text(file, 64 * fs::MIB).map_err(|cause| Code::RunGoalInvalid.error(cause.message))?;
    match read.as_deref().map(|text| text::without_bom(text).trim()) {
        None => bail!(RunGoalInvalid, "There is no file {name}. Write the goal there, or name another."),
        Some("") => bail!(RunGoalInvalid, "{name} is empty. Say in it what should be done."),
        Some(long) if long.len() > MAX_GOAL_BYTES => bail!(
            RunGoalInvalid,
            "{name} is longer than {MAX_GOAL_BYTES} bytes. Commit the long parts, and name those files in the goal."
        ),
        Some(goal) => Ok(goal.to_owned()),
    }
}

fn host(name: Option<&str>) -> Result<&'static Harness> {
    let able: Vec<_> = Harness::all().into_iter().filter(|harness| harness.worker_settings().is_some()).collect();
    if let Some(host) = able.iter().find(|harness| name.is_some_and(|name| name.eq_ignore_ascii_case(harness.id))) {
        return Ok(host);
    }
    let choices: Vec<_> = able.iter().map(|harness| format!("`--host {}`", harness.id)).collect();
    let cause = name.map_or("A run needs a host".into(), |name| format!("`{name}` cannot host a run"));
    bail!(RunHostInvalid, "{cause}. Give {}.", choices.join(" or "))
}

/// The main checkout must be on a branch. The goal file alone may be uncommitted.
fn require_clean_target(project: &Project, goal_file: &Path) -> Result<()> {
    let main = project.repo.root();
    let git = Git::at(main);
    if git.branch()?.is_none() || git.commit("HEAD")?.is_none() {
        bail!(
            RunTargetRequired,
            "A run lands on the branch that is checked out, and there is none with a commit. Switch to one."
        );
    }
    let goal = path::real(&env::current_dir()?.join(goal_file));
    if let Some(name) = git.status()?.uncommitted.iter().find(|name| main.join(name) != goal) {
        bail!(
            RunTargetDirty,
            "The main checkout has uncommitted changes, such as {}, which the run would lack. Commit them or set them aside.",
            text::quote_path(name)
        );
    }
    Ok(())
}

pub(super) fn require_background(project: &Project) -> Result<()> {
    if agent::is_sandboxed() || process::dies_with_caller() || !fs::is_writable(&project.repo.common_dir) {
        bail!(
            RunBackgroundUnsupported,
            "This command is in a sandbox, which a run could not outlive or write git from. Run it in a terminal. With the \
             `run` profile an agent can too, if it adds no redirect, pipe, variable or `cd`."
        );
    }
    Ok(())
}

/// Where a supervisor complains when it cannot reach the store.
pub(super) fn last_words(project: &Project, id: &RunId) -> std::path::PathBuf {
    project.state_dir().join("runs").join(format!("{id}.log"))
}

pub(super) fn launch(project: &Project, id: &RunId, charter: &Charter, lock: Lock) -> Result<()> {
    let log = last_words(project, id);
    fs::write(&log, b"", fs::Mode::Private)?;
    Process::of_ourselves(["run", "supervise", id.as_str()].map(OsStr::new), project.repo.root())?
        .without_env(Harness::all_session_variables().chain([env::SESSION_VARIABLE, WORKER_VARIABLE]))
        .env(MARK_VARIABLE, &charter.mark)
        .env(env::HOST_VARIABLE, &charter.host)
        .detach(Some(lock), fs::open_to_append(&log)?)
}
