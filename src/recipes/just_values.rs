//! Works out just's expressions, as far as they are strings, variables and joins of those.

use super::book::{MAX_VALUE_BYTES, Parameter, UNKNOWN_VALUE, Values};
use super::statements::split_outside_quotes;

/// A line with each `{{expression}}` replaced. `folder` holds the justfile.
pub(super) fn interpolate(line: &str, values: &Values, folder: &str) -> String {
    let mut result = String::new();
    let mut rest = line;
    while let Some((before, after)) = rest.split_once("{{") {
        result += before;
        if let Some(later) = after.strip_prefix("{{") {
            result += "{{";
            rest = later;
            continue;
        }
        let (expression, later) = after.split_once("}}").unwrap_or((after, ""));
        let has_room = result.len() <= MAX_VALUE_BYTES;
        result += &if has_room { evaluate(expression, values, folder) } else { UNKNOWN_VALUE.to_owned() };
        rest = later;
    }
    result + rest
}

pub(super) fn evaluate(expression: &str, values: &Values, folder: &str) -> String {
    let mut value = String::new();
    for summand in split_outside_quotes(expression, '+') {
        for (at, term) in split_outside_quotes(summand, '/').into_iter().enumerate() {
            let Some(part) = term_value(term.trim(), values, folder).filter(|_| value.len() <= MAX_VALUE_BYTES) else {
                return UNKNOWN_VALUE.to_owned();
            };
            value.extend((at > 0).then_some('/'));
            value += &part;
        }
    }
    value
}

/// `given` holds the arguments from the parameter's own onwards.
pub(super) fn of_parameter(parameter: &Parameter, given: &[String], values: &Values, folder: &str) -> String {
    match (given.first(), &parameter.default) {
        (Some(_), _) if parameter.takes_the_rest => given.join(" "),
        (Some(argument), _) => argument.clone(),
        (None, Some(default)) => evaluate(default, values, folder),
        (None, None) if parameter.is_required => UNKNOWN_VALUE.to_owned(),
        (None, None) => String::new(),
    }
}

/// What lies between a pair of quotes.
pub(super) fn string(term: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| term.strip_prefix(quote)?.strip_suffix(quote))
}

fn term_value(term: &str, values: &Values, folder: &str) -> Option<String> {
    if let Some(text) = string(term) {
        return Some(text.replace("\\\"", "\""));
    }
    if let Some(command) = term.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
        return Some(format!("$( {})", command.trim_matches('`')));
    }
    let Some((function, arguments)) = term.strip_suffix(')').and_then(|call| call.split_once('(')) else {
        return values.get(term).cloned();
    };
    let arguments: Vec<_> = split_outside_quotes(arguments, ',').into_iter().map(|word| string(word.trim())).collect();
    match (function, &arguments[..]) {
        ("justfile_directory" | "justfile_dir", _) => Some(folder.to_owned()),
        ("home_directory" | "home_dir", _) => Some("${HOME}".to_owned()),
        ("just_executable", _) => Some("just".to_owned()),
        ("env" | "env_var", [Some(name)]) => Some(format!("${{{name}}}")),
        ("env" | "env_var_or_default", [Some(name), Some(default)]) => Some(format!("${{{name}:-{default}}}")),
        _ => None,
    }
}
