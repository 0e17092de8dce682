//! What all worktrees share: the stash, the branches and tags, git's config and its list of worktrees.

use std::path::Path;

use crate::error::{Code, Error, Result};
use crate::fs::path;
use crate::git::Repo;
use crate::model::Worktree;
use crate::project::Project;
use crate::shell::{self, Call};
use crate::worktree::ownership::{Writer, owner};
use crate::worktree::reclaim::reclaim;

enum SharedChange<'c> {
    /// Takes or drops stash entries by their position.
    Stash,
    /// Moves, renames or deletes these branches.
    Branches(Vec<&'c str>),
    /// Moves or removes the worktree with this path, or this end of one.
    Worktree(&'c str),
    /// Changes the repository's config, which holds its remotes too. With the setting, where it is one.
    Config(Option<&'c str>),
    /// Changes the config of the user or of the system.
    WiderConfig,
    /// Deletes or moves a tag.
    Tag,
}

fn shared_change(call: &Call) -> Option<SharedChange<'_>> {
    let words: Vec<_> = call.operands.iter().map(|operand| operand.word.text.as_str()).collect();
    Some(match words[..] {
        ["stash", "pop" | "drop" | "clear" | "branch", ..] | ["update-ref", "refs/stash", ..] => SharedChange::Stash,
        ["branch", ref names @ ..]
            if call.has_one_of("-d -D --delete -m -M --move") && !call.has_one_of("-r --remotes") =>
        {
            SharedChange::Branches(names.to_vec())
        }
        ["branch", .., name] if call.has_one_of("-C") => SharedChange::Branches(vec![name]),
        ["branch", name, ..] if call.has_one_of("-f --force") => SharedChange::Branches(vec![name]),
        ["update-ref", name, ..] => SharedChange::Branches(vec![name]),
        ["checkout" | "switch", name, ..] if call.has_one_of("--ignore-other-worktrees") => {
            SharedChange::Branches(vec![name])
        }
        ["checkout", ..] | ["worktree", "add", ..] if call.has_one_of("-B") => {
            SharedChange::Branches(values_of(call, "-B"))
        }
        ["switch", ..] if call.has_one_of("-C --force-create") => {
            SharedChange::Branches(values_of(call, "-C --force-create"))
        }
        ["push", ".", ref names @ ..] if call.has_one_of("-d --delete") => SharedChange::Branches(names.to_vec()),
        ["push", ".", ref specs @ ..] | ["fetch" | "pull", _, ref specs @ ..] => {
            SharedChange::Branches(destinations(specs))
        }
        ["worktree", "remove" | "move", place, ..] => SharedChange::Worktree(place),
        ["config", ..] if !shell::changes_git_config(call) || call.has_one_of("--worktree -f --file") => return None,
        ["config", ..] if call.has_one_of("--global --system") => SharedChange::WiderConfig,
        ["config", ref rest @ ..] => SharedChange::Config(rest.iter().copied().find(|word| word.contains('.'))),
        ["remote", "add" | "remove" | "rm" | "rename" | "set-url" | "set-branches", ..] => SharedChange::Config(None),
        ["tag", _, ..] if call.has_one_of("-d --delete -f --force") => SharedChange::Tag,
        _ => return None,
    })
}

/// `flags` are separated by spaces.
fn values_of<'c>(call: &'c Call, flags: &'static str) -> Vec<&'c str> {
    flags.split(' ').flat_map(|flag| call.possible_values(flag)).map(|value| value.text.as_str()).collect()
}

fn destinations<'c>(refspecs: &[&'c str]) -> Vec<&'c str> {
    refspecs.iter().filter_map(|refspec| refspec.split_once(':')).map(|(_, to)| to).collect()
}

/// The refusal for changing something that no worktree has a copy of.
pub(super) fn refusal(what: &str) -> Error {
    Code::WorktreeSharedState.error(format!(
        "{what} is shared by every checkout, the user's too, so it is not changed from a session. If it must change, ask the user."
    ))
}

fn config_refusal() -> Error {
    let mut error = refusal("Git's config, with its remotes,");
    error.message += " For one command, use `git -c NAME=VALUE`, or give a URL in place of a remote's name.";
    error
}

/// Whether it only sets something in the repository's own config. A project's install does that, to name its hooks.
pub(super) fn is_project_setting(call: &Call) -> bool {
    call.program == "git" && matches!(shared_change(call), Some(SharedChange::Config(Some(_))))
}

/// The refusal for a call of git in `dir` that would disturb another writer.
pub(super) fn check(project: &Project, writer: &Writer, call: &Call, dir: &Path) -> Result<Option<Error>> {
    let Some(change) = shared_change(call) else { return Ok(None) };
    if call.is_inert() || !reaches_us(project, &change, dir) {
        return Ok(None);
    }
    reclaim(project)?;
    let all = project.store()?.worktrees()?;
    Ok(match change {
        SharedChange::Stash => check_stash(writer, &all),
        SharedChange::Branches(names) => check_branches(writer, &all, &names),
        SharedChange::Worktree(place) => check_worktree(writer, &all, dir, place),
        SharedChange::Config(Some(setting)) if is_about_own_branch(writer, &all, setting) => None,
        SharedChange::Config(_) | SharedChange::WiderConfig => Some(config_refusal()),
        SharedChange::Tag => Some(refusal("A tag")),
    })
}

fn reaches_us(project: &Project, change: &SharedChange<'_>, dir: &Path) -> bool {
    match change {
        SharedChange::WiderConfig => true,
        // A folder that is not there yet is about to become a repository of its own.
        SharedChange::Config(_) | SharedChange::Tag if !dir.is_dir() => false,
        _ => dir.is_relative() || Repo::discover(dir).is_some_and(|repo| repo.common_dir == project.repo.common_dir),
    }
}

fn check_stash(writer: &Writer, all: &[Worktree]) -> Option<Error> {
    let mut others = all.iter().filter(|worktree| !writer.is_owner_of(worktree));
    // The session and its subagents would pop each other's entries too.
    let is_shared = others.any(|worktree| worktree.agent_id.is_some() || !writer.may_write(worktree));
    is_shared.then(|| {
        Code::WorktreeSharedState.error(
            "All worktrees share one stash, and others are at work, so this could take or drop their entry. Set work aside with \
             a WIP commit: `agent-ops worktree commit -m WIP`. To get an entry back, find yours with \
             `git stash list --format='%H %s'` and run `git stash apply HASH`.",
        )
    })
}

fn check_branches(writer: &Writer, all: &[Worktree], names: &[&str]) -> Option<Error> {
    let branches: Vec<_> = names.iter().map(|name| name.strip_prefix("refs/heads/").unwrap_or(name)).collect();
    let mut others = all.iter().filter(|worktree| !writer.may_write(worktree));
    if let Some(theirs) = others.find(|worktree| branches.contains(&worktree.branch.as_str())) {
        return Some(belongs_to_other(&format!("The branch {}", theirs.branch), theirs));
    }
    let Worktree { target, .. } = all.iter().find(|worktree| branches.contains(&worktree.target.as_str()))?;
    Some(
        Code::WorktreeSharedState.error(format!(
            "Worktrees land on {target}, so only a person or `agent-ops worktree finish NAME` moves it."
        )),
    )
}

fn check_worktree(writer: &Writer, all: &[Worktree], dir: &Path, place: &str) -> Option<Error> {
    let real = path::real(&dir.join(place));
    let mut others = all.iter().filter(|worktree| !writer.may_write(worktree));
    let theirs = others.find(|worktree| worktree.path == real || worktree.path.ends_with(place))?;
    Some(belongs_to_other(&format!("The worktree `{}`", theirs.name), theirs))
}

fn belongs_to_other(what: &str, worktree: &Worktree) -> Error {
    Code::WorktreeOwnedByOther.error(format!(
        "{what} belongs to {}, whose work may exist nowhere else. Leave it. `agent-ops worktree prune` clears away what holds nothing.",
        owner(worktree)
    ))
}

/// Such a setting is about no other checkout.
fn is_about_own_branch(writer: &Writer, all: &[Worktree], setting: &str) -> bool {
    all.iter()
        .any(|worktree| writer.may_write(worktree) && setting.starts_with(&format!("branch.{}.", worktree.branch)))
}
