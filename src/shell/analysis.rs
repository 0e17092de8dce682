//! All that one tool call would do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::effect::{Action, Effect};
use super::limits::Limit;
use super::mcp::McpCall;
use super::word::is_known;

#[derive(Debug, Default)]
pub(crate) struct Analysis {
    pub effects: Vec<Effect>,
    /// The bound that left part of the call unread, so that it may do more than `effects` says.
    pub limit: Option<Limit>,
    /// Whether an `&` lets a command run on after the line has ended.
    pub leaves_a_job: bool,
    /// The scripts, manifests and Makefiles that were read to find the effects.
    pub files_read: BTreeSet<PathBuf>,
}

impl Analysis {
    /// The first word of each of our own commands that it runs, such as `worktree`.
    pub(crate) fn own_subcommands(&self) -> impl Iterator<Item = &str> {
        self.effects.iter().filter_map(|effect| match &effect.action {
            Action::Run(call) if call.program == "agent-ops" => Some(call.first_operand_text().unwrap_or("status")),
            _ => None,
        })
    }

    /// The MCP tool that was called, if it was one.
    pub(crate) fn mcp_call(&self) -> Option<&McpCall> {
        self.effects.iter().find_map(|effect| match &effect.action {
            Action::Mcp(call) => Some(&**call),
            _ => None,
        })
    }

    /// The folders that the call works in and the paths that it changes, as far as they are known.
    pub(crate) fn places(&self) -> BTreeSet<&Path> {
        let local = self.effects.iter().filter(|effect| !effect.remote);
        let words = local.filter_map(|effect| match &effect.action {
            Action::File(access, target) if access.changes_path() => Some(&target.path),
            Action::Run(_) => Some(&effect.dir),
            _ => None,
        });
        words.filter(|word| is_known(&word.text)).map(|word| Path::new(&word.text)).collect()
    }
}
