//! What a config means: the questions that the features ask of it.

use super::model::{Config, Features, LandingWay, Profile, Role, Verifier, WorktreeMode};
use crate::model::VerifierId;

impl Config {
    fn has(&self, profiles: &[Profile]) -> bool {
        self.profiles.iter().any(|profile| profiles.contains(profile))
    }

    /// Whether the policy engine judges tool calls.
    pub(crate) fn guards(&self) -> bool {
        self.has(&[Profile::Guardrails, Profile::Loop, Profile::Run])
    }

    /// Whether what a tool call could destroy is saved first.
    pub(crate) fn keeps_history(&self) -> bool {
        self.guards() && self.features.history.enabled
    }

    pub(crate) fn advises(&self) -> bool {
        self.has(&[Profile::Advisory])
    }

    pub(crate) fn loops(&self) -> bool {
        self.has(&[Profile::Loop, Profile::Run])
    }

    /// Whether agents hand large changes to a run.
    pub(crate) fn runs(&self) -> bool {
        self.has(&[Profile::Run])
    }

    /// What judges a run's workers, whatever the project chose for other sessions.
    #[must_use]
    pub(crate) fn for_workers(mut self) -> Self {
        self.profiles = vec![Profile::Guardrails];
        self.features = Features { history: self.features.history, ..Features::default() };
        self.worktree.mode = WorktreeMode::Auto;
        self
    }

    /// Whether agents are taught tasks and verification. The gate and worktrees make no sense without.
    pub(crate) fn teaches(&self) -> bool {
        self.has(&[Profile::Core]) || self.guards() || self.gates() || self.isolates()
    }

    pub(crate) fn gates(&self) -> bool {
        self.features.completion_gate.enabled
    }

    /// Whether tool calls come to the hook for the Office alone.
    pub(crate) fn only_watches(&self) -> bool {
        self.features.office.enabled && !self.judges()
    }

    /// Whether any feature has a say in tool calls.
    pub(crate) fn judges(&self) -> bool {
        self.guards() || self.watches_stops() || self.isolates()
    }

    /// Whether a stop is compared with the session's baseline.
    pub(crate) fn watches_stops(&self) -> bool {
        self.gates() || self.features.stop_verification.enabled
    }

    /// Whether a hook runs when a turn ends.
    pub(crate) fn hears_stops(&self) -> bool {
        self.watches_stops() || self.advises() || self.features.office.enabled
    }

    /// Whether each session must write in a worktree of its own.
    pub(crate) fn isolates(&self) -> bool {
        self.worktree.mode == WorktreeMode::Auto
    }

    /// Whether finished work may wait for a person, who may then reject it.
    pub(crate) fn hands_work_over(&self) -> bool {
        self.worktree.landing != LandingWay::Merge
    }

    /// The harnesses named for independent review.
    pub(crate) fn reviewers(&self) -> Vec<&String> {
        self.review_roles
            .iter()
            .filter(|role| role.role == Role::IndependentReview)
            .flat_map(|role| &role.targets)
            .collect()
    }

    pub(crate) fn verifier(&self, id: &VerifierId) -> Option<&Verifier> {
        self.verification.commands.iter().find(|verifier| verifier.id == *id)
    }
}
