//! Compound commands that the shell grammar does not know by itself.

use agent_ops::testing::Verdict;

use super::Judge;

#[test]
fn no_prefix_hides_the_first_command_of_a_compound() {
    let judge = Judge::new();
    for prefix in ["time", "time -p", "!", "! time", "time !", "coproc", "coproc job", "ls && time"] {
        for compound in [
            "{ BODY; }",
            "( BODY )",
            "for i in 1; do BODY; done",
            "for i in 1; { BODY; }",
            "while BODY; do :; done",
            "until false; do BODY; done",
            "if BODY; then :; fi",
            "case a in a) BODY ;; esac",
        ] {
            let line = |body| format!("{prefix} {}", compound.replace("BODY", body));
            judge.assert_all(Verdict::Deny, &[&line("git reset --hard")]);
            judge.assert_all(Verdict::Pass, &[&line("echo git reset --hard")]);
        }
    }
}

#[test]
fn a_block_may_be_a_loops_body_and_two_brackets_may_be_two_subshells() {
    let judge = Judge::new();
    judge.assert_all(
        Verdict::Deny,
        &[
            "for mode in --hard; { git reset $mode; }",
            "echo $((git reset --hard) )",
            "echo \"$((cd src); git reset --hard)\"",
            "((git reset --hard) )",
            "time A=1 git reset --hard",
        ],
    );
    judge.assert_all(Verdict::Pass, &["echo $(((1 + 2) * 3))", "echo \"a; time { git reset --hard; }\" `date`"]);
}
