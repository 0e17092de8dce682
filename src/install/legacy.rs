//! Takes over an installation made by the npm tool of the same name.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Site;
use super::block::{Block, Comments};
use super::records::FileRecord;
use super::render::{Content, Managed};
use crate::fs;
use crate::text::json;

pub(super) const NOTE: &str = "The npm tool made this installation. Its tasks, evidence and trust do not carry over; their \
    files are left alone. Whatever stands between its markers in an instruction file goes, so check the diff for lines of yours.";

const SCRIPTS: [&str; 2] = [".claude/hooks/agent-ops-loop.sh", ".codex/hooks/agent-ops-loop.sh"];
const LOOP_FOLDERS: [&str; 2] = [".claude", ".codex"];
const LOOP_FILES: [&str; 3] = ["loop-goal.md", "loop-state.md", "loop-telemetry.jsonl"];

#[derive(Deserialize)]
pub(super) struct Manifest {
    pub harness: Vec<String>,
    #[serde(default)]
    artifacts: Vec<Artifact>,
    #[serde(default)]
    hooks: Value,
}

#[derive(Deserialize)]
struct Artifact {
    path: String,
    hash: String,
}

impl Manifest {
    pub(super) fn recognise(value: &Value) -> Option<Result<Self, String>> {
        (value.get("format").is_none() && value.get("harness").is_some()).then(|| json::typed(value))
    }

    /// Whether its hooks for Claude Code were in the personal settings.
    pub(super) fn personal_hooks(&self) -> bool {
        self.hooks.to_string().contains("settings.local.json")
    }

    /// Each whole file that it wrote. These only ever answer for paths that we manage ourselves.
    pub(super) fn records(&self) -> BTreeMap<String, FileRecord> {
        let record = |artifact: &Artifact| FileRecord {
            hash: Some(artifact.hash.trim_start_matches("sha256:").to_owned()),
            ..FileRecord::default()
        };
        let name = |path: &str| {
            path.strip_prefix(".config/opencode/").map_or_else(|| path.to_owned(), |rest| format!("opencode:{rest}"))
        };
        self.artifacts.iter().map(|artifact| (name(&artifact.path), record(artifact))).collect()
    }
}

/// The files that only the npm tool made. Its block in `.gitignore` stays while it has something to ignore.
pub(super) fn files(site: &Site, installed: bool) -> Vec<Managed> {
    let Some(top) = site.checkout() else { return Vec::new() };
    let managed =
        |name: &str, content| Managed { name: name.to_owned(), path: top.join(name), personal: false, content };
    let mut files: Vec<_> = SCRIPTS.iter().map(|script| managed(script, Content::Whole(None))).collect();
    let ignores = fs::read_text(&top.join(".gitignore"), 16 * fs::MIB).ok().flatten().unwrap_or_default();
    if ignores.contains("agent-ops:start loop-state") {
        let names: Vec<_> =
            LOOP_FOLDERS.iter().flat_map(|folder| LOOP_FILES.map(|file| format!("{folder}/{file}"))).collect();
        let inside = ignores
            .lines()
            .skip_while(|line| !line.contains("agent-ops:start"))
            .skip(1)
            .take_while(|line| !line.contains("agent-ops:end"));
        let added: Vec<_> = inside.filter(|line| !line.contains("/loop-")).map(str::to_owned).collect();
        let needed = installed || !added.is_empty() || names.iter().any(|name| top.join(name).exists());
        let block = needed.then(|| Block { id: "loop-state".into(), body: [names, added].concat().join("\n") });
        files.push(managed(".gitignore", Content::Block(Comments::Hash, block)));
    }
    files
}
