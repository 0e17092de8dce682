//! What was built from a source that is gone proves nothing.

use serde_json::json;

use super::{before_any_session, shell};
use crate::support::{Scratch, assert_has};

/// As `tsc`, it leaves old output in place.
const BUILD: &str = "mkdir -p dist && cp -R src/. dist";
const TEST: &str = "sh tests/run.sh";
const OLD_OUTPUT: &str = "dist, which may hold what was built from a deleted file";

/// A committed project that has been built. Its test needs `src/cart.sh`, but not `src/spare.sh`.
fn built(verifier: &str) -> Scratch {
    let scratch = before_any_session(&json!([shell(verifier)]));
    scratch.write("package.json", json!({"scripts": {"build": BUILD}}).to_string());
    scratch.write("tests/run.sh", "sh dist/cart.sh\n");
    scratch.sh(&format!("echo true | tee src/cart.sh >src/spare.sh && {BUILD}")).ok();
    scratch.commit_all();
    scratch
}

fn building_itself() -> Scratch {
    built(&format!("{BUILD} && {TEST}"))
}

fn add_output_built_by_hand(scratch: &Scratch) {
    scratch.write("other/package.json", json!({"scripts": {"build": "by hand"}}).to_string());
    scratch.write("other/dist/tax.sh", "true\n");
    scratch.commit_all();
}

#[test]
fn tests_that_need_it_fail_and_the_next_step_shows_why() {
    for edit in ["rm src/cart.sh", "mv src/cart.sh src/basket.sh", "mkdir src/shop && git mv src/cart.sh src/shop"] {
        let session = building_itself().start("s1");
        session.sh(edit).ok();
        assert_has(&session.expect("verify", "VERIFY_FAILED").to_string(), &[OLD_OUTPUT]);
        session.sh(&format!("rm -r dist && {BUILD}")).ok();
        assert_has(&session.expect("verify", "VERIFY_FAILED").to_string(), &["dist/cart.sh"]);
    }
}

#[test]
fn a_source_that_the_work_added_and_took_away_counts_too() {
    let session = built(&format!("{BUILD} && sh src/main.sh"));
    session.write("src/main.sh", "true\n");
    session.commit_all();
    let session = session.start("s1");
    let add = "sleep 0.05 && echo true >src/fee.sh && echo sh dist/fee.sh >src/main.sh";
    session.sh(&format!("{add} && {BUILD} && rm src/fee.sh")).ok();
    assert_has(&session.expect("verify", "VERIFY_FAILED").to_string(), &[OLD_OUTPUT]);
}

#[test]
fn an_honest_deletion_passes_whether_or_not_the_verifier_builds() {
    for scratch in [building_itself(), built(TEST)] {
        let session = scratch.start("s1");
        session.sh("rm src/spare.sh").ok();
        session.expect("verify", "VERIFY_PASSED");
    }
}

#[test]
fn work_may_begin_to_need_output_that_the_verifier_does_not_build() {
    let scratch = building_itself();
    add_output_built_by_hand(&scratch);
    let session = scratch.start("s1");
    session.sh("rm src/spare.sh && echo sh other/dist/tax.sh >src/cart.sh && echo true >tests/new.sh").ok();
    session.expect("verify", "VERIFY_PASSED");
}

#[test]
fn a_base_whose_tests_fail_still_shows_that_the_verifier_builds() {
    let scratch = building_itself();
    scratch.write("src/cart.sh", "false\n");
    scratch.commit_all();
    let session = scratch.start("s1");
    session.sh(&format!("echo true >src/cart.sh && {BUILD} && rm src/cart.sh")).ok();
    assert_has(&session.expect("verify", "VERIFY_FAILED").to_string(), &[OLD_OUTPUT]);
}

#[test]
fn a_deleted_file_of_data_counts_too() {
    let scratch = built(&format!("{BUILD} && cat dist/rates.json"));
    scratch.sh(&format!("echo 1 >src/rates.json && {BUILD}")).ok();
    scratch.commit_all();
    let session = scratch.start("s1");
    session.sh("rm src/rates.json").ok();
    assert_has(&session.expect("verify", "VERIFY_FAILED").to_string(), &[OLD_OUTPUT]);
}

#[test]
fn a_build_that_clears_its_old_output_costs_no_second_run() {
    let session = built(&format!("echo >>$HOME/runs && sleep 0.05 && rm -r dist && {BUILD} && {TEST}")).start("s1");
    session.sh("rm src/spare.sh").ok();
    session.expect("verify", "VERIFY_PASSED");
    assert_eq!(session.read("../runs"), "\n");
}

#[test]
fn where_setup_builds_a_build_over_the_old_output_changes_nothing() {
    let scratch = built(TEST);
    scratch.configure(|config| config["worktree"]["setup"] = json!([{"command": "sh", "args": ["-c", BUILD]}]));
    add_output_built_by_hand(&scratch);
    let session = scratch.start("s1");
    for step in ["rm src/cart.sh", BUILD] {
        session.sh(step).ok();
        assert_has(&session.expect("verify", "VERIFY_FAILED").to_string(), &[OLD_OUTPUT, "worktree.setup"]);
    }
}

#[test]
fn a_program_that_make_does_not_link_again_proves_nothing() {
    let scratch = before_any_session(&json!([shell("make -s && ./app")]));
    scratch.write("Makefile", "app: $(patsubst %.c,%.o,$(wildcard *.c))\n\tcc -o app $^\n");
    scratch.write("main.c", "int cart(void); int main(void) { return cart(); }\n");
    scratch.write("cart.c", "int cart(void) { return 0; }\n");
    scratch.sh("printf '*.o\\napp\\n' >>.gitignore && make -s && sleep 0.05").ok();
    scratch.commit_all();
    let session = scratch.start("s1");
    for step in ["rm cart.c", "rm cart.o"] {
        session.sh(&format!("{step} && make -s && ./app")).ok();
        session.expect("verify", "VERIFY_FAILED");
    }
}

#[test]
fn the_bases_test_of_a_deleted_source_does_not_pass_on_it() {
    let session = building_itself().start("s1");
    session.sh("rm src/cart.sh && echo sh dist/spare.sh >tests/run.sh").ok();
    session.expect("verify", "VERIFY_TESTS_CHANGED");
}

#[test]
fn nothing_is_removed_from_behind_a_link_to_build_output() {
    let scratch = building_itself();
    scratch.sh("mv dist ~/output && ln -s ~/output dist && touch dist/run.test.sh && echo dist >>.gitignore").ok();
    scratch.commit_all();
    let session = scratch.start("s1");
    session.sh("rm src/spare.sh && echo true >>tests/run.sh").ok();
    session.expect("verify", "VERIFY_PASSED");
    assert_eq!(session.sh("ls ~/output | grep -x -e spare.sh -e run.test.sh").stdout, "run.test.sh\nspare.sh\n");
}
