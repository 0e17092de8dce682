//! Reads what a call of an MCP tool would do. `mcp_effects` then gives it the effects that the same would have in a shell.
//!
//! A hook is told a tool's name and its arguments, and nothing of what they mean. So `purpose` reads the words of the name,
//! and `deeds` looks for the arguments that such a tool acts on. An argument counts only if both agree: `query` is a
//! statement for `run_query`, and mere text for `search_issues`. What is not understood has no effect, and so passes.

mod arguments;
mod call;
mod deeds;
mod name;
mod purpose;
mod searches;

pub(crate) use self::call::McpCall;
pub(super) use self::deeds::Deed;
pub(crate) use self::name::McpName;
