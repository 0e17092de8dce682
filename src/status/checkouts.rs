//! What git says about each checkout, kept between snapshots.
//!
//! A live view cannot ask about dozens of checkouts every second. So git gets a small share of the time: checkouts
//! that show a sign of change go first, and the quiet ones take turns with what is left.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::standing::Standings;
use super::{Changes, Narration};
use crate::error::Result;
use crate::git::{Git, GitStatus, Repo};
use crate::model::{CommitId, Fingerprint};
use crate::project::Project;
use crate::{text, verify};

const MAX_PATHS: usize = 20;
/// Of the wall clock, in percent: what git may take in all, and for checkouts with no sign of change.
const SHARE: u32 = 3;
const QUIET_SHARE: u32 = 1;
const MAX_SAVED: Duration = Duration::from_millis(500);
/// A hook speaks before its tool writes, so a checkout is looked at again for this long.
const STIRRED_FOR: Duration = Duration::from_secs(2);
const FORGOTTEN_AFTER: Duration = Duration::from_mins(5);

#[derive(Default)]
pub(crate) struct Checkouts {
    seen: HashMap<(PathBuf, Option<CommitId>), Seen>,
    pub(super) standings: Standings,
    /// Absent for a single snapshot, which may take its time.
    allowance: Option<Allowance>,
}

/// The moments from which git may run again. Each run pushes them on.
struct Allowance {
    stirred: Instant,
    quiet: Instant,
}

struct Seen {
    content: Fingerprint,
    /// Newest first, each with the time of its file or, for a deleted one, of its folder.
    changed: Vec<(PathBuf, Option<SystemTime>)>,
    /// What `git status` said, and the times of what it named.
    listing: (Vec<u8>, Vec<Option<SystemTime>>),
    signs: Vec<Option<SystemTime>>,
    looked: SystemTime,
    wanted: Instant,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

impl Checkouts {
    /// For one snapshot after another.
    pub(crate) fn rationed() -> Self {
        let allowance = Allowance { stirred: saved_up(MAX_SAVED, SHARE), quiet: Instant::now() };
        Self { allowance: Some(allowance), ..Self::default() }
    }

    /// Call it between snapshots.
    pub(crate) fn forget_unwanted(&mut self) {
        self.seen.retain(|_, seen| seen.wanted.elapsed() < FORGOTTEN_AFTER);
        self.standings.keep(|content| self.seen.values().any(|seen| seen.content == *content));
    }

    /// `None` if git cannot say.
    pub(super) fn look(&mut self, project: &Project, place: &Place<'_>) -> Option<Sight> {
        let key = (place.checkout.to_owned(), place.base.cloned());
        let oldest =
            self.seen.values().filter(|seen| seen.wanted.elapsed() < STIRRED_FOR).map(|seen| seen.looked).min();
        let mut known = self.seen.remove(&key);
        let is_stirred = known.as_ref().is_none_or(|seen| {
            place.activity.is_some_and(|time| seen.looked < time + STIRRED_FOR)
                || seen.signs != signs(place.checkout, &seen.changed)
        });
        let is_due = |allowance: &Allowance| match &known {
            None => true,
            Some(_) if is_stirred => allowance.stirred <= Instant::now(),
            Some(seen) => {
                // Half of the savings are kept for checkouts that stir.
                allowance.quiet <= Instant::now()
                    && allowance.stirred <= saved_up(MAX_SAVED / 2, SHARE)
                    && oldest.is_none_or(|oldest| seen.looked <= oldest)
            }
        };
        if self.allowance.as_ref().is_none_or(is_due) {
            let (started, is_first) = (Instant::now(), known.is_none());
            known = refresh(project, place, known).ok();
            if let Some(allowance) = self.allowance.as_mut().filter(|_| !is_first) {
                allowance.charge(started.elapsed(), is_stirred);
            }
        }
        let seen = self.seen.entry(key).or_insert(Seen { wanted: Instant::now(), ..known? });
        let changes = changes(&seen.changed, place.during.as_ref());
        Some(Sight { content: seen.content.clone(), changes, is_dirty: !seen.listing.1.is_empty() })
    }
}

pub(super) struct Place<'a> {
    pub checkout: &'a Path,
    pub base: Option<&'a CommitId>,
    /// Its writer's last call.
    pub activity: Option<SystemTime>,
    /// In a checkout that others share, changes at other times are not this writer's.
    pub during: Option<Range<SystemTime>>,
}

pub(super) struct Sight {
    pub content: Fingerprint,
    pub changes: Changes,
    /// Something is not committed.
    pub is_dirty: bool,
}

/// The moment from which an allowance of `share` percent has grown to `time`.
fn saved_up(time: Duration, share: u32) -> Instant {
    Instant::now().checked_sub(time * 100 / share).unwrap_or_else(Instant::now)
}

impl Allowance {
    fn charge(&mut self, time: Duration, was_stirred: bool) {
        let pushed = |from: Instant, saved: Duration, share: u32| from.max(saved_up(saved, share)) + time * 100 / share;
        self.stirred = pushed(self.stirred, MAX_SAVED, SHARE);
        if !was_stirred {
            self.quiet = pushed(self.quiet, MAX_SAVED / 20, QUIET_SHARE);
        }
    }
}

/// Times that most changes move, and that cost a `stat` each.
fn signs(checkout: &Path, changed: &[(PathBuf, Option<SystemTime>)]) -> Vec<Option<SystemTime>> {
    // Git makes a lock file in its folder whenever HEAD or the index changes.
    let git_dir = Repo::at(checkout).map(|repo| repo.git_dir);
    let files = changed.iter().take(MAX_PATHS).map(|(path, _)| checkout.join(path));
    let near = files.flat_map(|file| [file.parent().map(Path::to_owned), Some(file)]);
    [Some(checkout.to_owned()), git_dir].into_iter().chain(near).map(|path| modified(&path?)).collect()
}

fn refresh(project: &Project, place: &Place<'_>, known: Option<Seen>) -> Result<Seen> {
    let (git, looked, wanted) = (Git::at(place.checkout), SystemTime::now(), Instant::now());
    let GitStatus { report, uncommitted: dirty, .. } = git.status()?;
    let listing = (report, dirty.iter().map(|path| modified(&place.checkout.join(path))).collect());
    let (content, changed) = if let Some(same) = known.filter(|known| known.listing == listing) {
        (same.content, same.changed)
    } else {
        let content = project.fingerprint(place.checkout)?;
        let paths = match place.base {
            Some(base) => project.changed_paths(&git.tree_of(Some(base))?, &content)?,
            None => dirty,
        };
        let timed = |path: PathBuf| {
            let time = place.checkout.join(&path).ancestors().find_map(modified);
            (path, time)
        };
        let mut changed: Vec<_> = paths.into_iter().map(timed).collect();
        changed.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
        (content, changed)
    };
    Ok(Seen { signs: signs(place.checkout, &changed), content, changed, listing, looked, wanted })
}

fn changes(changed: &[(PathBuf, Option<SystemTime>)], during: Option<&Range<SystemTime>>) -> Changes {
    let own =
        changed.iter().filter(|(_, time)| during.is_none_or(|span| time.is_some_and(|time| span.contains(&time))));
    let name = |(path, _): &(PathBuf, _)| text::clip(&path.to_string_lossy(), 300).into_owned();
    let changed_paths: Vec<_> = own.clone().take(MAX_PATHS).map(name).collect();
    Changes { narration: changed_paths.first().cloned().map(narration), changed_paths, changed_count: own.count() }
}

fn narration(path: String) -> Narration {
    let kind = Path::new(&path).extension().unwrap_or_default().to_ascii_lowercase();
    if verify::is_test_file(Path::new(&path)) {
        Narration::Tests(path)
    } else if ["md", "mdx", "rst", "adoc"].iter().any(|known| kind == *known)
        || ["docs", "doc"].iter().any(|top| Path::new(&path).starts_with(top))
    {
        Narration::Docs(path)
    } else {
        Narration::File(path)
    }
}
