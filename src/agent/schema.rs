//! The JSON Schemas that agents are given, and the check of their answers.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::text::{json, secrets};

fn settings() -> SchemaSettings {
    // Claude Code refuses a schema that names draft 2020-12.
    SchemaSettings::draft07().with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true))
}

/// In the strict form that Codex's API demands.
pub(crate) fn of<T: JsonSchema>() -> Value {
    let strict = RecursiveTransform(|schema: &mut Schema| {
        schema.remove("format");
        if let Some(names) =
            schema.get("properties").and_then(Value::as_object).map(|all| all.keys().cloned().collect())
        {
            schema.insert("required".into(), names);
            schema.insert("additionalProperties".into(), false.into());
        }
    });
    settings().with_transform(strict).into_generator().into_root_schema_for::<T>().to_value()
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
