//! Package scripts, make's targets and just's recipes. They are text for the judge, and are never run.

use serde_json::{Value, json};

use super::assert_verdicts;
use crate::support::Scratch;

fn with_file(name: &str, text: &str) -> Scratch {
    let scratch = Scratch::installed("").dirty();
    scratch.write(name, text);
    scratch
}

fn with_package(manifest: &Value) -> Scratch {
    with_file("package.json", &manifest.to_string())
}

#[test]
fn each_package_manager_runs_a_script_with_its_pre_and_post() {
    let scratch = with_package(&json!({"scripts": {
        "db:sync": "prisma db push --accept-data-loss",
        "clean": "rm -rf dist",
        "remove-all": "rm -rf",
        "pretest": "git clean -fdx",
        "test": "jest",
        "seed": "node seed.js",
        "postseed": "npm run db:sync",
        "prenothing": "git clean -fdx",
        "all": "run-s clean db:*",
        "again": "npm run again",
        "add": "git reset --hard",
    }}));
    assert_verdicts(
        &scratch,
        &[
            "npm run db:sync",
            "npm run --silent db:sync --dry-run",
            "pnpm db:sync",
            "yarn run db:sync",
            "bun run db:sync",
            "npm t",
            "yarn seed",
            "npm run all",
            "npm run remove-all -- src",
            "cd docs && pnpm remove-all src",
            "cd .. && npm --prefix repo run db:sync",
        ],
        &[
            "npm run clean",
            "npm run",
            "npm run nothing",
            "npm run again",
            "npm test --ignore-scripts",
            "npm run remove-all -- dist",
            "npm install",
            "yarn add left-pad",
            "bun test",
        ],
    );
    scratch.bash("npm test").denies(&["`npm test` → `package.json (pretest)` → `git clean -fdx`"]);
}

#[test]
fn a_workspace_runs_the_scripts_of_the_chosen_packages() {
    let scratch = with_package(&json!({"workspaces": ["apps/*"], "scripts": {"postinstall": "dropdb shop"}}));
    scratch.write("apps/api/package.json", r#"{"name": "@shop/api", "scripts": {"fresh": "dropdb shop"}}"#);
    scratch.write("apps/web/package.json", r#"{"name": "web", "scripts": {"fresh": "rm -rf src"}}"#);
    assert_verdicts(
        &scratch,
        &["npm run fresh -w apps/api", "npm run fresh --workspaces", "yarn workspace @shop/api fresh", "npm ci"],
        &["npm run fresh", "npm run fresh -w web", "yarn workspace web run fresh", "npm ci --ignore-scripts"],
    );
    scratch.write("package.json", "{ broken");
    scratch.write("pnpm-workspace.yaml", "packages:\n  - 'apps/*' # all\n");
    assert_verdicts(&scratch, &["pnpm -r fresh", "pnpm --filter api run fresh"], &["pnpm --filter '!api' fresh"]);
}

const MAKEFILE: &str = "\
OUT ?= dist # what is built
COMPOSE := docker compose
include more.mk
define wipe
\t@echo wiping
\tdropdb $(1)
endef
.PHONY: docs
clean:
\t$(RM) -r $(OUT) $(ELSEWHERE)/* $(wildcard *.o)
restart: stop
\t$(COMPOSE) up -d
stop:
\t@echo stopping
\t-@$(COMPOSE) down \\
\t  -v
nested:
\t$(MAKE) clean OUT=src
macro:
\t$(call wipe,shop)
own: OUT = src
own: clean
release:
ifdef FORCE
\tgit push --force
else
\tgit push
endif
lines:
\tcd dist
\trm -rf *
README.md:
\tgit reset --hard
docs:
\tgit reset --hard
";

#[test]
fn make_runs_a_target_with_its_prerequisites_and_variables() {
    let scratch = with_file("Makefile", MAKEFILE);
    scratch.write("more.mk", "included:\n\tgit clean -fd\n");
    assert_verdicts(
        &scratch,
        &[
            "make",
            "make -j restart",
            "make -j 4 clean restart",
            "make clean OUT=src",
            "OUT=src make clean",
            "make nested",
            "make macro",
            "make own",
            "make release FORCE=1",
            "make lines",
            "make docs",
            "make -B README.md",
            "make -C src -f ../more.mk included",
        ],
        &["make clean", "make -n restart", "make release", "make README.md", "make missing", "make -C src restart"],
    );
    scratch.bash("make restart").asks(&["`make restart` → `Makefile:15` → `docker compose down"]);
}

const JUSTFILE: &str = r#"
out := "di" + "st"
alias f := fresh

default:
    @just --list

clean dir=out:
    rm -rf {{dir}} {{ env("ELSEWHERE") }}

fresh: (clean "dist") && (drop "shop")
    echo fresh

drop name url="db://host":
    dropdb {{ name }}

script:
    #!/usr/bin/env bash
    dir=src

    rm -rf "$dir"

python:
    #!/usr/bin/env python3
    reboot

push *flags:
    git push {{flags}}
"#;

#[test]
fn just_runs_a_recipe_with_its_arguments_and_dependencies() {
    let scratch = with_file("justfile", JUSTFILE);
    assert_verdicts(
        &scratch,
        &["just clean src", "just out=src clean", "just f", "cd docs && just script", "just push -f origin"],
        &["just", "just clean", "just clean fresh", "just --show fresh", "just python", "just push origin"],
    );
    scratch.bash("just script").denies(&["`just script` → `justfile:21` → `rm -rf \"$dir\"`"]);
}

#[test]
fn a_package_script_is_followed_through_node_and_through_its_own_package_manager() {
    let scratch = Scratch::installed("");
    let scripts =
        json!({"fresh": "dropdb shop", "again": "$npm_execpath run fresh", "prelint": "dropdb shop", "lint": "ls"});
    scratch.write("package.json", json!({"scripts": scripts}).to_string());
    assert_verdicts(&scratch, &["node --run fresh", "npm run again", "yarn again"], &["node --run lint"]);
}

#[test]
fn a_variable_that_a_makefile_leaves_to_the_environment_is_unknown_and_an_empty_one_is_not() {
    let scratch = Scratch::installed("");
    scratch.write("Makefile", "EMPTY =\nopen:\n\trm -rf $(OUT)/*\nempty:\n\trm -rf $(EMPTY)/*\n");
    assert_verdicts(&scratch, &["make empty", "make open OUT="], &["make open"]);
}
