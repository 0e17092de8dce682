//! `features.stopVerification`, which is no part of the gate's decision.

use super::attribution::{ChangedCheckout, doings_at_stop};
use crate::error::Result;
use crate::model::{Evidence, SessionId};
use crate::project::Project;
use crate::text;
use crate::verify::Subject;

/// Runs the verifiers on what the session changed, and only reports.
pub(crate) fn verify_at_stop(project: &Project, id: &SessionId) -> Result<Option<String>> {
    let Some(session) = project.store()?.session(id)? else { return Ok(None) };
    let mut lines = Vec::new();
    for ChangedCheckout { work, base } in doings_at_stop(project, &session)?.changes {
        let results = Subject::of(project, &work.checkout, work.content, base.as_ref())?.try_out()?;
        lines.extend(results.iter().map(describe));
    }
    if lines.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!("agent-ops verified at the stop, for information only:\n{}", lines.join("\n").trim_end())))
}

fn describe(Evidence { status, verifier_id, summary, output, .. }: &Evidence) -> String {
    format!("{} {verifier_id}: {summary}\n{}", status.as_str(), text::tail(output, 10))
}
