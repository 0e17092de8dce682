//! Lays JSON out as Prettier does by default, so that a project's format check accepts what we write.

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use unicode_width::UnicodeWidthStr;

const WIDTH: usize = 80;
const TAB_WIDTH: usize = 2;

pub(super) struct Layout<'a> {
    /// What `root` was parsed from.
    pub source: &'a str,
    pub indent: &'a str,
    /// The keys that lead to each object that goes on one line if it fits, however it stands now.
    pub collapsible: &'a [Vec<String>],
}

/// One element of an array, or one property of an object.
struct JsonChild<'a> {
    /// `"key": `, or nothing in an array.
    label: String,
    keys: Vec<String>,
    start: usize,
    value: &'a Value<'a>,
}

impl Layout<'_> {
    pub(super) fn print(&self, root: &Value<'_>) -> String {
        self.fitted(root, &[], "", 0) + "\n"
    }

    /// `taken` is the width of whatever shares the value's line.
    fn fitted(&self, value: &Value<'_>, keys: &[String], indent: &str, taken: usize) -> String {
        let members = self.members(value, keys);
        let room = WIDTH.saturating_sub(taken + indent.replace('\t', &" ".repeat(TAB_WIDTH)).len());
        if let Some(line) = self.on_one_line(value, keys).filter(|line| members.is_empty() || line.width() <= room) {
            return line;
        }
        let inner = format!("{indent}{}", self.indent);
        let mut lines = String::new();
        for (n, member) in members.iter().enumerate() {
            let next = members.get(n + 1);
            let comma = if next.is_some() { "," } else { "" };
            let text = self.fitted(member.value, &member.keys, &inner, member.label.width() + comma.len());
            lines += &format!("{inner}{}{text}{comma}\n", member.label);
            if next.is_some_and(|next| self.line_breaks(member.value.end(), next.start) > 1) {
                lines.push('\n');
            }
        }
        match value {
            Value::Object(_) => format!("{{\n{lines}{indent}}}"),
            _ => format!("[\n{lines}{indent}]"),
        }
    }

    /// `None` for a value that takes several lines however short it is.
    fn on_one_line(&self, value: &Value<'_>, keys: &[String]) -> Option<String> {
        let members = self.members(value, keys);
        let (open, close) = match (value, members.first()) {
            (Value::Object(_), None) => ("{", "}"),
            (Value::Object(_), Some(first)) if self.stays_open(value, first, keys) => return None,
            (Value::Object(_), Some(_)) => ("{ ", " }"),
            (Value::Array(array), _) if is_table(&array.elements) => return None,
            (Value::Array(_), _) => ("[", "]"),
            _ => return Some(self.text_of(value).to_owned()),
        };
        let parts = members.iter().map(|each| Some(each.label.clone() + &self.on_one_line(each.value, &each.keys)?));
        Some(format!("{open}{}{close}", parts.collect::<Option<Vec<_>>>()?.join(", ")))
    }

    /// An object whose first key is on a line of its own was meant to be read that way.
    fn stays_open(&self, object: &Value<'_>, first: &JsonChild<'_>, keys: &[String]) -> bool {
        self.line_breaks(object.start(), first.start) > 0 && !self.collapsible.iter().any(|known| known == keys)
    }

    fn members<'v>(&self, value: &'v Value<'v>, keys: &[String]) -> Vec<JsonChild<'v>> {
        match value {
            Value::Object(object) => (object.properties.iter())
                .map(|property| JsonChild {
                    label: format!("{}: ", self.text_of(&property.name)),
                    keys: below(keys, property.name.as_str()),
                    start: property.start(),
                    value: &property.value,
                })
                .collect(),
            Value::Array(array) => (array.elements.iter().enumerate())
                .map(|(n, value)| JsonChild {
                    label: String::new(),
                    keys: below(keys, &n.to_string()),
                    start: value.start(),
                    value,
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    fn text_of(&self, node: &impl Ranged) -> &str {
        &self.source[node.start()..node.end()]
    }

    fn line_breaks(&self, from: usize, to: usize) -> usize {
        self.source[from..to].matches('\n').count()
    }
}

fn below(keys: &[String], key: &str) -> Vec<String> {
    [keys, &[key.to_owned()]].concat()
}

/// Several objects, or several arrays, with several members each.
fn is_table(rows: &[Value<'_>]) -> bool {
    rows.len() > 1
        && (rows.iter().all(|row| matches!(row, Value::Object(object) if object.properties.len() > 1))
            || rows.iter().all(|row| matches!(row, Value::Array(array) if array.elements.len() > 1)))
}
