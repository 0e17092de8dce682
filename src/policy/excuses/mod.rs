//! What a built-in rule stops when it is typed, but is no certain harm in a project's script.
//!
//! A user's own rules know no such excuse.

mod git_setup;
mod own_container;
mod recoverable;
mod step;
mod test_data;

pub(super) use self::step::ScriptStep;
use super::rules::LoadedRule;
use crate::config::Origin;

pub(super) fn is_excused(step: &ScriptStep<'_>, rule: &LoadedRule) -> bool {
    if rule.origin() != Origin::BuiltIn {
        return false;
    }
    match (rule.pack(), rule.id()) {
        (_, "destructive-force-push") => git_setup::publishes_own_repository(step),
        (_, "destructive-container-data") => test_data::removes_test_volumes(step),
        (_, "bypass-hooks" | "destructive-git-dir") if git_setup::installs_a_hook(step) => true,
        ("database", _) => test_data::empties_test_database(step),
        ("filesystem" | "git" | "secrets", _) => recoverable::is_recoverable(step),
        _ => false,
    }
}
