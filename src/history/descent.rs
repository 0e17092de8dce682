//! Follows a file's content through copies, moves and edits. A secret is no less one under another name.

use std::collections::HashSet;

use super::look::Area;
use super::name::Name;
use super::step::Step;
use super::storage::History;
use super::version::{ContentId, Version};
use crate::fs::path;

impl History {
    /// Every content that a source has held, or that steps made out of one. The empty content is nobody's.
    pub(super) fn contents_from(&self, is_source: impl Fn(&Name) -> bool) -> HashSet<ContentId> {
        let mut steps: Vec<Step> = self.steps().collect();
        steps.reverse();
        let areas = self.all_areas();
        let linked = self.linked_from(&is_source, &steps, &areas);

        let copies = steps.iter().flat_map(|step| step.changes.copies()).chain(areas.iter().flat_map(Area::copies));
        let of_sources = copies.filter(|(name, _)| is_source(name) || linked.contains(name));
        let mut contents: HashSet<ContentId> = of_sources.map(|(_, content)| content.clone()).collect();
        contents.retain(|content| !content.is_of_nothing());
        for change in steps.iter().flat_map(|step| &step.changes.files) {
            if change.before.content().is_some_and(|content| contents.contains(content)) {
                contents.extend(change.after.content().filter(|content| !content.is_of_nothing()).cloned());
            }
        }
        contents
    }

    /// The last look at each place, and those of open steps.
    fn all_areas(&self) -> Vec<Area> {
        let of_open_steps = self.unfinished_steps().into_iter().flat_map(|(_, step)| step.areas);
        self.last_looks().into_iter().map(|(_, area)| area).chain(of_open_steps).collect()
    }

    /// Where the sources that are links lead.
    fn linked_from(&self, is_source: impl Fn(&Name) -> bool, steps: &[Step], areas: &[Area]) -> HashSet<Name> {
        let seen = areas.iter().flat_map(|area| &area.files).filter_map(|(name, seen)| match &seen.version {
            Version::Link { target } => Some((name, target)),
            _ => None,
        });
        let followed = steps.iter().flat_map(|step| &step.origin.links);
        let of_sources = seen.chain(followed).filter(|(name, _)| is_source(name));
        let ends = of_sources.map(|(name, target)| path::real(&self.path(name).with_file_name(target.as_path())));
        ends.map(|end| self.name(&end)).collect()
    }
}
