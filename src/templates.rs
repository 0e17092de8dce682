//! The files in `templates/`.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use serde_json::Value;

use crate::error::{Code, Error, Result};

const TEMPLATES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));

pub(crate) fn broken(name: &str, fault: impl std::fmt::Display) -> Error {
    Code::Internal.error(format!("The template {name} is broken: {fault}. Please report this."))
}

pub(crate) fn source(name: &str) -> Result<&'static str> {
    let found = TEMPLATES.iter().find(|(known, _)| *known == name);
    found.map(|(_, source)| *source).ok_or_else(|| broken(name, "it is missing"))
}

pub(crate) fn render(name: &str, context: &Value) -> Result<String> {
    let source = source(name)?;
    let render = || {
        let mut templates = minijinja::Environment::new();
        templates.set_syntax(
            SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
        );
        templates.set_undefined_behavior(minijinja::UndefinedBehavior::Strict);
        templates.render_str(source, Serde(context))
    };
    render().map_err(|fault| broken(name, fault))
}
