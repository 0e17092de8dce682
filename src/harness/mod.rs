//! What we know about each harness: the files in `harnesses/`. No feature matches on a harness's name.

use std::collections::BTreeMap;
use std::path::PathBuf;

use once_cell::sync::OnceCell;
use serde::{Deserialize, Serialize};

use crate::env;
use crate::error::Result;

/// Each harness's id and its file as JSON.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/harnesses.rs"));

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Harness {
    #[serde(skip)]
    pub id: &'static str,
    pub name: String,
    /// Holds the session's directory for hooks. Without one, hooks run in that directory.
    pub session_dir_variable: Option<String>,
    /// Hold the session's id for the agent's commands.
    pub session_variables: Vec<String>,
    /// Whether a hook can hand a decision to the user.
    pub can_ask: bool,
    /// The files that can switch our hooks off, relative to a checkout or the home folder.
    pub hook_files: Vec<String>,
    /// A folder that a worktree needs for the project's hooks to run in it.
    pub worktree_folder: Option<String>,
    /// How its agent starts to work in a worktree.
    pub enter_hint: String,
    /// What only the user can do after `init`.
    #[serde(default)]
    pub next_steps: Vec<String>,
    pub home: Option<Home>,
    pub events: BTreeMap<String, EventKind>,
    pub tools: BTreeMap<String, Tool>,
    pub instructions: Instructions,
    pub install: Vec<InstalledFile>,
}

/// The harness's own folder in the user's home.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Home {
    pub variable: String,
    pub default: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    SessionStart,
    BeforeTool,
    /// The harness is about to ask the user about a tool call.
    Permission,
    Stop,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub kind: ToolKind,
    /// The input field with the command, the path or the patch.
    pub subject: String,
    /// Whether the tool also has a form without that field.
    #[serde(default)]
    pub optional: bool,
    /// The input fields with text that it writes.
    #[serde(default)]
    pub text: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToolKind {
    Shell,
    Read,
    Write,
    Patch,
    /// Moves the session into a worktree.
    Enter,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Instructions {
    /// The files that it loads, of which the first that exists hides the others.
    pub files: Vec<String>,
    /// The file to make where there is none.
    pub create: String,
    /// The name of its rule text in `.agent-ops/`.
    pub text: String,
    /// Whether it expands `@file`.
    #[serde(default)]
    pub imports: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct InstalledFile {
    pub path: String,
    /// Names in `templates/`. JSON ones are merged into the file; any other is the whole file.
    pub templates: Vec<String>,
    /// One person's, and so kept out of git.
    #[serde(default)]
    pub personal: bool,
    /// Relative to the harness's home folder, and shared by all repositories.
    #[serde(default)]
    pub in_home: bool,
}

impl Harness {
    pub fn find(id: &str) -> Option<&'static Self> {
        static DECODED: [OnceCell<Harness>; BUILT_IN.len()] = [const { OnceCell::new() }; BUILT_IN.len()];
        let at = BUILT_IN.iter().position(|(known, _)| *known == id)?;
        let (id, json) = BUILT_IN[at];
        Some(
            DECODED[at]
                .get_or_init(|| Self { id, ..serde_json::from_str(json).expect("the tests load every harness") }),
        )
    }

    pub fn all() -> Vec<&'static Self> {
        BUILT_IN.iter().filter_map(|(id, _)| Self::find(id)).collect()
    }

    pub fn home_dir(&self) -> Result<PathBuf> {
        let Some(home) = &self.home else { return env::home() };
        env::path(&home.variable).map_or_else(|| Ok(env::home()?.join(&home.default)), Ok)
    }
}
