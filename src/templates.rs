//! Fills in templates: those in `templates/`, which get installed, and the prompts that lie beside their code.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use serde_json::Value;

use crate::error::{Code, Error, Result};

const TEMPLATES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));

pub(crate) fn broken(name: &str, fault: impl std::fmt::Display) -> Error {
    Code::Internal.error(format!("The template {name} is broken: {fault}. Please report this."))
}

fn source(name: &str) -> Result<&'static str> {
    let found = TEMPLATES.iter().find(|(known, _)| *known == name);
    found.map(|(_, source)| *source).ok_or_else(|| broken(name, "it is missing"))
}

/// Fills in the file of that name in `templates/`.
pub(crate) fn render(name: &str, context: &Value) -> Result<String> {
    fill(name, source(name)?, context)
}

/// Fills in `source`. An error calls it `name`.
pub(crate) fn fill(name: &str, source: &str, context: &Value) -> Result<String> {
    let filled = environment().and_then(|environment| environment.render_str(source, Serde(context)));
    filled.map_err(|fault| broken(name, fault))
}

/// A line that holds only a tag leaves nothing behind, and an unknown variable is an error.
fn environment() -> std::result::Result<minijinja::Environment<'static>, minijinja::Error> {
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?;
    let mut environment = minijinja::Environment::new();
    environment.set_syntax(syntax);
    environment.set_undefined_behavior(minijinja::UndefinedBehavior::Strict);
    Ok(environment)
}
