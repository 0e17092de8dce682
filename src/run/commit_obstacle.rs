//! Tells a commit that the project's hooks refused, which a worker can mend, from one that git could not have made.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::git::Git;

/// Another worker's git holds a shared lock for less than this.
const LONGEST_LOCK: Duration = Duration::from_secs(1);

/// Whether any commit would fail in this checkout, whatever it held.
pub(super) fn stops_every_commit(checkout: &Path) -> Result<bool> {
    let git = Git::at(checkout);
    Ok(has_stale_lock(&git, checkout)? || !can_write_commit(&git)?)
}

fn has_stale_lock(git: &Git, checkout: &Path) -> Result<bool> {
    let mut locked = vec!["index".to_owned(), "HEAD".to_owned(), "reftable/tables.list".to_owned()];
    locked.extend(git.branch()?.map(|branch| format!("refs/heads/{branch}")));
    let mut locks = vec![git.text(&["rev-parse", "--git-common-dir"])? + "/reftable/tables.list.lock"];
    for name in locked {
        locks.push(git.text(&["rev-parse", "--git-path", &name])? + ".lock");
    }
    let started = Instant::now();
    loop {
        locks.retain(|lock| checkout.join(lock).exists());
        if locks.is_empty() || started.elapsed() > LONGEST_LOCK {
            return Ok(!locks.is_empty());
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// With the user's name and signature, but with no hook and no branch.
fn can_write_commit(git: &Git) -> Result<bool> {
    let signature = if git.is_on("commit.gpgSign")? { "--gpg-sign" } else { "--no-gpg-sign" };
    Ok(git.attempt(&["commit-tree", signature, "-m", "A test", "HEAD^{tree}"])?.success())
}
