//! Groups the calls that the guard stopped.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::model::RefusalGroup;
use crate::config::Scope;
use crate::error::{Code, Result};
use crate::git::Repo;
use crate::installation::Installation;
use crate::policy::log::{LogRecord, LoggedDecision, RefusalLog};
use crate::project::Project;

/// The largest group first.
pub(super) fn grouped(installation: &Installation, project: &Project, since: Timestamp) -> Result<Vec<RefusalGroup>> {
    let mut records = recent(&installation.log_dir(), since)?;
    if installation.scope == Scope::User {
        // That log serves every repository.
        let root = project.repo.root();
        records.retain(|record| root_of(record).map_or(Path::new(&record.dir).starts_with(root), |own| own == root));
    }
    // That only shows an agent the way to its worktree.
    records.retain(|record| record.rule_ids != [Code::WorktreeCreated.as_str()]);
    let mut groups: Vec<RefusalGroup> = Vec::new();
    for LogRecord { rule_ids, decision, call, .. } in records.into_iter().rev() {
        match groups.iter_mut().find(|group| group.rule_ids == rule_ids && group.decision == decision) {
            Some(group) => group.count += 1,
            None => groups.push(RefusalGroup { rule_ids, decision, count: 1, last_call: call }),
        }
    }
    groups.sort_by_key(|group| Reverse(group.count));
    Ok(groups)
}

pub(super) fn recent(log_dir: &Path, since: Timestamp) -> Result<Vec<LogRecord>> {
    let mut records = RefusalLog::in_state(log_dir).records()?;
    records.retain(|record| {
        record.time >= since && matches!(record.decision, LoggedDecision::Denied | LoggedDecision::Asked)
    });
    Ok(records)
}

/// Of the repository in which the call was made.
pub(super) fn root_of(record: &LogRecord) -> Option<PathBuf> {
    Repo::discover(Path::new(&record.dir)).map(|repo| repo.root().to_owned())
}
