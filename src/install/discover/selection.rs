//! Chooses among the proposed checks: none that does more than check, and none that another verifier runs already.

use super::proposals::{Check, Proposals, TOP};
use super::script::Script;
use super::top_folder::TopFolder;
use crate::config::Verifier;

/// Takes the checks out of the proposals, and returns the chosen ones in the order in which they run.
pub(super) fn choose_checks(top: TopFolder<'_>, members: &[String], proposals: &mut Proposals) -> Vec<Verifier> {
    let mut candidates = std::mem::take(&mut proposals.checks);
    // The project's script knows better than we do which options its tool needs.
    candidates.sort_by_key(|check| (check.tool.is_some(), check.kind));

    let mut scripts: Vec<_> = proposals.tests.iter().map(|test| Script::of(test, top, members)).collect();
    let mut chosen: Vec<Check> = Vec::new();
    for check in candidates {
        let script = Script::of(&check.verifier, top, members);
        if let Some(tool) = check.tool {
            if !scripts.iter().any(|other| other.runs(tool)) {
                chosen.push(check);
            }
        } else if let Some(side_effect) = script.side_effect {
            proposals.doubt(format!("{} {side_effect}, so it is not proposed.", shown(&check.verifier)));
        } else if !script.is_covered_by(&scripts) {
            scripts.push(script);
            chosen.push(check);
        }
    }
    chosen.sort_by_key(|check| check.kind);
    chosen.into_iter().map(|check| check.verifier).collect()
}

fn shown(verifier: &Verifier) -> String {
    match verifier.cwd.as_str() {
        TOP => format!("`{}`", verifier.command_line()),
        folder => format!("`{}` in {folder}", verifier.command_line()),
    }
}
