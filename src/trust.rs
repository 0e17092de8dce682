//! A person's consent to run a repository's commands.
//!
//! It is bound to the repository and to a hash of those commands, and lives in the home folder,
//! where neither a branch nor a sandboxed agent can write it.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::{Config, LandingWay, Verifier};
use crate::env;
use crate::error::{Code, Result, bail};
use crate::fs::{self, Mode};
use crate::git::Repo;
use crate::text::{self, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Trust {
    Trusted,
    Untrusted,
    /// Granted once, for other commands.
    Stale,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Grant {
    repository: String,
    commands_hash: String,
    #[serde(default, skip_serializing_if = "LandingWay::is_default")]
    landing: LandingWay,
}

/// The name under which the home folder keeps records about a repository and all its worktrees.
pub(crate) fn record_name(repo: &Repo) -> String {
    format!("{}.json", text::short_hash(repo.common_dir.as_os_str().as_bytes(), 32))
}

pub(crate) fn path(repo: &Repo) -> Result<PathBuf> {
    Ok(env::user_dir()?.join("trust").join(record_name(repo)))
}

/// Covers what decides which code runs, so that a new timeout does not ask for trust again.
fn commands_hash(config: &Config) -> String {
    let verifiers: Vec<_> =
        config.verification.commands.iter().map(|each| (&each.command, &each.args, &each.cwd, each.shell)).collect();
    let setup: Vec<_> = config.worktree.setup.iter().map(|step| (&step.command, &step.args)).collect();
    let variables: Vec<_> = config.verification.commands.iter().map(|verifier| &verifier.env).collect();
    // Without variables, the hash is the one that stored grants hold.
    let covered = if variables.iter().all(|table| table.is_empty()) {
        json::value(&(verifiers, setup))
    } else {
        json::value(&(verifiers, setup, variables))
    };
    let landing = if config.hands_work_over() { json::word(&config.worktree.landing) } else { String::new() };
    text::sha256(landing + &covered.to_string() + &exempt_from_checks(config).join("\n"))
}

fn describe_landing(config: &Config) -> Option<String> {
    match config.worktree.landing {
        LandingWay::Merge => None,
        LandingWay::Approval => Some("landing: only with a person's approval".into()),
        LandingWay::PullRequest => {
            Some("landing: `git push` of each finished branch, and a pull request with `gh`".into())
        }
    }
}

/// These loosen what proof means, so a person must have seen them.
fn exempt_from_checks(config: &Config) -> Vec<&str> {
    config.verification.checks.iter().filter_map(|glob| glob.strip_prefix('!')).collect()
}

/// The commands that trust covers, as a person should read them before granting it.
pub(crate) fn commands(config: &Config) -> Vec<String> {
    let verifiers = config.verification.commands.iter().map(describe);
    let setup = config.worktree.setup.iter().map(|step| format!("worktree setup: {}", step.command_line()));
    let exempt = exempt_from_checks(config).into_iter().map(|glob| format!("code, and no check: {glob}"));
    verifiers.chain(setup).chain(exempt).chain(describe_landing(config)).collect()
}

fn describe(verifier: &Verifier) -> String {
    let mut line = format!("verifier {}: ", verifier.id);
    for (name, value) in &verifier.env {
        line += &format!("{name}={} ", text::quote(value));
    }
    line += &verifier.command_line();
    if verifier.cwd != "." {
        line += &format!(" (in {})", verifier.cwd);
    }
    line
}

/// The content of the file at [`path`] that grants trust.
pub(crate) fn grant_text(repo: &Repo, config: &Config) -> String {
    json::pretty(&Grant {
        repository: repo.common_dir.display().to_string(),
        commands_hash: commands_hash(config),
        landing: config.worktree.landing,
    })
}

pub(crate) fn grant(repo: &Repo, config: &Config) -> Result<()> {
    fs::write(&path(repo)?, grant_text(repo, config).as_bytes(), Mode::Private)
}

pub(crate) fn revoke(repo: &Repo) -> Result<()> {
    fs::remove(&path(repo)?)
}

fn stored_grant(repo: &Repo) -> Result<Option<Grant>> {
    Ok(fs::read(&path(repo)?, fs::MIB)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

pub(crate) fn status(repo: &Repo, config: &Config) -> Result<Trust> {
    Ok(match stored_grant(repo)? {
        Some(grant) if grant.commands_hash == commands_hash(config) => Trust::Trusted,
        Some(_) => Trust::Stale,
        None => Trust::Untrusted,
    })
}

/// Fails with `code` unless the current commands are trusted.
pub(crate) fn require(repo: &Repo, config: &Config, code: Code) -> Result<()> {
    status(repo, config)?.refusal().map_or(Ok(()), |message| Err(code.error(message)))
}

/// A push needs trust. So does landing unasked where a person chose another way, whoever has changed the config since.
pub(crate) fn require_for_landing(repo: &Repo, config: &Config) -> Result<()> {
    match config.worktree.landing {
        LandingWay::PullRequest => require(repo, config, Code::TrustRequired),
        LandingWay::Merge if stored_grant(repo)?.is_some_and(|grant| grant.landing != LandingWay::Merge) => bail!(
            TrustRequired,
            "`worktree.landing` became `merge` after a person had trusted a stricter way. Only a person can allow that, by \
             running `agent-ops trust grant` in a terminal."
        ),
        LandingWay::Merge | LandingWay::Approval => Ok(()),
    }
}

impl Trust {
    /// Why nothing of the repository's may run, if that is so.
    pub(crate) fn refusal(self) -> Option<String> {
        let cause = match self {
            Self::Trusted => return None,
            Self::Untrusted => "This repository's commands are not trusted on this machine.",
            Self::Stale => "This repository's commands changed after they were trusted.",
        };
        Some(format!("{cause} Only a person can allow them, by running `agent-ops trust grant` in a terminal."))
    }
}

/// The programs that the repository's commands name, and that are not on `PATH`.
pub(crate) fn missing_programs(config: &Config) -> BTreeSet<&str> {
    let all = config.verification.commands.iter();
    let verifiers = all.filter(|each| !each.shell && !each.env.contains_key("PATH")).map(|each| &*each.command);
    let named = verifiers.chain(config.worktree.setup.iter().map(|step| &*step.command));
    named.filter(|program| !program.contains('/') && env::find_program(program).is_none()).collect()
}
