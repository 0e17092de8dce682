//! What git says about each checkout, kept between views.
//!
//! A live view cannot ask about dozens of checkouts every second. So git gets a small share of the time: checkouts
//! that show a sign of change go first, and the quiet ones take turns with what is left.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::model::{ChangedFiles, Narration};
use super::progress::FactCache;
use crate::error::Result;
use crate::git::{Git, Repo};
use crate::model::{CommitId, Fingerprint};
use crate::project::Project;
use crate::{fs, text, verify};

const MAX_LISTED: usize = 2000;
/// How many of the changed files are watched for a sign of change.
const MAX_WATCHED: usize = 20;
/// Of the wall clock, in percent: what git may take in all, and for checkouts with no sign of change.
const SHARE: u32 = 3;
const QUIET_SHARE: u32 = 1;
const MAX_SAVED: Duration = Duration::from_millis(500);
/// A hook speaks before its tool writes, so a checkout is looked at again for this long.
const STIRRED_FOR: Duration = Duration::from_secs(2);
const FORGOTTEN_AFTER: Duration = Duration::from_mins(5);

#[derive(Default)]
pub(crate) struct CheckoutCache {
    seen: HashMap<(PathBuf, Option<CommitId>), Seen>,
    pub(super) facts: FactCache,
    /// Absent for a single view, which may take its time.
    allowance: Option<Allowance>,
}

/// The moments from which git may run again. Each run pushes them on.
struct Allowance {
    stirred: Instant,
    quiet: Instant,
}

struct Seen {
    content: Fingerprint,
    /// Newest first.
    changed: Vec<ChangedPath>,
    listing: Listing,
    signs: Vec<Option<SystemTime>>,
    looked: SystemTime,
    wanted: Instant,
}

struct ChangedPath {
    path: PathBuf,
    /// Of its file or, for a deleted one, of its folder.
    time: Option<SystemTime>,
}

/// While this stays the same, so does the content.
#[derive(PartialEq, Eq)]
struct Listing {
    /// What `git status` said.
    report: Vec<u8>,
    /// Of each path that it named.
    times: Vec<Option<SystemTime>>,
}

impl CheckoutCache {
    /// For one view after another.
    pub(crate) fn rationed() -> Self {
        let allowance = Allowance { stirred: saved_up(MAX_SAVED, SHARE), quiet: Instant::now() };
        Self { allowance: Some(allowance), ..Self::default() }
    }

    /// Call it between views.
    pub(crate) fn forget_unwanted(&mut self) {
        self.seen.retain(|_, seen| seen.wanted.elapsed() < FORGOTTEN_AFTER);
        self.facts.keep(|content| self.seen.values().any(|seen| seen.content == *content));
    }

    /// `None` if git cannot say.
    pub(super) fn look(&mut self, project: &Project, vantage: &Vantage<'_>) -> Option<Observation> {
        let key = (vantage.checkout.to_owned(), vantage.base.cloned());
        let oldest_look = self.oldest_look();
        let current = match self.seen.remove(&key) {
            Some(known) => self.refresh_if_due(project, vantage, known, oldest_look),
            // With nothing to show yet, the first look neither waits nor is charged.
            None => refresh(project, vantage, None),
        };
        let mut seen = current.ok()?;
        seen.wanted = Instant::now();
        let observation = seen.observation(vantage);
        self.seen.insert(key, seen);
        Some(observation)
    }

    /// Among the checkouts that are in view.
    fn oldest_look(&self) -> Option<SystemTime> {
        self.seen.values().filter(|seen| seen.wanted.elapsed() < STIRRED_FOR).map(|seen| seen.looked).min()
    }

    fn refresh_if_due(
        &mut self,
        project: &Project,
        vantage: &Vantage<'_>,
        known: Seen,
        oldest_look: Option<SystemTime>,
    ) -> Result<Seen> {
        let Some(allowance) = &mut self.allowance else { return refresh(project, vantage, Some(known)) };
        let is_stirred = known.is_stirred(vantage);
        let has_waited_longest = oldest_look.is_none_or(|oldest| known.looked <= oldest);
        let is_due =
            if is_stirred { allowance.has_time() } else { has_waited_longest && allowance.has_time_to_spare() };
        if !is_due {
            return Ok(known);
        }
        let started = Instant::now();
        let refreshed = refresh(project, vantage, Some(known));
        allowance.charge(started.elapsed(), is_stirred);
        refreshed
    }
}

impl Seen {
    /// Whether the checkout shows a sign of change since this look.
    fn is_stirred(&self, vantage: &Vantage<'_>) -> bool {
        vantage.activity.is_some_and(|time| self.looked < time + STIRRED_FOR)
            || self.signs != signs(vantage.checkout, &self.changed)
    }

    fn observation(&self, vantage: &Vantage<'_>) -> Observation {
        Observation {
            content: self.content.clone(),
            changes: changes(&self.changed, vantage.during.as_ref()),
            is_dirty: !self.listing.times.is_empty(),
        }
    }
}

/// Whose work to look for, and where.
pub(super) struct Vantage<'a> {
    pub checkout: &'a Path,
    pub base: Option<&'a CommitId>,
    /// Its writer's last call.
    pub activity: Option<SystemTime>,
    /// In a checkout that others share, changes at other times are not this writer's.
    pub during: Option<Range<SystemTime>>,
}

pub(super) struct Observation {
    pub content: Fingerprint,
    pub changes: ChangedFiles,
    /// Something is not committed.
    pub is_dirty: bool,
}

/// The moment from which an allowance of `share` percent has grown to `time`.
fn saved_up(time: Duration, share: u32) -> Instant {
    Instant::now().checked_sub(time * 100 / share).unwrap_or_else(Instant::now)
}

impl Allowance {
    fn has_time(&self) -> bool {
        self.stirred <= Instant::now()
    }

    /// Half of the savings are kept for checkouts that stir.
    fn has_time_to_spare(&self) -> bool {
        self.quiet <= Instant::now() && self.stirred <= saved_up(MAX_SAVED / 2, SHARE)
    }

    fn charge(&mut self, time: Duration, was_stirred: bool) {
        self.stirred = self.stirred.max(saved_up(MAX_SAVED, SHARE)) + time * 100 / SHARE;
        if !was_stirred {
            self.quiet = self.quiet.max(saved_up(MAX_SAVED / 20, QUIET_SHARE)) + time * 100 / QUIET_SHARE;
        }
    }
}

/// Times that most changes move, and that cost a `stat` each.
fn signs(checkout: &Path, changed: &[ChangedPath]) -> Vec<Option<SystemTime>> {
    // Git makes a lock file in its folder whenever HEAD or the index changes.
    let git_dir = Repo::at(checkout).map(|repo| repo.git_dir);
    let files = changed.iter().take(MAX_WATCHED).map(|changed| checkout.join(&changed.path));
    let near = files.flat_map(|file| [file.parent().map(Path::to_owned), Some(file)]);
    [Some(checkout.to_owned()), git_dir].into_iter().chain(near).map(|path| fs::written_at(&path?)).collect()
}

fn refresh(project: &Project, vantage: &Vantage<'_>, known: Option<Seen>) -> Result<Seen> {
    let looked = SystemTime::now();
    let git = Git::at(vantage.checkout);
    let status = git.status()?;
    let times = status.uncommitted.iter().map(|path| fs::written_at(&vantage.checkout.join(path))).collect();
    let listing = Listing { report: status.report, times };
    if let Some(same) = known.filter(|known| known.listing == listing) {
        return Ok(Seen { signs: signs(vantage.checkout, &same.changed), looked, ..same });
    }
    let content = project.fingerprint(vantage.checkout)?;
    let paths = match vantage.base {
        Some(base) => project.changed_paths(&git.tree_of(Some(base))?, &content)?,
        None => status.uncommitted,
    };
    let mut changed: Vec<_> = paths
        .into_iter()
        .map(|path| ChangedPath { time: vantage.checkout.join(&path).ancestors().find_map(fs::written_at), path })
        .collect();
    changed.sort_by_key(|changed| std::cmp::Reverse(changed.time));
    Ok(Seen { signs: signs(vantage.checkout, &changed), content, changed, listing, looked, wanted: Instant::now() })
}

fn changes(changed: &[ChangedPath], during: Option<&Range<SystemTime>>) -> ChangedFiles {
    let own =
        changed.iter().filter(|each| during.is_none_or(|span| each.time.is_some_and(|time| span.contains(&time))));
    let newest = own.clone().take(MAX_LISTED);
    let changed_paths: Vec<_> = newest.map(|each| text::clip(&each.path.to_string_lossy(), 300).into_owned()).collect();
    ChangedFiles { narration: changed_paths.first().cloned().map(narration), changed_paths, changed_count: own.count() }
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
