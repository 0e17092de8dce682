#![no_main]

libfuzzer_sys::fuzz_target!(|call: &str| agent_ops::fuzzing::mcp(call));
