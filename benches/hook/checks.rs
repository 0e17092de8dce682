//! A verification against the verifier's own time, in published packages.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::{BINARY, Bench, compare_runs};

const ROUNDS: usize = 7;

struct Package {
    /// In the folder that `scripts/fetch-projects` fills.
    folder: &'static str,
    verifier: String,
    /// What starts a comment.
    comment: &'static str,
    source_file: &'static str,
    test_file: &'static str,
}

pub(crate) fn verifying() -> bool {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert!(Command::new(root.join("scripts/fetch-projects")).status().unwrap().success());
    let fetched = root.join("target/projects");
    let cargo = Path::new(env!("CARGO"));
    let packages = [
        Package {
            folder: "rust",
            verifier: format!(
                "env RUSTC={0}/rustc RUSTDOC={0}/rustdoc {0}/cargo test",
                cargo.parent().unwrap().display()
            ),
            comment: "//",
            source_file: "src/lib.rs",
            test_file: "tests/lib.rs",
        },
        Package {
            folder: "node",
            verifier: "node --test".into(),
            comment: "//",
            source_file: "index.js",
            test_file: "test/index.test.js",
        },
        Package {
            folder: "python",
            verifier: format!("{}/tools/bin/python -m pytest", fetched.display()),
            comment: "#",
            source_file: "tomlkit/parser.py",
            test_file: "tests/test_api.py",
        },
    ];
    !packages.map(|package| measure(&package, &fetched)).contains(&false)
}

fn measure(package: &Package, fetched: &Path) -> bool {
    let bench = Bench::new();
    let words: Vec<_> = package.verifier.split(' ').collect();
    let verifier = json!({"id": "unit", "command": words[0], "args": words[1..], "evidence": {"kind": "test-count"}});
    bench.sh(&format!(
        "cp -R {}/{}/. . && git init -q -b main && mkdir .agent-ops && echo '{}' >.agent-ops/config.json \
         && printf 'target/\\n__pycache__/\\n' >>.gitignore && agent-ops init --harness claude --yes \
         && {} >/dev/null 2>&1 && git add -A && git commit -qm Start \
         && agent-ops task create --title T --criterion a --criterion b",
        fetched.display(),
        package.folder,
        json!({"verification": {"commands": [verifier]}}),
        package.verifier
    ));

    let mut met = true;
    for (what, files, target) in [
        ("code", vec![package.source_file], None),
        ("code and tests", vec![package.source_file, package.test_file], Some(2.2)),
    ] {
        // Each run follows an edit, so that both sides build the same.
        let after_edit = |argv: &[&str]| {
            for file in &files {
                bench.sh(&format!("echo '{} An edit.' >>{file}", package.comment));
            }
            let (time, output) = bench.run(argv, Path::new("/dev/null"));
            assert!(output.status.success(), "{output:?}");
            time
        };
        // The first verification also runs the base, and builds the copy.
        after_edit(&[BINARY, "verify"]);
        let round = || (after_edit(&[BINARY, "verify"]), after_edit(&words));
        met &= compare_runs(&format!("{}: {what}", package.folder), round, ROUNDS, target);
    }
    met
}
