//! A regular expression that is compiled only when a cheap search says that it might match.

use once_cell::unsync::OnceCell;
use regex::Regex;
use regex_syntax::hir::literal::{Extractor, Seq};
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct Pattern {
    source: String,
    /// The texts that a match can start with.
    #[serde(skip)]
    prefixes: OnceCell<Seq>,
    #[serde(skip)]
    compiled: OnceCell<Option<Regex>>,
}

impl Pattern {
    pub(super) fn new(source: &str) -> Self {
        Self { source: source.to_owned(), prefixes: OnceCell::new(), compiled: OnceCell::new() }
    }

    pub(super) fn source(&self) -> &str {
        &self.source
    }

    /// Finds a syntax error, at a fraction of the cost of compiling.
    pub(super) fn check(&self) -> Result<&Seq, String> {
        let parse = || regex_syntax::parse(&self.source).map_err(|fault| fault.to_string());
        self.prefixes.get_or_try_init(|| Ok(Extractor::new().extract(&parse()?)))
    }

    /// A pattern too large to compile matches everything: a rule is never skipped.
    pub(super) fn is_match(&self, text: &str) -> bool {
        let prefixes = self.check().ok().and_then(Seq::literals);
        let holds = |prefix: &[u8]| memchr::memmem::find(text.as_bytes(), prefix).is_some();
        let compiled = || self.compiled.get_or_init(|| Regex::new(&self.source).ok());
        prefixes.is_none_or(|prefixes| prefixes.iter().any(|prefix| holds(prefix.as_bytes())))
            && compiled().as_ref().is_none_or(|regex| regex.is_match(text))
    }
}
