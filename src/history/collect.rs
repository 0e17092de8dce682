//! Keeps the history within its age and its size.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::name::Name;
use super::open_step::OpenStep;
use super::step::{Step, StepId};
use super::storage::{History, files_in};
use super::version::ContentId;
use crate::debug_log::debug;
use crate::error::Result;
use crate::fs::{self, Lock};

const DAY: Duration = Duration::from_hours(24);

/// What it would cost to lose a copy. The cheapest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    /// A step made it, and a later one changed it.
    InBetween,
    /// What a path held before its first step, and no longer does.
    Original,
    /// The file is still there, so it can be saved again.
    Current,
    LastOfDeleted,
}

struct KeptCopy {
    file: PathBuf,
    size: u64,
    worth: Worth,
    /// The last step that refers to it.
    step: StepId,
}

impl History {
    /// It waits for nobody: whoever is saving will come here too.
    pub(super) fn collect_if_due(&self) -> Result<()> {
        let tally = self.tally();
        let is_old = Timestamp::now().duration_since(tally.collected_at).abs() > SignedDuration::from_hours(24);
        if !is_old && tally.bytes <= self.settings.max_bytes {
            return Ok(());
        }
        // Far past the cap, it is worth waiting for a turn.
        let is_urgent = tally.bytes / 2 > self.settings.max_bytes;
        let lock = if is_urgent { Some(self.lock_for_deleting()?) } else { Lock::try_acquire(&self.dir)? };
        let Some(_deleting) = lock else { return Ok(()) };
        self.collect()?;
        if is_old {
            remove_forsaken_histories();
        }
        Ok(())
    }

    /// The history's lock must be held alone.
    pub(super) fn collect(&self) -> Result<()> {
        self.write_about()?;
        self.remove_old_records()?;
        let mut steps: Vec<Step> = self.steps().collect();
        steps.reverse();
        let mut copies = self.remove_unused_copies(&worths(&steps), &self.current_copies())?;
        let reserved = self.shrink(&mut copies)?;
        let bytes = self.size();
        debug!("history: collected, {bytes} bytes are left");
        self.update_tally(|tally| {
            tally.bytes = bytes;
            tally.reserved = reserved;
            tally.collected_at = Timestamp::now();
        })?;
        Ok(())
    }

    fn keep_for(&self) -> Duration {
        DAY * self.settings.keep_days
    }

    fn remove_old_records(&self) -> Result<()> {
        for folder in ["objects", "steps", "open", "tails", "looks", "sessions"].map(|name| self.dir.join(name)) {
            fs::remove_unfinished(&folder);
        }
        for scratch in files_in(&self.dir).iter().filter(|path| path.file_name().is_some_and(fs::is_unfinished)) {
            fs::remove_tree(scratch).or_else(|_| fs::remove(scratch))?;
        }
        for folder in ["open", "tails", "looks", "sessions"] {
            for file in files_in(&self.dir.join(folder)).iter().filter(|file| is_older(file, self.keep_for())) {
                fs::remove(file)?;
            }
        }
        // Newest first. The records themselves may take a quarter of the cap.
        let mut bytes = 0;
        for id in self.step_ids().into_iter().rev() {
            let file = self.step_file(id);
            let is_crowded_out = bytes > self.settings.max_bytes / 4;
            bytes += file.metadata().map_or(0, |found| found.len());
            if is_crowded_out || self.has_expired(id) {
                fs::remove(&file)?;
            }
        }
        Ok(())
    }

    fn has_expired(&self, id: StepId) -> bool {
        match self.step(id) {
            Ok(step) => {
                Timestamp::now().duration_since(step.ended_at).as_secs() > self.keep_for().as_secs().cast_signed()
            }
            Err(_) => is_older(&self.step_file(id), self.keep_for()),
        }
    }

    /// The copies that looks refer to. Those of open steps are true.
    fn current_copies(&self) -> HashMap<ContentId, bool> {
        let mut copies = HashMap::new();
        for (file, area) in self.last_looks() {
            if self.path(&area.place.root).exists() {
                copies.extend(area.copies().map(|(_, content)| (content.clone(), false)));
            } else {
                let _ = fs::remove(&file);
            }
        }
        for (files, is_open) in [(self.tail_files(), false), (self.open_files(), true)] {
            for area in files.iter().filter_map(|file| OpenStep::read(file).ok().flatten()).flat_map(|step| step.areas)
            {
                copies.extend(area.copies().map(|(_, content)| (content.clone(), is_open)));
            }
        }
        copies
    }

    /// Returns the copies that may go if there is no room. A running call's are not among them.
    fn remove_unused_copies(&self, worths: &Worths, current: &HashMap<ContentId, bool>) -> Result<Vec<KeptCopy>> {
        let mut copies = Vec::new();
        for file in files_in(&self.objects_dir()) {
            let content = ContentId(file.file_name().unwrap_or_default().to_string_lossy().into_owned());
            let (worth, step) = match (worths.get(&content), current.get(&content)) {
                (_, Some(true)) => continue,
                (Some(&(worth, step)), Some(false)) => (worth.max(Worth::Current), step),
                (Some(&known), None) => known,
                (None, Some(false)) => (Worth::Current, 0),
                (None, None) => {
                    fs::remove(&file)?;
                    continue;
                }
            };
            copies.push(KeptCopy { size: file.metadata().map_or(0, |found| found.len()), file, worth, step });
        }
        Ok(copies)
    }

    /// Removes copies until the history fits its cap. Returns the size of the last copies of what was deleted.
    fn shrink(&self, copies: &mut [KeptCopy]) -> Result<u64> {
        let cap = self.settings.max_bytes;
        // Old versions make some room beyond the cap's, so that the next step need not collect again.
        let roomy = cap - cap / 10;
        let mut bytes = self.size();
        let is_over = bytes > cap;
        let last_copies = copies.iter().filter(|copy| copy.worth == Worth::LastOfDeleted);
        let mut reserved: u64 = last_copies.map(|copy| copy.size).sum();
        copies.sort_by_key(|copy| match copy.worth {
            Worth::Current => (copy.worth, u64::MAX - copy.size),
            _ => (copy.worth, copy.step),
        });
        for copy in copies.iter().filter(|_| is_over) {
            let goal = if copy.worth == Worth::InBetween { roomy } else { cap };
            if bytes <= goal {
                continue;
            }
            fs::remove(&copy.file)?;
            bytes -= copy.size;
            if copy.worth == Worth::LastOfDeleted {
                reserved -= copy.size;
            }
        }
        // Small files that still exist always find room.
        Ok(reserved.min(roomy))
    }
}

type Worths = HashMap<ContentId, (Worth, StepId)>;

/// `steps` is oldest first.
fn worths(steps: &[Step]) -> Worths {
    let mut worths = Worths::new();
    let mut last_left: BTreeMap<&Name, Option<&ContentId>> = BTreeMap::new();
    for step in steps {
        let arrived: HashSet<&ContentId> =
            step.changes.files.iter().filter_map(|change| change.after.content()).collect();
        for (_, content) in step.changes.copies() {
            raise(&mut worths, content, Worth::InBetween, step.id);
        }
        for change in &step.changes.files {
            let earlier = last_left.insert(&change.path, change.after.content());
            let Some(content) = change.before.content() else { continue };
            if change.after.is_absent() && !arrived.contains(content) {
                raise(&mut worths, content, Worth::LastOfDeleted, step.id);
            } else if earlier.flatten() != Some(content) {
                raise(&mut worths, content, Worth::Original, step.id);
            }
        }
    }
    worths
}

fn raise(worths: &mut Worths, content: &ContentId, worth: Worth, step: StepId) {
    let highest = worths.get(content).map_or(worth, |(known, _)| worth.max(*known));
    worths.insert(content.clone(), (highest, step));
}

fn is_older(file: &Path, age: Duration) -> bool {
    file.metadata().and_then(|found| found.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|passed| passed > age))
}

/// No hook comes to the history of a repository that is deleted or at rest. One in use is collected each day.
fn remove_forsaken_histories() {
    for history in History::all() {
        let age = history.keep_for() + DAY;
        if ["about", "tally", "open"]
            .iter()
            .map(|name| history.dir.join(name))
            .all(|file| !file.exists() || is_older(&file, age))
        {
            let _ = fs::remove_tree(&history.dir);
            let _ = std::fs::remove_dir(history.folder());
        }
    }
}
