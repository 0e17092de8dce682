//! Criteria: where they are kept, and which notes each applies to.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use yaml_rust2::Yaml;

use super::document::Document;
use super::paths::{is_markdown, stays_inside};
use crate::error::{Code, Error, Result};
use crate::fs::path;
use crate::model::ResultKind;

/// Criteria for any tracked text file.
pub(crate) const SOURCE_CATALOG: &str = ".agent-ops/criteria";

/// Whether a project has any.
pub(crate) fn exist(root: &Path) -> bool {
    [SOURCE_CATALOG, gate_catalog(root)].iter().any(|catalog| root.join(catalog).is_dir())
}

/// Criteria for the notes of a knowledge base.
pub(super) fn gate_catalog(root: &Path) -> &'static str {
    const INSTALLED: &str = "kb/commonplace/instructions/review-gates";
    if root.join(INSTALLED).is_dir() { INSTALLED } else { "kb/instructions/review-gates" }
}

#[derive(Debug)]
pub(super) enum CriterionFamily {
    /// From the gate catalog.
    Gate,
    /// From the source catalog.
    Source(AppliesTo),
    /// The spec that a note's `type:` names.
    Type,
    /// The contract of the folder that a note is in.
    Collection,
    /// The instruction that asks for a report in place of a verdict.
    Critique,
}

#[derive(Debug)]
pub(crate) struct AssayCriterion {
    pub id: String,
    pub(super) family: CriterionFamily,
    pub document: Document,
    /// The partition that it needs, if it names one.
    pub partition: Option<String>,
}

impl AssayCriterion {
    pub(crate) fn path(&self) -> &str {
        &self.document.path
    }

    pub(super) fn kind(&self) -> ResultKind {
        if matches!(self.family, CriterionFamily::Critique) { ResultKind::Report } else { ResultKind::Verdict }
    }

    /// Whether it names its own files, with `applies_to`.
    pub(super) fn is_for_sources(&self) -> bool {
        matches!(self.family, CriterionFamily::Source(_))
    }

    pub(super) fn covers_path(&self, path: &Path) -> bool {
        matches!(&self.family, CriterionFamily::Source(files) if files.matches(path))
    }

    /// As far as the two texts say. Whether a contract is the nearest one is for the catalog to know.
    pub(super) fn applies_to(&self, note: &Document) -> bool {
        match self.family {
            CriterionFamily::Gate => self.requirements_hold(note),
            CriterionFamily::Source(_) => self.covers_path(note.path.as_ref()) && self.requirements_hold(note),
            CriterionFamily::Type => type_spec_of(note).as_deref() == Some(self.path()),
            CriterionFamily::Collection | CriterionFamily::Critique => true,
        }
    }

    fn requirements_hold(&self, note: &Document) -> bool {
        self.requirement_holds("requires_trait", |wanted| has_trait(note, wanted))
            && self.requirement_holds("requires_type", |wanted| note.text_field("type") == Some(wanted))
    }

    /// Any of the field's values will do. A malformed field is met by no note.
    fn requirement_holds(&self, field: &str, is_met: impl Fn(&str) -> bool) -> bool {
        self.document.list_field(field).is_some_and(|values| values.is_empty() || values.into_iter().any(is_met))
    }

    /// Why it cannot go into a prompt with this note.
    pub(super) fn rendering_fault(&self, note: &Document) -> Option<String> {
        note.rendering_fault(&note.text).or_else(|| self.document.rendering_fault(self.document.body()))
    }
}

fn has_trait(note: &Document, wanted: &str) -> bool {
    let traits = note.field("traits").and_then(Yaml::as_vec);
    traits.is_some_and(|traits| traits.iter().any(|each| each.as_str() == Some(wanted)))
}

/// The spec that a note's `type:` names, if that is well formed.
pub(super) fn type_spec_of(note: &Document) -> Option<String> {
    // Stands for the repository, so that a path which climbs out of it shows.
    const TOP: &str = "/top";
    let named = note.text_field("type")?.trim();
    let is_relative_to_note = named.starts_with("./") || named.starts_with("../");
    let folder = if is_relative_to_note { Path::new(&note.path).parent()? } else { Path::new("") };
    if folder.as_os_str().is_empty() && !stays_inside(named) {
        return None;
    }
    let spec = path::normalise(&Path::new(TOP).join(folder).join(named));
    let spec = spec.strip_prefix(TOP).ok()?.to_str()?;
    (spec.starts_with("kb/") && is_markdown(spec)).then(|| spec.to_owned())
}

/// The files that a criterion's `applies_to` names.
///
/// As in `.gitignore`: a pattern without a slash matches at any depth, a folder holds its files, and `!` leaves out.
#[derive(Debug)]
pub(super) struct AppliesTo {
    included: GlobSet,
    excluded: GlobSet,
}

impl AppliesTo {
    pub(super) fn of(criterion: &Document) -> Result<Self> {
        if !criterion.frontmatter_parses() {
            return Err(invalid(criterion, "its frontmatter is not valid YAML"));
        }
        let patterns = criterion.list_field("applies_to").unwrap_or_default();
        if patterns.is_empty() {
            return Err(invalid(criterion, "it names no files"));
        }
        let included = glob_set(patterns.iter().copied().filter(|pattern| !pattern.starts_with('!')));
        let excluded = glob_set(patterns.iter().copied().filter(|pattern| pattern.starts_with('!')));
        Ok(Self {
            included: included.map_err(|fault| invalid(criterion, fault))?,
            excluded: excluded.map_err(|fault| invalid(criterion, fault))?,
        })
    }

    fn matches(&self, path: &Path) -> bool {
        self.included.is_match(path) && !self.excluded.is_match(path)
    }
}

fn glob_set<'a>(patterns: impl Iterator<Item = &'a str>) -> std::result::Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches('!').trim_end_matches('/');
        let anchored = if pattern.contains('/') {
            pattern.trim_start_matches("./").trim_start_matches('/').to_owned()
        } else {
            format!("**/{pattern}")
        };
        for glob in [format!("{anchored}/**"), anchored] {
            set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
        }
    }
    set.build()
}

fn invalid(criterion: &Document, fault: impl std::fmt::Display) -> Error {
    Code::AssayInvalid.error(format!(
        "{}: {fault}. Give its frontmatter a line such as `applies_to: [\"src/**/*.rs\"]`.",
        criterion.path
    ))
}
