//! Edits JSON text in place. Adding only inserts bytes, and removing takes exactly those bytes out again.
//!
//! A formatting-preserving tree would reflow inline containers, and then the user's bytes could not be given back.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;

use super::formatting::{indent_unit, split_bom};
use crate::text::{self, json};

/// A fault gives its position.
pub(super) type Edited<T = ()> = Result<T, String>;

/// Object keys and array indexes from the root.
pub(super) type JsonPath<'a> = &'a [&'a str];

pub(super) struct JsonDocument {
    bom: String,
    text: String,
}

/// An object or an array, and the extent of each member.
struct Container {
    range: Range<usize>,
    members: Vec<Range<usize>>,
    /// That of the nearest member around it that has a line of its own. No edit beside it changes this.
    indent: String,
}

fn extent(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// A property of an object, or an element of an array.
struct Member<'t, 'a> {
    index: usize,
    value: &'t ast::Value<'a>,
}

/// Where a key is repeated, readers take the last.
fn member<'t, 'a>(parent: &'t ast::Value<'a>, key: &str) -> Option<Member<'t, 'a>> {
    match parent {
        ast::Value::Object(object) => {
            let index = object.properties.iter().rposition(|property| property.name.as_str() == key)?;
            Some(Member { index, value: &object.properties[index].value })
        }
        ast::Value::Array(array) => {
            let index: usize = key.parse().ok()?;
            Some(Member { index, value: array.elements.get(index)? })
        }
        _ => None,
    }
}

/// The node at `at`, if it is there.
fn find<'t, 'a>(root: &'t ast::Value<'a>, at: JsonPath<'_>) -> Option<&'t ast::Value<'a>> {
    at.iter().try_fold(root, |node, key| Some(member(node, key)?.value))
}

/// The last node that exists on the way to `at`, and how many keys lead to it.
fn deepest<'t, 'a>(root: &'t ast::Value<'a>, at: JsonPath<'_>) -> (&'t ast::Value<'a>, usize) {
    let mut node = root;
    for (depth, key) in at.iter().enumerate() {
        match member(node, key) {
            Some(child) => node = child.value,
            None => return (node, depth),
        }
    }
    (node, at.len())
}

fn member_extents(node: &ast::Value<'_>) -> Vec<Range<usize>> {
    match node {
        ast::Value::Object(object) => object.properties.iter().map(extent).collect(),
        ast::Value::Array(array) => array.elements.iter().map(extent).collect(),
        _ => Vec::new(),
    }
}

impl JsonDocument {
    pub(super) fn parse(text: &str) -> Edited<Self> {
        let (bom, text) = split_bom(text);
        let document = Self { bom: bom.to_owned(), text: text.to_owned() };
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

    /// The last node that exists on the way to `at`.
    fn container(&self, root: &ast::Value<'_>, at: JsonPath<'_>) -> Container {
        let mut node = root;
        let mut indent = self.indent_at(root.start());
        for key in at {
            let Some(Member { index, value }) = member(node, key) else { break };
            let start = member_extents(node)[index].start;
            if self.has_own_line(start) {
                indent = self.indent_at(start);
            }
            node = value;
        }
        Container { range: extent(node), members: member_extents(node), indent: indent.to_owned() }
    }

    fn has_own_line(&self, start: usize) -> bool {
        self.text[..start].trim_end_matches([' ', '\t']).ends_with('\n')
    }

    fn fault(&self, node: &ast::Value<'_>, fault: &str) -> String {
        let column = self.text[..node.start()].rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        format!("line {}, column {column}: {fault}", text::line_of(&self.text, node.start()))
    }

    pub(super) fn get(&self, at: JsonPath<'_>) -> Option<Value> {
        find(&self.root().ok()?, at).map(|node| node.clone().into())
    }

    /// The text of the node at `at`, as it is written.
    fn source(&self, at: JsonPath<'_>) -> Option<&str> {
        find(&self.root().ok()?, at).map(|node| &self.text[extent(node)])
    }

    /// Whether the container at `at` holds nothing, not even a comment.
    pub(super) fn is_blank(&self, at: JsonPath<'_>) -> bool {
        self.source(at).is_some_and(|text| text.starts_with(['{', '[']) && text[1..text.len() - 1].trim().is_empty())
    }

    /// Whether `at` is an object that has members, on one line.
    pub(super) fn is_one_line_object(&self, at: JsonPath<'_>) -> bool {
        let Ok(root) = self.root() else { return false };
        let Some(ast::Value::Object(object)) = find(&root, at) else { return false };
        !object.properties.is_empty() && !self.text[extent(object)].contains('\n')
    }

    pub(super) fn set(&mut self, at: JsonPath<'_>, value: &Value) -> Edited {
        let found = find(&self.root()?, at).map(extent);
        match found {
            Some(_) if self.get(at).as_ref() == Some(value) => {}
            Some(range) => self.text.replace_range(range, &inline(value)),
            None => self.create(at, value.clone())?,
        }
        Ok(())
    }

    /// Appends to the array at `at`, which is made if need be.
    pub(super) fn push(&mut self, at: JsonPath<'_>, value: &Value) -> Edited {
        let root = self.root()?;
        let array = match find(&root, at) {
            None => None,
            Some(ast::Value::Array(_)) => Some(self.container(&root, at)),
            Some(other) => return Err(self.fault(other, &format!("`{}` must be a list", at.join(".")))),
        };
        match array {
            Some(array) => self.insert(&array, None, value),
            None => self.create(at, Value::Array(vec![value.clone()]))?,
        }
        Ok(())
    }

    /// Adds a value that is not there yet, with each object that is missing on the way to it.
    fn create(&mut self, at: JsonPath<'_>, value: Value) -> Edited {
        let root = self.root()?;
        let (node, depth) = deepest(&root, at);
        if !matches!(node, ast::Value::Object(_)) {
            return Err(self.fault(node, &format!("`{}` must be an object", at[..depth].join("."))));
        }
        let object = self.container(&root, at);
        let nested = at[depth + 1..].iter().rev().fold(value, |inner, key| serde_json::json!({ *key: inner }));
        self.insert(&object, Some(at[depth]), &nested);
        Ok(())
    }

    /// Adds a last member, laid out like the one before it.
    fn insert(&mut self, into: &Container, key: Option<&str>, value: &Value) {
        let label = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let Some(last) = into.members.last() else { return self.insert_first(into, &label, value) };
        let has_own_line = self.has_own_line(last.start);
        let added = if has_own_line {
            self.on_new_line(self.indent_at(last.start), &label, value)
        } else {
            format!(" {label}{}", inline(value))
        };
        let trailing_comma = self.comma_after(last.end);
        let mut position = trailing_comma.map_or(last.end, |comma| comma + 1);
        // A comment at the end of the line stays with the member that it is about.
        let rest_of_line = first_line(&self.text[position..]);
        if has_own_line && rest_of_line.trim_start().starts_with("//") {
            position += rest_of_line.len();
        }
        if trailing_comma.is_some() {
            self.text.insert_str(position, &format!("{added},"));
        } else {
            self.text.insert_str(position, &added);
            self.text.insert(last.end, ',');
        }
    }

    fn insert_first(&mut self, into: &Container, label: &str, value: &Value) {
        let outer = &into.indent;
        let inner = format!("{outer}{}", indent_unit(&self.text));
        let added = self.on_new_line(&inner, label, value) + &self.line_break(outer);
        self.text.insert_str(into.range.start + 1, &added);
    }

    fn on_new_line(&self, indent: &str, label: &str, value: &Value) -> String {
        let line_break = self.line_break(indent);
        let lines = indented(value, indent_unit(&self.text)).replace('\n', &line_break);
        format!("{line_break}{label}{lines}")
    }

    fn line_break(&self, indent: &str) -> String {
        format!("{}{indent}", text::line_ending(&self.text))
    }

    /// Removes a property or an element, if it is there.
    pub(super) fn remove(&mut self, at: JsonPath<'_>) -> Edited {
        let Some((key, parent)) = at.split_last() else { return Ok(()) };
        let root = self.root()?;
        let Some(Member { index, .. }) = find(&root, parent).and_then(|node| member(node, key)) else { return Ok(()) };
        let from = self.container(&root, parent);
        self.remove_member(&from, index);
        Ok(())
    }

    /// Takes out the member, the space before it, and one comma: its own, or else that of the member before it.
    fn remove_member(&mut self, from: &Container, index: usize) {
        let Range { start, mut end } = from.members[index];
        let previous_end = from.members[..index].last().map(|previous| previous.end);
        let own_comma = self.comma_after(end);
        if let Some(comma) = own_comma {
            self.text.remove(comma);
        } else if previous_end.is_none() {
            // The only member also takes the line break before the closing bracket with it.
            let closing = self.line_break(&from.indent);
            if self.text[end..].starts_with(&closing) {
                end += closing.len();
            }
        }
        let gap = self.start_of_gap(previous_end.unwrap_or(from.range.start + 1), start..end);
        self.text.replace_range(gap..end, "");
        if own_comma.is_none()
            && let Some(comma) = previous_end.and_then(|previous_end| self.comma_after(previous_end))
        {
            self.text.remove(comma);
        }
    }

    /// Where the space that leads up to a member starts: its indentation, and one line break.
    fn start_of_gap(&self, previous_end: usize, member: Range<usize>) -> usize {
        let before = self.text[..member.start].trim_end_matches([' ', '\t']);
        let Some(above) = before.strip_suffix("\r\n").or_else(|| before.strip_suffix('\n')) else {
            return before.len();
        };
        // Joining what follows to a line comment would comment it out.
        let has_more_on_line = !first_line(&self.text[member.end..]).trim().is_empty();
        if has_more_on_line && ends_in_comment(&above[previous_end..]) { member.start } else { above.len() }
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

/// Of the space, comma and comments between two members.
fn ends_in_comment(gap: &str) -> bool {
    past_comments(gap).and_then(|rest| past_comments(rest.trim_start_matches(','))).is_none()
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
            let mut document = JsonDocument::parse(before).unwrap();
            let index = document.get(&["a"]).unwrap().as_array().unwrap().len().to_string();
            document.push(&["a"], &json!({"b": 2})).unwrap();
            assert_eq!(document.get(&["a", &index]), Some(json!({"b": 2})), "{before:?}");
            document.remove(&["a", &index]).unwrap();
            assert_eq!(document.into_text(), before);
        }
    }

    #[test]
    fn lists_on_one_line_come_back_in_any_order() {
        let before = r#"{"a": [ ],"b": [ ]}"#;
        for order in [["a", "b"], ["b", "a"]] {
            let mut document = JsonDocument::parse(before).unwrap();
            for key in order {
                document.push(&[key], &json!(1)).unwrap();
            }
            for key in order {
                document.remove(&[key, "0"]).unwrap();
            }
            assert_eq!(document.into_text(), before);
        }
    }

    #[test]
    fn a_removal_joins_nothing_to_a_comment() {
        let mut document = JsonDocument::parse("{\"a\": [ // the \"first\"\n1, 2\n]}").unwrap();
        document.remove(&["a", "0"]).unwrap();
        assert_eq!(document.get(&["a"]), Some(json!([2])));
    }
}
