//! The `[headless]` table of a file in `harnesses/`, and the command line that it gives.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use once_cell::sync::Lazy;
use serde::Deserialize;
use serde_json::Value;

use super::codec::OutputFormat;
use super::kept_settings::{KeptSettings, SettingsToKeep};
use super::own_home::OwnHome;
use crate::env;
use crate::harness::Harness;
use crate::model::OutageReason;

const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headless.rs"));

/// Where, in `{folder}`, a harness may be told to save its answer.
pub(super) const ANSWER_FILE: &str = "answer";

/// Words may hold `{folder}`, a private one for this run, `{dir}`, `{prompt}`, `{schema}`, `{schema-file}`,
/// `{model}` or `{effort}`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct Headless {
    pub output: OutputFormat,
    /// Set in the commands that its agent runs.
    pub markers: Vec<String>,
    argv: Vec<String>,
    unless_probing: Vec<String>,
    with_schema: Vec<String>,
    with_model: Vec<String>,
    with_effort: Vec<String>,
    last: Vec<String>,
    env: BTreeMap<String, String>,
    /// The caller's variables that would loosen the session.
    pub unset: Vec<String>,
    pub own_home: Option<OwnHome>,
    /// Written to `{folder}`.
    pub files: BTreeMap<String, String>,
    mentions: Option<Mentions>,
    /// Whether it prints as it goes, so that silence means trouble.
    pub streams: bool,
    start_apart_ms: u64,
    #[serde(skip)]
    last_start: Mutex<Option<Instant>>,
    pub retries: Option<Retries>,
    pub keeps: SettingsToKeep,
    base_url: BaseUrl,
    pub login: String,
    pub worker: Option<WorkerCommand>,
}

/// How to start a session that writes. Its words may also hold `{settings}`, `{approval}` and `{session}`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WorkerCommand {
    argv: Vec<String>,
    resume: Vec<String>,
    /// Where a hook must be approved: how to start the server that lists hooks, whose answer gives `{approval}`.
    #[serde(default, rename = "list-hooks")]
    list_hooks: Vec<String>,
    /// The template that gives `{settings}`.
    pub settings: String,
}

/// Each placeholder, and its value if it has one.
type Placeholders<'a> = [(&'a str, Option<&'a str>)];

/// Where a harness takes `@path` in a prompt as an order to read that file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Mentions {
    Anywhere,
    WordStart,
}

/// How a harness that would retry for minutes shows a retry, usually on stderr.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct Retries {
    pub line: String,
    /// Marks the first of a series.
    pub first: Option<String>,
    /// For one that shows them among its events on stdout: the line that says that it got somewhere.
    pub on_stdout_until: Option<String>,
    /// What a retry means when its words do not say.
    pub otherwise: Option<OutageReason>,
}

/// Where the user may have told the harness to find its API.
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
    pub(super) fn escape_mentions<'a>(&self, prompt: &'a str) -> Cow<'a, str> {
        let Some(mentions) = self.mentions else { return prompt.into() };
        let mut escaped = String::with_capacity(prompt.len());
        for (at, letter) in prompt.char_indices() {
            if letter == '@' && mentions.would_take(&prompt[..at], &prompt[at..]) {
                escaped.push('\\');
            }
            escaped.push(letter);
        }
        if escaped.len() == prompt.len() {
            return prompt.into();
        }
        format!("At signs below may have a backslash added before them, which is not in the files.\n\n{escaped}").into()
    }

    pub(super) fn reader_arguments(&self, kept: &KeptSettings<'_>, values: &Placeholders<'_>) -> Vec<String> {
        self.read_only_arguments(kept, &self.unless_probing, values)
    }

    pub(super) fn probe_arguments(&self, kept: &KeptSettings<'_>, values: &Placeholders<'_>) -> Vec<String> {
        self.read_only_arguments(kept, &[], values)
    }

    fn read_only_arguments(&self, kept: &KeptSettings<'_>, extra: &[String], values: &Placeholders<'_>) -> Vec<String> {
        let mut words = fill_group(&self.argv, values);
        words.extend(kept.arguments());
        for group in [extra, &self.with_schema, &self.with_model, &self.with_effort, &self.last] {
            words.extend(fill_group(group, values));
        }
        words
    }

    pub(super) fn worker_arguments(&self, values: &Placeholders<'_>) -> Vec<String> {
        let Some(worker) = &self.worker else { return Vec::new() };
        let groups = [&worker.argv, &self.with_model, &self.with_effort, &worker.resume, &self.last];
        groups.into_iter().flat_map(|group| fill_group(group, values)).collect()
    }

    /// Empty where our hook needs no approval.
    pub(super) fn hook_listing_arguments(&self, settings: &str) -> Vec<String> {
        let Some(worker) = &self.worker else { return Vec::new() };
        fill_group(&worker.list_hooks, &[("{settings}", Some(settings))])
    }

    pub(super) fn environment(&self, kept: &KeptSettings<'_>) -> BTreeMap<String, String> {
        let mut variables = kept.variables();
        for (name, ours) in &self.env {
            variables.insert(name.clone(), merged(env::var(name), ours));
        }
        variables
    }

    /// Where the user has told the harness to find its API.
    pub(super) fn base_url(&self, kept: &KeptSettings<'_>) -> Option<String> {
        if let Some(url) = self.base_url.in_settings(&kept.values) {
            return Some(url.to_owned());
        }
        let variable = self.base_url.variable.as_ref()?;
        self.environment(kept).remove(variable).or_else(|| env::var(variable))
    }
}

impl Harness {
    /// Whether we know how to start it so that it can only read.
    pub(crate) fn can_review(&self) -> bool {
        !Headless::of(self).argv.is_empty()
    }
}

impl BaseUrl {
    fn in_settings<'v>(&self, settings: &'v Value) -> Option<&'v str> {
        let selected = settings[&self.selector].as_str()?;
        settings.pointer(&self.setting.replace("{selected}", selected))?.as_str()
    }
}

impl Mentions {
    /// Whether the at sign with which `rest` starts would be taken as a mention.
    fn would_take(self, before: &str, rest: &str) -> bool {
        let starts_word = !before.ends_with(|letter: char| letter.is_ascii_graphic());
        let is_hunk_mark = rest.starts_with("@@ ") || rest.starts_with("@@\n");
        self == Self::Anywhere || (starts_word && !is_hunk_mark)
    }
}

/// A group of words, or none of them if one needs a value that is absent.
fn fill_group(words: &[String], values: &Placeholders<'_>) -> Vec<String> {
    words.iter().map(|word| fill_word(word, values)).collect::<Option<_>>().unwrap_or_default()
}

/// Only one placeholder is filled, so that a value is never searched for another.
fn fill_word(word: &str, values: &Placeholders<'_>) -> Option<String> {
    match values.iter().find(|(name, _)| word.contains(name)) {
        Some((name, value)) => value.map(|value| word.replace(name, value)),
        None => Some(word.to_owned()),
    }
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
