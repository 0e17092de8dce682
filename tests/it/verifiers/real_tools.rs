//! With the real runners, which must be on `PATH`: go, node and npm, jest, vitest 2, and uv.

use serde_json::json;

use super::{counting, worktree};
use crate::support::{Scratch, assert_has};

/// With the tools on the tests' own `PATH`, none of which needs a network.
pub(super) fn with_real_tools(scratch: &Scratch) -> Scratch {
    let ours = scratch.binary.parent().unwrap().display();
    // Rustup's own `cargo` would look for a toolchain in the scratch home.
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    let scratch = scratch.with("PATH", format!("{ours}:{toolchain}:{}", std::env::var("PATH").unwrap()));
    // Building Go's own library anew for each test would take most of a minute.
    let scratch = scratch.with("GOCACHE", format!("{}/go", env!("CARGO_TARGET_TMPDIR")));
    scratch.with("GOPROXY", "off").with("CGO_ENABLED", "0").with("npm_config_update_notifier", "false")
}

/// A committed project, installed with worktrees.
fn project(files: &[(&str, &str)]) -> Scratch {
    let scratch = with_real_tools(&Scratch::empty());
    for (name, content) in files {
        scratch.write(name, content);
    }
    scratch.ops("init --yes --harness claude --worktree auto").ok();
    scratch.commit_all();
    scratch
}

fn go_test(body: &str) -> String {
    format!("package shop\nimport \"testing\"\nfunc TestOne(t *testing.T) {{ {body} }}\n")
}

#[track_caller]
fn assert_none_passed(scratch: &Scratch) {
    let answer = scratch.expect("verify", "VERIFY_FAILED");
    assert_has(answer["data"]["results"][0]["summary"].as_str().unwrap(), &["0 passed"]);
}

#[test]
#[ignore = "needs go: run scripts/real-tools"]
fn go_with_every_test_skipped_is_no_pass_even_without_its_verbose_flag() {
    let scratch = project(&[("go.mod", "module shop\ngo 1.21\n"), ("shop_test.go", &go_test("t.Skip()"))]);
    assert_none_passed(&scratch);
    scratch.configure(|config| config["verification"]["commands"] = json!([counting("go test ./...")]));
    assert_none_passed(&scratch);
    scratch.write("shop_test.go", go_test(""));
    scratch.expect("verify", "VERIFY_PASSED");
}

#[test]
#[ignore = "needs go: run scripts/real-tools"]
fn go_tests_a_worktrees_modules_under_an_ignored_workspace() {
    let scratch = project(&[
        (".gitignore", "go.work\n"),
        ("go.work", "go 1.21\nuse (\n\t.\n\t./core // ours\n\t../dep\n)\n"),
        ("go.mod", "module shop\ngo 1.21\n"),
        ("shop.go", "package shop\nimport (\"example.com/core\"; _ \"example.com/dep\")\nvar Sound = core.Sound\n"),
        ("shop_test.go", &go_test("if !Sound { t.Fail() }")),
        ("core/go.mod", "module example.com/core\ngo 1.21\n"),
        ("core/core.go", "package core\nvar Sound = true\n"),
        ("../dep/go.mod", "module example.com/dep\ngo 1.21\n"),
        ("../dep/dep.go", "package dep\n"),
    ]);
    for (root, name) in [("../{repo}.worktrees", "outside"), (".worktrees", "inside")] {
        scratch.configure(|config| config["worktree"]["root"] = root.into());
        let own = worktree(&scratch, name);
        own.expect("verify --force", "VERIFY_PASSED");
        own.write("core/core.go", "package core\nvar Sound = false\n");
        assert_has(&own.ops("verify").stdout, &["--- FAIL: TestOne"]);
    }
}

#[test]
#[ignore = "needs node, npm, jest and vitest 2: run scripts/real-tools"]
fn javascript_runners_end_and_do_not_run_the_worktrees_tests() {
    let node = "const test = require('node:test');";
    for (script, start) in [("jest", ""), ("vitest --globals", ""), ("node --test", node)] {
        let scratch = project(&[
            (".gitignore", "node_modules\n"),
            ("package.json", &json!({"scripts": {"test": script}}).to_string()),
            ("a.test.js", &format!("{start} test('renders <error> element', () => {{}})")),
        ]);
        scratch.configure(|config| config["verification"]["commands"][0]["timeoutMs"] = 60_000.into());
        let own = worktree(&scratch, "login");
        own.write("b.test.js", "throw new Error('unfinished')");
        assert_eq!(scratch.expect("verify", "VERIFY_PASSED")["data"]["results"][0]["testCount"], 1, "{script}");
        own.expect("verify", "VERIFY_FAILED");
    }
}

#[test]
#[ignore = "needs node: run scripts/real-tools"]
fn node_loads_a_worktrees_own_workspace_package() {
    let scratch = project(&[(".gitignore", "node_modules\n"), ("package.json", "{}"), ("packages/core/index.js", "")]);
    scratch.sh("mkdir -p node_modules/@shop && ln -s ../../packages/core node_modules/@shop/core").ok();
    let verifier = json!({"id": "unit", "command": "node", "args": ["-e", "require('@shop/core')"]});
    scratch.configure(|config| config["verification"]["commands"] = json!([verifier]));
    let own = worktree(&scratch, "login");
    own.expect("verify", "VERIFY_PASSED");
    own.write("packages/core/index.js", "throw new Error()");
    own.expect("verify", "VERIFY_FAILED");
}

#[test]
#[ignore = "needs uv: run scripts/real-tools"]
fn uv_leaves_a_linked_environment_pointing_at_its_own_checkout() {
    let manifest = "[project]\nname = 'shop'\nversion = '1'\n[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n";
    let scratch = project(&[
        (".gitignore", ".venv\nuv.lock\n__pycache__\n"),
        ("pyproject.toml", manifest),
        ("src/shop/__init__.py", ""),
    ]);
    let scratch = scratch.with("UV_OFFLINE", "1").with("UV_PYTHON", "/usr/bin/python3");
    let verifier = json!({"id": "unit", "command": "uv", "args": ["run", "python", "-c", "import shop"]});
    scratch.configure(|config| config["verification"]["commands"] = json!([verifier]));
    scratch.expect("verify", "VERIFY_PASSED");
    let own = worktree(&scratch, "login");
    own.sh("ln -s ../../.venv .venv && echo 'raise RuntimeError' >src/shop/__init__.py").ok();
    assert_has(&own.ops("verify").stdout, &["RuntimeError"]);
    scratch.sh(".venv/bin/python -c 'import shop'").ok();
}

#[test]
#[ignore = "needs node and npm: run scripts/real-tools"]
fn the_worktrees_setup_gives_the_trial_the_packages_that_the_checkout_lacks() {
    let scripts = json!({"test": "true", "lint": "test -e node_modules/linter/package.json"});
    let manifest = json!({"scripts": scripts, "devDependencies": {"linter": "file:linter"}}).to_string();
    let scratch = project(&[
        (".gitignore", "node_modules/\n"),
        (".npmrc", "offline=true\n"),
        ("package.json", &manifest),
        ("linter/package.json", r#"{"name": "linter", "version": "1.0.0"}"#),
    ]);
    assert_has(&scratch.json(".agent-ops/config.json")["verification"].to_string(), &[r#"["run","lint"]"#]);
    assert!(!scratch.path("node_modules").exists());
}

#[test]
#[ignore = "needs node and npm: run scripts/real-tools"]
fn init_says_why_the_trial_could_not_install_the_packages() {
    let scratch = with_real_tools(&Scratch::empty());
    let scripts = json!({"test": "true", "lint": "linter"});
    scratch.write("package.json", json!({"scripts": scripts, "dependencies": {"a": "file:gone.tgz"}}).to_string());
    scratch.write(".npmrc", "offline=true\n");
    let said = scratch.ops("init --yes --harness claude --worktree auto").ok();
    assert_has(&(said.stdout + &said.stderr), &["could not be installed", "gone.tgz"]);
}

#[test]
#[ignore = "needs cargo: run scripts/real-tools"]
fn cargo_builds_a_file_again_that_came_back_from_a_backup() {
    let scratch = project(&[
        (".gitignore", "target/\nCargo.lock\n"),
        ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n"),
        ("src/lib.rs", "#[test]\nfn sound() { assert!(false) }\n"),
    ]);
    let own = worktree(&scratch, "w");
    own.sh("sleep 0.3; sed -i.bak s/false/true/ src/lib.rs && cargo test && mv src/lib.rs.bak src/lib.rs").ok();
    // Cargo itself does not notice.
    own.sh("cargo test").ok();
    own.expect("verify", "VERIFY_FAILED");
}
