#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| agent_ops::fuzzing::scripts(text));
