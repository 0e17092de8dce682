//! The steps of one check: the base's config, trust, setup, the verification, and the trailers.

use serde::Serialize;

use super::base_config;
use super::range::CommitRange;
use super::trailers::{self, Declared, UnusedTrailer};
use crate::config::Config;
use crate::error::{Result, bail};
use crate::git::{Git, Repo};
use crate::model::{Fingerprint, TestNotes, VerifyStatus};
use crate::project::Project;
use crate::trust::{self, Trust};
use crate::verify::{self, Reuse, Subject, Verification};
use crate::{agent, env, fs, session, text};

const MAX_NAMED_PATHS: usize = 5;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Verdict {
    #[serde(flatten)]
    pub verification: Verification,
    #[serde(flatten)]
    pub range: CommitRange,
    pub config_edited: bool,
    #[serde(flatten)]
    pub test_notes: TestNotes,
    pub unused_trailers: Vec<UnusedTrailer>,
}

pub(crate) fn check(repo: Repo, base_name: &str, progress: &dyn Fn(&str)) -> Result<Verdict> {
    // All that git is asked about the commits is asked before any of the change's code runs.
    let git = Git::at(&repo.checkout);
    let range = CommitRange::find(&repo, base_name)?;
    let config = base_config::load(&git, &range.base, base_name)?;
    let config_edited = base_config::is_edited(&git, &range)?;
    let written = trailers::read(&git, &range)?;
    let content = git.tree_of(Some(&range.head))?;

    if !is_ci_job() {
        require_trust(&repo, &config, base_name)?;
    }
    let project = Project::for_one_check(repo, config)?;
    require_clean(&project, &content)?;
    let subject = Subject::of(&project, &project.repo.checkout, content.clone(), Some(&range.merge_base))?;
    if let Some(fault) = set_up(&project, &content, progress)? {
        let verification = Verification {
            status: VerifyStatus::Unknown,
            fingerprint: content,
            results: Vec::new(),
            reason: Some(fault),
        };
        let test_notes = TestNotes::default();
        return Ok(Verdict { verification, range, config_edited, test_notes, unused_trailers: Vec::new() });
    }

    let verification = subject.verify(&[], Reuse::Nothing, progress)?;
    let Declared { declarations, unused } = trailers::resolve(&subject, &project.config, written)?;
    let subject = subject.with_declarations(declarations);
    let mut verification = subject.weigh_again(verification)?;
    hand_over_logs(&mut verification, progress);
    Ok(Verdict { verification, range, config_edited, test_notes: subject.test_notes()?, unused_trailers: unused })
}

/// An agent can type `CI=true` too, so it counts only where nothing shows a harness.
fn is_ci_job() -> bool {
    let names_an_agent = [env::HOST_VARIABLE, env::SESSION_VARIABLE].into_iter().any(|name| env::var(name).is_some());
    let is_in_harness = names_an_agent || session::worker().is_some() || !agent::hosts().is_empty();
    env::var("CI").is_some_and(|value| value.eq_ignore_ascii_case("true")) && !is_in_harness
}

fn require_trust(repo: &Repo, config: &Config, base_name: &str) -> Result<()> {
    if trust::status(repo, config)? != Trust::Trusted {
        bail!(
            TrustRequired,
            "The commands in the config of `{base_name}` are not trusted on this machine. Only a person can allow them, by \
             running `agent-ops trust grant` in a terminal while the main checkout has that config. A CI job needs no \
             trust: it has CI=true, and runs in no agent's harness."
        );
    }
    Ok(())
}

/// What would be merged is the commit, so nothing else may help it pass.
fn require_clean(project: &Project, content: &Fingerprint) -> Result<()> {
    if let Some(paths) = paths_that_differ(project, content)? {
        bail!(
            CiCheckoutDirty,
            "The checkout differs from HEAD ({paths}), and only a commit can be judged. Commit those files, move them out of \
             the checkout, or have git ignore them. `agent-ops verify` takes uncommitted work."
        );
    }
    Ok(())
}

/// Returns the fault that leaves nothing to verify.
fn set_up(project: &Project, content: &Fingerprint, progress: &dyn Fn(&str)) -> Result<Option<String>> {
    for step in &project.config.worktree.setup {
        progress(&format!("Setting up: {}", step.command_line()));
        if let Some(fault) = verify::set_up(step, &project.repo.checkout)? {
            return Ok(Some(format!("Setup failed, so no verifier ran. Mend the cause: {fault}")));
        }
        if let Some(paths) = paths_that_differ(project, content)? {
            return Ok(Some(format!(
                "`{}` changed the checkout ({paths}), so the verifiers would not test the commit. Commit what it writes, or \
                 have git ignore that.",
                step.command_line()
            )));
        }
    }
    Ok(None)
}

fn paths_that_differ(project: &Project, content: &Fingerprint) -> Result<Option<String>> {
    let now = project.fingerprint(&project.repo.checkout)?;
    if now == *content {
        return Ok(None);
    }
    let paths = project.changed_paths(content, &now)?;
    let mut names: Vec<_> = paths.iter().take(MAX_NAMED_PATHS).map(|path| text::quote_path(path)).collect();
    if paths.len() > MAX_NAMED_PATHS {
        names.push(format!("and {} more", paths.len() - MAX_NAMED_PATHS));
    }
    Ok(Some(if names.is_empty() { "a nested repository".into() } else { names.join(", ") }))
}

/// The files go with the state, so the job's log gets the whole output of each run that did not pass.
fn hand_over_logs(verification: &mut Verification, progress: &dyn Fn(&str)) {
    for evidence in verification.results.iter_mut().map(|result| &mut result.evidence) {
        let Some(file) = evidence.log.take().filter(|_| evidence.status != VerifyStatus::Pass) else { continue };
        if let Ok(Some(output)) = fs::read_text(file.as_ref(), 8 * fs::MIB) {
            progress(&format!("The output of {}{}:\n{output}", evidence.verifier_id, crate::advice::run_on(evidence)));
        }
    }
}
