//! Remotes and their branches. Only these commands reach the network.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use super::command::Git;
use crate::env;
use crate::error::Result;
use crate::model::CommitId;
use crate::process::Finished;

/// What a remote says of itself.
#[derive(Default)]
pub(crate) struct RemoteBranches {
    pub tips: BTreeMap<String, CommitId>,
    pub default: Option<String>,
}

/// The ref that stands for a remote's branch here.
pub(crate) fn tracking_ref(remote: &str, branch: &str) -> String {
    format!("refs/remotes/{remote}/{branch}")
}

impl Git {
    pub(crate) fn remotes(&self) -> Result<Vec<String>> {
        Ok(self.text(&["remote"])?.lines().map(str::to_owned).collect())
    }

    /// As it is written in the config, and as git rewrites it.
    pub(crate) fn remote_urls(&self, remote: &str) -> Result<Vec<String>> {
        let written = self.setting(&[&format!("remote.{remote}.url")])?;
        let rewritten = self.text(&["remote", "get-url", "--", remote])?;
        Ok(written.into_iter().chain([rewritten]).collect())
    }

    /// The remote's default branch, as the clone recorded it.
    pub(crate) fn known_default_branch(&self, remote: &str) -> Result<Option<String>> {
        let full = self.query(&["symbolic-ref", "--quiet", &tracking_ref(remote, "HEAD")])?;
        Ok(full.and_then(|name| name.strip_prefix(&tracking_ref(remote, "")).map(str::to_owned)))
    }

    pub(crate) fn remote_branches(&self, remote: &str) -> Result<RemoteBranches> {
        let listing = self.unattended().text(&["ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*"])?;
        let mut branches = RemoteBranches::default();
        for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            match (value.strip_prefix("ref: refs/heads/"), name.strip_prefix("refs/heads/")) {
                (Some(default), _) if name == "HEAD" => branches.default = Some(default.to_owned()),
                (None, Some(branch)) => drop(branches.tips.insert(branch.to_owned(), value.into())),
                _ => {}
            }
        }
        Ok(branches)
    }

    /// Fetches that alone, whatever the settings would add or prune. Another fetch may hold the ref for a moment.
    pub(crate) fn fetch(&self, remote: &str, refspec: &str) -> Result<()> {
        let only = ["--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"];
        self.unattended()
            .bytes_retried(&[&["fetch", "--quiet", "--refmap="][..], &only, &["--", remote, refspec]].concat())
            .map(drop)
    }

    /// Sends one commit and what it leads to, and nothing else. It never forces. `options` are git's own.
    pub(crate) fn push(&self, options: &[OsString], remote: &str, commit: &CommitId, branch: &str) -> Result<Finished> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        let push = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", remote, &refspec];
        self.unattended().attempt(&[options, &push.map(OsString::from)].concat())
    }

    /// Git reads a relative path from the checkout that it runs in. With these options, any other finds the same place.
    pub(crate) fn anchor_push_url(&self, remote: &str) -> Result<Vec<OsString>> {
        let url = self.text(&["remote", "get-url", "--push", "--", remote])?;
        let place = self.dir.join(&url);
        if Path::new(&url).is_absolute() || !place.exists() {
            return Ok(Vec::new());
        }
        Ok(vec!["-c".into(), format!("url.{}.insteadOf={url}", place.display()).into()])
    }

    /// SSH would ask for a passphrase on a terminal that our children cannot read, and wait for ever.
    fn unattended(&self) -> Self {
        let asker = env::path("SSH_ASKPASS").unwrap_or_else(|| "false".into());
        self.clone().with("SSH_ASKPASS", asker).with("SSH_ASKPASS_REQUIRE", "force")
    }
}
