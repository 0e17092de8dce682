//! The shape of a file in `harnesses/`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::payload::{Borrowing, PayloadFields};
use super::tools::{McpNaming, Tool};
use crate::config::Scope;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent fact about the program")]
pub(crate) struct Harness {
    /// Also the name of its program.
    #[serde(skip)]
    pub id: &'static str,
    pub name: String,
    /// Further programs whose presence shows that it is in use.
    #[serde(default)]
    pub other_programs: Vec<String>,
    /// Whether all of this comes from documents, and was never seen working.
    #[serde(default)]
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for the generated support table"))]
    pub documented_only: bool,
    /// Holds the session's directory for hooks. Without one, hooks run in that directory.
    pub session_dir_variable: Option<String>,
    /// Hold the session's id for the agent's commands.
    #[serde(default)]
    pub session_variables: Vec<String>,
    /// Names a file, at session start, whose `export` lines reach the agent's commands.
    pub env_file_variable: Option<String>,
    /// When its commands learn their session only if the hook rewrites them.
    pub exports_by_rewrite: Option<Rewriting>,
    /// Whether a background command outlives the turn, and wakes the agent when it ends.
    #[serde(default)]
    pub wakes_agent: bool,
    /// Starts the prompt by which it wakes the agent, which no person has written.
    pub notice_prefix: Option<String>,
    pub borrows: Option<Borrowing>,
    pub payload: PayloadFields,
    pub dialect: Dialect,
    /// Whether a hook can hand a decision to the user.
    pub can_ask: bool,
    /// Whether its reply to a prompt has no place for words to the model.
    #[serde(default)]
    pub drops_context_at_prompts: bool,
    /// Whether a tool runs when its hook is out of time.
    #[serde(default)]
    pub passes_on_timeout: bool,
    /// Whether our commands are pre-authorised by answering its permission event.
    #[serde(default)]
    pub approves_by_hook: bool,
    /// The files that can switch our hooks off, relative to a checkout or the home folder.
    pub hook_files: Vec<String>,
    /// A folder on the way to those that projects have for other reasons too.
    pub shared_folder: Option<String>,
    /// Where the `loop` profile finds the goal. A harness without one has no such profile.
    pub goal_file: Option<String>,
    /// What a linked worktree must hold for the project's hooks to run there. A folder ends with `/`.
    pub worktree_needs: Option<String>,
    /// Starts the name of the worktree that it asks for when it isolates a subagent. That subagent's id follows.
    pub subagent_worktree_prefix: Option<String>,
    /// How its agent starts to work in a worktree.
    pub enter_hint: String,
    /// What its agent must do when the worktree that it stands in has gone.
    pub leave_hint: Option<String>,
    /// The command that, with a session's id after it, takes a person back into that session.
    pub resume: Option<String>,
    pub home: Home,
    #[serde(default)]
    pub switches: Vec<HookSwitch>,
    pub trust: Option<TrustRecord>,
    pub events: BTreeMap<String, EventKind>,
    pub tools: BTreeMap<String, Tool>,
    pub mcp: McpNaming,
    pub instructions: Instructions,
    pub install: Vec<InstalledFile>,
    /// How well each feature works, for the table in `docs/harnesses.md`. Every key is required:
    ///
    /// - `policy`: the guard judges tool calls.
    /// - `history`: what a call changes is saved, and the user hears of a loss.
    /// - `worktrees`: each session writes in a worktree of its own.
    /// - `gate`: a turn cannot end on unproven work.
    /// - `advisory` and `loop`: the profiles of those names.
    /// - `pre-authorisation`: its agent may run our commands unasked. Only this key changes what we do.
    pub support: BTreeMap<String, Support>,
}

impl Harness {
    /// Whether it wrote a prompt itself, to wake its agent.
    pub(crate) fn is_notice(&self, prompt: &str) -> bool {
        self.notice_prefix.as_ref().is_some_and(|prefix| prompt.trim_start().starts_with(prefix))
    }

    /// By its own name, or by the one that it has in a borrowed entry.
    pub(crate) fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.get(name).or_else(|| self.tools.values().find(|tool| tool.borrowed_as.as_deref() == Some(name)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Rewriting {
    Always,
    InSubagents,
}

/// The shape of a hook's replies, by the harness that defined it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Dialect {
    Claude,
    Gemini,
    Agy,
    Copilot,
    Cursor,
}

/// The harness's own folder.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Home {
    /// Each is a variable, and the folder below its value. The first that is set counts.
    #[serde(default)]
    pub variables: Vec<(String, String)>,
    /// Relative to the user's home.
    pub default: String,
}

/// A setting that turns hooks off.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HookSwitch {
    /// The project's files, strongest first. Any of them overrides the user's.
    pub project: Vec<String>,
    pub user: Option<String>,
    pub at: String,
    /// The value, or the list item, that does it.
    pub off: Value,
    /// Whether it stops an installation rather than only drawing a warning.
    #[serde(default)]
    pub refuses: bool,
}

/// Where the harness records that the user lets our hooks run.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TrustRecord {
    pub form: TrustForm,
    /// Relative to the harness's own folder.
    pub file: String,
    /// The key of the list, in a record of that form.
    #[serde(default)]
    pub list: String,
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TrustForm {
    /// Trusted projects, and an approval for each hook.
    ApprovedHooks,
    /// Each folder with its level.
    FolderMap,
    FolderList,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum EventKind {
    /// Also after a resume or a compaction.
    SessionStart,
    SubagentStart,
    Prompt,
    BeforeTool,
    /// Whether the tool succeeded or not.
    AfterTool,
    /// The harness is about to ask the user about a tool call.
    Permission,
    Stop,
    SessionEnd,
    /// The harness leaves making a worktree to us, and reads its path.
    WorktreeCreate,
    WorktreeRemove,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Instructions {
    /// The files that it loads. The first that exists hides the others, unless it `loads_all`.
    pub project: Vec<String>,
    /// The same in its own folder, or with `~/` in the user's home.
    pub user: Vec<String>,
    #[serde(default)]
    pub loads_all: bool,
    /// The file to make where there is none, if it loads one of that name in the scope. Otherwise its first is made.
    pub create: String,
    /// The name of its rule text in `.agent-ops/`.
    pub text: String,
    /// Whether it expands `@file`.
    #[serde(default)]
    pub imports: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InstalledFile {
    /// Without one, it is in the harness's own folder and serves every installation.
    pub scope: Option<Scope>,
    /// Relative to the checkout in project scope, and otherwise to the harness's own folder.
    pub path: String,
    /// Names in `templates/`. JSON ones are merged into the file; any other is the whole file.
    pub templates: Vec<String>,
    /// What the harness requires under the key `version`.
    pub version: Option<u8>,
    /// One person's: kept out of git, and described rather than printed.
    #[serde(default)]
    pub personal: bool,
}

impl InstalledFile {
    /// Whether all of a person's installations share it.
    pub(crate) fn serves_all_sites(&self) -> bool {
        self.scope.is_none()
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Support {
    pub level: Level,
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for the generated support table"))]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Supported,
    Degraded,
    Unsupported,
}
