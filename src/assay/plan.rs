//! What `assay run` would do: the jobs to make, and those left queued that still hold.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::criteria::Family;
use super::jobs::{self, Draft, PROMPT_FILE, Packing, Wanted, path_in_job};
use super::select::Query;
use super::{Base, prompt};
use crate::agent::Agent;
use crate::error::{Result, bail};
use crate::store::Store;
use crate::store::assay::{Job, Status};

/// What a run would do.
#[derive(Default)]
pub(crate) struct Plan {
    /// Left queued by an earlier run, and still wanted as they are.
    pub(super) resumed: Vec<Job>,
    /// Left queued by an earlier run, for texts that have changed since.
    pub(super) outdated: Vec<i64>,
    pub(super) drafts: Vec<Draft>,
    pub pairs: usize,
    pub prompt_bytes: usize,
    /// Why each file that cannot be reviewed cannot.
    pub skipped: BTreeSet<String>,
}

impl Plan {
    /// The query has a partition.
    pub(crate) fn new(
        base: &Base,
        store: &Store,
        query: &Query,
        packing: Packing,
        warn: &dyn Fn(&str),
    ) -> Result<Self> {
        let (mut plan, mut stale) = (Self::default(), HashMap::new());
        let mut order = Vec::new();
        query.each(base, store, warn, |pair| {
            let (note, criterion) = (pair.note, &pair.criterion.document);
            let is_misplaced = matches!(pair.criterion.family, Family::Type) && !criterion.path.contains("/types/");
            let misplaced = || is_misplaced.then(|| format!("the type of {} is not in a `types` folder", note.path));
            match pair.reason().map(|_| jobs::rendering_fault(note, pair.criterion).or_else(misplaced)) {
                Some(Some(fault)) => drop(plan.skipped.insert(fault)),
                Some(None) => {
                    let wanted = Wanted {
                        note_path: note.path.clone(),
                        criterion_path: criterion.path.clone(),
                        criterion_id: pair.criterion.id.clone(),
                        result_kind: Some(pair.criterion.kind()),
                        model_partition: pair.partition.map(str::to_owned),
                    };
                    stale.insert(
                        (note.path.clone(), criterion.path.clone(), wanted.model_partition.clone()),
                        [note.hash.clone(), criterion.hash.clone()],
                    );
                    order.push(wanted);
                }
                None => {}
            }
            Ok(())
        })?;
        plan.pairs = order.len();
        for job in store.jobs(Some(Status::Queued))?.into_iter().filter(|job| job.automatic) {
            let keys: Vec<_> = job
                .pairs
                .iter()
                .map(|pair| (pair.note_path.clone(), pair.criterion_path.clone(), Some(job.partition.clone())))
                .collect();
            let mut is_current = base.main.join(path_in_job(job.id, PROMPT_FILE)).exists();
            for (pair, key) in job.pairs.iter().zip(&keys) {
                is_current &= stale
                    .get(key)
                    .is_some_and(|[note, criterion]| *note == pair.note_hash && *criterion == pair.criterion_hash)
                    && store.assay_revision(&pair.key(&job.partition))? == pair.expected;
            }
            if is_current {
                for key in &keys {
                    stale.remove(key);
                }
                plan.prompt_bytes += base
                    .main
                    .join(path_in_job(job.id, PROMPT_FILE))
                    .metadata()
                    .map_or(0, |file| file.len().try_into().unwrap_or(0));
                plan.resumed.push(job);
            } else if keys.iter().any(|key| stale.contains_key(key)) {
                plan.outdated.push(job.id);
            }
        }
        order.retain(|each| {
            stale.contains_key(&(each.note_path.clone(), each.criterion_path.clone(), each.model_partition.clone()))
        });
        plan.drafts = jobs::draft(base, order, query.partition.as_deref().unwrap_or_default(), packing)?.0;
        for (draft, id) in plan.drafts.iter().zip(store.last_job_id()? + 1..) {
            plan.prompt_bytes += prompt::render(base, draft, id)?.len();
        }
        Ok(plan)
    }

    pub(crate) fn job_count(&self) -> usize {
        self.resumed.len() + self.drafts.len()
    }

    /// The worker for each partition. `target` overrides the partition's own harness.
    pub(crate) fn workers(
        &self,
        base: &Base,
        target: Option<&str>,
        warn: &dyn Fn(&str),
    ) -> Result<BTreeMap<String, Agent>> {
        let partitions =
            self.resumed.iter().map(|job| &job.partition).chain(self.drafts.iter().map(|draft| &draft.partition));
        let worker = |partition: &String| {
            let Some(target) = target.or(base.partitions.target(partition)) else {
                bail!(
                    AssayInvalid,
                    "No harness is known to run the partition `{partition}`. Name one with `--target`."
                );
            };
            if let Some(usual) = base.partitions.target(partition).filter(|usual| *usual != target) {
                warn(&format!(
                    "Warning: the partition `{partition}` is usually run by `{usual}`, and `{target}` may lack its model."
                ));
            }
            Ok((partition.clone(), Agent::with_model(target, base.partitions.model(partition))?))
        };
        partitions.collect::<BTreeSet<_>>().into_iter().map(worker).collect()
    }
}
