//! JSON as people save it: with a byte-order mark, comments or trailing commas.

mod layout;

use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::layout::Layout;

const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The syntax tree with byte ranges; `None` for a file with no value. The error gives the position.
pub(crate) fn syntax(text: &str) -> Result<Option<ast::Value<'_>>, String> {
    match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &OPTIONS) {
        Ok(parsed) => Ok(parsed.value),
        Err(error) => {
            Err(format!("line {}, column {}: {}", error.line_display(), error.column_display(), error.kind()))
        }
    }
}

pub fn parse(text: &str) -> Result<Value, String> {
    syntax(super::without_bom(text))?.map(Value::from).ok_or_else(|| "line 1, column 1: the file is empty".into())
}

/// Reads `value` as `T`. The error gives the path to the fault and, for an unknown key, the nearest known one.
pub(crate) fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| format!("at `{}`: {}", error.path(), explain(error.inner())))
}

/// Serde lists every known key after an unknown one; the nearest is the useful one.
pub(crate) fn explain(error: &impl ToString) -> String {
    let message = error.to_string();
    let mut quoted = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field")
        && let Some(key) = quoted.next()
        && let Some(known) = super::nearest(key, quoted)
    {
        return format!("unknown key `{key}`; the nearest known key is `{known}`");
    }
    message
}

/// Our own types have string keys and no failing `Serialize`, so this cannot fail.
pub(crate) fn value(data: &impl Serialize) -> Value {
    serde_json::to_value(data).expect("plain data serialises")
}

/// For a file, which a project's formatter may look at.
pub(crate) fn pretty(data: &impl Serialize) -> String {
    let text = format!("{:#}\n", value(data));
    laid_out(&text, "  ", &[]).unwrap_or(text)
}

/// The text as Prettier would print it, without comments; `None` if it is no JSON.
/// The objects at `collapsible` go on one line if they fit.
pub(crate) fn laid_out(source: &str, indent: &str, collapsible: &[Vec<String>]) -> Option<String> {
    Some(Layout { source, indent, collapsible }.print(&syntax(source).ok()??))
}

/// The name of an enum's variant, as JSON spells it.
pub(crate) fn word(variant: &impl Serialize) -> String {
    value(variant).as_str().unwrap_or_default().to_owned()
}
