//! Reads the config from git's objects, where no file, link or attribute of the checkout has a say.

use std::path::Path;

use super::range::CommitRange;
use crate::config::{self, Config, Layer, Layers};
use crate::env::FOLDER;
use crate::error::{Result, bail};
use crate::fs;
use crate::git::Git;
use crate::model::CommitId;

#[derive(PartialEq)]
struct Blob {
    id: String,
    bytes: u64,
}

pub(super) fn path() -> String {
    format!("{FOLDER}/{}", config::FILE)
}

/// The project's layer alone: the user's and the local one are no part of what the team agreed on.
pub(super) fn load(git: &Git, base: &CommitId, base_name: &str) -> Result<Config> {
    let shown_as = format!("{base_name}:{}", path());
    let Some(blob) = blob_in(git, base)? else {
        bail!(
            NotInstalled,
            "`{base_name}` has no {}, and a change cannot bring the config that judges it. Run `agent-ops init`, and merge \
             that file into `{base_name}` first.",
            path()
        );
    };
    if blob.bytes > fs::MIB {
        bail!(LimitExceeded, "{shown_as} is larger than 1 MiB. Shorten it there.");
    }
    let text = git.text(&["cat-file", "blob", &blob.id])?;
    let project = Layer::parse(Path::new(&shown_as), &text)?;
    Layers { project: Some(project), ..Layers::default() }.own_choices()
}

pub(super) fn is_edited(git: &Git, range: &CommitRange) -> Result<bool> {
    Ok(blob_in(git, &range.merge_base)? != blob_in(git, &range.head)?)
}

/// Links are followed for as long as they stay in the commit.
fn blob_in(git: &Git, commit: &CommitId) -> Result<Option<Blob>> {
    let question = format!("{commit}:{}\n", path());
    let answer = git.bytes_from(&["cat-file", "--batch-check", "--follow-symlinks"], question.as_bytes())?;
    let answer = String::from_utf8_lossy(&answer);
    Ok(match answer.lines().next().unwrap_or_default().split(' ').collect::<Vec<_>>()[..] {
        [id, "blob", size] => size.parse().ok().map(|bytes| Blob { id: id.to_owned(), bytes }),
        _ => None,
    })
}
