#![no_main]

libfuzzer_sys::fuzz_target!(|patch: &str| agent_ops::fuzzing::patches(patch));
