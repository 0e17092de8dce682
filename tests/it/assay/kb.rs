//! Makes knowledge bases, and answers their jobs. The benchmark uses it too.

use std::fs;
use std::path::Path;

use serde_json::Value;

fn write(root: &Path, name: &str, text: &str) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), text).unwrap();
}

fn prose(seed: usize, words: usize) -> String {
    const WORDS: [&str; 11] =
        ["agent", "baseline", "claim", "drift", "evidence", "of", "the", "judge", "because", "scope", "worker"];
    let mut text = String::new();
    for n in 0..words {
        text += WORDS[(seed + n * n + n / 7) % WORDS.len()];
        text += if n % 60 == 59 { ".\n\n" } else { " " };
    }
    text.trim_end().to_owned()
}

/// Gates come five to a bundle. With `scoped`, some need a trait or a type.
pub(crate) fn generate(root: &Path, notes: usize, gates: usize, words: usize, scoped: bool) {
    for name in ["note", "definition"] {
        write(
            root,
            &format!("kb/types/{name}.md"),
            &format!("---\nname: {name}\n---\n\n# A {name}\n\n{}\n", prose(1, 30)),
        );
    }
    write(root, "kb/notes/COLLECTION.md", "# Notes\n\nEach makes one claim.\n");
    write(root, "kb/instructions/critique-note.md", "---\ndescription: Argue\n---\n\nArgue against the note.\n");
    for n in 0..gates {
        let watches = ["[body]", "[title]", "[title, description]", "[body]", "[]"][n % 5];
        let needs = ["requires_trait: claim\n", "requires_type: [kb/types/definition.md]\n"]
            .get((n % 5).wrapping_sub(3))
            .filter(|_| scoped);
        let text = format!(
            "---\nname: Gate {n}\nwatches: {watches}\n{}---\n\n## Test\n\n{}\n",
            needs.unwrap_or(&""),
            prose(n, words / 4)
        );
        write(root, &format!("kb/instructions/review-gates/lens{}/gate-{n:02}.md", n / 5), &text);
    }
    for n in 0..notes {
        let kind = ["note", "note", "definition"][n % 3];
        let traits = ["claim", ""][n % 2];
        let front = format!(
            "description: Note {n}\ntype: kb/types/{kind}.md\ntraits: [{traits}]\nuser-verified: {}\n",
            n % 4 == 0
        );
        let text =
            format!("---\n{front}---\n\n# Title {n}\n\n{}\n\nSee [the first](./note-00000.md#top).\n", prose(n, words));
        write(root, &format!("kb/notes/note-{n:05}.md"), &text);
    }
}

pub(crate) fn block(pair: &Value, body: &str) -> String {
    let key = format!("{} :: {}", pair["note_path"].as_str().unwrap(), pair["criterion_path"].as_str().unwrap());
    format!("=== PAIR REVIEW START: {key} ===\n{body}\n=== PAIR REVIEW END: {key} ===\n")
}

fn review_of(pair: &Value) -> &'static str {
    match (pair["result_kind"].as_str(), pair["review_pair_id"].as_u64().unwrap() % 6) {
        (Some("report"), _) => "The case against.\n\n\n## Result: REPORT",
        (_, 0) => {
            "### Summary\nMostly.\n\n\n\n### Findings\n- Warn: vague\n  in two places\n- fail: no\n- warn: long\n\n## Result: WARN"
        }
        (_, 3) => "### Summary\nA lapse.\n## Result: WARN",
        _ => "## Result: PASS",
    }
}

/// Writes a well-formed output for a job, in which every third verdict warns.
pub(crate) fn answer(root: &Path, job: &Value) {
    let blocks = job["pairs"].as_array().unwrap().iter().map(|pair| block(pair, review_of(pair)));
    write(root, job["job_output_path"].as_str().unwrap(), &blocks.collect::<String>());
}
