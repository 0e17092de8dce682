use std::ffi::OsString;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    // The hook runs on every tool call. It builds no argument parser, and must never exit through one.
    if let [_, command, harness, event, ..] = &arguments[..]
        && command == "hook"
        && event != "--help"
    {
        return agent_ops::answer_hook(&harness.to_string_lossy(), &event.to_string_lossy());
    }
    agent_ops::run_command(&arguments)
}
