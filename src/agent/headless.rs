//! The `[headless]` table of a file in `harnesses/`, and the command line that it gives.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use once_cell::sync::Lazy;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::codec::Format;
use crate::env;
use crate::harness::{self, Harness};
use crate::model::OutageReason;
use crate::text::secrets;

const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headless.rs"));

/// Where, in `{folder}`, a harness may be told to save its answer.
pub(super) const ANSWER_FILE: &str = "answer";

/// Words may hold `{folder}`, a private one for this run, `{dir}`, `{prompt}`, `{schema}`, `{schema-file}`,
/// `{model}` or `{effort}`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct Headless {
    pub output: Format,
    /// Set in the commands that its agent runs.
    pub markers: Vec<String>,
    argv: Vec<String>,
    unless_probing: Vec<String>,
    with_schema: Vec<String>,
    with_model: Vec<String>,
    with_effort: Vec<String>,
    last: Vec<String>,
    env: BTreeMap<String, String>,
    /// Written to `{folder}`.
    pub files: BTreeMap<String, String>,
    mentions: Option<Mentions>,
    /// Whether it prints as it goes, so that silence means trouble.
    pub streams: bool,
    start_apart_ms: u64,
    #[serde(skip)]
    last_start: Mutex<Option<Instant>>,
    pub retries: Option<Retries>,
    keeps: Keeps,
    base_url: BaseUrl,
    pub login: String,
    pub worker: Option<Worker>,
}

/// How to start a session that writes. Its words may also hold `{settings}`, `{approval}` and `{session}`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Worker {
    argv: Vec<String>,
    resume: Vec<String>,
    /// Where a hook must be approved: how to start the server that lists hooks, whose answer gives `{approval}`.
    #[serde(default, rename = "list-hooks")]
    list_hooks: Vec<String>,
    /// The template that gives `{settings}`.
    pub settings: String,
}

/// Each placeholder, and its value if it has one.
type Values<'a> = [(&'a str, Option<&'a str>)];

/// Where a harness takes `@path` in a prompt as an order to read that file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Mentions {
    Anywhere,
    WordStart,
}

/// How a harness that would retry for minutes shows a retry on stderr.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Retries {
    pub line: String,
    /// Marks the first of a series.
    pub first: Option<String>,
    /// What a retry means when its words do not say.
    pub otherwise: Option<OutageReason>,
}

/// The user's settings that the read-only flags would drop, although they say which service to ask.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keeps {
    /// In the harness's own folder.
    file: Option<String>,
    /// The key of a table of variables.
    env: String,
    /// Each of `keys` follows this, as `key=TOML`.
    flag: String,
    keys: Vec<String>,
    /// The one of `keys` that holds a table for each provider.
    providers: String,
    /// A provider's keys that hold a secret or a table of them, each with the key that names variables in its place.
    secrets: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BaseUrl {
    variable: Option<String>,
    /// A pointer into the kept settings, in which `{selected}` is the value of the key `selector`.
    setting: String,
    selector: String,
}

static ALL: Lazy<BTreeMap<&str, Headless>> = Lazy::new(|| {
    BUILT_IN.iter().map(|(id, json)| (*id, serde_json::from_str(json).expect("the tests load every harness"))).collect()
});

impl Headless {
    pub(super) fn of(harness: &Harness) -> &'static Self {
        &ALL[harness.id]
    }

    pub(super) fn all_markers() -> impl Iterator<Item = &'static str> {
        ALL.values().flat_map(|headless| &headless.markers).map(String::as_str)
    }

    /// Returns once another session of this harness may start.
    pub(super) fn wait_to_start(&self) {
        let mut last = self.last_start.lock().unwrap_or_else(PoisonError::into_inner);
        let passed = last.map_or(Duration::MAX, |last| last.elapsed());
        std::thread::sleep(Duration::from_millis(self.start_apart_ms).saturating_sub(passed));
        *last = Some(Instant::now());
    }

    pub(super) fn takes_prompt_as_argument(&self) -> bool {
        self.argv.iter().any(|word| word == "{prompt}")
    }

    /// The prompt in a form that the harness takes as plain text.
    pub(super) fn spell<'a>(&self, prompt: &'a str) -> Cow<'a, str> {
        let Some(mentions) = self.mentions else { return prompt.into() };
        let mut spelled = String::with_capacity(prompt.len());
        for (at, letter) in prompt.char_indices() {
            let is_hunk_mark = || prompt[at..].starts_with("@@ ") || prompt[at..].starts_with("@@\n");
            let starts_word = || !spelled.ends_with(|before: char| before.is_ascii_graphic()) && !is_hunk_mark();
            if letter == '@' && (mentions == Mentions::Anywhere || starts_word()) {
                spelled.push('\\');
            }
            spelled.push(letter);
        }
        if spelled.len() == prompt.len() {
            return prompt.into();
        }
        format!("At signs below may have a backslash added before them, which is not in the files.\n\n{spelled}").into()
    }

    pub(super) fn kept_settings(&self, harness: &Harness) -> Value {
        let file = self.keeps.file.as_ref().and_then(|file| Some(harness.home_dir().ok()?.join(file)));
        file.map(|file| harness::read_settings(&file)).unwrap_or_default()
    }

    /// Anyone on the machine can read a command line, so secrets leave the settings. Returns the variables that hold them.
    pub(super) fn take_secrets(&self, kept: &mut Value) -> Vec<(String, String)> {
        let mut variables = Vec::new();
        let providers = kept.get_mut(&self.keeps.providers).and_then(Value::as_object_mut);
        for provider in providers.into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut) {
            for (literal, named) in &self.keeps.secrets {
                let Some(secret) = provider.remove(literal) else { continue };
                let mut names = into_variables(secret, &mut variables);
                match (provider.remove(named), &mut names) {
                    (Some(Value::Object(theirs)), Value::Object(names)) => names.extend(theirs),
                    (Some(theirs), names) => *names = theirs,
                    (None, _) => {}
                }
                provider.insert(named.clone(), names);
            }
        }
        variables
    }

    pub(super) fn arguments(&self, kept: &Value, values: &Values<'_>, probing: bool) -> Vec<String> {
        let settings = self.keeps.keys.iter().filter_map(|key| Some(format!("{key}={}", inline_toml(kept.get(key)?)?)));
        // A secret for which the harness takes no variable stays behind, with its setting.
        let settings = settings.filter(|setting| secrets::find(setting).next().is_none());
        let mut words = filled(&self.argv, values);
        words.extend(settings.flat_map(|setting| [self.keeps.flag.clone(), setting]));
        let unless_probing: &[String] = if probing { &[] } else { &self.unless_probing };
        let rest = [unless_probing, &self.with_schema, &self.with_model, &self.with_effort, &self.last];
        words.extend(rest.into_iter().flat_map(|group| filled(group, values)));
        words
    }

    pub(super) fn worker_arguments(&self, values: &Values<'_>) -> Vec<String> {
        let groups = self
            .worker
            .iter()
            .flat_map(|worker| [&worker.argv, &self.with_model, &self.with_effort, &worker.resume, &self.last]);
        groups.flat_map(|group| filled(group, values)).collect()
    }

    /// Empty where our hook needs no approval.
    pub(super) fn hook_listing_arguments(&self, settings: &str) -> Vec<String> {
        self.worker.iter().flat_map(|worker| filled(&worker.list_hooks, &[("{settings}", Some(settings))])).collect()
    }

    pub(super) fn environment(&self, kept: &Value) -> BTreeMap<String, String> {
        let table = kept[&self.keeps.env].as_object().into_iter().flatten();
        let kept = table.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
        kept.chain(self.env.iter().map(|(name, ours)| (name.clone(), merged(env::var(name), ours)))).collect()
    }

    /// Where the user has told the harness to find its API.
    pub(super) fn base_url(&self, kept: &Value) -> Option<String> {
        let BaseUrl { variable, setting, selector } = &self.base_url;
        let selected = || kept.pointer(&setting.replace("{selected}", kept[selector].as_str()?))?.as_str();
        let from_variable = |name: &String| self.environment(kept).remove(name).or_else(|| env::var(name));
        selected().map(str::to_owned).or_else(|| variable.as_ref().and_then(from_variable))
    }
}

/// A group of words, or none of them if one needs a value that is absent.
fn filled(words: &[String], values: &Values<'_>) -> Vec<String> {
    let fill = |word: &String| match values.iter().find(|(name, _)| word.contains(name)) {
        Some((name, value)) => value.map(|value| word.replace(name, value)),
        None => Some(word.clone()),
    };
    words.iter().map(fill).collect::<Option<_>>().unwrap_or_default()
}

/// `secret` with the name of a new variable in place of each string.
fn into_variables(secret: Value, variables: &mut Vec<(String, String)>) -> Value {
    match secret {
        Value::String(text) => {
            let name = format!("AGENT_OPS_PROVIDER_SECRET_{}", variables.len());
            variables.push((name.clone(), text));
            name.into()
        }
        Value::Object(table) => table.into_iter().map(|(key, value)| (key, into_variables(value, variables))).collect(),
        other => other,
    }
}

pub(super) fn inline_toml(value: &Value) -> Option<toml_edit::Value> {
    serde::Serialize::serialize(value, toml_edit::ser::ValueSerializer::new()).ok()
}

/// A variable that holds settings as JSON keeps the user's other keys.
fn merged(theirs: Option<String>, ours: &str) -> String {
    match (theirs.and_then(|theirs| serde_json::from_str(&theirs).ok()), serde_json::from_str(ours)) {
        (Some(Value::Object(mut all)), Ok(Value::Object(ours))) => {
            all.extend(ours);
            Value::Object(all).to_string()
        }
        _ => ours.to_owned(),
    }
}
