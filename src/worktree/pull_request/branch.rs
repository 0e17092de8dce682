//! Names the branch on the remote after the task.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, Request, Task, Worktree};
use crate::project::Project;
use crate::worktree::layout::branch_name;
use crate::worktree::record;
use crate::worktree::remote::Remote;

const MAX_NAME_BYTES: usize = 60;

/// The worktree's request. A new one is on record before anything is pushed, so a kill leaves no second branch.
pub(super) fn choose(project: &Project, worktree: &mut Worktree, remote: &Remote, task: &Task) -> Result<Request> {
    let planned = worktree.delivery.request.clone();
    if let Some(request) = planned.clone().filter(|request| request.tip.is_some() || request.is_carried_on) {
        return Ok(request);
    }
    let tips = remote.branches()?.tips;
    let mut branch = None;
    // An earlier `finish` may have pushed the first, and the owner may have pushed the second.
    for name in planned.iter().map(|request| &request.branch).chain([&worktree.branch]) {
        if branch.is_none() && is_own_work(worktree, tips.get(name))? {
            branch = Some(name.clone());
        }
    }
    let branch = match branch {
        Some(branch) => branch,
        None => free_name(project, worktree, &tips, task)?,
    };
    let request = Request { branch, ..Request::default() };
    worktree.delivery.request = Some(request.clone());
    record::save(project, worktree)?;
    Ok(request)
}

fn is_own_work(worktree: &Worktree, tip: Option<&CommitId>) -> Result<bool> {
    let git = Git::at(&worktree.path);
    let Some(tip) = tip.map(|tip| git.commit(tip)).transpose()?.flatten() else { return Ok(false) };
    Ok(git.is_ancestor(&tip, "HEAD")? && !git.is_ancestor(&tip, &worktree.base)?)
}

fn free_name(project: &Project, worktree: &Worktree, tips: &BTreeMap<String, CommitId>, task: &Task) -> Result<String> {
    let others = project.store()?.worktrees()?.into_iter().filter(|other| other.name != worktree.name);
    let claimed: Vec<_> = others.filter_map(|other| Some(other.delivery.request?.branch)).collect();
    let mut wanted = branch_name(&slug(&task.title).unwrap_or_else(|| task.id.to_string()).into());
    // Git cannot have both a branch and others below its name.
    if wanted.split_once('/').is_some_and(|(folder, _)| tips.contains_key(folder)) {
        wanted = wanted.replace('/', "-");
    }
    let mut name = wanted.clone();
    for number in 2.. {
        let below = format!("{name}/");
        if !tips.keys().chain(&claimed).any(|taken| *taken == name || taken.starts_with(&below)) {
            break;
        }
        name = format!("{wanted}-{number}");
    }
    Ok(name)
}

fn slug(title: &str) -> Option<String> {
    let lower = title.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let whole = words.join("-");
    let slug = whole[..whole.floor_char_boundary(MAX_NAME_BYTES)].trim_end_matches('-');
    (!slug.is_empty()).then(|| slug.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_title_gives_a_name_that_git_takes() {
        assert_eq!(slug("Fix `a..b`: @{up}.lock").as_deref(), Some("fix-a-b-up-lock"));
        assert_eq!(slug(&"登入".repeat(40)), Some("登入".repeat(10)));
        assert_eq!(slug("!?"), None);
    }
}
