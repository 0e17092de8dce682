//! What runners print, and the reports that they write.

use serde_json::{Value, json};

use super::{counting, with_verifiers};
use crate::support::Scratch;

fn reporting(command: &str, path: &str) -> Value {
    let mut verifier = counting(command);
    verifier["evidence"]["path"] = path.into();
    verifier
}

/// Each verifier's status and count.
fn results(scratch: &Scratch) -> Vec<String> {
    let envelope: Value = serde_json::from_str(&scratch.ops("--json verify --force").stdout).unwrap();
    let results = envelope["data"]["results"].as_array().unwrap_or_else(|| panic!("{envelope:#}"));
    results.iter().map(|result| format!("{} {}", result["status"].as_str().unwrap(), result["testCount"])).collect()
}

/// Each file is a real runner's output. Its name says how many tests passed, and whether anything failed.
#[test]
fn the_output_of_real_runners_is_read_although_their_exit_status_is_lost() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/runners");
    let names: Vec<_> =
        folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert!(names.len() > 50);
    let verifiers = names.iter().enumerate().map(|(n, name)| {
        json!({"id": format!("v{n}"), "command": "cat", "args": [folder.join(name)], "evidence": {"kind": "test-count"}})
    });
    let results = results(&with_verifiers(&verifiers.collect()));
    assert_eq!(results.len(), names.len());
    let misread: Vec<_> = names.iter().zip(results).filter(|(name, result)| !agrees_with_name(result, name)).collect();
    assert!(misread.is_empty(), "{misread:#?}");
}

fn agrees_with_name(result: &str, name: &str) -> bool {
    // Plain `go test` names only packages.
    let count = if name == "go-plain.3.txt" { "1" } else { name.split('.').nth(1).unwrap() };
    match (name.contains(".failed."), count) {
        (true, "0") => result.starts_with("FAIL"),
        (false, "0") | (true, _) => result == format!("FAIL {count}"),
        (false, _) => result == format!("PASS {count}"),
    }
}

#[test]
fn a_junit_report_is_read_as_xml() {
    let cases = [
        ("<testcase><system-out><![CDATA[<error>x</error><failure/>]]></system-out></testcase>", "PASS 1"),
        ("<!-- <failure/> --><testcase name='a > b &lt;error&gt;'/>", "PASS 1"),
        ("<testcase><flakyFailure/></testcase><testcase><skipped/></testcase>", "PASS 1"),
        ("<testcase status='disabled'/><testcase status=\"notrun\"/><testcase result='skipped'/>", "FAIL 0"),
        ("<testcase/><testcase><failure\nmessage='no'/></testcase>", "FAIL 1"),
        ("<testcase/><testcase status='fail'/>", "FAIL 1"),
        ("<testcase/><testsuite errors='1'/>", "FAIL 1"),
        ("<testcase/><testcase>", "UNKNOWN null"),
    ];
    let scratch = with_verifiers(&json!([reporting("cp ../report dist/junit.xml", "dist/junit.xml")]));
    scratch.write("dist/junit.xml", "");
    for (cases, expected) in cases {
        scratch.write("../report", format!("\u{feff}<?xml version='1.0'?>\n<testsuite>{cases}</testsuite>\n"));
        assert_eq!(results(&scratch), [expected], "{cases}");
    }
}

#[test]
fn the_reports_that_this_run_wrote_in_a_folder_or_at_a_glob_are_summed() {
    let passing = "<testsuite><testcase/><testcase/></testsuite>";
    let failing = "<testsuite><testcase><failure/></testcase></testsuite>";
    for path in ["dist", "dist/", "dist/*/TEST-*.xml", "**/TEST-*.xml", "./dist/{api,core}"] {
        let scratch = with_verifiers(&json!([reporting("cp -R ../fresh/. dist", path)]));
        scratch.write("dist/core/TEST-stale.xml", failing);
        scratch.sh("mkdir ../fresh").ok();
        assert_eq!(results(&scratch), ["FAIL null"], "{path}");
        scratch.write("../fresh/core/TEST-a.xml", passing);
        scratch.write("../fresh/core/a.txt", "Tests: 9 passed");
        scratch.write("../fresh/api/TEST-b.xml", passing);
        assert_eq!(results(&scratch), ["PASS 4"], "{path}");
        scratch.write("../fresh/api/TEST-c.xml", failing);
        assert_eq!(results(&scratch), ["FAIL 4"], "{path}");
    }
}

#[test]
fn discovery_counts_the_tests_of_a_runner_anywhere_in_the_script() {
    for (script, kind) in [
        ("tsc && NODE_ENV=test jest | tee log", "test-count"),
        ("node --import tsx --test", "test-count"),
        ("jest > log", "exit-code"),
        ("mocha", "test-count"),
        ("tape test/*.js", "exit-code"),
    ] {
        let scratch = Scratch::empty();
        scratch.write("package.json", json!({"scripts": {"test": script}}).to_string());
        scratch.ops("init --yes --harness claude").ok();
        assert_eq!(scratch.json(".agent-ops/config.json")["verification"]["commands"][0]["evidence"]["kind"], kind);
    }
}
