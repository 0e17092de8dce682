//! Reads what each harness prints: an answer, or its complaint.

use serde::Deserialize;
use serde_json::Value;

use super::Answer;
use super::outage::Complaint;
use crate::model::Usage;
use crate::process::Finished;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    #[default]
    Claude,
    Codex,
    Gemini,
    Opencode,
    Agy,
}

type Read = Result<Answer, Complaint>;

/// `saved` is what the harness wrote to its answer file, if it has one.
pub(super) fn read(format: Format, finished: &Finished, saved: &str) -> Read {
    let [stdout, stderr] = [&finished.stdout, &finished.stderr].map(|bytes| plain(bytes));
    let events = objects(&stdout);
    let last = events.last().unwrap_or(&Value::Null);
    let mut answer = match format {
        Format::Claude => claude(of_type(&events, "result").next_back().unwrap_or(last)),
        Format::Codex => codex(&events, saved),
        Format::Gemini => gemini(last, &stderr, finished),
        Format::Opencode => opencode(&events, &stderr),
        Format::Agy => agy(last, &stderr),
    }?;
    if events.is_empty() && answer.text.is_empty() {
        answer.text.clone_from(&stdout);
    }
    if finished.success() && !answer.text.trim().is_empty() {
        return Ok(answer);
    }
    // An envelope may quote the repository, whose words say nothing about an outage.
    let context = if events.is_empty() { format!("{stderr}\n{stdout}") } else { stderr };
    let lines = || context.lines().map(str::trim).filter(|line| !line.is_empty());
    let telling = lines().find(|line| Complaint::of(*line).reason().is_some());
    let first =
        telling.or_else(|| lines().find(|line| line.to_lowercase().contains("error"))).or_else(|| lines().next_back());
    let text = first.map_or_else(|| format!("it {} and gave no answer", finished.describe_ending()), str::to_owned);
    Err(Complaint { text, status: None, context })
}

/// The error with which a stream of events ends, as when a harness was ended in the middle of its retries.
pub(super) fn last_error(finished: &Finished) -> Option<Complaint> {
    let last = objects(&plain(&finished.stdout)).pop().filter(|event| event["type"] == "error")?;
    text(&last["message"]).map(Complaint::of)
}

fn plain(bytes: &[u8]) -> String {
    anstream::adapter::strip_str(&String::from_utf8_lossy(bytes)).to_string()
}

/// Each JSON object that starts a line, whatever stands between them.
fn objects(text: &str) -> Vec<Value> {
    let (mut found, mut rest) = (Vec::new(), text);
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
    let object = Some(&envelope["structured_output"]).filter(|object| !object.is_null());
    object.map(Value::to_string).or_else(|| text(&envelope[prose])).unwrap_or_default()
}

fn claude_usage(counts: &Value) -> Usage {
    usage([counts], &["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"], &["/output_tokens"])
}

/// What one event of a worker's stream says about its session.
pub(super) enum Sign {
    Session(String),
    /// One answer of the model, by its id.
    Message(String, Usage),
    /// All since the harness was started.
    Turn(Usage),
    /// All since the session began, across resumes.
    Lifetime(Usage),
}

pub(super) fn signs(format: Format, event: &Value) -> Vec<Sign> {
    let session = |key: &str| text(&event[key]).map(Sign::Session).into_iter();
    match (format, event["type"].as_str().unwrap_or_default()) {
        (Format::Claude, "system") if event["subtype"] == "init" => session("session_id").collect(),
        (Format::Claude, "assistant") => {
            vec![Sign::Message(event["message"]["id"].to_string(), claude_usage(&event["message"]["usage"]))]
        }
        (Format::Claude, "result") => {
            let models = event["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
            let input = ["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"];
            let counts =
                [Sign::Turn(claude_usage(&event["usage"])), Sign::Lifetime(usage(models, &input, &["/outputTokens"]))];
            // The refusal to resume a session is a result too, and names one that never began.
            session("session_id").filter(|_| event["is_error"] != true).chain(counts).collect()
        }
        (Format::Codex, "thread.started") => session("thread_id").collect(),
        (Format::Codex, "turn.completed") => {
            vec![Sign::Lifetime(usage([&event["usage"]], &["/input_tokens"], &["/output_tokens"]))]
        }
        _ => Vec::new(),
    }
}

fn claude(result: &Value) -> Read {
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

fn codex(events: &[Value], saved: &str) -> Read {
    if let Some(failed) = of_type(events, "turn.failed").next() {
        return Err(Complaint::of(text(&failed["error"]["message"]).unwrap_or_else(|| failed.to_string())));
    }
    // An `error` event is fatal only if nothing came of the turn.
    let message = of_type(events, "item.completed").rfind(|event| event["item"]["type"] == "agent_message");
    let message =
        Some(saved.to_owned()).filter(|saved| !saved.trim().is_empty()).or_else(|| text(&message?["item"]["text"]));
    if let (None, Some(error)) = (&message, of_type(events, "error").find_map(|event| text(&event["message"]))) {
        return Err(Complaint::of(error));
    }
    Ok(Answer {
        text: message.unwrap_or_default(),
        session_id: of_type(events, "thread.started").find_map(|event| text(&event["thread_id"])),
        usage: usage(
            of_type(events, "turn.completed").map(|event| &event["usage"]),
            &["/input_tokens"],
            &["/output_tokens"],
        ),
        ..Answer::default()
    })
}

fn gemini(result: &Value, stderr: &str, finished: &Finished) -> Read {
    /// Its exit status when no way to sign in is set up.
    const NO_LOGIN: i32 = 41;
    let late = if finished.success() { Vec::new() } else { objects(stderr) };
    if let Some(error) = [result].into_iter().chain(&late).map(|each| &each["error"]).find(|error| error.is_object()) {
        return Err(Complaint {
            text: text(&error["message"]).unwrap_or_else(|| error.to_string()),
            status: error["code"].as_u64(),
            context: format!(
                "{} {}",
                error["type"],
                if finished.exit_code() == Some(NO_LOGIN) { "not signed in" } else { "" }
            ),
        });
    }
    let models = result["stats"]["models"].as_object().into_iter().flat_map(|models| models.values());
    Ok(Answer {
        text: text(&result["response"]).unwrap_or_default(),
        session_id: text(&result["session_id"]),
        models: by_use(&result["stats"]["models"], "/tokens/candidates"),
        usage: usage(models, &["/tokens/prompt"], &["/tokens/candidates", "/tokens/thoughts"]),
        ..Answer::default()
    })
}

fn opencode(events: &[Value], stderr: &str) -> Read {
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

fn agy(result: &Value, stderr: &str) -> Read {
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
