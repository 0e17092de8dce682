//! What git knows about the files that a path stands for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Place, names};
use crate::git::Git;
use crate::policy::rule::{Class, Extent};
use crate::text::wildcard;

/// Past this many, one listing of the whole checkout is cheaper than another question.
const MAX_QUESTIONS: usize = 8;

#[derive(Default)]
pub(super) struct Holdings {
    tracked: bool,
    modified: bool,
    untracked: bool,
}

impl Holdings {
    pub(super) fn has(&self, class: Class) -> bool {
        match class {
            Class::Tracked => self.tracked,
            Class::Modified => self.modified,
            Class::Uncommitted => self.modified || self.untracked,
            _ => !self.tracked && !self.untracked,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Tracked,
    Modified,
    Untracked,
}

/// Sorted by absolute path; `None` where git failed.
type Listing = Option<Rc<[(PathBuf, Status)]>>;

#[derive(Default)]
pub(super) struct Listings(RefCell<HashMap<PathBuf, Listing>>);

impl Listings {
    pub(super) fn holdings(&self, place: &Place<'_>) -> Holdings {
        // A narrow pattern among untracked files, such as `rm out-*.png`, is an agent tidying up after itself.
        let counts_new = place.pattern.is_empty() || place.is_whole() || place.extent() == Extent::Tree;
        let mut holdings = Holdings::default();
        let answered = self.each_file(place, |file, status| match status {
            Status::Tracked => holdings.tracked = true,
            Status::Modified => holdings.modified |= file.exists(),
            Status::Untracked => {
                let is_scratch = || file.strip_prefix(place.checkout()).unwrap_or(file).iter().any(names::is_throwaway);
                holdings.untracked |= counts_new && !is_scratch();
            }
        });
        // Where git cannot say, assume the worst.
        if answered { holdings } else { Holdings { tracked: true, modified: true, untracked: true } }
    }

    pub(super) fn any_file(&self, place: &Place<'_>, wanted: impl Fn(&str) -> bool) -> bool {
        let mut found = false;
        self.each_file(place, |file, _| found |= wanted(&file.to_string_lossy()));
        found
    }

    /// Visits the files that are not ignored. Returns whether git answered.
    fn each_file(&self, place: &Place<'_>, mut visit: impl FnMut(&Path, Status)) -> bool {
        if place.base.symlink_metadata().is_err() {
            return true;
        }
        let Some(listing) = self.listing(place.checkout(), &place.base) else { return false };
        let start = listing.partition_point(|(file, _)| *file < place.base);
        for (file, status) in &listing[start..] {
            let Ok(rest) = file.strip_prefix(&place.base) else { break };
            let rest = rest.to_string_lossy();
            let in_reach =
                place.extent() == Extent::Tree || rest.matches('/').count() == place.pattern.matches('/').count();
            if in_reach && wildcard::covers(&place.pattern, &rest) {
                visit(file, *status);
            }
        }
        true
    }

    fn listing(&self, checkout: &Path, below: &Path) -> Listing {
        let mut known = self.0.borrow_mut();
        let below = if known.len() < MAX_QUESTIONS { below } else { checkout };
        known.entry(below.to_owned()).or_insert_with(|| list(checkout, below)).clone()
    }
}

fn list(checkout: &Path, below: &Path) -> Listing {
    let options = [
        "--literal-pathspecs",
        "ls-files",
        "-z",
        "-t",
        "--cached",
        "--modified",
        "--others",
        "--exclude-standard",
        "--",
    ];
    let arguments: Vec<&OsStr> = options.iter().map(OsStr::new).chain([below.as_os_str()]).collect();
    let records = Git::at(checkout).paths(&arguments).ok()?;
    let read = |record: &PathBuf| {
        let record = record.to_string_lossy();
        let (tag, file) = record.split_once(' ')?;
        let status = match tag {
            "?" => Status::Untracked,
            "C" | "M" => Status::Modified,
            _ => Status::Tracked,
        };
        Some((checkout.join(file), status))
    };
    let mut files: Vec<_> = records.iter().filter_map(read).collect();
    files.sort_by(|(one, _), (other, _)| one.cmp(other));
    Some(files.into())
}
