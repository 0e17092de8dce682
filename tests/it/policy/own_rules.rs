//! The rule files of a project and of a user.

use serde_json::json;

use crate::support::{Hooked, Scratch, assert_has};

const PROJECT: &str = ".agent-ops/policies/team.toml";
const USER: &str = "../.agent-ops/policies/mine.toml";

fn rule(id: &str, matcher: &str) -> String {
    format!(
        "[[rule]]\nid = \"{id}\"\nverdict = \"deny\"\nreason = \"Why.\"\nalternative = \"Instead.\"\nmatch = [{{ {matcher} }}]\n"
    )
}

#[track_caller]
fn assert_passes(scratch: &Scratch, commands: &[&str]) {
    for command in commands {
        assert_eq!(scratch.bash(command), Hooked::Silent, "{command}");
    }
}

#[test]
fn a_rule_can_name_a_command_with_its_flags() {
    let scratch = Scratch::installed("");
    scratch.write(
        PROJECT,
        format!(
            "\u{feff}{}",
            rule("no-prod", r#"command = "ship deploy", flags = "--env=prod*|-P""#).replace('\n', "\r\n")
        ),
    );
    for command in ["ship deploy --env=production", "ship deploy --env prod", "sudo ./bin/ship --region eu deploy -vP"]
    {
        scratch.bash(command).denies(&["no-prod", "Why. Instead."]);
    }
    assert_passes(&scratch, &["ship deploy --env=staging", "ship status -P", "echo ship deploy -P"]);
}

#[test]
fn a_rule_can_protect_paths_from_the_shell_and_the_file_tools() {
    let scratch = Scratch::installed("");
    scratch.write("db/migrations/1.sql", "");
    scratch.write("vendor/x/Cargo.lock", "");
    scratch.write(PROJECT, rule("frozen", r#"paths = ["db/migrations/*.sql", "*.lock"]"#));
    for command in [
        "echo > db/migrations/2.sql",
        "cd db && sed -i s/a/b/ migrations/1.sql",
        "mv db old",
        "rm db/migrations/*",
        "mv vendor old",
    ] {
        scratch.bash(command).denies(&["frozen"]);
    }
    scratch.write_tool("src/Cargo.lock").denies(&["frozen"]);
    assert_passes(&scratch, &["cat db/migrations/1.sql", "echo x > db/migrations/README", "mv docs old"]);
}

#[test]
fn a_regular_expression_sees_commands_and_not_data() {
    let scratch = Scratch::installed("");
    scratch.write(PROJECT, rule("no-sudo-pip", r"regex = '^pip3? install .*--break-system'"));
    scratch.bash("ls && 'pip3'   install x --break-system-packages").denies(&["no-sudo-pip"]);
    assert_passes(&scratch, &["echo pip install --break-system-packages", "pip install x"]);
}

#[test]
fn a_project_can_teach_a_wrapper_but_cannot_blind_the_engine() {
    let scratch = Scratch::installed("");
    assert_passes(&scratch, &["inbox --name a git reset --hard"]);
    scratch.write(PROJECT, "[[program]]\nnames = [\"inbox\"]\nvalues = \"--name\"\nruns = {}\n[[program]]\nnames = [\"git reset\"]\ninert = \"--hard\"\n");
    scratch.bash("inbox --name a git clean -f").denies(&["destructive-clean"]);
    scratch.bash("git reset --hard").denies(&["destructive-reset"]);
}

#[test]
fn packs_can_be_switched_off_and_verdicts_changed() {
    let scratch = Scratch::installed("");
    scratch.write(PROJECT, "disable = [\"publishing\"]\n[verdicts]\ndestructive-reset = \"ask\"\n");
    assert_passes(&scratch, &["npm publish"]);
    scratch.bash("git reset --hard").asks(&["destructive-reset"]);
    assert_has(&scratch.ops("policy list").ok().stdout, &["publish-package", "off", "changed by the project"]);
}

#[test]
fn a_project_cannot_loosen_a_users_rule() {
    let scratch = Scratch::installed("");
    scratch.write(USER, format!("verdicts.publish-package = \"deny\"\n{}", rule("no-ship", r#"command = "ship""#)));
    scratch.write(PROJECT, "disable = [\"mine\", \"publishing\"]\n[verdicts]\nno-ship = \"pass\"\n");
    scratch.configure(|config| {
        config["securityExceptions"] =
            json!([{"ruleId": "no-ship", "scope": ".", "expiresAt": "2999-01-01T00:00:00Z", "reason": "Please."}]);
    });
    scratch.bash("ship").denies(&["no-ship"]);
    scratch.bash("npm publish").denies(&["publish-package"]);
}

#[test]
fn a_broken_rule_file_is_an_error_with_its_line() {
    let scratch = Scratch::installed("");
    for (content, faults) in [
        ("\n[[rule]\n".to_owned(), ["line 2", ""]),
        (rule("a", r#"comand = "x""#), ["line 6", "nearest known key is `command`"]),
        (rule("a", r#"regex = "(""#), ["line 6", "unclosed group"]),
        (rule("a", r#"flags = "-f""#), ["line 6", "one subject"]),
        (rule("a", r#"command = "x", flags = "force""#), ["line 6", "dashes"]),
        (rule("Bad Id", r#"command = "x""#), ["line 2", "lower-case"]),
        (rule("twice", r#"command = "x""#).repeat(2), ["line 8", "[verdicts]"]),
        ("\n\ndisable = [\"gti\"]".to_owned(), ["line 3", "`git`"]),
    ] {
        scratch.write(PROJECT, &content);
        assert_has(&scratch.bash("ls").denies(&["POLICY_INVALID", "team.toml"]), &faults);
        assert_has(&scratch.refusal("policy test", "POLICY_INVALID"), &faults);
    }
}

#[test]
fn policy_test_runs_the_examples_of_own_rules() {
    let scratch = Scratch::installed("");
    let with_examples = |pass: &str| {
        format!(
            "{}examples.match = [\"ship it\"]\nexamples.pass = [\"{pass}\"]\n",
            rule("no-ship", r#"command = "ship""#)
        )
    };
    scratch.write(PROJECT, with_examples("ls"));
    assert_eq!(scratch.expect("policy test", "POLICY_TEST_PASSED")["data"]["examples"], 2);
    scratch.write(PROJECT, with_examples("ship -v"));
    assert_has(
        &scratch.expect("policy test", "POLICY_TEST_FAILED")["data"]["failures"][0].to_string(),
        &["no-ship", "should not match `ship -v`"],
    );
}

#[test]
fn a_rule_file_may_describe_a_program_of_which_only_its_writes_are_known() {
    let scratch = Scratch::installed("");
    scratch.write(".agent-ops/policies/team.toml", "[[program]]\nnames = [\"just\"]\nruns = { skip = 1 }\n");
    scratch.bash("just exec git reset --hard").denies(&["destructive-reset"]);
}

#[test]
fn a_rule_with_a_built_in_id_applies_beside_that_rule_and_cannot_loosen_it() {
    let scratch = Scratch::installed("").dirty();
    let namesake = rule("destructive-reset", r#"command = "ship""#);
    scratch.write(PROJECT, &namesake);
    scratch.bash("ship").denies(&["destructive-reset", "Why."]);
    scratch.bash("git reset --hard").denies(&["destructive-reset", "git stash push"]);

    scratch.write(PROJECT, format!("{namesake}[verdicts]\ndestructive-reset = \"pass\"\n"));
    assert_eq!(scratch.bash("ship"), Hooked::Silent);
    scratch.bash("git reset --hard").denies(&["destructive-reset", "git stash push"]);
}
