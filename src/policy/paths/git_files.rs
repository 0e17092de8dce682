//! What git knows about the files that a path stands for. Where git cannot say, the worst is assumed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::names;
use crate::git::Git;
use crate::policy::rule::Class;
use crate::text::wildcard;

/// Past this many, one listing of the whole checkout is cheaper than another question.
const MAX_QUESTIONS: usize = 8;

/// The files in a checkout that an effect reaches: those below `base` that `pattern` matches.
pub(super) struct FileReach<'a> {
    pub checkout: &'a Path,
    pub base: &'a Path,
    pub pattern: &'a str,
    /// Whether it goes on into the folders that it matches.
    pub is_tree: bool,
    /// Whether the pattern leaves nothing out.
    pub is_whole: bool,
}

impl FileReach<'_> {
    fn includes(&self, below_base: &Path) -> bool {
        let below_base = below_base.to_string_lossy();
        let is_deep_enough = self.is_tree || below_base.matches('/').count() == self.pattern.matches('/').count();
        is_deep_enough && wildcard::covers(self.pattern, &below_base)
    }

    /// A narrow pattern among untracked files, such as `rm out-*.png`, is an agent tidying up after itself.
    fn counts_as_new_work(&self, file: &Path) -> bool {
        let inside = file.strip_prefix(self.checkout).unwrap_or(file);
        (self.is_whole || self.is_tree) && !inside.iter().any(names::is_throwaway)
    }
}

/// Which kinds of file lie within a [`FileReach`].
#[derive(Default)]
pub(super) struct GitContents {
    tracked: bool,
    modified: bool,
    untracked: bool,
}

impl GitContents {
    const WORST: Self = Self { tracked: true, modified: true, untracked: true };

    pub(super) fn has(&self, class: Class) -> bool {
        match class {
            Class::Tracked => self.tracked,
            Class::Modified => self.modified,
            Class::Uncommitted => self.modified || self.untracked,
            _ => !self.tracked && !self.untracked,
        }
    }
}

struct ListedFile {
    /// Absolute.
    path: PathBuf,
    tracking: Tracking,
}

#[derive(Clone, Copy)]
enum Tracking {
    Tracked,
    Modified,
    Untracked,
}

/// The files that are not ignored, sorted by path; `None` where git failed.
type Listing = Option<Rc<[ListedFile]>>;

/// Git's answers so far, by the path that it was asked about.
#[derive(Default)]
pub(super) struct GitFiles(RefCell<HashMap<PathBuf, Listing>>);

impl GitFiles {
    pub(super) fn contents(&self, reach: &FileReach<'_>) -> GitContents {
        let Some(listing) = self.listing(reach) else { return GitContents::WORST };
        let mut contents = GitContents::default();
        for file in within(&listing, reach) {
            match file.tracking {
                Tracking::Tracked => contents.tracked = true,
                Tracking::Modified => contents.modified |= file.path.exists(),
                Tracking::Untracked => contents.untracked |= reach.counts_as_new_work(&file.path),
            }
        }
        contents
    }

    /// Whether an absolute glob matches one of the files.
    pub(super) fn any_matches(&self, reach: &FileReach<'_>, glob: &str) -> bool {
        let Some(listing) = self.listing(reach) else { return false };
        within(&listing, reach).any(|file| wildcard::covers(glob, &file.path.to_string_lossy()))
    }

    fn listing(&self, reach: &FileReach<'_>) -> Listing {
        if reach.base.symlink_metadata().is_err() {
            return Some(Rc::default());
        }
        let mut known = self.0.borrow_mut();
        let below = if known.len() < MAX_QUESTIONS { reach.base } else { reach.checkout };
        known.entry(below.to_owned()).or_insert_with(|| list(reach.checkout, below)).clone()
    }
}

fn within<'a>(listing: &'a [ListedFile], reach: &FileReach<'_>) -> impl Iterator<Item = &'a ListedFile> {
    let start = listing.partition_point(|file| file.path < reach.base);
    let below_base = listing[start..].iter().take_while(|file| file.path.starts_with(reach.base));
    below_base.filter(|file| file.path.strip_prefix(reach.base).is_ok_and(|rest| reach.includes(rest)))
}

fn list(checkout: &Path, below: &Path) -> Listing {
    const COMMAND: &str = "--literal-pathspecs ls-files -z -t --cached --modified --others --exclude-standard --";
    let arguments: Vec<&OsStr> = COMMAND.split(' ').map(OsStr::new).chain([below.as_os_str()]).collect();
    let records = Git::at(checkout).paths_retried(&arguments).ok()?;
    let mut files: Vec<_> = records.iter().filter_map(|record| read_record(record, checkout)).collect();
    files.sort_by(|one, other| one.path.cmp(&other.path));
    Some(files.into())
}

/// A record is a letter, a space and a path.
fn read_record(record: &Path, checkout: &Path) -> Option<ListedFile> {
    let [tag, b' ', path @ ..] = record.as_os_str().as_bytes() else { return None };
    let tracking = match tag {
        b'?' => Tracking::Untracked,
        b'C' | b'M' => Tracking::Modified,
        _ => Tracking::Tracked,
    };
    Some(ListedFile { path: checkout.join(OsStr::from_bytes(path)), tracking })
}
