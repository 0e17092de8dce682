//! One call of an MCP tool, with what it is understood to do.

use std::fmt;

use serde_json::Value;

use super::deeds::{self, Deed};
use super::name::McpName;
use super::purpose::Purpose;
use crate::shell::Word;
use crate::shell::access::Access;

#[derive(Debug)]
pub(crate) struct McpCall {
    pub name: McpName,
    /// As JSON on one line.
    pub arguments: String,
    pub(in crate::shell) deeds: Vec<Deed>,
    pub(in crate::shell) is_on_another_machine: bool,
    /// Whether it may change files of which its deeds say nothing.
    pub(in crate::shell) is_opaque: bool,
}

impl McpCall {
    pub(crate) fn new(name: McpName, arguments: &Value) -> Self {
        // Some harnesses hand the arguments on as the text that the model wrote.
        let decoded: Option<Value> = arguments.as_str().and_then(|text| serde_json::from_str(text).ok());
        let arguments = decoded.as_ref().unwrap_or(arguments);
        let purpose = Purpose::of(&name, arguments);
        let deeds = deeds::find(&purpose, arguments);
        // A tool may replace what it finds.
        let only_searches = deeds.iter().all(|deed| matches!(deed, Deed::Search(_)));
        let is_opaque = only_searches && purpose.may_change_local_files();
        Self {
            name,
            arguments: arguments.to_string(),
            deeds,
            is_on_another_machine: purpose.is_on_another_machine,
            is_opaque,
        }
    }

    /// Reads a call as it is shown, and as a person writes it: `mcp__SERVER__TOOL {"name": "value"}`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (name, arguments) = text.split_once(' ').unwrap_or((text, "{}"));
        let name = McpName::split(name.strip_prefix("mcp__")?, "__")?;
        Some(Self::new(name, &serde_json::from_str(arguments).ok()?))
    }

    /// For a log or the history. It leaves out the text that is written, which may be all of a secret file.
    pub(crate) fn summary(&self) -> String {
        let deeds = self.deeds.iter().map(|deed| match deed {
            Deed::Command { line, .. } => line.clone(),
            Deed::Statements { text, .. } => text.clone(),
            Deed::File { path, .. } => path.clone(),
            Deed::Search(search) => Word::join(&search.roots, " ").text,
            Deed::FileCommand { paths, .. } => paths.join(" "),
        });
        format!("{} {}", self.name, deeds.collect::<Vec<_>>().join("; ")).trim_end().to_owned()
    }

    /// Whether all that it does is to write files as a harness's own tools do.
    pub(crate) fn only_writes(&self) -> bool {
        let writes = |deed: &Deed| matches!(deed, Deed::File { access: Access::Write | Access::Replace, .. });
        !self.deeds.is_empty() && self.deeds.iter().all(writes)
    }

    /// Whether it replaces all of a file.
    pub(crate) fn overwrites(&self) -> bool {
        self.deeds.iter().any(|deed| matches!(deed, Deed::File { access: Access::Replace, .. }))
    }
}

impl fmt::Display for McpCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.arguments)
    }
}
