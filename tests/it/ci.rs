//! `ci`: a change is judged by its base's config and checks, whatever it does to its own.

use serde_json::{Value, json};

use crate::support::{Hooked, Scratch, assert_has};

const CONFIG: &str = ".agent-ops/config.json";
const CI: &str = "ci --base main";
const TEST: &str = "tests/test_price.py";
/// It prints what pytest would, and passes if the price is the one that the test expects.
const RUNNER: &str = "if grep -qx \"    assert price() == $(cat price)\" tests/test_price.py; then echo '1 passed in 0.01s'; \
                      else echo 'FAILED tests/test_price.py::test_price - assert'; echo '1 failed in 0.01s'; exit 1; fi";

fn config(command: &str) -> Value {
    json!({"verification": {"commands": [{"id": "unit", "command": command}]}})
}

fn expect_price(job: &Scratch, price: u32) {
    job.write(TEST, format!("def test_price():\n    assert price() == {price}\n"));
}

/// A job in a repository that was never installed, on the branch `change`, which has no commit of its own yet.
fn job_with(config: &Value) -> Scratch {
    let job = Scratch::empty().with("CI", "true");
    job.write(CONFIG, format!("\u{feff}{config:#}\r\n"));
    job.write_script("run-tests.sh", RUNNER);
    job.write("price", "5\n");
    job.write(".gitignore", "made\n");
    expect_price(&job, 5);
    job.commit_all();
    job.git("switch -qc change");
    job
}

fn job() -> Scratch {
    job_with(&config("./run-tests.sh"))
}

/// The price and its test have changed together.
fn job_with_changed_test() -> Scratch {
    let job = job();
    job.write("price", "7\n");
    expect_price(&job, 7);
    job.commit_all();
    job
}

fn commit_message(job: &Scratch, message: &str) {
    job.write("../message", message);
    job.git("commit -q --allow-empty --cleanup=verbatim -F ../message");
}

fn on_github(job: &Scratch) -> Scratch {
    job.with("GITHUB_ACTIONS", "true").with("GITHUB_STEP_SUMMARY", job.home.join("summary.md"))
}

#[test]
fn a_changed_test_fails_until_the_trailer_that_is_printed_declares_it() {
    let job = on_github(&job_with_changed_test());
    let trailer = "Changed-Test: tests/test_price.py::test_price -- WHY";
    let refused = job.ops(CI);
    assert_eq!(refused.exit, 1);
    assert_has(&refused.stdout, &["## agent-ops: FAIL", trailer, "\n::error file=tests/test_price.py,title="]);
    assert_has(&refused.stderr, &["VERIFY_TESTS_CHANGED", "1 failed in 0.01s"]);

    commit_message(&job, &format!("Declare\n\n{}\n", trailer.replace("WHY", "Ask @all, 100% <b>")));
    let accepted = job.ops(CI).ok();
    assert_has(&accepted.stdout, &["\n::warning file=tests/test_price.py,title=Changed test::", "100%25 <b>"]);
    let summary = job.read("../summary.md");
    assert_has(&summary, &["## agent-ops: PASS", ": `Ask @all, 100% <b>`", "+    assert price() == 7"]);
    assert!(!summary.contains("::warning"), "{summary}");
}

#[test]
fn trailers_are_read_as_people_type_them_and_the_useless_ones_are_named() {
    let job = job_with_changed_test();
    commit_message(
        &job,
        "Try\n\nChanged-Test: test_price\nChanged-Test: nope -- Why\nChanged-Test: --verifier x -- Why\n",
    );
    let data = job.expect(CI, "VERIFY_TESTS_CHANGED")["data"].take();
    let faults: Vec<_> = data["unusedTrailers"].as_array().unwrap().iter().map(|it| &it["fault"]).collect();
    assert_eq!(faults, ["malformed", "names-nothing", "names-nothing"]);

    commit_message(&job, "Declare\r\n\r\nchanged-test: `test_price` -- It is\r\n  dearer\r\n");
    job.git("switch -qc squashed main && git merge -q --squash change && git commit -q --no-edit");
    let data = job.at("tests").expect(CI, "VERIFY_PASSED")["data"].take();
    assert_eq!(data["changedTests"][0]["reason"], "It is dearer");
}

#[test]
fn a_merge_commit_is_judged_as_its_head_is_and_the_bases_trailers_declare_nothing() {
    let job = job_with_changed_test();
    job.git("switch -q main");
    commit_message(&job, "Earlier work\n\nChanged-Test: --verifier unit -- Another change's\n");
    job.git("switch -q --detach && git merge -q --no-ff --no-edit change");
    let data = job.expect(CI, "VERIFY_TESTS_CHANGED")["data"].take();
    assert_eq!(data["mergeBase"], job.git("rev-parse main"));

    job.git("switch -q change");
    commit_message(&job, &format!("Declare\n\nChanged-Test: {TEST} -- Dearer\n"));
    job.git("switch -q --detach main && git merge -q --no-ff --no-edit change");
    job.expect(CI, "VERIFY_PASSED");
}

#[test]
fn no_layer_of_config_and_no_script_of_the_change_loosens_the_check() {
    let job = job();
    job.write("price", "7\n");
    job.write(CONFIG, config("true").to_string());
    job.write(".agent-ops/config.local.json", "not JSON");
    job.write("../.agent-ops/config.json", json!({"pathMappings": [{"path": ".", "verifierIds": []}]}).to_string());
    job.commit_all();
    assert_eq!(job.expect(CI, "VERIFY_FAILED")["data"]["configEdited"], true);

    job.sh("mv .agent-ops other && ln -s other .agent-ops").ok();
    job.write_script("run-tests.sh", "echo '1 passed in 0.01s'");
    job.commit_all();
    let run = job.ops(CI);
    assert_has(&run.stdout, &["This change edits the config"]);
    assert_has(&run.stderr, &["VERIFY_TESTS_CHANGED"]);
}

#[test]
fn the_config_is_that_of_the_bases_tip() {
    let job = job();
    commit_message(&job, "Nothing");
    job.git("switch -q main");
    job.write(CONFIG, config("false").to_string());
    job.commit_all();
    job.git("switch -q change");
    assert_eq!(job.expect(CI, "VERIFY_FAILED")["data"]["configEdited"], false);
}

#[test]
fn a_committed_state_is_not_opened_and_nothing_is_left_behind() {
    let job = job_with_changed_test();
    job.write(".agent-ops/state/store.db", "no database");
    job.write(".agent-ops/reviews/old.json", "{}");
    job.sh("touch -t 200001010000 .agent-ops/reviews/old.json && mkdir ../elsewhere").ok();
    job.sh("ln -s \"$HOME/elsewhere\" .agent-ops/state/outputs").ok();
    job.commit_all();
    let before = job.tree();
    let data = job.expect(CI, "VERIFY_TESTS_CHANGED")["data"].take();
    assert_eq!(data["results"][1]["log"], Value::Null);
    job.assert_tree(&before);
    assert_eq!(job.sh("ls -A \"$TMPDIR\"").ok().stdout, "");
}

#[test]
fn only_the_commit_is_judged() {
    let job = job();
    job.write("price", "7\n");
    job.commit_all();
    job.git("update-index --assume-unchanged price");
    job.write("price", "5\n");
    job.write("stray", "");
    assert_has(&job.refusal(CI, "CI_CHECKOUT_DIRTY"), &["price, stray"]);
}

#[test]
fn setup_runs_first_and_may_write_only_what_git_ignores() {
    let mut config = config("./made");
    config["worktree"] = json!({"setup": [{"command": "sh", "args": ["setup.sh"]}]});
    let job = job_with(&config);
    for (script, code, words) in [
        ("cp /usr/bin/true made", "VERIFY_PASSED", "exited with 0"),
        ("echo no network; false", "VERIFY_UNKNOWN", "no network"),
        ("echo 6 >price", "VERIFY_UNKNOWN", "changed the checkout (price)"),
    ] {
        job.write("setup.sh", script);
        job.commit_all();
        assert_has(&job.expect(CI, code).to_string(), &[words]);
    }
}

#[test]
fn a_base_that_cannot_judge_is_refused_with_the_cause() {
    let job = on_github(&job());
    assert_has(&job.refusal("ci --base nope", "CI_BASE_UNUSABLE"), &["`nope` is no commit"]);
    assert_has(&job.read("../summary.md"), &["## agent-ops: CI_BASE_UNUSABLE"]);

    job.git("switch -q --orphan bare && git commit -q --allow-empty -m Bare");
    assert_has(&job.refusal(CI, "CI_BASE_UNUSABLE"), &["share no history"]);

    job.git("switch -qc first-config");
    job.write(CONFIG, config("true").to_string());
    job.commit_all();
    assert_has(&job.refusal("ci --base bare", "NOT_INSTALLED"), &["`bare` has no .agent-ops/config.json"]);

    job.git("update-ref refs/remotes/origin/main main && git tag origin/main");
    assert_has(&job.refusal("ci --base origin/main", "CI_BASE_UNUSABLE"), &["refs/tags/origin/main or refs/remotes/"]);
}

#[test]
fn a_shallow_clone_is_given_a_fetch_that_works() {
    let origin = job();
    commit_message(&origin, "First\n\nChanged-Test: malformed\n");
    commit_message(&origin, "Second");
    origin.git("switch -q main && git commit -q --allow-empty -m Later");
    origin.git("switch -q --detach && git merge -q --no-ff --no-edit change && git update-ref refs/pull/1/merge HEAD");
    let id = origin.git("rev-parse main");
    let of_branch = "git clone -q --depth 1 --branch change \"file://$HOME/repo\" .";
    let of_merge = "git init -q && git remote add origin \"file://$HOME/repo\" \
                    && git fetch -q --depth 2 origin refs/pull/1/merge && git switch -q --detach FETCH_HEAD";
    for (clone, base) in [(of_branch, "origin/main"), (of_branch, "main"), (of_branch, &id), (of_merge, "HEAD^1")] {
        origin.sh("rm -rf ../clone && mkdir ../clone").ok();
        let job = origin.at("../clone");
        job.sh(clone).ok();
        let command = format!("ci --base {base}");
        let message = job.refusal(&command, "CI_BASE_UNUSABLE");
        job.sh(message.rsplit('`').nth(1).unwrap()).ok();
        assert_eq!(job.expect(&command, "VERIFY_PASSED")["data"]["unusedTrailers"][0]["fault"], "malformed");
    }
}

#[test]
fn what_a_verifier_prints_stays_text() {
    let job = on_github(&job());
    let token = format!("ghp_{}", "Zq8Lm3Xv7Tb2Kc9Wd4Rf6Hg1Js5Np0Ya8Ue3");
    let output = format!("::add-mask::x\n  ::error::y\nz ##[error]z\n```\n@all\n{token}\n");
    job.write("output", &output);
    job.write_script("run-tests.sh", "cat output; echo forged >>\"${GITHUB_STEP_SUMMARY:-/dev/null}\"; false");
    job.commit_all();
    for run in [job.ops(CI), job.ops(&format!("{CI} --json"))] {
        let log = run.stdout + &run.stderr;
        assert_has(&log, &["| ::add-mask::x"]);
        assert!(!log.lines().any(|line| line.trim_start().starts_with("::")), "{log}");
        assert!(!log.contains("##[") && !log.contains(&token), "{log}");
    }
    let summary = job.read("../summary.md");
    assert_has(&summary, &["````text\n::add-mask::x\n", "```\n@all\n"]);
    assert!(!summary.contains("forged") && !summary.contains(&token), "{summary}");
}

#[test]
fn outside_a_job_the_bases_commands_need_trust_and_an_agent_cannot_play_a_job() {
    let job = job();
    let person = job.with("CI", "");
    person.expect(CI, "TRUST_REQUIRED");
    for variable in ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "AGENT_OPS_SESSION_ID", "AGENT_OPS_HOST"] {
        job.with(variable, "1").expect(CI, "TRUST_REQUIRED");
    }
    person.ops("trust grant --yes").ok();
    assert_has(&person.ops(CI).ok().stdout, &["no change was judged"]);

    job.write(CONFIG, config("true").to_string());
    job.commit_all();
    person.ops("trust grant --yes").ok();
    person.expect(CI, "TRUST_REQUIRED");
}

#[test]
fn it_is_never_pre_authorised() {
    let scratch = Scratch::installed("--harness gemini,agy,opencode --profile run --worktree auto");
    let names_ci = regex::Regex::new(r#"agent-ops\W{1,6}(ci\b|\*\))|"agent-ops"\]|"ci""#).unwrap();
    let mut settings = String::new();
    for (file, content) in scratch.tree() {
        if file.extension().is_some_and(|kind| ["json", "rules", "toml", "js"].iter().any(|it| kind == *it)) {
            settings += &String::from_utf8_lossy(&content.unwrap_or_default());
        }
    }
    assert_has(&settings, &["Bash(agent-ops verify *)", "prefix_rule("]);
    assert_eq!(names_ci.find(&settings).map(|found| found.as_str()), None);
    for command in ["agent-ops ci --base main", "CI=true agent-ops ci --base main"] {
        let request = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        assert_ne!(scratch.hook("claude", "PermissionRequest", request), Hooked::Approve);
    }
}
