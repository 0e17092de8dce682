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
        self.prefixes.get_or_try_init(|| {
            let syntax = regex_syntax::parse(&self.source).map_err(|fault| fault.to_string())?;
            Ok(Extractor::new().extract(&syntax))
        })
    }

    /// A pattern too large to compile matches everything: a rule is never skipped.
    pub(super) fn is_match(&self, text: &str) -> bool {
        if !self.may_match(text) {
            return false;
        }
        let compiled = self.compiled.get_or_init(|| Regex::new(&self.source).ok());
        compiled.as_ref().is_none_or(|regex| regex.is_match(text))
    }

    fn may_match(&self, text: &str) -> bool {
        let Some(prefixes) = self.check().ok().and_then(Seq::literals) else { return true };
        prefixes.iter().any(|prefix| memchr::memmem::find(text.as_bytes(), prefix.as_bytes()).is_some())
    }
}
