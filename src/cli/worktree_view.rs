//! Renders worktrees for the terminal.

use std::path::{Path, PathBuf};

use super::{review_view, task_view, terminal};
use crate::config::LandingWay;
use crate::model::{CommitId, HandoverState, Worktree};
use crate::worktree::{self, Landing, Overlap, Pruned, Published, Surveyed, WorkSummary};
use crate::{fs, text};

pub(super) fn ready(Worktree { name, path, branch, base, slot, .. }: &Worktree) -> String {
    format!("Worktree `{name}`: {} (branch {branch}, base {base:.12}, AGENT_OPS_SLOT={slot})\n", text::quote_path(path))
}

pub(super) fn landing(landing: &Landing) -> String {
    let waived: Vec<_> = landing.waived.iter().map(ToString::to_string).collect();
    format!(
        "Landed {:.12} on {}.\n{}{}{}{}{}",
        landing.commit,
        landing.target,
        task_view::test_notes(&landing.test_notes, landing.waived.is_empty()),
        landing.saved.as_deref().map(saved_files).unwrap_or_default(),
        terminal::section("The uncommitted changes that it began with are kept in:", landing.copied_ref.as_slice()),
        terminal::section("Waived, not proven:", &waived),
        terminal::section("The work has landed, but:", &landing.warnings)
    )
}

pub(super) fn question(Worktree { target, .. }: &Worktree, commit: &CommitId, way: LandingWay) -> String {
    match way {
        LandingWay::PullRequest => format!("Push {commit:.12}, for a pull request into {target}?"),
        LandingWay::Merge | LandingWay::Approval => format!("Land {commit:.12} on {target}?"),
    }
}

pub(super) fn published(published: &Published) -> String {
    format!(
        "{published}\n{}{}",
        task_view::test_notes(&published.test_notes, published.waivers.is_empty()),
        terminal::section("Waived, not proven:", &published.waivers)
    )
}

/// What `finish` last made of it.
fn handover(Worktree { delivery, .. }: &Worktree) -> Option<String> {
    let handover = delivery.handover.as_ref()?;
    let state = match &handover.state {
        HandoverState::AwaitsApproval { .. } => "waits for approval".into(),
        HandoverState::Rejected { reason, .. } => format!("was rejected: {}", terminal::cell(reason)),
        HandoverState::Pushed => format!("is pushed: {}", delivery.request.as_ref()?.place()),
        HandoverState::Merged { merged_as } => format!("has landed as {merged_as:.12}"),
    };
    Some(format!("{:.12} {state}", handover.commit))
}

fn entry(Surveyed { worktree, last_activity, active, tasks, work, problem }: &Surveyed) -> String {
    let seen = last_activity
        .map(|time| format!(", last active {}", terminal::ago(crate::store::now() - time.as_second())))
        .unwrap_or_default();
    let mut lines = vec![format!("owner: {}{seen}{}", worktree::owner(worktree), if *active { "" } else { " (gone)" })];
    lines.extend(
        tasks.iter().map(|task| format!("{} ({}): {}", task.id, task.status.as_str(), task.title.replace('\n', " "))),
    );
    if tasks.is_empty() {
        lines.push("no task".into());
    }
    if let Some(WorkSummary { uncommitted, ahead, behind, changed_paths }) = work {
        lines.push(format!(
            "changed files: {} ({uncommitted} uncommitted); commits: {ahead} ahead of {}, {behind} behind",
            changed_paths.len(),
            worktree.target
        ));
    }
    lines.extend(handover(worktree));
    lines.extend(problem.clone());
    format!("{}  {}\n  {}\n", worktree.name, worktree.path.display(), lines.join("\n  "))
}

pub(super) fn list(surveyed: &[Surveyed], overlaps: &[Overlap], strays: &[PathBuf]) -> String {
    if surveyed.is_empty() && strays.is_empty() {
        return "There are no worktrees.".into();
    }
    let shared: Vec<_> =
        overlaps.iter().map(|Overlap { path, worktrees }| format!("{path}: {}", worktrees.join(", "))).collect();
    let adoptable: Vec<_> = strays.iter().map(|folder| how_to_adopt(folder)).collect();
    let mut text: String = surveyed.iter().map(entry).collect();
    text += &review_view::some("Changed in more than one worktree:", &shared);
    text + &terminal::section("Worktrees not made by this tool:", &adoptable)
}

fn how_to_adopt(folder: &Path) -> String {
    let name = Path::new(folder.file_name().unwrap_or_default());
    format!("{}: `agent-ops worktree resume {}` adopts it.", folder.display(), text::quote_path(name))
}

pub(super) fn pruned(Pruned { removed, kept }: &Pruned) -> String {
    let removals: Vec<_> = removed.iter().map(ToString::to_string).collect();
    let reasons: Vec<_> = kept.iter().map(|kept| format!("{}: {}", kept.name, kept.reason)).collect();
    let text = if removals.is_empty() { "Nothing was removed.".into() } else { removals.join("\n") };
    format!("{text}\n{}", terminal::section("Kept:", &reasons))
}

fn saved_files(folder: &str) -> String {
    const MAX_NAMES_BYTES: usize = 200;
    let names = fs::items_of(Path::new(folder)).filter_map(|item| Some(item.file_name()?.display().to_string()));
    let mut names: Vec<_> = names.collect();
    names.sort();
    let listed = text::clip(&names.join(", "), MAX_NAMES_BYTES).into_owned();
    terminal::section(&format!("Ignored files did not land ({listed}). They are saved in:"), &[folder.to_owned()])
}
