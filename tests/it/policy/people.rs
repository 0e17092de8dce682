//! What a person does about a refusal: `policy check`, `allow-once`, exceptions and `log`.

use serde_json::json;

use crate::support::{Hooked, Scratch, assert_has};

const RESET: &str = "git reset --hard";

fn code_in(refusal: &str) -> String {
    refusal.split_once("agent-ops allow-once ").unwrap().1.split('`').next().unwrap().to_owned()
}

#[test]
fn check_shows_the_effects_and_underlines_the_offending_part() {
    let scratch = Scratch::new().dirty();
    let run = scratch.ops("policy check 'echo 日本 && rm -r src; sudo git push -f'");
    assert_eq!(run.exit, 1);
    insta::assert_snapshot!(run.stdout.replace(scratch.repo.to_str().unwrap(), "/repo"));
    assert_eq!(scratch.expect("policy check 'rm -rf target'", "POLICY_PASSED")["data"]["verdict"], "pass");
    let after_heredoc = scratch.expect("policy check 'cat <<E\nbody\nE\ngit clean -f'", "POLICY_DENIED");
    assert_eq!(after_heredoc["data"]["matches"][0]["text"], "git clean -f");
}

#[test]
fn allow_once_lets_that_command_through_once_in_that_directory() {
    let scratch = Scratch::installed("");
    let code = code_in(&scratch.bash(RESET).denies(&[]));
    scratch.refusal("allow-once 00000000", "REFUSAL_NOT_FOUND");
    scratch.bash(&format!("agent-ops allow-once {code}")).denies(&["guard-person-only"]);
    scratch.expect(&format!("allow-once {code}"), "ALLOWED_ONCE");
    scratch.bash("git reset --hard HEAD~1").denies(&[]);
    scratch.at("src").bash(RESET).denies(&[]);
    assert_eq!(scratch.bash(RESET), Hooked::Silent);
    scratch.bash(RESET).denies(&[]);
}

#[test]
fn a_permit_expires_after_ten_minutes() {
    let scratch = Scratch::installed("");
    let code = code_in(&scratch.bash(RESET).denies(&[]));
    let granted = scratch.expect(&format!("allow-once {code}"), "ALLOWED_ONCE");
    let expires: jiff::Timestamp = granted["data"]["expiresAt"].as_str().unwrap().parse().unwrap();
    assert!(expires.duration_since(jiff::Timestamp::now()).as_secs() <= 600);
    scratch.sh("for permit in ../.agent-ops/permits/*; do printf 2020-01-01T00:00:00Z > $permit; done").ok();
    scratch.bash(RESET).denies(&[]);
}

#[test]
fn an_exception_waives_one_rule_below_one_path_until_its_date() {
    let scratch = Scratch::installed("");
    let except = |rule: &str, until: &str| json!({"ruleId": rule, "scope": "fixtures", "expiresAt": until, "reason": "Scratch."});
    let future = "2999-01-01T00:00:00Z";
    scratch.configure(|config| {
        config["securityExceptions"] = json!([
            except("destructive-reset", future),
            except("secret-read", future),
            except("destructive-clean", "2020-01-01T00:00:00Z")
        ]);
    });
    for waived in ["git -C fixtures/a reset --hard", "cd fixtures && git reset --hard", "cat fixtures/.env"] {
        assert_eq!(scratch.bash(waived), Hooked::Silent, "{waived}");
    }
    for refused in [
        RESET,
        "git -C fixtures2 reset --hard",
        "git -C fixtures/.. reset --hard",
        "cd fixtures && cat ../.env",
        "git -C fixtures clean -f",
    ] {
        scratch.bash(refused).denies(&[]);
    }
    assert_eq!(scratch.expect("log", "LOG")["data"]["entries"][0]["decision"], "waived");
}

#[test]
fn the_log_is_redacted_and_can_be_read_by_session_and_rule() {
    let scratch = Scratch::installed("");
    scratch.session("a").bash("PGPASSWORD=hunter22 dropdb shop").denies(&[]);
    scratch.session("b").bash(RESET).denies(&[]);
    assert!(!scratch.read(".agent-ops/state/policy.log").contains("hunter22"));
    assert_has(
        &scratch.ops("log").ok().stdout,
        &["Session a", "destructive-database", "[redacted] dropdb shop", "Session b"],
    );
    for filter in ["--session b", "--rule destructive-reset"] {
        let entries = scratch.expect(&format!("log {filter}"), "LOG")["data"]["entries"].take();
        assert_eq!((entries.as_array().unwrap().len(), &entries[0]["call"]), (1, &json!(RESET)));
    }
}

#[test]
fn a_permit_is_spent_only_by_a_call_that_passes_and_the_log_shows_worktree_refusals() {
    let scratch = Scratch::installed("--worktree auto").session("s1");
    let code = code_in(&scratch.bash(RESET).denies(&["destructive-reset"]));
    scratch.session("").expect(&format!("allow-once {code}"), "ALLOWED_ONCE");
    scratch.bash(RESET).denies(&["WORKTREE_CREATED"]);
    scratch.write_tool("README.md").denies(&["WORKTREE_CREATED"]);
    let entries = scratch.expect("log --rule WORKTREE_CREATED", "LOG")["data"]["entries"].take();
    assert_eq!(entries[0]["call"], RESET);
    assert_has(&entries[1].to_string(), &["denied", "README.md"]);
    scratch.session("").refusal("allow-once ''", "REFUSAL_NOT_FOUND");

    scratch.session("").configure(|config| config["worktree"]["mode"] = "off".into());
    assert_eq!(scratch.bash(RESET), Hooked::Silent);
    scratch.bash(RESET).denies(&["destructive-reset"]);
}
