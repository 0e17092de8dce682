//! Chooses the instruction files that get our block: one block for each real file.
//!
//! Most harnesses load only the first of their files that exists, so a new file can hide an old one.
//! We use the file that is there. Where one must be made all the same, its block leads on to what it hides.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::block::{self, Comments, MarkedBlock};
use super::managed::{Audience, Content, ManagedFile, read_or_empty};
use super::site::Site;
use crate::env;
use crate::error::Result;
use crate::fs::path;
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
        let base = if site.repo.is_some() { site.root.clone() } else { harness.home_dir()? };
        let names = if site.repo.is_some() { &own.project } else { &own.user };
        let files = names.iter().map(|name| place(&base, name)).collect::<Result<_>>()?;
        let create = names.iter().find(|name| **name == own.create).or(names.first()).unwrap_or(&own.create);
        Ok(Self { harness, files, create: place(&base, create)? })
    }

    /// Whether it has a file to load. One that is about to be made for another harness serves only if this one prefers it.
    fn is_served(&self, created: &[&Path]) -> bool {
        let loads_all = self.harness.instructions.loads_all;
        let mut files = self.files.iter();
        files.any(|file| file.exists() || (created.contains(&file.as_path()) && (loads_all || *file == self.create)))
    }

    /// The file that it will load or, if that imports another of its files, the imported one.
    fn file_for_block(&self, created: &[&Path]) -> Option<&Path> {
        let mut present =
            self.files.iter().map(PathBuf::as_path).filter(|file| file.exists() || created.contains(file));
        let loaded = present.next()?;
        if !self.harness.instructions.imports {
            return Some(loaded);
        }
        let imported = imports(loaded);
        present.find(|file| imported.iter().any(|import| import == file)).or(Some(loaded))
    }

    /// The file with the user's text that `file` keeps this harness from loading.
    fn hidden_by(&self, file: &Path) -> Option<&PathBuf> {
        if self.harness.instructions.loads_all || has_users_text(file) {
            return None;
        }
        let own_position = self.files.iter().position(|own| own == file)?;
        let first_with_text = self.files.iter().position(|own| has_users_text(own))?;
        (own_position < first_with_text).then(|| &self.files[first_with_text])
    }
}

/// A harness that will load our block, and the file in which it finds it.
struct BlockReader<'a> {
    harness: &'static Harness,
    file: &'a Path,
}

/// Every instruction file of every harness, with a block in those that `harnesses` will load.
pub(super) fn files(site: &Site, harnesses: &[&'static Harness]) -> Result<Vec<ManagedFile>> {
    let mut lookups =
        Harness::all().into_iter().map(|harness| Lookup::new(site, harness)).collect::<Result<Vec<_>>>()?;
    // One that loads any file can make do with what the others need.
    lookups.sort_by_key(|lookup| lookup.harness.instructions.loads_all);
    let readers = readers(&lookups, harnesses);

    let mut files: Vec<ManagedFile> = Vec::new();
    for file in lookups.iter().flat_map(|lookup| &lookup.files) {
        let real = path::real(file);
        if files.iter().any(|listed| path::real(&listed.path) == real) {
            continue;
        }
        let own_readers: Vec<_> = readers.iter().filter(|reader| path::real(reader.file) == real).collect();
        let block = (!own_readers.is_empty()).then(|| routing_block(site, file, &own_readers, &lookups)).transpose()?;
        files.push(ManagedFile {
            name: path::shown(file, &site.root),
            path: file.clone(),
            audience: Audience::Team,
            content: Content::Block(Comments::Html, block),
        });
    }
    Ok(files)
}

fn readers<'a>(lookups: &'a [Lookup], harnesses: &[&'static Harness]) -> Vec<BlockReader<'a>> {
    let chosen: Vec<_> = lookups.iter().filter(|lookup| harnesses.contains(&lookup.harness)).collect();
    let mut created: Vec<&Path> = Vec::new();
    for lookup in &chosen {
        if !lookup.is_served(&created) {
            created.push(&lookup.create);
        }
    }
    chosen
        .into_iter()
        .filter_map(|lookup| Some(BlockReader { harness: lookup.harness, file: lookup.file_for_block(&created)? }))
        .collect()
}

/// Leads each reader to its rule text, and on to any file of the user's that `file` hides.
fn routing_block(site: &Site, file: &Path, readers: &[&BlockReader<'_>], lookups: &[Lookup]) -> Result<MarkedBlock> {
    let readers: Vec<_> = readers.iter().map(|reader| link_to_rule_text(site, reader)).collect();
    let mut hidden: Vec<_> = lookups
        .iter()
        .filter_map(|lookup| Some(reference(site, file, lookup.hidden_by(file)?, lookup.harness)))
        .collect();
    hidden.dedup();
    let body = templates::render("routing.md", &json!({"readers": readers, "hidden": hidden}))?;
    Ok(MarkedBlock { id: block_id(file), body })
}

fn link_to_rule_text(site: &Site, BlockReader { harness, file }: &BlockReader<'_>) -> Value {
    let rule_text = site.dir.join(&harness.instructions.text);
    json!({"name": harness.name, "link": reference(site, file, &rule_text, harness)})
}

fn block_id(file: &Path) -> String {
    let name = path::real(file).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let family = ["claude", "gemini"].into_iter().find(|known| name.starts_with(known)).unwrap_or("agents");
    format!("{family}-routing")
}

fn place(base: &Path, name: &str) -> Result<PathBuf> {
    Ok(match name.strip_prefix("~/") {
        Some(in_home) => env::home()?.join(in_home),
        None => base.join(name),
    })
}

fn users_text(file: &Path) -> String {
    block::outside(&read_or_empty(file), Comments::Html)
}

fn has_users_text(file: &Path) -> bool {
    !users_text(file).trim().is_empty()
}

/// The files that the user's text names as `@file`.
fn imports(file: &Path) -> Vec<PathBuf> {
    let text = users_text(file);
    let names = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    names.map(|name| path::normalise(&file.with_file_name(name))).collect()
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
