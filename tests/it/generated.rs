//! Files that are generated from the code and committed. `UPDATE_GENERATED=1 cargo test` rewrites them.

use agent_ops::testing;

use crate::support::assert_current;

#[test]
fn the_config_that_init_writes_fits_its_schema() {
    let scratch = crate::support::Scratch::installed("--worktree auto").at(".agent-ops");
    let written = scratch.json("config.json");
    let schema = scratch.json(written["$schema"].as_str().unwrap());
    assert!(jsonschema::is_valid(&schema, &written));
    let objects = schema["$defs"].as_object().unwrap().values().chain([&schema]);
    for (key, shape) in objects.filter_map(|object| object["properties"].as_object()).flatten() {
        assert!(shape["description"].is_string(), "`{key}` is not described");
    }
    assert!(!jsonschema::is_valid(&schema, &serde_json::json!({"profiles": ["unknown"]})));
}

#[test]
fn code_reference() {
    let mut page = "# Codes\n\nGenerated from `src/outcome.rs` and `src/error.rs`. A code starts each envelope, error and hook refusal, and never changes.\n\n".to_owned();
    page += "| Code | Exit | Meaning |\n|---|---|---|\n";
    for (code, exit_status, meaning) in testing::codes() {
        page += &format!("| `{code}` | {exit_status} | {meaning} |\n");
    }
    assert_current("docs/codes.md", &page);
}

/// Each command that is not hidden, with the words that lead to it.
pub(crate) fn commands() -> Vec<(String, clap::Command)> {
    let (mut found, mut waiting) = (Vec::new(), vec![("agent-ops".to_owned(), testing::command_line())]);
    while let Some((path, command)) = waiting.pop() {
        let inner: Vec<_> = command.get_subcommands().filter(|inner| !inner.is_hide_set()).collect();
        waiting.extend(inner.into_iter().rev().map(|inner| (format!("{path} {}", inner.get_name()), inner.clone())));
        found.push((path, command));
    }
    found
}

#[test]
fn command_reference() {
    let mut page = "# Commands\n\nGenerated from `src/cli/`, as are `--help` and `agent-ops man`. The options of a group hold for each command in it.\n".to_owned();
    for (path, command) in commands() {
        let mut built = command.clone();
        built.build();
        let own = built.get_arguments().filter(|each| !each.is_hide_set() && each.get_id() != "help");
        let row = |argument: &clap::Arg| {
            let values = argument.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
            let values: Vec<_> = values.map(|value| format!("`{}`", value.get_name())).collect();
            let default = argument.get_default_values().first().filter(|_| argument.get_action().takes_values());
            let default = default.map(|value| format!(" [default: {}]", value.display())).unwrap_or_default();
            let short = argument.get_short().map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
            let values = if values.is_empty() { String::new() } else { format!(": {}", values.join(", ")) };
            format!("- {short}`{argument}` {}{default}{values}\n", argument.get_help().unwrap())
        };
        let level = if path.split(' ').count() > 2 { "###" } else { "##" };
        let rows: String = own.map(row).collect();
        page += &format!("\n{level} {path}\n\n{}.\n", command.get_about().unwrap());
        if !rows.is_empty() {
            page += &format!("\n{rows}");
        }
        if !command.has_subcommands() || path == "agent-ops review" {
            let example = command.get_after_help().unwrap().to_string();
            page += &format!("\n```sh\n{}\n```\n", example.lines().nth(1).unwrap().trim());
        }
    }
    assert_current("docs/commands.md", &page);
}
