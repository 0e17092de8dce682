//! Remembers since when a checkout has had each file of secrets or personal settings, such as `.env`.
//!
//! `sed -i` and most editors replace a file, which gives it a new birth. So each session's start notes the births that
//! it finds. It starts no child for that, and looks only at the folders nearest to the top.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::remade::Remade;
use crate::fs;
use crate::text::{self, json, secret_files, wildcard};

/// The names of personal settings that are no secrets.
const NAMES: [&str; 6] = [".env*", ".npmrc", "*.local", "*.local.*", "local_settings.py", "local.properties"];
/// How many names a session's start may look at.
const MAX_LOOKED_AT: usize = 1000;

pub(crate) fn is_local_setting(name: &Path) -> bool {
    let last = name.file_name().unwrap_or_default().to_string_lossy();
    wildcard::any(&NAMES, &last) || secret_files::is_secret(name, Path::new("/"), false)
}

/// When a file or a folder was made, or where the file system does not keep that, last written.
pub(crate) fn birth_of(path: &Path) -> Option<SystemTime> {
    let facts = path.symlink_metadata().ok()?;
    facts.created().or_else(|_| facts.modified()).ok()
}

/// What the latest start of a session found in one checkout. Paths are kept as hashes, since they need not be text.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SettingsSeen {
    /// The earliest birth that each file was seen to have.
    births: BTreeMap<String, SystemTime>,
    /// The folders that were listed in full.
    folders: BTreeSet<String>,
}

impl SettingsSeen {
    pub(crate) fn load(state: &Path, checkout: &Path) -> Self {
        let bytes = fs::read(&note_file(state, checkout), 16 * fs::MIB).ok().flatten().unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Looks at a checkout as a session starts. Without the note no such file is blamed, so failing is no error.
    pub(crate) fn note(state: &Path, checkout: &Path) {
        let mut seen = Self::look_at(checkout);
        for (file, earlier) in Self::load(state, checkout).births {
            seen.births.entry(file).and_modify(|birth| *birth = earlier.min(*birth));
        }
        fs::write_cache(&note_file(state, checkout), json::value(&seen).to_string().as_bytes());
    }

    /// Whether a file is known to have first appeared at `time` or later.
    pub(crate) fn is_new_since(&self, file: &Path, time: SystemTime) -> bool {
        if let Some(&birth) = self.births.get(&key(file)) {
            return birth >= time;
        }
        let folder = file.parent().unwrap_or(file);
        let witness = if self.folders.contains(&key(folder)) { file } else { folder };
        birth_of(witness).is_some_and(|birth| birth >= time)
    }

    fn look_at(checkout: &Path) -> Self {
        let mut seen = Self::default();
        let mut waiting = VecDeque::from([checkout.to_owned()]);
        let mut budget = MAX_LOOKED_AT;
        while let Some(folder) = waiting.pop_front() {
            if folder != checkout && Remade::of(&folder).is_some() {
                continue;
            }
            let Ok(items) = folder.read_dir() else { continue };
            for item in items.flatten() {
                let Some(left) = budget.checked_sub(1) else { return seen };
                budget = left;
                let path = item.path();
                if !item.file_type().is_ok_and(|kind| kind.is_dir()) {
                    seen.add_if_setting(&path);
                } else if !item.file_name().as_encoded_bytes().starts_with(b".") {
                    waiting.push_back(path);
                }
            }
            seen.folders.insert(key(&folder));
        }
        seen
    }

    fn add_if_setting(&mut self, file: &Path) {
        if is_local_setting(file)
            && let Some(birth) = birth_of(file)
        {
            self.births.insert(key(file), birth);
        }
    }
}

fn note_file(state: &Path, checkout: &Path) -> PathBuf {
    state.join("sessions").join(format!("{}-settings", key(checkout)))
}

fn key(path: &Path) -> String {
    text::short_hash(path.as_os_str().as_encoded_bytes(), 16)
}
