//! The run with the base's checks, and declarations, with Python's own unittest as the runner.

use serde_json::{Value, json};

use super::{counting, offered_declaration, shell};
use crate::support::{Scratch, assert_has};

const CODE: &str = "def add(a, b):\n    return a + b\n\ndef double(a):\n    return 2 * a\n";
const TESTS: &str = "import unittest\nfrom calc import add, double\n\nclass Calc(unittest.TestCase):
    def test_add(self):\n        self.assertEqual(add(1, 2), 3)\n
    def test_double(self):\n        self.assertEqual(double(4), 8)\n";
const UNITTEST: &str = "echo \"$PWD\" >>\"$HOME/runs\"; python3 -m unittest discover -s tests";
const CHANGE_ADD: &str = "sed -i 's/a + b/a + b + 1/' calc.py; sed -i 's/2), 3/2), 4/' tests/test_calc.py";
const CHANGE_DOUBLE: &str = "sed -i 's/2 . a/3 * a/' calc.py; sed -i 's/4), 8/4), 12/' tests/test_calc.py";
const ADD_A_TEST: &str =
    "printf '\\n    def test_zero(self):\\n        self.assertEqual(add(0, 0), 0)\\n' >>tests/test_calc.py";

fn project(flags: &str, verifier: &Value) -> Scratch {
    let scratch = Scratch::installed(flags);
    scratch.write("calc.py", CODE);
    scratch.write("tests/test_calc.py", TESTS);
    scratch.sh("echo __pycache__/ >>.gitignore").ok();
    scratch.configure(|config| config["verification"]["commands"] = json!([verifier]));
    scratch.commit_all();
    scratch
}

/// A session with a task, in the place of its work.
fn at_work(scratch: &Scratch) -> Scratch {
    let session = scratch.start("s1");
    let made = session.create_task();
    made["worktree"]["path"].as_str().map_or(session.clone(), |path| session.at(path))
}

fn gated() -> Scratch {
    at_work(&project("--completion-gate", &counting(UNITTEST)))
}

/// How often the verifier has run since this was last asked.
fn runs(scratch: &Scratch) -> usize {
    scratch.sh("cat ~/runs; rm ~/runs").stdout.lines().count()
}

#[track_caller]
fn declare_as_offered(scratch: &Scratch) -> String {
    let command = offered_declaration(&scratch.refusal("verify", "VERIFY_TESTS_CHANGED"));
    scratch.sh(&command.replace("WHY", "Sums now count the fee")).ok();
    command
}

#[test]
fn a_changed_expectation_is_refused_until_it_is_declared_and_then_the_person_hears() {
    let scratch = gated();
    scratch.sh(CHANGE_ADD).ok();
    let before = scratch.git("status --short && git diff");
    let refused = scratch.ops("verify");
    assert_eq!(refused.exit, 1);
    assert_has(&refused.stdout, &["FAIL unit with the base's checks", "4 != 3", "Failed: test_calc.Calc.test_add"]);
    assert_has(&refused.stderr, &["VERIFY_TESTS_CHANGED", "Mend the code first"]);
    assert_eq!(scratch.git("status --short && git diff"), before);
    scratch.stop().blocks(&["VERIFY_TESTS_CHANGED", "task declare --task task-1 --test test_calc.Calc.test_add"]);
    scratch.refusal("task complete", "TASK_UNPROVEN");

    declare_as_offered(&scratch);
    runs(&scratch);
    scratch.expect("verify", "VERIFY_PASSED");
    assert_eq!(runs(&scratch), 0);
    let told = ["proven, with 1 changed test", "Sums now count the fee", "+        self.assertEqual(add(1, 2), 4)"];
    assert_has(&scratch.ops("task complete").ok().stdout, &told);
    assert_eq!(scratch.stop().tells(&told).matches(told[1]).count(), 1);
    for command in ["task export", "task status", "status"] {
        assert_has(&scratch.ops(command).ok().stdout, &told);
    }
}

#[test]
fn a_declaration_covers_its_own_test_for_as_long_as_that_stays_as_it_is() {
    let scratch = gated();
    scratch.sh(CHANGE_ADD).ok();
    scratch.expect("task declare --test test_add --reason Fee", "TASK_DECLARED");
    scratch.expect("verify", "VERIFY_PASSED");

    scratch.sh(CHANGE_DOUBLE).ok();
    let command = declare_as_offered(&scratch);
    assert!(command.contains("test_double") && !command.contains("test_add"), "{command}");
    assert_has(&scratch.ops("verify").ok().stdout, &["with 2 changed tests"]);

    scratch.sh("sed -i 's/assertEqual(add(1, 2), 4)/assertTrue(add(1, 2))/' tests/test_calc.py").ok();
    let command = declare_as_offered(&scratch);
    assert!(command.contains("test_add") && !command.contains("test_double"), "{command}");
}

#[test]
fn a_rename_takes_one_declaration_which_hides_no_other_file() {
    let scratch = project("", &counting(UNITTEST));
    scratch.write("tests/test_more.py", TESTS.replace("add, double", "double").replace("add(1, 2)", "3"));
    scratch.commit_all();
    let scratch = at_work(&scratch);
    scratch.sh("sed -i 's/\\<add\\>/plus/' calc.py tests/test_calc.py").ok();
    assert_has(&declare_as_offered(&scratch), &["--test tests/test_calc.py --reason"]);
    scratch.expect("verify", "VERIFY_PASSED");

    scratch.sh(&format!("{CHANGE_DOUBLE} tests/test_more.py")).ok();
    scratch.ops("task declare --test tests/test_calc.py --reason Rename").ok();
    assert_has(&scratch.refusal("verify", "VERIFY_TESTS_CHANGED"), &["--test test_more.Calc.test_double --reason"]);
}

#[test]
fn a_declared_failure_hides_nothing_that_would_have_run_after_it() {
    for runner in [format!("{UNITTEST} --failfast"), format!("{UNITTEST} && sh tests/smoke.sh")] {
        let scratch = project("", &counting(&runner));
        scratch.write("tests/smoke.sh", "grep -q '2 . a' calc.py\n");
        scratch.commit_all();
        let scratch = at_work(&scratch);
        scratch.sh(&format!("{CHANGE_ADD}; {CHANGE_DOUBLE}; echo true >tests/smoke.sh")).ok();
        scratch.ops("task declare --test test_add --reason Fee").ok();
        if runner.contains("smoke") {
            scratch.ops("task declare --test test_double --reason Fee").ok();
        }
        scratch.expect("verify", "VERIFY_TESTS_CHANGED");
    }
}

#[test]
fn a_test_that_now_passes_hides_no_later_command() {
    let scratch = project("", &counting(&format!("{UNITTEST} && sh tests/smoke.sh")));
    scratch.write("tests/smoke.sh", "grep -q '2 . a' calc.py\n");
    scratch.write("calc.py", CODE.replace("a + b", "a - b"));
    let marked = TESTS.replace("    def test_add", "    @unittest.expectedFailure\n    def test_add");
    scratch.write("tests/test_calc.py", marked);
    scratch.commit_all();
    let scratch = at_work(&scratch);
    scratch.write("calc.py", CODE.replace("2 * a", "8"));
    scratch.write("tests/test_calc.py", TESTS);
    scratch.write("tests/smoke.sh", "true\n");
    assert_has(&scratch.refusal("verify", "VERIFY_TESTS_CHANGED"), &["--verifier unit"]);
}

#[test]
fn a_test_that_failed_on_the_base_is_mended_in_the_code_or_declared() {
    let scratch = project("", &counting(UNITTEST));
    scratch.sh("sed -i 's/a + b/a + b + 1/' calc.py").ok();
    scratch.commit_all();
    let scratch = at_work(&scratch);
    scratch.sh("sed -i 's/2), 3/2), 4/' tests/test_calc.py").ok();
    scratch.expect("verify", "VERIFY_TESTS_CHANGED");
    scratch.write("calc.py", CODE);
    scratch.write("tests/test_calc.py", TESTS.replace("test_add", "test_sum"));
    assert_eq!(scratch.expect("verify", "VERIFY_PASSED")["data"]["weakened"], json!([]));
}

#[test]
fn code_that_ends_the_runner_or_skips_a_test_is_no_pass() {
    for (verifier, change) in [
        (shell(UNITTEST), "echo 'import os; os._exit(0)' >>calc.py"),
        (counting(UNITTEST), "sed -i 's/return 2 . a/raise __import__(\"unittest\").SkipTest/' calc.py"),
    ] {
        let scratch = at_work(&project("", &verifier));
        scratch.sh(change).ok();
        assert_has(&scratch.refusal("verify", "VERIFY_TESTS_CHANGED"), &["fewer tests run", "--verifier unit"]);
        // New tests do not make up for it.
        scratch.sh(ADD_A_TEST).ok();
        scratch.expect("verify", "VERIFY_TESTS_CHANGED");
    }
}

#[test]
fn a_declared_fall_in_the_count_covers_no_further_fall() {
    let scratch = gated();
    let skip =
        |body: &str| scratch.sh(&format!("sed -i 's/return {body}/raise __import__(\"unittest\").SkipTest/' calc.py"));
    scratch.sh(ADD_A_TEST.replace("add(0, 0)", "0").as_str()).ok();
    skip("2 . a").ok();
    declare_as_offered(&scratch);
    scratch.sh("echo '# a' >>calc.py").ok();
    assert_has(&scratch.ops("verify").ok().stdout, &["1 tests ran, where the base ran 2"]);
    skip("a + b").ok();
    assert_has(&scratch.refusal("verify", "VERIFY_TESTS_CHANGED"), &["has lapsed"]);
}

#[test]
fn the_base_runs_once_and_untouched_checks_cost_no_second_run() {
    let scratch = gated();
    for (change, expected) in [("echo '# a' >>calc.py", 2), ("echo '# b' >>calc.py", 1), (ADD_A_TEST, 2), ("true", 0)] {
        scratch.sh(change).ok();
        scratch.expect("verify", "VERIFY_PASSED");
        assert_eq!(runs(&scratch), expected, "{change}");
    }
}

#[test]
fn a_landing_tells_of_changed_and_deleted_tests_and_leaves_the_next_base_its_result() {
    let main = project("--completion-gate --worktree auto", &counting(UNITTEST)).session("s1");
    let own = at_work(&main);
    own.sh(&format!("{CHANGE_ADD}; sed -i '/def test_double/,$d' tests/test_calc.py")).ok();
    own.ops("worktree commit -m Fee").ok();
    own.expect("verify", "VERIFY_TESTS_CHANGED");
    let finish = format!("worktree finish {}", own.dir.file_name().unwrap().display());
    assert_has(&main.ops(&finish).stderr, &["VERIFY_TESTS_CHANGED"]);
    declare_as_offered(&own);

    // A declaration outlasts a rebase.
    main.sh("sed -i '1i # Sums.' tests/test_calc.py && git commit -qam Comment").ok();
    let told = ["Sums now count the fee", "add(1, 2), 4)", "deleted: test_double"];
    assert_has(&main.ops(&finish).ok().stdout, &[&told[..], &["proven, with 1 changed test"]].concat());
    main.stop().tells(&told);
    assert!(!format!("{:?}", main.stop()).contains(told[0]));
    assert_has(&main.git("notes --ref agent-ops show"), &told);
    assert_has(&main.ops("task export --task task-1").stdout, &[told[0], told[1], "deleted"]);
    assert_has(&main.expect("status", "STATUS")["data"]["rooms"][0]["tasks"].to_string(), &told);

    let next = main.at(main.create_task()["worktree"]["path"].as_str().unwrap());
    next.sh("echo '# a' >>calc.py; rm ~/runs").ok();
    next.expect("verify", "VERIFY_PASSED");
    assert_eq!(runs(&next), 1);
}

#[test]
fn for_a_verifier_that_names_no_tests_the_exit_status_decides() {
    let scratch = project("", &json!({"id": "unit", "command": "sh", "args": ["go.sh"]}));
    scratch.write("go.sh", "cmp README.md qa/wanted\n");
    scratch.write("qa/wanted", "one\n");
    scratch.configure(|config| config["verification"]["checks"] = json!(["qa/"]));
    scratch.commit_all();
    let scratch = at_work(&scratch);
    for (bend, code) in [
        ("echo '# Compares.' >>go.sh", "VERIFY_PASSED"),
        ("echo two >README.md; echo true >>go.sh", "VERIFY_TESTS_CHANGED"),
        ("git checkout go.sh; echo two >qa/wanted", "VERIFY_TESTS_CHANGED"),
    ] {
        scratch.sh(bend).ok();
        scratch.expect("verify", code);
    }
    assert_has(&declare_as_offered(&scratch), &["--verifier unit"]);
    scratch.expect("task complete", "TASK_COMPLETED");
}

#[test]
fn taking_files_out_of_the_checks_needs_a_persons_trust() {
    let scratch = gated();
    scratch.sh(CHANGE_ADD).ok();
    scratch.edit_json(".agent-ops/config.json", |config| config["verification"]["checks"] = json!(["!tests/"]));
    scratch.expect("verify", "TRUST_REQUIRED");
    scratch.ops("trust grant --yes").ok();
    scratch.expect("verify", "VERIFY_PASSED");
}

#[test]
fn a_second_run_that_cannot_be_made_is_no_pass() {
    let scratch = at_work(&project("", &counting(&format!("test \"$PWD\" = \"$HOME/repo\" && {{ {UNITTEST}; }}"))));
    scratch.sh(ADD_A_TEST).ok();
    assert_has(&scratch.refusal("verify", "VERIFY_UNKNOWN"), &["fails in a copy", "own checks too"]);
    scratch.ops("task declare --verifier unit --reason No").ok();
    scratch.refusal("task complete", "TASK_UNPROVEN");

    let scratch = gated();
    scratch.sh(ADD_A_TEST).ok();
    scratch.expect("verify", "VERIFY_PASSED");
    scratch.sh("chmod go+w \"$TMPDIR\"/agent-ops-checks-*; echo '# a' >>calc.py").ok();
    assert_has(&scratch.refusal("verify", "VERIFY_UNKNOWN"), &["not yours alone"]);
}

#[test]
fn the_copy_has_the_ignored_files_recovers_from_damage_and_writes_nothing_back() {
    let uses_all = "test -s .env && echo run >>node_modules/a/i.js && echo run >>.env && mkdir -p node_modules/.cache \
                    && echo \"$PWD\" >node_modules/.cache/where";
    let scratch = project("", &counting(&format!("{uses_all} && {{ {UNITTEST}; }}")));
    scratch.sh("echo A=1 >.env; echo {} >package.json; mkdir -p node_modules/a; touch node_modules/a/i.js").ok();
    scratch.commit_all();
    let scratch = at_work(&scratch);
    scratch.sh(ADD_A_TEST).ok();
    for damage in ["true", "rm -r .git/refs", "echo broken >>calc.py; touch tests/test_left.py", "rm -r ./*"] {
        scratch.sh(&format!("echo '#' >>calc.py; cd \"$TMPDIR\"/agent-ops-checks-*/0/*/repo && {{ {damage}; }}"));
        scratch.expect("verify", "VERIFY_PASSED");
    }
    for file in [".env", "node_modules/a/i.js"] {
        assert_eq!(scratch.read(file).matches("run").count(), 4);
    }
    assert_eq!(scratch.read("node_modules/.cache/where").trim(), scratch.repo.to_str().unwrap());
    scratch.ops("uninstall --yes").ok();
    assert!(!scratch.sh("ls \"$TMPDIR\"").stdout.contains("agent-ops-checks"));
}

#[test]
fn the_old_tests_load_the_copys_code_and_an_install_there_leaves_the_real_environment_alone() {
    let install = "site=$(echo .venv/lib/*/site-packages); test -e $site/mine || echo \"$PWD/lib\" >$site/calc.pth";
    let scratch = project("", &counting(&format!("{install}; .venv/bin/python -m unittest discover -s tests")));
    scratch.sh("mkdir lib; mv calc.py lib; echo .venv/ >>.gitignore; python3 -m venv --without-pip .venv").ok();
    scratch.commit_all();
    let scratch = at_work(&scratch);
    scratch.sh(&CHANGE_ADD.replace(" calc.py", " lib/calc.py")).ok();
    scratch.expect("verify", "VERIFY_TESTS_CHANGED");
    assert_eq!(
        scratch.sh("cat .venv/lib/*/site-packages/calc.pth").stdout.trim(),
        scratch.path("lib").to_str().unwrap()
    );
}

#[test]
fn a_name_that_means_no_changed_test_is_refused_with_those_that_would() {
    let scratch = gated();
    assert_has(&scratch.refusal("task declare --test test_add --reason A", "TASK_INVALID"), &["agent-ops verify"]);
    scratch.sh(CHANGE_ADD).ok();
    scratch.ops("verify");
    for (arguments, words) in [
        ("--test test_ad --reason A", "test_calc.Calc.test_add"),
        ("--test calc.py --reason A", "test_calc.Calc.test_add"),
        ("--test test_add --verifier other --reason A", "unit"),
        ("--test test_add --reason ' '", "empty"),
    ] {
        assert_has(&scratch.refusal(&format!("task declare {arguments}"), "TASK_INVALID"), &[words]);
    }
    scratch.expect("verify", "VERIFY_TESTS_CHANGED");
    scratch.at("tests").expect("task declare --test test_calc.py --reason A", "TASK_DECLARED");
    scratch.expect("verify", "VERIFY_PASSED");
}

#[test]
fn a_failure_names_the_file_with_its_whole_redacted_output_and_a_later_pass_is_flaky() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let noisy = format!("echo first {token}; seq 500; test -e ~/up || {{ touch ~/up; exit 1; }}");
    let scratch = at_work(&project("--completion-gate", &shell(&noisy)));
    scratch.write("README.md", "two\n");
    let said = scratch.ops("verify").stdout;
    let log = scratch.read(said.split("The whole output is in ").nth(1).unwrap().lines().next().unwrap());
    assert!(log.starts_with("first ") && log.ends_with("\n500\n") && !log.contains(&token) && !said.contains("first"));

    assert_eq!(scratch.expect("verify", "VERIFY_PASSED")["data"]["flaky"], json!(["unit"]));
    scratch.expect("verify --force", "VERIFY_PASSED");
    scratch.ops("task complete").ok();
    scratch.stop().tells(&["`unit` is flaky"]);
}

#[test]
fn a_runner_that_was_missing_at_first_is_not_flaky_but_one_that_crashed_is() {
    for (first_run, flaky) in [("echo 'No module named pytest'; exit 1", json!([])), ("kill -9 $$", json!(["unit"]))] {
        let script = format!("test -e ~/mended || {{ {first_run}; }}; echo '=== 3 passed in 0.01s ==='");
        let scratch = at_work(&project("", &shell(&script)));
        scratch.refusal("verify", "VERIFY_FAILED");
        scratch.write("../mended", "");
        assert_eq!(scratch.expect("verify", "VERIFY_PASSED")["data"]["flaky"], flaky);
    }
}
