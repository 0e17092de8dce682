//! A note or a criterion: its text, its version and its frontmatter.

use std::path::Path;

use once_cell::unsync::OnceCell;
use yaml_rust2::Yaml;

use super::frontmatter;
use crate::model::TextVersion;
use crate::{fs, text};

const MAX_BYTES: u64 = 16 * fs::MIB;

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum UnreadableDocument {
    #[error("does not exist")]
    Missing,
    #[error("is not UTF-8 text")]
    NotText,
    #[error("cannot be read ({0})")]
    Other(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub path: String,
    /// With CRLF and CR turned into LF.
    pub text: String,
    pub hash: String,
    /// `None` inside if it does not parse.
    fields: OnceCell<Option<Yaml>>,
}

/// A document's body, without the spacing that says nothing.
pub(super) struct Prose<'a> {
    /// The first `# ` heading.
    pub title: Option<&'a str>,
    /// Those after the title that are not blank.
    pub lines: Vec<&'a str>,
}

impl Document {
    pub(super) fn read(root: &Path, path: &str) -> Result<Self, UnreadableDocument> {
        let bytes = fs::read(&root.join(path), MAX_BYTES).map_err(|error| UnreadableDocument::Other(error.message))?;
        match String::from_utf8(bytes.ok_or(UnreadableDocument::Missing)?) {
            Ok(text) if !text.contains('\0') => Ok(Self::new(path, text)),
            _ => Err(UnreadableDocument::NotText),
        }
    }

    pub(super) fn new(path: &str, text: String) -> Self {
        let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
        Self { path: path.to_owned(), hash: text::sha256(&text), text, fields: OnceCell::new() }
    }

    pub(super) fn version(&self) -> TextVersion<'_> {
        TextVersion { path: &self.path, hash: &self.hash }
    }

    pub(super) fn starts_frontmatter(&self) -> bool {
        text::without_bom(&self.text).starts_with("---\n")
    }

    /// The frontmatter and what follows it, if it has one that is closed.
    fn split_frontmatter(&self) -> Option<(&str, &str)> {
        let rest = text::without_bom(&self.text).strip_prefix("---").filter(|rest| rest.starts_with('\n'))?;
        rest.split_once("\n---\n").or_else(|| Some((rest.strip_suffix("\n---")?, "")))
    }

    fn frontmatter(&self) -> Option<&str> {
        self.split_frontmatter().map(|(front, _)| front)
    }

    pub(crate) fn body(&self) -> &str {
        self.split_frontmatter().map_or(text::without_bom(&self.text), |(_, body)| body)
    }

    fn fields(&self) -> Option<&Yaml> {
        let fields = self.fields.get_or_init(|| match self.frontmatter() {
            Some(front) => frontmatter::load(front),
            None if self.starts_frontmatter() => None,
            None => Some(Yaml::Null),
        });
        fields.as_ref()
    }

    pub(super) fn frontmatter_parses(&self) -> bool {
        self.fields().is_some()
    }

    /// Frontmatter that is missing or does not parse counts as empty. Its own keys hide those merged in with `<<`.
    pub(super) fn field(&self, name: &str) -> Option<&Yaml> {
        let own = self.fields()?;
        let merged = match &own["<<"] {
            Yaml::Array(several) => several.as_slice(),
            one => std::slice::from_ref(one),
        };
        let mut values = [own].into_iter().chain(merged).map(|fields| &fields[name]);
        values.find(|value| !value.is_badvalue()).filter(|value| !value.is_null())
    }

    pub(super) fn text_field(&self, name: &str) -> Option<&str> {
        self.field(name)?.as_str()
    }

    /// A string or a list of them. Absent, it is empty; any other value is `None`.
    pub(super) fn list_field(&self, name: &str) -> Option<Vec<&str>> {
        match self.field(name) {
            None => Some(Vec::new()),
            Some(Yaml::String(one)) if one.is_empty() => Some(Vec::new()),
            Some(Yaml::String(one)) => Some(vec![one]),
            Some(Yaml::Array(items)) => {
                let strings: Vec<_> = items.iter().filter_map(Yaml::as_str).collect();
                (items.is_empty() || !strings.is_empty()).then_some(strings)
            }
            Some(_) => None,
        }
    }

    /// Knowledge bases are written in YAML 1.1, where an unquoted `yes` or `on` is true too.
    pub(super) fn is_set(&self, name: &str) -> bool {
        match self.field(name) {
            Some(Yaml::Boolean(value)) => *value,
            Some(Yaml::String(word)) => {
                ["yes", "on", "true"].contains(&&*word.to_lowercase()) && self.has_unquoted(name, word)
            }
            _ => false,
        }
    }

    fn has_unquoted(&self, name: &str, word: &str) -> bool {
        let lines = self.frontmatter().unwrap_or_default().lines();
        let mut values = lines.filter_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        values.any(|value| value.trim_start().starts_with(word))
    }

    pub(super) fn prose(&self) -> Prose<'_> {
        let mut lines: Vec<_> = self.body().lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
        let Some(at) = lines.iter().position(|line| line.starts_with("# ")) else {
            return Prose { title: None, lines };
        };
        Prose { title: Some(lines[at]["# ".len()..].trim()), lines: lines.split_off(at + 1) }
    }

    /// Why it cannot go into a prompt. `shown` is the part that would, which reaches to the end of the text.
    pub(super) fn rendering_fault(&self, shown: &str) -> Option<String> {
        let path = &self.path;
        if path.contains(" :: ") || path.contains('\n') || path.trim() != path {
            return Some(format!("the path {path:?} cannot stand in a pair's key"));
        }
        if shown.trim().is_empty() {
            return Some(format!("{path} is blank"));
        }
        let first_line = text::line_of(&self.text, self.text.len() - shown.len());
        let (line, number) = shown.lines().zip(first_line..).find(|(line, _)| looks_like_sentinel(line))?;
        Some(format!("reserved sentinel in {path} line {number}: {}", text::clip(line.trim(), 200)))
    }

    /// A unified diff from an earlier text to this one.
    pub(super) fn diff_from(&self, old: &str) -> String {
        let from = format!("a/{}", self.path);
        let to = format!("b/{}", self.path);
        let diff = similar::TextDiff::from_lines(old, &self.text);
        diff.unified_diff().missing_newline_hint(false).header(&from, &to).to_string().trim().to_owned()
    }
}

/// Lines such as `=== WORDS ===` part the sections of a prompt and of its answer.
fn looks_like_sentinel(line: &str) -> bool {
    let Some(inner) = line.trim().strip_prefix("===").and_then(|rest| rest.strip_suffix("===")) else { return false };
    inner.starts_with(char::is_whitespace) && inner.ends_with(char::is_whitespace) && inner.chars().count() > 2
}
