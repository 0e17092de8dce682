//! Hook payloads, read as each harness's.
#![no_main]

use agent_ops::error::Code;
use agent_ops::harness::{EventKind, Harness, ToolKind};
use agent_ops::hook::fuzzing::command;
use serde_json::Value;

const OTHER_EVENTS: [EventKind; 8] = [
    EventKind::SessionStart,
    EventKind::SubagentStart,
    EventKind::Prompt,
    EventKind::Permission,
    EventKind::Stop,
    EventKind::SessionEnd,
    EventKind::WorktreeCreate,
    EventKind::WorktreeRemove,
];

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    let json: Value = serde_json::from_slice(payload).unwrap_or_default();
    for harness in Harness::all() {
        let other = command(harness, OTHER_EVENTS[payload.len() % OTHER_EVENTS.len()], payload);
        let call = command(harness, EventKind::BeforeTool, payload);
        for error in [&other, &call].into_iter().filter_map(|read| read.as_ref().err()) {
            assert_eq!(error.code, Code::PayloadInvalid);
        }

        let tool = json.pointer(&harness.payload.tool).and_then(|name| harness.tools.get(name.as_str()?));
        let Some(tool) = tool.filter(|tool| tool.kind == ToolKind::Shell) else { continue };
        let Some(sent) = json.pointer(&harness.payload.input).and_then(|input| input[&tool.subject].as_str()) else {
            continue;
        };
        let (read, rewritten) = call.unwrap().expect("a shell call reaches the judge");
        assert_eq!(read, sent);
        if let Some(input) = rewritten {
            assert!(input[&tool.subject].as_str().unwrap().ends_with(sent), "a rewrite keeps the command");
        }
    }
});
