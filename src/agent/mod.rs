//! Starts a harness with no terminal, asks it one thing, and reads the answer. Only a worker can write.

mod approval;
mod codec;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod headless;
mod outage;
mod patience;
mod probe;
mod redaction;
pub(crate) mod schema;
mod snapshot;
mod worker;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use self::headless::{ANSWER_FILE, Headless};
use self::patience::Patience;
pub(crate) use self::probe::{Probes, is_sandboxed};
pub(crate) use self::snapshot::RedactedCopy;
pub(crate) use self::worker::{Assignment, Conversation, WORKER_VARIABLE};
use crate::config::ReviewRole;
use crate::env;
use crate::error::{Code, Result};
use crate::fs::{self, Mode};
use crate::harness::Harness;
use crate::model::{Outage, OutageReason, Usage};
use crate::process::{Ending, Process, ProcessError};
use crate::schedule::Halt;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(15);
const DEFAULT_STALL: Duration = Duration::from_mins(5);
const OUTPUT_LIMIT: usize = 32 * 1024 * 1024;

/// A harness, with the user's choices for it.
#[derive(Clone)]
pub(crate) struct Agent {
    pub harness: &'static Harness,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub timeout: Duration,
    pub stall: Duration,
}

#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    /// All that the agent may read.
    pub dir: &'a Path,
    pub prompt: &'a str,
    /// The shape of the answer, for harnesses that can be told.
    pub schema: Option<&'a Value>,
}

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub text: String,
    /// Whether a harness that checks answers against the schema let this one through unchecked.
    is_prose: bool,
    pub session_id: Option<String>,
    /// Those that the harness says it used, the busiest first.
    pub models: Vec<String>,
    pub usage: Usage,
}

impl Question<'_> {
    fn is_probe(&self) -> bool {
        self.prompt == probe::QUESTION
    }
}

/// An outage is no fault of ours, so it is a value and not an error.
pub(crate) type OrOutage<T> = std::result::Result<T, Outage>;

impl Agent {
    pub(crate) fn new(harness: &'static Harness) -> Self {
        Self { harness, model: None, effort: None, timeout: DEFAULT_TIMEOUT, stall: DEFAULT_STALL }
    }

    /// The target of that name, as a role sets it up.
    pub(crate) fn in_role(target: &str, role: &ReviewRole) -> Result<Self> {
        let invalid =
            |fault: String| Code::ConfigInvalid.error(format!("{fault}. Correct `reviewRoles` in the config."));
        let harness = checked(target, role.model.iter().chain(&role.effort).map(String::as_str)).map_err(invalid)?;
        Ok(Self {
            harness,
            model: role.model.clone(),
            effort: role.effort.clone(),
            timeout: role.timeout_ms.map_or(DEFAULT_TIMEOUT, Duration::from_millis),
            stall: role.stall_ms.map_or(DEFAULT_STALL, Duration::from_millis),
        })
    }

    pub(crate) fn with_model(target: &str, model: &str) -> Result<Self> {
        let harness = checked(target, [model]).map_err(|fault| Code::Usage.error(format!("{fault}. Name another.")))?;
        Ok(Self { model: Some(model.to_owned()), ..Self::new(harness) })
    }

    fn headless(&self) -> &'static Headless {
        Headless::of(self.harness)
    }

    /// The longest prompt that it can be given, in bytes.
    pub(crate) fn prompt_limit(&self) -> usize {
        // Linux allows 128 KiB in one argument.
        if self.headless().takes_prompt_as_argument() { 120_000 } else { 400_000 }
    }

    pub(crate) fn require_installed(&self) -> OrOutage<()> {
        let missing = || self.outage(OutageReason::MissingExecutable, &format!("`{}` is not on PATH", self.harness.id));
        env::find_program(self.harness.id).map(drop).ok_or_else(missing)
    }

    /// Runs one fresh session.
    pub(crate) fn ask(&self, question: &Question<'_>, halt: &Halt) -> Result<OrOutage<Answer>> {
        let folder = fs::scratch_dir("agent")?;
        let process = self.process(question, folder.path())?;
        self.converse(process, folder.path(), question.is_probe(), halt, &mut |_| ControlFlow::Continue(()))
    }

    /// Runs the harness to its end, and shows `listener` its output as it comes.
    fn converse(
        &self,
        process: Process,
        folder: &Path,
        probing: bool,
        halt: &Halt,
        listener: &mut dyn FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<OrOutage<Answer>> {
        let headless = self.headless();
        let mut patience = Patience::new(headless, self.stall, probing);
        headless.wait_to_start();
        let watched = process.run_watched(&mut |stdout, stderr| {
            listener(stdout)?;
            if halt.check().is_ok() { patience.hear(stdout, stderr) } else { ControlFlow::Break(()) }
        });
        let finished = match watched {
            Err(ProcessError::NotStarted(reason)) => {
                return Ok(Err(self.outage(OutageReason::MissingExecutable, &reason)));
            }
            other => other?,
        };
        halt.check()?;
        if finished.ending == Ending::TimedOut {
            let retrying =
                codec::last_error(&finished).and_then(|complaint| Some((complaint.reason()?, complaint.text)));
            let (reason, complaint) = retrying.unwrap_or_else(|| patience.explain(finished.duration));
            return Ok(Err(self.outage(reason, &complaint)));
        }
        let saved = fs::read(&folder.join(ANSWER_FILE), 16 * fs::MIB).ok().flatten().unwrap_or_default();
        Ok(codec::read(headless.output, &finished, &String::from_utf8_lossy(&saved)).map_err(|complaint| {
            self.outage(complaint.reason().unwrap_or(OutageReason::UnparseableOutput), &complaint.text)
        }))
    }

    fn launcher(&self, dir: &Path) -> Process {
        let callers = Harness::all_session_variables().chain(Headless::all_markers());
        Process::new(self.harness.id, dir)
            .without_env(callers.chain([env::SESSION_VARIABLE, env::HOST_VARIABLE, WORKER_VARIABLE]))
            .timeout(self.timeout)
            .output_limit(OUTPUT_LIMIT)
    }

    fn process(&self, question: &Question<'_>, folder: &Path) -> Result<Process> {
        let headless = self.headless();
        let schema = question.schema.map(Value::to_string);
        let prompt = headless.spell(question.prompt);
        let own_files = [("schema.json", schema.as_deref().unwrap_or_default())];
        for (name, text) in headless.files.iter().map(|(name, text)| (name.as_str(), text.as_str())).chain(own_files) {
            fs::write(&folder.join(name), text.as_bytes(), Mode::Private)?;
        }
        let (own, dir) = (folder.to_string_lossy(), question.dir.to_string_lossy());
        let schema_file = schema.as_ref().map(|_| format!("{own}/schema.json"));
        let values = [
            ("{folder}", Some(&*own)),
            ("{dir}", Some(&*dir)),
            ("{schema-file}", schema_file.as_deref()),
            ("{prompt}", Some(&*prompt)),
            ("{schema}", schema.as_deref()),
            ("{model}", self.model.as_deref()),
            ("{effort}", self.effort.as_deref()),
        ];
        let mut kept = headless.kept_settings(self.harness);
        let secrets = headless.take_secrets(&mut kept);
        let mut process = self.launcher(question.dir).args(headless.arguments(&kept, &values, question.is_probe()));
        for (name, value) in headless.environment(&kept).into_iter().chain(secrets) {
            process = process.env(&name, value);
        }
        if !headless.takes_prompt_as_argument() {
            process = process.input(fs::holding(prompt.as_bytes())?);
        }
        // Our own hooks leave it alone.
        Ok(process.env(env::DISABLE_VARIABLE, "1"))
    }
}

/// A name becomes an argument, and must not pass for an option.
fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-._:/@+[]".contains(c))
}

fn checked<'a>(
    target: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> std::result::Result<&'static Harness, String> {
    if let Some(word) = names.into_iter().find(|word| !is_name(word)) {
        return Err(format!("`{word}` cannot name a model or an effort"));
    }
    Harness::find(target).ok_or_else(|| format!("The target `{target}` is no harness"))
}

impl Answer {
    /// The JSON object in it. Models that cannot be given a schema like to add a fence or a remark.
    pub(crate) fn object(&self) -> Option<Value> {
        let text = if self.is_prose { "" } else { self.text.trim() };
        let starts = text.match_indices('{').map(|(at, _)| at);
        let starts = starts.filter(|&at| at == 0 || text[..at].trim_end_matches(' ').ends_with(['\n', ':']));
        let first_value = |at: usize| serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>().next()?.ok();
        starts.take(100).filter_map(first_value).max_by_key(|found| found.to_string().len())
    }
}

/// The harness that is running this command: `AGENT_OPS_HOST`, or else those whose variables are set.
pub(crate) fn hosts() -> Vec<&'static Harness> {
    if let Some(named) = env::var(env::HOST_VARIABLE) {
        return Harness::find(&named).into_iter().collect();
    }
    let shows = |harness: &&Harness| {
        harness.session_variables.iter().chain(&Headless::of(harness).markers).any(|name| env::var(name).is_some())
    };
    Harness::all().into_iter().filter(shows).collect()
}
