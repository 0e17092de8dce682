//! Where the branches and the stash point. Git is asked only when the files that hold them have changed.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::fs::Stamp;
use crate::git::{Git, LANDING_NOTES, Repo};
use crate::history::step::StashEntry;
use crate::model::CommitId;

const STASH: &str = "refs/stash";
/// Git changes a ref by renaming a file, so a folder's stamp stands for all the refs in it.
const HOLDERS: [&str; 5] = ["packed-refs", "reftable", "refs", "refs/notes", "logs/refs/stash"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::history) struct Refs {
    pub(super) stamps: Vec<Stamp>,
    pub branches: BTreeMap<String, Branch>,
    pub stash: Vec<StashEntry>,
    /// It moves with each landing.
    pub landing_notes: Option<CommitId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::history) struct Branch {
    pub tip: CommitId,
    /// Whether another checkout has it checked out.
    pub is_elsewhere: bool,
}

impl Refs {
    pub(super) fn stamps_of(repo: &Repo) -> Vec<Stamp> {
        let mut stamps: Vec<_> = HOLDERS.iter().filter_map(|name| Stamp::of(&repo.common_dir.join(name))).collect();
        let below_heads = walkdir::WalkDir::new(repo.common_dir.join("refs/heads")).into_iter().flatten();
        let folders = below_heads.filter(|item| item.file_type().is_dir());
        stamps.extend(folders.filter_map(|folder| Stamp::of(folder.path())));
        stamps
    }

    pub(in crate::history) fn read(repo: &Repo) -> Result<Self> {
        // Taken first: a ref that moves meanwhile then shows at the next look.
        let mut refs = Self { stamps: Self::stamps_of(repo), ..Self::default() };
        let git = Git::at(&repo.checkout);
        let format = "--format=%(refname)%00%(objectname)%00%(HEAD)%00%(worktreepath)%00";
        let listing = git.text_retried(&["for-each-ref", format, "refs/heads", STASH, LANDING_NOTES])?;
        let fields: Vec<&str> = listing.split('\0').collect();
        for &[name, tip, is_here, checkout] in fields.as_chunks().0 {
            let name = name.trim_start_matches('\n');
            if let Some(branch) = name.strip_prefix("refs/heads/") {
                let is_elsewhere = is_here != "*" && !checkout.is_empty();
                refs.branches.insert(branch.to_owned(), Branch { tip: tip.into(), is_elsewhere });
            } else if name == STASH {
                refs.stash = read_stash(&repo.checkout)?;
            } else {
                refs.landing_notes = Some(tip.into());
            }
        }
        Ok(refs)
    }

    pub(in crate::history) fn tip(&self, branch: &str) -> Option<CommitId> {
        self.branches.get(branch).map(|branch| branch.tip.clone())
    }

    pub(in crate::history) fn is_elsewhere(&self, branch: &str) -> bool {
        self.branches.get(branch).is_some_and(|branch| branch.is_elsewhere)
    }
}

fn read_stash(checkout: &Path) -> Result<Vec<StashEntry>> {
    let listing =
        Git::at(checkout).text(&["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", STASH, "--"])?;
    let lines = listing.lines().rev().map(|line| line.split_once(' ').unwrap_or((line, "")));
    Ok(lines.map(|(commit, message)| StashEntry { commit: commit.into(), message: message.to_owned() }).collect())
}
