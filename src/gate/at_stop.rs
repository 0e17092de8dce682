//! `features.stopVerification`, which is no part of the gate's decision.

use super::attribution::doings;
use super::gaps::Work;
use crate::error::Result;
use crate::model::SessionId;
use crate::project::Project;
use crate::text;
use crate::verify::Subject;

/// Runs the verifiers on what the session changed, and only reports.
pub(crate) fn verify_at_stop(project: &Project, id: &SessionId) -> Result<Option<String>> {
    let store = project.store()?;
    let Some(session) = store.session(id)? else { return Ok(None) };
    let worktrees = store.session_worktrees(id)?;
    let mut lines = Vec::new();
    for Work { checkout, base, content, .. } in doings(project, &session, &worktrees)?.works {
        let results = Subject::of(project, &checkout, content, base.as_ref())?.try_out()?;
        lines.extend(results.iter().map(|result| {
            format!(
                "{} {}: {}\n{}",
                result.status.as_str(),
                result.verifier_id,
                result.summary,
                text::tail(&result.output, 10)
            )
        }));
    }
    Ok((!lines.is_empty())
        .then(|| format!("agent-ops verified at the stop, for information only:\n{}", lines.join("\n").trim_end())))
}
