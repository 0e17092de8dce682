//! What a refusal advises in place of the call: words that fit the case, with commands that no rule stops.

use super::engine::{Policy, path_of};
use super::judgement::Finding;
use super::matcher::MatchContext;
use super::paths::Scene;
use super::placeholders::Case;
use super::rule::Verdict;
use crate::config::Origin;
use crate::shell::Analysis;
use crate::text::secrets;

const LAST_RESORT: &str = "Ask the user how to go on.";

impl Policy {
    /// In a script, the advice is about a line that the agent did not type, so it starts by saying where that is.
    pub(crate) fn way_on(&self, finding: &Finding<'_>, analysis: &Analysis, scene: &Scene) -> String {
        let advice = self.advice(finding, analysis, scene);
        let Some(place) = &finding.place else { return advice };
        let line = secrets::excerpt(&place.stop(&scene.dir), 200).replace('`', "'");
        format!("Edit {line}, or run the script's other steps by themselves. In place of that step: {advice}")
    }

    /// The first `instead` of the entry that matched which can be filled in and is allowed. Failing that, the rule's
    /// `alternative`.
    fn advice(&self, finding: &Finding<'_>, analysis: &Analysis, scene: &Scene) -> String {
        let rule = finding.entry.rule();
        let effect = &finding.cause;
        let path = path_of(effect, scene);
        let texts: Vec<&str> = analysis.effects.iter().filter_map(|effect| effect.action.content()).collect();
        let context = MatchContext { scene, path: path.as_ref(), texts: &texts, mcp_call: analysis.mcp_call() };
        for matcher in rule.matchers.iter().filter(|matcher| matcher.matches(effect, &context)) {
            let case = Case { effect, matcher, analysis, scene };
            let mut filled = matcher.instead.iter().filter_map(|template| case.fill(template));
            if let Some(advice) = filled.find(|advice| self.allows_commands_in(advice, scene)) {
                return secrets::redact(&advice).into_owned();
            }
        }
        // A user's own words stand, since they may quote what must not be run.
        if finding.entry.origin() != Origin::BuiltIn || self.allows_commands_in(&rule.alternative, scene) {
            rule.alternative.clone()
        } else {
            LAST_RESORT.to_owned()
        }
    }

    /// The commands stand between backticks.
    fn allows_commands_in(&self, advice: &str, scene: &Scene) -> bool {
        let mut commands = advice.split('`').skip(1).step_by(2);
        commands.all(|command| self.judge(&self.analyse(command, scene), scene).verdict() == Verdict::Pass)
    }
}
