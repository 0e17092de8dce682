//! The JSON Schemas that agents are given, and the check of their answers.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::text::{json, secrets};

fn settings() -> SchemaSettings {
    // Claude Code refuses a schema that names draft 2020-12.
    let mut settings = SchemaSettings::draft07();
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    settings
}

/// In the strict form that Codex's API demands.
pub(crate) fn of<T: JsonSchema>() -> Value {
    let strict = settings().with_transform(RecursiveTransform(make_strict));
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
pub(crate) fn read<T: JsonSchema + DeserializeOwned>(mut answer: Value, name: &str) -> Result<T, String> {
    let schema = settings().into_generator().into_root_schema_for::<T>().to_value();
    jsonschema::validate(&schema, &answer).map_err(|fault| {
        format!("{name} does not fit the schema at `{}`: {}", fault.instance_path(), fault.masked())
    })?;
    secrets::redact_json(&mut answer);
    json::typed(&answer)
}
