//! Searches that are aimed at a secret, or would print one in passing.

use serde_json::json;

use super::assert_verdicts;
use crate::support::{Hooked, Scratch};

fn with_secrets() -> Scratch {
    let scratch = Scratch::installed("");
    scratch.write("fixtures/.env.test", "FIXTURE_URL=http://localhost\n");
    scratch.commit_all();
    scratch.write(".env", "# TODO: tidy\nAPI_KEY=abc123\n");
    scratch.write("apps/web/.env", "STRIPE_KEY=def456\n");
    scratch
}

#[test]
fn a_search_aimed_at_a_secret_is_refused_like_reading_it() {
    let scratch = with_secrets();
    for glob in [".env", "**/.env*", "*.{pem,rs}", "*.rs,.env", "*.rs .env"] {
        scratch.tool("Grep", json!({"pattern": "x", "glob": glob})).denies(&["secret-read"]);
    }
    for glob in ["*.rs", "!.env", ".env.example"] {
        assert_eq!(
            scratch.tool("Grep", json!({"pattern": ".", "glob": glob, "output_mode": "content"})),
            Hooked::Silent
        );
    }
    assert_verdicts(
        &scratch,
        &["rg . -g .env", "rg x --glob='*.{pem,key}' src", "rg --iglob .ENV .", "grep -r x --include='.env*' ."],
        &["rg -l . -g .env", "rg . -g '!.env'", "rg . -g '*.rs'", "grep -rc . --include=.env ."],
    );
}

#[test]
fn a_search_that_passes_over_a_secret_is_refused_only_if_it_would_print_from_it() {
    let scratch = with_secrets();
    assert_verdicts(
        &scratch,
        &[
            "grep -rn API_KEY .",
            "grep -ri api_key | head",
            r"grep -r 'nothing\|STRIPE' apps",
            "grep -rE -e 'x{9}' -e '^STRIPE_(KEY|ID)' .",
            "grep -rv nothing apps",
            "grep -r -A1 TODO .",
            "grep -r STRIPE *",
            "grep -d recurse API_KEY .",
            "find . -type f -exec grep API_KEY {} +",
            "git grep --no-index API_KEY",
            "rg --context 2 -uu STRIPE",
            "rg --hidden --no-ignore API_KEY",
            "rg STRIPE -g '*env*'",
            "source .env && printenv",
        ],
        &[
            "grep -rn API_KEY src",
            "grep -rn api_key .",
            "grep -rw STRIPE .",
            "grep -rn 'TODO' .",
            "grep -rn 'main(' .",
            "grep -rl API_KEY .",
            "grep -r FIXTURE_URL .",
            "grep -r API_KEY --include='*.rs' .",
            "grep -r API_KEY --exclude='.env*' .",
            "grep -r STRIPE --exclude-dir=apps .",
            "grep -rP '(?<=fn )main' .",
            "grep -r API_KEY *",
            "grep -r STRIPE s*",
            "find . -name '*.rs' | xargs grep API_KEY",
            "git ls-files | xargs grep API_KEY",
            "rg API_KEY",
            "rg --hidden API_KEY",
            "git grep API_KEY",
            "printenv",
        ],
    );
    let lines = json!({"pattern": "TOKEN", "output_mode": "content"});
    assert_eq!(scratch.tool("Grep", lines.clone()), Hooked::Silent);
    scratch.write(".env.production", "TOKEN=ghi789\n");
    scratch.tool("Grep", lines).denies(&["secret-read", ".env.production"]);
    assert_eq!(scratch.tool("Grep", json!({"pattern": "TOKEN"})), Hooked::Silent);
}

#[test]
fn a_search_that_skips_ignored_files_still_reaches_a_deep_secret_that_is_not_ignored() {
    let scratch = with_secrets();
    scratch.write("deploy/.env.local", "SALT=1\n");
    scratch.write("deploy/eu/prod.env", "MAIL_TOKEN=ghi789\n");
    assert_verdicts(
        &scratch,
        &["rg MAIL_TOKEN", "grep -r SALT --include='*.local'"],
        &["rg MAIL_TOKEN src", "rg --hidden STRIPE_KEY"],
    );
    scratch.tool("Grep", json!({"pattern": "MAIL_TOKEN", "output_mode": "content"})).denies(&["prod.env"]);
    assert_eq!(scratch.tool("Grep", json!({"pattern": "STRIPE_KEY", "output_mode": "content"})), Hooked::Silent);
}

#[test]
fn an_mcp_tool_that_searches_the_text_of_files_is_judged_as_a_search() {
    let scratch = with_secrets();
    for (tool, arguments) in [
        ("files__grep", json!({"pattern": "API_KEY"})),
        ("commander__search_code", json!({"path": "apps", "pattern": "stripe"})),
        ("commander__start_search", json!({"path": ".", "pattern": "API", "searchType": "content"})),
        ("serena__search_for_pattern", json!({"substring_pattern": "API_.*"})),
        ("ripgrep__search", json!({"path": ".env", "pattern": "x"})),
    ] {
        scratch.tool(&format!("mcp__{tool}"), arguments).denies(&["secret-read", ".env"]);
    }
    for (tool, arguments) in [
        ("files__grep", json!({"pattern": "nothing"})),
        ("files__grep", json!({"pattern": "API_KEY", "path": "src"})),
        ("files__grep", json!({"pattern": "API_KEY", "glob": "!.env"})),
        ("files__search_files", json!({"path": ".", "pattern": "API_KEY"})),
        ("ripgrep__search", json!({"path": ".", "pattern": "API_KEY"})),
        ("github__search_code", json!({"query": "API_KEY", "path": "."})),
        ("index__search_code", json!({"query": "API_KEY"})),
    ] {
        assert_eq!(scratch.tool(&format!("mcp__{tool}"), arguments), Hooked::Silent, "{tool}");
    }
}
