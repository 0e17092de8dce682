//! Reads what each harness prints: an answer, or its complaint.

use serde::Deserialize;
use serde_json::Value;

use super::Answer;
use super::complaint::Complaint;
use crate::model::Usage;
use crate::process::{Finished, plain_text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum OutputFormat {
    #[default]
    Claude,
    Codex,
    Gemini,
    Opencode,
    Agy,
    Copilot,
}

type Decoded = Result<Answer, Complaint>;

/// `saved` is what the harness wrote to its answer file, if it has one.
pub(super) fn read(format: OutputFormat, finished: &Finished, saved: &str) -> Decoded {
    let stdout = plain_text(&finished.stdout);
    let stderr = plain_text(&finished.stderr);
    let events = objects(&stdout);
    let last = events.last().unwrap_or(&Value::Null);
    let mut answer = match format {
        OutputFormat::Claude => claude(of_type(&events, "result").next_back().unwrap_or(last)),
        OutputFormat::Codex => codex(&events, saved),
        OutputFormat::Gemini => gemini(last, &stderr, finished),
        OutputFormat::Opencode => opencode(&events, &stderr),
        OutputFormat::Agy => agy(last, &stderr),
        OutputFormat::Copilot => copilot(&events),
    }?;
    if events.is_empty() && answer.text.is_empty() {
        answer.text.clone_from(&stdout);
    }
    if finished.success() && !answer.text.trim().is_empty() {
        return Ok(answer);
    }
    // An envelope may quote the repository, whose words say nothing about an outage.
    let context = if events.is_empty() { format!("{stderr}\n{stdout}") } else { stderr };
    let text = match most_telling_line(&context) {
        Some(line) => line.to_owned(),
        None => format!("it {} and gave no answer", finished.describe_ending()),
    };
    Err(Complaint { text, status: None, context })
}

/// The first that names a known cause, or else the first that speaks of an error, or else the last.
fn most_telling_line(output: &str) -> Option<&str> {
    let lines: Vec<_> = output.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let with_cause = lines.iter().find(|line| Complaint::of(**line).reason().is_some());
    let with_error = lines.iter().find(|line| line.to_lowercase().contains("error"));
    with_cause.or(with_error).or(lines.last()).copied()
}

/// The error with which a stream of events ends, as when a harness was ended in the middle of its retries.
pub(super) fn last_error(format: OutputFormat, finished: &Finished) -> Option<Complaint> {
    let mut events = objects(&plain_text(&finished.stdout));
    if format == OutputFormat::Copilot {
        let outcome = events
            .iter()
            .rfind(|event| event["type"] == "model.call_failure" || event["type"] == "assistant.message")?;
        return (outcome["type"] == "model.call_failure").then(|| copilot_complaint(&outcome["data"]));
    }
    let last = events.pop().filter(|event| event["type"] == "error")?;
    text(&last["message"]).map(Complaint::of)
}

/// Each JSON object that starts a line, whatever stands between them.
fn objects(text: &str) -> Vec<Value> {
    let mut found = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        if rest.starts_with('{')
            && let Some(Ok(value)) = values.next()
        {
            found.push(value);
            rest = &rest[values.byte_offset()..];
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next);
    }
    found
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn sum(counts: &Value, names: &[&str]) -> u64 {
    names.iter().filter_map(|name| counts.pointer(name)?.as_u64()).fold(0, u64::saturating_add)
}

/// Adds up the numbers that the pointers name in each of `counts`.
fn usage<'v>(counts: impl IntoIterator<Item = &'v Value>, input: &[&str], output: &[&str]) -> Usage {
    let mut total = Usage::default();
    for counts in counts {
        total += Usage { input_tokens: sum(counts, input), output_tokens: sum(counts, output) };
    }
    total
}

/// The keys, highest count first. A harness may use a small model on the side.
fn by_use(models: &Value, count: &str) -> Vec<String> {
    let mut all: Vec<_> = models.as_object().into_iter().flatten().collect();
    all.sort_by_key(|(_, counts)| std::cmp::Reverse(sum(counts, &[count])));
    all.into_iter().map(|(name, _)| name.clone()).collect()
}

/// A structured answer where there is one, and else the prose.
fn structured(envelope: &Value, prose: &str) -> String {
    match &envelope["structured_output"] {
        Value::Null => text(&envelope[prose]).unwrap_or_default(),
        object => object.to_string(),
    }
}

fn values_of(object: &Value) -> impl Iterator<Item = &Value> {
    object.as_object().into_iter().flat_map(|fields| fields.values())
}

fn codex_usage(turn: &Value) -> Usage {
    usage([&turn["usage"]], &["/input_tokens"], &["/output_tokens"])
}

fn claude_usage(counts: &Value) -> Usage {
    usage([counts], &["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"], &["/output_tokens"])
}

/// What one event of a worker's stream says about its session.
pub(super) enum SessionNews {
    Id(String),
    /// One answer of the model, by its id.
    Message(String, Usage),
    /// All since the harness was started.
    Turn(Usage),
    /// All since the session began, across resumes.
    Lifetime(Usage),
}

pub(super) fn session_news(format: OutputFormat, event: &Value) -> Vec<SessionNews> {
    match (format, event["type"].as_str().unwrap_or_default()) {
        (OutputFormat::Claude, "system") if event["subtype"] == "init" => session_id(&event["session_id"]),
        (OutputFormat::Claude, "assistant") => {
            let message = &event["message"];
            vec![SessionNews::Message(message["id"].to_string(), claude_usage(&message["usage"]))]
        }
        (OutputFormat::Claude, "result") => claude_result_news(event),
        (OutputFormat::Codex, "thread.started") => session_id(&event["thread_id"]),
        (OutputFormat::Codex, "turn.completed") => vec![SessionNews::Lifetime(codex_usage(event))],
        _ => Vec::new(),
    }
}

fn session_id(id: &Value) -> Vec<SessionNews> {
    text(id).map(SessionNews::Id).into_iter().collect()
}

fn claude_result_news(result: &Value) -> Vec<SessionNews> {
    // The refusal to resume a session is a result too, and names one that never began.
    let mut news = if result["is_error"] == true { Vec::new() } else { session_id(&result["session_id"]) };
    let input = ["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"];
    news.push(SessionNews::Turn(claude_usage(&result["usage"])));
    news.push(SessionNews::Lifetime(usage(values_of(&result["modelUsage"]), &input, &["/outputTokens"])));
    news
}

fn claude(result: &Value) -> Decoded {
    if result["is_error"] == true {
        return Err(Complaint {
            text: text(&result["result"])
                .or_else(|| text(&result["errors"][0]))
                .unwrap_or_else(|| result["subtype"].to_string()),
            status: result["api_error_status"].as_u64(),
            context: format!("{} {}", result["api_error"], result["api_error_type"]),
        });
    }
    Ok(Answer {
        text: structured(result, "result"),
        is_prose: result.is_object() && result["structured_output"].is_null(),
        session_id: text(&result["session_id"]),
        models: by_use(&result["modelUsage"], "/outputTokens"),
        usage: claude_usage(&result["usage"]),
    })
}

fn of_type<'v>(events: &'v [Value], kind: &'v str) -> impl DoubleEndedIterator<Item = &'v Value> {
    events.iter().filter(move |event| event["type"] == kind)
}

fn codex(events: &[Value], saved: &str) -> Decoded {
    if let Some(failed) = of_type(events, "turn.failed").next() {
        return Err(Complaint::of(text(&failed["error"]["message"]).unwrap_or_else(|| failed.to_string())));
    }
    let message = if saved.trim().is_empty() { last_codex_message(events) } else { Some(saved.to_owned()) };
    // An `error` event is fatal only if nothing came of the turn.
    if message.is_none()
        && let Some(error) = of_type(events, "error").find_map(|event| text(&event["message"]))
    {
        return Err(Complaint::of(error));
    }
    let mut usage = Usage::default();
    for turn in of_type(events, "turn.completed") {
        usage += codex_usage(turn);
    }
    Ok(Answer {
        text: message.unwrap_or_default(),
        session_id: of_type(events, "thread.started").find_map(|event| text(&event["thread_id"])),
        usage,
        ..Answer::default()
    })
}

fn last_codex_message(events: &[Value]) -> Option<String> {
    let completed = of_type(events, "item.completed").rfind(|event| event["item"]["type"] == "agent_message")?;
    text(&completed["item"]["text"])
}

fn gemini(result: &Value, stderr: &str, finished: &Finished) -> Decoded {
    /// Its exit status when no way to sign in is set up.
    const NO_LOGIN: i32 = 41;
    let on_stderr = if finished.success() { Vec::new() } else { objects(stderr) };
    let mut errors = [result].into_iter().chain(&on_stderr).map(|envelope| &envelope["error"]);
    if let Some(error) = errors.find(|error| error.is_object()) {
        let hint = if finished.exit_code() == Some(NO_LOGIN) { "not signed in" } else { "" };
        return Err(Complaint {
            text: text(&error["message"]).unwrap_or_else(|| error.to_string()),
            status: error["code"].as_u64(),
            context: format!("{} {hint}", error["type"]),
        });
    }
    let models = values_of(&result["stats"]["models"]);
    Ok(Answer {
        text: text(&result["response"]).unwrap_or_default(),
        session_id: text(&result["session_id"]),
        models: by_use(&result["stats"]["models"], "/tokens/candidates"),
        usage: usage(models, &["/tokens/prompt"], &["/tokens/candidates", "/tokens/thoughts"]),
        ..Answer::default()
    })
}

fn opencode(events: &[Value], stderr: &str) -> Decoded {
    // Without our agent it would have had every tool.
    if let Some(warning) = stderr.lines().find(|line| line.to_lowercase().contains("falling back to default agent")) {
        return Err(Complaint::of(warning));
    }
    if let Some(error) = of_type(events, "error").map(|event| &event["error"]).next() {
        return Err(Complaint {
            text: text(&error["data"]["message"]).unwrap_or_else(|| error["name"].to_string()),
            status: error["data"]["statusCode"].as_u64(),
            context: error["name"].to_string(),
        });
    }
    let counts = of_type(events, "step_finish").map(|event| &event["part"]["tokens"]);
    Ok(Answer {
        text: of_type(events, "text").rev().find_map(|event| text(&event["part"]["text"])).unwrap_or_default(),
        session_id: events.iter().find_map(|event| text(&event["sessionID"])),
        usage: usage(counts, &["/input", "/cache/read", "/cache/write"], &["/output", "/reasoning"]),
        ..Answer::default()
    })
}

fn agy(result: &Value, stderr: &str) -> Decoded {
    if result["status"] == "ERROR" {
        let detail = stderr.lines().find_map(|line| line.strip_prefix("AGY_ERROR:"));
        let detail: Value = detail.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let error = text(&result["error"]).or_else(|| text(&result["error"]["message"]));
        return Err(Complaint {
            text: error.or_else(|| text(&detail["status"])).unwrap_or_else(|| "it reported an error".into()),
            status: detail["error_code"].as_u64(),
            context: stderr.to_owned(),
        });
    }
    Ok(Answer {
        text: structured(result, "response"),
        is_prose: result.is_object() && result["structured_output"].is_null(),
        session_id: text(&result["conversation_id"]),
        usage: usage([&result["usage"]], &["/input_tokens"], &["/output_tokens"]),
        ..Answer::default()
    })
}

/// It counts no tokens.
fn copilot(events: &[Value]) -> Decoded {
    if let Some(error) = of_type(events, "session.error").next() {
        return Err(copilot_complaint(&error["data"]));
    }
    let message = of_type(events, "assistant.message").next_back().map_or(&Value::Null, |event| &event["data"]);
    Ok(Answer {
        text: text(&message["content"]).unwrap_or_default(),
        session_id: of_type(events, "result").find_map(|event| text(&event["sessionId"])),
        models: Vec::from_iter(text(&message["model"])),
        ..Answer::default()
    })
}

/// From the error that ended a session, or from one failed request.
fn copilot_complaint(error: &Value) -> Complaint {
    Complaint {
        text: text(&error["message"]).or_else(|| text(&error["errorMessage"])).unwrap_or_else(|| error.to_string()),
        status: error["statusCode"].as_u64(),
        context: format!("{}_error", error["errorType"].as_str().unwrap_or_default()),
    }
}
