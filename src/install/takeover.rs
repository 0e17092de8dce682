//! The step before planning: reads what is installed, and puts what the npm tool of the same name made in our own terms.
//!
//! Its manifest becomes ours, a file that it wrote gets the record that we would have kept, and the files that only it
//! made join those that we manage. Planning then treats the installation like any other.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::block::{Comments, MarkedBlock};
use super::formatting::content_hash;
use super::managed::{Audience, Content, ManagedFile, read_or_empty};
use super::records::{FileRecord, Manifest, PersonalRecord, Records};
use super::site::Site;
use super::whole_file;
use crate::error::{Code, Error, Result};
use crate::fs;
use crate::harness::Harness;
use crate::text::json;

const NOTE: &str = "The npm tool made this installation. Its tasks, evidence and trust do not carry over; their \
    files are left alone. Whatever stands between its markers in an instruction file goes, so check the diff for lines of yours.";

const SCRIPTS: [&str; 2] = [".claude/hooks/agent-ops-loop.sh", ".codex/hooks/agent-ops-loop.sh"];
const LOOP_FOLDERS: [&str; 2] = [".claude", ".codex"];
const LOOP_FILES: [&str; 3] = ["loop-goal.md", "loop-state.md", "loop-telemetry.jsonl"];

/// What a plan starts from. Where nothing is installed, it is empty.
pub(super) struct ExistingInstallation {
    pub records: Records,
    pub inherited: Vec<InheritedFile>,
    /// What the plan must tell the user about it.
    pub note: Option<String>,
}

/// A file that we manage, and would never have made.
pub(super) struct InheritedFile {
    file: ManagedFile,
    outlives_installation: bool,
}

impl InheritedFile {
    /// `harnesses` are those that are installed afterwards.
    pub(super) fn wanted_for(self, harnesses: &[&'static Harness]) -> ManagedFile {
        if harnesses.is_empty() && !self.outlives_installation {
            return ManagedFile { content: self.file.content.unwanted(), ..self.file };
        }
        self.file
    }
}

#[derive(Deserialize)]
struct NpmManifest {
    harness: Vec<String>,
    #[serde(default)]
    artifacts: Vec<NpmArtifact>,
    #[serde(default)]
    hooks: Value,
}

/// A whole file that the npm tool wrote.
#[derive(Deserialize)]
struct NpmArtifact {
    path: String,
    hash: String,
}

pub(super) fn existing_installation(site: &Site) -> Result<ExistingInstallation> {
    let path = site.manifest_path();
    let text = fs::read_text(&path, fs::MIB)?;
    let value = text.as_deref().map(json::parse).transpose().map_err(|fault| invalid(&path, &fault))?;
    let is_from_npm = value.as_ref().is_some_and(NpmManifest::recognises);
    let manifest = match &value {
        None => Ok(Manifest::empty()),
        Some(value) if is_from_npm => json::typed(value).map(NpmManifest::into_ours),
        Some(value) => Manifest::from_json(value),
    };
    let manifest = manifest.map_err(|fault| invalid(&path, &fault))?;
    let mut personal = PersonalRecord::load(site)?;
    record_unsealed_files(site, &mut personal)?;
    Ok(ExistingInstallation {
        records: Records { manifest, personal },
        inherited: site.checkout().map(inherited_files).unwrap_or_default(),
        note: is_from_npm.then(|| NOTE.to_owned()),
    })
}

fn invalid(manifest: &Path, fault: &str) -> Error {
    let manifest = manifest.display();
    Code::ManifestInvalid
        .error(format!("{manifest}, {fault}. Restore it from git, or delete it and run `agent-ops init`."))
}

impl NpmManifest {
    fn recognises(value: &Value) -> bool {
        value.get("format").is_none() && value.get("harness").is_some()
    }

    fn into_ours(self) -> Manifest {
        let mut manifest = Manifest::empty();
        manifest.harnesses = self.harness;
        manifest.personal_hooks = self.hooks.to_string().contains("settings.local.json");
        for NpmArtifact { path, hash } in self.artifacts {
            let name = match path.strip_prefix(".config/opencode/") {
                Some(in_own_folder) => format!("opencode:{in_own_folder}"),
                None => path,
            };
            let hash = Some(hash.trim_start_matches("sha256:").to_owned());
            manifest.files.insert(name, FileRecord { hash, ..FileRecord::default() });
        }
        manifest
    }
}

/// The npm tool marks a file that all installations share, but neither seals it nor lists it in a manifest.
fn record_unsealed_files(site: &Site, personal: &mut PersonalRecord) -> Result<()> {
    for harness in Harness::all() {
        for file in site.files(harness)?.into_iter().filter(|file| file.definition.serves_all_sites()) {
            let text = read_or_empty(&file.path);
            if whole_file::lacks_seal(&text) {
                personal.files.entry(file.name).or_default().hash = Some(content_hash(&text));
            }
        }
    }
    Ok(())
}

fn inherited_files(checkout: &Path) -> Vec<InheritedFile> {
    let scripts = SCRIPTS.iter().map(|script| InheritedFile {
        file: shared_file(checkout, script, Content::Whole(None)),
        outlives_installation: false,
    });
    scripts.chain(ignore_block(checkout)).collect()
}

/// The npm tool's block in `.gitignore` stays while it has something to ignore.
fn ignore_block(checkout: &Path) -> Option<InheritedFile> {
    let ignores = read_or_empty(&checkout.join(".gitignore"));
    if !ignores.contains("agent-ops:start loop-state") {
        return None;
    }
    let from_marker = ignores.lines().skip_while(|line| !line.contains("agent-ops:start"));
    let inside = from_marker.skip(1).take_while(|line| !line.contains("agent-ops:end"));
    let users_lines: Vec<_> = inside.filter(|line| !line.contains("/loop-")).map(str::to_owned).collect();
    let loop_files: Vec<_> =
        LOOP_FOLDERS.iter().flat_map(|folder| LOOP_FILES.map(|file| format!("{folder}/{file}"))).collect();

    let outlives_installation = !users_lines.is_empty() || loop_files.iter().any(|name| checkout.join(name).exists());
    let block = MarkedBlock { id: "loop-state".into(), body: [loop_files, users_lines].concat().join("\n") };
    let file = shared_file(checkout, ".gitignore", Content::Block(Comments::Hash, Some(block)));
    Some(InheritedFile { file, outlives_installation })
}

fn shared_file(checkout: &Path, name: &str, content: Content) -> ManagedFile {
    ManagedFile { name: name.to_owned(), path: checkout.join(name), audience: Audience::Team, content }
}
