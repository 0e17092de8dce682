//! What a built-in rule stops when it is typed, but is no certain harm in a project's script.
//!
//! A user's own rules know no such excuse.

mod git_setup;
mod recoverable;
mod test_data;

use super::paths::{ResolvedPath, Scene};
use super::rules::LoadedRule;
use crate::config::Origin;
use crate::shell::{Action, Call, Effect};

/// How many effects before or after one are searched for a reason. Each of thousands may ask.
const MAX_NEIGHBOURS: usize = 2000;

/// One effect of a script, among the others of its call.
pub(super) struct ScriptStep<'a> {
    effect: &'a Effect,
    earlier: &'a [Effect],
    later: &'a [Effect],
    /// The effect's own.
    path: Option<&'a ResolvedPath<'a>>,
    scene: &'a Scene,
}

impl<'a> ScriptStep<'a> {
    /// `None` if the effect at that index was typed.
    pub(super) fn at(
        index: usize,
        effects: &'a [Effect],
        path: Option<&'a ResolvedPath<'a>>,
        scene: &'a Scene,
    ) -> Option<Self> {
        let (earlier, [effect, later @ ..]) = effects.split_at(index) else { return None };
        let earlier = &earlier[index.saturating_sub(MAX_NEIGHBOURS)..];
        let later = &later[..later.len().min(MAX_NEIGHBOURS)];
        effect.place.is_some().then_some(Self { effect, earlier, later, path, scene })
    }

    pub(super) fn is_excused_from(&self, rule: &LoadedRule) -> bool {
        if rule.origin() != Origin::BuiltIn {
            return false;
        }
        match (rule.pack(), rule.id()) {
            (_, "destructive-force-push") => git_setup::publishes_own_repository(self),
            (_, "destructive-container-data") => test_data::removes_test_volumes(self),
            (_, "bypass-hooks" | "destructive-git-dir") if git_setup::installs_a_hook(self) => true,
            ("database", _) => test_data::empties_test_database(self),
            ("filesystem" | "git" | "secrets", _) => recoverable::is_recoverable(self),
            _ => false,
        }
    }

    /// The programs that ran before, the latest first.
    fn earlier_calls(&self) -> impl Iterator<Item = (&'a Effect, &'a Call)> {
        self.earlier.iter().rev().filter_map(|effect| match &effect.action {
            Action::Run(call) => Some((effect, &**call)),
            _ => None,
        })
    }

    /// The program that has the effect, and then those that wrap it in the same command.
    fn own_calls(&self) -> impl Iterator<Item = &'a Call> {
        let own = match &self.effect.action {
            Action::Run(call) => Some(&**call),
            _ => None,
        };
        let around = self.earlier_calls().take_while(|(effect, _)| effect.place == self.effect.place);
        own.into_iter().chain(around.map(|(_, call)| call))
    }
}
