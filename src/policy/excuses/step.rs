//! What an excuse may look at.

use crate::policy::paths::{ResolvedPath, Scene};
use crate::shell::{Action, Call, Effect};

/// How many effects before or after one are searched for a reason. Each of thousands may ask.
const MAX_NEIGHBOURS: usize = 2000;

/// One effect of a script, among the others of its call.
pub(in crate::policy) struct ScriptStep<'a> {
    pub(super) effect: &'a Effect,
    pub(super) earlier: &'a [Effect],
    pub(super) later: &'a [Effect],
    /// The effect's own.
    pub(super) path: Option<&'a ResolvedPath<'a>>,
    pub(super) scene: &'a Scene,
}

impl<'a> ScriptStep<'a> {
    /// `None` if the effect at that index was typed.
    pub(in crate::policy) fn at(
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

    /// The programs that ran before, the latest first.
    pub(super) fn earlier_calls(&self) -> impl Iterator<Item = (&'a Effect, &'a Call)> {
        self.earlier.iter().rev().filter_map(|effect| match &effect.action {
            Action::Run(call) => Some((effect, &**call)),
            _ => None,
        })
    }

    /// The earlier effects that came about if the script got here. `createdb shop || true` has none.
    pub(super) fn sure_effects(&self) -> impl Iterator<Item = &'a Effect> {
        let latest_first = self.earlier.iter().rev().enumerate();
        latest_first.filter(|(between, effect)| effect.holds_for.is_none_or(|count| *between < count)).map(|(_, it)| it)
    }

    /// The programs among [`Self::sure_effects`].
    pub(super) fn sure_calls(&self) -> impl Iterator<Item = &'a Call> {
        self.sure_effects().filter_map(|effect| match &effect.action {
            Action::Run(call) => Some(&**call),
            _ => None,
        })
    }

    /// The program that has the effect, and then those that wrap it in the same command.
    pub(super) fn own_calls(&self) -> impl Iterator<Item = &'a Call> {
        let own = match &self.effect.action {
            Action::Run(call) => Some(&**call),
            _ => None,
        };
        let around = self.earlier_calls().take_while(|(effect, _)| effect.place == self.effect.place);
        own.into_iter().chain(around.map(|(_, call)| call))
    }
}
