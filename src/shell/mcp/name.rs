//! The name of an MCP tool, which each harness spells in its own way.

use std::fmt;

use crate::text::wildcard;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct McpName {
    pub(super) server: String,
    pub(super) tool: String,
    /// Where only a `_` or a `-` parts the two, the server's name may go on into what we took for the tool's.
    is_split_known: bool,
}

impl McpName {
    pub(crate) fn new(server: &str, tool: &str) -> Self {
        Self { server: server.to_owned(), tool: tool.to_owned(), is_split_known: true }
    }

    /// From `SERVER`, the separator and `TOOL`.
    pub(crate) fn split(joined: &str, separator: &str) -> Option<Self> {
        let (server, tool) = joined.split_once(separator)?;
        Some(Self { is_split_known: separator.len() > 1, ..Self::new(server, tool) })
    }

    /// Whether it fits one pattern of each list. An empty list leaves that part open.
    pub(crate) fn matches(&self, servers: &[String], tools: &[String]) -> bool {
        let server = folded(&self.server);
        let whole = format!("{server}_{}", folded(&self.tool));
        let gaps = whole.match_indices('_').map(|(at, _)| at);
        let mut splits = gaps.filter(|&at| at == server.len() || (at > server.len() && !self.is_split_known));
        splits.any(|at| fits(servers, &whole[..at]) && fits(tools, &whole[at + 1..]))
    }
}

impl fmt::Display for McpName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mcp__{}__{}", self.server, self.tool)
    }
}

fn fits(patterns: &[String], name: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| wildcard::one_of(&folded(pattern), name))
}

/// Some harnesses turn `-` and `.` into `_`. In a pattern's set, such as `[a-z]`, a `-` makes a range and stays.
fn folded(name: &str) -> String {
    let mut folded = String::new();
    let mut is_in_set = false;
    for letter in name.chars() {
        is_in_set = letter == '[' || (is_in_set && letter != ']');
        let is_gap = matches!(letter, '-' | '.' | ' ') && !is_in_set;
        folded.push(if is_gap { '_' } else { letter.to_ascii_lowercase() });
    }
    folded
}

/// The words of a name in lower case, whether it is `run_query`, `run-query` or `runQuery`.
pub(super) fn words(name: &str) -> Vec<String> {
    /// The words are tried for each argument, so they must be few.
    const MAX_LETTERS: usize = 128;
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for letter in name.chars().take(MAX_LETTERS) {
        if follows_lower_case && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_lower_case = letter.is_ascii_lowercase();
        spaced.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
