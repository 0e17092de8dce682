//! What a planner must answer, and whether it can be used.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::agent::schema;
use crate::task::{CRITERIA, MAX_TEXT_BYTES};
use crate::text::{self, ID_RULE, secrets};

const MAX_SUBTASKS: usize = 30;
const MAX_ID_BYTES: usize = 40;

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(rename = "Plan")]
pub(crate) struct RunPlan {
    /// Only where no plan can be made without the user's answer. The other fields may then be empty.
    #[expect(
        dead_code,
        reason = "it is here for the schema; a question is read before the rest, which may be unsound"
    )]
    pub question: Option<String>,
    pub title: String,
    /// Two to five, for the whole goal.
    pub criteria: Vec<String>,
    pub subtasks: Vec<Subtask>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Subtask {
    /// Lower-case letters, digits and hyphens.
    pub id: String,
    pub title: String,
    /// What its worker should know.
    pub details: String,
    /// Two to five.
    pub criteria: Vec<String>,
    /// The ids of the subtasks that must land first.
    pub depends_on: Vec<String>,
}

pub(super) enum Proposal {
    Plan(RunPlan),
    Question(String),
}

impl RunPlan {
    pub(crate) fn schema() -> Value {
        schema::of::<Self>()
    }

    /// The error is the reason with which it goes back.
    pub(super) fn read(answer: Value) -> Result<Proposal, String> {
        if let Some(question) = answer["question"].as_str().map(str::trim).filter(|text| !text.is_empty()) {
            return Ok(Proposal::Question(secrets::excerpt(question, MAX_TEXT_BYTES)));
        }
        let plan: Self = schema::read(answer, "it")?;
        check_task("the parent task", &plan.title, &plan.criteria)?;
        if !(1..=MAX_SUBTASKS).contains(&plan.subtasks.len()) {
            return Err(format!("it has {} subtasks, and may have 1 to {MAX_SUBTASKS}", plan.subtasks.len()));
        }
        for (n, Subtask { id, title, details, criteria, depends_on }) in plan.subtasks.iter().enumerate() {
            if !text::is_id(id) || id.len() > MAX_ID_BYTES {
                return Err(format!("`{id}` cannot be an id: {ID_RULE}, and at most {MAX_ID_BYTES} of them"));
            }
            if plan.position(id) != Some(n) {
                return Err(format!("two subtasks have the id `{id}`"));
            }
            if let Some(unknown) = depends_on.iter().find(|other| plan.position(other).is_none()) {
                return Err(format!("`{id}` depends on `{unknown}`, which is no subtask"));
            }
            if details.len() > MAX_TEXT_BYTES {
                return Err(format!("the details of `{id}` are longer than {MAX_TEXT_BYTES} bytes"));
            }
            check_task(&format!("`{id}`"), title, criteria)?;
        }
        plan.require_no_cycle().map(|()| Proposal::Plan(plan))
    }

    pub(super) fn position(&self, id: &str) -> Option<usize> {
        self.subtasks.iter().position(|subtask| subtask.id == id)
    }

    fn require_no_cycle(&self) -> Result<(), String> {
        let mut left: Vec<_> = self.subtasks.iter().collect();
        while let Some(free) = left.iter().position(|one| left.iter().all(|other| !one.depends_on.contains(&other.id)))
        {
            left.remove(free);
        }
        let ids: Vec<_> = left.iter().map(|subtask| subtask.id.as_str()).collect();
        if ids.is_empty() { Ok(()) } else { Err(format!("the dependencies among {} form a cycle", ids.join(", "))) }
    }
}

fn check_task(name: &str, title: &String, criteria: &[String]) -> Result<(), String> {
    if !CRITERIA.contains(&criteria.len()) {
        return Err(format!("{name} has {} criteria, and must have one to five", criteria.len()));
    }
    if criteria.iter().chain([title]).any(|text| text.trim().is_empty() || text.len() > MAX_TEXT_BYTES) {
        return Err(format!("{name} has a title or a criterion that is empty, or longer than {MAX_TEXT_BYTES} bytes"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_fault_of_a_plan_is_named() {
        let subtask =
            |id, needs| json!({"id": id, "title": "T", "details": "", "criteria": ["x", "y"], "dependsOn": needs});
        let good = json!({"title": "T", "criteria": ["x", "y"], "subtasks": [subtask("a", json!([])), subtask("b", json!(["a"]))]});
        assert!(matches!(RunPlan::read(good.clone()), Ok(Proposal::Plan(_))));
        for (place, value, reason) in [
            ("/subtasks/0/dependsOn", json!(["b"]), "among a, b form a cycle"),
            ("/subtasks/1/dependsOn", json!(["b"]), "among b form a cycle"),
            ("/subtasks/1/dependsOn", json!(["c"]), "`c`, which is no subtask"),
            ("/subtasks/1/id", json!("a"), "two subtasks"),
            ("/subtasks/1/id", json!("../x"), "cannot be an id"),
            ("/subtasks/1/criteria", json!(["1", "2", "3", "4", "5", "6"]), "`b` has 6 criteria"),
            ("/criteria", json!([]), "the parent task has 0 criteria"),
            ("/title", json!(" "), "empty"),
            ("/subtasks", json!([]), "0 subtasks"),
            ("/subtasks", json!(7), "does not fit the schema at `subtasks`"),
        ] {
            let mut bad = good.clone();
            *bad.pointer_mut(place).unwrap() = value;
            assert!(RunPlan::read(bad).is_err_and(|fault| fault.contains(reason)), "{reason}");
        }
    }
}
