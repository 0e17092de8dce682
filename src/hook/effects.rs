//! What a tool call would do, whichever tool makes it.

use std::path::Path;

use super::event::{FileCall, ToolCall};
use crate::env;
use crate::shell::{self, Access, Action, Analysis, Catalogue, Effect, FileTarget, Search, Setting, overwriting};

/// A command is read with the built-in descriptions of programs alone. The policy also knows the user's own.
pub(super) fn of_call(call: &ToolCall, cwd: &Path) -> Analysis {
    let actions = match call {
        ToolCall::Shell(command) => {
            let home = env::home().unwrap_or_default();
            return shell::analyse(command, Setting { dir: cwd, home: &home, programs: &Catalogue::default() });
        }
        ToolCall::Mcp(call) => {
            let home = env::home().unwrap_or_default();
            return shell::analyse_mcp(
                call,
                Setting { dir: cwd, home: &home, programs: &Catalogue::default() },
                &|_| false,
            );
        }
        ToolCall::Files(files) => files.iter().flat_map(file_actions).collect(),
        ToolCall::Search(search) => search_actions(search),
        ToolCall::Enter(_) => Vec::new(),
    };
    let effects = actions.into_iter().map(|action| Effect::of_tool(action, cwd)).collect();
    Analysis { effects, ..Analysis::default() }
}

fn file_actions(file: &FileCall) -> Vec<Action> {
    // Given a folder, a tool may read all that it holds.
    let target = FileTarget { recursive: file.access == Access::Read, ..FileTarget::file(&file.path) };
    let home = env::home().unwrap_or_default();
    let access = if file.overwrites || overwriting::is_emptied_by_edit(&file.path, &file.removed, &file.text, &home) {
        overwriting::access(&file.path, &file.text, &home)
    } else {
        file.access
    };
    if file.text.is_empty() {
        return vec![Action::File(access, target)];
    }
    let content = Action::Content { text: file.text.as_str().into(), file: Some(target.clone()) };
    vec![Action::File(access, target), content]
}

fn search_actions(search: &Search) -> Vec<Action> {
    let roots = search.roots.iter().map(|root| FileTarget { path: root.clone(), recursive: true });
    let mut actions: Vec<_> = roots.map(|root| Action::File(Access::Read, root)).collect();
    actions.push(Action::Search(search.clone().into()));
    actions
}
