//! Turns a command line into the small tree of `syntax`.
//!
//! `plain` reads ordinary lines and scripts by itself. Any other goes to tree-sitter: `heredoc` and `repair` prepare the text,
//! `grammar` parses it within a budget, and `statements` and `words` lower its concrete tree.
//!
//! A syntax error is no verdict: whatever the grammar recovered is kept, and loose words inside an error still make
//! commands. Text is left unread only past a limit, and the parser then says which.

mod compounds;
mod cst;
mod grammar;
mod heredoc;
mod parser;
mod plain;
mod repair;
mod statements;
mod words;

pub(super) use self::parser::Parser;
