//! Edits JSON text in place. Adding only inserts bytes, and removing takes exactly those bytes out again.
//!
//! A formatting-preserving tree would reflow inline containers, and then the user's bytes could not be given back.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;

use super::formatting::indent_unit;
use crate::text::{self, BOM, json};

/// A fault gives its position.
type Edited<T = ()> = Result<T, String>;

/// Object keys and array indexes from the root.
pub(super) type Location<'a> = &'a [&'a str];

pub(super) struct Document {
    bom: &'static str,
    text: String,
}

/// An object or an array, and the extent of each member.
struct Container {
    range: Range<usize>,
    members: Vec<Range<usize>>,
}

fn extent(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// Where a key is repeated, readers take the last.
fn member<'t, 'a>(parent: &'t ast::Value<'a>, key: &str) -> Option<(usize, &'t ast::Value<'a>)> {
    match parent {
        ast::Value::Object(object) => object
            .properties
            .iter()
            .enumerate()
            .rfind(|(_, each)| each.name.as_str() == key)
            .map(|(n, each)| (n, &each.value)),
        ast::Value::Array(array) => key.parse().ok().and_then(|n: usize| Some((n, array.elements.get(n)?))),
        _ => None,
    }
}

fn container(node: &ast::Value<'_>) -> Container {
    let members = match node {
        ast::Value::Object(object) => object.properties.iter().map(extent).collect(),
        ast::Value::Array(array) => array.elements.iter().map(extent).collect(),
        _ => Vec::new(),
    };
    Container { range: extent(node), members }
}

impl Document {
    pub(super) fn parse(text: &str) -> Edited<Self> {
        let document =
            Self { bom: if text.starts_with(BOM) { BOM } else { "" }, text: text::without_bom(text).to_owned() };
        match document.root()? {
            ast::Value::Object(_) => {}
            other => return Err(document.fault(&other, "the file must hold an object")),
        }
        Ok(document)
    }

    pub(super) fn into_text(self) -> String {
        format!("{}{}", self.bom, self.text)
    }

    fn root(&self) -> Edited<ast::Value<'_>> {
        json::syntax(&self.text)?.ok_or_else(|| "line 1, column 1: the file holds no value".to_owned())
    }

    fn fault(&self, node: &ast::Value<'_>, fault: &str) -> String {
        let column = self.text[..node.start()].rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        format!("line {}, column {column}: {fault}", text::line_of(&self.text, node.start()))
    }

    /// Reads the node at `at`, or else the deepest one on the way there. The closure is given how far that is.
    fn reach<T>(&self, at: Location<'_>, read: impl FnOnce(&ast::Value<'_>, usize) -> Edited<T>) -> Edited<T> {
        let root = self.root()?;
        let (mut node, mut depth) = (&root, 0);
        while let Some((_, child)) = at.get(depth).and_then(|key| member(node, key)) {
            (node, depth) = (child, depth + 1);
        }
        read(node, depth)
    }

    pub(super) fn get(&self, at: Location<'_>) -> Option<Value> {
        self.reach(at, |node, depth| Ok((depth == at.len()).then(|| node.clone().into()))).ok()?
    }

    /// Whether the container at `at` holds nothing, not even a comment.
    pub(super) fn is_blank(&self, at: Location<'_>) -> bool {
        let blank = |text: &str| text.starts_with(['{', '[']) && text[1..text.len() - 1].trim().is_empty();
        self.reach(at, |node, depth| Ok(depth == at.len() && blank(&self.text[extent(node)]))).unwrap_or(false)
    }

    /// Whether `at` is an object that has members, on one line.
    pub(super) fn is_one_line_object(&self, at: Location<'_>) -> bool {
        let found = self.reach(at, |node, depth| {
            let has_members = matches!(node, ast::Value::Object(object) if !object.properties.is_empty());
            Ok(depth == at.len() && has_members && !self.text[extent(node)].contains('\n'))
        });
        found.unwrap_or(false)
    }

    pub(super) fn set(&mut self, at: Location<'_>, value: &Value) -> Edited {
        match self.reach(at, |node, depth| Ok((depth == at.len()).then(|| extent(node))))? {
            Some(_) if self.get(at).as_ref() == Some(value) => {}
            Some(range) => self.text.replace_range(range, &inline(value)),
            None => self.create(at, value.clone())?,
        }
        Ok(())
    }

    /// Appends to the array at `at`, which is made if need be.
    pub(super) fn push(&mut self, at: Location<'_>, value: &Value) -> Edited {
        let found = self.reach(at, |node, depth| match node {
            _ if depth < at.len() => Ok(None),
            ast::Value::Array(_) => Ok(Some(container(node))),
            other => Err(self.fault(other, &format!("`{}` must be a list", at.join(".")))),
        })?;
        match found {
            Some(array) => self.insert(&array, None, value),
            None => self.create(at, Value::Array(vec![value.clone()]))?,
        }
        Ok(())
    }

    fn create(&mut self, at: Location<'_>, value: Value) -> Edited {
        let (object, depth) = self.reach(at, |node, depth| match node {
            ast::Value::Object(_) => Ok((container(node), depth)),
            other => Err(self.fault(other, &format!("`{}` must be an object", at[..depth].join(".")))),
        })?;
        let nested = at[depth + 1..].iter().rev().fold(value, |inner, key| serde_json::json!({ *key: inner }));
        self.insert(&object, Some(at[depth]), &nested);
        Ok(())
    }

    fn insert(&mut self, into: &Container, key: Option<&str>, value: &Value) {
        let eol = text::line_ending(&self.text);
        let unit = indent_unit(&self.text).to_owned();
        let label = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let block = |indent: &str| {
            format!("{eol}{indent}{label}{}", indented(value, &unit).replace('\n', &format!("{eol}{indent}")))
        };
        let Some(last) = into.members.last() else {
            let outer = self.indent_at(into.range.start);
            let added = format!("{}{eol}{outer}", block(&format!("{outer}{unit}")));
            return self.text.insert_str(into.range.start + 1, &added);
        };
        let own_line = self.text[..last.start].trim_end_matches([' ', '\t']).ends_with('\n');
        let added = if own_line { block(self.indent_at(last.start)) } else { format!(" {label}{}", inline(value)) };
        let comma = self.comma_after(last.end);
        let end = comma.map_or(last.end, |comma| comma + 1);
        // A comment at the end of the line stays with the member that it is about.
        let line = first_line(&self.text[end..]);
        let at = if own_line && line.trim_start().starts_with("//") { end + line.len() } else { end };
        self.text.insert_str(at, &if comma.is_some() { added + "," } else { added });
        if comma.is_none() {
            self.text.insert(last.end, ',');
        }
    }

    /// Removes a property or an element, if it is there.
    pub(super) fn remove(&mut self, at: Location<'_>) -> Edited {
        let Some((key, parent)) = at.split_last() else { return Ok(()) };
        let found = self.reach(parent, |node, depth| {
            Ok(member(node, key).filter(|_| depth == parent.len()).map(|(n, _)| (container(node), n)))
        })?;
        let Some((from, n)) = found else { return Ok(()) };
        let (own, comma) = (from.members[n].clone(), self.comma_after(from.members[n].end));
        let mut end = own.end;
        if let Some(comma) = comma {
            self.text.remove(comma);
        } else if n == 0 {
            let closing = format!("{}{}", text::line_ending(&self.text), self.indent_at(from.range.start));
            end += if self.text[end..].starts_with(&closing) { closing.len() } else { 0 };
        }
        let previous_end = n.checked_sub(1).map_or(from.range.start + 1, |previous| from.members[previous].end);
        self.text.replace_range(self.start_of_gap(previous_end, own.start, end)..end, "");
        if comma.is_none()
            && let Some(before) = n.checked_sub(1).and_then(|previous| self.comma_after(from.members[previous].end))
        {
            self.text.remove(before);
        }
        Ok(())
    }

    /// Where the space that leads up to a member starts: its indentation, and one line break.
    fn start_of_gap(&self, previous_end: usize, start: usize, end: usize) -> usize {
        let before = self.text[..start].trim_end_matches([' ', '\t']);
        let Some(above) = before.strip_suffix("\r\n").or_else(|| before.strip_suffix('\n')) else {
            return before.len();
        };
        // Joining what follows to a line comment would comment it out.
        let joins = !first_line(&self.text[end..]).trim().is_empty();
        let commented = past_comments(&above[previous_end..])
            .and_then(|rest| past_comments(rest.trim_start_matches(',')))
            .is_none();
        if joins && commented { start } else { above.len() }
    }

    /// The comma that follows a position, past any space and comments.
    fn comma_after(&self, position: usize) -> Option<usize> {
        let rest = past_comments(&self.text[position..])?;
        rest.starts_with(',').then(|| self.text.len() - rest.len())
    }

    fn indent_at(&self, position: usize) -> &str {
        let line = self.text[..position].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }
}

/// For the parser a lone CR ends a line too, and with it a comment.
fn first_line(text: &str) -> &str {
    text.split(['\r', '\n']).next().unwrap_or_default()
}

/// What follows any space and comments; `None` if the text ends inside a comment.
fn past_comments(text: &str) -> Option<&str> {
    let mut rest = text.trim_start();
    loop {
        let (_, after) = match rest.split_at_checked(2) {
            Some(("//", comment)) => comment.split_once(['\r', '\n'])?,
            Some(("/*", comment)) => comment.split_once("*/")?,
            _ => return Some(rest),
        };
        rest = after.trim_start();
    }
}

fn indented(value: &Value, unit: &str) -> String {
    let mut bytes = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(unit.as_bytes());
    value
        .serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
        .expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

fn inline(value: &Value) -> String {
    indented(value, "").replace(",\n", ", ").replace('\n', "")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn comments_end_where_the_parser_ends_them() {
        for before in [
            "{\r\n\t\"a\": [\r\n\t\t1 // one\r\t]\r}",
            "{\"a\": [\n1 // one\r,\n]}",
            "{\"a\": [\n1 // one\r\r]\n}",
            "{\"a\": [\n[/* // */ 1]]}",
            "{\n\r\"a\": []}",
        ] {
            let mut document = Document::parse(before).unwrap();
            let index = document.get(&["a"]).unwrap().as_array().unwrap().len().to_string();
            document.push(&["a"], &json!({"b": 2})).unwrap();
            assert_eq!(document.get(&["a", &index]), Some(json!({"b": 2})), "{before:?}");
            document.remove(&["a", &index]).unwrap();
            assert_eq!(document.into_text(), before);
        }
    }

    #[test]
    fn a_removal_joins_nothing_to_a_comment() {
        let mut document = Document::parse("{\"a\": [ // the \"first\"\n1, 2\n]}").unwrap();
        document.remove(&["a", "0"]).unwrap();
        assert_eq!(document.get(&["a"]), Some(json!([2])));
    }
}
