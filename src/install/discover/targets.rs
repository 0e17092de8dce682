//! Proposes the targets of a Makefile and the recipes of a justfile.

use super::command::SideEffect;
use super::proposals::{CheckKind, Proposals, TOP, verifier};
use super::script::Script;
use super::top_folder::TopFolder;
use crate::config::Verifier;
use crate::recipes::{Book, Dialect};

/// Comes after the languages, whose own runners count their tests.
pub(super) fn propose_tests(top: TopFolder<'_>, members: &[String], proposals: &mut Proposals) {
    proposals.tests.extend(target(Dialect::Make, &top.recipes(Dialect::Make, TOP), "test"));

    let Some(test) = target(Dialect::Just, &top.recipes(Dialect::Just, TOP), "test") else { return };
    let script = Script::of(&test, top, members);
    let others: Vec<_> = proposals.tests.iter().map(|other| Script::of(other, top, members)).collect();
    if let Some(watching @ SideEffect::Watches) = script.side_effect {
        proposals.doubt(format!("`just test` {watching}, so it is not proposed."));
    } else if !script.is_covered_by(&others) {
        proposals.tests.push(test);
    }
}

pub(super) fn propose_checks(top: TopFolder<'_>, proposals: &mut Proposals) {
    for runner in [Dialect::Make, Dialect::Just] {
        let recipes = top.recipes(runner, TOP);
        for kind in CheckKind::ALL {
            for check in kind.names().iter().filter_map(|name| target(runner, &recipes, name)) {
                proposals.add_script(kind, check);
            }
        }
    }
}

fn target(runner: Dialect, recipes: &Book, name: &str) -> Option<Verifier> {
    let command_line = format!("{} {name}", runner.program());
    (recipes.has(name) && !recipes.needs_input(name)).then(|| verifier(&command_line, &command_line))
}
