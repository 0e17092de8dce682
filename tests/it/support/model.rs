//! A stand-in model on loopback that plays scripted turns and records what it is told.

use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

pub(crate) enum Turn {
    Call(&'static str, Value),
    Say(&'static str),
    Text(String),
    /// The request fails with this HTTP status.
    Fail(u16),
}

/// A turn that reaches the harness.
enum Output<'a> {
    Call(&'a str, &'a Value),
    Say(&'a str),
}

/// Given everything that the model has been told, its next turn.
pub(crate) type Step = Box<dyn FnOnce(&str) -> Turn + Send>;

impl From<Turn> for Step {
    fn from(turn: Turn) -> Self {
        Box::new(|_| turn)
    }
}

pub(crate) struct Model {
    server: Arc<Server>,
    heard: Arc<Mutex<Vec<String>>>,
}

impl Model {
    pub(crate) fn start(script: Vec<Step>) -> Self {
        let mut script = script.into_iter();
        Self::serving(move |heard, _| script.next().map_or(Turn::Say("The script has ended."), |step| step(heard)))
    }

    /// For several sessions at once: each turn is chosen from the history of the session that asks.
    pub(crate) fn answering(mut choose: impl FnMut(&str) -> Turn + Send + 'static) -> Self {
        Self::serving(move |_, history| choose(history))
    }

    fn serving(mut choose: impl FnMut(&str, &str) -> Turn + Send + 'static) -> Self {
        let model = Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), heard: Arc::default() };
        let (server, heard) = (Arc::clone(&model.server), Arc::clone(&model.heard));
        thread::spawn(move || {
            let mut seen = Vec::new();
            for mut request in server.incoming_requests() {
                let (Some(protocol), Ok(body)) =
                    (Protocol::of(request.url()), serde_json::from_reader::<_, Value>(request.as_reader()))
                else {
                    drop(request.respond(Response::empty(404)));
                    continue;
                };
                let mut heard = heard.lock().unwrap();
                heard.push(news(&mut seen, protocol.told(&body)));
                let turn = choose(&heard.join("\n"), &seen.join("\n"));
                let stream = |output: Output<'_>| (200, "text/event-stream", protocol.answer(&output, heard.len()));
                let (status, kind, body) = match &turn {
                    Turn::Call(name, input) => stream(Output::Call(name, input)),
                    Turn::Say(text) => stream(Output::Say(text)),
                    Turn::Text(text) => stream(Output::Say(text)),
                    Turn::Fail(status) => {
                        let error = json!({"type": "error", "error": {"code": status, "message": "scripted failure"}});
                        (*status, "application/json", error.to_string())
                    }
                };
                let kind = Header::from_bytes("content-type", kind).unwrap();
                drop(request.respond(Response::from_string(body).with_status_code(status).with_header(kind)));
            }
        });
        model
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// What was new in each request: first the prompt, then the answer to each turn.
    pub(crate) fn heard(&self) -> Vec<String> {
        self.heard.lock().unwrap().clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// Each request repeats the history; a text that comes once more than before is new.
fn news(seen: &mut Vec<String>, told: Vec<String>) -> String {
    let mut old = std::mem::replace(seen, told);
    let is_new = |text: &&String| old.iter().position(|known| known == *text).map(|at| old.remove(at)).is_none();
    seen.iter().filter(is_new).cloned().collect::<Vec<_>>().join("\n")
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(_) => ["content", "text", "output", "parts", "functionResponse", "response", "error"]
            .iter()
            .flat_map(|key| texts(&value[key]))
            .collect(),
        _ => Vec::new(),
    }
}

#[derive(Clone, Copy)]
enum Protocol {
    AnthropicMessages,
    OpenAiResponses,
    OpenAiChat,
    GeminiContent,
}

impl Protocol {
    fn of(url: &str) -> Option<Self> {
        match url.split('?').next()? {
            "/v1/messages" => Some(Self::AnthropicMessages),
            "/v1/responses" => Some(Self::OpenAiResponses),
            "/v1/chat/completions" => Some(Self::OpenAiChat),
            path => path.ends_with(":streamGenerateContent").then_some(Self::GeminiContent),
        }
    }

    fn told(self, request: &Value) -> Vec<String> {
        let history = &request[match self {
            Self::AnthropicMessages | Self::OpenAiChat => "messages",
            Self::OpenAiResponses => "input",
            Self::GeminiContent => "contents",
        }];
        let items = history.as_array().unwrap().iter().chain([&request["systemInstruction"], &request["instructions"]]);
        items.filter(|item| item["role"] != "assistant" && item["role"] != "model").flat_map(texts).collect()
    }

    fn answer(self, turn: &Output<'_>, number: usize) -> String {
        let id = format!("call_{number}");
        let events = match self {
            Self::AnthropicMessages => anthropic(turn, &id),
            Self::OpenAiResponses => responses(turn, &id),
            Self::OpenAiChat => return format!("data: {}\n\ndata: [DONE]\n\n", chat(turn, &id)),
            Self::GeminiContent => return format!("data: {}\n\n", gemini(turn, &id)),
        };
        events.iter().fold(String::new(), |stream, event| {
            stream + &format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
        })
    }
}

fn anthropic(turn: &Output<'_>, id: &str) -> Vec<Value> {
    let (block, delta, stop) = match turn {
        Output::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Output::Call(name, input) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 10});
    let message = json!({"id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "stand-in", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": null}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(turn: &Output<'_>, id: &str) -> Vec<Value> {
    let item = match turn {
        Output::Say(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Output::Call(name, Value::String(input)) => {
            json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
        }
        Output::Call(name, input) => {
            let mut item =
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()});
            // Each MCP server's tools have a namespace of their own.
            if let Some((namespace, tool)) = name.rsplit_once("__") {
                item["namespace"] = namespace.into();
                item["name"] = tool.into();
            }
            item
        }
    };
    vec![
        json!({"type": "response.created", "response": {"id": id, "status": "in_progress", "output": []}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "status": "completed", "output": [item], "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}}}),
    ]
}

fn chat(turn: &Output<'_>, id: &str) -> Value {
    let (delta, finish) = match turn {
        Output::Say(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Output::Call(name, input) => {
            let call = json!({"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
    };
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], "usage": {"prompt_tokens": 1, "completion_tokens": 1}})
}

fn gemini(turn: &Output<'_>, id: &str) -> Value {
    let part = match turn {
        Output::Say(text) => json!({"text": text}),
        Output::Call(name, input) => json!({"functionCall": {"id": id, "name": name, "args": input}}),
    };
    let usage = json!({"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2});
    json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage})
}
