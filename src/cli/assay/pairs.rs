//! The flags that choose pairs.

use clap::Args;

use super::input;
use crate::assay::KnowledgeBase;
use crate::assay::catalog::CriterionCatalog;
use crate::assay::criteria::{self, SOURCE_CATALOG};
use crate::assay::scope::NoteScope;
use crate::assay::select::PairQuery;
use crate::error::{Result, bail};

#[derive(Args)]
pub(super) struct PairArgs {
    /// Criterion ids, bundles, `type`, `collection` or `critique`
    #[arg(value_name = "REQUEST")]
    requests: Vec<String>,
    /// Every bundle, with `type` and `collection`
    #[arg(long, conflicts_with = "requests")]
    all_gates: bool,
    /// Files, or folders of notes [default: every file that a chosen criterion applies to]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    note: Vec<String>,
    /// The notes in kb/notes and kb/reference that have `user-verified: true`
    #[arg(long, conflicts_with = "note")]
    user_verified: bool,
    /// The set of models whose reviews count
    #[arg(long, value_name = "PARTITION")]
    model_partition: Option<String>,
}

impl PairArgs {
    /// As Commonplace has it: the criteria must be named, and so must the notes, unless a criterion names its own files.
    pub(super) fn explicit_query(self, kb: &KnowledgeBase) -> Result<PairQuery> {
        if self.requests.is_empty() && !self.all_gates {
            bail!(Usage, "No criterion is chosen. Name some, or give `--all-gates`.");
        }
        let query = self.query(kb)?;
        if matches!(query.scope, NoteScope::Everything)
            && query.chosen(&mut CriterionCatalog::new(kb))?.for_sources().named.is_empty()
        {
            bail!(
                Usage,
                "No chosen criterion has `applies_to`. Name the notes with `--note PATH...` or `--user-verified`."
            );
        }
        Ok(query)
    }

    /// With no request it is every gate, and with no scope every file. But a check of nothing must not pass for a check.
    pub(super) fn query_with_defaults(self, kb: &KnowledgeBase) -> Result<PairQuery> {
        let query = self.query(kb)?;
        let names_nothing = query.requests.is_none() && matches!(query.scope, NoteScope::Everything);
        if names_nothing && !criteria::exist(&kb.root) {
            bail!(AssayInvalid, "This repository has no criteria. Write one in {SOURCE_CATALOG}/LENS/NAME.md.");
        }
        Ok(query)
    }

    fn query(self, kb: &KnowledgeBase) -> Result<PairQuery> {
        let scope = if self.user_verified {
            NoteScope::UserVerified
        } else if self.note.is_empty() {
            NoteScope::Everything
        } else {
            NoteScope::Paths(self.note)
        };
        let requests = (!self.requests.is_empty()).then_some(self.requests);
        Ok(PairQuery { requests, scope, partition: input::partition(kb, self.model_partition.as_deref())? })
    }
}
