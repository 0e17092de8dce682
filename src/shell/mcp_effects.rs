//! Turns the deeds of an MCP call into the effects that rules match.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::mcp::{Deed, McpCall};
use crate::shell::limits::{Limit, MAX_COMMAND_BYTES};
use crate::shell::walk::{self, Setting};
use crate::shell::{Access, Action, Analysis, Effect, FileTarget, Search, Word, overwriting};
use crate::text::{quote, quote_path};

/// Each is an effect or more, and a hook that runs out of memory lets the call through.
const MAX_DEEDS: usize = 2000;
const MAX_EFFECTS: usize = 20_000;

pub(crate) fn analyse_mcp(
    call: &Rc<McpCall>,
    setting: Setting<'_>,
    is_sessions_own: &dyn Fn(&Path) -> bool,
) -> Analysis {
    let mut analysis = Analysis::default();
    if call.deeds.len() > MAX_DEEDS {
        analysis.limit = Some(Limit::Steps);
        return analysis;
    }
    // As one script, the commands share one set of limits.
    let lines: Vec<String> = call.deeds.iter().filter_map(|deed| command_line(call, deed, setting)).collect();
    if !lines.is_empty() {
        analysis = walk::analyse_for_session(&lines.join("\n"), setting, is_sessions_own);
        note_given_commands(call, setting, &mut analysis.effects);
        analysis.effects.retain(|effect| !matches!(&effect.action, Action::Run(run) if run.program == "eval"));
    }
    for deed in &call.deeds {
        if matches!(deed, Deed::Statements { text, .. } if text.len() > MAX_COMMAND_BYTES) {
            analysis.limit = Some(Limit::Size);
            continue;
        }
        let effects = actions(call, deed, setting).into_iter().map(|action| Effect::of_tool(action, setting.dir));
        analysis.effects.extend(effects.map(|effect| Effect { remote: is_remote(call, &effect.action), ..effect }));
        if analysis.effects.len() > MAX_EFFECTS {
            analysis.limit = Some(Limit::Steps);
            break;
        }
    }
    analysis.effects.push(Effect::of_tool(Action::Mcp(Rc::clone(call)), setting.dir));
    // No part of a command line causes them, so each stands for the whole call.
    let whole = 0..call.to_string().len();
    for effect in &mut analysis.effects {
        effect.span = whole.clone();
    }
    analysis
}

/// The effects' spans are still those in the joined command lines.
fn note_given_commands(call: &McpCall, setting: Setting<'_>, effects: &mut [Effect]) {
    let mut start = 0;
    for deed in &call.deeds {
        let Some(written) = command_line(call, deed, setting) else { continue };
        let span = start..start + written.len();
        start = span.end + 1;
        let Deed::Command { line, .. } = deed else { continue };
        let given: Rc<str> = line.as_str().into();
        for effect in effects.iter_mut().filter(|effect| effect.place.is_some() && span.contains(&effect.span.start)) {
            effect.given_command = Some(Rc::clone(&given));
        }
    }
}

/// What is uploaded comes from this machine, wherever it goes.
fn is_remote(call: &McpCall, action: &Action) -> bool {
    call.is_on_another_machine && !matches!(action, Action::File(Access::Send, _))
}

fn command_line(call: &McpCall, deed: &Deed, setting: Setting<'_>) -> Option<String> {
    match deed {
        // `eval` keeps an open quote or a heredoc from swallowing the next command.
        Deed::Command { line, dir: None } => Some(format!("eval {}", quote(line))),
        Deed::Command { line, dir: Some(dir) } => {
            Some(format!("(cd {} && eval {})", quote_path(&located(dir, setting)), quote(line)))
        }
        Deed::FileCommand { program, paths } if !call.is_on_another_machine => {
            let operands: Vec<_> = paths.iter().map(|path| quote_path(&located(path, setting))).collect();
            Some(format!("{program} {}", operands.join(" ")))
        }
        _ => None,
    }
}

fn actions(call: &McpCall, deed: &Deed, setting: Setting<'_>) -> Vec<Action> {
    match deed {
        Deed::Statements { text, database_file } => {
            let file = database_file.as_ref().map(|path| FileTarget::file(&located(path, setting)));
            walk::query_actions([text.as_str()], file.as_ref()).take(MAX_EFFECTS + 1).collect()
        }
        Deed::File { access, path, text, removed } => {
            let path = located(path, setting);
            let empties =
                *access == Access::Write && overwriting::is_emptied_by_edit(&path, removed, text, setting.home);
            let access = if *access == Access::Replace || empties {
                overwriting::access(&path, text, setting.home)
            } else {
                *access
            };
            let takes_folder = access == Access::Delete && (call.is_on_another_machine || path.is_dir());
            let target = FileTarget { recursive: takes_folder, ..FileTarget::file(&path) };
            let mut actions = vec![Action::File(access, target.clone())];
            if access.changes_path() && !text.is_empty() {
                actions.push(Action::Content { text: text.as_str().into(), file: Some(target) });
            }
            actions
        }
        Deed::Search(search) => {
            let roots: Vec<_> = search.roots.iter().map(|root| located(&root.text, setting)).collect();
            let located = Search { roots: roots.iter().map(|root| Word::of_path(root)).collect(), ..search.clone() };
            // A root may be a secret file itself.
            let reads = roots.iter().map(|root| Action::File(Access::Read, FileTarget::file(root)));
            reads.chain([Action::Search(located.into())]).collect()
        }
        Deed::Command { .. } | Deed::FileCommand { .. } => Vec::new(),
    }
}

/// A server is started in the project, and most of them expand `~`.
fn located(path: &str, setting: Setting<'_>) -> PathBuf {
    match Path::new(path).strip_prefix("~") {
        Ok(below_home) => setting.home.join(below_home),
        Err(_) => setting.dir.join(path),
    }
}
