//! A note or a criterion: its text, its version and its frontmatter.

use std::collections::HashMap;
use std::path::Path;

use once_cell::unsync::OnceCell;
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

use crate::{fs, text};

const MAX_BYTES: u64 = 16 * fs::MIB;
const MAX_FRONTMATTER_BYTES: usize = 256 * 1024;
const MAX_LOADED_BYTES: usize = 64 * 1024 * 1024;
const MAX_DEPTH: usize = 200;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Unreadable {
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

impl Document {
    pub(super) fn read(root: &Path, path: &str) -> Result<Self, Unreadable> {
        let bytes = fs::read(&root.join(path), MAX_BYTES)
            .map_err(|error| Unreadable::Other(error.message))?
            .ok_or(Unreadable::Missing)?;
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or(Unreadable::NotText)?;
        Ok(Self::new(path, text))
    }

    pub(super) fn new(path: &str, text: String) -> Self {
        let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
        Self { path: path.to_owned(), hash: text::sha256(&text), text, fields: OnceCell::new() }
    }

    pub(super) fn starts_frontmatter(&self) -> bool {
        text::without_bom(&self.text).starts_with("---\n")
    }

    /// The frontmatter, if it has one, and what follows.
    fn parts(&self) -> (Option<&str>, &str) {
        let text = text::without_bom(&self.text);
        let split = text.strip_prefix("---").filter(|rest| rest.starts_with('\n')).and_then(|rest| {
            rest.split_once("\n---\n").or_else(|| rest.strip_suffix("\n---").map(|front| (front, "")))
        });
        split.map_or((None, text), |(front, body)| (Some(front), body))
    }

    pub(crate) fn body(&self) -> &str {
        self.parts().1
    }

    fn fields(&self) -> Option<&Yaml> {
        let parse = || match self.parts().0 {
            None => (!self.starts_frontmatter()).then_some(Yaml::Null),
            Some(front) if front.len() > MAX_FRONTMATTER_BYTES => None,
            Some(front) => load(front),
        };
        self.fields.get_or_init(parse).as_ref()
    }

    pub(super) fn frontmatter_parses(&self) -> bool {
        self.fields().is_some()
    }

    /// Frontmatter that is missing or does not parse counts as empty.
    pub(super) fn field(&self, name: &str) -> Option<&Yaml> {
        let fields = self.fields()?;
        let merged = fields["<<"].as_vec().map_or(std::slice::from_ref(&fields["<<"]), Vec::as_slice);
        [fields]
            .into_iter()
            .chain(merged)
            .map(|fields| &fields[name])
            .find(|value| !value.is_badvalue())
            .filter(|value| !value.is_null())
    }

    pub(super) fn text_field(&self, name: &str) -> Option<&str> {
        self.field(name)?.as_str()
    }

    /// A string or a list of them. Absent, it is empty; any other value is `None`.
    pub(super) fn list_field(&self, name: &str) -> Option<Vec<&str>> {
        match self.field(name) {
            None => Some(Vec::new()),
            Some(Yaml::String(one)) => Some([one.as_str()].into_iter().filter(|one| !one.is_empty()).collect()),
            Some(Yaml::Array(items)) => Some(items.iter().filter_map(Yaml::as_str).collect::<Vec<_>>())
                .filter(|all| items.is_empty() || !all.is_empty()),
            Some(_) => None,
        }
    }

    /// Knowledge bases are written in YAML 1.1, where an unquoted `yes` or `on` is true too.
    pub(super) fn is_set(&self, name: &str) -> bool {
        let is_unquoted = |word: &str| {
            self.parts().0.is_some_and(|front| {
                front.lines().any(|line| {
                    line.strip_prefix(name)
                        .and_then(|rest| rest.strip_prefix(':'))
                        .is_some_and(|value| value.trim_start().starts_with(word))
                })
            })
        };
        match self.field(name) {
            Some(Yaml::Boolean(value)) => *value,
            Some(Yaml::String(word)) => ["yes", "on", "true"].contains(&&*word.to_lowercase()) && is_unquoted(word),
            _ => false,
        }
    }

    /// The first `# ` heading, and the lines after it that are not blank.
    pub(super) fn title_and_body(&self) -> (Option<&str>, Vec<&str>) {
        let lines: Vec<_> = self.body().lines().map(str::trim_end).collect();
        let title = lines.iter().position(|line| line.starts_with("# "));
        let rest = lines[title.map_or(0, |at| at + 1)..].iter().copied().filter(|line| !line.is_empty()).collect();
        (title.map(|at| lines[at][2..].trim()), rest)
    }

    /// Why it cannot go into a prompt. `body` is the part that would.
    pub(super) fn rendering_fault(&self, body: &str) -> Option<String> {
        let path = &self.path;
        let is_sentinel = |line: &str| {
            let inner = line.trim().strip_prefix("===").and_then(|rest| rest.strip_suffix("==="));
            inner.is_some_and(|inner| {
                inner.starts_with(char::is_whitespace)
                    && inner.ends_with(char::is_whitespace)
                    && inner.chars().count() > 2
            })
        };
        if path.contains(" :: ") || path.contains('\n') || path.trim() != path {
            return Some(format!("the path {path:?} cannot stand in a pair's key"));
        }
        if body.trim().is_empty() {
            return Some(format!("{path} is blank"));
        }
        let skipped = self.text.len() - body.len();
        let (at, line) = body.lines().enumerate().find(|(_, line)| is_sentinel(line))?;
        Some(format!(
            "reserved sentinel in {path} line {}: {}",
            text::line_of(&self.text, skipped) + at,
            text::clip(line.trim(), 200)
        ))
    }

    /// A unified diff from an earlier text to this one.
    pub(super) fn diff_from(&self, old: &str) -> String {
        let diff = similar::TextDiff::from_lines(old, &self.text);
        let (from, to) = (format!("a/{}", self.path), format!("b/{}", self.path));
        diff.unified_diff().missing_newline_hint(false).header(&from, &to).to_string().trim().to_owned()
    }
}

fn load(front: &str) -> Option<Yaml> {
    let mut room = MAX_LOADED_BYTES;
    let mut first = |text: &str| {
        room = room_after(text, room)?;
        Some(YamlLoader::load_from_str(text).map(|all| all.into_iter().next().unwrap_or(Yaml::Null)))
    };
    match first(front)? {
        // As with Commonplace, the last of a repeated key counts. Each key starts a line, so each entry is read alone.
        Err(fault) if fault.info().contains("duplicated key") => {
            let lines: Vec<_> = front.lines().collect();
            let entries = lines.chunk_by(|_, next| next.is_empty() || next.starts_with([' ', '-', '#', ']', '}']));
            let entries = entries.map(|entry| first(&entry.join("\n"))?.ok()).collect::<Option<Vec<_>>>()?;
            Some(Yaml::Hash(entries.into_iter().filter_map(Yaml::into_hash).flatten().collect()))
        }
        whole => whole.ok().filter(|fields| fields.is_hash() || fields.is_null()),
    }
}

/// What loading would leave of `room` bytes; `None` if the text is too much, or no YAML.
///
/// The loader copies a value for its anchor and for each alias, and recurses as deep as values nest.
fn room_after(yaml: &str, mut room: usize) -> Option<usize> {
    const NODE: usize = size_of::<Yaml>();
    // Each open container's anchor, bytes and height; and the last two for each anchor.
    let (mut open, mut anchored) = (Vec::new(), HashMap::new());
    let mut parser = Parser::new_from_str(yaml);
    loop {
        let (anchor, bytes, height) = match parser.next_token().ok()?.0 {
            Event::StreamEnd => return Some(room),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                room = room.checked_sub(NODE)?;
                open.push((anchor, NODE, 1));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop()?,
            Event::Scalar(text, _, anchor, _) => {
                room = room.checked_sub(NODE + text.len())?;
                (anchor, NODE + text.len(), 0)
            }
            Event::Alias(anchor) => {
                let (bytes, height) = anchored.get(&anchor).copied().unwrap_or((NODE, 0));
                room = room.checked_sub(bytes)?;
                (0, bytes, height)
            }
            _ => continue,
        };
        if open.len() + height > MAX_DEPTH {
            return None;
        }
        if anchor > 0 {
            room = room.checked_sub(bytes)?;
            anchored.insert(anchor, (bytes, height));
        }
        if let Some((_, total, tallest)) = open.last_mut() {
            (*total, *tallest) = (*total + bytes, (height + 1).max(*tallest));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parses(front: &str) -> bool {
        Document::new("note.md", format!("---\n{front}\n---\n")).frontmatter_parses()
    }

    /// Each key's value is `value`, with `PREVIOUS` as an alias of the one before.
    fn chain(first: &str, value: &str, length: usize) -> String {
        (1..=length).fold(format!("k0: &k0 {first}"), |front, n| {
            format!("{front}\nk{n}: &k{n} {}", value.replace("PREVIOUS", &format!("*k{}", n - 1)))
        })
    }

    #[test]
    fn frontmatter_that_would_fill_the_memory_or_the_stack_does_not_parse() {
        let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(150), "]".repeat(150));
        for front in [
            chain("[x, x]", "[\tPREVIOUS,\tPREVIOUS]", 40),
            chain(&format!("[{}]", "x,".repeat(20_000)), "[PREVIOUS,PREVIOUS,PREVIOUS]", 8),
            chain("x", &nested("PREVIOUS"), 20),
            format!("a:\n{}x", "- ".repeat(20_000)),
        ] {
            assert!(!parses(&front), "{front:.60}");
        }
    }

    #[test]
    fn many_small_aliases_and_a_repeated_key_parse() {
        assert!(parses(&chain("[x, x]", "[PREVIOUS]", 50)));
        assert!(parses("a: 1\na: 2"));
    }
}
