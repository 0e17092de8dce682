//! Acknowledging changes, and how each baseline stands against the disk.

use std::collections::HashMap;

use serde::Serialize;

use super::criteria::{Catalog, Criterion};
use super::select::{Query, Reason};
use super::{Base, Document, Unreadable, timestamp};
use crate::error::{Result, bail};
use crate::store::assay::{Baseline, Key};
use crate::store::{self, Store};

/// One pair, as it is named to a person.
pub(crate) struct Acked {
    pub note_path: String,
    pub criterion_path: String,
    pub criterion_id: String,
}

fn acked(note: &Document, criterion: &Criterion) -> Acked {
    Acked {
        note_path: note.path.clone(),
        criterion_path: criterion.document.path.clone(),
        criterion_id: criterion.id.clone(),
    }
}

/// Moves a baseline to these texts. Its evidence and its outcome stay.
fn advance(store: &Store, old: &Baseline, note: &Document, criterion: &Document) -> Result<()> {
    [note, criterion]
        .iter()
        .try_for_each(|document| store.save_assay_text(&document.path, &document.hash, &document.text))?;
    let (note_hash, criterion_hash) = (note.hash.clone(), criterion.hash.clone());
    store.put_baseline(&Baseline { note_hash, criterion_hash, accepted_at: store::now(), ..old.clone() }).map(drop)
}

/// `criteria` are ids or paths. If any pair has no baseline, none moves.
pub(crate) fn ack(base: &Base, store: &Store, note: &str, partition: &str, criteria: &[String]) -> Result<Vec<Acked>> {
    let (note, mut catalog) = (base.require("note", &base.relative(note)?)?, Catalog::new(base));
    let mut ack_one = |name: &String| {
        let file = base.relative(name).ok().filter(|path| base.root.join(path).is_file());
        let path = file.map_or_else(|| catalog.path_of(name.trim()), Ok)?;
        let criterion = catalog.at(&path)?;
        let model_partition = criterion.partition.clone().unwrap_or_else(|| partition.to_owned());
        let key = Key { note_path: note.path.clone(), criterion_path: path, model_partition };
        let Some(old) = store.assay_baseline(&key)? else {
            bail!(
                AssayInvalid,
                "no freshness baseline to acknowledge: {}:{} for {}. Review that pair first.",
                note.path,
                criterion.id,
                key.model_partition
            );
        };
        advance(store, &old, &note, &criterion.document).map(|()| acked(&note, &criterion))
    };
    let each_once = criteria.iter().enumerate().filter(|(at, name)| !criteria[..*at].contains(name));
    store.transaction(|| each_once.map(|(_, name)| ack_one(name)).collect())
}

/// Acknowledges each `note-changed` pair whose criterion watches only parts that are as they were.
pub(crate) fn ack_trivial(
    base: &Base,
    store: &Store,
    query: &Query,
    dry_run: bool,
    warn: &dyn Fn(&str),
) -> Result<Vec<Acked>> {
    let mut all = Vec::new();
    store.transaction(|| {
        query.each(base, store, warn, |pair| {
            let (Some(Reason::NoteChanged), [baseline]) = (pair.reason(), pair.baselines) else { return Ok(()) };
            let Some((_, old)) = store.assay_text(&pair.note.path, &baseline.note_hash)? else { return Ok(()) };
            if !is_trivial(&pair.criterion.document, &Document::new(&pair.note.path, old), pair.note) {
                return Ok(());
            }
            all.push(acked(pair.note, pair.criterion));
            if dry_run { Ok(()) } else { advance(store, baseline, pair.note, &pair.criterion.document) }
        })
    })?;
    Ok(all)
}

fn is_trivial(criterion: &Document, old: &Document, new: &Document) -> bool {
    let watched = criterion.field("watches").and_then(|parts| parts.as_vec()).filter(|parts| !parts.is_empty());
    let [before, after] = [old, new].map(Document::title_and_body);
    let is_same = |part: Option<&str>| match part {
        Some("title") => before.0 == after.0,
        Some("body") => before.1 == after.1,
        Some("description") => match [old, new].map(|note| note.text_field("description")) {
            [Some(old), Some(new)] => old.trim() == new.trim(),
            _ => old.field("description") == new.field("description"),
        },
        _ => false,
    };
    old.frontmatter_parses()
        && new.frontmatter_parses()
        && watched.is_some_and(|parts| parts.iter().all(|part| is_same(part.as_str())))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum InputStatus {
    InputChanged,
    InputMissing,
    VersionError,
}

#[derive(Serialize)]
pub(crate) struct ChangedInput {
    pub input_role: &'static str,
    pub artifact_path: String,
    pub status: InputStatus,
    version_kind: &'static str,
    accepted_snapshot_id: Option<i64>,
    accepted_content_sha256: String,
    current_content_sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Standing {
    target_kind: &'static str,
    pub target_key: Key,
    baseline_revision: i64,
    accepted_at: String,
    /// Empty if it is fresh.
    pub changed_inputs: Vec<ChangedInput>,
}

/// The hash of each file, read once.
pub(super) struct Versions<'a>(&'a Base, HashMap<String, std::result::Result<String, Unreadable>>);

impl<'a> Versions<'a> {
    pub(super) fn of(base: &'a Base) -> Self {
        Self(base, HashMap::new())
    }

    fn get(&mut self, path: &str) -> std::result::Result<String, Unreadable> {
        self.1.entry(path.to_owned()).or_insert_with(|| self.0.read(path).map(|document| document.hash)).clone()
    }

    pub(super) fn is(&mut self, path: &str, hash: &str) -> bool {
        self.get(path).is_ok_and(|now| now == hash)
    }

    pub(super) fn is_fresh(&mut self, Baseline { key, note_hash, criterion_hash, .. }: &Baseline) -> bool {
        self.is(&key.note_path, note_hash) && self.is(&key.criterion_path, criterion_hash)
    }
}

/// Every baseline, or those of one partition, by criterion and then by note.
pub(crate) fn status(base: &Base, store: &Store, partition: Option<&str>, with_diffs: bool) -> Result<Vec<Standing>> {
    let (mut versions, mut all) = (Versions::of(base), store.assay_baselines()?);
    all.retain(|baseline| partition.is_none_or(|wanted| baseline.key.model_partition == wanted));
    all.sort_by(|one, other| {
        (&one.key.criterion_path, &one.key.model_partition)
            .cmp(&(&other.key.criterion_path, &other.key.model_partition))
    });
    let standing = |Baseline { key, note_hash, criterion_hash, revision, accepted_at, .. }| {
        let mut changed_inputs = Vec::new();
        for (input_role, path, hash) in
            [("note", &key.note_path, note_hash), ("criterion", &key.criterion_path, criterion_hash)]
        {
            let now = versions.get(path);
            let status = match &now {
                Ok(now) if *now == hash => continue,
                Ok(_) => InputStatus::InputChanged,
                Err(Unreadable::Missing) => InputStatus::InputMissing,
                Err(_) => InputStatus::VersionError,
            };
            let accepted = store.assay_text(path, &hash)?;
            changed_inputs.push(ChangedInput {
                input_role,
                artifact_path: path.clone(),
                status,
                version_kind: "file-text",
                diff: accepted
                    .as_ref()
                    .filter(|_| with_diffs)
                    .and_then(|(_, old)| Some(base.read(path).ok()?.diff_from(old))),
                accepted_snapshot_id: accepted.map(|(id, _)| id),
                accepted_content_sha256: hash,
                current_content_sha256: now.ok(),
            });
        }
        Ok(Standing {
            target_kind: "review-pair",
            target_key: key,
            baseline_revision: revision,
            accepted_at: timestamp(accepted_at),
            changed_inputs,
        })
    };
    all.into_iter().map(standing).collect()
}
