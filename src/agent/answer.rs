//! What an agent said.

use serde_json::Value;

use crate::model::Usage;

/// How many opening braces are tried as the start of an object.
const MAX_OBJECT_STARTS: usize = 100;

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub text: String,
    /// Whether a harness that checks answers against the schema let this one through unchecked.
    pub(super) is_prose: bool,
    pub session_id: Option<String>,
    /// Those that the harness says it used, the busiest first.
    pub models: Vec<String>,
    pub usage: Usage,
}

impl Answer {
    /// The largest JSON object in it. Models that cannot be given a schema like to add a fence or a remark.
    pub(crate) fn object(&self) -> Option<Value> {
        if self.is_prose {
            return None;
        }
        let text = self.text.trim();
        let braces = text.match_indices('{').map(|(at, _)| at);
        let starts = braces.filter(|&at| may_introduce_object(&text[..at])).take(MAX_OBJECT_STARTS);
        starts.filter_map(|at| first_value(&text[at..])).max_by_key(|found| found.to_string().len())
    }
}

fn may_introduce_object(before: &str) -> bool {
    before.is_empty() || before.trim_end_matches(' ').ends_with(['\n', ':'])
}

fn first_value(text: &str) -> Option<Value> {
    serde_json::Deserializer::from_str(text).into_iter().next()?.ok()
}
