//! Proposes the command that gives a worktree its packages.

use super::managers::{UV, is_node_manager, locked_node_managers, names};
use super::node::NodeProject;
use super::proposals::words;
use super::python;
use super::top_folder::TopFolder;
use super::worktree_root::OutsideReason;
use crate::config::SetupCommand;

pub(super) fn propose(
    top: TopFolder<'_>,
    node: Option<&NodeProject>,
    warnings: &mut Vec<String>,
) -> Option<SetupCommand> {
    let mut locked = locked_node_managers(top);
    locked.extend(top.has_any(UV.lock_files).then_some(UV));
    match locked[..] {
        [] => install_without_lock_file(top, node?),
        [only] if only.name == "yarn" && top.has(".yarnrc.yml") => Some(setup_command("yarn", "install --immutable")),
        [only] if only.name == UV.name && !python::workspace_members(top).is_empty() => {
            Some(setup_command(UV.name, &format!("{} --all-packages", UV.frozen_install)))
        }
        [only] => Some(setup_command(only.name, only.frozen_install)),
        _ => {
            let names = names(&locked);
            warnings.push(format!(
                "There are lock files of {names}, so no setup is proposed. Set `worktree.setup` yourself."
            ));
            None
        }
    }
}

/// Why a Node project's worktrees would not do inside the repository, given the proposed setup.
pub(super) fn outside_reason(
    top: TopFolder<'_>,
    node: &NodeProject,
    setup: Option<&SetupCommand>,
) -> Option<OutsideReason> {
    if let Some(runner) = node.root.manifest.searching_runner() {
        return Some(OutsideReason::SearchingRunner(runner));
    }
    let installs_packages = setup.is_some_and(|step| is_node_manager(&step.command));
    (needs_packages(top, node) && !installs_packages).then_some(OutsideReason::BorrowedPackages)
}

/// Without a verifier's script or a lock file, a `package.json` is likely to name only tools.
fn needs_packages(top: TopFolder<'_>, node: &NodeProject) -> bool {
    node.has_packages() && (node.has_verifying_script() || !locked_node_managers(top).is_empty())
}

/// A worktree needs packages of its own, and a lock file that appeared there would be a change.
fn install_without_lock_file(top: TopFolder<'_>, node: &NodeProject) -> Option<SetupCommand> {
    if !needs_packages(top, node) {
        return None;
    }
    match node.declared_manager(top) {
        None | Some("npm") => Some(setup_command("npm", "install --no-package-lock")),
        Some("pnpm") => Some(setup_command("pnpm", "install --no-lockfile")),
        Some(_) => None,
    }
}

fn setup_command(program: &str, args: &str) -> SetupCommand {
    SetupCommand { command: program.into(), args: words(args), timeout_ms: None }
}
