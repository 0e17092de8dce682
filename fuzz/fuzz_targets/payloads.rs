#![no_main]

libfuzzer_sys::fuzz_target!(|payload: &[u8]| agent_ops::fuzzing::payloads(payload));
