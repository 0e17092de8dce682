//! The schemas and the reference pages that are generated from the crate's own types.

#[path = "../tests/it/support/current.rs"]
mod current;

use std::collections::BTreeSet;
use std::fs;

use schemars::schema_for;

use self::current::assert_current;
use crate::policy::Rules;
use crate::policy::rule::RuleFile;
use crate::text::{json, secrets};

#[test]
fn schemas() {
    assert_current("schemas/config.json", &json::pretty(&schema_for!(crate::config::Config)));
    assert_current("schemas/manifest.json", &json::pretty(&schema_for!(crate::install::Manifest)));
    assert_current("schemas/review-report.json", &json::pretty(&crate::review::ReviewReport::schema()));
    assert_current("schemas/run-plan.json", &json::pretty(&crate::run::RunPlan::schema()));
    assert_current("schemas/policy.json", &json::pretty(&schema_for!(RuleFile)));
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
    let harnesses = crate::harness::Harness::all();
    let features = ["policy", "history", "worktrees", "gate", "advisory", "loop", "pre-authorisation"];
    for harness in &harnesses {
        let declared: BTreeSet<_> = harness.support.keys().map(String::as_str).collect();
        assert_eq!(declared, BTreeSet::from(features), "the keys of `[support]` in {}.toml", harness.id);
    }
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut page = "# Harness support\n\nGenerated from `harnesses/`.\n\n".to_owned();
    page += &row(["Feature".to_owned()]
        .into_iter()
        .chain(harnesses.iter().map(|harness| format!("{} (`{}`)", harness.name, harness.id)))
        .collect());
    page += &row(vec!["---".into(); harnesses.len() + 1]);
    for feature in features {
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
