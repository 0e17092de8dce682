//! Follows a worker's stream of events, and counts each token once however the harness reports it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::codec::{self, OutputFormat, SessionNews};
use super::lines::LineBuffer;
use super::session::OUTPUT_LIMIT;
use super::setup::is_name;
use crate::model::Usage;

/// A harness's session, and all that it has used over its turns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Conversation {
    pub id: String,
    pub usage: Usage,
}

pub(super) struct TokenMeter<'a> {
    format: OutputFormat,
    /// The conversation that the harness was asked to resume.
    earlier: Option<&'a Conversation>,
    now: Option<Conversation>,
    stdout: LineBuffer,
    /// By id, since a message is reported again with each of its parts.
    messages: HashMap<String, Usage>,
}

impl<'a> TokenMeter<'a> {
    pub(super) fn new(format: OutputFormat, earlier: Option<&'a Conversation>) -> Self {
        Self { format, earlier, now: None, stdout: LineBuffer::new(OUTPUT_LIMIT), messages: HashMap::new() }
    }

    /// The conversation, if this output changed it.
    pub(super) fn hear(&mut self, output: &[u8]) -> Option<&Conversation> {
        let before = self.now.clone();
        for line in self.stdout.push(output) {
            let event: Value = serde_json::from_slice(&line).unwrap_or_default();
            for news in codec::session_news(self.format, &event) {
                self.note(news);
            }
        }
        self.now.as_ref().filter(|_| self.now != before)
    }

    fn note(&mut self, news: SessionNews) {
        let Some(now) = &mut self.now else { return self.begin(news) };
        let mut total = used_earlier(self.earlier, &now.id);
        match news {
            SessionNews::Id(_) => {}
            SessionNews::Message(id, usage) => {
                self.messages.insert(id, usage);
                for usage in self.messages.values() {
                    total += *usage;
                }
            }
            SessionNews::Turn(usage) => total += usage,
            SessionNews::Lifetime(usage) => total = usage,
        }
        now.usage = now.usage.at_least(total);
    }

    /// Nothing counts before the session has an id.
    fn begin(&mut self, news: SessionNews) {
        if let SessionNews::Id(id) = news
            && is_name(&id)
        {
            self.now = Some(Conversation { usage: used_earlier(self.earlier, &id), id });
        }
    }
}

/// A harness that was asked to resume may have begun another session.
fn used_earlier(earlier: Option<&Conversation>, id: &str) -> Usage {
    earlier.filter(|earlier| earlier.id == id).map(|earlier| earlier.usage).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usage_after(format: OutputFormat, earlier: Option<(&str, u64)>, stream: &str) -> (u64, u64) {
        let earlier = earlier.map(|(id, input_tokens)| Conversation {
            id: id.into(),
            usage: Usage { input_tokens, output_tokens: input_tokens / 10 },
        });
        let mut meter = TokenMeter::new(format, earlier.as_ref());
        for piece in stream.as_bytes().chunks(37) {
            meter.hear(piece);
        }
        meter.now.map(|now| (now.usage.input_tokens, now.usage.output_tokens)).unwrap()
    }

    #[test]
    fn a_resumed_session_counts_each_token_once() {
        let codex = include_str!("../../tests/data/workers/codex-resume.jsonl");
        assert_eq!(
            usage_after(OutputFormat::Codex, Some(("01a2abc9-7de0-75b0-b56e-80c64db9ffbe", 200)), codex),
            (400, 40)
        );
        let claude = include_str!("../../tests/data/workers/claude.jsonl");
        let id = "f49966a6-8799-4fbb-99ad-c111bbcd3ede";
        assert_eq!(usage_after(OutputFormat::Claude, None, claude), (600, 60));
        assert_eq!(usage_after(OutputFormat::Claude, Some((id, 200)), claude), (800, 80));
        assert_eq!(usage_after(OutputFormat::Claude, Some(("another", 200)), claude), (600, 60));
    }

    #[test]
    fn a_turn_that_is_cut_short_counts_what_it_used() {
        let whole = include_str!("../../tests/data/workers/claude.jsonl");
        assert_eq!(usage_after(OutputFormat::Claude, None, &whole[..whole.find("python3").unwrap()]).0, 200);
    }
}
