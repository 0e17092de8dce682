//! What the bounds have left unsaved, and whether a call is about to destroy any of it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::look::{Area, Extent};
use super::name::Name;
use super::reach::{Attempt, Target, Technique};
use super::storage::History;
use super::version::{Obstacle, Version};
use crate::fs::Stamp;
use crate::git::Git;
use crate::shell::{Access, Action, Call};

/// More would not help anyone decide.
const MAX_ENDANGERED: usize = 5;
/// What these write to, they replace whole.
const COPIERS: [&str; 5] = ["cp", "dd", "mv", "install", "rsync"];

/// Something of which there is no copy.
pub(crate) struct Endangered {
    pub path: PathBuf,
    pub obstacle: Obstacle,
}

impl History {
    /// What a call visibly destroys that is older than its session, and that nothing gives back.
    pub(super) fn endangered(&self, attempt: &Attempt<'_>, targets: &[Target<'_>], areas: &[Area]) -> Vec<Endangered> {
        let mut unsaved = unsaved_in(areas.iter());
        if unsaved.is_empty() {
            return Vec::new();
        }
        let destroyed: Vec<_> = targets.iter().filter(|target| destroys(target, attempt)).collect();
        unsaved.retain(|name, (_, obstacle)| {
            obstacle.is_a_bound() && destroyed.iter().any(|target| self.is_within(target, name, areas))
        });
        let start = self.session_start(&attempt.author.session).unwrap_or_else(Timestamp::now);
        let older = unsaved.into_iter().filter(|(name, (stamp, _))| is_older(&self.path(name), *stamp, start));
        let only_copies = older.filter(|(name, _)| !self.is_within_remade(name) && !is_committed(&self.path(name)));
        let endangered = only_copies.map(|(name, (_, obstacle))| Endangered { path: self.path(name), obstacle });
        endangered.take(MAX_ENDANGERED).collect()
    }

    fn is_within(&self, target: &Target<'_>, unsaved: &Name, areas: &[Area]) -> bool {
        let place = &target.place;
        if matches!(target.access, Access::Write | Access::Replace) && self.path(&place.root).is_dir() {
            // A copy into a folder leaves most of what is there.
            return matches!(place.extent, Extent::Matching(_)) && place.includes(unsaved);
        }
        // `rm` without `-r` leaves a folder.
        let takes_folders = matches!(&target.effect.action, Action::File(_, file) if file.recursive);
        let is_saved_elsewhere =
            areas.iter().any(|area| area.files.get(unsaved).is_some_and(|seen| seen.version.content().is_some()));
        place.includes(unsaved) && !is_saved_elsewhere && (takes_folders || !self.path(unsaved).is_dir())
    }

    /// All that the last looks could not save, and that is still there.
    pub(crate) fn unsaved(&self) -> Vec<Endangered> {
        let looks = self.last_looks();
        let unsaved = unsaved_in(looks.iter().map(|(_, area)| area));
        let all = unsaved.into_iter().map(|(name, (_, obstacle))| Endangered { path: self.path(name), obstacle });
        all.filter(|each| each.path.exists()).collect()
    }
}

fn unsaved_in<'a>(areas: impl Iterator<Item = &'a Area>) -> BTreeMap<&'a Name, (Stamp, Obstacle)> {
    let unsaved = areas.flat_map(|area| &area.files).filter_map(|(name, seen)| match seen.version {
        Version::Unsaved { stamp, obstacle } => Some((name, (stamp, obstacle))),
        _ => None,
    });
    unsaved.collect()
}

fn destroys(target: &Target<'_>, attempt: &Attempt<'_>) -> bool {
    match target.access {
        Access::Delete | Access::Erase | Access::Replace | Access::Revert => true,
        Access::Write if attempt.technique == Technique::Overwrite => true,
        Access::Write => attempt.analysis.effects.iter().any(|effect| {
            effect.span == target.effect.span
                && effect.place == target.effect.place
                && matches!(&effect.action, Action::Run(call) if replaces_its_target(call))
        }),
        _ => false,
    }
}

fn replaces_its_target(call: &Call) -> bool {
    let spares = ["-n", "--no-clobber", "--ignore-existing"].iter().any(|option| call.has(option));
    COPIERS.contains(&&*call.program) && !spares
}

/// By its birth where the file system knows that, since a database in use is always newly changed.
fn is_older(path: &Path, stamp: Stamp, moment: Timestamp) -> bool {
    let born = path.symlink_metadata().and_then(|found| found.created());
    Timestamp::try_from(born.unwrap_or_else(|_| stamp.changed_at())).is_ok_and(|born| born <= moment)
}

/// Whether a file is tracked, and just as in the last commit.
fn is_committed(path: &Path) -> bool {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
    let git = Git::at(folder);
    let committed = [OsStr::new("HEAD:./"), name].into_iter().collect::<std::ffi::OsString>();
    let Ok(blob) = git.text(&[OsStr::new("rev-parse"), OsStr::new("--verify"), &committed]) else { return false };
    git.text(&[OsStr::new("hash-object"), OsStr::new("--"), name]).is_ok_and(|hash| hash == blob)
}
