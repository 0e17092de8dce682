#![no_main]

libfuzzer_sys::fuzz_target!(|output: &str| agent_ops::fuzzing::checks(output));
