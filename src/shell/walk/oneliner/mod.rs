//! Finds the plain calls in inline Python, JavaScript, Ruby and Perl that touch files or start commands.
//!
//! This is no interpreter. It follows string literals, simple assignments and the usual ways to
//! build a path; everything else is unknown.

mod calls;
mod connection;
mod drivers;
mod language;
mod lexer;
mod reader;

pub(super) use self::language::Language;
