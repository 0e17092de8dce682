//! Asks GitHub about pull requests, through the user's `gh`, which holds their login.
//!
//! It uses `gh api` alone: that asks no question, runs no git, and answers in JSON.

use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{Code, Result, bail};
use crate::git::Git;
use crate::model::CommitId;
use crate::process::Process;
use crate::project::Project;
use crate::worktree::remote::Remote;
use crate::{env, fs};

const PROGRAM: &str = "gh";
const TIMEOUT: Duration = Duration::from_mins(1);

/// What stands behind a target's remote.
pub(crate) enum Forge {
    GitHub(GitHub),
    GitHubWithoutGh,
    Other,
}

pub(crate) struct GitHub {
    repository: Repository,
    /// Of the repository that branches are pushed to, which may be a fork.
    head_owner: String,
    dir: PathBuf,
}

#[derive(Debug, PartialEq, Eq)]
struct Repository {
    host: String,
    owner: String,
    name: String,
}

#[derive(Deserialize)]
pub(crate) struct PullRequest {
    pub number: u64,
    pub html_url: String,
    pub state: RequestState,
    pub body: Option<String>,
    pub merged_at: Option<String>,
    pub merge_commit_sha: Option<CommitId>,
    pub head: Side,
    pub base: Side,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RequestState {
    Open,
    Closed,
}

#[derive(Deserialize)]
pub(crate) struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: CommitId,
}

impl Forge {
    pub(crate) fn of(project: &Project, target: &str) -> Result<Self> {
        let dir = project.repo.root();
        let Some(repository) = Repository::behind(dir, &Remote::of(project, target)?)? else { return Ok(Self::Other) };
        let Some(fork) = Repository::behind(dir, &Remote::for_pushing(project, target)?)? else {
            return Ok(Self::Other);
        };
        if env::find_program(PROGRAM).is_none() {
            return Ok(Self::GitHubWithoutGh);
        }
        Ok(Self::GitHub(GitHub { repository, head_owner: fork.owner, dir: dir.to_owned() }))
    }
}

impl GitHub {
    pub(crate) fn request(&self, number: u64) -> Result<PullRequest> {
        self.call("GET", &format!("pulls/{number}"), None)
    }

    pub(crate) fn open_request(&self, branch: &str) -> Result<Option<PullRequest>> {
        let head = self.head(branch);
        let path = format!("pulls?state=open&head={}", utf8_percent_encode(&head, NON_ALPHANUMERIC));
        let found: Vec<PullRequest> = self.call("GET", &path, None)?;
        Ok(found.into_iter().find(|request| request.head.branch == branch))
    }

    pub(super) fn create(&self, branch: &str, target: &str, title: &str, body: &str) -> Result<PullRequest> {
        self.call(
            "POST",
            "pulls",
            Some(&json!({"head": self.head(branch), "base": target, "title": title, "body": body})),
        )
    }

    pub(super) fn set_body(&self, number: u64, body: &str) -> Result<PullRequest> {
        self.call("PATCH", &format!("pulls/{number}"), Some(&json!({"body": body})))
    }

    fn head(&self, branch: &str) -> String {
        format!("{}:{branch}", self.head_owner)
    }

    fn call<T: DeserializeOwned>(&self, method: &str, path: &str, input: Option<&Value>) -> Result<T> {
        let Repository { host, owner, name } = &self.repository;
        let mut call = gh(&self.dir).args([
            "api",
            "--hostname",
            host,
            "--method",
            method,
            &format!("repos/{owner}/{name}/{path}"),
        ]);
        if let Some(input) = input {
            call = call.args(["--input", "-"]).input(fs::holding(input.to_string().as_bytes())?);
        }
        let finished = call.run()?;
        if !finished.success() {
            // Without a login `gh` may ask all the same, and GitHub then says that there is no such repository.
            if !gh(&self.dir).args(["auth", "token", "--hostname", host]).run()?.success() {
                bail!(PullRequestFailed, "`gh` is not logged in. A person can run `gh auth login --hostname {host}`.");
            }
            let ending = finished.describe_ending();
            bail!(
                PullRequestFailed,
                "`gh` {ending}:\n{}\n`gh auth status` checks the login and the network.",
                finished.tail()
            );
        }
        serde_json::from_slice(&finished.stdout)
            .map_err(|cause| Code::PullRequestFailed.error(format!("The answer of {host} cannot be read: {cause}.")))
    }
}

fn gh(dir: &Path) -> Process {
    Process::new(PROGRAM, dir)
        .env("GH_PROMPT_DISABLED", "1")
        .env("GH_NO_UPDATE_NOTIFIER", "1")
        .without_env(["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG"])
        .timeout(TIMEOUT)
        .output_limit(16 * 1024 * 1024)
}

impl Repository {
    /// `None` unless the remote is on GitHub.
    fn behind(dir: &Path, remote: &Remote) -> Result<Option<Self>> {
        for url in Git::at(dir).remote_urls(&remote.name)? {
            let Some(mut repository) = Self::parse(&url) else { continue };
            if is_github(dir, &repository.host)? {
                return Ok(Some(repository));
            }
            if !url.starts_with("http")
                && let Some(host) = ssh_host(dir, &repository.host)?
                && is_github(dir, &host)?
            {
                repository.host = host;
                return Ok(Some(repository));
            }
        }
        Ok(None)
    }

    /// Reads `SCHEME://USER@HOST:PORT/OWNER/NAME.git` and `USER@HOST:OWNER/NAME.git`.
    fn parse(url: &str) -> Option<Self> {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let path = path.trim_matches('/');
        let (owner, name) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;
        let is_sound = [host, owner, name].into_iter().all(is_plain) && !host.starts_with('-');
        is_sound.then(|| Self { host: api_host(host), owner: owner.to_owned(), name: name.to_owned() })
    }
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn api_host(host: &str) -> String {
    let host = host.to_ascii_lowercase();
    if host.ends_with(".github.com") { "github.com".into() } else { host }
}

/// No other host is tried, since `gh` would send it the user's enterprise token.
fn is_github(dir: &Path, host: &str) -> Result<bool> {
    let is_named = env::var("GH_HOST").is_some_and(|named| named.eq_ignore_ascii_case(host));
    if host == "github.com" || host.ends_with(".ghe.com") || is_named {
        return Ok(true);
    }
    if env::find_program(PROGRAM).is_none() {
        return Ok(false);
    }
    let user = gh(dir).args(["config", "get", "user", "--host", host]).run()?;
    Ok(user.success() && !user.stdout.trim_ascii().is_empty())
}

/// People with two accounts give the host another name in their SSH config. This makes no connection.
fn ssh_host(dir: &Path, alias: &str) -> Result<Option<String>> {
    if env::find_program("ssh").is_none() {
        return Ok(None);
    }
    let settings = Process::new("ssh", dir).args(["-G", alias]).timeout(TIMEOUT).run()?.text();
    Ok(settings.lines().find_map(|line| line.strip_prefix("hostname ")).map(api_host))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_remote_names_the_same_repository() {
        for url in [
            "https://github.com/team/app.js",
            "https://user:secret@GitHub.com/team/app.js.git/",
            "git@github.com:team/app.js.git",
            "ssh://git@ssh.github.com:443/team/app.js.git",
        ] {
            let expected = Repository { host: "github.com".into(), owner: "team".into(), name: "app.js".into() };
            assert_eq!(Repository::parse(url), Some(expected), "{url}");
        }
        for url in ["../origin.git", "file:///team/app", "https://example.com/group/team/app", "-x:team/app"] {
            assert_eq!(Repository::parse(url), None, "{url}");
        }
    }
}
