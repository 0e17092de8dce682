//! The JSON Schemas that agents are given, and the check of their answers.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::text::{self, json, secrets};

/// In the strict form that Codex's API demands.
pub(crate) fn of<T: JsonSchema>() -> Value {
    // Claude Code refuses a schema that names draft 2020-12.
    let mut settings = SchemaSettings::draft07();
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let strict = settings.with_transform(RecursiveTransform(make_strict));
    strict.into_generator().into_root_schema_for::<T>().to_value()
}

fn make_strict(schema: &mut Schema) {
    schema.remove("format");
    if let Some(Value::Object(properties)) = schema.get("properties") {
        let names = properties.keys().cloned().collect();
        schema.insert("required".into(), names);
        schema.insert("additionalProperties".into(), false.into());
    }
}

/// Checks an answer and redacts it. Keys that the schema lacks are dropped. `name` is what the fault calls it.
pub(crate) fn read<T: DeserializeOwned>(mut answer: Value, name: &str) -> Result<T, String> {
    secrets::redact_json(&mut answer);
    // The fault may quote a value of any length.
    json::typed(&answer).map_err(|fault| format!("{name} does not fit the schema {}", text::clip(&fault, 300)))
}
