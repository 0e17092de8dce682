//! Which verifiers are proposed for which files.

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has};

const CONFIG: &str = ".agent-ops/config.json";
const INIT: &str = "init --yes --harness claude";

type Files<'a> = &'a [(&'a str, &'a str)];

fn project(files: Files<'_>) -> Scratch {
    let scratch = Scratch::empty();
    for (name, content) in files {
        scratch.write(name, content);
    }
    scratch
}

fn plan(scratch: &Scratch) -> Value {
    scratch.expect("init --dry-run --harness claude --worktree auto", "INIT_PLANNED")["data"].take()
}

/// The verifiers' commands, without their ids.
fn commands(plan: &Value) -> Vec<&str> {
    let lines = plan["commands"].as_array().unwrap().iter().filter_map(|line| line.as_str()?.strip_prefix("verifier "));
    lines.map(|line| line.split_once(": ").unwrap().1).collect()
}

#[track_caller]
fn assert_proposes(files: Files<'_>, expected: &[&str]) {
    let plan = plan(&project(files));
    let unquoted: Vec<_> = commands(&plan).iter().map(|command| command.replace('\'', "")).collect();
    assert_eq!(unquoted, expected, "{files:?}");
}

fn scripts(scripts: &Value) -> String {
    json!({"scripts": scripts}).to_string()
}

#[test]
fn the_projects_own_scripts_and_targets_follow_its_tests() {
    let package = scripts(&json!({"build": "tsc", "check-types": "tsc --noEmit", "lint": "eslint .", "test": "jest"}));
    assert_proposes(
        &[("package.json", &package), ("pnpm-lock.yaml", "")],
        &["pnpm test", "pnpm run lint", "pnpm run check-types", "pnpm run build"],
    );
    assert_proposes(
        &[("Makefile", "include more.mk\nbuild: app\ntest:\n\t./app\n"), ("more.mk", "lint: ; shellcheck *.sh\r\n")],
        &["make test", "make lint", "make build"],
    );
    assert_proposes(
        &[(
            "justfile",
            "set shell := [\"sh\", \"-c\"]\n@test *args:\n  ./t {{args}}\nlint:\n  ./l\nbuild target:\n  ./b\n",
        )],
        &["just test", "just lint"],
    );
}

#[test]
fn what_checks_nothing_is_not_proposed() {
    assert_proposes(&[("Makefile", "lint := x\nbuild:\n\tmkdir -p build\n# typecheck: x\n")], &[]);
    assert_proposes(&[("package.json", &scripts(&json!({"lint": "echo none", "build": "npm run build"})))], &[]);
    assert_proposes(&[("justfile", "[confirm]\nbuild:\n  ./b\n")], &[]);
}

#[test]
fn a_tool_is_proposed_only_where_it_is_configured() {
    let ci = ".github/workflows/ci.yml";
    assert_proposes(&[("Cargo.toml", ""), ("go.mod", "")], &["cargo test", "go test -v ./..."]);
    assert_proposes(&[("Cargo.toml", "[lints.clippy]")], &["cargo test", "cargo clippy --all-targets"]);
    assert_proposes(
        &[("Cargo.toml", "[workspace]"), (ci, "- run: cargo clippy -- -Dwarnings")],
        &["cargo test --workspace", "cargo clippy --workspace --all-targets -- -D warnings"],
    );
    assert_proposes(&[("go.mod", ""), (ci, "- run: go vet ./...")], &["go test -v ./...", "go vet ./..."]);
    assert_proposes(
        &[("go.mod", ""), (".golangci.yml", "")],
        &["go test -v ./...", "golangci-lint run --fix=false ./..."],
    );
    assert_proposes(&[("pyproject.toml", "[tool.mypy]\n[tool.ruff.lint]\n")], &["ruff check --no-fix", "mypy ."]);
    assert_proposes(
        &[("mypy.ini", "[mypy]\nfiles = src\n"), ("pyrightconfig.json", "{}"), ("uv.lock", "")],
        &["uv run mypy", "uv run pyright"],
    );
    assert_proposes(
        &[("package.json", r#"{"devDependencies": {"typescript": "5"}}"#), ("tsconfig.json", "{}")],
        &["node_modules/.bin/tsc --noEmit"],
    );
}

#[test]
fn no_check_is_proposed_twice() {
    let ruff_and_mypy = ("pyproject.toml", "[tool.mypy]\n[tool.ruff]\n");
    assert_proposes(
        &[ruff_and_mypy, ("Makefile", "RUFF ?= uv run ruff\nlint: style\nstyle:\n\t@$(RUFF) check src\n")],
        &["make lint", "mypy ."],
    );
    assert_proposes(
        &[ruff_and_mypy, ("justfile", "lint:\n  sh lint.sh\n"), ("lint.sh", "ruff check\nmypy src\n")],
        &["just lint"],
    );
    let package = scripts(&json!({"lint": "eslint .", "build": "tsc"}));
    assert_proposes(
        &[("package.json", &package), ("Makefile", "lint:\n\tnpx eslint src\nbuild:\n\tnpm run build\n")],
        &["make lint", "make build"],
    );
    let package = scripts(&json!({"pretest": "npm run lint", "test": "jest", "lint": "eslint ."}));
    assert_proposes(&[("package.json", &package), ("justfile", "test:\n  npm test\n")], &["npm test"]);
}

#[test]
fn a_script_that_does_more_than_check_is_named_and_not_proposed() {
    for (file, content, why) in [
        ("package.json", scripts(&json!({"lint": "eslint . --fix"})), "`npm run lint` rewrites files"),
        ("package.json", scripts(&json!({"lint": "npm run es -- --fix", "es": "eslint ."})), "rewrites"),
        ("package.json", scripts(&json!({"lint": "run-s lint:*", "lint:css": "prettier --write ."})), "rewrites"),
        ("package.json", scripts(&json!({"build": "tsc", "prebuild": "prettier -w ."})), "rewrites"),
        ("package.json", scripts(&json!({"typecheck": "tsc -w"})), "watches"),
        ("package.json", scripts(&json!({"build": "prisma migrate deploy && next build"})), "deploys"),
        ("Makefile", "FLAGS = --fix\nlint:\n\truff check \\\n\t  ${FLAGS}\n".into(), "`make lint` rewrites"),
        ("Makefile", "lint:\n\t$(MAKE) format\nformat:\n\tblack .\n".into(), "rewrites"),
        ("justfile", "lint flags='--fix':\n  ruff check {{flags}}\n".into(), "`just lint` rewrites"),
        ("justfile", "test:\n  cargo watch -x test\n".into(), "`just test` watches"),
    ] {
        let plan = plan(&project(&[(file, &content)]));
        assert!(commands(&plan).is_empty(), "{content}");
        assert_has(&plan["notes"].to_string(), &[why]);
    }
    assert_proposes(&[("Makefile", "lint:\n\tblack --check src/deploy\n\techo try --fix\n")], &["make lint"]);
    assert_proposes(&[("Makefile", "lint:\n\truff check --fix\n"), ("ruff.toml", "")], &["ruff check --no-fix"]);
}

#[test]
fn rspec_runs_through_bundler_where_there_is_a_gemfile() {
    assert_proposes(&[(".rspec", "")], &["rspec"]);
    assert_proposes(&[("Gemfile", "gem 'rails'")], &[]);
    assert_proposes(
        &[("Gemfile", "gem 'rspec'\ngem 'rubocop'"), ("spec/a_spec.rb", ""), (".rubocop.yml", "")],
        &["bundle exec rspec", "bundle exec rubocop"],
    );
}

#[test]
fn maven_and_gradle_prefer_their_wrappers_and_count_the_reports_of_every_module() {
    assert_proposes(&[("pom.xml", "spotless-maven-plugin")], &["mvn -B test", "mvn -B spotless:check"]);
    assert_proposes(&[("build.gradle.kts", "")], &["gradle cleanTest test"]);
    for (manifest, wrapper, reports) in
        [("pom.xml", "mvnw", "target/surefire-reports"), ("settings.gradle", "gradlew", "build/test-results/test")]
    {
        let scratch = project(&[(manifest, ""), (".gitignore", "target/\nbuild/\n")]);
        // The real ones fetch their plugins from the network.
        let report = r#"<testsuite tests="1"><testcase name="one"/></testsuite>"#;
        let write = format!("mkdir -p $m/{reports}; echo '{report}' > $m/{reports}/TEST-One.xml");
        scratch.write_script(wrapper, &format!("for m in . core; do {write}; done"));
        scratch.ops(INIT).ok();
        scratch.commit_all();
        assert_eq!(scratch.expect("verify", "VERIFY_PASSED")["data"]["results"][0]["summary"], "2 passed");
    }
}

#[test]
fn a_node_workspace_gets_its_packages_scripts_where_the_top_has_none() {
    let app = json!({"scripts": {"test": "jest", "build": "tsc", "lint": "eslint ."}, "dependencies": {"ui": "*"}});
    let app = app.to_string();
    let ui = json!({"name": "ui", "scripts": {"test": "jest --watch", "build": "tsc"}}).to_string();
    let members = [("p/app/package.json", &*app), ("p/ui/package.json", &ui), ("p/old/package.json", &app)];

    let root = json!({"workspaces": {"packages": ["p/*", "!p/old"]}, "scripts": {"lint": "eslint p"}}).to_string();
    assert_proposes(
        &[&members[..], &[("package.json", &root), ("yarn.lock", "")]].concat(),
        &["yarn test (in p/app)", "yarn run lint", "yarn run build (in p/ui)", "yarn run build (in p/app)"],
    );
    let plan = plan(&project(&[&members[..], &[("pnpm-workspace.yaml", "packages:\n  - 'p/u*'\n")]].concat()));
    assert_eq!(commands(&plan), ["pnpm run build (in p/ui)"]);
    assert_has(&plan.to_string(), &["script of p/ui watches", "pnpm install --no-lockfile", "No tests were found"]);

    let root = json!({"workspaces": ["p/*"], "scripts": {"lint": "turbo run lint"}}).to_string();
    assert_proposes(&[("package.json", &root), ("p/a/package.json", &scripts(&json!({"lint": "eslint --fix"})))], &[]);
}

#[test]
fn each_package_of_an_npm_workspace_is_tested() {
    let member = scripts(&json!({"test": "node --test"}));
    let test = "require('node:test')('one', () => {});";
    let scratch = project(&[
        ("package.json", r#"{"workspaces": ["p/*"]}"#),
        ("p/a_b/package.json", &member),
        ("p/a_b/one.test.js", test),
        ("p/A-b/package.json", &member),
        ("p/A-b/one.test.js", test),
    ]);
    scratch.ops(INIT).ok();
    scratch.commit_all();
    let verifiers = &scratch.json(CONFIG)["verification"]["commands"];
    assert_eq!([&verifiers[0]["id"], &verifiers[1]["id"]], ["npm-test-p-a-b", "npm-test-p-a-b-2"]);
    scratch.expect("verify", "VERIFY_PASSED");
    scratch.write("p/a_b/one.test.js", "throw 1");
    scratch.expect("verify", "VERIFY_FAILED");
}

#[test]
fn a_go_workspace_names_the_modules_that_teammates_have_too() {
    let workspace = ("go.work", "go 1.21\nuse .\nuse (\n\t./a // ours\n\t\"b\"\n\t../dep\n)\n// use ./c\n");
    let files =
        [workspace, ("go.mod", ""), ("a/go.mod", ""), ("b/go.mod", ""), ("c/go.mod", ""), ("../dep/go.mod", "")];
    assert_proposes(&files, &["go test -v ./... ./a/... ./b/..."]);
    assert_proposes(&[&files[..], &[(".gitignore", "go.work")]].concat(), &["go test -v ./..."]);
}

#[test]
fn a_uv_workspace_tests_each_package_that_has_tests() {
    let files = [
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['p/*']\nexclude = ['p/old']\n"),
        ("uv.lock", "pytest"),
        ("p/a/pyproject.toml", ""),
        ("p/a/tests/test_a.py", ""),
        ("p/old/pyproject.toml", ""),
        ("p/untested/pyproject.toml", ""),
    ];
    assert_proposes(&files, &["uv run --all-packages pytest (in p/a)"]);
    assert_has(&plan(&project(&files)).to_string(), &["uv sync --frozen --all-packages"]);
    assert_proposes(
        &[&files[..], &[("tests/test_all.py", "")]].concat(),
        &["uv run --all-packages pytest --ignore=p/a", "uv run --all-packages pytest (in p/a)"],
    );
}

mod real_tools {
    use super::{CONFIG, Files, INIT, project};
    use crate::support::Scratch;

    fn installed(files: Files<'_>) -> Scratch {
        let scratch = project(files);
        let ours = scratch.binary.parent().unwrap().display();
        let scratch = scratch.with("PATH", format!("{ours}:{}", std::env::var("PATH").unwrap()));
        let scratch = scratch.with("GOCACHE", format!("{}/go", env!("CARGO_TARGET_TMPDIR")));
        scratch.ops(INIT).ok();
        scratch.commit_all();
        scratch
    }

    #[test]
    #[ignore = "needs go: run scripts/real-tools"]
    fn every_module_of_a_go_workspace_is_tested_and_vetted() {
        let test = "package p\nimport \"testing\"\nfunc TestOne(t *testing.T) {}\n";
        let scratch = installed(&[
            (".gitlab-ci.yml", "script: go vet ./...\n"),
            ("go.work", "go 1.21\nuse (\n\t./a\n\t./b\n)\n"),
            ("a/go.mod", "module example.com/a\ngo 1.21\n"),
            ("a/one_test.go", test),
            ("b/go.mod", "module example.com/b\ngo 1.21\n"),
            ("b/one_test.go", test),
        ]);
        let results = &scratch.expect("verify", "VERIFY_PASSED")["data"]["results"];
        assert_eq!([&results[0]["summary"], &results[1]["summary"]], ["2 passed", "exited with 0"]);
    }

    #[test]
    #[ignore = "needs just: run scripts/real-tools"]
    fn the_recipes_of_a_justfile_are_tried_and_verify() {
        let scratch =
            installed(&[("justfile", "test:\n  test -e justfile\nlint:\n  test -s justfile\nbuild:\n  false\n")]);
        assert_eq!(scratch.json(CONFIG)["verification"]["commands"].as_array().unwrap().len(), 2);
        scratch.expect("verify", "VERIFY_PASSED");
    }
}
