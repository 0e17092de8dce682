//! Whether the installed files are as this release would write them.

use std::path::Path;

use super::checks::Checks;
use crate::fs::path;
use crate::harness::Harness;
use crate::install::{self, Choices, FileAction, FileChange, Site};

/// Whatever an update would change has drifted from the manifest or from this release.
pub(super) fn examine(checks: &mut Checks, site: &Site) {
    if !site.is_installed() {
        let fault = "There is a config but no manifest, so no hook is known to be installed.";
        return checks.fail("files", fault, "Run `agent-ops init`.");
    }
    let as_installed = Choices { keeps_config: true, ..Choices::default() };
    let Some(plan) = checks.attempt("files", install::plan_install(site, &as_installed)) else { return };
    let update = format!("Run `agent-ops update{}`.", if site.repo.is_some() { "" } else { " --scope user" });

    let drifted: Vec<_> = plan.changes.iter().filter(|change| !change.is_own_record()).collect();
    if !drifted.is_empty() && lacks_only_reviews(site) {
        return checks.warn(
            "files",
            "The rule text and the sandbox's settings do not know of the reviewers yet.",
            update,
        );
    }
    for change in &drifted {
        let fault = match change.action() {
            FileAction::Create => "is missing",
            FileAction::Remove => "is no longer needed",
            FileAction::Edit => "lacks our entries, or has edited or outdated ones",
        };
        checks.fail("files", format!("{} {fault}.", change.name), &update);
    }
    for file in &plan.unmanaged {
        let fault = format!("{} is not as agent-ops wrote it", path::shown(file, &site.root));
        let fix = format!("To have it managed, delete it. {update}");
        if carries_hooks(file) {
            checks.fail("files", format!("{fault}, so that harness may be unguarded."), fix);
        } else {
            checks.warn("files", format!("{fault}."), fix);
        }
    }
    if drifted.is_empty() && plan.unmanaged.is_empty() {
        checks.pass("files", "Every installed file matches the manifest and this release.");
    }
}

/// Reviewers may be added by editing the config, and reviews are required from then on with no update.
fn lacks_only_reviews(site: &Site) -> bool {
    let as_before = Choices { keeps_config: true, overlooks_reviewers: true, ..Choices::default() };
    install::plan_install(site, &as_before)
        .is_ok_and(|plan| plan.unmanaged.is_empty() && plan.changes.iter().all(FileChange::is_own_record))
}

/// A file of rules only pre-authorises commands.
fn carries_hooks(file: &Path) -> bool {
    let mut hook_files = Harness::all().into_iter().flat_map(|harness| &harness.hook_files);
    hook_files.any(|name| file.ends_with(name) && !name.ends_with("rules"))
}
