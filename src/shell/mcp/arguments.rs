//! Finds an MCP tool's arguments by name, whether that is `file_path`, `filePath` or `file-path`.
//!
//! Each `names` is a list with spaces between, in lower case and without `_` or `-`.

use serde_json::Value;

#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(pub &'a Value);

impl<'a> Arguments<'a> {
    pub(super) fn values(self, names: &'static str) -> impl Iterator<Item = &'a Value> {
        let fields = self.0.as_object().into_iter().flatten();
        fields.filter(move |(key, value)| !value.is_null() && is_among(key, names)).map(|(_, value)| value)
    }

    pub(super) fn has(self, names: &'static str) -> bool {
        self.values(names).next().is_some()
    }

    pub(super) fn is_on(self, names: &'static str) -> bool {
        self.values(names).any(|value| *value == true || value == "true")
    }

    pub(super) fn is_off(self, names: &'static str) -> bool {
        self.values(names).any(|value| *value == false || value == "false")
    }

    /// Each string that is such an argument, or an item of one.
    pub(super) fn texts(self, names: &'static str) -> impl Iterator<Item = &'a str> {
        self.values(names).flat_map(items).filter_map(Value::as_str).filter(|text| !text.is_empty())
    }

    pub(super) fn text(self, names: &'static str) -> Option<&'a str> {
        self.texts(names).next()
    }

    /// Of URLs, only those of files count.
    pub(super) fn paths(self, names: &'static str) -> Vec<String> {
        let paths = self.texts(names).filter_map(|text| match text.strip_prefix("file://") {
            Some(path) => Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()),
            None => (!text.contains("://")).then(|| text.to_owned()),
        });
        paths.collect()
    }

    /// The objects that are such an argument, or an item of one.
    pub(super) fn objects(self, names: &'static str) -> impl Iterator<Item = &'a Value> {
        self.values(names).flat_map(items).filter(|item| item.is_object())
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn is_among(key: &str, names: &str) -> bool {
    let letters = key.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    names.split_ascii_whitespace().any(|name| letters.clone().eq(name.bytes()))
}
