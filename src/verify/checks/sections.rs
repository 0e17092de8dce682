//! Puts the base's version of a part into a file whose other parts stay new.

use std::collections::BTreeSet;
use std::ops::Range;

use regex::{Regex, RegexBuilder};
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::catalogue::Section;
use super::outline;
use crate::text::{self, json};

/// The two versions of the checks in one file, and the new file with the old checks.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Splice {
    pub old_checks: String,
    pub new_checks: String,
    pub restored: String,
}

impl Splice {
    /// A file whose checks have not been looked for yet.
    pub(super) fn of_nothing(new: &str) -> Self {
        Self { restored: new.to_owned(), ..Self::default() }
    }

    /// Adds a splice that was made of [`Self::restored`].
    pub(super) fn and(&mut self, next: Option<Self>) {
        if let Some(next) = next.filter(Self::differs) {
            self.old_checks += &next.old_checks;
            self.new_checks += &next.new_checks;
            self.restored = next.restored;
        }
    }

    pub(super) fn differs(&self) -> bool {
        self.old_checks != self.new_checks
    }
}

/// `None` if the file does not parse. A version that is absent is empty.
pub(super) fn splice(section: &Section, file_name: &str, old: &str, new: &str) -> Option<Splice> {
    if let Some(pattern) = &section.pattern {
        let part = compile(pattern);
        let ranges = |text| part.find_iter(text).map(|found| found.range()).collect::<Vec<_>>();
        return Some(splice_ranges(old, &ranges(old), new, &ranges(new), section.before.as_deref()));
    }
    if section.block.is_some() || section.whole_if.is_some() {
        return Some(splice_blocks(section, old, new));
    }
    let keys: Vec<_> = section.keys.iter().map(|key| key.split('.').collect()).collect();
    match file_name.rsplit('.').next() {
        Some("toml") => splice_toml(&keys, section, old, new),
        _ => splice_json(&keys, old, new),
    }
}

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).build().expect("built-in patterns compile")
}

fn splice_blocks(section: &Section, old: &str, new: &str) -> Splice {
    let first_line = section.block.as_deref().map(compile);
    let [old_blocks, new_blocks] =
        [old, new].map(|text| first_line.as_ref().map(|it| blocks(it, text)).unwrap_or_default());
    let is_whole = section.whole_if.as_deref().map(compile).is_some_and(|sign| {
        sign.is_match(old) || sign.is_match(new) || (!old_blocks.is_empty() && old_blocks.len() != new_blocks.len())
    });
    if is_whole {
        return Splice { old_checks: old.into(), new_checks: new.into(), restored: old.into() };
    }
    splice_ranges(old, &old_blocks, new, &new_blocks, None)
}

fn blocks(first_line: &Regex, text: &str) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    for found in first_line.find_iter(text) {
        let start = text[..found.end()].rfind('\n').map_or(0, |newline| newline + 1);
        if blocks.last().is_none_or(|last| last.end <= start) {
            blocks.push(start..outline::end_of_block(text, start));
        }
    }
    blocks
}

/// The old parts take the places of the new ones, in order. Those that are left over go before `anchor`, or at the end.
pub(super) fn splice_ranges(
    old: &str,
    old_parts: &[Range<usize>],
    new: &str,
    new_parts: &[Range<usize>],
    anchor: Option<&str>,
) -> Splice {
    let mut to_put_back = old_parts.iter().map(|range| &old[range.clone()]);
    let mut restored = String::new();
    let mut from = 0;
    for range in new_parts {
        restored += &new[from..range.start];
        restored += &to_put_back.next().map(whole_lines).unwrap_or_default();
        from = range.end;
    }
    restored += &new[from..];

    let left_over: String = to_put_back.map(whole_lines).collect();
    match anchor.map(|anchor| restored.find(anchor)) {
        Some(Some(at)) => restored.insert_str(at, &left_over),
        None if !left_over.is_empty() => restored = whole_lines(&restored) + &left_over,
        _ => {}
    }
    Splice { old_checks: joined(old, old_parts), new_checks: joined(new, new_parts), restored }
}

fn joined(text: &str, parts: &[Range<usize>]) -> String {
    parts.iter().map(|range| whole_lines(text[range.clone()].trim_end())).collect()
}

/// With a newline at its end, unless it is empty.
pub(super) fn whole_lines(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

/// Each key is the path to a value.
pub(super) fn splice_json(keys: &[Vec<&str>], old: &str, new: &str) -> Option<Splice> {
    let old = if old.is_empty() { Value::Null } else { json::parse(old).ok()? };
    let mut document = json::parse(new).ok()?;
    let mut splice = Splice::default();
    for key in keys {
        let old_value = json_at(&old, key);
        let new_value = json_at(&document, key);
        let describe = |value: Option<&Value>| value.map(|value| format!("{}: {value:#}\n", key.join(".")));
        splice.old_checks.extend(describe(old_value));
        // The order of an object's keys is no change.
        splice.new_checks.extend(describe(if old_value == new_value { old_value } else { new_value }));
        if old_value != new_value {
            set_json(&mut document, key, old_value)?;
        }
    }
    splice.restored = format!("{document:#}\n");
    Some(splice)
}

fn json_at<'v>(document: &'v Value, key: &[&str]) -> Option<&'v Value> {
    key.iter().try_fold(document, |value, name| value.get(name))
}

fn set_json(document: &mut Value, key: &[&str], value: Option<&Value>) -> Option<()> {
    let (last, parents) = key.split_last()?;
    let mut object = document.as_object_mut()?;
    for name in parents {
        object = object.entry(*name).or_insert(Map::new().into()).as_object_mut()?;
    }
    match value {
        Some(value) => object.insert((*last).to_owned(), value.clone()),
        None => object.shift_remove(*last),
    };
    Some(())
}

fn splice_toml(keys: &[Vec<&str>], section: &Section, old: &str, new: &str) -> Option<Splice> {
    let old_document: DocumentMut = text::without_bom(old).parse().ok()?;
    let new_document: DocumentMut = text::without_bom(new).parse().ok()?;
    let mut document = new_document.clone();
    let mut keys = keys.to_vec();
    for table in &section.additive_keys {
        keys.extend(keys_of(&old_document, table).filter(|key| toml_at(&document, key).is_none()));
    }
    for (table, pattern) in &section.keys_with {
        let name = compile(pattern);
        let all: BTreeSet<_> = keys_of(&old_document, table).chain(keys_of(&new_document, table)).collect();
        keys.extend(all.into_iter().filter(|key| name.is_match(key[1])));
    }
    let mut splice = Splice::default();
    for key in &keys {
        let old_item = toml_at(&old_document, key);
        let old_checks = old_item.map(|item| describe_toml(key, item));
        let new_checks = toml_at(&document, key).map(|item| describe_toml(key, item));
        if old_checks != new_checks {
            set_toml(&mut document, key, old_item)?;
        }
        splice.old_checks.extend(old_checks);
        splice.new_checks.extend(new_checks);
    }
    splice.restored = document.to_string();
    Some(splice)
}

fn keys_of<'d>(document: &'d DocumentMut, table: &'d str) -> impl Iterator<Item = Vec<&'d str>> {
    let entries = document.get(table).and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter);
    entries.map(move |(name, _)| vec![table, name])
}

fn toml_at<'d>(document: &'d DocumentMut, key: &[&str]) -> Option<&'d Item> {
    key.iter().try_fold(document.as_item(), |item, name| item.get(name))
}

/// A line for each value, so that neither comments nor the way of writing a table are a change.
fn describe_toml(key: &[&str], item: &Item) -> String {
    if let Some(table) = item.as_table_like() {
        let entries: String =
            table.iter().map(|(name, inner)| describe_toml(&[key, &[name]].concat(), inner)).collect();
        // An empty table counts: it makes pytest take its settings from this file.
        return if entries.is_empty() { format!("[{}]\n", key.join(".")) } else { entries };
    }
    let Ok(mut value) = item.clone().into_value() else { return String::new() };
    value.decor_mut().clear();
    format!("{} = {value}\n", key.join("."))
}

fn set_toml(document: &mut DocumentMut, key: &[&str], item: Option<&Item>) -> Option<()> {
    let (last, parents) = key.split_last()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for name in parents {
        table = table.entry(name).or_insert(Item::Table(Table::new())).as_table_like_mut()?;
    }
    table.remove(last);
    // An inline value fits in any kind of table, and has no place in the old document to remember.
    if let Some(Ok(mut value)) = item.cloned().map(Item::into_value) {
        value.decor_mut().clear();
        table.insert(last, Item::Value(value));
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::super::catalogue::CATALOGUE;
    use super::*;

    fn restored(file: &str, old: &str, new: &str) -> String {
        let mut whole = Splice::of_nothing(new);
        let sections = CATALOGUE.runners.iter().flat_map(|tool| &tool.sections);
        for section in sections.filter(|section| section.files.cover(file.as_ref())) {
            whole.and(splice(section, file, old, &whole.restored));
        }
        whole.restored
    }

    #[test]
    fn the_runners_part_goes_back_and_the_rest_stays() {
        let surefire = "<plugin><artifactId>maven-surefire-plugin</artifactId><skip>BENT</skip></plugin>";
        for (file, old, new) in [
            (
                "pyproject.toml",
                "[tool.pytest.ini_options]\naddopts = 'OLD'\n",
                "[project]\nneeds = ['NEW']\n[tool.pytest.ini_options]\naddopts = 'BENT'\n",
            ),
            (
                "Cargo.toml",
                "[dev-dependencies]\nOLD = '1'\n",
                "[dev-dependencies]\nNEW = '1'\n[[test]]\nname = 'BENT'\n",
            ),
            ("package.json", r#"{"jest": {"a": "OLD"}}"#, r#"{"dependencies": {"NEW": "1"}, "mocha": {"BENT": 1}}"#),
            ("setup.cfg", "[tool:pytest]\na = OLD", "[tool:pytest]\r\n\r\na = BENT\r\n[options]\r\nb = NEW\r\n"),
            ("build.gradle", "test {\n  OLD()\n}\n", "test {\n  BENT()\n}\ndependencies {\n  NEW\n}\n"),
            ("a.ts", "if (import.meta.vitest) {\n  OLD\n}\n", "NEW\n\nif (import.meta.vitest) {\n  BENT\n}\n"),
            (
                "pom.xml",
                "<properties><groups>OLD</groups></properties>",
                &format!("<properties><a>NEW</a></properties><plugins>{surefire}</plugins>"),
            ),
        ] {
            let restored = restored(file, old, new);
            assert!(restored.contains("OLD") && restored.contains("NEW") && !restored.contains("BENT"), "{restored}");
        }
    }
}
