//! What a step changed, for people: as a list, and as a diff without secrets.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

use super::name::Name;
use super::step::{Changes, FileChange, GitChange, Head, Step};
use super::storage::History;
use super::version::Version;
use crate::env;
use crate::error::Result;
use crate::fs::{self, path};
use crate::model::CommitId;
use crate::text::{json, secret_files, secrets};

const MAX_DIFFED_BYTES: u64 = 4 * fs::MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Deed {
    Deleted,
    Changed,
    Created,
}

pub(crate) struct ChangedPath {
    pub path: PathBuf,
    pub deed: Deed,
    /// False if what it held before had no copy.
    pub was_saved: bool,
}

/// Changes in a form that can be shown.
pub(crate) struct Summary {
    /// What is deleted comes first. A folder is left out where something in it is listed.
    pub paths: Vec<ChangedPath>,
    /// One sentence for each change to HEAD, a branch, the stash or the index.
    pub git: Vec<String>,
}

impl History {
    pub(crate) fn summary(&self, step: &Step) -> Summary {
        self.summary_of(&step.changes)
    }

    pub(super) fn summary_of(&self, changes: &Changes) -> Summary {
        let mut paths = Vec::new();
        for (at, change) in changes.files.iter().enumerate() {
            let holds_next = changes.files.get(at + 1).is_some_and(|next| change.path.contains(&next.path));
            let is_only_a_folder =
                [&change.before, &change.after].iter().all(|version| version.is_folder() || version.is_absent());
            let deed = deed_of(change);
            if !(holds_next && is_only_a_folder && deed != Deed::Changed) {
                paths.push(ChangedPath {
                    path: self.path(&change.path),
                    deed,
                    was_saved: change.before.obstacle().is_none(),
                });
            }
        }
        paths.sort_by_key(|changed| changed.deed as u8);
        Summary { paths, git: changes.git.iter().flat_map(|git| self.git_sentences(git)).collect() }
    }

    fn git_sentences(&self, git: &GitChange) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Some(head) = &git.head {
            sentences.push(format!("HEAD: {} -> {}", head_in_words(&head.before), head_in_words(&head.after)));
        }
        for (name, tip) in &git.branches {
            sentences.push(format!(
                "branch {name}: {} -> {}",
                tip_in_words(tip.before.as_ref()),
                tip_in_words(tip.after.as_ref())
            ));
        }
        if let Some(stash) = &git.stash {
            sentences.push(format!("stash entries: {} -> {}", stash.before.len(), stash.after.len()));
        }
        match &git.staged[..] {
            [] => {}
            [(name, _)] => sentences.push(format!("index: {}", name.inside(&git.checkout).display())),
            many => sentences.push(format!("index: {} paths", many.len())),
        }
        if git.checkout != Name::default() {
            let checkout = path::shown(&self.path(&git.checkout), &self.root);
            for sentence in &mut sentences {
                *sentence += &format!(" (in {checkout})");
            }
        }
        sentences
    }

    /// The step's files as a unified diff, with paths relative to `base`.
    pub(crate) fn diff(&self, step: &Step, base: &Path) -> Result<String> {
        let _saving = self.lock_for_saving()?;
        let mut files = step.changes.files.clone();
        self.copy_from_git(&mut files.iter_mut().collect::<Vec<_>>())?;
        let secret_contents = self.contents_from(|name| self.is_secret(name));
        let mut diff = String::new();
        for change in files.iter().filter(|change| !is_plain_folder(change)) {
            let shown = path::shown(&self.path(&change.path), base);
            let mut contents = [&change.before, &change.after].into_iter().filter_map(Version::content);
            if self.is_secret(&change.path) || contents.any(|content| secret_contents.contains(content)) {
                diff += &format!("{shown}: {} (a secret file, not shown)\n", json::word(&deed_of(change)));
            } else {
                diff += &self.diff_of(change, &shown);
            }
        }
        Ok(diff)
    }

    fn is_secret(&self, name: &Name) -> bool {
        secret_files::is_secret(&self.path(name), &env::home().unwrap_or_default(), false)
    }

    fn diff_of(&self, change: &FileChange, shown: &str) -> String {
        let (old, new) = match (self.text_of(&change.before), self.text_of(&change.after)) {
            (Ok(old), Ok(new)) => (old, new),
            (Err(reason), _) | (_, Err(reason)) => {
                return format!("{shown}: {} ({reason})\n", json::word(&deed_of(change)));
            }
        };
        let mut diff = String::new();
        if let (Some(old), Some(new)) = (mode_of(&change.before), mode_of(&change.after))
            && old != new
        {
            diff += &format!("{shown}: mode {old:o} -> {new:o}\n");
        }
        if old == new && deed_of(change) != Deed::Changed {
            return format!("{shown}: {} (empty)\n", json::word(&deed_of(change)));
        }
        let old_name = if change.before.is_absent() { "/dev/null".to_owned() } else { format!("a/{shown}") };
        let new_name = if change.after.is_absent() { "/dev/null".to_owned() } else { format!("b/{shown}") };
        // Each side is redacted whole, since a hunk may begin in the middle of a secret.
        let [old, new] = [old, new].map(|text| redacted(&self.path(&change.path), text));
        let lines = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&old, &new);
        let patch = lines.unified_diff().header(&old_name, &new_name).to_string();
        if patch.is_empty() && diff.is_empty() {
            return format!("{shown}: changed (only in what is redacted)\n");
        }
        diff + &patch
    }

    /// The error says why there is no text to show.
    fn text_of(&self, version: &Version) -> std::result::Result<String, &'static str> {
        match version {
            Version::Absent | Version::Folder { .. } => Ok(String::new()),
            Version::Link { target } => Ok(format!("link to {}\n", target.as_path().display())),
            Version::InGit(_) => Err("git no longer has it"),
            Version::Unsaved { .. } => Err("there is no copy"),
            Version::File { size, .. } if *size > MAX_DIFFED_BYTES => Err("too large to show"),
            Version::File { content, .. } => {
                let bytes = self.read_object(content, MAX_DIFFED_BYTES).ok_or("its copy is no longer kept")?;
                if bytes.contains(&0) { Err("binary") } else { Ok(String::from_utf8_lossy(&bytes).into_owned()) }
            }
        }
    }
}

fn redacted(file: &Path, text: String) -> String {
    secrets::redact_file(file, text.as_bytes()).map_or(text, |clean| String::from_utf8_lossy(&clean).into_owned())
}

fn deed_of(change: &FileChange) -> Deed {
    match (&change.before, &change.after) {
        (_, Version::Absent) => Deed::Deleted,
        (Version::Absent, _) => Deed::Created,
        _ => Deed::Changed,
    }
}

fn is_plain_folder(change: &FileChange) -> bool {
    (change.before.is_folder() && change.after.is_absent()) || (change.before.is_absent() && change.after.is_folder())
}

fn mode_of(version: &Version) -> Option<u32> {
    match version {
        Version::File { mode, .. } | Version::Folder { mode } => Some(*mode),
        _ => None,
    }
}

fn head_in_words(head: &Head) -> String {
    match head {
        Head::Branch(name) => name.clone(),
        Head::Detached(commit) => format!("{commit:.12}"),
    }
}

fn tip_in_words(tip: Option<&CommitId>) -> String {
    tip.map_or_else(|| "none".to_owned(), |commit| format!("{commit:.12}"))
}
