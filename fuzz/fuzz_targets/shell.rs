#![no_main]

libfuzzer_sys::fuzz_target!(|command: &str| agent_ops::fuzzing::shell(command));
