//! A field of a payload that goes by one name, or by any of several.

use serde::Deserialize;
use serde_json::Value;

/// In a harness's file it is a string or a list. The first that is present counts.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Written")]
pub(crate) struct Names(Vec<String>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Written {
    One(String),
    Several(Vec<String>),
}

impl From<Written> for Names {
    fn from(written: Written) -> Self {
        match written {
            Written::One(name) => Self(vec![name]),
            Written::Several(names) => Self(names),
        }
    }
}

impl Names {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// The one to write, or to show in a message.
    pub(crate) fn first(&self) -> &str {
        self.iter().next().unwrap_or_default()
    }

    /// For names that are JSON pointers. It is null if none is present.
    pub(crate) fn pointed_at<'v>(&self, payload: &'v Value) -> &'v Value {
        first_present(self.iter().filter_map(|pointer| payload.pointer(pointer)))
    }

    /// For names that are keys. It is null if none is present.
    pub(crate) fn field_of<'v>(&self, input: &'v Value) -> &'v Value {
        first_present(self.iter().filter_map(|key| input.get(key)))
    }
}

/// An empty text counts only if there is nothing better.
fn first_present<'v>(values: impl Iterator<Item = &'v Value>) -> &'v Value {
    values.min_by_key(|value| (value.is_null(), *value == "")).unwrap_or(&Value::Null)
}
