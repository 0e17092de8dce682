//! Files that are generated from the code and committed. `UPDATE_GENERATED=1 cargo test` rewrites them.

use std::fs;
use std::path::Path;

use agent_ops::error::Code;
use agent_ops::policy::{RuleFile, Rules};
use agent_ops::text::{json, secrets};
use schemars::schema_for;

#[track_caller]
pub fn assert_current(name: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&path, expected).unwrap();
    }
    assert!(
        fs::read_to_string(&path).is_ok_and(|found| found == expected),
        "{name} is out of date: run `UPDATE_GENERATED=1 cargo test`"
    );
}

#[test]
fn schemas() {
    assert_current("schemas/config.json", &json::pretty(&schema_for!(agent_ops::config::Config)));
    assert_current("schemas/manifest.json", &json::pretty(&schema_for!(agent_ops::install::Manifest)));
    assert_current("schemas/review-report.json", &json::pretty(&agent_ops::review::Report::schema()));
    assert_current("schemas/run-plan.json", &json::pretty(&agent_ops::run::Plan::schema()));
    assert_current("schemas/policy.json", &json::pretty(&schema_for!(RuleFile)));
}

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
    let mut page = "# Codes\n\nGenerated from `src/error.rs`. A code starts each envelope, error and hook refusal, and never changes.\n\n".to_owned();
    page += "| Code | Exit | Meaning |\n|---|---|---|\n";
    for code in Code::ALL {
        page += &format!("| `{code}` | {} | {} |\n", code.exit_status(), code.meaning());
    }
    assert_current("docs/codes.md", &page);
}

/// Each command that is not hidden, with the words that lead to it.
pub fn commands() -> Vec<(String, clap::Command)> {
    let (mut found, mut waiting) = (Vec::new(), vec![("agent-ops".to_owned(), agent_ops::cli::definition())]);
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

#[test]
fn rule_reference() {
    let mut page = "# Built-in rules\n\nGenerated from `policies/`. [Writing rules](writing-rules.md) says how to change a verdict or switch a pack off.\n".to_owned();
    let rules = Rules::load(None, None).unwrap();
    for pack in rules.entries.chunk_by(|one, next| one.pack() == next.pack()) {
        let source =
            fs::read_to_string(format!("{}/policies/{}.toml", env!("CARGO_MANIFEST_DIR"), pack[0].pack())).unwrap();
        page += &format!(
            "\n## {}\n\n{}\n",
            pack[0].pack(),
            toml_edit::de::from_str::<RuleFile>(&source).unwrap().description
        );
        for entry in pack {
            let (rule, examples) = (entry.rule(), entry.examples());
            let sample =
                |commands: &[String]| secrets::redact(&commands[..commands.len().min(3)].join("\n")).into_owned();
            page += &format!("\n### {} ({})\n\n{} {}\n\n", rule.id, rule.verdict, rule.reason, rule.alternative);
            page += &format!(
                "```sh\n# Matches\n{}\n# Does not match\n{}\n```\n",
                sample(&examples.matching),
                sample(&examples.pass)
            );
        }
    }
    assert_current("docs/rules.md", &page);
}

#[test]
fn support_table() {
    let harnesses = agent_ops::harness::Harness::all();
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut page = "# Harness support\n\nGenerated from `harnesses/`.\n\n".to_owned();
    page += &row(["Feature".to_owned()]
        .into_iter()
        .chain(harnesses.iter().map(|harness| format!("{} (`{}`)", harness.name, harness.id)))
        .collect());
    page += &row(vec!["---".into(); harnesses.len() + 1]);
    for feature in ["policy", "worktrees", "gate", "advisory", "loop", "pre-authorisation"] {
        let levels =
            harnesses.iter().map(|harness| json::value(&harness.support[feature].level).as_str().unwrap().to_owned());
        page += &row([feature.to_owned()].into_iter().chain(levels).collect());
    }
    for harness in harnesses {
        let documents = harness
            .documented_only
            .then(|| "- It follows its documents only: nothing here was tried on the real program.\n".to_owned());
        let notes = harness
            .support
            .iter()
            .filter_map(|(feature, support)| Some(format!("- **{feature}:** {}\n", support.note.as_ref()?)));
        let notes: String = documents.into_iter().chain(notes).collect();
        if !notes.is_empty() {
            page += &format!("\n## {}\n\n{notes}", harness.name);
        }
    }
    assert_current("docs/harnesses.md", &page);
}
