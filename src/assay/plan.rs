//! What `assay run` would do: the jobs to make, and those left queued that still hold. Planning records nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::criteria::CriterionFamily;
use super::draft::{self, JobDraft, Packing, RequestedPair};
use super::paths::PROMPT_FILE;
use super::select::{ApplicablePair, PairQuery};
use super::{KnowledgeBase, prompt};
use crate::agent::Agent;
use crate::error::{Result, bail};
use crate::model::{AssayJob, AssayPair, JobStatus, PairKey};
use crate::store::Store;

#[derive(Default)]
pub(crate) struct AssayPlan {
    /// Left queued by an earlier run, and still wanted as they are.
    pub(super) resumed: Vec<AssayJob>,
    /// Left queued by an earlier run, for texts that have changed since.
    pub(super) outdated: Vec<i64>,
    pub(super) drafts: Vec<JobDraft>,
    pub pair_count: usize,
    pub prompt_bytes: u64,
    /// Why each file that cannot be reviewed cannot.
    pub skipped: BTreeSet<String>,
}

impl AssayPlan {
    /// The query has a partition.
    pub(crate) fn new(
        kb: &KnowledgeBase,
        store: &Store,
        query: &PairQuery,
        packing: Packing,
        warn: &dyn Fn(&str),
    ) -> Result<Self> {
        let mut plan = Self::default();
        let mut unassigned = UnassignedPairs::default();
        query.each_pair(kb, store, warn, |pair| {
            if pair.staleness().is_some() {
                plan.add_stale(pair, &mut unassigned);
            }
            Ok(())
        })?;
        for job in store.assay_jobs(Some(JobStatus::Queued))?.into_iter().filter(|job| job.automatic) {
            plan.consider_queued(kb, store, job, &mut unassigned)?;
        }
        let partition = query.partition.as_deref().unwrap_or_default();
        plan.drafts = draft::draft(kb, unassigned.into_requests(), partition, packing)?.jobs;
        for (draft, id) in plan.drafts.iter().zip(store.last_assay_job_id()? + 1..) {
            plan.prompt_bytes += prompt::render(kb, draft, id)?.len() as u64;
        }
        Ok(plan)
    }

    fn add_stale(&mut self, pair: &ApplicablePair<'_>, unassigned: &mut UnassignedPairs) {
        if let Some(fault) = reason_to_skip(pair) {
            self.skipped.insert(fault);
        } else {
            unassigned.add(pair);
            self.pair_count += 1;
        }
    }

    /// A job for pairs outside this run's query is left alone.
    fn consider_queued(
        &mut self,
        kb: &KnowledgeBase,
        store: &Store,
        job: AssayJob,
        unassigned: &mut UnassignedPairs,
    ) -> Result<()> {
        if let Ok(prompt) = kb.job_file(job.id, PROMPT_FILE).metadata()
            && unassigned.wants_all_of(store, &job)?
        {
            unassigned.assign_to(&job);
            self.prompt_bytes += prompt.len();
            self.resumed.push(job);
        } else if unassigned.overlaps(&job) {
            self.outdated.push(job.id);
        }
        Ok(())
    }

    pub(crate) fn job_count(&self) -> usize {
        self.resumed.len() + self.drafts.len()
    }

    /// The worker for each partition. `target` overrides the partition's own harness.
    pub(crate) fn workers(
        &self,
        kb: &KnowledgeBase,
        target: Option<&str>,
        warn: &dyn Fn(&str),
    ) -> Result<BTreeMap<String, Agent>> {
        let mut partitions = BTreeSet::new();
        partitions.extend(self.resumed.iter().map(|job| &job.partition));
        partitions.extend(self.drafts.iter().map(|draft| &draft.partition));
        partitions.into_iter().map(|partition| Ok((partition.clone(), worker(kb, partition, target, warn)?))).collect()
    }
}

fn worker(kb: &KnowledgeBase, partition: &str, target: Option<&str>, warn: &dyn Fn(&str)) -> Result<Agent> {
    let usual = kb.partitions.target(partition);
    let Some(target) = target.or(usual) else {
        bail!(AssayInvalid, "No harness is known to run the partition `{partition}`. Name one with `--target`.");
    };
    if let Some(usual) = usual.filter(|usual| *usual != target) {
        warn(&format!(
            "Warning: the partition `{partition}` is usually run by `{usual}`, and `{target}` may lack its model."
        ));
    }
    Agent::with_model(target, kb.partitions.model(partition))
}

fn reason_to_skip(pair: &ApplicablePair<'_>) -> Option<String> {
    let ApplicablePair { note, criterion, .. } = pair;
    if let Some(fault) = criterion.rendering_fault(note) {
        return Some(fault);
    }
    let is_misplaced = matches!(criterion.family, CriterionFamily::Type) && !criterion.path().contains("/types/");
    is_misplaced.then(|| format!("the type of {} is not in a `types` folder", note.path))
}

/// The stale pairs that no job has taken yet.
#[derive(Default)]
struct UnassignedPairs(HashMap<PairKey, StalePair>);

struct StalePair {
    /// Its place in the selection.
    order: usize,
    request: RequestedPair,
    note_hash: String,
    criterion_hash: String,
}

impl UnassignedPairs {
    fn add(&mut self, pair: &ApplicablePair<'_>) {
        let ApplicablePair { note, criterion, partition, .. } = pair;
        let stale = StalePair {
            order: self.0.len(),
            request: RequestedPair {
                note_path: note.path.clone(),
                criterion_path: criterion.path().to_owned(),
                criterion_id: criterion.id.clone(),
                result_kind: Some(criterion.kind()),
                model_partition: partition.map(str::to_owned),
            },
            note_hash: note.hash.clone(),
            criterion_hash: criterion.document.hash.clone(),
        };
        self.0.insert(PairKey::new(&note.path, criterion.path(), partition.unwrap_or_default()), stale);
    }

    /// Whether each of a job's pairs is here with the same texts, and no baseline has moved since the job was made.
    fn wants_all_of(&self, store: &Store, job: &AssayJob) -> Result<bool> {
        for pair in &job.pairs {
            let key = pair.key(&job.partition);
            if !self.has_texts_of(&key, pair) || store.assay_revision(&key)? != pair.expected_revision {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn has_texts_of(&self, key: &PairKey, pair: &AssayPair) -> bool {
        self.0.get(key).is_some_and(|now| now.note_hash == pair.note_hash && now.criterion_hash == pair.criterion_hash)
    }

    fn overlaps(&self, job: &AssayJob) -> bool {
        job.pairs.iter().any(|pair| self.0.contains_key(&pair.key(&job.partition)))
    }

    fn assign_to(&mut self, job: &AssayJob) {
        for pair in &job.pairs {
            self.0.remove(&pair.key(&job.partition));
        }
    }

    fn into_requests(self) -> Vec<RequestedPair> {
        let mut pairs: Vec<_> = self.0.into_values().collect();
        pairs.sort_by_key(|pair| pair.order);
        pairs.into_iter().map(|pair| pair.request).collect()
    }
}
