#![no_main]

libfuzzer_sys::fuzz_target!(|before: &str| agent_ops::fuzzing::settings(before));
