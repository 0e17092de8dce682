//! Chooses the instruction files that get our block: one block for each real file.
//!
//! Most harnesses load only the first of their files that exists, so a new file can hide an old one.
//! We use the file that is there. Where one must be made all the same, its block leads on to what it hides.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Site;
use super::block::{self, Block, Comments};
use super::render::{Content, Managed};
use crate::env;
use crate::error::Result;
use crate::fs::{self, path};
use crate::harness::Harness;
use crate::templates;

/// The files that a harness looks for, in its order, and the one to make if there is none.
struct Lookup {
    harness: &'static Harness,
    files: Vec<PathBuf>,
    create: PathBuf,
}

impl Lookup {
    fn new(site: &Site, harness: &'static Harness) -> Result<Self> {
        let own = &harness.instructions;
        let (base, names) =
            if site.repo.is_some() { (site.root.clone(), &own.project) } else { (harness.home_dir()?, &own.user) };
        let place = |name: &String| {
            name.strip_prefix("~/").map_or_else(|| Ok(base.join(name)), |rest| Ok(env::home()?.join(rest)))
        };
        Ok(Self { harness, files: names.iter().map(place).collect::<Result<_>>()?, create: base.join(&own.create) })
    }

    /// The file that it will load or, if that imports another of its files, the imported one.
    fn target(&self, created: &[&PathBuf]) -> Option<&PathBuf> {
        let mut present = self.files.iter().filter(|file| file.exists() || created.contains(file));
        let loaded = present.next()?;
        let text = users_text(loaded);
        let imported = |file: &&PathBuf| {
            text.split_whitespace()
                .filter_map(|word| word.strip_prefix('@'))
                .any(|name| path::normalise(&loaded.with_file_name(name)) == **file)
        };
        present.find(imported).filter(|_| self.harness.instructions.imports).or(Some(loaded))
    }

    /// The file with the user's text that `file` keeps this harness from loading.
    fn hidden_by(&self, file: &Path) -> Option<&PathBuf> {
        let first = self.files.iter().position(|own| own == file || !users_text(own).is_empty())?;
        let hides = self.files[first] == file && !self.harness.instructions.loads_all && users_text(file).is_empty();
        self.files[first + 1..].iter().find(|later| hides && !users_text(later).is_empty())
    }
}

fn users_text(file: &Path) -> String {
    block::outside(&fs::read_text(file, 16 * fs::MIB).ok().flatten().unwrap_or_default(), Comments::Html)
        .trim()
        .to_owned()
}

pub(super) fn files(site: &Site, harnesses: &[&'static Harness]) -> Result<Vec<Managed>> {
    let mut lookups =
        Harness::all().into_iter().map(|harness| Lookup::new(site, harness)).collect::<Result<Vec<_>>>()?;
    // One that loads any file can make do with what the others need.
    lookups.sort_by_key(|lookup| lookup.harness.instructions.loads_all);
    let chosen = || lookups.iter().filter(|lookup| harnesses.contains(&lookup.harness));
    let mut created: Vec<&PathBuf> = Vec::new();
    for lookup in chosen() {
        // A file that is about to be made for a later harness serves only if this one prefers it.
        let served = lookup.files.iter().any(|file| {
            file.exists()
                || (created.contains(&file) && (lookup.harness.instructions.loads_all || *file == lookup.create))
        });
        created.extend((!served).then_some(&lookup.create));
    }

    let mut files: Vec<Managed> = Vec::new();
    for file in lookups.iter().flat_map(|lookup| &lookup.files) {
        let real = path::real(file);
        if files.iter().any(|listed| path::real(&listed.path) == real) {
            continue;
        }
        let readers = chosen().filter_map(|lookup| {
            Some((lookup.harness, lookup.target(&created).filter(|target| path::real(target) == real)?))
        });
        let readers: Vec<_> = readers
            .map(|(harness, loaded)| json!({"name": harness.name, "link": link(site, harness, loaded)}))
            .collect();
        let mut hidden: Vec<_> = lookups
            .iter()
            .filter_map(|lookup| Some(reference(site, file, lookup.hidden_by(file)?, lookup.harness)))
            .collect();
        hidden.dedup();
        let stem = real.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let id = format!(
            "{}-routing",
            ["claude", "gemini"].into_iter().find(|known| stem.starts_with(known)).unwrap_or("agents")
        );
        let body = (!readers.is_empty())
            .then(|| templates::render("routing.md", &json!({"readers": readers, "hidden": hidden})))
            .transpose()?;
        let content = Content::Block(Comments::Html, body.map(|body| Block { id, body }));
        files.push(Managed { name: path::shown(file, &site.root), path: file.clone(), personal: false, content });
    }
    Ok(files)
}

fn link(site: &Site, harness: &Harness, from: &Path) -> String {
    reference(site, from, &site.dir.join(&harness.instructions.text), harness)
}

/// How the file `from` names the file `to`: as an import where the harness expands those.
fn reference(site: &Site, from: &Path, to: &Path, harness: &Harness) -> String {
    let name = site.checkout().map_or_else(|| to.display().to_string(), |top| path::shown(to, top));
    if !harness.instructions.imports || name.contains(char::is_whitespace) {
        return format!("`{name}`");
    }
    match site.checkout().map(|top| path::shown(from, top).matches('/').count()) {
        None => format!("@{name}"),
        Some(0) => format!("@./{name}"),
        Some(depth) => format!("@{}{name}", "../".repeat(depth)),
    }
}
