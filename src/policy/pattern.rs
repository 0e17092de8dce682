//! A regular expression that is checked when it loads, and compiled only when it might match.

use once_cell::unsync::OnceCell;
use regex::Regex;
use regex_syntax::hir::literal::Extractor;
use serde::{Deserialize, Deserializer, de};

#[derive(Debug)]
pub struct Pattern {
    source: String,
    /// Every match starts with one of these; `None` where that cannot be said.
    prefixes: Option<Vec<Vec<u8>>>,
    compiled: OnceCell<Option<Regex>>,
}

impl Pattern {
    /// A pattern too large to compile matches everything: a rule is never skipped.
    pub(super) fn is_match(&self, text: &str) -> bool {
        let holds = |prefix: &Vec<u8>| memchr::memmem::find(text.as_bytes(), prefix).is_some();
        self.prefixes.as_ref().is_none_or(|prefixes| prefixes.iter().any(holds))
            && self
                .compiled
                .get_or_init(|| Regex::new(&self.source).ok())
                .as_ref()
                .is_none_or(|regex| regex.is_match(text))
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let source = String::deserialize(deserializer)?;
        let tree = regex_syntax::parse(&source).map_err(de::Error::custom)?;
        let starts = Extractor::new().extract(&tree);
        let prefixes =
            starts.literals().map(|literals| literals.iter().map(|literal| literal.as_bytes().to_vec()).collect());
        Ok(Self { source, prefixes, compiled: OnceCell::new() })
    }
}
