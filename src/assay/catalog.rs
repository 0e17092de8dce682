//! Finds criteria by their paths, by their ids and by the bundles that they are in.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use super::KnowledgeBase;
use super::criteria::{AppliesTo, AssayCriterion, CriterionFamily, SOURCE_CATALOG, gate_catalog, type_spec_of};
use super::document::Document;
use super::paths::{is_markdown, stays_inside, stem};
use crate::error::{Result, bail};
use crate::fs::path;

const CONTRACT: &str = "COLLECTION.md";

/// What some requests stand for.
#[derive(Default)]
pub(crate) struct ChosenCriteria {
    /// In the order of the requests.
    pub named: Vec<Rc<AssayCriterion>>,
    /// Whether each note is paired with the spec of its type, whichever that is.
    pub types: bool,
    /// Whether each note is paired with the contract of its collection.
    pub collections: bool,
}

impl ChosenCriteria {
    /// Those that name their own files.
    pub(crate) fn for_sources(&self) -> Self {
        let named = self.named.iter().filter(|criterion| criterion.is_for_sources()).cloned().collect();
        Self { named, ..Self::default() }
    }

    pub(super) fn takes_notes(&self) -> bool {
        self.types || self.collections || self.named.iter().any(|criterion| !criterion.is_for_sources())
    }

    fn add(&mut self, criterion: Rc<AssayCriterion>) {
        if self.named.iter().all(|known| known.path() != criterion.path()) {
            self.named.push(criterion);
        }
    }
}

/// Reads each criterion once.
pub(crate) struct CriterionCatalog<'a> {
    kb: &'a KnowledgeBase,
    gates: &'static str,
    /// By path.
    loaded: HashMap<String, Rc<AssayCriterion>>,
    /// The path of each folder's contract.
    contracts: HashMap<String, Option<String>>,
}

impl<'a> CriterionCatalog<'a> {
    pub(crate) fn new(kb: &'a KnowledgeBase) -> Self {
        Self { kb, gates: gate_catalog(&kb.root), loaded: HashMap::new(), contracts: HashMap::new() }
    }

    /// Every bundle, `type` and `collection`.
    pub(super) fn all_gates(&mut self) -> Result<ChosenCriteria> {
        let lenses = self.folders().into_iter().flat_map(|catalog| self.names_in(catalog));
        let paths: BTreeSet<_> = lenses.flat_map(|lens| self.bundle(&lens)).collect();
        let named = paths.iter().map(|path| self.at(path)).collect::<Result<_>>()?;
        Ok(ChosenCriteria { named, types: true, collections: true })
    }

    pub(crate) fn choose(&mut self, requests: &[String]) -> Result<ChosenCriteria> {
        let mut chosen = ChosenCriteria::default();
        for request in requests {
            match tidied(request).as_str() {
                "type" => chosen.types = true,
                "collection" => chosen.collections = true,
                request => {
                    for path in self.paths_of(request)? {
                        chosen.add(self.at(&path)?);
                    }
                }
            }
        }
        Ok(chosen)
    }

    /// Those of `chosen` that apply to a note, sorted by path.
    pub(super) fn for_note(&mut self, chosen: &ChosenCriteria, note: &Document) -> Result<Vec<Rc<AssayCriterion>>> {
        let mut all: Vec<_> =
            chosen.named.iter().filter(|criterion| self.is_applicable(criterion, note)).cloned().collect();
        if chosen.types
            && let Some(spec) = type_spec_of(note)
        {
            all.push(self.type_spec(&spec, note)?);
        }
        if chosen.collections
            && let Some(contract) = self.contract_of(&note.path)
        {
            all.push(self.at(&contract)?);
        }
        all.sort_by(|one, other| one.path().cmp(other.path()));
        all.dedup_by(|one, other| Rc::ptr_eq(one, other));
        Ok(all)
    }

    pub(super) fn is_applicable(&mut self, criterion: &AssayCriterion, note: &Document) -> bool {
        match criterion.family {
            CriterionFamily::Collection => self.contract_of(&note.path).as_deref() == Some(criterion.path()),
            _ => criterion.applies_to(note),
        }
    }

    /// The criterion at a path.
    pub(super) fn at(&mut self, path: &str) -> Result<Rc<AssayCriterion>> {
        if let Some(known) = self.loaded.get(path) {
            return Ok(Rc::clone(known));
        }
        let document = self.kb.require("criterion", path)?;
        if !stays_inside(path) || tidied(path) != path {
            bail!(AssayInvalid, "{path} is no plain path inside the repository. Select again with `assay select`.");
        }
        // The path says what kind of criterion it is.
        if let Some(id) = id_in(self.gates, path) {
            Ok(self.keep(id.into(), CriterionFamily::Gate, document))
        } else if let Some(id) = id_in(SOURCE_CATALOG, path) {
            Ok(self.keep(id.into(), CriterionFamily::Source(AppliesTo::of(&document)?), document))
        } else if let Some(folder) = collection_of_contract(path) {
            Ok(self.keep(format!("collection/{folder}"), CriterionFamily::Collection, document))
        } else if path == self.critique() {
            Ok(self.keep("critique".into(), CriterionFamily::Critique, document))
        } else if id_in("kb", path).is_some() && path.contains("/types/") {
            Ok(self.keep_type_spec(document))
        } else {
            bail!(
                AssayInvalid,
                "{path} is no gate, type spec, collection contract or critique. Select again with `assay select`."
            )
        }
    }

    /// A note may name a spec wherever it lies.
    fn type_spec(&mut self, path: &str, note: &Document) -> Result<Rc<AssayCriterion>> {
        if let Some(known) = self.loaded.get(path) {
            return Ok(Rc::clone(known));
        }
        let document = self.kb.require(&format!("type of {},", note.path), path)?;
        Ok(self.keep_type_spec(document))
    }

    fn keep_type_spec(&mut self, document: Document) -> Rc<AssayCriterion> {
        self.keep(format!("type/{}", stem(&document.path)), CriterionFamily::Type, document)
    }

    fn keep(&mut self, id: String, family: CriterionFamily, document: Document) -> Rc<AssayCriterion> {
        let partition = document.text_field("requires_partition").map(|name| self.kb.partitions.of(name, None));
        let partition = partition.filter(|name| !name.is_empty());
        let criterion = Rc::new(AssayCriterion { id, family, document, partition });
        self.loaded.insert(criterion.path().to_owned(), Rc::clone(&criterion));
        criterion
    }

    /// The files that a bundle or an id stands for.
    fn paths_of(&self, request: &str) -> Result<Vec<String>> {
        let is_bundle = self.folders().iter().any(|catalog| self.kb.root.join(catalog).join(request).is_dir());
        if stays_inside(request) && is_bundle { Ok(self.bundle(request)) } else { Ok(vec![self.path_of(request)?]) }
    }

    fn bundle(&self, lens: &str) -> Vec<String> {
        let mut files = Vec::new();
        for catalog in self.folders() {
            let folder = format!("{catalog}/{lens}");
            files.extend(self.names_in(&folder).iter().map(|name| format!("{folder}/{name}")));
        }
        files.retain(|file| is_markdown(file) && self.exists(file));
        files
    }

    /// The file that one id stands for.
    pub(super) fn path_of(&self, id: &str) -> Result<String> {
        let id = &tidied(id);
        if !stays_inside(id) {
            bail!(
                AssayInvalid,
                "`{id}` is no criterion id. Give one such as `prose/clarity`, or the name of a bundle."
            );
        }
        let mut paths = match id.split_once('/') {
            None if id == "critique" => vec![self.critique().to_owned()],
            Some(("collection", folder)) => vec![format!("kb/{folder}/{CONTRACT}")],
            Some(("type", name)) => self.type_specs_named(name),
            _ => self.folders().map(|catalog| format!("{catalog}/{id}.md")).into(),
        };
        paths.retain(|path| self.exists(path));
        match &paths[..] {
            [path] => Ok(path.clone()),
            [] => bail!(
                AssayInvalid,
                "There is no criterion or bundle `{id}`. Ids are paths below {SOURCE_CATALOG} or {}, without `.md`.",
                self.gates
            ),
            several => bail!(AssayInvalid, "`{id}` could be any of {}. Give them different names.", several.join(", ")),
        }
    }

    /// One in `kb/types` hides those of the collections.
    fn type_specs_named(&self, name: &str) -> Vec<String> {
        let ending = format!("types/{name}.md");
        let global = format!("kb/{ending}");
        if self.exists(&global) {
            return vec![global];
        }
        let files = walkdir::WalkDir::new(self.kb.root.join("kb")).into_iter().flatten();
        let specs = files.filter(|file| file.path().ends_with(&ending));
        specs.map(|file| path::shown(file.path(), &self.kb.root)).collect()
    }

    /// The nearest contract in or above a note's folder, strictly below `kb/`.
    fn contract_of(&mut self, note: &str) -> Option<String> {
        let (folder, _) = note.rsplit_once('/').filter(|(_, name)| *name != CONTRACT)?;
        if !self.contracts.contains_key(folder) {
            let above = Path::new(folder).ancestors().filter(|dir| dir.starts_with("kb") && *dir != Path::new("kb"));
            let found = above.map(|dir| format!("{}/{CONTRACT}", dir.display())).find(|file| self.exists(file));
            self.contracts.insert(folder.to_owned(), found);
        }
        self.contracts[folder].clone()
    }

    fn critique(&self) -> &'static str {
        const INSTALLED: &str = "kb/commonplace/instructions/critique-note.md";
        if self.exists(INSTALLED) { INSTALLED } else { "kb/instructions/critique-note.md" }
    }

    /// Those that hold the bundles.
    fn folders(&self) -> [&'static str; 2] {
        [self.gates, SOURCE_CATALOG]
    }

    fn exists(&self, path: &str) -> bool {
        self.kb.root.join(path).is_file()
    }

    /// The names in a folder, sorted. A file has none.
    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = self.kb.root.join(folder).read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }
}

fn id_in<'p>(catalog: &str, path: &'p str) -> Option<&'p str> {
    path.strip_prefix(catalog)?.strip_prefix('/')?.strip_suffix(".md")
}

fn collection_of_contract(path: &str) -> Option<&str> {
    path.strip_prefix("kb/")?.strip_suffix(CONTRACT)?.strip_suffix('/')
}

/// Without `./` and spare slashes, so that one criterion has one spelling in the store.
fn tidied(request: &str) -> String {
    let parts = Path::new(request.trim()).components().filter(|part| *part != Component::CurDir);
    parts.collect::<PathBuf>().display().to_string()
}
