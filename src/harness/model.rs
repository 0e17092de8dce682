//! The shape of a file in `harnesses/`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Scope;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent fact about the program")]
pub(crate) struct Harness {
    /// Also the name of its program.
    #[serde(skip)]
    pub id: &'static str,
    pub name: String,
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
    /// Whether its commands learn their session only if the hook rewrites them.
    #[serde(default)]
    pub exports_by_rewrite: bool,
    /// Whether a background command outlives the turn, and wakes the agent when it ends.
    #[serde(default)]
    pub wakes_agent: bool,
    /// Starts the prompt by which it wakes the agent, which no person has written.
    pub notice_prefix: Option<String>,
    pub payload: Payload,
    pub dialect: Dialect,
    /// Whether a hook can hand a decision to the user.
    pub can_ask: bool,
    /// The files that can switch our hooks off, relative to a checkout or the home folder.
    pub hook_files: Vec<String>,
    /// Where the `loop` profile finds the goal. A harness without one has no such profile.
    pub goal_file: Option<String>,
    /// What a linked worktree must hold for the project's hooks to run there. A folder ends with `/`.
    pub worktree_needs: Option<String>,
    /// Starts the name of the worktree that it asks for when it isolates a subagent. That subagent's id follows.
    pub subagent_worktree_prefix: Option<String>,
    /// How its agent starts to work in a worktree.
    pub enter_hint: String,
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
}

/// JSON pointers into a hook's payload.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Payload {
    /// The first that is present counts.
    pub session: Vec<String>,
    /// The subagent that makes a call.
    pub agent: Option<String>,
    pub tool: String,
    pub input: String,
    /// What the events before and after one tool call have in common. Without it, that is the tool's input.
    pub call: Option<String>,
    /// After a tool call, any of these says that its command has moved to the background.
    #[serde(default)]
    pub still_running: Vec<String>,
    pub session_dir: Option<String>,
    /// At a stop, the list of commands that are still running.
    pub background: Option<String>,
    /// Above 0 when the start event is only a repeat.
    pub repeat_count: Option<String>,
    /// Whether its tools drop a leading `@` and decode `%41` after the hook has seen the path.
    #[serde(default)]
    pub corrects_paths: bool,
}

/// The shape of a hook's replies, by the harness that defined it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Dialect {
    Claude,
    Gemini,
    Agy,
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
    pub user: String,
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
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TrustForm {
    /// Trusted projects, and an approval for each hook.
    ApprovedHooks,
    /// Each folder with its level.
    FolderMap,
    WorkspaceList,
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
pub(crate) struct Tool {
    pub kind: ToolKind,
    /// The input field with the command, the path or the patch.
    pub subject: String,
    /// Whether the tool also has a form without that field.
    #[serde(default)]
    pub optional: bool,
    /// The input field, at any depth, with text that it writes.
    pub text: Option<String>,
    /// Whether it replaces all of a file, where other tools change a part.
    #[serde(default)]
    pub overwrites: bool,
    /// Whether it answers at once, and leaves its command running.
    #[serde(default)]
    pub detaches: bool,
    /// The input field that makes it do so.
    pub detaches_with: Option<String>,
    /// The input field with the directory to run in.
    pub dir: Option<String>,
    /// With text in this input field, it takes a missing relative path for any file whose path ends the same.
    pub guesses_path_with: Option<String>,
    /// For a tool that searches the files below its path.
    pub search: Option<SearchFields>,
}

/// How it names the tool of an MCP server: the prefix, the server, the separator and the tool.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpNaming {
    pub prefix: String,
    pub separator: String,
    /// JSON pointers to both names as the user configured them, where the payload has those.
    pub server: Option<String>,
    pub tool: Option<String>,
    pub gateway: Option<McpGateway>,
}

impl McpNaming {
    /// Regular expressions for the names of all such tools.
    pub(crate) fn patterns(&self) -> Vec<String> {
        // Without a prefix, only the separator tells them from the harness's own.
        let direct =
            if self.prefix.is_empty() { format!(".+{}.+", self.separator) } else { format!("{}.*", self.prefix) };
        [direct].into_iter().chain(self.gateway.iter().map(|gateway| gateway.name.clone())).collect()
    }
}

/// A tool of the harness's own that calls any MCP tool, and the input fields that say which and with what.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpGateway {
    pub name: String,
    pub server: String,
    pub tool: String,
    pub arguments: String,
}

/// The input fields of a search tool. Each runs ripgrep, which also opens hidden files.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct SearchFields {
    pub pattern: String,
    /// The files to open.
    pub globs: String,
    /// A field, and the value without which it prints only names.
    pub lines_if: Option<(String, String)>,
    pub names_only: Option<String>,
    pub ignores_case: Option<String>,
    /// For a tool that ignores case unless this is true.
    pub heeds_case: Option<String>,
    /// Makes the pattern plain text.
    pub literal: Option<String>,
    pub opens_ignored: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ToolKind {
    Shell,
    Powershell,
    Read,
    Write,
    Patch,
    /// Moves the session into a worktree.
    Enter,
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
    /// The file to make where there is none.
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
