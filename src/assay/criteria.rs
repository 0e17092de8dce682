//! Criteria: where they are, what a request stands for, and which notes each applies to.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{Base, Document, stays_inside, stem};
use crate::error::{Code, Result, bail};
use crate::fs::path;
use crate::store::assay::Kind;

/// Criteria for any tracked text file.
pub(crate) const SOURCE_CATALOG: &str = ".agent-ops/criteria";
const CONTRACT: &str = "COLLECTION.md";

#[derive(Debug)]
pub(crate) enum Family {
    Gate,
    /// With the files that it applies to, and those that it leaves out.
    Source(GlobSet, GlobSet),
    Type,
    Collection,
    Critique,
}

#[derive(Debug)]
pub(crate) struct Criterion {
    pub id: String,
    pub family: Family,
    pub document: Document,
    /// The partition that it needs, if it names one.
    pub partition: Option<String>,
}

impl Criterion {
    pub(crate) fn kind(&self) -> Kind {
        if matches!(self.family, Family::Critique) { Kind::Report } else { Kind::Verdict }
    }

    pub(super) fn covers_path(&self, path: &str) -> bool {
        matches!(&self.family, Family::Source(wanted, unwanted) if wanted.is_match(path) && !unwanted.is_match(path))
    }

    pub(super) fn applies_to(&self, note: &Document) -> bool {
        let holds = |field: &str, has: &dyn Fn(&str) -> bool| {
            self.document.list_field(field).is_some_and(|any| any.is_empty() || any.into_iter().any(has))
        };
        let has_trait = |wanted: &str| {
            note.field("traits")
                .and_then(|all| all.as_vec())
                .is_some_and(|all| all.iter().any(|each| each.as_str() == Some(wanted)))
        };
        let fits = || {
            holds("requires_trait", &has_trait)
                && holds("requires_type", &|wanted| note.text_field("type") == Some(wanted))
        };
        match self.family {
            Family::Gate => fits(),
            Family::Source(..) => self.covers_path(&note.path) && fits(),
            Family::Type => type_spec_of(note).as_ref() == Some(&self.document.path),
            Family::Collection | Family::Critique => true,
        }
    }
}

/// The spec that a note's `type:` names, if that is well formed.
fn type_spec_of(note: &Document) -> Option<String> {
    let named = note.text_field("type")?.trim();
    let folder = if named.starts_with("./") || named.starts_with("../") {
        Path::new(&note.path).parent()?
    } else {
        Path::new("")
    };
    let spec = path::normalise(&Path::new("/above").join(folder).join(named));
    let spec = spec.strip_prefix("/above").ok()?.to_str()?;
    let is_plain = folder != Path::new("") || stays_inside(named);
    (is_plain && spec.starts_with("kb/") && Path::new(spec).extension()? == "md").then(|| spec.to_owned())
}

/// Without `./` and spare slashes, so that one criterion has one spelling in the store.
fn tidied(request: &str) -> String {
    let parts = Path::new(request.trim()).components().filter(|part| *part != std::path::Component::CurDir);
    parts.collect::<std::path::PathBuf>().display().to_string()
}

/// Whether a project has any.
pub(crate) fn exist(root: &Path) -> bool {
    [SOURCE_CATALOG, gate_catalog(root)].iter().any(|catalog| root.join(catalog).is_dir())
}

fn gate_catalog(root: &Path) -> &'static str {
    const INSTALLED: &str = "kb/commonplace/instructions/review-gates";
    if root.join(INSTALLED).is_dir() { INSTALLED } else { "kb/instructions/review-gates" }
}

/// What some requests stand for.
#[derive(Default)]
pub(crate) struct Chosen {
    /// In the order of the requests.
    pub named: Vec<Rc<Criterion>>,
    /// Whether each note is paired with the spec of its type, whichever that is.
    pub types: bool,
    pub collections: bool,
}

/// Reads each criterion once.
pub(crate) struct Catalog<'a> {
    base: &'a Base,
    gates: &'static str,
    loaded: HashMap<String, Rc<Criterion>>,
    contracts: HashMap<String, Option<String>>,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(base: &'a Base) -> Self {
        Self { base, gates: gate_catalog(&base.root), loaded: HashMap::new(), contracts: HashMap::new() }
    }

    fn exists(&self, path: &str) -> bool {
        self.base.root.join(path).is_file()
    }

    fn critique(&self) -> &'static str {
        const INSTALLED: &str = "kb/commonplace/instructions/critique-note.md";
        if self.exists(INSTALLED) { INSTALLED } else { "kb/instructions/critique-note.md" }
    }

    /// The names in a folder, sorted.
    fn names_in(&self, folder: &str) -> Vec<String> {
        let items = self.base.root.join(folder).read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> = items.filter_map(|item| item.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// The criterion at a path, which says what kind it is.
    pub(crate) fn at(&mut self, path: &str) -> Result<Rc<Criterion>> {
        if let Some(known) = self.loaded.get(path) {
            return Ok(Rc::clone(known));
        }
        let id_in =
            |catalog: &str| Some(path.strip_prefix(catalog)?.strip_prefix('/')?.strip_suffix(".md")?.to_owned());
        let collection = path.strip_prefix("kb/").and_then(|rest| rest.strip_suffix(CONTRACT)?.strip_suffix('/'));
        let document = self.base.require("criterion", path)?;
        let (id, family) = match (id_in(self.gates), id_in(SOURCE_CATALOG), collection) {
            _ if !stays_inside(path) || tidied(path) != path => {
                bail!(AssayInvalid, "{path} is no plain path inside the repository. Select again with `assay select`.")
            }
            (Some(id), ..) => (id, Family::Gate),
            (_, Some(id), _) => (id, globs(&document)?),
            (.., Some(folder)) => (format!("collection/{folder}"), Family::Collection),
            _ if path == self.critique() => ("critique".into(), Family::Critique),
            _ if id_in("kb").is_some() && path.contains("/types/") => (format!("type/{}", stem(path)), Family::Type),
            _ => bail!(
                AssayInvalid,
                "{path} is no gate, type spec, collection contract or critique. Select again with `assay select`."
            ),
        };
        Ok(self.keep(id, family, document))
    }

    fn keep(&mut self, id: String, family: Family, document: Document) -> Rc<Criterion> {
        let partition = document.text_field("requires_partition").map(|name| self.base.partitions.of(name, None));
        let criterion =
            Rc::new(Criterion { id, family, partition: partition.filter(|name| !name.is_empty()), document });
        self.loaded.insert(criterion.document.path.clone(), Rc::clone(&criterion));
        criterion
    }

    /// Every bundle, `type` and `collection`.
    pub(crate) fn all_gates(&mut self) -> Result<Chosen> {
        let mut bundles = Vec::new();
        for catalog in [self.gates, SOURCE_CATALOG] {
            bundles.extend(
                self.names_in(catalog).into_iter().filter(|name| self.base.root.join(catalog).join(name).is_dir()),
            );
        }
        let mut paths: Vec<_> = bundles.iter().flat_map(|lens| self.bundle(lens)).collect();
        paths.sort();
        paths.dedup();
        Ok(Chosen {
            named: paths.iter().map(|path| self.at(path)).collect::<Result<_>>()?,
            types: true,
            collections: true,
        })
    }

    fn bundle(&self, lens: &str) -> Vec<String> {
        let folders = [self.gates, SOURCE_CATALOG].map(|catalog| format!("{catalog}/{}", lens.trim_end_matches('/')));
        let files = folders
            .iter()
            .flat_map(|folder| self.names_in(folder).into_iter().map(move |name| format!("{folder}/{name}")));
        files.filter(|file| Path::new(file).extension().is_some_and(|kind| kind == "md") && self.exists(file)).collect()
    }

    pub(crate) fn choose(&mut self, requests: &[String]) -> Result<Chosen> {
        let mut chosen = Chosen::default();
        for request in requests.iter().map(|request| tidied(request)) {
            match request.as_str() {
                "type" => chosen.types = true,
                "collection" => chosen.collections = true,
                _ => {
                    for path in self.paths_of(&request)? {
                        let criterion = self.at(&path)?;
                        chosen
                            .named
                            .extend(chosen.named.iter().all(|known| known.document.path != path).then_some(criterion));
                    }
                }
            }
        }
        Ok(chosen)
    }

    fn paths_of(&self, request: &str) -> Result<Vec<String>> {
        let is_bundle =
            [self.gates, SOURCE_CATALOG].iter().any(|catalog| self.base.root.join(catalog).join(request).is_dir());
        if stays_inside(request) && is_bundle {
            Ok(self.bundle(request))
        } else {
            self.path_of(request).map(|path| vec![path])
        }
    }

    /// The file that one id stands for.
    pub(crate) fn path_of(&self, id: &str) -> Result<String> {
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
            Some(("type", name)) if self.exists(&format!("kb/types/{name}.md")) => vec![format!("kb/types/{name}.md")],
            Some(("type", name)) => {
                let files = walkdir::WalkDir::new(self.base.root.join("kb")).into_iter().flatten();
                files
                    .filter(|file| file.path().ends_with(format!("types/{name}.md")))
                    .map(|file| path::shown(file.path(), &self.base.root))
                    .collect()
            }
            _ => [self.gates, SOURCE_CATALOG].map(|catalog| format!("{catalog}/{id}.md")).into(),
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

    pub(super) fn is_applicable(&mut self, criterion: &Criterion, note: &Document) -> bool {
        criterion.applies_to(note)
            && (!matches!(criterion.family, Family::Collection)
                || self.contract_of(&note.path).as_ref() == Some(&criterion.document.path))
    }

    /// Those of `chosen` that apply to a note, sorted by path.
    pub(super) fn for_note(&mut self, chosen: &Chosen, note: &Document) -> Result<Vec<Rc<Criterion>>> {
        let mut all: Vec<_> =
            chosen.named.iter().filter(|criterion| self.is_applicable(criterion, note)).cloned().collect();
        if let Some(spec) = chosen.types.then(|| type_spec_of(note)).flatten() {
            if !self.loaded.contains_key(&spec) {
                let document = self.base.require(&format!("type of {},", note.path), &spec)?;
                self.keep(format!("type/{}", stem(&spec)), Family::Type, document);
            }
            all.push(self.at(&spec)?);
        }
        if let Some(contract) = chosen.collections.then(|| self.contract_of(&note.path)).flatten() {
            all.push(self.at(&contract)?);
        }
        all.sort_by(|one, other| one.document.path.cmp(&other.document.path));
        all.dedup_by(|one, other| Rc::ptr_eq(one, other));
        Ok(all)
    }
}

/// As in `.gitignore`: a pattern without a slash matches at any depth, a folder holds its files, and `!` leaves out.
fn globs(criterion: &Document) -> Result<Family> {
    let invalid = |fault: String| {
        Code::AssayInvalid.error(format!(
            "{}: {fault}. Give its frontmatter a line such as `applies_to: [\"src/**/*.rs\"]`.",
            criterion.path
        ))
    };
    let patterns = criterion.list_field("applies_to").filter(|all| !all.is_empty());
    let patterns = patterns.ok_or_else(|| {
        invalid(
            if criterion.frontmatter_parses() { "it names no files" } else { "its frontmatter is not valid YAML" }
                .into(),
        )
    })?;
    let build = |negated: bool| {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns.iter().filter(|pattern| pattern.starts_with('!') == negated) {
            let pattern = pattern.trim_start_matches('!').trim_end_matches('/');
            let anchored = if pattern.contains('/') {
                pattern.trim_start_matches("./").trim_start_matches('/').to_owned()
            } else {
                format!("**/{pattern}")
            };
            for spelled in [format!("{anchored}/**"), anchored] {
                set.add(GlobBuilder::new(&spelled).literal_separator(true).build()?);
            }
        }
        set.build()
    };
    build(false).and_then(|wanted| Ok(Family::Source(wanted, build(true)?))).map_err(|fault| invalid(fault.to_string()))
}
