//! A harness's tools, and where their inputs say what they do.

use serde::Deserialize;

use super::names::Names;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent fact about the tool")]
pub(crate) struct Tool {
    pub kind: ToolKind,
    /// The input field with the command, the path or the patch.
    pub subject: Names,
    /// Whether the tool also has a form without that field.
    #[serde(default)]
    pub optional: bool,
    /// Whether, without that field, its input may be a patch or hold one.
    #[serde(default)]
    pub or_patch: bool,
    /// Its name when it comes through another harness's entry.
    pub borrowed_as: Option<String>,
    /// The input field, at any depth, with text that it writes.
    #[serde(default)]
    pub text: Names,
    /// The input field, at any depth, with text that it takes out.
    #[serde(default)]
    pub removes: Names,
    /// Whether it replaces all of a file, where other tools change a part.
    #[serde(default)]
    pub overwrites: bool,
    /// For a tool that does either: the input field with which it replaces all.
    pub overwrites_with: Option<String>,
    /// Whether it answers at once, and leaves its command running.
    #[serde(default)]
    pub detaches: bool,
    /// The input field that makes it do so.
    pub detaches_with: Option<String>,
    /// An input field, and the value that makes it do so.
    pub detaches_if: Option<(String, String)>,
    /// The input field with the directory to run in.
    #[serde(default)]
    pub dir: Names,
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
    /// Without one, the name holds no server.
    pub separator: Option<String>,
    /// An event that comes before these tools alone, in place of the one for the harness's own.
    pub event: Option<String>,
    /// JSON pointers to both names as the user configured them, where the payload has those.
    pub server: Option<String>,
    pub tool: Option<String>,
    pub gateway: Option<McpGateway>,
}

impl McpNaming {
    /// Regular expressions for the names of all such tools.
    pub(crate) fn patterns(&self) -> Vec<String> {
        // Without a prefix, only the separator tells them from the harness's own.
        let direct = match &self.separator {
            Some(separator) if self.prefix.is_empty() => format!(".+{separator}.+"),
            _ => format!("{}.*", self.prefix),
        };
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
    Delete,
    Patch,
    /// Moves the session into a worktree.
    Enter,
}
