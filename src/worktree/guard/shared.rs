//! What all worktrees share: the stash, the branches and tags, git's config and its list of worktrees.

use std::path::Path;

use super::Guard;
use crate::error::{Code, Error, Result};
use crate::fs::path;
use crate::git::Repo;
use crate::model::Worktree;
use crate::session;
use crate::shell::{self, Action, Call, Effect};
use crate::worktree::{owner, reclaim};

enum Reach<'c> {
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

fn reach(call: &Call) -> Option<Reach<'_>> {
    let words: Vec<_> = call.operands.iter().map(|operand| operand.word.text.as_str()).collect();
    let any = |flags: &str| flags.split(' ').any(|flag| call.has(flag));
    let forced = |flags: &'static str| {
        flags.split(' ').flat_map(|flag| call.possible_values(flag)).map(|name| name.text.as_str()).collect()
    };
    let destinations =
        |specs: &[_]| specs.iter().filter_map(|spec: &&str| spec.split_once(':')).map(|(_, to)| to).collect();
    Some(match words[..] {
        ["stash", "pop" | "drop" | "clear" | "branch", ..] | ["update-ref", "refs/stash", ..] => Reach::Stash,
        ["branch", ref names @ ..] if any("-d -D --delete -m -M --move") && !any("-r --remotes") => {
            Reach::Branches(names.to_vec())
        }
        ["branch", .., name] if any("-C") => Reach::Branches(vec![name]),
        ["branch", name, ..] if any("-f --force") => Reach::Branches(vec![name]),
        ["update-ref", name, ..] => Reach::Branches(vec![name]),
        ["checkout" | "switch", name, ..] if any("--ignore-other-worktrees") => Reach::Branches(vec![name]),
        ["checkout", ..] | ["worktree", "add", ..] if any("-B") => Reach::Branches(forced("-B")),
        ["switch", ..] if any("-C --force-create") => Reach::Branches(forced("-C --force-create")),
        ["push", ".", ref names @ ..] if any("-d --delete") => Reach::Branches(names.to_vec()),
        ["push", ".", ref specs @ ..] | ["fetch" | "pull", _, ref specs @ ..] => Reach::Branches(destinations(specs)),
        ["worktree", "remove" | "move", place, ..] => Reach::Worktree(place),
        ["config", ..] if !shell::changes_git_config(call) || any("--worktree -f --file") => return None,
        ["config", ..] if any("--global --system") => Reach::WiderConfig,
        ["config", ref rest @ ..] => Reach::Config(rest.iter().copied().find(|word| word.contains('.'))),
        ["remote", "add" | "remove" | "rm" | "rename" | "set-url" | "set-branches", ..] => Reach::Config(None),
        ["tag", _, ..] if any("-d --delete -f --force") => Reach::Tag,
        _ => return None,
    })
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

/// The refusal for a git command that would disturb another writer.
pub(super) fn check(guard: &Guard<'_>, effect: &Effect) -> Result<Option<Error>> {
    let Action::Run(call) = &effect.action else { return Ok(None) };
    if call.program == "agent-ops" {
        return check_own_command(guard, call);
    }
    let Some(reach) = Some(call).filter(|call| call.program == "git" && !call.is_inert()).and_then(|call| reach(call))
    else {
        return Ok(None);
    };
    let (project, dir) = (guard.project, Path::new(&effect.dir.text));
    if matches!(reach, Reach::WiderConfig) {
        return Ok(Some(config_refusal()));
    }
    if dir.is_absolute() && Repo::discover(dir).is_none_or(|repo| repo.common_dir != project.repo.common_dir) {
        return Ok(None);
    }
    // A folder that is not there yet is about to become a repository of its own.
    if matches!(reach, Reach::Config(_) | Reach::Tag) && !dir.is_dir() {
        return Ok(None);
    }
    reclaim(project)?;
    let all = project.store()?.worktrees()?;
    let mut others = all.iter().filter(|worktree| !guard.writer.may_write(worktree));
    let theirs = |what: &str, worktree: &Worktree| {
        Code::WorktreeOwnedByOther.error(format!(
            "{what} belongs to {}, whose work may exist nowhere else. Leave it. `agent-ops worktree prune` clears away what holds nothing.",
            owner(worktree)
        ))
    };
    Ok(match reach {
        Reach::Stash => {
            // The session and its subagents would pop each other's entries too.
            let mut writers = all.iter().filter(|worktree| !guard.writer.is_owner_of(worktree));
            writers.find(|worktree| worktree.agent_id.is_some() || !guard.writer.may_write(worktree)).map(|_| {
                Code::WorktreeSharedState.error(
                    "All worktrees share one stash, and others are at work, so this could take or drop their entry. Set work aside with \
                     a WIP commit: `agent-ops worktree commit -m WIP`. To get an entry back, find yours with \
                     `git stash list --format='%H %s'` and run `git stash apply HASH`.",
                )
            })
        }
        Reach::Branches(names) => {
            let is_named =
                |branch: &str| names.iter().any(|name| name.strip_prefix("refs/heads/").unwrap_or(name) == branch);
            let target = || {
                let Worktree { target, .. } = all.iter().find(|worktree| is_named(&worktree.target))?;
                Some(Code::WorktreeSharedState.error(format!(
                    "Worktrees land on {target}, so only a person or `agent-ops worktree finish NAME` moves it."
                )))
            };
            others
                .find(|worktree| is_named(&worktree.branch))
                .map(|worktree| theirs(&format!("The branch {}", worktree.branch), worktree))
                .or_else(target)
        }
        Reach::Config(Some(setting)) if all.iter().any(|worktree| is_own_setting(guard, worktree, setting)) => None,
        Reach::Config(_) | Reach::WiderConfig => Some(config_refusal()),
        Reach::Tag => Some(refusal("A tag")),
        Reach::Worktree(place) => {
            let real = path::real(&dir.join(place));
            let found = others.find(|worktree| worktree.path == real || worktree.path.ends_with(place));
            found.map(|worktree| theirs(&format!("The worktree `{}`", worktree.name), worktree))
        }
    })
}

/// Whether a setting is about the branch of the writer's own worktree, and so about no other checkout.
fn is_own_setting(guard: &Guard<'_>, worktree: &Worktree, setting: &str) -> bool {
    guard.writer.may_write(worktree) && setting.starts_with(&format!("branch.{}.", worktree.branch))
}

/// Our commands believe `--session`, and cannot tell one subagent from another. The hook knows who calls.
fn check_own_command(Guard { project, writer, .. }: &Guard<'_>, call: &Call) -> Result<Option<Error>> {
    let words: Vec<_> = call.operands.iter().map(|operand| operand.word.text.as_str()).collect();
    let is_supervisors = matches!(words[..], ["run" | "review" | "batch" | "worktree" | "task", ..])
        && !matches!(words.get(1), Some(&("status" | "logs" | "list" | "show" | "export")));
    if is_supervisors && session::worker().is_some() {
        return Ok(Some(session::workers_refusal()));
    }
    let ["worktree", command @ ("commit" | "sync" | "finish" | "remove" | "resume"), ref named @ ..] = words[..] else {
        return Ok(None);
    };
    if call.possible_values("--session").any(|id| shell::is_known(&id.text) && id.text != writer.session.as_str()) {
        let message = format!("`--session` names another session. Run `agent-ops worktree {command}` without it.");
        return Ok(Some(Code::WorktreeOwnedByOther.error(message)));
    }
    for name in named.iter().filter(|_| writer.agent.is_some()) {
        let own_session = project
            .store()?
            .worktree(&(*name).into())?
            .filter(|worktree| worktree.session_id.as_ref() == Some(&writer.session));
        if let Some(siblings) = own_session.filter(|worktree| !writer.may_write(worktree)) {
            let message = format!(
                "The worktree `{name}` belongs to {}. Leave it to the session that started you both.",
                owner(&siblings)
            );
            return Ok(Some(Code::WorktreeOwnedByOther.error(message)));
        }
    }
    Ok(None)
}
